"""Areas on the Earth, as shapely geometries in degrees of longitude and latitude."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from imgret.errors import InputError
from imgret.geo.sphere import ellipsoid, metres_between

WORLD = shapely.box(-180, -90, 180, 90)

# An outline that goes round the globe is taken to enclose a pole only beyond this latitude.
_POLAR_LATITUDE = 60
# A polygon of 32 sides falls short of its circle by at most 0.5% of the radius.
_CIRCLE_SIDES = 32
# Towards a pole, a side that is straight in degrees bends on the ground. A circle whose radius is
# more than this share of its distance from a pole therefore gets more sides.
_NEAR_POLE_SHARE = 0.05
_POLAR_CIRCLE_SIDES = 1440
# Pi times the polar radius. Longer geodesics cross each other near the antipode, and a circle
# this large leaves out no more than a spot there.
_WHOLE_EARTH_METRES = 19_970_000


def wrapped(geometry: BaseGeometry) -> BaseGeometry:
    """Cut a geometry that runs past the antimeridian, and move the excess to the other side."""
    if WORLD.covers(geometry):
        return geometry
    geometry = shapely.make_valid(geometry)
    parts = [WORLD.intersection(_moved_east(geometry, degrees)) for degrees in (-360, 0, 360)]
    return shapely.union_all(parts)


def _moved_east(geometry: BaseGeometry, degrees: float) -> BaseGeometry:
    return shapely.transform(geometry, lambda points: points + np.array([degrees, 0]))


def footprints(corners: np.ndarray) -> np.ndarray:
    """Polygons from (n, points, 2) outlines, whole even across the antimeridian or round a pole."""
    outlines = np.array(corners, float).reshape(-1, *np.shape(corners)[-2:])
    outlines[..., 0] = np.unwrap(outlines[..., 0], period=360)
    lons = outlines[..., 0]
    lats = outlines[..., 1]
    polygons = np.asarray(shapely.polygons(outlines))

    crosses_antimeridian = np.abs(lons).max(1) > 180
    for index in np.flatnonzero(crosses_antimeridian):
        polygons[index] = wrapped(polygons[index])

    goes_round = np.abs(lons[:, -1] - lons[:, 0]) > 180
    is_polar = np.abs(lats).min(1) > _POLAR_LATITUDE
    for index in np.flatnonzero(goes_round & is_polar):
        polygons[index] = _polar_cap(lats[index])
    return polygons


def _polar_cap(latitudes: np.ndarray) -> BaseGeometry:
    """All that is nearer to the pole than the farthest of these latitudes."""
    pole = np.copysign(90, latitudes[0])
    rim = latitudes[np.abs(latitudes).argmin()]
    return shapely.box(-180, min(pole, rim), 180, max(pole, rim))


def circle(lon: float, lat: float, metres: float) -> BaseGeometry:
    """The area within `metres` of a place, on the WGS 84 ellipsoid; a point if that is 0.

    It may cross the antimeridian, and hold either pole or both.
    """
    if not (abs(lon) <= 180 and abs(lat) <= 90):
        raise InputError(f"{lon},{lat} is not a longitude and latitude in degrees.")
    if not metres:
        return shapely.Point(lon, lat)
    if abs(metres) >= _WHOLE_EARTH_METRES:
        return WORLD
    east_half = _east_half_of_circle(lat, abs(metres))
    west_half = east_half[::-1] * (-1, 1)
    polygon = shapely.Polygon(np.concatenate([east_half, west_half]))
    # Round a pole, the edges at lon - 180 and lon + 180 must meet exactly once wrapped. They do if
    # lon has no digits that those sums would round away.
    rounded_lon = (lon + 360) - 360
    return wrapped(_moved_east(polygon, rounded_lon))


def _east_half_of_circle(lat: float, metres: float) -> np.ndarray:
    """The (n, 2) outline, from north to south, of a circle whose centre is at longitude 0."""
    to_north_pole, to_south_pole = metres_between(0, lat, 0, [90, -90])
    near_pole = metres > _NEAR_POLE_SHARE * min(to_north_pole, to_south_pole)
    sides = _POLAR_CIRCLE_SIDES if near_pole else _CIRCLE_SIDES
    azimuths = np.linspace(0, 180, sides // 2 + 1)
    each = np.ones_like(azimuths)  # pyproj does not broadcast
    lons, lats, _ = ellipsoid().fwd(0 * each, lat * each, azimuths, metres * each)
    # Straight over a pole lies longitude 180, which may come back as -180.
    points = list(zip(np.abs(lons), lats, strict=True))
    # In degrees a pole is a whole edge of the map, which the outline must follow to enclose it.
    if metres > to_north_pole:
        points.insert(0, (180, 90))
    if metres > to_south_pole:
        points.append((180, -90))
    return np.array(points)
