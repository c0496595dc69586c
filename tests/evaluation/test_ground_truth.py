import re

import pytest
from builders import (
    SAMPLE,
    cli,
    geojson,
    pixel_box,
    square,
)
from evaluation_fixtures import DAYS, evaluate, ranked_count
from evaluation_fixtures import series_fixture as series_fixture

import imgret
from imgret.errors import InputError


def test_annotations_that_match_nothing_are_reported(series, tmp_path):
    here = pixel_box(58, 58, 62, 62)
    features = [
        (here, {"date": DAYS[0]}),
        (here, {"date": DAYS[1]}),
        (here, {"date": "1999-01-01"}),
        (square(1, 1, 2, 2), {}),
    ]
    output = cli(
        "evaluate",
        "--archive",
        series.folder,
        "--annotations",
        geojson(tmp_path / "p.geojson", features),
    ).stdout
    assert re.search(
        r"feature 3 +no scene there is dated 1999-01-01\n.*feature 4 +no scene lies there", output
    )


def test_unjudged_items_count_or_are_skipped(series, tmp_path):
    (tmp_path / "l.csv").write_text(f"scene,label\n{DAYS[0]},yes\n{DAYS[1]},TRUE\n{DAYS[3]},0\n")
    counted, skipped = (
        imgret.evaluate(series, tmp_path / "l.csv", unjudged=way) for way in ("irrelevant", "skip")
    )
    assert counted.protocol["unjudged_items"] == 1
    assert ranked_count(counted.queries[0]) == 3
    assert ranked_count(skipped.queries[0]) == 2


def test_a_queries_file(sample, tmp_path):
    own = "simulated_elm_2024-04-22.tif"
    (tmp_path / "q.csv").write_text(
        "query,example,site\n"
        f"flow,{SAMPLE / 'simulated_flow.tif'},ALDER\n"
        f"own,{SAMPLE / 'scenes' / own},\n"
    )
    queries = evaluate(sample, queries=tmp_path / "q.csv", hold_out="site").queries
    assert [(query["query"], query["group"], ranked_count(query)) for query in queries] == [
        ("flow", "alder", 20),
        ("own", "elm", 20),
    ]
    assert [
        ranked_count(query) for query in evaluate(sample, queries=tmp_path / "q.csv").queries
    ] == [25, 24]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label": "lava"}, "eruption, none"),
        ({"hold_out": "volcano"}, "volcano"),
        ({"hold_out": "origin"}, "hold out less"),
    ],
)
def test_mistakes_are_named(sample, options, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(sample, **options)
