"""A quick pass over every cell, for the tiles that are worth a close look."""

import numpy as np

from imgret.features.cells import AXES, CELL
from imgret.search.matches.atlas import Atlas

# So many cells are worked on at a time, to stay in the processor's cache.
_CHUNK_CELLS = 4096
# A window's core is about half as thick as it is, and a bell curve like it has this deviation.
_STD_PER_THICKNESS = 0.15


def promise_of_tiles(
    atlas: Atlas, tiles: np.ndarray, direction: np.ndarray, thickness: float
) -> np.ndarray:
    """For each of some ascending tiles, how far its best spot goes in a direction among cells."""
    side = atlas.side
    along = np.empty((len(tiles), side, side), np.float32)
    size = max(1, _CHUNK_CELLS // side**2)
    buffer = np.empty((size, side, side, AXES), np.float32)
    for offset, stored in atlas.segments:
        first, last = np.searchsorted(tiles, [offset, offset + len(stored)]).tolist()
        for start in range(first, last, size):
            rows = tiles[start : min(start + size, last)] - offset
            is_unbroken = rows[-1] - rows[0] == len(rows) - 1
            cells = buffer[: len(rows)]
            cells[:] = stored[rows[0] : rows[-1] + 1] if is_unbroken else stored[rows]
            np.dot(cells.reshape(-1, AXES), direction, along[start : start + len(rows)].ravel())

    gaps = CELL * np.subtract.outer(np.arange(side), np.arange(side))
    blur = np.exp(-0.5 * (gaps / max(_STD_PER_THICKNESS * thickness, CELL / 2)) ** 2)
    blur = (blur / blur.sum(1, keepdims=True)).astype(np.float32)
    # With the tiles last, each step is one large product.
    across = (blur @ along.reshape(-1, side).T).reshape(side, -1, side)
    both = blur @ across.reshape(-1, side).T
    return np.asarray(both.reshape(side**2, -1).max(0))
