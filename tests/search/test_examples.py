import numpy as np
import pytest
from builders import (
    ROLES,
    SAMPLE,
    archive_of,
    cli,
    cli_json,
    geojson,
    ground,
    pixel_box,
    scene,
    with_lava,
    write,
)

import imgret
from imgret.errors import SceneError

EXAMPLE = SAMPLE / "simulated_flow.tif"


def test_every_form_of_example_finds_the_same_tile(lava, tmp_path):
    archive, path, values = lava
    (expected,) = archive.query(path, k=1)
    area = geojson(tmp_path / "area.geojson", [(pixel_box(64, 64, 128, 128), {})])
    window = values[:, 64:128, 64:128]
    examples = [
        expected,
        expected.tile,
        path.name,
        f"{path}@64,64,64,64",
        f"{path}@{area}",
        f"{area}@2017-03-16",
        f"{expected.lon},{expected.lat}@16 March 2017",
        window,
        window.transpose(1, 2, 0),
        scene(tmp_path / "patch.tif", window),
        imgret.Example(
            window[::-1] * 1e4, bands=["B12", "B11", "B8A", "red", "green", "blue"], scale=1e-4
        ),
    ]
    for example in examples:
        (hit,) = archive.query([example], k=1)
        assert (hit.tile, hit.hot_pixels) == (expected.tile, 256) and hit.distance < 0.05


def test_the_result_says_which_tile_stood_for_the_example(lava):
    archive, path, _ = lava
    assert (
        archive.query(path).like[0].stands_for
        == "window 64,64,64,64, the hottest of 16 tiles, with 256 hot pixels"
    )


@pytest.mark.parametrize(
    ("example", "cause"),
    [
        (np.zeros((2, 8, 8)), "shape"),
        (np.full((6, 8, 8), 3000), "far above reflectance"),
        (np.full((6, 8, 8), np.nan), "no valid pixel"),
        ("nothing.tif", "no file"),
        (f"{EXAMPLE}@900,900,9,9", "outside"),
        ("37.7,15.0@2017-03-16", "longitude first"),
        (SAMPLE / "scenes", "25 scenes"),
    ],
)
def test_bad_examples(sample, example, cause):
    with pytest.raises(SceneError, match=cause):
        sample.query(example)


def test_an_example_without_the_needed_bands(sample, tmp_path):
    path = write(tmp_path / "rgb.tif", np.ones((3, 64, 64), np.uint8))
    assert (
        "lacks the archive's bands nir08, swir16, swir22"
        in cli("query", "--archive", sample.folder, "--like", path, status=2).stderr
    )


def test_a_patch_that_lost_its_names_and_scale(lava, tmp_path):
    archive, _, values = lava
    path = write(tmp_path / "cut.tif", np.rint(values[:, 192:, 192:] * 255).astype(np.uint8))
    arguments = (
        "query",
        "--archive",
        archive.folder,
        "--like",
        path,
        "--bands",
        "B02,B03,B04,B8A,B11,B12",
    )
    assert "Give --scale" in cli(*arguments, status=2).stderr
    assert cli_json(*arguments, "--scale", 1 / 255)["hits"][0]["heat_distance"] < 0.01


def test_an_example_with_only_infrared_is_searched_by_its_heat(lava, tmp_path):
    archive, _, _ = lava
    vent = with_lava(ground(7, 64, 64))[3:]
    path = write(tmp_path / "vent.tif", vent, ROLES[3:])
    for example in (path, imgret.Example(vent, bands=ROLES[3:])):
        hits = archive.query(example, k=2, group="event", output=tmp_path / "hits.png")
        assert [(hit.hot_pixels, hit.look_distance) for hit in hits] == [(9, 0), (480, 0)]
        assert "by its heat alone, since it lacks blue, green, red" in hits.like[0].stands_for


def test_a_cold_example_with_only_infrared_finds_its_ground(tmp_path):
    for seed in range(6):
        scene(tmp_path / f"in/{seed}.tif", ground(seed, 64, 64))
    archive = archive_of(tmp_path / "in", tmp_path / "a")
    hits = archive.query(write(tmp_path / "cold.tif", ground(4, 64, 64)[3:], ROLES[3:]))
    assert hits[0].scene == "4.tif"
    assert f"by the look of tile {hits[0].tile}" in hits.like[0].stands_for


def test_a_window_drawn_tightly_round_heat_is_judged_by_the_ground_beyond(lava):
    archive, path, _ = lava
    vent = archive.list(group="event", where="hot_pixels = 9")[0]
    (tile,) = archive.query(f"{path}@220,220,3,3").like[0].tiles
    assert tile["hot_pixels"] == 9
    assert tile["power_mw"] == pytest.approx(vent.power_mw, abs=0.001)
