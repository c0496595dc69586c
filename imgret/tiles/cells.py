"""From the early maps of a scene's tiles to the cells that each tile stores.

Cells lie on one lattice over the whole frame, wherever its tiles start. A tile stores a square of
them, from the first whose centre it holds.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.recfunctions import repack_fields

from imgret.features.cells import (
    AXES,
    CELL,
    CENTRE,
    EARLY_STEP,
    Mapper,
    cells_per_side,
    first_cell,
)
from imgret.geo.tiling import Frame
from imgret.tiles.settings import CELLS

# Maps are joined in pieces of up to this many pixels a side, which keeps a piece's features to
# about 20 MB. An object on the seam between two is seen a little less well.
PIECE = 1280
_STEPS_PER_CELL = CELL // EARLY_STEP


def without_cells(records: np.ndarray) -> np.ndarray:
    return repack_fields(records[[name for name in records.dtype.names or () if name != CELLS]])


def cells_of_tiles(
    mapper: Mapper,
    frame: Frame,
    origins: np.ndarray,
    early_maps: list[np.ndarray],
    gaps: dict[int, np.ndarray],
) -> np.ndarray:
    """(tiles, side, side, AXES) bytes. A cell whose centre is fill or off the frame is zero.

    Args:
        gaps: The pixels that hold no data, for the positions of the tiles that have any.
    """
    side = cells_per_side(frame.tile)
    cells = np.empty((len(origins), side, side, AXES), np.int8)
    lattice = first_cell(origins)[..., None] + np.arange(side)  # tiles, row or column, side
    for members in _pieces(origins):
        corner = origins[members].min(0) // CELL
        shape = lattice[members].max((0, 2)) + 1 - corner
        starts = np.rint((origins[members] - corner * CELL) / EARLY_STEP).astype(int)
        joined = _joined([early_maps[member] for member in members], starts, shape)
        rows, cols = (lattice[members] - corner[:, None]).transpose(1, 0, 2)
        cells[members] = mapper.cells(joined)[rows[:, :, None], cols[:, None]]

    centres = lattice * CELL + CENTRE - origins[..., None]
    is_past = centres >= np.array(frame.tile_shape)[:, None]
    cells[is_past[:, 0, :, None] | is_past[:, 1, None]] = 0
    for position, is_gap in gaps.items():
        rows, cols = np.minimum(centres[position], np.array(is_gap.shape)[:, None] - 1)
        cells[position, is_gap[np.ix_(rows, cols)]] = 0
    return cells


def _pieces(origins: np.ndarray) -> Iterator[np.ndarray]:
    """The positions of the tiles in each of some equal pieces."""
    inside = origins - origins.min(0)
    extent = inside.max(0) + 1
    counts = -(-extent // PIECE)
    rows, cols = (inside * counts // extent).T
    piece = rows * counts[1] + cols
    return (np.flatnonzero(piece == number) for number in np.unique(piece))


def _joined(maps: list[np.ndarray], starts: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """One map of so many `cells`. Where there is no tile it is zero, as past a picture's edge."""
    side, _, channels = maps[0].shape
    joined = np.zeros((*cells * _STEPS_PER_CELL, channels), np.uint8)
    for early_map, (row, col) in zip(maps, starts.tolist(), strict=True):
        room = joined[row : row + side, col : col + side]
        room[:] = early_map[: room.shape[0], : room.shape[1]]
    return joined
