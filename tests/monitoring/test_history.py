import pytest
from builders import (
    archive_of,
    at,
    cli_json,
    ground,
    scene,
    with_lava,
)
from PIL import Image

from imgret.errors import InputError


def test_history_tells_cloudy_from_quiet(tmp_path):
    frames = {"01": ground(), "02": ground() * 0.1 + 0.5, "03": with_lava(ground())}
    for month, values in frames.items():
        scene(tmp_path / f"in/2020-{month}-01.tif", values)
    archive = archive_of(tmp_path / "in", tmp_path / "a")
    arguments = (
        "--archive",
        archive.folder,
        "--place",
        "15.01,37.76",
        "--like",
        tmp_path / "in/2020-03-01.tif",
    )
    series = cli_json(
        "history", *arguments, "-o", tmp_path / "plot.png", "-o", tmp_path / "table.csv"
    )["history"]
    assert [(row["state"], row["hot_area"], row["distance"] > 1) for row in series] == [
        ("quiet", 0, True),
        ("cloudy", 0, True),
        ("hot", 3600, False),
    ]
    assert (
        Image.open(tmp_path / "plot.png").width > 500
        and len((tmp_path / "table.csv").read_text().splitlines()) == 4
    )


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
            scene(
                tmp_path / f"in/{name}_{2020 + number}-05-{day:02}.tif",
                values,
                transform=at(east=number * 50_000),
            )
    found = archive_of(tmp_path / "in", tmp_path / "a").episodes(
        (15.005, 37.762), after="2020-05", before="2020-05"
    )
    assert (found[0].scene[:6], found[0].start) == ("rising", "2021-05-02")
    assert not any(episode.scene.startswith("example") for episode in found)


def test_a_history_is_of_one_place(sample):
    assert len(sample.history(where="site = elm")) == 5
    with pytest.raises(InputError, match="km or more apart"):
        sample.history(where="label = eruption")
