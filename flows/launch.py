"""Starting the flows from a command: check the config, find a server, and only then load Prefect."""

import os
from collections.abc import Callable
from datetime import timedelta
from importlib import resources
from pathlib import Path
from urllib.parse import urlsplit

from imgret.archive.catalogue import NAME
from imgret.errors import InputError, ModelError
from imgret.features.extractor import CLASSIC, DEFAULT, load_extractor
from imgret.flows import server
from imgret.flows.config import Config, load_config, parse_config
from imgret.flows.outcome import Outcome
from imgret.io.files import fingerprint

Say = Callable[[str], None]
SIMULATED = (
    "The heat in this sample is simulated: lava and fire were mixed into real Sentinel-2 and Landsat scenes. "
    "These scores show that the pipeline runs, not how well it does on real eruptions."
)


def run_once(path: Path) -> Outcome:
    config = load_config(path)
    outcome = _run(config, _connect(config))
    if config.ingest and outcome.ingest and not outcome.ingest.found:
        raise InputError(
            f"No raster or product was found in {', '.join(config.ingest.sources)}. Check ingest.sources in {path}."
        )
    return outcome


def run_demo(out: Path, say: Say) -> Outcome:
    sample, out = Path(str(resources.files("imgret.sample_tiles"))), out.absolute()
    say(f"{SIMULATED}\nStarting a Prefect server...")
    wait = server.connect()
    features = {}
    if not (out / "archive" / NAME).exists():
        try:
            load_extractor(DEFAULT, ("grey",))
        except ModelError:
            say(f"The network's weights cannot be fetched, so the demo goes on with --features {CLASSIC}.")
            features = {"features": CLASSIC}
    table = {
        "archive": str(out / "archive"),
        "ingest": {"sources": "scenes", "attributes": "annotations.csv", **features},
        "query": {
            "like": "simulated_flow.tif",
            "group": "scene",
            "k": 11,
            "output": [str(out / "hits.png"), str(out / "hits.geojson")],
        },
        "evaluate": {
            "annotations": "annotations.csv",
            "label": "eruption",
            "hold_out": "site",
            "note": SIMULATED,
            "report": str(out / "report.html"),
        },
    }
    return _run(parse_config(table, sample / "demo"), wait)


def run_on_schedule(path: Path, say: Say) -> None:
    config = load_config(path)
    if not config.schedule:
        raise InputError(f'{path} has no [schedule] table. Add one with cron = "0 * * * *" or interval = "15m".')
    wait = _connect(config)
    from prefect.schedules import Cron, Interval
    from prefect.types.entrypoint import EntrypointType

    from imgret.flows.schedule import OWNER_VARIABLE, scheduled_flow

    when = config.schedule
    try:
        schedule = (
            Cron(when.cron, timezone=when.timezone)
            if when.cron
            else Interval(timedelta(seconds=when.interval or 0), timezone=when.timezone)
        )
    except ValueError as error:
        raise InputError(
            f'{path}: schedule.cron {when.cron!r} is not valid. Write five fields, such as "0 * * * *".'
        ) from error
    # The first run is made at once and in the open, so that a mistake shows now.
    for line in _run(config, wait).lines():
        say(line)
    say(f"Running {f'at {when.cron} ({when.timezone})' if when.cron else f'every {when.interval:g} s'}. Ctrl-C stops.")
    os.environ[OWNER_VARIABLE] = str(os.getpid())
    scheduled_flow.serve(
        f"imgret-{fingerprint(config.archive)[:8]}",
        schedule=schedule,
        parameters={"config": str(path.absolute())},
        limit=1,
        print_starting_message=False,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


def _connect(config: Config) -> Callable[[], None]:
    scheduler = config.ingest and config.ingest.dask
    host = scheduler and urlsplit(scheduler if "://" in scheduler else f"tcp://{scheduler}").hostname
    if host and host not in (server.HOST, "localhost", "::1") and not os.environ.get("PREFECT_API_URL"):
        raise InputError(
            "ingest.dask names another machine, whose workers need a Prefect server that they can reach. "
            "Set PREFECT_API_URL."
        )
    return server.connect()


def _run(config: Config, wait_for_server: Callable[[], None]) -> Outcome:
    from imgret.flows.pipeline import pipeline_flow

    wait_for_server()
    return pipeline_flow(config, progress=True)
