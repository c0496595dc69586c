"""A raster's size and its place on the Earth.

affine, pyproj and rasterio are imported when first used: a query by tile id needs none of them.
"""

import logging
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from imgret.geo.box import Box
from imgret.geo.sphere import metres_between

if TYPE_CHECKING:
    from affine import Affine
    from numpy.typing import ArrayLike
    from pyproj import Transformer

    from imgret.geo.control_points import Spline

logger = logging.getLogger(__name__)

DEGREES = "EPSG:4326"
# A pixel's size in map units is kept if it is this near to its size on the ground. So a UTM grid
# keeps its round figure, and Web Mercator, far from the equator, does not.
_NOMINAL_SIZE_TOLERANCE = 0.01

Coordinates = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Grid:
    """The pixels of a raster, placed by a transform, by control points, or not at all.

    Pixel positions count from (0, 0) at the first pixel's outer corner. The fields are stored in
    archives and their repr can be part of a scene's key, so they must stay as they are.

    Attributes:
        width: The number of columns.
        height: The number of rows.
        crs: The coordinate system of the map coordinates, as an EPSG code or as WKT.
        transform: The six coefficients of `affine`.
        control: Ground control points, each (row, col, x, y).
    """

    width: int
    height: int
    crs: str | None = None
    transform: tuple[float, ...] | None = None
    control: tuple[tuple[float, ...], ...] = ()

    @property
    def box(self) -> Box:
        """All its pixels."""
        return Box.of_size(self.width, self.height)

    @property
    def affine(self) -> "Affine | None":
        """The transform from (col, row) to (x, y), if the grid has one."""
        if not self.transform:
            return None
        from affine import Affine

        return Affine(*self.transform)

    @property
    def on_earth(self) -> bool:
        """Whether its pixels have a longitude and latitude."""
        return _projection(self.crs) is not None

    @property
    def south_up(self) -> bool:
        """Whether its rows run northward, so that it is upside down when shown as stored."""
        if not (self.crs and self.transform):
            return False
        # Not through `affine`, which showing a stored tile would otherwise import for this alone.
        x_per_col, _, _, _, y_per_row, _ = self.transform
        return bool(x_per_col > 0 and y_per_row > 0)

    def to_map(self, cols: np.ndarray, rows: np.ndarray) -> Coordinates:
        """The map coordinates of pixel positions."""
        affine = self.affine
        if affine is None:
            return self._spline().to_map(cols, rows)
        return _transformed(affine, cols, rows)

    def map_corners(self) -> Coordinates:
        """The map coordinates of the first and the last corner."""
        return self.to_map(np.array([0, self.width]), np.array([0, self.height]))

    def to_degrees(self, cols: "ArrayLike", rows: "ArrayLike") -> Coordinates:
        """The longitude and latitude of pixel positions; NaN off the Earth."""
        cols, rows = np.broadcast_arrays(np.asarray(cols, float), np.asarray(rows, float))
        projection = _projection(self.crs)
        if projection is None:
            return np.full(cols.shape, np.nan), np.full(cols.shape, np.nan)
        lon, lat = np.asarray(projection.transform(*self.to_map(cols, rows)))
        placed = np.isfinite(lon) & np.isfinite(lat)
        lon = np.where(placed, lon, np.nan)
        lat = np.where(placed, lat, np.nan)
        lon = np.where(np.abs(lon) > 180, (lon + 180) % 360 - 180, lon)
        return lon, lat.clip(-90, 90)

    def to_pixels(self, lon: "ArrayLike", lat: "ArrayLike") -> Coordinates:
        """The columns and rows of places; not finite where the projection does not reach."""
        projection = _projection(self.crs)
        if projection is None:
            return np.full(np.shape(lon), np.nan), np.full(np.shape(lon), np.nan)
        x, y = np.asarray(projection.transform(lon, lat, direction="INVERSE"), float)
        if projection.source_crs and projection.source_crs.is_geographic:
            x = self._on_own_side(x)
        affine = self.affine
        if affine is None:
            return self._spline().to_pixels(x, y)
        if affine.is_degenerate:
            return np.full(x.shape, np.nan), np.full(x.shape, np.nan)
        with np.errstate(invalid="ignore"):  # PROJ gives infinity for what it cannot reach
            return _transformed(~affine, x, y)

    def pixel_metres(self) -> tuple[float, float] | None:
        """The ground width and height of the middle pixel, if they are known."""
        return _pixel_metres(self) if self.crs else None

    def _on_own_side(self, lon: np.ndarray) -> np.ndarray:
        """Longitudes as this grid counts them: -179 is 181 to one that crosses the antimeridian."""
        middle, _ = self.to_map(np.array(self.width / 2), np.array(self.height / 2))
        east_of_middle = lon - middle
        return np.where(np.abs(east_of_middle) > 180, lon - 360 * np.sign(east_of_middle), lon)

    def _spline(self) -> "Spline":
        from imgret.geo.control_points import spline_through

        return spline_through(self.control)


def _transformed(affine: "Affine", x: np.ndarray, y: np.ndarray) -> Coordinates:
    # affine 2 has no `@`, and affine 3 warns of `*`. Both have itransform.
    points: list = [(x, y)]
    affine.itransform(points)
    return points[0]


@lru_cache(maxsize=256)
def _pixel_metres(grid: Grid) -> tuple[float, float] | None:
    from pyproj import CRS

    # Two lines across the middle pixel: from left to right, and from top to bottom.
    cols = grid.width / 2 + np.array([[-0.5, 0], [0.5, 0]])
    rows = grid.height / 2 + np.array([[0, -0.5], [0, 0.5]])
    (start_lon, end_lon), (start_lat, end_lat) = grid.to_degrees(cols, rows)
    sides = metres_between(start_lon, start_lat, end_lon, end_lat)

    crs = CRS(grid.crs)
    if not crs.is_geographic:
        (start_x, end_x), (start_y, end_y) = grid.to_map(cols, rows)
        metres_per_unit = crs.axis_info[0].unit_conversion_factor
        nominal = np.hypot(end_x - start_x, end_y - start_y) * metres_per_unit
        # Off the Earth the sides are NaN, which compares false and leaves the nominal size.
        distorted = np.abs(sides / nominal - 1) > _NOMINAL_SIZE_TOLERANCE
        if not distorted.any():
            sides = nominal
    if not all(0 < side < math.inf for side in sides):
        return None
    return float(sides[0]), float(sides[1])


@lru_cache(maxsize=256)
def _projection(crs: str | None) -> "Transformer | None":
    """The transformer from a CRS to degrees, if there is one."""
    if crs is None:
        return None
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        return Transformer.from_crs(crs, DEGREES, always_xy=True)
    except ProjError as error:  # another planet, or a local grid
        logger.debug("Taking a CRS to have no place on the Earth: %s", error)
        return None
