"""The progress bars of an ingest."""

import os
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

# Seconds. A quick run shows no bar at all, and a log file gets a line only now and then.
DELAY = 1
TERMINAL_INTERVAL = 0.2
LOG_INTERVAL = 10


def progress_bar(
    title: str, total: int, unit: str, shown: bool, items: Iterable[Any] | None = None
) -> Any:
    return tqdm(
        items,
        desc=title,
        total=total,
        unit=unit,
        delay=DELAY,
        leave=False,
        disable=not shown,
        mininterval=TERMINAL_INTERVAL if os.isatty(2) else LOG_INTERVAL,
    )
