"""Writing a window of a scene as a small georeferenced GeoTIFF."""

import numpy as np
import rasterio
from affine import Affine
from rasterio.control import GroundControlPoint

from imgret.geo.box import Box
from imgret.geo.grid import Grid
from imgret.scenes import gdal
from imgret.scenes.model import Scene
from imgret.scenes.pixels import WHITE, Ranges


def chip_bytes(values: np.ndarray, scene: Scene, box: Box, ranges: Ranges) -> bytes:
    """A file of the (bands, rows, columns) `values` that were read from a box of a scene.

    The chip keeps its scene's kind of values, so that it reads back as the same tile. It is made
    in memory, because GDAL does not report a disk that fills as it closes a file.
    """
    count, height, width = values.shape
    known = ~np.isnan(values).all(0)
    stored = _as_stored(values, scene, ranges)
    nodata = np.nan if stored.dtype.kind == "f" else None
    profile = {
        "photometric": "minisblack",
        "count": count,
        "height": height,
        "width": width,
        "dtype": stored.dtype,
        "nodata": nodata,
        "compress": "deflate",
        **_georeferencing(scene.grid, box, width, height),
    }
    with gdal.reading([], sidecars=False), rasterio.MemoryFile() as memory:
        with memory.open(driver="GTiff", **profile) as chip:
            chip.write(stored)
            chip.descriptions = [band.role for band in scene.bands]
            if nodata is None and not known.all():
                chip.write_mask(known)
            if scene.date:
                chip.update_tags(ACQUISITION_DATE=scene.date.isoformat())
        return bytes(memory.read())


def _georeferencing(grid: Grid, box: Box, width: int, height: int) -> dict[str, object]:
    """The arguments of `rasterio.open` that place a chip of this size over a box of the grid."""
    step_x = box.width / width
    step_y = box.height / height
    affine = grid.affine
    if affine is not None:
        x, y = grid.to_map(np.array(box.left), np.array(box.top))
        transform = Affine(
            a=affine.a * step_x,
            b=affine.b * step_y,
            c=float(x),
            d=affine.d * step_x,
            e=affine.e * step_y,
            f=float(y),
        )
        return {"crs": grid.crs, "transform": transform}
    if grid.control:
        cols = np.array([0, width, width, 0])
        rows = np.array([0, 0, height, height])
        xs, ys = grid.to_map(box.left + cols * step_x, box.top + rows * step_y)
        corners = zip(rows.tolist(), cols.tolist(), xs.tolist(), ys.tolist(), strict=True)
        return {"crs": grid.crs, "gcps": [GroundControlPoint(*corner) for corner in corners]}
    return {"crs": grid.crs}


def _as_stored(values: np.ndarray, scene: Scene, ranges: Ranges) -> np.ndarray:
    """Undo the stretch by which pictures and raw values were read as reflectance."""
    if all(band.unit == "picture" for band in scene.bands):
        brightness = np.sqrt(np.nan_to_num(values) / WHITE)
        return np.rint(255 * brightness).clip(0, 255).astype(np.uint8)
    stored = values.copy()
    for plane, band in zip(stored, scene.bands, strict=True):
        if band.unit == "raw":
            black, white = ranges[band.role]
            plane[:] = black + np.sqrt(plane / WHITE) * (white - black)
    return stored
