"""A box or polygon means what is inside it, and cloud and fill do not stand for clear ground."""

import numpy as np
import pytest
import shapely
from builders import archive_of, at, geojson, ground, scene, with_lava
from hypothesis import given
from hypothesis.extra.numpy import arrays
from things import with_stripes
from volcano import clouded, position

from imgret.search.inside import mirrored_from

ROWS, COLS = np.indices((256, 256))
BAND = shapely.Polygon([(0, 0), (30, 0), (256, 226), (256, 256), (226, 256), (0, 30)])


def in_degrees(polygon):
    ring = [position(row, col) for col, row in polygon.exterior.coords]
    return {"type": "Polygon", "coordinates": [ring]}


@pytest.fixture(scope="module", params=["classic", "resnet18"])
def kinds(request, tmp_path_factory, network):
    """Scenes of stripes, of plain ground, of cloud, and of calm water."""
    folder = tmp_path_factory.mktemp("kinds")
    plain = ground(0, 256, 256)
    calm = np.full_like(plain, 0.06) + plain / 100
    looks = {
        "stripes": with_stripes(plain, ROWS >= 0),
        "plain": plain,
        "cloud": clouded(plain),
        "calm": calm,
    }
    for number, (name, values) in enumerate(looks.items()):
        scene(folder / "in" / f"{name}.tif", values, transform=at(east=50_000 * (number + 1)))
    return archive_of(folder / "in", folder / "a", features=request.param)


@pytest.mark.parametrize("group", ["tile", "scene", "event", "match"])
def test_a_polygon_means_what_is_inside_it_and_not_its_window(kinds, tmp_path, group):
    values = with_stripes(ground(0, 256, 256), np.abs(ROWS - COLS) < 30)
    values[:, :64, 192:] = clouded(values)[:, :64, 192:]
    values = with_lava(values, 220, 20, 6, 6)
    polygon = geojson(tmp_path / "p.geojson", [(in_degrees(BAND), {})])
    example = f"{scene(tmp_path / 's.tif', values)}@{polygon}"
    (hit,) = kinds.query(example, k=1, group=group)
    assert hit.scene == "stripes.tif"


@pytest.mark.parametrize(
    ("window", "group"),
    [
        ("", "tile"),
        ("@0,0,256,256", "tile"),
        ("@150,150,64,64", "tile"),
        ("@150,150,64,64", "match"),
    ],
)
@pytest.mark.parametrize("cover", ["cloud", "fill"])
def test_a_little_clear_ground_stands_for_an_example(kinds, tmp_path, cover, window, group):
    stripes = with_stripes(ground(0, 256, 256), ROWS >= 0)
    hidden = clouded(stripes) if cover == "cloud" else 0
    is_clear = (ROWS >= 176) & (COLS >= 176)
    example = scene(tmp_path / "s.tif", np.where(is_clear, stripes, hidden), nodata=0)
    assert kinds.query(f"{example}{window}", k=1, group=group)[0].scene == "stripes.tif"


def test_a_stored_scene_is_not_shown_by_its_one_cloud(tmp_path):
    archive = archive_of(
        scene(tmp_path / "s.tif", clouded(ground(0, 256, 256), 0, 64)), tmp_path / "a"
    )
    assert archive.query("s.tif", k=1)[0].cloud == 0


def test_cloud_stands_for_an_example_that_is_all_cloud(kinds, tmp_path):
    example = scene(tmp_path / "s.tif", clouded(ground(0, 256, 256)))
    assert kinds.query(f"{example}@0,0,128,128", k=1)[0].scene == "cloud.tif"


def test_a_window_that_is_a_tile_still_finds_that_tile(kinds):
    (hit,) = kinds.query("plain.tif@64,128,64,64", k=1)
    assert hit.tile.endswith("-128-64") and hit.distance < 0.02


@given(arrays(bool, (12, 9)).filter(np.any))
def test_mirroring_keeps_the_wanted_pixels_and_uses_no_other(wanted):
    pixels = np.arange(144).reshape(1, 12, 12)
    (filled,) = mirrored_from(pixels, wanted)
    assert (filled[:, :9][wanted] == pixels[0, :, :9][wanted]).all()
    assert np.isin(filled, pixels[0, :, :9][wanted]).all()
