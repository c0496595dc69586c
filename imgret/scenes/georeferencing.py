"""The grid of an open raster, from its transform, its control points or its RPCs."""

import logging

import numpy as np
from rasterio.crs import CRS
from rasterio.io import DatasetReader
from rasterio.transform import RPCTransformer

from imgret.geo.grid import DEGREES, Grid

logger = logging.getLogger(__name__)

# Fewer points do not fix a plane.
_MIN_CONTROL_POINTS = 3
# RPCs are stored as a square lattice of control points, with this many a side.
_RPC_POINTS_PER_SIDE = 5


def grid_of(dataset: DatasetReader) -> Grid:
    """The raster's size and, by the first means that it offers, its place."""
    return (
        _grid_by_transform(dataset)
        or _grid_by_control_points(dataset)
        or _grid_by_rpcs(dataset)
        or Grid(dataset.width, dataset.height)
    )


def _grid_by_transform(dataset: DatasetReader) -> Grid | None:
    affine = dataset.transform
    # rasterio gives the identity for a file that has no transform.
    if affine.is_identity or affine.is_degenerate:
        return None
    coefficients = (affine.a, affine.b, affine.c, affine.d, affine.e, affine.f)
    return Grid(dataset.width, dataset.height, crs=_crs_text(dataset.crs), transform=coefficients)


def _grid_by_control_points(dataset: DatasetReader) -> Grid | None:
    points, crs = dataset.gcps
    if len(points) < _MIN_CONTROL_POINTS or not crs:
        return None
    xs = np.array([point.x for point in points])
    if crs.is_geographic:  # longitudes must not jump at the antimeridian
        xs = np.unwrap(xs, period=360)
    control = tuple(
        (point.row, point.col, float(x), point.y) for point, x in zip(points, xs, strict=True)
    )
    return Grid(dataset.width, dataset.height, crs=_crs_text(crs), control=control)


def _grid_by_rpcs(dataset: DatasetReader) -> Grid | None:
    """Control points for flat ground at the middle height of the RPCs."""
    if not dataset.rpcs:
        return None
    down = np.linspace(0, dataset.height, _RPC_POINTS_PER_SIDE)
    across = np.linspace(0, dataset.width, _RPC_POINTS_PER_SIDE)
    rows, cols = (axis.ravel() for axis in np.meshgrid(down, across))
    with RPCTransformer(dataset.rpcs) as transformer:
        lons, lats = transformer.xy(rows, cols, zs=dataset.rpcs.height_off, offset="ul")
    if not np.isfinite([lons, lats]).all():
        logger.info("A raster's RPCs do not reach all of it, so it is taken to have no place")
        return None
    points = np.column_stack([rows, cols, np.unwrap(lons, period=360), lats])
    control = tuple(tuple(point) for point in points.tolist())
    return Grid(dataset.width, dataset.height, crs=DEGREES, control=control)


def _crs_text(crs: CRS | None) -> str | None:
    """The EPSG code of a CRS that declares one, and else its WKT."""
    if not crs:
        return None
    wkt = str(crs.to_wkt())
    # The closing AUTHORITY names the whole CRS. Asking PROJ to identify it takes milliseconds a
    # file.
    code = wkt.rpartition(',AUTHORITY["EPSG","')[2].removesuffix('"]]')
    return f"EPSG:{code}" if code.isdigit() else wkt
