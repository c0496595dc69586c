import pytest
from builders import (
    SAMPLE,
    cli_json,
)

from imgret.errors import InputError

EXAMPLE = SAMPLE / "simulated_flow.tif"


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


def test_rolling_up_and_drilling_down(sample):
    sites = cli_json("list", "--archive", sample.folder, "--by", "site")["groups"]
    assert [(row["site"], row["scenes"], row["hot_scenes"]) for row in sites][:2] == [
        ("alder", 5, 3),
        ("birch", 5, 4),
    ]
    months = sample.roll_up(["year", "month"], where="site = alder")
    assert [(row["month"], row["scenes"]) for row in months] == [
        ("2024-03", 2),
        ("2024-04", 2),
        ("2024-05", 1),
    ]
