"""Areas as people give them: four numbers, or a file of polygons."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import shapely
from shapely.geometry.base import BaseGeometry

from imgret.errors import InputError
from imgret.geo.areas import wrapped
from imgret.io.files import PathLike
from imgret.io.vector_files import VECTOR_SUFFIXES, read_features

AreaLike: TypeAlias = PathLike | Sequence[float] | BaseGeometry


def parse_area(area: AreaLike) -> BaseGeometry:
    """Read west,south,east,north (west beyond east crosses the antimeridian), or a file of polygons."""
    if isinstance(area, BaseGeometry):
        return area
    if Path(str(area)).suffix.lower() in VECTOR_SUFFIXES:
        return shapely.union_all([geometry for geometry, _ in read_features(str(area))])
    try:
        parts = re.split(r"[,;\s]+", area.strip()) if isinstance(area, str) else area
        west, south, east, north = map(float, parts)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise InputError(
            f"{area!r} is not an area. Give west,south,east,north in degrees, or a GeoJSON, GeoPackage or Shapefile."
        ) from None
    if not (-90 <= south < north <= 90 and abs(west) <= 180 and abs(east) <= 180 and west != east):
        raise InputError(f"The area {area!r} is not west,south,east,north in degrees, with south below north.")
    return wrapped(shapely.box(west, south, east if west < east else east + 360, north))
