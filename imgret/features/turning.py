"""Pictures turned about their middles."""

import math
from functools import lru_cache

import numpy as np


def turned(pictures: np.ndarray, degrees: int) -> np.ndarray:
    """Square (..., rows, columns) pictures turned anticlockwise, with their corners mirrored."""
    quarters, rest = divmod(degrees, 90)
    pictures = np.rot90(pictures, quarters, (-2, -1))
    if not rest:
        return pictures
    side = pictures.shape[-1]
    planes = pictures.reshape(-1, side * side)
    corners = (
        planes.take(at, 1) * weights for at, weights in zip(*_sampling(side, rest), strict=True)
    )
    return np.reshape(sum(corners), pictures.shape)


@lru_cache(maxsize=4)
def _sampling(side: int, degrees: int) -> tuple[np.ndarray, np.ndarray]:
    """(4, pixels): the four pixels round each one's place before the turn, and their weights."""
    middle = (side - 1) / 2
    down, across = np.indices((side, side)).reshape(2, 1, -1) - middle
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    y = middle + down * cos + across * sin
    x = middle + across * cos - down * sin
    rows = np.floor(y).astype(int) + np.array([[0], [0], [1], [1]])
    cols = np.floor(x).astype(int) + np.array([[0], [1], [0], [1]])
    weights = ((1 - np.abs(y - rows)) * (1 - np.abs(x - cols))).astype(np.float32)
    mirrored = np.pad(np.arange(side), side, "symmetric")
    return mirrored[rows + side] * side + mirrored[cols + side], weights
