"""The interface that band statistics, built-in networks and a user's model all offer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from imgret.features.cells import Mapper


@dataclass(frozen=True)
class Batch:
    """Tiles of equal size, in each form that a describer may want.

    Every array is (tiles, bands, rows, columns).

    Attributes:
        reflectance: All bands, with no gaps.
        light: All bands, stretched by `colours.brightness`.
        picture: The three bands of `light` that stand for red, green and blue.
        roles: The role of each band of `reflectance` and `light`, such as "swir22".
    """

    reflectance: np.ndarray
    light: np.ndarray
    picture: np.ndarray
    roles: tuple[str, ...]


@dataclass(frozen=True)
class Describer:
    """A function that computes one or more blocks of a descriptor.

    Attributes:
        block_weights: The name of each block, and how much it counts in the fit.
        describe: Returns one (tiles, block size) array for each block, in the same order.
        coarse: Whether the blocks are stored as bytes. See `descriptors.Block`.
        mapper: What makes cells, if it can. `describe` then also returns the tiles' early maps.
    """

    block_weights: dict[str, float]
    describe: Callable[[Batch], Sequence[np.ndarray]]
    coarse: bool = False
    mapper: Mapper | None = None
