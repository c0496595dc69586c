"""The fit's first step: standardise the descriptors, and find their principal axes."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from imgret.features.descriptors import Block

# Each value's variance is drawn toward its block's mean variance, as if this many more tiles had
# shown that. It matters only in a small sample.
_PRIOR_TILES = 5
# Keeps a value that never varies from being enlarged without limit.
_STD_FLOOR = 1e-3

# A ridge on the covariance, as a share of the mean variance. It lets random axes stand in for those
# that a tiny archive lacks.
_RIDGE = 1e-4
# The ridge where all tiles are identical.
_RIDGE_FLOOR = 1e-12
# The axes come from randomised subspace iteration, which is far cheaper than a full decomposition.
# Spare directions and more iterations both make it more exact.
_OVERSAMPLING = 48
_ITERATIONS = 2
# The least variance of an axis, against the strongest. It limits what flattening can enlarge.
_MIN_RELATIVE_VARIANCE = 1e-4


def centre_of(values: np.ndarray) -> np.ndarray:
    """Return the mean row, as if there were one more row of zeros.

    With the plain mean, an archive's only tile would land on the origin and have no direction.
    """
    count = len(values)
    return values.mean(axis=0) * np.float32(count / (count + 1))


def standardising_gain(centred: np.ndarray, blocks: Sequence[Block], power: float) -> np.ndarray:
    """Return a factor for each column of the centred descriptors.

    The factor divides the column by its standard deviation to the given power. It also scales each
    block as a whole, so that the block's typical length is its weight, whatever its size.
    """
    count = len(centred)
    variances = np.einsum("ij,ij->j", centred, centred) / count
    gains = []
    start = 0
    for block in blocks:
        variance = variances[start : start + block.size]
        steadied = (count * variance + _PRIOR_TILES * variance.mean()) / (count + _PRIOR_TILES)
        std = np.sqrt(steadied) + _STD_FLOOR
        gain = std**-power
        gains.append(block.weight * gain / np.linalg.norm(gain * std))
        start += block.size
    return np.concatenate(gains).astype(np.float32)


def strongest_axes(standardised: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Find the `count` principal axes with the most variance.

    Returns:
        The axes as columns, strongest first, and the variance of each as a share of the first's.
    """
    tiles, size = standardised.shape
    covariance = standardised.T @ standardised / tiles
    ridge = _RIDGE * np.trace(covariance) / size + _RIDGE_FLOOR
    covariance[np.diag_indices_from(covariance)] += ridge

    random = np.random.default_rng(0)
    basis = random.standard_normal((size, min(count + _OVERSAMPLING, size)), np.float32)
    for _ in range(_ITERATIONS):
        basis, _triangle = linalg.qr(covariance @ basis, mode="economic")

    variance, rotation = np.linalg.eigh(basis.T @ covariance @ basis)  # weakest first
    axes = basis @ rotation[:, ::-1][:, :count]
    relative_variance = variance[::-1][:count] / variance[-1]
    return axes, np.maximum(relative_variance, _MIN_RELATIVE_VARIANCE)
