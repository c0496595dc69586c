import csv
import dataclasses
import json
import shutil
import subprocess
import sys

import geopandas
import numpy as np
import pytest
import rasterio
from builders import (
    SAMPLE,
    archive_of,
    at,
    cli,
    cli_json,
    geojson,
    ground,
    pixel_box,
    scene,
    with_lava,
    write,
)
from PIL import Image
from scipy.spatial.distance import cdist

import imgret
from imgret.errors import InputError, SceneError
from imgret.metric.model import HEAT

EXAMPLE = SAMPLE / "simulated_flow.tif"


@pytest.fixture(scope="module")
def lava(tmp_path_factory):
    """One scene with a flow across three tiles, and a vent far from it."""
    folder = tmp_path_factory.mktemp("lava")
    values = with_lava(with_lava(ground(0, 256, 256), 70, 40, 4, 120), 220, 220)
    path = scene(folder / "etna_2017-03-16.tif", values)
    return archive_of([path, scene(folder / "etna_2017-04-01.tif", ground(0, 256, 256))], folder / "a"), path, values


def test_every_form_of_example_finds_the_same_tile(lava, tmp_path):
    archive, path, values = lava
    (expected,) = archive.query(path, k=1)
    area = geojson(tmp_path / "area.geojson", [(pixel_box(64, 64, 128, 128), {})])
    window = values[:, 64:128, 64:128]
    examples = [
        expected, expected.tile, path.name, f"{path}@64,64,64,64", f"{path}@{area}", f"{area}@2017-03-16",
        f"{expected.lon},{expected.lat}@16 March 2017", window, window.transpose(1, 2, 0),
        scene(tmp_path / "patch.tif", window),
        imgret.Example(window[::-1] * 1e4, bands=["B12", "B11", "B8A", "red", "green", "blue"], scale=1e-4),
    ]  # fmt: skip
    for example in examples:
        (hit,) = archive.query([example], k=1)
        assert (hit.tile, hit.hot_pixels) == (expected.tile, 256) and hit.distance < 0.05


def test_the_result_says_which_tile_stood_for_the_example(lava):
    archive, path, _ = lava
    assert archive.query(path).like[0].stands_for == "window 64,64,64,64, the hottest of 16 tiles, with 256 hot pixels"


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


@pytest.mark.parametrize(
    ("metric", "theirs"), [("euclidean", "euclidean"), ("manhattan", "cityblock"), ("cosine", "cosine")]
)
@pytest.mark.parametrize("heat", [1, 0.1, 0])
def test_distances_are_scipys(sample, metric, theirs, heat):
    results = sample.query(EXAMPLE, k=30, metric=metric, weight={"heat": heat})
    vectors = np.vstack([results.like[0].vector, sample.snapshot().vectors(sample.snapshot().live_rows())]).astype(
        float
    )
    vectors[:, HEAT] *= heat
    assert [hit.distance for hit in results] == pytest.approx(
        np.sort(cdist(vectors[:1], vectors[1:], theirs)[0])[:30], abs=1e-4
    )
    power = 2 if metric == "euclidean" else 1
    assert all(
        hit.heat_distance**power + hit.look_distance**power == pytest.approx(hit.distance**power, rel=1e-3)
        for hit in results
    )
    assert results.method == ("annoy" if (metric, heat) == ("euclidean", 1) else "exact")


def test_a_tile_finds_itself_either_way_unless_asked_not_to(sample):
    hit = sample.query(EXAMPLE)[3]
    assert all(sample.query(hit.tile, exact=exact)[0].tile == hit.tile for exact in (False, True))
    for example in (hit.tile, hit.source):
        assert hit.scene not in {other.scene for other in sample.query(example, k=500, other_scenes=True)}
    with pytest.raises(dataclasses.FrozenInstanceError):
        hit.rank = 1


def test_a_threshold_takes_all_within_it(sample):
    everything = sample.query(EXAMPLE, k=1000)
    assert len(everything) == 225
    assert list(sample.query(EXAMPLE, within=everything[16].distance)) == list(everything[:17])
    assert not sample.query(EXAMPLE, within=0)


def test_a_counter_example_pushes_its_kind_down(sample):
    vents, flows = (sample.list(where=f"kind = {kind}") for kind in ("vent", "flow"))
    for like, unlike, kind in ((vents, flows, "vent"), (flows, vents, "flow")):
        hits = sample.query([like[0], like[1]], [unlike[0], unlike[1]], k=225)
        assert {hit.attributes["kind"] for hit in hits[:3]} == {kind}
        hot = [hit for hit in hits if hit.hot_pixels > 1]
        assert {unlike[0].tile, unlike[1].tile} <= {hit.tile for hit in hot[len(hot) // 2 :]}
        assert all(hit.hot_pixels for hit in hits[: len(hot)])  # cold ground overtakes no heat


FILTERS = {
    "site = ELM": lambda hit: "elm" in hit.scene,
    "site = elm | birch": lambda hit: "elm" in hit.scene or "birch" in hit.scene,
    "kind != quiet": lambda hit: hit.attributes["kind"] != "quiet",
    "hot_pixels > 10": lambda hit: hit.hot_pixels > 10,
    "cloud <= 0.2": lambda hit: hit.cloud <= 0.2,
    "cloud > 20%": lambda hit: hit.cloud > 0.2,
    "sensor = Landsat": lambda hit: hit.sensor.startswith("landsat"),
    "date <= 2024-03": lambda hit: hit.date < "2024-04",
    "date > 2024-04": lambda hit: hit.date >= "2024-05",
    "month = 4": lambda hit: hit.date[5:7] == "04",
    "scene ~ wood": lambda hit: "dogwood" in hit.scene,
    "lon < -80": lambda hit: hit.lon < -80,
}


@pytest.mark.parametrize("where", FILTERS)
def test_a_filter_gives_the_true_nearest_that_pass(sample, where):
    passing = [hit.tile for hit in sample.query(EXAMPLE, k=1000) if FILTERS[where](hit)]
    assert 0 < len(passing) < 225
    assert [hit.tile for hit in sample.query(EXAMPLE, k=20, where=where)] == passing[:20]
    assert sorted(hit.tile for hit in sample.list(group="tile", where=where)) == sorted(passing)


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("volcano = Etna", "no field"),
        ("cloud < 20", "fraction"),
        ("hot_pixels > many", "number"),
        ("site", "condition"),
        ("site = a and year = 1", "each"),
    ],
)
def test_bad_filters(sample, where, cause):
    with pytest.raises(InputError, match=cause):
        sample.list(where=where)


def test_scenes_rank_by_their_best_tile(sample):
    best = {}
    for hit in sample.query(EXAMPLE, k=1000):
        best.setdefault(hit.scene, hit.tile)
    assert [hit.tile for hit in sample.query(EXAMPLE, k=30, group="scene")] == list(best.values())


def test_events_join_touching_tiles(lava):
    archive, path, _ = lava
    events = archive.query(path, k=2, group="event")
    assert [(hit.tiles, hit.hot_pixels, hit.hot_area) for hit in events] == [(3, 480, 480 * 400), (1, 9, 9 * 400)]
    assert events.footprints()[0].area == pytest.approx(3 * events.footprints()[1].area, rel=0.01)


def test_one_eruption_in_two_overlapping_scenes_is_one_event(tmp_path):
    values = with_lava(ground(0, 128, 200), 30, 100)
    scene(tmp_path / "in/west_2020-01-01.tif", values[:, :, :128])
    scene(tmp_path / "in/east_2020-01-01.tif", values[:, :, 72:], transform=at(east=72 * 20))
    (event,) = archive_of(tmp_path / "in", tmp_path / "a", overlap=0.5).list(group="event", where="hot_pixels > 0")
    assert event.hot_area == 9 * 400


def test_rolling_up_and_drilling_down(sample):
    sites = cli_json("list", "--archive", sample.folder, "--by", "site")["groups"]
    assert [(row["site"], row["scenes"], row["hot_scenes"]) for row in sites][:2] == [("alder", 5, 3), ("birch", 5, 4)]
    months = sample.roll_up(["year", "month"], where="site = alder")
    assert [(row["month"], row["scenes"]) for row in months] == [("2024-03", 2), ("2024-04", 2), ("2024-05", 1)]


def test_history_tells_cloudy_from_quiet(tmp_path):
    frames = {"01": ground(), "02": ground() * 0.1 + 0.5, "03": with_lava(ground())}
    for month, values in frames.items():
        scene(tmp_path / f"in/2020-{month}-01.tif", values)
    archive = archive_of(tmp_path / "in", tmp_path / "a")
    arguments = ("--archive", archive.folder, "--place", "15.01,37.76", "--like", tmp_path / "in/2020-03-01.tif")
    series = cli_json("history", *arguments, "-o", tmp_path / "plot.png", "-o", tmp_path / "table.csv")["history"]
    assert [(row["state"], row["hot_area"], row["distance"] > 1) for row in series] == [
        ("quiet", 0, True),
        ("cloudy", 0, True),
        ("hot", 3600, False),
    ]
    assert Image.open(tmp_path / "plot.png").width > 500 and len((tmp_path / "table.csv").read_text().splitlines()) == 4


def test_episodes_match_by_course_over_uneven_dates(tmp_path):
    courses = {
        "example": {1: 0, 8: 3, 15: 12, 28: 40},
        "rising": {2: 0, 5: 1, 12: 8, 20: 20, 29: 40},
        "falling": {1: 40, 8: 12, 15: 3, 28: 0},
        "steady": {1: 40, 14: 40, 28: 40},
    }
    for number, (name, course) in enumerate(courses.items()):
        for day, length in course.items():
            values = with_lava(ground(number, 64, 64), 5, 5, length, 4)
            scene(tmp_path / f"in/{name}_{2020 + number}-05-{day:02}.tif", values, transform=at(east=number * 50_000))
    found = archive_of(tmp_path / "in", tmp_path / "a").episodes((15.005, 37.762), after="2020-05", before="2020-05")
    assert (found[0].scene[:6], found[0].start) == ("rising", "2021-05-02")
    assert not any(episode.scene.startswith("example") for episode in found)


def test_exports(sample, tmp_path):
    targets = [tmp_path / f"hits.{suffix}" for suffix in ("png", "csv", "json", "geojson", "gpkg", "parquet")]
    options = [part for target in (*targets, f"{tmp_path}/chips/") for part in ("-o", target)]
    hits = cli_json(
        "query", "--archive", sample.folder, "--like", EXAMPLE, "-k", 4, "--vectors", "--view", "heat", *options
    )["hits"]
    tiles = [hit["tile"] for hit in hits]
    for frame in (geopandas.read_file(targets[3]), geopandas.read_file(targets[4]), geopandas.read_parquet(targets[5])):
        assert list(frame.tile) == tiles and frame.crs.to_epsg() == 4326
        assert frame.contains(geopandas.GeoSeries.from_xy(frame.lon, frame.lat, crs=frame.crs)).all()
    assert np.linalg.norm(frame.vector[0] - sample.query(EXAMPLE).like[0].vector) == pytest.approx(
        hits[0]["distance"], abs=1e-4
    )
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
    imported = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True).stderr
    assert "annoy" in imported and "rasterio" not in imported


def test_query_and_help_never_load_prefect(sample):
    for arguments in (["--help"], ["query", "--archive", sample.folder, "--like", EXAMPLE]):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "imgret", *arguments], capture_output=True, text=True, check=True
        )
        assert "click" in done.stderr and "prefect" not in done.stderr and "matplotlib" not in done.stderr


def test_a_patch_that_lost_its_names_and_scale(lava, tmp_path):
    archive, _, values = lava
    path = write(tmp_path / "cut.tif", np.rint(values[:, 64:128, 64:128] * 255).astype(np.uint8))
    arguments = ("query", "--archive", archive.folder, "--like", path, "--bands", "B02,B03,B04,B8A,B11,B12")
    assert "Give --scale" in cli(*arguments, status=2).stderr
    assert cli_json(*arguments, "--scale", 1 / 255)["hits"][0]["heat_distance"] < 0.01


def test_a_history_is_of_one_place(sample):
    assert len(sample.history(where="site = elm")) == 5
    with pytest.raises(InputError, match="km or more apart"):
        sample.history(where="label = eruption")
