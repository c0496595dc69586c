"""A sample of a scene's stored numbers, and how high and low they lie."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from rasterio.windows import Window

from imgret.scenes import gdal
from imgret.scenes.model import Band
from imgret.scenes.sensors import SHORT_WAVE

# A band is sampled in small windows, so that little of it is decoded or fetched. Their places
# are shares of the way across and down: the middle and near each corner, or else a lattice.
_SAMPLE_SIDE = 96
_FEW_SPOTS = ((0.5, 0.5), (0.1, 0.1), (0.1, 0.9), (0.9, 0.1), (0.9, 0.9))
_LATTICE = [step / 11 for step in range(12)]
_MANY_SPOTS = tuple(product(_LATTICE, _LATTICE))
# Larger numbers are undeclared fill, such as float32's lowest, -3.4e38.
_LARGEST_SAMPLE = 1e30
# The ends of a sample are taken at percentiles, so that a few stray pixels do not decide.
_PERCENTILES = (0.5, 50, 99)
# Cubic resampling blends fill into the pixels up to so far from it.
_BLENDED_PIXELS = 2
# Water, shadow or plants are dark in all of these but near infrared, where plants are bright.
_TELLING_ROLES = ("red", "nir08", *SHORT_WAVE)


@dataclass(frozen=True)
class Level:
    """The low end, the median and the high end of one band's numbers."""

    floor: float
    middle: float
    peak: float


@dataclass(frozen=True)
class Levels:
    """Those of a few telling bands, by role; none if the sample found only fill.

    Attributes:
        are_whole: Whether all the numbers are whole.
        is_complete: Whether the sample was every pixel.
    """

    bands: Mapping[str, Level]
    are_whole: bool
    is_complete: bool


def levels_of(bands: Sequence[Band], *, thorough: bool = False) -> Levels:
    """Zeros are left out, since they are so often undeclared fill."""
    by_role = {band.role: band for band in bands}
    by_role.setdefault("nir08", by_role.get("nir") or by_role.get("red") or bands[0])
    sampled = list(dict.fromkeys(by_role[role] for role in _TELLING_ROLES if role in by_role))
    levels = {}
    are_whole = True
    is_complete = True
    for band, windows in _windows(sampled, _MANY_SPOTS if thorough else _FEW_SPOTS).items():
        numbers = np.concatenate([_far_from_fill(window, band) for window in windows])
        is_complete &= windows[0].shape == band.shape
        if numbers.size:
            levels[band.role] = Level(*np.percentile(numbers, _PERCENTILES).tolist())
            are_whole &= bool((numbers == numbers.round()).all())
    return Levels(levels, are_whole, is_complete)


def sample_numbers(band: Band) -> np.ndarray:
    """The stored numbers of a few windows, or of many if those are empty or all of one value."""
    for spots in (_FEW_SPOTS, _MANY_SPOTS):
        windows = _windows([band], spots)[band]
        numbers = np.concatenate([window[_is_known(window, band)] for window in windows])
        if numbers.size and numbers.min() < numbers.max():
            break
    return numbers


def _windows(
    bands: Sequence[Band], spots: Sequence[tuple[float, float]]
) -> dict[Band, list[np.ndarray]]:
    by_path = defaultdict(list)
    for band in bands:
        by_path[band.path].append(band)
    found: dict[Band, list[np.ndarray]] = {}
    for path, own in by_path.items():
        indexes = [band.index for band in own]
        with gdal.reading([path], sidecars=False), gdal.open_raster(path) as dataset:
            stacks = [dataset.read(indexes, window=at) for at in _places(own[0].shape, spots)]
        stacks = [np.abs(stack) if np.iscomplexobj(stack) else stack for stack in stacks]
        found |= {band: [stack[place] for stack in stacks] for place, band in enumerate(own)}
    return found


def _places(shape: tuple[int, int], spots: Sequence[tuple[float, float]]) -> list[Window]:
    rows, cols = shape
    if rows * cols <= len(spots) * _SAMPLE_SIDE**2:
        return [Window(0, 0, cols, rows)]
    height = min(rows, _SAMPLE_SIDE)
    width = min(cols, _SAMPLE_SIDE)
    # In a narrow band, several spots give the same window.
    corners = {
        (int(across * (cols - width)), int(down * (rows - height))) for across, down in spots
    }
    return [Window(col, row, width, height) for col, row in sorted(corners)]


def _is_known(numbers: np.ndarray, band: Band) -> np.ndarray:
    is_plausible = np.abs(numbers.astype(float)) < _LARGEST_SAMPLE  # false for NaN too
    return np.asarray(is_plausible & (numbers != band.fill))


def _far_from_fill(numbers: np.ndarray, band: Band) -> np.ndarray:
    known = _is_known(numbers, band) & (numbers != 0)
    # Fill is often undeclared: an end of the data type, or a zero that has been given an offset.
    if numbers.dtype.kind in "iu":
        known &= (numbers != np.iinfo(numbers.dtype).min) & (numbers != np.iinfo(numbers.dtype).max)
    elif (lowest := numbers[known].min(initial=0)) < 0:
        known &= numbers != lowest
    clear = known.copy()
    for _ in range(0 if known.all() else _BLENDED_PIXELS):
        for lines in (clear, clear.T):
            lines[1:] &= lines[:-1].copy()
            lines[:-1] &= lines[1:].copy()
    return np.asarray(numbers[clear if clear.any() else known], float)
