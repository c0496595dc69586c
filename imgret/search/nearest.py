"""The rows nearest to a probe: through Annoy, or by a scan where Annoy would be wrong."""

from dataclasses import dataclass

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.metric.model import LOOK, STEP
from imgret.search.rankers import Ranker

# Past this many neighbours, a scan is the faster way.
MAX_ANNOY_COUNT = 1000
CHUNK = 4096
# More than a scan's rounding error.
SLACK = 0.03


@dataclass(frozen=True)
class Ranking:
    """Rows in ascending order of distance. Equal distances keep the order of the rows."""

    rows: np.ndarray
    distances: np.ndarray

    @classmethod
    def of(cls, snapshot: Snapshot, probe: Ranker, rows: np.ndarray) -> "Ranking":
        distances = np.concatenate(
            [
                probe.distances(snapshot.vectors(rows[at : at + CHUNK]), precise=True)
                for at in range(0, len(rows) or 1, CHUNK)
            ]
        )
        order = np.lexsort((rows, distances))
        return cls(rows[order], distances[order])

    def head(self, count: int, within: float | None = None) -> "Ranking":
        if within is not None:
            count = min(count, int(np.searchsorted(self.distances, np.float32(within), "right")))
        return Ranking(self.rows[:count], self.distances[:count])


def through_annoy(snapshot: Snapshot, probe: Ranker, count: int) -> Ranking | None:
    """For one example. None if Annoy came back with less than it was asked for."""
    found = []
    for offset, segment in snapshot.spans():
        alive = None if snapshot.alive is None else snapshot.alive[offset : offset + len(segment)]
        wanted = count
        while True:
            rows = segment.nearest(probe.like[0, LOOK], wanted) if wanted <= 4 * MAX_ANNOY_COUNT else None
            if rows is None:
                return None
            rows = rows if alive is None else rows[alive[rows]]
            if len(rows) >= count or wanted >= segment.record.items:
                break
            wanted *= 3
        found.append(rows + offset)
        if len(hot := segment.groups.hot):
            distances = probe.distances(segment.hot_vectors)
            if alive is not None:
                hot, distances = hot[alive[hot]], distances[alive[hot]]
            found.append(hot[_near_the_top(distances, count)] + offset)
    return Ranking.of(snapshot, probe, np.concatenate(found)).head(count)


def _near_the_top(distances: np.ndarray, count: int) -> np.ndarray:
    """The `count` smallest, and any that rounding might have put behind them."""
    if count >= len(distances):
        return np.arange(len(distances))
    limit = np.partition(distances, count - 1)[count - 1]
    return np.flatnonzero(distances <= limit + (SLACK if limit < 0.2 else SLACK / 20))


@dataclass(frozen=True)
class Scan:
    """The distance of every row that passes a filter."""

    snapshot: Snapshot
    probe: Ranker
    rows: np.ndarray
    distances: np.ndarray

    @classmethod
    def of(cls, snapshot: Snapshot, probe: Ranker, rows: np.ndarray) -> "Scan":
        """`rows` must ascend."""
        distances = np.empty(len(rows), np.float32)
        bounds = np.searchsorted(rows, snapshot.offsets)
        for (offset, segment), start, stop in zip(snapshot.spans(), bounds, bounds[1:], strict=False):
            for at in range(start, stop, CHUNK):
                part = rows[at : min(at + CHUNK, stop)] - offset
                whole_run = part[-1] - part[0] == len(part) - 1
                stored = segment.vectors[part[0] : part[-1] + 1] if whole_run else segment.vectors.take(part, 0)
                distances[at : at + len(part)] = probe.distances(stored * STEP)
        return cls(snapshot, probe, rows, distances)

    def top(self, count: int, within: float | None = None) -> Ranking:
        rows, distances = self.rows, self.distances
        if within is not None:
            rows, distances = rows[distances <= within + SLACK], distances[distances <= within + SLACK]
        return Ranking.of(self.snapshot, self.probe, rows[_near_the_top(distances, count)]).head(count, within)
