"""One Annoy forest, over the looks of one shard's cold tiles.

Hot tiles stay out and are always scanned. They are too few for random splits ever to gather them
in one leaf.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from imgret.errors import DamagedArchiveError
from imgret.index.annoy_library import new_annoy_index
from imgret.metric.model import HEAT, LOOK, LOOK_SIZE, STEP

# More trees cost disk, and were no faster at the same recall.
TREES = 8
# Recall is measured for this many neighbours, on this many trial queries.
NEIGHBOURS = 10
TRIAL_QUERIES = 128
# A little above 0.99, since it is only an estimate.
WANTED_RECALL = 0.992
# The search for the least effort starts here, and grows by this factor.
MIN_SEARCH_K = 800
SEARCH_K_GROWTH = 1.3
# A stored point always lands in its own leaves and an example from outside does not, so trial
# queries step this far off a stored point along each axis.
TRIAL_STEP = 0.01
# The measured effort serves up to this many neighbours. For more, it grows by this power.
SERVED_COUNT = 12
EFFORT_POWER = 0.7
# Rows handled at a time, to bound memory.
CHUNK = 16_384


@dataclass(frozen=True)
class ForestStats:
    """`search_k` is the effort at which the ten nearest of its `items` came with that `recall`."""

    items: int
    search_k: int
    recall: float


@dataclass(frozen=True)
class Groups:
    """The rows behind Annoy's items. Equal looks share an item, since duplicates ruin recall.

    Item i stands for `cold[starts[i]:starts[i + 1]]`.
    """

    starts: np.ndarray
    cold: np.ndarray
    hot: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray) -> "Groups":
        mixer = np.random.default_rng(0).integers(1, 1 << 62, LOOK_SIZE)
        chunks = range(0, len(vectors), CHUNK)
        hashes = np.concatenate([vectors[at : at + CHUNK, LOOK] @ mixer for at in chunks])
        is_hot = vectors[:, HEAT].any(1)
        cold = np.flatnonzero(~is_hot)
        cold = cold[np.argsort(hashes[cold], kind="stable")]
        starts = np.unique(hashes[cold], return_index=True)[1]
        return cls(np.append(starts, len(cold)), cold, np.flatnonzero(is_hot))

    def packed(self) -> np.ndarray:
        """As one array, to be stored."""
        return np.concatenate([[self.items], self.starts, self.cold, self.hot]).astype("<i4")

    @classmethod
    def unpack(cls, packed: np.ndarray) -> "Groups":
        starts, rows = np.split(packed[1:], [packed[0] + 1])
        cold, hot = np.split(rows, [starts[-1]])
        return cls(starts, cold, hot)

    @property
    def items(self) -> int:
        return len(self.starts) - 1

    def rows(self, items: np.ndarray) -> np.ndarray:
        if self.items == len(self.cold):
            return self.cold[items]
        members = (self.cold[self.starts[item] : self.starts[item + 1]] for item in items)
        return np.concatenate([self.cold[:0], *members])


@dataclass(frozen=True)
class Forest:
    """A built forest. `checked_path` is called when Annoy's file is first needed."""

    groups: Groups
    stats: ForestStats
    checked_path: Callable[[], Path]

    @cached_property
    def annoy(self) -> Any:
        path = self.checked_path()
        index = new_annoy_index()
        index.load(str(path))
        if index.get_n_items() != self.stats.items:
            raise DamagedArchiveError(
                f"{path} holds {index.get_n_items()} items instead of {self.stats.items}. "
                "Run: imgret check"
            )
        return index

    def nearest(self, look: np.ndarray, count: int) -> np.ndarray | None:
        """The rows of about the `count` nearest cold tiles; None if Annoy's answer is short."""
        count = min(count, self.stats.items)
        if not count:
            return self.groups.cold
        effort = self.stats.search_k
        if count > SERVED_COUNT:
            effort = int(effort * (count / SERVED_COUNT) ** EFFORT_POWER) + TREES * count
        items = self.annoy.get_nns_by_vector(look.tolist(), count, effort)
        return self.groups.rows(np.array(items)) if len(items) == count else None


def build_forest(vectors: np.ndarray, groups: Groups, path: Path) -> ForestStats:
    if not groups.items:
        path.touch()
        return ForestStats(items=0, search_k=0, recall=1.0)
    looks = vectors[groups.cold[groups.starts[:-1]], LOOK] * STEP
    index = new_annoy_index()
    index.set_seed(1)
    for item, look in enumerate(looks):
        index.add_item(item, look.tolist())
    index.build(TREES, 1)  # with one thread, the same tiles give the same file
    index.save(str(path))
    stats = _least_effort(index, looks)
    index.unload()
    return stats


def _least_effort(index: Any, looks: np.ndarray) -> ForestStats:
    """The effort that finds the ten nearest. Annoy's own default finds three in four."""
    count = len(looks)
    whole_forest = count * TREES
    if whole_forest <= 4 * MIN_SEARCH_K:  # so small that visiting all of it costs nothing
        return ForestStats(items=count, search_k=2 * whole_forest, recall=1.0)
    trials = np.random.default_rng(0).choice(count, TRIAL_QUERIES, replace=False)
    steps = np.random.default_rng(1).normal(0, TRIAL_STEP, (TRIAL_QUERIES, LOOK_SIZE))
    queries = looks[trials] + steps.astype(np.float32)
    limits = _squares_to_last_neighbour(queries, looks)
    search_k = MIN_SEARCH_K
    while True:
        recall = _recall(index, queries, limits, search_k)
        if recall >= WANTED_RECALL or search_k >= whole_forest:
            return ForestStats(items=count, search_k=search_k, recall=recall)
        search_k = int(search_k * SEARCH_K_GROWTH)


def _squares_to_last_neighbour(queries: np.ndarray, looks: np.ndarray) -> np.ndarray:
    """Each query's squared distance to the furthest true neighbour, its own point aside."""
    nearest = []
    for start in range(0, len(looks), CHUNK):
        chunk = looks[start : start + CHUNK]
        squares = np.vecdot(chunk, chunk) - 2 * queries @ chunk.T
        squares = np.partition(squares, min(NEIGHBOURS, len(chunk) - 1), 1)
        nearest.append(squares[:, : NEIGHBOURS + 1].copy())
    last = np.partition(np.hstack(nearest), NEIGHBOURS, 1)[:, NEIGHBOURS]
    return last + np.vecdot(queries, queries) + 1e-5  # with room for rounding


def _recall(index: Any, queries: np.ndarray, limits: np.ndarray, search_k: int) -> float:
    shares = []
    for query, limit in zip(queries, limits, strict=True):
        _, distances = index.get_nns_by_vector(query.tolist(), NEIGHBOURS + 1, search_k, True)
        shares.append((np.square(distances[1:]) <= limit).sum() / NEIGHBOURS)
    return float(np.mean(shares))
