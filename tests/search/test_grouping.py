import cProfile
import pstats

import numpy as np
import pytest
import rasterio
import shapely
from builders import (
    SAMPLE,
    UTM,
    archive_of,
    at,
    ground,
    pixel_box,
    scene,
    with_lava,
)
from pyproj import Geod, Transformer

from imgret.pictures.rendering import MARK
from imgret.pictures.tiles import pictures_of

EXAMPLE = SAMPLE / "simulated_flow.tif"


def test_scenes_rank_by_their_best_tile(sample):
    best = {}
    for hit in sample.query(EXAMPLE, k=1000):
        best.setdefault(hit.scene, hit.tile)
    assert [hit.tile for hit in sample.query(EXAMPLE, k=30, group="scene")] == list(best.values())


def events(archive, *where, **options):
    return archive.list(group="event", where=["hot_pixels > 0", *where], **options)


def square_metres(shape):
    return abs(Geod(ellps="WGS84").geometry_area_perimeter(shape)[0])


def test_an_event_is_the_whole_object(lava):
    archive, path, _ = lava
    found = archive.query(path, k=2, group="event")
    assert [(hit.tiles, hit.hot_pixels, hit.hot_area) for hit in found] == [
        (3, 480, 480 * 400),
        (1, 9, 9 * 400),
    ]
    outline = shapely.geometry.shape(pixel_box(40, 70, 160, 74))
    assert found.footprints()[0].symmetric_difference(outline).area < 0.01 * outline.area
    assert outline.centroid.distance(shapely.Point(found[0].lon, found[0].lat)) < 2e-4
    assert outline.contains(shapely.Point(found[0].hottest_lon, found[0].hottest_lat))
    window = [found.records()[0][name] for name in ("col", "row", "width", "height")]
    assert window == [40, 70, 120, 4]


def test_two_vents_in_one_tile_are_two_events_and_a_crusted_flow_is_one(tmp_path):
    values = with_lava(with_lava(ground(), 5, 5), 50, 50, 2, 2)
    values = with_lava(with_lava(values, 100, 10, 3, 50), 100, 75, 3, 20)
    archive = archive_of(scene(tmp_path / "s.tif", values), tmp_path / "a")
    assert [hit.hot_pixels for hit in events(archive)] == [210, 9, 4]
    assert [hit.hot_pixels for hit in events(archive, k=2)] == [210, 9]
    pictures = pictures_of(archive.snapshot(), events(archive)[1:].views(), "heat", 32)
    assert [(np.array(picture) == MARK[:3]).all(2).sum() for picture in pictures] == [9, 4]


def test_a_vent_beside_a_flow_is_not_found_as_a_flow(tmp_path):
    flows = [with_lava(ground(seed, 64, 64), 5, 5, 40 - 10 * seed, 6) for seed in range(3)]
    scene(tmp_path / "in/0.tif", with_lava(flows[0], 55, 55))
    for seed in (1, 2):
        scene(tmp_path / f"in/{seed}.tif", flows[seed])
    archive = archive_of(tmp_path / "in", tmp_path / "a")
    hits = archive.query("0.tif", group="event")
    assert [hit.hot_pixels for hit in hits[:1]] == [240] and hits[-1].hot_pixels == 9
    assert [hit.distance for hit in hits] == sorted(hit.distance for hit in hits)
    assert list(archive.query("0.tif", group="event", k=2)) == list(hits[:2])
    assert list(archive.query("0.tif", group="event", within=hits[2].distance)) == list(hits[:3])


def test_an_area_takes_the_events_that_reach_it(tmp_path):
    values = with_lava(with_lava(ground(), 5, 5), 60, 40, 10, 60)
    archive = archive_of(scene(tmp_path / "2020-01-01.tif", values), tmp_path / "a")
    for pixels, expected in [
        ((0, 0, 10, 10), [9]),
        ((38, 58, 42, 62), [600]),
        ((20, 5, 30, 9), []),
    ]:
        area = shapely.geometry.shape(pixel_box(*pixels))
        assert [hit.hot_pixels for hit in events(archive, bbox=area)] == expected
        (day,) = archive.history(bbox=area)
        assert (day.hot_area, day.state) == (400 * sum(expected), "hot" if expected else "quiet")
        assert bool(day.confidence) == bool(day.power_mw) == bool(expected)


def split(folder, values, west_end, east_start):
    scene(folder / "west_2020-01-01.tif", values[:, :, :west_end])
    east = at(east=east_start * 20)
    scene(folder / "east_2020-01-01.tif", values[:, :, east_start:], transform=east)
    return folder


@pytest.mark.parametrize("overlap", [0, 0.5])
@pytest.mark.parametrize(("west_end", "east_start"), [(128, 128), (134, 116), (160, 90)])
def test_one_eruption_in_neighbouring_scenes_is_one_event(tmp_path, west_end, east_start, overlap):
    values = with_lava(ground(0, 128, 256), 20, 108, 20, 40)
    folder = split(tmp_path / "in", values, west_end, east_start)
    archive = archive_of(folder, tmp_path / "a", overlap=overlap)
    found = events(archive)
    assert [hit.hot_area for hit in found] == [pytest.approx(320_000, rel=0.001)]
    assert square_metres(found.footprints()[0]) == pytest.approx(320_000, rel=0.01)
    (day,) = archive.history(bbox=[14.9, 37.7, 15.1, 37.8])
    assert (day.hot_area, day.power_mw) == (found[0].hot_area, found[0].power_mw)
    (picture,) = pictures_of(archive.snapshot(), found.views(), "heat", 48)
    marked = (np.array(picture) == MARK[:3]).all(2)
    assert (marked.any(1).sum(), marked.any(0).sum()) == pytest.approx((20, 40), abs=1)


def test_a_vent_that_two_projections_show_counts_once(tmp_path):
    values = with_lava(ground(), 60, 60, 4, 4)
    scene(tmp_path / "in/a_2020-01-01.tif", values)
    x, y = Transformer.from_crs(UTM, 32632, always_xy=True).transform(*at() * (62, 62))
    other = rasterio.Affine(20, 0, x - 62 * 20 + 7, 0, -20, y + 62 * 20 - 5)
    scene(tmp_path / "in/b_2020-01-01.tif", values, crs="EPSG:32632", transform=other)
    (event,) = events(archive_of(tmp_path / "in", tmp_path / "a"))
    assert event.hot_pixels == 16


def test_two_sensors_on_one_date_are_two_events_but_not_twice_the_heat(tmp_path):
    for seed, sensor in enumerate(["sentinel-2", "landsat-8"]):
        values = with_lava(ground(seed), height=3 + seed)
        scene(tmp_path / f"in/{seed}_2020-01-01.tif", values, tags={"PLATFORM": sensor})
    archive = archive_of(tmp_path / "in", tmp_path / "a")
    assert [hit.hot_pixels for hit in events(archive)] == [12, 9]
    assert [day.hot_area for day in archive.history(bbox=[14.9, 37.7, 15.1, 37.8])] == [12 * 400]


def test_an_event_on_the_antimeridian(tmp_path):
    degrees = rasterio.Affine(2e-4, 0, 180 - 64 * 2e-4, 0, -2e-4, 10)
    values = with_lava(ground(), 30, 54, 4, 20)
    path = scene(tmp_path / "s_2020-01-01.tif", values, crs="EPSG:4326", transform=degrees)
    found = events(archive_of(path, tmp_path / "a"))
    assert [round(abs(hit.lon), 3) for hit in found] == [180]
    assert found.footprints()[0].area == pytest.approx(80 * 2e-4**2)


@pytest.fixture(scope="module")
def corner(tmp_path_factory):
    """A flow of 16 ha on the corner of four tiles, a vent of 9 ha in one, and a cold scene."""
    folder = tmp_path_factory.mktemp("corner")
    scene(folder / "in/flow_2024-01-01.tif", with_lava(ground(), 54, 54, 20, 20))
    scene(folder / "in/vent_2024-02-01.tif", with_lava(ground(1), 5, 5, 15, 15))
    scene(folder / "in/cold_2024-03-01.tif", seed=2)
    return archive_of(folder / "in", folder / "a")


@pytest.mark.parametrize("group", ["scene", "event"])
def test_a_filter_tests_the_whole(corner, group):
    def found(where):
        listed = {hit.scene[:4] for hit in corner.list(group=group, where=where) if hit.hot_area}
        hits = corner.query("vent_2024-02-01.tif", group=group, where=where)
        assert {hit.scene[:4] for hit in hits if hit.hot_area} == listed
        return listed

    assert found("hot_area > 100000") == {"flow"}
    assert found("hot_area < 100000") == {"vent"}
    assert found("hot_area < 50000") == set()


def test_a_scene_or_a_date_with_heat_is_not_listed_as_cold(corner):
    assert [hit.scene[:4] for hit in corner.list(where="hot_pixels = 0")] == ["cold"]
    assert [row["scenes"] for row in corner.roll_up("year", where="hot_area > 100000")] == [1]
    days = corner.history(bbox=[14.9, 37.7, 15.1, 37.8], where="hot_area < 100000")
    assert [(day.date, day.hot_area) for day in days] == [("2024-02-01", 90_000), ("2024-03-01", 0)]


@pytest.mark.parametrize("group", ["tile", "scene", "event"])
@pytest.mark.parametrize(
    "field", ["hot_area", "confidence", "temperature_k", "power_mw", "saturated", "cloud", "lon"]
)
def test_a_filter_passes_just_the_lines_that_show_its_value(sample, group, field):
    everything = [hit for hit in sample.list(group=group) if hit.hot_pixels]
    value = sorted(getattr(hit, field) for hit in everything)[len(everything) // 2]
    passed = sample.list(group=group, where=[f"{field} >= {value}", "hot_pixels > 0"])
    assert all(getattr(hit, field) >= value for hit in passed)
    assert {hit.tile for hit in passed} >= {
        hit.tile for hit in everything if getattr(hit, field) >= value
    }


def test_cold_tiles_that_touch_are_one_line(corner):
    lines = corner.list(group="event", where="date = 2024-03-01")
    assert [(hit.tiles, hit.confidence, hit.temperature_k) for hit in lines] == [(4, 0, None)]


def test_the_work_of_grouping_grows_with_the_events(tmp_path):
    def calls(repeats):
        values = np.tile(with_lava(ground(0, 64, 64)), (1, repeats, repeats))
        path = scene(tmp_path / f"{repeats}_2024-01-01.tif", values)
        archive = archive_of(path, tmp_path / str(repeats))
        profile = cProfile.Profile()
        assert len(profile.runcall(events, archive)) == repeats**2
        return pstats.Stats(profile).total_calls

    calls(2)
    assert calls(16) < 16 * calls(4)
