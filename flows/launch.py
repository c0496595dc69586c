"""Starting the flows from a command: check the config, find a server, and then load Prefect."""

import json
import os
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from imgret.errors import InputError
from imgret.io.files import fingerprint
from imgret.options.config import Config, load_config
from imgret.options.kinds import listed
from imgret.options.serving import ScheduleOptions

from . import server
from .outcome import Outcome, RunFailedError

Say = Callable[[str], None]
_THIS_MACHINE = (server.HOST, "localhost", "::1")


def run_once(path: Path) -> Outcome:
    """What `imgret run` does."""
    config = load_config(path)
    outcome = run_pipeline(str(path.absolute()), _connect(config))
    if config.ingest and outcome.ingest and not outcome.ingest.found:
        sources = ", ".join(listed(config.ingest.sources))
        raise InputError(
            f"No raster or product was found in {sources}. Check ingest.sources in {path}."
        )
    return outcome


def run_on_schedule(path: Path, say: Say) -> None:
    """What `imgret schedule` does, until it is stopped."""
    config = load_config(path)
    when = config.schedule
    if not when:
        raise InputError(
            f'{path} has no [schedule] table. Add one with cron = "0 * * * *" or interval = "15m".'
        )
    wait_for_server = _connect(config)
    from prefect.types.entrypoint import EntrypointType

    from .schedule import NOTIFY_VARIABLE, OWNER_VARIABLE, scheduled_flow

    schedule = _prefect_schedule(when, path)
    # The first run is made at once and in the open, so that a mistake shows now.
    for line in run_pipeline(str(path.absolute()), wait_for_server).lines():
        say(line)
    times = f"at {when.cron} ({when.timezone})" if when.cron else f"every {when.interval:g} s"
    say(f"Running {times}. Ctrl-C stops.")
    os.environ[OWNER_VARIABLE] = str(os.getpid())
    os.environ[NOTIFY_VARIABLE] = json.dumps([config.archive, *map(str, listed(when.notify))])
    scheduled_flow.serve(
        f"imgret-{fingerprint(config.archive)[:8]}",
        schedule=schedule,
        parameters={"config": str(path.absolute())},
        limit=1,
        print_starting_message=False,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


def run_pipeline(config: str | dict[str, Any], wait_for_server: Callable[[], None]) -> Outcome:
    """A failed run has an outcome too, which the command prints."""
    from .pipeline import pipeline_flow

    wait_for_server()
    try:
        return pipeline_flow(config, progress=True)
    except RunFailedError as error:
        return error.outcome


def _prefect_schedule(when: ScheduleOptions, path: Path) -> Any:
    from prefect.schedules import Cron, Interval

    if not when.cron:
        return Interval(timedelta(seconds=when.interval or 0), timezone=when.timezone)
    try:
        return Cron(when.cron, timezone=when.timezone)
    except ValueError as error:
        raise InputError(
            f"{path}: schedule.cron {when.cron!r} is not valid. "
            'Write five fields, such as "0 * * * *".'
        ) from error


def _connect(config: Config) -> Callable[[], None]:
    scheduler = config.ingest.dask if config.ingest else None
    if scheduler and not os.environ.get("PREFECT_API_URL"):
        address = scheduler if "://" in scheduler else f"tcp://{scheduler}"
        if urlsplit(address).hostname not in _THIS_MACHINE:
            raise InputError(
                "ingest.dask names another machine, whose workers need a Prefect server that "
                "they can reach. Set PREFECT_API_URL."
            )
    return server.connect()
