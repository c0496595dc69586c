"""The cloud masks that products come with."""

from collections.abc import Callable

import numpy as np

# Sentinel-2's scene classes: 8 and 9 are cloud of medium and high probability, 10 is thin cirrus.
_SCL_FIRST_CLOUD = 8
_SCL_LAST_CLOUD = 10
# Landsat's QA_PIXEL.
_QA_PIXEL_CLOUD_BIT = 1 << 3
# HLS's Fmask. Its fill has every bit set.
_FMASK_CLOUD_BIT = 1 << 1
_FMASK_FILL = 255

_TESTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "scl": lambda classes: (classes >= _SCL_FIRST_CLOUD) & (classes <= _SCL_LAST_CLOUD),
    "qa_pixel": lambda flags: (flags & _QA_PIXEL_CLOUD_BIT) > 0,
    "fmask": lambda flags: ((flags & _FMASK_CLOUD_BIT) > 0) & (flags != _FMASK_FILL),
}
# The roles of bands that are cloud masks.
CLOUD_MASKS = frozenset(_TESTS)
SATURATION_MASK = "qa_radsat"
# The roles of all that say something of the other bands' pixels.
MASKS = CLOUD_MASKS | {SATURATION_MASK}


def cloudy(role: str, numbers: np.ndarray) -> np.ndarray:
    """Which of the stored numbers of a cloud mask mean cloud."""
    return _TESTS[role](as_flags(numbers))


def as_flags(numbers: np.ndarray) -> np.ndarray:
    """A mask's numbers as integers. In a stack of floats, its gaps are NaN or infinite."""
    if numbers.dtype.kind == "f":
        numbers = np.where(np.abs(numbers) <= np.iinfo(np.uint16).max, numbers, 0)
    return numbers.astype(np.int32)
