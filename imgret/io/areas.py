"""Areas as people give them: four numbers, or a file of polygons."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import shapely
from shapely.geometry.base import BaseGeometry

from imgret.errors import InputError
from imgret.geo.areas import wrapped
from imgret.io.paths import PathLike
from imgret.io.vector_files import VECTOR_SUFFIXES, read_features


def parse_area(area: PathLike | Sequence[float] | BaseGeometry) -> BaseGeometry:
    """Read an area in degrees from west,south,east,north, or from a file of polygons.

    A box whose west is greater than its east crosses the antimeridian. A geometry is returned as
    it is.
    """
    if isinstance(area, BaseGeometry):
        return area
    if Path(str(area)).suffix.lower() in VECTOR_SUFFIXES:
        return shapely.union_all([feature.geometry for feature in read_features(str(area))])
    try:
        west, south, east, north = _numbers(area)
    except (TypeError, ValueError):
        raise InputError(
            f"{area!r} is not an area. Give west,south,east,north in degrees, "
            "or a GeoJSON, GeoPackage or Shapefile."
        ) from None
    latitudes_fit = -90 <= south < north <= 90
    longitudes_fit = abs(west) <= 180 and abs(east) <= 180 and west != east
    if not (latitudes_fit and longitudes_fit):
        raise InputError(
            f"The area {area!r} is not west,south,east,north in degrees, with south below north."
        )
    if east < west:
        east += 360
    return wrapped(shapely.box(west, south, east, north))


def _numbers(area: PathLike | Sequence[float]) -> list[float]:
    if isinstance(area, os.PathLike):
        raise TypeError("a path holds no numbers")
    parts = re.split(r"[,;\s]+", area.strip()) if isinstance(area, str) else area
    return [float(part) for part in parts]
