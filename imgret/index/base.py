"""What an index is, and all that it needs of an archive and of a ranker."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from imgret.index.forest import Forest

# Rows are compared this many at a time, so that their vectors stay in the processor's cache.
CHUNK = 4096
# More than the rounding error of a quick distance, which is largest near zero.
SLACK = 0.03
NEAR_ZERO = 0.2
SLACK_FURTHER_OUT = SLACK / 20


class Scorer(Protocol):
    """Gives each vector a distance."""

    def distances(self, vectors: np.ndarray, *, precise: bool = False) -> np.ndarray:
        """Lower is better. Unless `precise`, distances near zero are good to 0.01."""


class Shard(Protocol):
    """A run of rows that are stored together."""

    def __len__(self) -> int: ...

    @property
    def vectors(self) -> np.ndarray:
        """(n, SIZE), as whole numbers of `STEP`."""

    @property
    def forest(self) -> Forest: ...


class Store(Protocol):
    """Vectors, numbered by row across shards."""

    def spans(self) -> Iterator[tuple[int, Shard]]:
        """Each shard, with the number of its first row."""

    def vectors(self, rows: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Ranking:
    """Rows in ascending order of distance. Equal distances keep the order of the rows."""

    rows: np.ndarray
    distances: np.ndarray

    @classmethod
    def of(cls, store: Store, scorer: Scorer, rows: np.ndarray) -> "Ranking":
        """Rank a few candidates precisely."""
        chunks = (rows[start : start + CHUNK] for start in range(0, max(len(rows), 1), CHUNK))
        distances = np.concatenate(
            [scorer.distances(store.vectors(chunk), precise=True) for chunk in chunks]
        )
        order = np.lexsort((rows, distances))
        return cls(rows[order], distances[order])

    def head(self, count: int, within: float | None = None) -> "Ranking":
        if within is not None:
            count = min(count, int(np.searchsorted(self.distances, np.float32(within), "right")))
        return Ranking(self.rows[:count], self.distances[:count])


class Index(Protocol):
    """One query's way to the nearest of the rows that it is allowed to find."""

    @property
    def method(self) -> str:
        """What results call it."""

    def nearest(self, count: int) -> Ranking | None:
        """Up to `count` rows; None if this index cannot give that many, and another must."""


def near_the_top(distances: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` smallest, and of any that rounding may have put behind them."""
    if count >= len(distances):
        return np.arange(len(distances))
    limit = np.partition(distances, count - 1)[count - 1]
    slack = SLACK if limit < NEAR_ZERO else SLACK_FURTHER_OUT
    return np.flatnonzero(distances <= limit + slack)
