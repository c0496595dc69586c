"""Uncertainty and agreement.

Queries of one site are alike, so whole groups are resampled, never single queries.
"""

from collections.abc import Sequence

import numpy as np

# Fixed, so that the same evaluation gives the same figures every time.
SEED = 0
# This leaves 50 resamples beyond each end of a 95% interval.
RESAMPLES = 2000
INTERVAL_PERCENTILES = (2.5, 97.5)
# Up to this many groups, the paired test tries every way of swapping them: 4,096 at most.
EXACT_GROUPS = 12
# With more groups than this, they are pooled at random, which changes nothing but the cost.
MAX_GROUPS = 500
# Sums or means that differ by less than this are equal but for rounding.
ROUNDING = 1e-12

Interval = tuple[float, float]


def interval(values: np.ndarray, groups: Sequence[str]) -> Interval | None:
    """A 95% percentile bootstrap interval of the mean. One group gives none."""
    sums, counts = _group_totals(values, groups)
    if len(sums) < 2:
        return None
    drawn = np.random.default_rng(SEED).integers(len(sums), size=(RESAMPLES, len(sums)))
    means = sums[drawn].sum(axis=1) / counts[drawn].sum(axis=1)
    low, high = np.percentile(means, INTERVAL_PERCENTILES)
    return float(low), float(high)


def paired_p_value(differences: np.ndarray, groups: Sequence[str]) -> float:
    """How often swapping two systems, group by group, gives a difference at least as large.

    The test is two-sided. `differences` has one system's score less the other's, for each query.
    """
    sums, _ = _group_totals(differences, groups)
    signs = _every_swap(len(sums)) if len(sums) <= EXACT_GROUPS else _random_swaps(len(sums))
    as_large = np.abs(signs @ sums) >= abs(sums.sum()) - ROUNDING
    return float(as_large.mean())


def kappa(first: np.ndarray, second: np.ndarray) -> float | None:
    """Cohen's kappa of two series of yes or no: (observed - expected) / (1 - expected).

    None if they are empty, or if chance alone would agree on everything.
    """
    if not len(first):
        return None
    both_yes = first.mean() * second.mean()
    both_no = (1 - first.mean()) * (1 - second.mean())
    expected = both_yes + both_no
    if expected >= 1:
        return None
    observed = (first == second).mean()
    return float((observed - expected) / (1 - expected))


def _group_totals(values: np.ndarray, groups: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The sum and the number of the values in each group."""
    names, group_of_value = np.unique(groups, return_inverse=True)
    pool_of_group = np.random.default_rng(SEED).permutation(len(names)) % MAX_GROUPS
    pools = pool_of_group[group_of_value]
    return np.bincount(pools, values), np.bincount(pools)


def _every_swap(groups: int) -> np.ndarray:
    """A row of signs for each subset of the groups: -1 where a group is swapped."""
    subsets = np.arange(2**groups)[:, None]
    swapped = (subsets >> np.arange(groups)) & 1
    return np.where(swapped, -1, 1)


def _random_swaps(groups: int) -> np.ndarray:
    """Random rows of signs. The first swaps nothing, so that p is never 0."""
    drawn = np.random.default_rng(SEED).choice([-1, 1], (RESAMPLES, groups))
    return np.vstack([np.ones(groups), drawn])
