"""The regions of a mask raster."""

from typing import NamedTuple

import numpy as np
from rasterio.features import shapes
from shapely import make_valid
from shapely.geometry import shape
from shapely.geometry.base import BaseGeometry

from imgret.errors import SceneError
from imgret.scenes import gdal

# A mask is read whole, so its size is bounded: this is 20,000 pixels a side.
MAX_PIXELS = 400_000_000
# An image that is given as a mask by mistake has a region for almost every pixel.
MAX_REGIONS = 100_000


class Region(NamedTuple):
    """Connected pixels of one value, as a polygon in columns and rows."""

    outline: BaseGeometry
    value: int


def mask_regions(path: str) -> list[Region]:
    """Find each region of a value other than 0 and nodata. Pixels connect at their corners too."""
    classes = _read_classes(path)
    regions = []
    for outline, value in shapes(classes, mask=classes != 0, connectivity=8):
        regions.append(Region(make_valid(shape(outline)), int(value)))
        if len(regions) > MAX_REGIONS:
            raise SceneError(f"it has more than {MAX_REGIONS:,} regions. Check that it is a mask")
    return regions


def _read_classes(path: str) -> np.ndarray:
    """The first band, with 0 for nodata, in a data type that `shapes` takes."""
    with gdal.reading([path], sidecars=False), gdal.open_raster(path) as dataset:
        if dataset.width * dataset.height > MAX_PIXELS:
            raise SceneError(
                f"it has more than {MAX_PIXELS:,} pixels. Give its regions as polygons"
            )
        values = np.nan_to_num(dataset.read(1, masked=True).filled(0))
    if values.dtype.kind == "f" and (values != values.round()).any():
        raise SceneError("it holds fractions, not classes. Save the mask as whole numbers")
    return values if values.dtype == np.uint8 else values.astype(np.int32)
