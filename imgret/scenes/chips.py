"""Writing a window of a scene as a small georeferenced GeoTIFF."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import rasterio
from rasterio.control import GroundControlPoint

from imgret.geo.box import Box
from imgret.scenes import gdal
from imgret.scenes.model import Scene
from imgret.scenes.pixels import WHITE, Ranges


def write_chip(path: Path, values: np.ndarray, scene: Scene, box: Box, ranges: Ranges) -> None:
    """The chip keeps its scene's kind of values, so that it reads back as the same tile."""
    grid, (count, height, width) = scene.grid, values.shape
    step_x, step_y = (box[2] - box[0]) / width, (box[3] - box[1]) / height
    place: dict[str, object] = {"crs": grid.crs}
    if grid.transform:
        (a, b, _, d, e, _), (x, y) = grid.transform, grid.to_map(np.array(box[0]), np.array(box[1]))
        place["transform"] = rasterio.Affine(a * step_x, b * step_y, float(x), d * step_x, e * step_y, float(y))
    elif grid.control:
        cols, rows = np.array([0, width, width, 0]), np.array([0, 0, height, height])
        xs, ys = grid.to_map(box[0] + cols * step_x, box[1] + rows * step_y)
        place["gcps"] = [
            GroundControlPoint(*point)
            for point in zip(rows.tolist(), cols.tolist(), xs.tolist(), ys.tolist(), strict=True)
        ]
    known, stored = ~np.isnan(values).all(0), _as_stored(values, scene, ranges)
    nodata = np.nan if stored.dtype.kind == "f" else None
    profile = {
        "count": count,
        "height": height,
        "width": width,
        "dtype": stored.dtype,
        "nodata": nodata,
        "compress": "deflate",
    }
    with (
        gdal.reading([], sidecars=False),
        rasterio.open(path, "w", "GTiff", photometric="minisblack", **profile, **place) as chip,
    ):
        chip.write(stored)
        chip.descriptions = [band.role for band in scene.bands]
        if nodata is None and not known.all():
            chip.write_mask(known)
        if scene.date:
            chip.update_tags(ACQUISITION_DATE=scene.date.isoformat())


def _as_stored(values: np.ndarray, scene: Scene, ranges: Ranges) -> np.ndarray:
    if all(band.unit == "picture" for band in scene.bands):
        return np.rint(255 * np.sqrt(np.nan_to_num(values) / WHITE)).clip(0, 255).astype(np.uint8)
    stored = values.copy()
    for plane, band in zip(stored, scene.bands, strict=True):
        if band.unit == "raw":
            ends: Sequence[float] = ranges[band.role]
            plane[:] = ends[0] + np.sqrt(plane / WHITE) * (ends[1] - ends[0])
    return stored
