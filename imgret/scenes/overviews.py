"""Shrinking bands by reading their overviews, which JPEG 2000 and COGs hold."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from imgret.io.remote import is_remote
from imgret.scenes.infrared import infrared_bands
from imgret.scenes.model import Band, Scene

if TYPE_CHECKING:
    from rasterio.io import DatasetReader

# An overview does not show a lone pixel of fill, which it blends in. So JPEG 2000 files up to
# this size, which take under a second to decode, are read in full.
_MAX_PIXELS_IN_FULL = 2048 * 2048
# Wavelets carry fill two pixels far. An edge that runs almost along the rows may lie just outside
# a window for many columns before it enters.
_COLUMNS_NEAR_FILL = 32

Ranges = tuple[tuple[int, int], tuple[int, int]]


def overviews_will_do(dataset: "DatasetReader", bands: Sequence[Band], scene: Scene) -> bool:
    """Whether to shrink these bands of a file by reading its overviews.

    Overviews are far cheaper to decode from JPEG 2000 or to fetch. But they would average a hot
    pixel away, and classes and palette indexes cannot be averaged.
    """
    if dataset.driver == "JP2OpenJPEG":
        is_worth_it = bands[0].fill is None or dataset.width * dataset.height > _MAX_PIXELS_IN_FULL
    else:
        is_worth_it = is_remote(bands[0].path)
    exact = (*infrared_bands(scene), scene.cloud, scene.saturation)
    return is_worth_it and not any(band in exact or band.palette for band in bands)


def without_leaks(
    numbers: np.ndarray, dataset: "DatasetReader", bands: Sequence[Band], ranges: Ranges, skip: int
) -> np.ndarray:
    """An overview's (bands, rows, columns), with the columns near fill averaged from full size.

    Args:
        numbers: As they were read.
        dataset: The open file.
        bands: Those of `numbers`.
        ranges: The start and stop of the file's rows that they cover, and of its columns.
        skip: How many times smaller the overview is.
    """
    fill = bands[0].fill
    # GDAL leaves declared fill out of the overviews that it makes. Wavelets know of no fill.
    if fill is None or (dataset.driver != "JP2OpenJPEG" and dataset.nodata == fill):
        return numbers
    is_fill = numbers == fill
    near = np.flatnonzero(_widened(is_fill.any((0, 1))) & _widened(~is_fill.all((0, 1))))
    if not len(near):
        return numbers
    first, end = int(near[0]), int(near[-1]) + 1
    rows, (left, right) = ranges
    columns = (left + first * skip, min(left + end * skip, right))
    full = dataset.read([band.index for band in bands], window=(rows, columns))
    numbers[:, :, first:end] = _means(full, fill, skip)
    return numbers


def _widened(columns: np.ndarray) -> np.ndarray:
    reach = _COLUMNS_NEAR_FILL
    return np.convolve(columns, np.ones(2 * reach + 1))[reach:-reach] > 0


def _means(full: np.ndarray, fill: float, skip: int) -> np.ndarray:
    """The mean of what is known in each square of `skip` pixels, or fill if nothing is."""
    count, rows, cols = full.shape
    shape = (count, -(-rows // skip), -(-cols // skip))
    totals = np.zeros(shape, np.float32)
    counts = np.zeros(shape, np.float32)
    for row, col in np.ndindex(skip, skip):
        part = full[:, row::skip, col::skip]
        known = part != fill
        inside = np.s_[:, : part.shape[1], : part.shape[2]]
        totals[inside] += np.where(known, part, 0)
        counts[inside] += known
    means = np.divide(totals, counts, out=np.full(shape, fill, np.float32), where=counts > 0)
    return means if full.dtype.kind == "f" else means.round()
