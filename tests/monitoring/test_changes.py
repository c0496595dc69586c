"""The state of a named place on each date, and the alerts on its changes."""

import numpy as np
import pytest
from builders import archive_of, at, geojson, ground, ingest, pixel_box, scene, with_lava
from PIL import Image
from volcano import arrive, clouded, passes, position, watched

import imgret

COURSE = {
    "2024-01-01": 0,
    "2024-01-06": 3,
    "2024-01-11": "cloud",
    "2024-01-16": 4,
    "2024-01-21": 3,
    "2024-01-26": 30,
    "2024-01-31": 33,
    "2024-02-05": 0,
    "2024-02-10": "cloud",
    "2024-02-15": 2,
}
TOLD = [("01-06", "onset"), ("01-26", "surge"), ("02-15", "onset")]


def told(archive):
    return [(alert["date"][5:], alert["change"]) for alert in archive.alerts()]


def test_clear_ground_round_a_clouded_summit_is_not_quiet(tmp_path):
    archive = watched(tmp_path)
    scene(tmp_path / "in/2024-01-01.tif", clouded(ground(), 44, 84))
    scene(tmp_path / "in/2024-01-06.tif", np.roll(clouded(ground(), 0, 80), -40, (1, 2)))
    beside = ground(2)
    beside[:, :, 40:] = 0
    scene(tmp_path / "in/2024-01-11.tif", beside, nodata=0)
    ingest(tmp_path / "in", archive.folder)
    assert [one.state for one in archive.history("Alder")] == ["cloudy", "quiet", "unknown"]


def test_a_history_follows_a_flow_beyond_its_radius(tmp_path):
    archive = watched(tmp_path)
    scene(tmp_path / "in/2024-01-01.tif", with_lava(ground(0, 128, 1024), 62, 64, 4, 700))
    ingest(tmp_path / "in", archive.folder)
    (date,) = archive.history("Alder")
    assert date.hot_area == pytest.approx(4 * 700 * 400, rel=0.01)
    assert date.reach_km == pytest.approx(14, abs=0.1) and date.power_mw > 0


def test_etnas_flow_of_2017_grows(data, tmp_path):
    archive = archive_of(sorted(data.glob("etna2017/**/*s2_2017-03-1[69].tif")), tmp_path / "a")
    archive.add_places("Etna", at=(14.999, 37.748))
    for place in ("Etna", (14.999, 37.748)):
        early, late = archive.history(place)
        assert 1.6e6 < early.hot_area < late.hot_area and early.reach_km < late.reach_km


def test_onsets_and_surges_are_told_and_steady_heat_is_not(tmp_path):
    archive = watched(tmp_path, on="onset,surge")
    for date, side in COURSE.items():
        arrive(archive, {date: side})
    assert told(archive) == TOLD
    onset, surge, _ = archive.alerts()
    assert onset["text"].startswith("Alder: heat after a quiet pass on 2024-01-01.")
    assert surge["text"].startswith("Alder: 100 times the last clear pass.")


def test_scenes_of_one_ingest_are_judged_in_order_of_date(tmp_path):
    archive = watched(tmp_path, on="onset,surge")
    arrive(archive, dict(reversed(COURSE.items())))
    assert told(archive) == TOLD


def test_a_late_scene_does_not_tell_an_onset_again(tmp_path):
    archive = watched(tmp_path, on="onset")
    arrive(archive, {"2024-01-01": 0, "2024-01-11": 3})
    arrive(archive, {"2024-01-06": 3})
    arrive(archive, {"2023-12-01": 0})
    assert told(archive) == [("01-11", "onset")]


@pytest.mark.parametrize(
    ("watch", "dates"),
    [
        ({"on": "surge"}, ["01-26"]),
        ({"on": "onset"}, ["01-06", "02-15"]),
        ({"on": "onset", "min_area": 5000}, ["01-16", "01-26"]),
    ],
)
def test_a_watch_tells_only_what_it_asks_for(tmp_path, watch, dates):
    archive = watched(tmp_path, **watch)
    arrive(archive, COURSE)
    assert [date for date, _ in told(archive)] == dates


def test_a_watch_by_example_takes_a_least_area_and_a_place(tmp_path):
    archive = watched(tmp_path)
    arrive(archive, {"2023-12-01": 0})
    archive.add_watch("large", with_lava(ground()), min_area=100_000, place="Alder")
    arrive(archive, COURSE)
    arrive(archive, {"2024-03-01": 40}, east=60_000)
    assert [date for date, _ in told(archive)] == ["01-26", "01-31"]


def test_heat_between_two_volcanoes_is_the_nearer_ones(tmp_path):
    archive = watched(tmp_path)
    archive.add_places("Birch", at=position(64, 200))
    archive.add_watch("all", on="onset")
    scene(tmp_path / "in/2024-01-01.tif", with_lava(ground(0, 128, 256), 64, 190))
    ingest(tmp_path / "in", archive.folder)
    assert [alert["place"] for alert in archive.alerts()] == ["Birch"]
    assert archive.history("Alder")[0].state == "quiet"


@pytest.mark.parametrize("watch", [{"place": "Alder"}, {"like": with_lava(ground())}])
def test_a_scene_older_than_its_watch_is_no_news_when_it_is_read_again(tmp_path, watch):
    archive = watched(tmp_path)
    (path,) = passes(tmp_path / "in", {"2024-01-01": 5})
    ingest(path, archive.folder)
    archive.add_watch("w", **watch)
    scene(path, with_lava(ground(7), 60, 60, 5, 5), transform=at())
    assert ingest(path, archive.folder).scenes == 1
    archive.remove(path)
    assert ingest(path, archive.folder).scenes == 1
    assert archive.alerts() == []


def test_an_alerts_picture_has_an_outline_and_a_caption(tmp_path):
    archive = watched(tmp_path, on="onset")
    arrive(archive, {"2024-01-01": 20})
    picture = np.array(Image.open(archive.alerts()[0]["picture"]))
    red, green, blue = picture[:512].transpose(2, 0, 1)
    assert ((red < 50) & (green > 200) & (blue > 200)).sum() > 500
    caption = picture[512:].mean(2)
    assert 0.02 < (caption < 128).mean() < 0.3


def test_a_flow_is_of_the_summit_where_it_starts(tmp_path):
    archive = watched(tmp_path)
    archive.add_places("Birch", at=position(100, 200))
    scene(tmp_path / "in/2024-01-01.tif", with_lava(ground(0, 128, 256), 62, 64, 4, 180))
    ingest(tmp_path / "in", archive.folder)
    assert [archive.history(name)[0].state for name in ("Alder", "Birch")] == ["hot", "quiet"]


def test_a_scene_that_just_misses_the_vent_is_not_quiet(tmp_path):
    archive = watched(tmp_path, on="onset")
    arrive(archive, {"2024-01-01": 4, "2024-01-06": 4})
    scene(tmp_path / "in/2024-01-11.tif", transform=at(east=70 * 20))
    arrive(archive, {"2024-01-16": 4})
    ingest(tmp_path / "in", archive.folder)
    assert archive.history("Alder")[2].state == "unknown" and told(archive) == [("01-01", "onset")]


def test_a_polygon_with_its_middle_under_cloud_is_not_quiet(tmp_path):
    scene(tmp_path / "in/2024-01-01.tif", clouded(ground(), 44, 84))
    archive = archive_of(tmp_path / "in", tmp_path / "a")
    outline = pixel_box(0, 0, 128, 128)
    archive.add_places(geojson(tmp_path / "park.geojson", [(outline, {"name": "Park"})]))
    assert archive.history("Park")[0].state == "cloudy"


def test_heat_on_a_flank_does_not_make_a_clouded_summit_quiet(tmp_path):
    archive = watched(tmp_path)
    for day in (1, 2):
        scene(tmp_path / f"in/2024-01-0{day}.tif", with_lava(ground(day), 10, 10))
    scene(tmp_path / "in/2024-01-03.tif", clouded(ground(), 44, 84))
    ingest(tmp_path / "in", archive.folder)
    assert archive.history("Alder")[-1].state == "cloudy"


def test_a_climb_of_several_passes_is_a_surge(tmp_path):
    archive = watched(tmp_path, on="surge")
    arrive(archive, {f"2024-01-0{day}": side for day, side in enumerate((3, 5, 9, 16, 30), 1)})
    assert told(archive) == [("01-03", "surge"), ("01-05", "surge")]
    assert archive.alerts()[0]["change_words"] == "9 times its recent level"


@pytest.mark.parametrize("date", ["2024-01-11", "2024-01-06"])
def test_a_small_alert_does_not_stand_for_a_large_scene_that_comes_later(tmp_path, date):
    archive = watched(tmp_path, on="onset,surge")
    arrive(archive, {"2024-01-01": 0, "2024-01-11": 4})
    late = scene(tmp_path / f"late/{date}.tif", with_lava(ground(5), 60, 60, 30, 30))
    ingest(late, archive.folder)
    assert told(archive) == [("01-11", "onset"), (date[5:], "surge")]


def test_a_flow_that_was_seen_in_part_is_no_level_to_surge_from(tmp_path):
    archive = watched(tmp_path, on="surge")
    arrive(archive, {"2024-01-01": 30, "2024-01-02": 30})
    for day in (3, 4):
        values = with_lava(ground(day), 60, 60, 30, 30)
        values[:, :, :87] = 0
        ingest(scene(tmp_path / f"in/2024-01-0{day}.tif", values, nodata=0), archive.folder)
    arrive(archive, {"2024-01-05": 30})
    assert told(archive) == [("01-01", "surge")]


def test_an_eruption_that_goes_on_is_told_once_its_place_is_known(tmp_path):
    archive = imgret.Archive.create(tmp_path / "archive")
    archive.add_watch("all", on="onset")
    for date, side in {"2024-01-01": 0, "2024-01-06": 9, "2024-01-11": 9, "2024-01-16": 9}.items():
        arrive(archive, {date: side})
    assert told(archive) == [("01-06", "onset")]


def test_a_new_place_brings_no_alerts_on_what_has_ended(tmp_path):
    archive = watched(tmp_path)
    archive.add_watch("all", on="onset")
    arrive(archive, {"2024-01-01": 9, "2024-01-06": 0}, east=60_000)
    archive.add_places("Birch", at=position(east=60_000))
    arrive(archive, {"2024-01-11": 0}, east=60_000)
    assert told(archive) == []


def test_heat_without_a_date_is_told_since_it_may_be_a_change(tmp_path):
    archive = watched(tmp_path, on="onset")
    scene(tmp_path / "in/hot.tif", with_lava(ground()))
    scene(tmp_path / "in/cold.tif", seed=1)
    scene(tmp_path / "in/far.tif", with_lava(ground(2)), transform=at(east=60_000))
    ingest(tmp_path / "in", archive.folder)
    (alert,) = archive.alerts()
    assert (alert["scene"], alert["change"]) == ("hot.tif", None) and "No date" in alert["text"]
    archive.remove(tmp_path / "in/hot.tif")
    assert ingest(tmp_path / "in", archive.folder).alerts == 0
