"""A raster's size and its place on the Earth."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

DEGREES = "EPSG:4326"


@dataclass(frozen=True)
class Grid:
    """Placed by an affine `transform`, by `control` points (row, col, x, y), or not at all."""

    width: int
    height: int
    crs: str | None = None
    transform: tuple[float, ...] | None = None
    control: tuple[tuple[float, ...], ...] = ()

    @property
    def on_earth(self) -> bool:
        return self.crs is not None and _projection(self.crs) is not None

    @property
    def south_up(self) -> bool:
        return bool(self.crs and self.transform and self.transform[0] > 0 and self.transform[4] > 0)

    def to_map(self, cols: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Map coordinates of pixel positions, where (0, 0) is the first pixel's outer corner."""
        if self.transform:
            a, b, c, d, e, f = self.transform
            return a * cols + b * rows + c, d * cols + e * rows + f
        points = np.array(self.control)
        return _interpolate(points[:, [1, 0]], points[:, 2:], cols, rows)

    def to_degrees(self, cols: Any, rows: Any) -> tuple[np.ndarray, np.ndarray]:
        """Longitude and latitude; NaN off the Earth."""
        cols, rows = np.broadcast_arrays(np.asarray(cols, float), np.asarray(rows, float))
        if not self.on_earth:
            return np.full(cols.shape, np.nan), np.full(cols.shape, np.nan)
        lon, lat = np.asarray(_projection(self.crs).transform(*self.to_map(cols, rows)))
        lon, lat = (np.where(np.isfinite(lon) & np.isfinite(lat), values, np.nan) for values in (lon, lat))
        return np.where(np.abs(lon) > 180, (lon + 180) % 360 - 180, lon), lat.clip(-90, 90)

    def to_pixels(self, lon: Any, lat: Any) -> tuple[np.ndarray, np.ndarray]:
        """Columns and rows of places; not finite where the projection does not reach."""
        x, y = np.asarray(_projection(self.crs).transform(lon, lat, direction="INVERSE"), float)
        if _projection(self.crs).source_crs.is_geographic:
            middle = self.to_map(np.array(self.width / 2), np.array(self.height / 2))[0]
            x = np.where(np.abs(x - middle) > 180, x - 360 * np.sign(x - middle), x)
        if not self.transform:
            points = np.array(self.control)
            return _interpolate(points[:, 2:], points[:, [1, 0]], x, y)
        a, b, c, d, e, f = self.transform
        with np.errstate(invalid="ignore"):
            return (e * (x - c) - b * (y - f)) / (a * e - b * d), (a * (y - f) - d * (x - c)) / (a * e - b * d)

    def pixel_metres(self) -> tuple[float, float] | None:
        """The ground width and height of the middle pixel."""
        return _pixel_metres(self) if self.crs else None


@lru_cache(maxsize=256)
def _pixel_metres(grid: Grid) -> tuple[float, float] | None:
    from pyproj import CRS

    crs = CRS(grid.crs)
    cols, rows = grid.width / 2 + np.array([-0.5, 0.5, 0, 0]), grid.height / 2 + np.array([0, 0, -0.5, 0.5])
    nominal = None
    if not crs.is_geographic:
        x, y = grid.to_map(cols, rows)
        nominal = np.hypot(x[1::2] - x[::2], y[1::2] - y[::2]) * crs.axis_info[0].unit_conversion_factor
    lon, lat = grid.to_degrees(cols, rows)
    true = np.asarray(CRS(DEGREES).get_geod().inv(lon[::2], lat[::2], lon[1::2], lat[1::2])[2])  # type: ignore[union-attr]
    # A UTM grid keeps its round figure; Web Mercator, far from the equator, does not.
    size = nominal if nominal is not None and not (np.abs(true / nominal - 1) > 0.01).any() else true
    return (float(size[0]), float(size[1])) if all(0 < side < math.inf for side in size) else None


@lru_cache(maxsize=256)
def _projection(crs: str) -> Any:
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        return Transformer.from_crs(crs, DEGREES, always_xy=True)
    except ProjError:  # another planet, or a local grid
        return None


def _interpolate(known: np.ndarray, values: np.ndarray, u: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A least-squares polynomial through control points, of the highest order (up to 3) that they can bear."""
    order = 1 if len(known) < 12 else 2 if len(known) < 25 else 3
    middle, spread = known.mean(0), known.std(0) + 1e-12

    def terms(points: np.ndarray) -> np.ndarray:
        p, q = np.moveaxis((points - middle) / spread, -1, 0)
        return np.stack([p**i * q**j for i in range(order + 1) for j in range(order + 1 - i)], -1)

    result = terms(np.stack([u, v], -1)) @ np.linalg.lstsq(terms(known), values, rcond=None)[0]
    return result[..., 0], result[..., 1]
