from dataclasses import replace

import numpy as np
import pytest
from builders import geojson, pixel_box
from evaluation_fixtures import evaluate, ranked_count
from evaluation_fixtures import series_fixture as series_fixture
from pyproj import Geod


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ({}, 24),
        ({"hold_out_km": 100}, 10),
        ({"hold_out_days": 8}, 20),
        ({"hold_out": "sensor"}, 10),
    ],
)
def test_what_a_query_may_not_find(sample, options, left):
    assert ranked_count(evaluate(sample, **options).queries[0]) == left


def test_kilometres_are_measured_along_the_ellipsoid(sample):
    topic = evaluate(sample, level="tile").topics[0]
    query = topic.queries[0]
    wgs84 = Geod(ellps="WGS84")
    here = query.tile[["lon", "lat"]].tolist()
    centres = topic.items.tiles[["lon", "lat"]].tolist()
    metres = np.array([wgs84.inv(*here, *there)[2] for there in centres])
    for limit in (metres.max() - 1, metres.max() + 1, np.median(metres) + 1, 50_000_000):
        excluded = replace(topic.exclusions, km=limit / 1000).of(query)
        assert set(excluded) == set(np.flatnonzero(metres <= limit))


def test_overlapping_tiles_are_left_out_and_an_object_counts_once(series, tmp_path):
    polygons = geojson(
        tmp_path / "p.geojson",
        [(pixel_box(58, 58, 62, 62), {"label": "eruption", "start": "2020-01", "end": "2020-03"})],
    )
    counts = {
        level: evaluate(series, polygons, level=level).queries
        for level in ("object", "tile", "scene")
    }
    assert {
        level: (len(found), found[0]["num_rel"], found[0]["map"]) for level, found in counts.items()
    } == {
        "object": (3, 2, 1),
        "tile": (12, 8, 1),
        "scene": (3, 2, 1),
    }
    assert ranked_count(counts["tile"][0]) == 36 - 4
