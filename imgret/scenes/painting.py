"""Painting polygons of one or more scenes into a single GeoTIFF."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import rasterio
import shapely
from affine import Affine
from rasterio.features import rasterize

from imgret.errors import SceneError
from imgret.geo.grid import Grid
from imgret.scenes import gdal

# 400 MB in memory: a country at 80 m.
MAX_PIXELS = 100_000_000
# An edge this near to a pixel's, in pixels, lies on it.
_ON_EDGE = 1e-3


@dataclass(frozen=True)
class Layer:
    """`shapes` with their `values`. They and the size of a `pixel` are in the grid's pixels."""

    grid: Grid
    pixel: tuple[float, float]
    shapes: np.ndarray
    values: np.ndarray


def painted(layers: Sequence[Layer], tags: Mapping[str, object]) -> bytes:
    """The highest value at each pixel, or NaN. It lies on the first layer's grid, made coarser.

    Raises:
        SceneError: The layers have no common ground, or span too much of it.
    """
    if len(layers) > 1 and not all(layer.grid.on_earth for layer in layers):
        raise SceneError("some of its scenes have no place on the Earth")
    crs, to_map = _reference(layers[0])
    shapes = np.concatenate([_in_pixels(layer, crs, ~to_map) for layer in layers])
    values = np.concatenate([layer.values for layer in layers])
    left, top, right, bottom = shapely.total_bounds(shapes)
    if not (right - left) * (bottom - top) <= MAX_PIXELS:  # a point out of a projection is infinite
        raise SceneError(f"its scenes span more than {MAX_PIXELS:,} pixels")
    left, top = math.floor(left + _ON_EDGE), math.floor(top + _ON_EDGE)
    height, width = math.ceil(bottom - _ON_EDGE) - top, math.ceil(right - _ON_EDGE) - left

    order = np.argsort(values, kind="stable")
    corner = Affine.translation(left, top)
    profile = {"count": 1, "height": height, "width": width, "dtype": "float32", "nodata": np.nan}
    with gdal.reading([], sidecars=False), rasterio.MemoryFile() as memory:
        pixels = np.full((height, width), np.nan, np.float32)
        rasterize(zip(shapes[order], values[order], strict=True), out=pixels, transform=corner)
        with memory.open(
            driver="GTiff", crs=crs, transform=to_map * corner, compress="deflate", **profile
        ) as file:
            file.write(pixels, 1)
            file.descriptions = ["probability"]
            file.update_tags(**tags)
        return bytes(memory.read())


def _reference(layer: Layer) -> tuple[str | None, Affine]:
    """The raster's CRS, and the transform of its pixels before it is cut to size."""
    grid = layer.grid
    if grid.affine is not None:
        return grid.crs, grid.affine * Affine.scale(*layer.pixel)
    if not grid.control:  # as GIS programs lay out a plain picture
        return None, Affine.scale(layer.pixel[0], -layer.pixel[1])
    x, y = grid.to_map(np.array([0, layer.pixel[0]]), np.zeros(2))
    side = math.hypot(x[1] - x[0], y[1] - y[0])
    return grid.crs, Affine(side, 0, x[0], 0, -side, y[0])


def _in_pixels(layer: Layer, crs: str | None, from_map: Affine) -> np.ndarray:
    grid = layer.grid

    def moved(cols: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if grid.affine is None and not grid.control:
            return cols / layer.pixel[0], rows / layer.pixel[1]
        x, y = grid.to_map(cols, rows)
        if grid.crs != crs:
            from pyproj import Transformer

            x, y = Transformer.from_crs(grid.crs, crs, always_xy=True).transform(x, y)
        a, b, c, d, e, f = from_map[:6]
        return a * x + b * y + c, d * x + e * y + f

    inside = shapely.clip_by_rect(layer.shapes, *grid.box)
    return np.asarray(shapely.transform(inside, moved, interleaved=False))
