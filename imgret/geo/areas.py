"""Areas on the Earth, as shapely geometries in degrees of longitude and latitude."""

import math
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from imgret.errors import InputError

METRES_PER_DEGREE = 111_195.0
_WORLD = shapely.box(-180, -90, 180, 90)


def wrapped(geometry: BaseGeometry) -> BaseGeometry:
    """Cut a geometry that runs past the antimeridian, and move the excess to the other side."""
    if _WORLD.covers(geometry):
        return geometry
    geometry = shapely.make_valid(geometry)
    return shapely.union_all(
        [_WORLD.intersection(shapely.transform(geometry, _shift(turn))) for turn in (-360, 0, 360)]
    )


def _shift(degrees: float) -> Any:
    return lambda points: points + np.array([degrees, 0])


def footprints(corners: np.ndarray) -> np.ndarray:
    """Polygons from (n, points, 2) outlines, whole even across the antimeridian or round a pole."""
    outlines = np.array(corners, float).reshape(-1, *np.shape(corners)[-2:])
    outlines[..., 0] = np.unwrap(outlines[..., 0], period=360)
    polygons = np.asarray(shapely.polygons(outlines))
    for index in np.flatnonzero(np.abs(outlines[..., 0]).max(1) > 180):
        polygons[index] = wrapped(polygons[index])
    for index in np.flatnonzero(
        (np.abs(outlines[:, -1, 0] - outlines[:, 0, 0]) > 180) & (np.abs(outlines[..., 1]).min(1) > 60)
    ):
        latitudes = outlines[index, :, 1]
        south, north = sorted([math.copysign(90, latitudes[0]), latitudes[np.abs(latitudes).argmin()]])
        polygons[index] = shapely.box(-180, south, 180, north)
    return polygons


def circle(lon: float, lat: float, metres: float) -> BaseGeometry:
    if not (abs(lon) <= 180 and abs(lat) <= 90):
        raise InputError(f"{lon},{lat} is not a longitude and latitude in degrees.")
    if not metres:
        return shapely.Point(lon, lat)
    angles = np.linspace(0, 2 * math.pi, 32, endpoint=False)
    degrees = metres / METRES_PER_DEGREE
    stretch = 1 / max(math.cos(math.radians(lat)), 0.01)
    return wrapped(shapely.Polygon(np.c_[lon + degrees * stretch * np.cos(angles), lat + degrees * np.sin(angles)]))
