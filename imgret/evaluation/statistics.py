"""Uncertainty. Queries of one site are alike, so whole groups are resampled, never single queries."""

from collections.abc import Sequence

import numpy as np

RESAMPLES = 2000
EXACT_GROUPS = 12
# With more groups than this, they are pooled at random, which changes nothing but the cost.
MAX_GROUPS = 500


def _totals(values: np.ndarray, groups: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    names, which = np.unique(groups, return_inverse=True)
    which = np.random.default_rng(0).permutation(len(names))[which] % MAX_GROUPS
    return np.bincount(which, values), np.bincount(which)


def interval(values: np.ndarray, groups: Sequence[str]) -> tuple[float, float] | None:
    """A 95% percentile bootstrap interval of the mean. One group gives none."""
    sums, counts = _totals(values, groups)
    if len(sums) < 2:
        return None
    drawn = np.random.default_rng(0).integers(len(sums), size=(RESAMPLES, len(sums)))
    low, high = np.percentile(sums[drawn].sum(1) / counts[drawn].sum(1), [2.5, 97.5])
    return float(low), float(high)


def paired_p_value(differences: np.ndarray, groups: Sequence[str]) -> float:
    """Two-sided: how often swapping the two systems, group by group, gives a difference at least as large."""
    sums, _ = _totals(differences, groups)
    if len(sums) <= EXACT_GROUPS:
        signs = 1 - 2 * (np.arange(1 << len(sums))[:, None] >> np.arange(len(sums)) & 1)
    else:
        signs = np.vstack([np.ones(len(sums)), np.random.default_rng(0).choice([-1, 1], (RESAMPLES, len(sums)))])
    return float((np.abs(signs @ sums) >= abs(sums.sum()) - 1e-12).mean())


def kappa(first: np.ndarray, second: np.ndarray) -> float | None:
    """Cohen's kappa of two yes-or-no judgements. None where chance alone would agree on everything."""
    if not len(first):
        return None
    expected = first.mean() * second.mean() + (1 - first.mean()) * (1 - second.mean())
    return float(((first == second).mean() - expected) / (1 - expected)) if expected < 1 else None
