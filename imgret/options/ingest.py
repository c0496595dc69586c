"""The options of an ingest, checked once for the command, Python and the flows."""

import datetime
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from imgret.archive.writer import DEFAULT_WAIT
from imgret.errors import InputError
from imgret.io.dates import parse_period
from imgret.limits import check_limits
from imgret.scenes.sensors import SKIPPED, roles_of

if TYPE_CHECKING:
    from imgret.io.areas import AreaLike
    from imgret.scenes.catalogues import Selection

MIN_TILE, MAX_TILE = 16, 1024
MAX_WORKERS = 256


def as_list(names: str | Sequence[str] | None) -> tuple[str, ...]:
    """Names given as a list, or as one text with commas or spaces."""
    return tuple(re.findall(r"[^,;\s]+", names) if isinstance(names, str) else names or ())


@dataclass(frozen=True)
class IngestOptions:
    """None means the archive's own setting or, for a new archive, what suits the sources."""

    chips: bool | None = None
    tile_size: int | None = None
    overlap: float | None = None
    resolution: float | None = None
    bands: str | Sequence[str] | None = None
    features: str | None = None
    weights: str | None = None
    scale: float | None = None
    offset: float | None = None
    bbox: "AreaLike | None" = None
    after: str | datetime.date | None = None
    before: str | datetime.date | None = None
    collection: str | Sequence[str] | None = None
    max_cloud: float | None = None
    workers: int | None = None
    wait: float = DEFAULT_WAIT

    def __post_init__(self) -> None:
        limits = {
            "tile_size": (MIN_TILE, MAX_TILE), "overlap": (0, 0.9), "resolution": (1e-3, 1e6), "scale": (1e-12, 1e12),
            "offset": (-1e12, 1e12), "max_cloud": (0, 100), "workers": (0, MAX_WORKERS), "wait": (0, math.inf),
        }  # fmt: skip
        check_limits(self, limits)
        if len(set(self.roles)) < len(self.roles):
            raise InputError(f"--bands names a band twice: {', '.join(self.roles)}. Write - for a band to leave out.")
        if self.chips and (self.resolution or self.overlap):
            raise InputError("--chips makes each file one tile, so --resolution and --overlap do not apply. Drop them.")

    @property
    def roles(self) -> tuple[str, ...]:
        return tuple(role for role in roles_of(as_list(self.bands)) if role not in SKIPPED)

    def selection(self) -> "Selection":
        from imgret.scenes.catalogues import (
            Selection,  # it loads GDAL, which a query by tile does without
        )

        area = None
        if self.bbox is not None:
            from imgret.io.areas import parse_area

            area = parse_area(self.bbox)
        after, before = (parse_period(day)[end] if day else None for end, day in enumerate((self.after, self.before)))
        return Selection(area, after, before, as_list(self.collection), self.max_cloud)
