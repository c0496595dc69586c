"""Ranking quality on the chip sets. The same lines score imgret's vectors and the recipe's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from common import DATA, WORK, average_precision

import imgret
from imgret.features.descriptors import Block, decode
from imgret.metric.fit import Recipe, fit_metric
from imgret.metric.model import BACKGROUND, LOOK, STEP
from imgret.search.rankers import ranker_for
from imgret.tiles.record import blank_tiles

# Given which chips are in the archive, a vector for every chip.
Vectors = Callable[[np.ndarray], np.ndarray]
RARE, COMMON, JUDGED = 12, 270, 20


def chip_files(name: str) -> list[Path]:
    return sorted((DATA / name).glob("*/*.*"))


def labels_of(name: str) -> np.ndarray:
    return np.unique([path.parent.name for path in chip_files(name)], return_inverse=True)[1]


@dataclass(frozen=True)
class Described:
    """The descriptors of a chip set, in the order of the files' names."""

    values: np.ndarray
    blocks: tuple[Block, ...]

    @classmethod
    def of(cls, name: str, features: str = "resnet18") -> "Described":
        """From an archive of the whole set. Only its descriptors are used, never its fit."""
        folder = WORK / f"{name}-{features}"
        imgret.ingest(DATA / name, folder, chips=True, features=features)
        snapshot = imgret.Archive.open(folder).snapshot()
        serials = {scene.key: scene.serial for scene in snapshot.scenes}
        keys = snapshot.catalogue.sources.keys()
        rows = np.concatenate(
            [snapshot.rows_of(serials[keys[str(path)]]) for path in chip_files(name)]
        )
        return cls(
            decode(snapshot.settings.blocks, snapshot.descriptors(rows)), snapshot.settings.blocks
        )

    def without(self, name: str) -> "Described":
        return replace(
            self, blocks=tuple(replace(b, weight=0) if name in b.name else b for b in self.blocks)
        )

    def vectors(self, recipe: Recipe | None = None) -> Vectors:
        def fitted(inside: np.ndarray) -> np.ndarray:
            sample = self.values[np.random.default_rng(0).permutation(np.flatnonzero(inside))]
            metric = fit_metric(sample, self.blocks, 2.0 * np.arange(len(sample))[:, None], recipe)
            return metric.vectors(self.values, blank_tiles(len(self.values)))[0] * STEP

        return fitted


def background_of(stored: np.ndarray) -> np.ndarray:
    """As the metric that `Described.vectors` fits to them would have it."""
    return np.random.default_rng(0).permutation(stored)[:BACKGROUND, LOOK]


def common_classes(vectors: Vectors, labels: np.ndarray, split: int = 0) -> tuple[float, float]:
    """mAP and P@10. Every fifth file is a query, kept out of the archive and the fit."""
    inside = np.arange(len(labels)) % 5 != split
    table = vectors(inside)
    relevant = (
        labels[inside][np.argsort(-table[~inside] @ table[inside].T)] == labels[~inside, None]
    )
    return float(np.mean([average_precision(row) for row in relevant])), float(
        relevant[:, :10].mean()
    )


def rare_class(
    vectors: Vectors,
    labels: np.ndarray,
    starts: tuple[int, ...] = (0, 330, 660),
    *,
    feedback: bool = False,
) -> np.ndarray:
    """mAP; with `feedback` also after 20 judged hits, over the whole ranking and over the rest.

    Twelve files make a noisy sample, so each class is drawn from several `starts` in name order.
    """
    position = np.arange(len(labels)) - np.searchsorted(labels, labels)
    scores = []
    for start in starts:
        for rare in np.unique(labels):
            inside = (position >= start) & (
                position < start + np.where(labels == rare, RARE, COMMON)
            )
            table, wanted = vectors(inside), labels[inside] == rare
            archive, queries = table[inside], table[~inside & (labels == rare)]
            orders = np.argsort(-queries @ archive.T)
            scores.append([np.mean([average_precision(wanted[order]) for order in orders])])
            if feedback:
                after = [
                    _after_feedback(query, order[:JUDGED], archive, wanted)
                    for query, order in zip(queries[::5], orders[::5], strict=True)
                ]
                scores[-1] += np.nanmean(after, 0).tolist()
    return np.nanmean(scores, 0)


def _after_feedback(
    query: np.ndarray, judged: np.ndarray, archive: np.ndarray, wanted: np.ndarray
) -> tuple[float, float]:
    like = np.vstack([query, archive[judged[wanted[judged]]]])
    ranker = ranker_for(like, archive[judged[~wanted[judged]]], background=background_of(archive))
    order = np.argsort(ranker.distances(archive))
    rest = wanted[order[~np.isin(order, judged)]]
    return average_precision(wanted[order]), average_precision(rest) if rest.any() else np.nan
