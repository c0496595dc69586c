"""Cells: small squares of a scene, each described by a few bytes, in which objects are sought.

A network's early layers see little beyond a pixel's neighbours, so their maps are taken from the
tiles, which need them anyway. The later layers run over those maps joined together, so that no
tile's edge cuts an object in two.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from imgret.features.priors import cell_projection

# A cell's side, and that of one value of an early map, in pixels.
CELL = 16
EARLY_STEP = 4
# Each stride of a network starts at a first pixel, so what a cell describes is centred this many
# pixels from its corner, and not in its middle.
CENTRE = 4
# The bytes of a cell. With sixteen cells, a tile then stays under 3 KB; 48 found fewer objects.
AXES = 56


@dataclass(frozen=True)
class Mapper:
    """The later layers of a network.

    Attributes:
        network: Its name, under which its projection is kept.
        features: From an early map to (rows, columns, features). The map's sides are whole cells.
    """

    network: str
    features: Callable[[np.ndarray], np.ndarray]

    def cells(self, early_map: np.ndarray) -> np.ndarray:
        """(rows, columns, AXES) bytes. No first byte is zero, since that marks an unknown cell."""
        centre, axes = cell_projection(self.network)
        features = self.features(early_map)
        projected = features.reshape(-1, len(axes)) @ axes - centre
        cells = np.rint(projected).clip(-127, 127).astype(np.int8)
        cells[:, 0] += cells[:, 0] == 0
        return cells.reshape(*features.shape[:2], AXES)


def are_known(cells: np.ndarray) -> np.ndarray:
    return np.asarray(cells[..., 0] != 0)


def cells_per_side(tile: int) -> int:
    """How many a tile stores: enough for all whose centres can lie in it."""
    return -(-tile // CELL)


def first_cell(origin: np.ndarray) -> np.ndarray:
    """The first cell, of those of a whole frame, whose centre is at or past each pixel."""
    return -((CENTRE - origin) // CELL)
