"""The bulletin, and the status for a monitoring probe."""

import datetime
import re
import time

import pytest
from builders import cli, cli_json, ingest
from hypothesis import given
from hypothesis import strategies as st
from volcano import arrive, position, watched

from imgret.errors import InputError
from imgret.io.dates import parse_period, today

APART = 60_000
COURSES = {
    "Alder": {"2024-03-01": 0, "2024-03-11": 0},
    "Birch": {"2024-03-01": 9, "2024-03-11": 10},
    "Cedar": {"2024-03-01": 0, "2024-03-11": 3},
    "Elm": {"2024-03-01": 4, "2024-03-11": "cloud"},
    "<script>Fir": {"2023-01-01": 0, "2023-01-11": 3, "2023-01-21": 20},
}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    archive = watched(tmp_path_factory.mktemp("bulletin"))
    archive.add_places("Unseen", at=(0, 0))
    for number, (name, course) in enumerate(COURSES.items()):
        archive.add_places(name, at=position(east=number * APART))
        arrive(archive, course, east=number * APART)
    return archive


def test_each_place_with_scenes_is_told_the_most_notable_first(archive):
    told = cli_json(
        "bulletin", "--archive", archive.folder, "--last", "7d", "--before", "2024-03-12"
    )
    assert [(one["place"], one["state"], one["trend"]) for one in told["places"]] == [
        ("Cedar", "hot", "onset"),
        ("Birch", "hot", "steady"),
        ("<script>Fir", "unknown", None),
        ("Elm", "cloudy", None),
        ("Alder", "quiet", "quiet"),
    ]
    assert told["places"][3]["last_clear"] == "2024-03-01"


def test_a_past_episode_is_told_with_what_followed(archive):
    (cedar,) = [entry for entry in archive.bulletin().places if entry.place == "Cedar"]
    past = cedar.similar[0]
    assert (past.place, past.end, past.factor) == ("<script>Fir", "2023-01-11", 1)
    assert past.then_hot_area == pytest.approx(20 * 20 * 400, rel=0.01)


def test_a_bulletin_of_the_past_knows_nothing_later(archive):
    (entry,) = archive.bulletin(before="2023-01-15").places
    assert (entry.trend, entry.last_pass.date, entry.similar) == ("onset", "2023-01-11", [])
    with pytest.raises(InputError, match="No dated scene"):
        archive.bulletin(before="2020")


def test_the_page_needs_no_other_file_and_names_stay_text(archive, tmp_path):
    archive.bulletin(tmp_path / "week-{date}.html", last="7d", before="2024-03-12", note="<b>x")
    page = (tmp_path / "week-2024-03-12.html").read_text()
    assert re.findall(r'src="(.{10})', page) == ["data:image"] * len(COURSES)
    assert page.count('class="plot"') == len(COURSES)
    assert "<script>" not in page and "<b>x" not in page and "&lt;script&gt;Fir" in page


@given(st.integers(0, 999), st.sampled_from([("d", 1), (" days ago", 1), ("W", 7)]))
def test_a_date_may_be_a_time_before_today(count, unit):
    first, _ = parse_period(f"{count}{unit[0]}")
    assert today() - first == datetime.timedelta(count * unit[1])


def test_the_last_days_end_today(tmp_path):
    archive = watched(tmp_path)
    recent, old = (str(today() - datetime.timedelta(days)) for days in (3, 20))
    arrive(archive, {old: 0, recent: 4})
    assert [hit.date for hit in archive.list(after="7d")] == [recent]
    bulletin = archive.bulletin(last="7d")
    assert (bulletin.end, bulletin.places[0].passes) == (str(today()), 1)


def test_status_fails_when_scenes_stop_coming_or_a_source_is_stuck(tmp_path, monkeypatch):
    archive = watched(tmp_path)
    probe = ("status", "--archive", archive.folder, "--max-age", "2d")
    assert "No new scene has come yet" in cli(*probe, status=1).output
    arrive(archive, {"2024-01-01": 0})
    assert cli(*probe).stdout.startswith("OK")

    (tmp_path / "in/bad.tif").write_text("no")
    ingest(tmp_path / "in", archive.folder)
    assert cli_json(*probe, status=1)["problems"].keys() == {"sources"}
    (tmp_path / "in/bad.tif").unlink()
    ingest(tmp_path / "in", archive.folder)
    cli(*probe)

    later = time.time() + 3 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    ingest(tmp_path / "in", archive.folder)
    assert "for 3 days" in cli(*probe, status=1).output


def test_a_place_that_was_asked_for_and_has_no_scene_is_named(archive):
    assert archive.bulletin(place=["Alder", "Unseen"]).summary().endswith("No scene shows Unseen.")


def test_without_a_period_old_heat_comes_last(archive):
    assert archive.bulletin().places[-1].place == "<script>Fir"


def test_status_fails_when_no_scene_shows_a_watched_place(tmp_path):
    archive = watched(tmp_path, on="onset")
    arrive(archive, {"2024-01-01": 0}, east=APART)
    assert archive.status().problems.keys() == {"places"}
