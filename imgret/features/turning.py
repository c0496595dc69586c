"""Pictures turned about their middles."""

import math
from functools import lru_cache
from typing import Any

import numpy as np


def turned(pictures: np.ndarray, degrees: int) -> np.ndarray:
    """Square (..., rows, columns) pictures turned anticlockwise, with their corners mirrored."""
    quarters, rest = divmod(degrees, 90)
    pictures = np.rot90(pictures, quarters, (-2, -1))
    if not rest:
        return pictures
    side = pictures.shape[-1]
    planes = pictures.reshape(-1, side * side)
    return (_sampling(side, rest) @ planes.T).T.reshape(pictures.shape)


@lru_cache(maxsize=4)
def _sampling(side: int, degrees: int) -> Any:
    """The sparse matrix that takes each pixel from the four round its place before the turn."""
    from scipy import sparse

    middle = (side - 1) / 2
    down, across = np.indices((side, side)).reshape(2, -1, 1) - middle
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    y = middle + down * cos + across * sin
    x = middle + across * cos - down * sin
    rows = np.floor(y).astype(int) + np.array([0, 0, 1, 1])
    cols = np.floor(x).astype(int) + np.array([0, 1, 0, 1])
    weights = ((1 - np.abs(y - rows)) * (1 - np.abs(x - cols))).astype(np.float32)
    mirrored = np.pad(np.arange(side), side, "symmetric")
    sources = mirrored[rows + side] * side + mirrored[cols + side]
    starts = np.arange(0, sources.size + 1, 4)
    return sparse.csr_array((weights.ravel(), sources.ravel(), starts), (side**2, side**2))
