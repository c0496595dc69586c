"""Cells and windows lie where they should, whatever the tiles."""

import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from imgret.features.cells import AXES, CELL, CENTRE, EARLY_STEP, are_known, first_cell
from imgret.geo.box import Box
from imgret.geo.tiling import Frame, crossed
from imgret.search.matches.atlas import atlas_of
from imgret.search.matches.shapes import Shape, centre_of_cell, centred, placed
from imgret.search.matches.windows import Windows, places_of, stored_window
from imgret.tiles.cells import cells_of_tiles


class Positions:
    """A mapper whose cells repeat the early map at their centres."""

    def cells(self, early_map):
        step = CELL // EARLY_STEP
        at_centres = early_map[CENTRE // EARLY_STEP :: step, CENTRE // EARLY_STEP :: step]
        return np.pad(at_centres, [(0, 0), (0, 0), (0, AXES - 2)]).astype(np.int8)


@given(
    st.integers(5, 480), st.integers(5, 480), st.integers(16, 130), st.sampled_from([0, 0.3, 0.5])
)
def test_each_cell_of_a_frame_is_stored_and_describes_its_own_place(height, width, tile, overlap):
    frame = Frame(Box.of_size(width, height), width, height, tile)
    origins = crossed(*frame.lattice(overlap))
    steps = np.indices([-(-tile // EARLY_STEP)] * 2).transpose(1, 2, 0)
    early_maps = [(1 + origin // EARLY_STEP + steps).astype(np.uint8) for origin in origins]
    cells = cells_of_tiles(Positions(), frame, origins, early_maps, {})

    tiles, rows, cols = np.nonzero(are_known(cells))
    lattice = first_cell(origins[tiles]) + np.c_[rows, cols]
    expected = 1 + centre_of_cell(lattice) / EARLY_STEP
    assert np.abs(cells[tiles, rows, cols, :2] - expected).max() <= 1
    # A tile that starts between two steps of the map may end just short of its last cell.
    inner = crossed(*(np.arange(first_cell(side - EARLY_STEP)) for side in (height, width)))
    assert {*map(tuple, inner)} <= {*map(tuple, lattice)}


def test_windows_in_blocks_agree_with_one_made_alone(fields):
    snapshot = fields.snapshot()
    shape = Shape(centred(shapely.Polygon([(0, 0), (90, 0), (90, 30), (30, 30), (0, 70)])))
    means = next(Windows(atlas_of(snapshot), shape).round_tiles(np.array([0, 60, 146])))
    for place, turn in np.argwhere(means.known)[::17]:
        serial, row, col = places_of(means.keys[place])
        (outline,) = placed(shape.turns[[turn]], centre_of_cell(np.array([[col, row]])))
        alone = stored_window(snapshot, serial, outline)
        np.testing.assert_allclose(means.values[place, turn], alone, atol=1.5)


@given(st.floats(1, 1000), st.floats(1, 1000), st.booleans())
def test_any_shape_has_small_kernels_that_take_a_mean(width, height, is_box):
    outline = shapely.box(0, 0, width, height)
    shape = Shape(centred(outline if is_box else shapely.Polygon(outline.exterior.coords[:3])))
    assert shape.kernels.shape[-1] <= 25 and 1 <= len(shape.turns) <= (4 if is_box else 8)
    np.testing.assert_allclose(shape.kernels.sum((2, 3)), 1, rtol=1e-4)
