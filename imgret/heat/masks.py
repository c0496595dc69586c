"""Operations on masks of which few pixels are set.

scikit-image and SciPy are imported when first used: a scene without a seed needs neither.
"""

import numpy as np

SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))


def nonzero(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # np.nonzero is several times slower in two dimensions.
    return np.divmod(np.flatnonzero(mask), mask.shape[1])


def neighbours(mask: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """On how many of its four sides each pixel has `mask`."""
    padded = np.pad(mask, 1)
    return np.sum([padded[rows + 1 + down, cols + 1 + right] for down, right in SIDES], axis=0)


def label(mask: np.ndarray, *, corners: bool) -> tuple[np.ndarray, int]:
    """Number the connected parts from 1, in the order of their first pixels."""
    from skimage import measure

    return measure.label(mask, return_num=True, connectivity=2 if corners else 1)


def label_pixels(rows: np.ndarray, cols: np.ndarray, *, corners: bool) -> tuple[np.ndarray, int]:
    """As `label`, for a list of pixels. The empty rows and columns between them are skipped."""
    if not len(rows):
        return np.zeros(0, int), 0
    rows, cols = _squeezed(rows), _squeezed(cols)
    mask = np.zeros((rows.max() + 1, cols.max() + 1), bool)
    mask[rows, cols] = True
    labels, count = label(mask, corners=corners)
    return labels[rows, cols], count


def _squeezed(lines: np.ndarray) -> np.ndarray:
    """New numbers for rows or columns, with no more than one empty line between any two."""
    distinct, which = np.unique(lines, return_inverse=True)
    return np.diff(distinct, prepend=distinct[0]).clip(0, 2).cumsum()[which]


def count_holes(
    mask: np.ndarray, rows: np.ndarray, cols: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """By label, how many holes each part of a mask has, whose pixels these are. Corners connect."""
    padded = np.pad(mask, 1)
    left, above_left, above, above_right = (
        padded[rows + 1 + down, cols + 1 + right]
        for down, right in ((0, -1), (-1, -1), (-1, 0), (-1, 1))
    )
    # In reading order, a pixel starts a part, continues one, or joins two ends.
    before = left | above_left
    starts = ~(before | above | above_right)
    joins = before & ~above & above_right
    euler_numbers = np.bincount(labels, starts) - np.bincount(labels, joins)
    return np.where(np.bincount(labels) > 0, 1 - euler_numbers, 0)


def grown(mask: np.ndarray, radius: int) -> np.ndarray:
    """The pixels within `radius` rows and columns of the mask."""
    from scipy import ndimage

    return np.asarray(ndimage.maximum_filter(mask, 2 * radius + 1, mode="constant"))
