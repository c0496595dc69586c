"""A quick pass over every cell, for the tiles that are worth a close look."""

import numpy as np

from imgret.features.cells import AXES, CELL
from imgret.features.runtime import MAX_WEIGHT_LEVEL, byte_product
from imgret.search.matches.atlas import Atlas

# So many cells are worked on at a time, to stay in the processor's cache.
_CHUNK_CELLS = 16_384
# A product of bytes is no slower for sixteen columns than for one, so a row holds sixteen cells.
_ROW_CELLS = 16
# A window's core is about half as thick as it is, and a bell curve like it has this deviation.
_STD_PER_THICKNESS = 0.15


def promise_of_tiles(atlas: Atlas, direction: np.ndarray, thickness: float) -> np.ndarray:
    """For each tile, how far its best spot goes in a direction among cells."""
    side = atlas.side
    levels = np.rint(MAX_WEIGHT_LEVEL * direction / max(np.abs(direction).max(), 1e-9))
    weights = np.kron(np.eye(_ROW_CELLS), levels[:, None]).astype(np.int8)
    blur = _blur(side, max(_STD_PER_THICKNESS * thickness, CELL / 2))

    size = _ROW_CELLS * max(1, _CHUNK_CELLS // _ROW_CELLS // side**2)
    unsigned = np.zeros((size, side, side, AXES), np.uint8)
    promise = np.empty(len(atlas.serials), np.float32)
    for offset, stored in atlas.segments:
        for start in range(0, len(stored), size):
            cells = stored[start : start + size].view(np.uint8)
            np.bitwise_xor(cells, 128, out=unsigned[: len(cells)])  # this adds 128
            along = byte_product(unsigned.reshape(-1, len(weights)), weights).astype(np.float32)
            # With the tiles last, each pass of the blur is one large product.
            across = blur @ along.reshape(-1, side).T
            both = blur @ across.reshape(-1, side).T
            promise[offset + start :][: len(cells)] = both.reshape(-1, size).max(0)[: len(cells)]
    return promise


def _blur(side: int, std: float) -> np.ndarray:
    gaps = CELL * np.subtract.outer(np.arange(side), np.arange(side))
    bells = np.exp(-0.5 * (gaps / std) ** 2)
    return np.asarray(bells / bells.sum(1, keepdims=True), np.float32)
