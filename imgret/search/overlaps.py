"""Hot objects that neighbouring scenes of one acquisition share."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from imgret.geo.sphere import METRES_PER_DEGREE, on_sphere
from imgret.tiles.hot_objects import ObjectRecord, event_gaps

# Beyond this latitude a degree of longitude is taken to shrink no further.
_MAX_LATITUDE = 89
# Two grids draw one outline differently, by slivers thinner than this share of a pixel.
_SLIVER = 0.9
# Tiles that only abut have this much outside each other, whatever the rounding of their corners.
_ABUTTING = 0.98


def pairs_across_scenes(objects: Sequence[ObjectRecord], serials: Sequence[int]) -> list[list[int]]:
    """The pairs of objects that lie in different scenes, and near enough to be one event."""
    shapes = shapely.from_wkb([record.footprint for record in objects])
    latitudes = np.nan_to_num([abs(record.middle.lat) for record in objects]).clip(0, _MAX_LATITUDE)
    east = METRES_PER_DEGREE * np.cos(np.radians(latitudes))
    scales = np.tile(np.c_[east, np.full_like(east, METRES_PER_DEGREE)], 2)
    gaps = event_gaps(np.nan_to_num(shapely.bounds(shapes)) * scales)
    pairs = shapely.STRtree(shapes).query(shapes, "dwithin", gaps / east)
    scenes = np.asarray(serials)[pairs]
    pairs = pairs[:, scenes[0] != scenes[1]]
    ends = shapely.get_coordinates(shapely.shortest_line(*shapes[pairs]))
    points = on_sphere(*ends.T)
    metres = np.linalg.norm(points[::2] - points[1::2], axis=1)
    return list(pairs.T[metres <= gaps[pairs[0]]].tolist())


def unseen_shares(
    objects: Sequence[ObjectRecord], serials: Sequence[int], pixel_metres: float
) -> list[float]:
    """The share of each of an event's objects that no scene with more of the event shows."""
    shapes = _in_metres(objects)
    scenes = np.asarray(serials)
    shares = np.ones(len(objects))
    seen = shapely.Polygon()
    # Format 1 has only its hot tiles for outlines, and no hottest pixel.
    has_outlines = not any(math.isnan(record.hottest.lon) for record in objects)
    areas = np.array([record.figures.hot_area for record in objects])
    for serial in sorted(set(serials), key=lambda serial: (-areas[scenes == serial].sum(), serial)):
        own = scenes == serial
        shares[own] = _shares_outside(shapes[own], seen, pixel_metres)
        if not has_outlines:  # so scenes that overlap at all must be taken to show the same heat
            shares[own] = shares[own].min() > _ABUTTING
        seen = shapely.union_all([seen, *shapes[own]])
    return list(shares.round(4).tolist())


def _shares_outside(shapes: np.ndarray, seen: shapely.Geometry, pixel_metres: float) -> np.ndarray:
    inset = _SLIVER * pixel_metres / 2
    unseen = shapely.difference(shapes, seen)
    unseen = shapely.buffer(unseen, -inset, join_style="mitre")
    unseen = shapely.buffer(unseen, inset, join_style="mitre")
    return np.asarray((shapely.area(unseen) / shapely.area(shapes)).clip(0, 1))


def _in_metres(objects: Sequence[ObjectRecord]) -> np.ndarray:
    """Their footprints, east and north of the first."""
    lon, lat = objects[0].middle
    scale = METRES_PER_DEGREE * np.array([np.cos(np.radians(lat)), 1])

    def from_first(points: np.ndarray) -> np.ndarray:
        return ((points - (lon, lat) + 180) % 360 - 180) * scale

    shapes = shapely.from_wkb([record.footprint for record in objects])
    return shapely.make_valid(shapely.transform(shapes, from_first))
