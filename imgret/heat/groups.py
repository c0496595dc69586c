"""Statistics of many objects' pixels at once, so that no loop runs over the objects."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Groups:
    """Which of `count` groups each value belongs to. `owner` ascends."""

    owner: np.ndarray
    count: int

    def where(self, kept: np.ndarray) -> "Groups":
        return Groups(self.owner[kept], self.count)

    def sizes(self) -> np.ndarray:
        return np.bincount(self.owner, minlength=self.count)

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.owner, values, self.count)

    def max(self, values: np.ndarray, at_least: float = 0.0) -> np.ndarray:
        """The greatest value of each group, ignoring NaN."""
        greatest = np.full(self.count, at_least)
        np.fmax.at(greatest, self.owner, values.astype(float))
        return greatest

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Zero for an empty group."""
        return np.asarray(self.sum(values) / self.sizes().clip(1))

    def quantiles(self, values: np.ndarray, *shares: float) -> list[np.ndarray]:
        """For each share, the value that so much of each group lies below; NaN if it is empty."""
        # One sort of integers, group above value, is several times faster than np.lexsort.
        bits = _flip_negatives(values.astype(np.float32).view(np.int32))
        keys = np.sort((self.owner << 32) + bits)
        ordered = np.append(_flip_negatives(keys.astype(np.int32)).view(np.float32), np.nan)
        sizes = self.sizes()
        starts = np.cumsum(sizes) - sizes
        return [
            ordered[np.where(sizes > 0, starts + (share * sizes).astype(int), -1)]
            for share in shares
        ]

    def median(self, values: np.ndarray) -> np.ndarray:
        return self.quantiles(values, 0.5)[0]


def _flip_negatives(bits: np.ndarray) -> np.ndarray:
    """Make the bits of floats order as the floats do. Doing it twice undoes it."""
    return np.asarray(bits ^ ((bits >> 31) & 0x7FFFFFFF))
