"""What lies round each region: the fringe that its light spills into, and the ring beyond."""

from dataclasses import dataclass

import numpy as np

from imgret.heat.candidates import REACH
from imgret.heat.groups import Groups
from imgret.heat.regions import Regions
from imgret.scenes.infrared import Infrared


@dataclass(frozen=True, eq=False)
class Zone:
    """Pixels that belong with regions. One pixel may belong with several.

    Attributes:
        keys: Ascending integers that each name a region and a pixel.
        stride: How much a key grows from one row to the next.
    """

    groups: Groups
    pixels: Infrared
    keys: np.ndarray
    stride: int

    def beside(self, values: np.ndarray, down: int, right: int) -> np.ndarray:
        """For each pixel, the value so far from it in the same region's zone, or NaN."""
        at, found = _look_up(self.keys + down * self.stride + right, self.keys)
        return np.where(found, values[at], np.nan)


@dataclass(frozen=True, eq=False)
class Surroundings:
    """The regions' own pixels, the fringe one pixel wide, and the ring from there to `REACH`.

    Attributes:
        lost_fringe: The share of each fringe that is fill, another seed or outside the window.
    """

    body: Zone
    fringe: Zone
    ring: Zone
    lost_fringe: np.ndarray


def surroundings_of(infrared: Infrared, regions: Regions, seeds: np.ndarray) -> Surroundings:
    """Seeds and unknown pixels are left out of every fringe and ring."""
    height, width = infrared.shape
    count = regions.groups.count
    # The margins keep a step from wrapping round into another row or region.
    stride = width + 4 * REACH
    plane = stride * (height + 4 * REACH)
    own = regions.groups.owner * plane + (regions.rows + REACH) * stride + regions.cols + REACH
    near = _grown(own[~regions.inner], 1, stride)
    far = _grown(near, REACH - 1, stride)

    def zone(keys: np.ndarray) -> Zone:
        rows, cols = np.divmod(keys % plane, stride)
        rows -= REACH
        cols -= REACH
        inside = (rows >= 0) & (rows < height) & (cols >= 0) & (cols < width)
        keys, rows, cols = keys[inside], rows[inside], cols[inside]
        pixels = infrared[rows, cols]
        usable = np.isfinite(pixels.nir + pixels.swir16 + pixels.swir22) & ~seeds[rows, cols]
        # Three exact zeros are fill that nobody declared.
        usable &= (pixels.nir != 0) | (pixels.swir16 != 0) | (pixels.swir22 != 0)
        keys = keys[usable]
        return Zone(Groups(keys // plane, count), pixels[usable], keys, stride)

    whole_fringe = _without(near, own)
    fringe = zone(whole_fringe)
    whole_sizes = Groups(whole_fringe // plane, count).sizes()
    return Surroundings(
        body=Zone(regions.groups, infrared[regions.rows, regions.cols], own, stride),
        fringe=fringe,
        ring=zone(_without(_without(far, near), own)),
        lost_fringe=1 - fringe.groups.sizes() / whole_sizes,
    )


def _grown(keys: np.ndarray, radius: int, stride: int) -> np.ndarray:
    """The keys within `radius` rows and columns of `keys`, ascending."""
    steps = np.arange(-radius, radius + 1)
    for step in (stride, 1):
        keys = np.sort(np.add.outer(keys, step * steps), axis=None)
        keys = keys[np.diff(keys, prepend=-1) > 0]
    return keys


def _without(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    _, found = _look_up(keys, others)
    return np.asarray(keys[~found])


def _look_up(wanted: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each of `wanted` stands among ascending `keys`, and whether it is there at all."""
    at = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return at, keys[at] == wanted
