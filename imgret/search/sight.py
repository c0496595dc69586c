"""Whether scenes saw a spot on the ground, or had cloud or no data there."""

from dataclasses import dataclass

import numpy as np

from imgret.geo.sphere import offsets_from
from imgret.search.figures import tile_figure
from imgret.tiles.record import AS_PIXELS, CELLS, NOT_SOUGHT

# With this share of a spot under cloud, heat could be hidden.
CLOUDY = 0.5
# The centres of a tile's cells, as shares of the way down it or across.
_CENTRES = (np.arange(CELLS) + 0.5) / CELLS
# In sides of a cell: every point of a cell is nearer than this to its centre.
_CELL_REACH = 0.75


@dataclass(frozen=True)
class Sight:
    """What groups of tiles show of a spot.

    Attributes:
        reaches: For each tile, whether it holds any of the spot.
        is_seen: For each group, whether heat was sought at the spot's middle, and in most of what
            it holds of the rest.
        cloud: For each group, the cloudy share of that; NaN if it is unknown.
    """

    reaches: np.ndarray
    is_seen: np.ndarray
    cloud: np.ndarray


def sight_of(
    tiles: np.ndarray, owners: np.ndarray, point: tuple[float, float], metres: float
) -> Sight:
    """`owners` has each tile's group. The spot is the cells within `metres` of the point."""
    near, middle = _cells_near(tiles, point, metres)
    cells = near.sum((1, 2))

    def flagged(name: str, among: np.ndarray = near) -> np.ndarray:
        flags = np.unpackbits(tiles[name][..., None], 2).view(bool)
        return np.asarray((flags & among).sum((1, 2)))

    def share(counts: np.ndarray, among: np.ndarray) -> np.ndarray:
        total = np.bincount(owners, among)
        return np.bincount(owners, counts) / np.where(total > 0, total, np.nan)

    # Format 1 has only the cloud of the whole tile, and so has a tile in which no heat was sought.
    whole_tile = tile_figure("cloud", tiles.__getitem__)
    is_coarse = np.isin(tiles["sought"], (AS_PIXELS, NOT_SOUGHT))
    cloudy = np.where(is_coarse, np.nan_to_num(whole_tile) * cells, flagged("cloudy_cells"))
    blind = np.where(tiles["sought"] == NOT_SOUGHT, cells, flagged("blind_cells"))
    holds_middle = np.bincount(owners, middle.sum((1, 2)) - flagged("blind_cells", middle)) > 0
    return Sight(
        reaches=cells > 0,
        is_seen=holds_middle & (share(blind, cells) < 0.5),
        cloud=share(cloudy, cells * ~np.isnan(whole_tile)).round(2),
    )


def _cells_near(
    tiles: np.ndarray, point: tuple[float, float], metres: float
) -> tuple[np.ndarray, np.ndarray]:
    """(n, CELLS, CELLS) flags of the spot's cells, and of those among them at the point."""
    corners = offsets_from(*point, tiles["corners"][..., 0], tiles["corners"][..., 1])
    top_left, bottom_left, _, top_right = corners.astype(np.float32).transpose(1, 0, 2)
    down, across = bottom_left - top_left, top_right - top_left
    centres = _CENTRES.astype(np.float32)
    east, north = (
        top_left[:, axis, None, None]
        + down[:, axis, None, None] * centres[:, None]
        + across[:, axis, None, None] * centres
        for axis in (0, 1)
    )
    cell = np.maximum(np.hypot(*down.T), np.hypot(*across.T)) / CELLS
    gaps = np.hypot(east, north)
    middle = gaps <= _CELL_REACH * cell[:, None, None]
    return middle | (gaps <= metres), middle
