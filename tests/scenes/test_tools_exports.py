"""One eruption gives the same heat, however it was saved."""

import json

import numpy as np
import pytest
import rasterio
from builders import ROLES, archive_of, at, cli, ground, with_lava, write
from exporters import ADVISED, READ, S2_PADDED, followed

import imgret


def hot_area(archive):
    with imgret.Archive.open(archive) as opened:
        (scene,) = opened.list(group="scene")
    return scene.hot_area


@pytest.fixture(scope="module", params=["simulated", "Etna", "Momotombo"])
def eruption(request, tmp_path_factory):
    """Reflectance, its pixel size, and its hot area when it is saved with everything declared."""
    if request.param == "simulated":
        values, metres = with_lava(ground(), height=6, width=20), 20
    elif request.param == "Etna":
        path = request.getfixturevalue("data") / "etna2017/etna_s2_2017-03-16.tif"
        with rasterio.open(path) as file:
            indexes = [file.descriptions.index(label) + 1 for label in S2_PADDED]
            values, metres = file.read(indexes) * file.scales[0], 20
    else:
        folder = request.getfixturevalue("data") / "landsat_crops/momotombo_L1"
        bands = [rasterio.open(next(folder.glob(f"*_B{n}.TIF"))).read(1) for n in "234567"]
        values, metres = (np.stack(bands)[:, 40:170, 170:300] * 2e-5 - 0.1) / 0.746, 30
    folder = tmp_path_factory.mktemp("control")
    path = write(folder / "control.tif", values.astype("float32"), ROLES, transform=at(metres))
    archive_of(path, folder / "a")
    area = hot_area(folder / "a")
    assert area > 40_000
    return values, metres, area


def ingested(folder, *options):
    """The reason for a refusal, if there is one."""
    plan = cli(
        "ingest", folder / "in", "--dry-run", "--json", "--workers", 0, *options, status=None
    )
    (product,) = json.loads(plan.stdout)["products"]
    if "reason" not in product:
        arguments = ("--archive", folder / "a", "--features", "classic", "--workers", 0)
        cli("ingest", folder / "in", *arguments, *options)
    return product.get("reason")


# Some tools clip at a reflectance of 1, and Landsat's rules for saturation are not Sentinel-2's.
SAME = 0.05


@pytest.mark.parametrize("tool", READ)
def test_an_export_is_read(tmp_path, eruption, tool):
    values, metres, area = eruption
    READ[tool](tmp_path / "in", values, metres)
    assert ingested(tmp_path) is None
    assert hot_area(tmp_path / "a") == pytest.approx(area, rel=SAME)


@pytest.mark.parametrize("tool", ADVISED)
def test_a_refusals_advice_works(tmp_path, eruption, tool):
    values, metres, area = eruption
    save, choice = ADVISED[tool]
    save(tmp_path / "in", values, metres)
    if reason := ingested(tmp_path):
        assert ingested(tmp_path, *followed(reason, choice)) is None
    assert hot_area(tmp_path / "a") == pytest.approx(area, rel=SAME)
