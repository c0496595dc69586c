"""The regions of a mask raster."""

from typing import Any

import numpy as np
from rasterio.features import shapes
from shapely import make_valid
from shapely.geometry import shape

from imgret.errors import SceneError
from imgret.scenes import gdal

MAX_PIXELS = 400_000_000
MAX_REGIONS = 100_000


def mask_regions(path: str) -> list[tuple[Any, int]]:
    """Each connected region of one value other than 0 and nodata, as a polygon in pixels, with that value."""
    with gdal.reading([path], sidecars=False), gdal.open_raster(path) as dataset:
        if dataset.width * dataset.height > MAX_PIXELS:
            raise SceneError(f"it has more than {MAX_PIXELS:,} pixels. Give its regions as polygons")
        values = np.nan_to_num(dataset.read(1, masked=True).filled(0))
    if values.dtype.kind == "f" and (values != values.round()).any():
        raise SceneError("it holds fractions, not classes. Save the mask as whole numbers")
    regions = []
    for outline, value in shapes(
        values if values.dtype == np.uint8 else values.astype(np.int32), values != 0, connectivity=8
    ):
        regions.append((make_valid(shape(outline)), int(value)))
        if len(regions) > MAX_REGIONS:
            raise SceneError(f"it has more than {MAX_REGIONS:,} regions. Check that it is a mask")
    return regions
