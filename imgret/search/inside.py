"""Which pixels of an example's tiles are what was meant, and tiles that show those alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from imgret.geo.tiling import Frame
from imgret.tiles.cutting import Cut

# With less of it clear than this, an example is one of cloud. The rest may be gaps in the mask.
LEAST_CLEAR = 0.1
# Pixels. A white roof or a ship passes for cloud too, and may be the very thing that is meant.
LEAST_CLOUD = 15
# Enough mirrorings to fill a tile from a strip a few pixels wide.
_MIRRORINGS = 12


@dataclass(frozen=True)
class Masks:
    """(n, rows, columns) flags for the pixels that are `inside` and known, and `clear` too."""

    inside: np.ndarray
    clear: np.ndarray

    @classmethod
    def of(cls, cut: Cut, frame: Frame, polygon: Any) -> "Masks":
        inside = np.ones((len(cut.tiles), *frame.tile_shape), bool)
        if polygon is not None:
            inside = _in_polygon(cut.tiles, frame, polygon)
        if cut.known is not None:
            inside &= cut.known
        return cls(inside, inside if cut.cloud is None else inside & ~solid_cloud(cut.cloud))

    def shares(self) -> np.ndarray:
        """(n, 2): of each tile, for both."""
        return np.stack([self.inside.mean((1, 2)), self.clear.mean((1, 2))], 1)


def solid_cloud(shares: np.ndarray) -> np.ndarray:
    """Flags from the cloudy shares of (..., rows, columns) pixels, without the small specks."""
    is_cloudy = np.asarray(shares >= 0.5)
    if not is_cloudy.any():
        return is_cloudy
    from scipy import ndimage

    size = [1] * (shares.ndim - 2) + [LEAST_CLOUD] * 2
    return np.asarray(ndimage.grey_opening(is_cloudy.view(np.uint8), size) > 0)


def has_clear_ground(shares: np.ndarray) -> bool:
    """From the `shares` of all an example's tiles. One clear tile among many is enough."""
    inside, clear = shares.T
    return bool(clear.max() > LEAST_CLEAR * inside.max())


def _in_polygon(tiles: np.ndarray, frame: Frame, polygon: Any) -> np.ndarray:
    import shapely

    (across, down), (height, width) = frame.step, frame.tile_shape
    x = frame.box.left + across * (tiles["col"][:, None, None] + np.arange(width) + 0.5)
    y = frame.box.top + down * (tiles["row"][:, None, None] + np.arange(height)[:, None] + 0.5)
    # Even a sliver that passes between the pixels' centres has some.
    grown = polygon.buffer(max(across, down) / 2, quad_segs=1)
    return np.asarray(shapely.contains_xy(grown, x, y))


def mirrored_from(pixels: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A (bands, rows, columns) tile in which the `wanted` pixels are mirrored over all the rest.

    Any flat fill would look like calm water. `wanted` may be smaller than the tile.
    """
    from scipy import ndimage

    unwanted = np.ones(pixels.shape[1:], bool)
    unwanted[: wanted.shape[0], : wanted.shape[1]] = ~wanted
    nearest = ndimage.distance_transform_edt(unwanted, return_distances=False, return_indices=True)
    sources = np.indices(unwanted.shape)
    last: np.ndarray = np.reshape(unwanted.shape, (2, 1, 1)) - 1
    for _ in range(_MIRRORINGS):
        sources = (2 * nearest[:, sources[0], sources[1]] - sources).clip(0, last)
    rows, cols = nearest[:, sources[0], sources[1]]
    return np.asarray(pixels[:, rows, cols])
