"""Finding stored cells by their scene, row and column."""

from weakref import WeakKeyDictionary

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.features.cells import AXES, CELL, CENTRE, cells_per_side, first_cell
from imgret.geo.tiling import stride

NO_TILE = -1
_ATLASES: "WeakKeyDictionary[Snapshot, Atlas]" = WeakKeyDictionary()


def atlas_of(snapshot: Snapshot) -> "Atlas":
    """It is made once for each snapshot."""
    if snapshot not in _ATLASES:
        _ATLASES[snapshot] = Atlas(snapshot)
    return _ATLASES[snapshot]


class Atlas:
    """Each scene's tiles as a table of slots, all kept in one array.

    A scene goes by its serial. Rows and columns are those of its frame's lattice of cells.

    Attributes:
        serials: Each tile's scene.
        first_cells: (2, tiles): the row and the column of each tile's first cell.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        settings = snapshot.settings
        self.side = cells_per_side(settings.tile_size)
        self.stride = stride(settings.tile_size, settings.overlap)
        self.serials = snapshot.column("scene")
        self.segments = [(offset, segment.cells) for offset, segment in snapshot.spans()]
        origins = np.stack([snapshot.column("row"), snapshot.column("col")])
        self.first_cells = first_cell(origins)

        slots = -(-origins // self.stride)  # a last tile has moved back from its slot
        starts = np.flatnonzero(np.diff(self.serials, prepend=-1))
        self._first_slot, self._last_slot = np.zeros((2, 2, snapshot.last_scene + 1), int)
        self._first_slot[:, self.serials[starts]] = np.minimum.reduceat(slots, starts, 1)
        self._last_slot[:, self.serials[starts]] = np.maximum.reduceat(slots, starts, 1)
        heights, self._widths = self._last_slot - self._first_slot + 1
        self._starts = np.append(0, np.cumsum(heights * self._widths))
        self._tiles = np.full(self._starts[-1], NO_TILE, np.int32)
        down, across = slots - self._first_slot[:, self.serials]
        self._tiles[self._place(self.serials, down, across)] = np.arange(len(snapshot))

    def locate(
        self, serials: np.ndarray, rows: np.ndarray, cols: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The tile that stores each cell or `NO_TILE`, and the cell's row and column in it.

        The arguments are broadcast together.
        """
        down, across = (self._slots(serials, axis, at) for axis, at in enumerate((rows, cols)))
        tiles = self._tiles[self._place(serials, down, across)]
        rows = rows - self.first_cells[0][tiles]
        cols = cols - self.first_cells[1][tiles]
        is_held = (rows >= 0) & (rows < self.side) & (cols >= 0) & (cols < self.side)
        return np.where(is_held, tiles, NO_TILE), rows, cols

    def cells(self, serials: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """(..., AXES) bytes, which are zero where nothing is stored."""
        tiles, rows, cols = self.locate(serials, rows, cols)
        found = np.zeros(tiles.shape, f"V{AXES}")  # whole cells are copied fastest as single items
        for offset, stored in self.segments:
            own = (tiles >= offset) & (tiles < offset + len(stored))
            items = stored.view(found.dtype)[..., 0]
            found[own] = items[tiles[own] - offset, rows[own], cols[own]]
        return found[..., None].view(np.int8)

    def _slots(self, serials: np.ndarray, axis: int, cells: np.ndarray) -> np.ndarray:
        first, last = self._first_slot[axis][serials], self._last_slot[axis][serials]
        return np.asarray(((cells * CELL + CENTRE) // self.stride).clip(first, last) - first)

    def _place(self, serials: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
        return np.asarray(self._starts[serials] + down * self._widths[serials] + across)
