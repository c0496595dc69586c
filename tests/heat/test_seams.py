"""A scene that is read in pieces has the objects that it would have in one piece."""

import numpy as np
import pytest
from builders import archive_of, ground, scene, with_lava
from heat_builders import FIELDS, LAVA, METRES, infrared, painted
from heat_builders import ground as infrared_ground
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from imgret.geo import tiling
from imgret.geo.box import Box
from imgret.heat.masks import count_holes, label_pixels, nonzero
from imgret.heat.objects import find_hot_objects
from imgret.heat.seams import all_objects, search_window
from imgret.ingestion import batching
from imgret.scenes.infrared import InfraredWindow

SIDE = 96
RECTANGLES = st.tuples(*[st.integers(0, SIDE - 1)] * 2, *[st.integers(1, 30)] * 2)
COLOURS = st.sampled_from([LAVA, LAVA, (0.1, 0.12, 0.19), (0.2, 1.2, np.nan), FIELDS])


def described(objects):
    return [
        (one.rows.tolist(), one.cols.tolist(), one.hottest, one.confidence, one.glow.swir22)
        for one in objects
    ]


@given(st.lists(st.tuples(COLOURS, RECTANGLES), max_size=8), *[st.integers(1, SIDE - 1)] * 2)
def test_objects_are_the_same_however_a_scene_is_cut(patches, row, col):
    values = infrared_ground(FIELDS, side=SIDE)
    for colour, rectangle in patches:
        values = painted(values, colour, *rectangle)
    whole = infrared(values, folds=True)
    findings = []
    for top, bottom in ((-np.inf, row), (row, np.inf)):
        for left, right in ((-np.inf, col), (col, np.inf)):
            own = Box(left, top, right, bottom)
            x, y, x_end, y_end = map(int, own.within(Box.of_size(SIDE, SIDE)))
            window = InfraredWindow(whole[y:y_end, x:x_end], y, x)
            findings.append(search_window(window, own, METRES))
    assert described(all_objects(findings, METRES)) == described(find_hot_objects(whole, METRES))


@given(arrays(bool, (9, 9)))
def test_parts_and_holes_are_scipys(mask):
    rows, cols = nonzero(mask)
    labels, count = label_pixels(rows, cols, corners=True)
    expected, _ = ndimage.label(mask, np.ones((3, 3)))
    assert labels.tolist() == expected[rows, cols].tolist()
    holes = [
        ndimage.label(np.pad(expected != part, 1, constant_values=True))[1] - 1
        for part in range(1, count + 1)
    ]
    assert count_holes(mask, rows, cols, labels)[1:].tolist() == holes


@pytest.mark.parametrize(
    "options", [{}, {"overlap": 0.5}, {"resolution": 30}, {"resolution": 13, "overlap": 0.25}]
)
def test_an_ingest_in_strips_and_blocks_finds_the_same(tmp_path, monkeypatch, options):
    values = with_lava(ground(0, 300, 280), 20, 100, 260, 5)
    random = np.random.default_rng(0)
    for row, col in random.integers(0, 275, (40, 2)):
        values = with_lava(values, row, col)
    path = scene(tmp_path / "s_2020-01-01.tif", values)

    def figures(folder):
        archive = archive_of(path, tmp_path / folder, **options)
        assert archive.list()[0].hot_pixels == (values[5] > 0.7).sum()
        lines = [*archive.list(group="tile"), *archive.list(group="event", where="hot_area > 0")]
        return sorted((hit.lon, hit.lat, hit.hot_pixels, hit.power_mw or 0) for hit in lines)

    in_one_piece = figures("whole")
    monkeypatch.setattr(tiling, "BLOCK_PIXELS", 150 * 150)
    monkeypatch.setattr(batching, "BATCH_PIXELS", 4 * 64 * 64)
    monkeypatch.setattr(batching, "JOB_ROWS", 64)
    assert figures("pieces") == in_one_piece
