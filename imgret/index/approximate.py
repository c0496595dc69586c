"""The approximate index: each shard's Annoy forest for cold tiles, and a scan of the hot ones."""

from dataclasses import dataclass

import numpy as np

from imgret.index.base import Ranking, Scorer, Shard, Store, near_the_top
from imgret.metric.model import LOOK, STEP

# Past this many neighbours, a scan is the faster way.
MAX_COUNT = 1000
# Removed rows are made up for by asking for this many times more, up to a limit.
WIDENING = 3
MAX_WIDENED = 4 * MAX_COUNT


@dataclass(frozen=True)
class ThroughAnnoy:
    """The rows nearest to `centre` by plain Euclidean distance, which `scorer` must give too.

    `alive` says which rows may be found, and must allow most; None allows all.
    """

    store: Store
    scorer: Scorer
    centre: np.ndarray
    alive: np.ndarray | None

    method = "annoy"

    def nearest(self, count: int) -> Ranking | None:
        if count > MAX_COUNT:
            return None
        candidates = []
        for offset, shard in self.store.spans():
            alive = None if self.alive is None else self.alive[offset : offset + len(shard)]
            cold = self._cold_rows(shard, alive, count)
            if cold is None:
                return None
            candidates += [cold + offset, self._hot_rows(shard, alive, count) + offset]
        return Ranking.of(self.store, self.scorer, np.concatenate(candidates)).head(count)

    def _cold_rows(self, shard: Shard, alive: np.ndarray | None, count: int) -> np.ndarray | None:
        wanted = count
        while wanted <= MAX_WIDENED:
            rows = shard.forest.nearest(self.centre[LOOK], wanted)
            if rows is None:
                break
            if alive is not None:
                rows = rows[alive[rows]]
            if len(rows) >= count or wanted >= shard.forest.stats.items:
                return rows
            wanted *= WIDENING
        return None

    def _hot_rows(self, shard: Shard, alive: np.ndarray | None, count: int) -> np.ndarray:
        rows = shard.forest.groups.hot
        if alive is not None:
            rows = rows[alive[rows]]
        if len(rows) <= count:
            return rows
        distances = self.scorer.distances(shard.vectors.take(rows, 0) * STEP)
        return rows[near_the_top(distances, count)]
