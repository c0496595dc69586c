"""Annoy, over the look of cold tiles.

Hot tiles stay out and are always scanned. They are too few for random splits ever to gather them in one leaf.
"""

import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from imgret.errors import ArchiveError, DamagedArchiveError
from imgret.metric.model import HEAT, LOOK, LOOK_SIZE, STEP

TREES = 8
TARGET_RECALL = 0.992
TRIAL_QUERIES = 128
MIN_SEARCH_K = 800
CHUNK = 16_384

_SELF_CHECK = f"""
import annoy
index = annoy.AnnoyIndex({LOOK_SIZE}, "euclidean")
for item in range(300):
    index.add_item(item, [(item * axis * axis + item) % 307 for axis in range({LOOK_SIZE})])
index.build(2, 1)
raise SystemExit(len(index.get_nns_by_item(0, 5, 1000)) != 5)
"""


@dataclass(frozen=True)
class IndexStats:
    items: int
    search_k: int
    recall: float


@cache
def _annoy_class() -> Any:
    """Annoy is compiled for the machine that installed it. A child process tries it, and takes the crash."""
    if subprocess.run(
        [sys.executable, "-P", "-c", _SELF_CHECK], capture_output=True, stdin=subprocess.DEVNULL
    ).returncode:
        raise ArchiveError(
            "Annoy does not work on this machine, perhaps because it was compiled for another processor. Reinstall it: "
            "ANNOY_COMPILER_ARGS=-O3,-std=c++14,-fpermissive,-DANNOYLIB_MULTITHREADED_BUILD pip install "
            "--force-reinstall "
            "--no-cache-dir --no-binary annoy annoy. Until then, query with --exact."
        )
    from annoy import AnnoyIndex

    return AnnoyIndex


def new_index() -> Any:
    return _annoy_class()(LOOK_SIZE, "euclidean")


def load_index(path: Path, items: int) -> Any:
    index = new_index()
    index.load(str(path))
    if index.get_n_items() != items:
        raise DamagedArchiveError(f"{path} holds {index.get_n_items()} items instead of {items}. Run: imgret check")
    return index


def group_rows(vectors: np.ndarray) -> np.ndarray:
    """Annoy's items, as one array: where each item's rows start, then those rows, then the hot rows.

    Equal vectors share an item, because duplicates ruin Annoy's recall.
    """
    mixer = np.random.default_rng(0).integers(1, 1 << 62, LOOK_SIZE)
    hashes = np.concatenate([vectors[at : at + CHUNK, LOOK] @ mixer for at in range(0, len(vectors), CHUNK)])
    hot = vectors[:, HEAT].any(1)
    cold = np.flatnonzero(~hot)
    cold = cold[np.argsort(hashes[cold], kind="stable")]
    starts = np.unique(hashes[cold], return_index=True)[1]
    return np.concatenate([[len(starts)], starts, [len(cold)], cold, np.flatnonzero(hot)]).astype("<i4")


@dataclass(frozen=True)
class Groups:
    starts: np.ndarray
    cold: np.ndarray
    hot: np.ndarray

    @classmethod
    def unpack(cls, packed: np.ndarray) -> "Groups":
        starts, rows = packed[1 : packed[0] + 2], packed[packed[0] + 2 :]
        return cls(starts, rows[: starts[-1]], rows[starts[-1] :])

    def rows(self, items: np.ndarray) -> np.ndarray:
        if len(self.starts) - 1 == len(self.cold):
            return self.cold[items]
        return np.concatenate(
            [self.cold[:0], *(self.cold[self.starts[item] : self.starts[item + 1]] for item in items)]
        )


def build_index(vectors: np.ndarray, groups: Groups, path: Path) -> IndexStats:
    rows = groups.cold[groups.starts[:-1]]
    if not len(rows):
        path.touch()
        return IndexStats(0, 0, 1.0)
    looks = vectors[rows, LOOK] * STEP
    index = new_index()
    index.set_seed(1)
    for item, look in enumerate(looks):
        index.add_item(item, look.tolist())
    index.build(TREES, 1)  # with one thread, the same tiles give the same file
    index.save(str(path))
    stats = _calibrate(index, looks)
    index.unload()
    return stats


def _calibrate(index: Any, looks: np.ndarray) -> IndexStats:
    """The least effort that finds the ten nearest. Annoy's own default finds three in four."""
    count = len(looks)
    if count * TREES <= 4 * MIN_SEARCH_K:
        return IndexStats(count, 2 * count * TREES, 1.0)
    trials = np.random.default_rng(0).choice(count, TRIAL_QUERIES, replace=False)
    # A stored point always lands in its own leaves. An example from outside does not, so step off it.
    queries = looks[trials] + np.random.default_rng(1).normal(0, 0.01, (TRIAL_QUERIES, LOOK_SIZE)).astype(np.float32)
    nearest = []
    for at in range(0, count, CHUNK):
        squares = np.vecdot(looks[at : at + CHUNK], looks[at : at + CHUNK]) - 2 * queries @ looks[at : at + CHUNK].T
        nearest.append(np.partition(squares, min(10, squares.shape[1] - 1), 1)[:, :11])
    limits = np.partition(np.hstack(nearest), 10, 1)[:, 10] + np.vecdot(queries, queries) + 1e-5
    search_k = MIN_SEARCH_K
    while True:
        found = (index.get_nns_by_vector(query.tolist(), 11, search_k, True)[1] for query in queries)
        recall = float(
            np.mean([(np.square(near[1:]) <= limit).sum() / 10 for near, limit in zip(found, limits, strict=True)])
        )
        if recall >= TARGET_RECALL or search_k >= count * TREES:
            return IndexStats(count, search_k, recall)
        search_k = int(search_k * 1.3)
