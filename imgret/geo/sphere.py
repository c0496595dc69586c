"""Distances on the Earth."""

import math
from functools import cache
from typing import TYPE_CHECKING, cast

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from pyproj import Geod

# The Earth's mean radius. An archive's stored fit depends on this very figure.
_RADIUS_METRES = 6_371_000
# Along a meridian.
METRES_PER_DEGREE = math.radians(_RADIUS_METRES)
# About a scene, so that few cubes hold all an archive's tiles and few targets lie near each.
_CUBE_METRES = 100_000
# The Earth is fewer than a thousand cubes wide.
_CUBE_NUMBERING = np.array([1, 1000, 1_000_000])
# Distances that are held in memory at once.
_MAX_PAIRS = 1 << 22


def on_sphere(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """Places as (n, 3) points in metres, so that nearby distances are plain Euclidean ones."""
    lon = np.radians(lon, dtype=float)
    lat = np.radians(lat, dtype=float)
    directions = [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    return _RADIUS_METRES * np.stack(directions, -1)


@cache
def ellipsoid() -> "Geod":
    """The WGS 84 ellipsoid. pyproj is imported at the first call."""
    from pyproj import CRS

    # Geod(ellps="WGS84") differs in the last digits, and archives store sizes measured with this.
    return cast("Geod", CRS("EPSG:4326").get_geod())


def metres_between(
    lon: "ArrayLike", lat: "ArrayLike", lons: "ArrayLike", lats: "ArrayLike"
) -> np.ndarray:
    """The shortest distance over the ellipsoid from one place to each of others.

    The four arguments are in degrees and broadcast together. A place that is NaN gives NaN.
    """
    coordinates = np.array(np.broadcast_arrays(lon, lat, lons, lats), float)
    _, _, metres = ellipsoid().inv(*coordinates.reshape(4, -1))
    return np.reshape(metres, coordinates.shape[1:])


def offsets_from(lon: float, lat: float, lons: "ArrayLike", lats: "ArrayLike") -> np.ndarray:
    """Metres east and north of a place, along a last axis. It is good for tens of kilometres."""
    east = (np.subtract(lons, lon, dtype=float) + 180) % 360 - 180
    north = np.subtract(lats, lat, dtype=float)
    return np.stack([east * math.cos(math.radians(lat)), north], -1) * METRES_PER_DEGREE


def compass_point(east: float, north: float) -> str:
    points = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
    return points[round(math.atan2(east, north) / math.tau * len(points)) % len(points)]


def nearest(points: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of some points `on_sphere`, the index of the nearest target and the metres to it.

    Points are taken a cube at a time, and meet only the targets that could be nearest to that.
    """
    indexes = np.zeros(len(points), int)
    cubes = (points // _CUBE_METRES).astype(int) @ _CUBE_NUMBERING
    order = np.argsort(cubes, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(cubes[order])) + 1) if len(points) else ():
        gaps = np.linalg.norm(targets - points[own[0]], axis=1)
        near = np.flatnonzero(gaps <= gaps.min() + 2 * math.sqrt(3) * _CUBE_METRES)
        for part in np.array_split(own, len(own) * len(near) // _MAX_PAIRS + 1):
            indexes[part] = near[(points[part] @ targets[near].T).argmax(1)]
    chords = np.linalg.norm(points - targets[indexes], axis=1)
    return indexes, 2 * _RADIUS_METRES * np.arcsin(np.minimum(chords / (2 * _RADIUS_METRES), 1))
