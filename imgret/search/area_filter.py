"""Which tiles lie in an area. Only those near its edge need their footprints."""

from typing import Any

import numpy as np
import shapely

from imgret.archive.snapshot import Snapshot
from imgret.geo.areas import footprints

# A tile lies in an area when they share this much of the smaller of the two. Less is a sliver
# along an edge, which reprojection leaves of a neighbouring tile.
MIN_SHARE = 0.02


def area_mask(snapshot: Snapshot, area: Any) -> np.ndarray:
    """Which rows lie in an area, or hold a point."""
    mask = np.zeros(len(snapshot), bool)
    reach_lon, reach_lat = snapshot.tile_reach
    for part in shapely.get_parts(area):
        across, down = _beyond_bounds(snapshot, part)
        near = (across <= reach_lon) & (down <= reach_lat)
        if _is_box(part):
            mask |= (across < 0) & (down < 0)
        elif part.area:
            shapely.prepare(part)
            lon = snapshot.column("lon")[near]
            lat = snapshot.column("lat")[near]
            mask[near] |= shapely.contains_xy(part, lon, lat)
        doubtful = np.flatnonzero(near & ~mask)
        mask[doubtful] = _meets(part, snapshot.tiles(doubtful)["corners"])
    return mask


def _is_box(part: Any) -> bool:
    return bool(part.area and part.area >= part.envelope.area * (1 - 1e-9))


def _beyond_bounds(snapshot: Snapshot, part: Any) -> tuple[np.ndarray, np.ndarray]:
    """The degrees by which each tile's centre lies outside the bounds; negative inside."""
    west, south, east, north = np.array(part.bounds, np.float32)
    across = np.abs(snapshot.column("lon") - (west + east) / 2)
    across = np.minimum(across, 360 - across)
    down = np.abs(snapshot.column("lat") - (south + north) / 2)
    return across - (east - west) / 2, down - (north - south) / 2


def _meets(part: Any, corners: np.ndarray) -> np.ndarray:
    # A time series has the same footprints again and again, so each is made once.
    flat = np.nan_to_num(corners).reshape(-1, 8)
    distinct, which = np.unique(flat.view(f"V{8 * flat.itemsize}")[:, 0], return_inverse=True)
    shapes = shapely.make_valid(footprints(distinct.view(flat.dtype).reshape(-1, 4, 2)))
    meets = shapely.intersects(part, shapes)
    if part.area:
        shared = shapely.area(shapely.intersection(part, shapes[meets]))
        meets[meets] = shared >= MIN_SHARE * np.minimum(part.area, shapely.area(shapes[meets]))
    return meets[which]
