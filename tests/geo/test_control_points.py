import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from imgret.geo.grid import DEGREES, Grid
from imgret.geo.sphere import metres_between
from imgret.scenes.header import read_header

SIDE = 1000


def bent(cols, rows):
    return 10 + cols / 1e3 + 0.01 * np.sin(rows / 150), 5 - rows / 1e3


def bent_grid(points_per_side):
    steps = np.linspace(0, SIDE, points_per_side).tolist()
    control = tuple((row, col, *bent(col, row)) for row in steps for col in steps)
    return Grid(SIDE, SIDE, DEGREES, control=control)


def test_a_grid_passes_through_its_control_points():
    grid = bent_grid(15)
    rows, cols, lons, lats = np.array(grid.control).T
    assert np.allclose(grid.to_degrees(cols, rows), (lons, lats), rtol=0, atol=1e-8)
    assert np.allclose(grid.to_pixels(lons, lats), (cols, rows), rtol=0, atol=1e-3)
    assert pickle.loads(pickle.dumps(grid)) == grid


def test_thousands_of_points_are_thinned_evenly():
    cols, rows = np.random.default_rng(0).uniform(0, SIDE, (2, 200))
    found = bent_grid(100).to_degrees(cols, rows)
    assert np.allclose(found, bent(cols, rows), rtol=0, atol=2e-4)


def test_any_shape_and_unknown_places_pass_through():
    grid = bent_grid(5)
    assert grid.to_degrees(np.ones((3, 5)), 2)[0].shape == (3, 5)
    assert grid.to_degrees(1, 2)[0].shape == ()
    assert grid.to_degrees([], [])[0].shape == (0,)
    cols, _ = grid.to_pixels([10.5, np.nan], [4.5, np.nan])
    assert np.isfinite(cols).tolist() == [True, False]


def test_points_that_contradict_each_other_do_not_lose_the_place():
    grid = bent_grid(3)
    row, col, lon, lat = grid.control[0]
    repeats = ((row, col, lon + 1e-4, lat), (row + 1, col, lon, lat))
    muddled = replace(grid, control=grid.control + repeats)
    assert muddled.to_degrees(300, 300) == grid.to_degrees(300, 300)


@pytest.mark.parametrize(
    "control",
    [
        pytest.param(((0, 0, 10, 5), (0, 9, 10, 5), (9, 0, 10, 5)), id="one place"),
        pytest.param(((0, 0, 10, 5), (1, 1, 11, 6), (2, 2, 12, 7)), id="one line"),
        pytest.param(((0, 0, 10, 5), (1, 3, 11, 6), (2, 6, 12, 5), (3, 9, 9, 4)), id="no plane"),
        pytest.param(((0, 0, np.nan, 5), (0, 9, np.nan, 5), (9, 0, np.nan, 4)), id="no numbers"),
    ],
)
def test_useless_points_raise_nothing(control):
    grid = Grid(9, 9, DEGREES, control=control)
    assert grid.to_degrees([1, 2], [3, 4])[0].shape == (2,)
    assert grid.to_pixels([10, 11], [5, 6])[0].shape == (2,)
    grid.pixel_metres()


def test_threads_share_a_grid():
    grid = bent_grid(12)
    batches = np.random.default_rng(0).uniform(0, SIDE, (16, 2, 200))
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda batch: grid.to_map(*batch), batches))
    assert np.array_equal(together, [grid.to_map(*batch) for batch in batches])


def test_points_left_out_of_a_sentinel_1_scene_are_found_again(data):
    grid = read_header(str(data / "formats/rio-tiler/cog_gcps.tif")).grid
    misses = []
    for index in range(0, len(grid.control), 5):
        row, col, lon, lat = grid.control[index]
        others = replace(grid, control=grid.control[:index] + grid.control[index + 1 :])
        misses.append(metres_between(lon, lat, *others.to_degrees(col, row)))
    assert np.sqrt(np.mean(np.square(misses))) < 25  # a polynomial misses by over 100 m
