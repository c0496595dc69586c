"""The exact index: the distance of every row that is allowed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imgret.index.base import CHUNK, SLACK, Ranking, Scorer, Store, near_the_top
from imgret.metric.model import STEP


@dataclass(frozen=True)
class Scan:
    """`rows` must ascend. Only those `within` a distance are found, if one is given."""

    store: Store
    scorer: Scorer
    rows: np.ndarray
    within: float | None = None

    method = "exact"

    @cached_property
    def distances(self) -> np.ndarray:
        """The quick distance of each of `rows`."""
        distances = np.empty(len(self.rows), np.float32)
        for offset, shard in self.store.spans():
            first, last = np.searchsorted(self.rows, [offset, offset + len(shard)])
            for start in range(first, last, CHUNK):
                span = slice(start, min(start + CHUNK, last))
                stored = _take(shard.vectors, self.rows[span] - offset)
                distances[span] = self.scorer.distances(stored * STEP)
        return distances

    def nearest(self, count: int) -> Ranking:
        rows = self.rows
        distances = self.distances
        if self.within is not None:
            close = distances <= self.within + SLACK
            rows = rows[close]
            distances = distances[close]
        candidates = rows[near_the_top(distances, count)]
        return Ranking.of(self.store, self.scorer, candidates).head(count, self.within)


def _take(vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    is_unbroken = rows[-1] - rows[0] == len(rows) - 1
    return vectors[rows[0] : rows[-1] + 1] if is_unbroken else vectors.take(rows, 0)
