"""The demo: the whole pipeline on the simulated sample."""

from importlib import resources
from pathlib import Path
from typing import Any

from imgret.archive.catalogue import is_archive
from imgret.errors import ModelError
from imgret.features.extractor import CLASSIC, DEFAULT, load_extractor

from . import server
from .launch import Say, run_pipeline
from .outcome import Outcome

SIMULATED = (
    "The heat in this sample is simulated: lava and fire were mixed into real Sentinel-2 and "
    "Landsat scenes. These scores show that the pipeline runs, not how well it does on real "
    "eruptions."
)
SIMULATED_PLACES = "These volcanoes, their heat and the dates are simulated."
# With the example, they fill two rows of a contact sheet.
HITS = 11


def run_demo(out: Path, say: Say) -> Outcome:
    """What `imgret demo` does."""
    say(f"{SIMULATED}\nStarting a Prefect server...")
    wait_for_server = server.connect()
    config = _config(out.absolute())
    if not is_archive(out / "archive") and not _has_network_weights():
        say(
            "The network's weights cannot be fetched, so the demo goes on with "
            f"--features {CLASSIC}."
        )
        config["ingest"]["features"] = CLASSIC
    return run_pipeline(config, wait_for_server)


def _has_network_weights() -> bool:
    try:
        load_extractor(DEFAULT, ("grey",))
    except ModelError:
        return False
    return True


def _config(out: Path) -> dict[str, Any]:
    sample = Path(str(resources.files("imgret.sample_tiles")))
    annotations = str(sample / "annotations.csv")
    return {
        "archive": str(out / "archive"),
        "places": str(sample / "places.csv"),
        "ingest": {"sources": str(sample / "scenes"), "attributes": annotations},
        "query": {
            "like": str(sample / "simulated_flow.tif"),
            "group": "scene",
            "k": HITS,
            "output": [str(out / "hits.png"), str(out / "hits.geojson")],
        },
        "evaluate": {
            "annotations": annotations,
            "label": "eruption",
            "hold_out": "site",
            "note": SIMULATED,
            "report": str(out / "report.html"),
        },
        "bulletin": {
            "after": "2024-04-15",
            "before": "2024-04-22",
            "note": SIMULATED_PLACES,
            "output": str(out / "bulletin.html"),
        },
    }
