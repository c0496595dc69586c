import csv
import json
import resource
import shutil
import signal

import geopandas
import numpy as np
import pytest
import rasterio
from builders import (
    SAMPLE,
    archive_of,
    cli_json,
    command,
    scene,
)
from PIL import Image

import imgret
from imgret.errors import SceneError

EXAMPLE = SAMPLE / "simulated_flow.tif"


def test_exports(sample, tmp_path):
    targets = [
        tmp_path / f"hits.{suffix}"
        for suffix in ("png", "csv", "json", "geojson", "gpkg", "parquet")
    ]
    options = [part for target in (*targets, f"{tmp_path}/chips/") for part in ("-o", target)]
    hits = cli_json(
        "query",
        "--archive",
        sample.folder,
        "--like",
        EXAMPLE,
        "-k",
        4,
        "--vectors",
        "--view",
        "heat",
        *options,
    )["hits"]
    tiles = [hit["tile"] for hit in hits]
    for frame in (
        geopandas.read_file(targets[3]),
        geopandas.read_file(targets[4]),
        geopandas.read_parquet(targets[5]),
    ):
        assert list(frame.tile) == tiles and frame.crs.to_epsg() == 4326
        assert frame.contains(
            geopandas.GeoSeries.from_xy(frame.lon, frame.lat, crs=frame.crs)
        ).all()
    assert np.linalg.norm(
        frame.vector[0] - sample.query(EXAMPLE).like[0].vectors[0]
    ) == pytest.approx(hits[0]["distance"], abs=1e-4)
    assert [row["tile"] for row in csv.DictReader(targets[1].read_text().splitlines())] == tiles
    assert json.loads(targets[2].read_text())["hits"] == hits
    assert (np.array(Image.open(targets[0])) == (0, 255, 255)).all(2).sum() > 1000
    for hit in hits:
        chip = tmp_path / f"chips/{hit['tile']}.tif"
        with rasterio.open(chip) as file:
            assert file.lnglat() == pytest.approx((hit["lon"], hit["lat"]), abs=1e-4)
        assert sample.query(chip)[0].tile == hit["tile"]


@pytest.mark.parametrize("suffix", ["png", "csv", "geojson", "gpkg", "parquet"])
def test_no_hits_can_be_exported(sample, tmp_path, suffix):
    imgret.export(sample.query(EXAMPLE, within=0), tmp_path / f"none.{suffix}")
    assert (tmp_path / f"none.{suffix}").stat().st_size


def test_names_stay_text_and_a_lost_source_is_a_placeholder(tmp_path):
    archive = archive_of(scene(tmp_path / "in/=<b>x.tif"), tmp_path / "a")
    shutil.rmtree(tmp_path / "in")
    results = archive.query(archive.list()[0])
    assert "&lt;b&gt;" in results._repr_html_() and results._repr_html_().count("<img") == 4
    imgret.export(results, tmp_path / "hits.csv")
    assert ",'=<b>x.tif," in (tmp_path / "hits.csv").read_text()
    with pytest.raises(SceneError, match="4 chips were not written"):
        imgret.export(results, f"{tmp_path}/chips/")


@pytest.mark.parametrize("name", ["h.gpkg", "h.png", "h.csv", "h.geojson", "h.parquet", "chips/"])
def test_an_export_that_does_not_fit_leaves_nothing(sample, tmp_path, name):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)  # so that writes fail, as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    arguments = ("list", "--archive", sample.folder, "-o", f"{tmp_path}/{name}")
    done = command(*arguments, preexec_fn=limit_files)
    assert done.returncode == 2 and "Cannot write" in done.stderr
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
