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
