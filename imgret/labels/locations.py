"""Where and when a row of annotations applies."""

import datetime
import re
from dataclasses import replace

import shapely
from shapely import Geometry, Point

from imgret.errors import InputError
from imgret.geo.areas import circle
from imgret.io.dates import Period, parse_period
from imgret.io.tables import Row
from imgret.io.vector_files import in_degrees
from imgret.labels.annotations import Annotation, Space

# The pairs of columns that can give a point. The first that is filled in counts.
_COORDINATE_COLUMNS: dict[Space, tuple[str, str]] = {
    "pixels": ("col", "row"),
    "degrees": ("lon", "lat"),
    "map": ("x", "y"),
}
_EDGES = ("xmin", "ymin", "xmax", "ymax")
_YEAR_OR_MONTH = re.compile(r"\d{4}(-\d\d)?")


def located(annotation: Annotation, row: Row, geometry: Geometry | None) -> Annotation:
    """The annotation with its row's shape and, unless it names a scene, its row's dates."""
    shape, space = _shape_of(row, geometry)
    if annotation.scene:
        return replace(annotation, shape=shape, space=space)
    if shape is None or space != "degrees":
        raise row.error(
            "it names no scene, tile or place. "
            "Give a scene, or lon and lat, or x and y with a crs column."
        )
    return replace(annotation, shape=shape, period=_period_of(row))


def _shape_of(row: Row, geometry: Geometry | None) -> tuple[Geometry | None, Space]:
    """A feature's own geometry, else the point in the row's cells. A point gets its radius."""
    radius = row.number("radius") or 0.0
    if radius < 0:
        raise row.error("the radius is negative. Correct it.")
    shape = geometry
    space: Space = "degrees"
    if shape is None:
        shape, space = _point_of(row)
        if box := _box_of(row, shape, space):
            return box, "pixels"
    try:
        if space == "map" and "crs" in row.cells:
            shape = _in_degrees(shape, row.cells["crs"])
            space = "degrees"
        if isinstance(shape, Point):
            shape = _widened(shape, radius, space)
    except InputError as error:
        raise row.error(error) from None
    return shape, space


def _point_of(row: Row) -> tuple[Point | None, Space]:
    for space, (across, down) in _COORDINATE_COLUMNS.items():
        x = row.number(across)
        y = row.number(down)
        if x is not None and y is not None:
            return Point(x, y), space
        if (x is not None or y is not None) and space != "pixels":
            raise row.error(f"it has only one of {across} and {down}. Fill in both.")
    return None, "degrees"


def _box_of(row: Row, corner: Point | None, space: Space) -> Geometry | None:
    """In a scene's pixels: from its four edges, or from its top left corner and its size."""
    if not row.cells.get("scene"):
        return None
    edges = [row.number(name) for name in _EDGES]
    left, top, right, bottom = edges
    if left is None or top is None or right is None or bottom is None:
        if corner is None or space != "pixels" or {"width", "height"}.isdisjoint(row.cells):
            _refuse_if_begun(row)
            return None
        left, top = corner.x, corner.y
        right, bottom = left + (row.number("width") or 0), top + (row.number("height") or 0)
    if right <= left or bottom <= top:
        raise row.error("its box has no width or no height. Give both, above zero.")
    return shapely.box(left, top, right, bottom)


def _refuse_if_begun(row: Row) -> None:
    """Such a row would otherwise stand for its whole scene."""
    has_size = {"width", "height"} <= row.cells.keys()
    for names in (_EDGES, *([("col", "row")] if has_size else [])):
        if 0 < len(row.cells.keys() & set(names)) < len(names):
            raise row.error(f"it has only some of {', '.join(names)}. Fill in all of them.")


def _in_degrees(point: Point, crs: str) -> Point:
    from pyproj.exceptions import ProjError

    try:
        return in_degrees(point, crs)
    except ProjError:
        raise InputError(f"{crs!r} is not a known CRS. Write it as EPSG:32633.") from None


def _widened(point: Point, radius: float, space: Space) -> Geometry:
    """The radius is in metres for a point in degrees, and otherwise in the point's own units."""
    if space == "degrees":
        return circle(point.x, point.y, radius)
    return point.buffer(radius) if radius else point


def _period_of(row: Row) -> Period | None:
    """From `start` to `end`, either of which may be left open; else the period of `date`."""
    start = _period_in(row, "start")
    end = _period_in(row, "end")
    if not start and not end:
        return _period_in(row, "date")
    first_day = start[0] if start else datetime.date.min
    last_day = end[1] if end else datetime.date.max
    if first_day > last_day:
        raise row.error("it ends before it starts. Swap the dates.")
    return first_day, last_day


def _period_in(row: Row, column: str) -> Period | None:
    """The day, month, year or range in one cell."""
    text = row.cells.get(column, "")
    if ".." in text or _YEAR_OR_MONTH.fullmatch(text):
        try:
            return parse_period(text)
        except InputError as error:
            raise row.error(error) from None
    day = row.day(column)
    return (day, day) if day else None
