import subprocess
import sys

from builders import (
    SAMPLE,
)

EXAMPLE = SAMPLE / "simulated_flow.tif"


def test_a_query_by_tile_does_not_load_gdal(sample):
    arguments = [
        "-X",
        "importtime",
        "-m",
        "imgret",
        "query",
        "--archive",
        sample.folder,
        "--like",
        sample.list()[0].tile,
    ]
    imported = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, check=True
    ).stderr
    assert "annoy" in imported and "rasterio" not in imported


def test_query_and_help_never_load_prefect(sample):
    for arguments in (["--help"], ["query", "--archive", sample.folder, "--like", EXAMPLE]):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "imgret", *arguments],
            capture_output=True,
            text=True,
            check=True,
        )
        assert (
            "click" in done.stderr
            and "prefect" not in done.stderr
            and "matplotlib" not in done.stderr
        )
