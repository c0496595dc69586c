"""Rare kinds among common ones, beside the usual recipe. Half the classes are rare at once."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import quality
from common import average_precision, run_parts, show

from imgret.search.rankers import ranker_for

# For each set: how many of a rare class are stored, and of a common one; and how many then ask.
COUNTS = {"eurosat": (12, 240, 20), "ucmerced": (6, 40, 10)}
DRAWS = 3
ROUNDS = 4
PER_ROUND = 10
# Gives the distances of stored vectors from examples and counter-examples.
Feedback = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def splits(name: str) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Flags for the chips that are stored, that ask, and that are of a rare class."""
    labels = quality.labels_of(name)
    few, many, asking = COUNTS[name]
    position = np.arange(len(labels)) - np.searchsorted(labels, labels)
    for draw in range(DRAWS):
        classes = np.random.default_rng(100 + draw).permutation(labels.max() + 1)
        for rare in (classes[::2], classes[1::2]):
            is_rare = np.isin(labels, rare)
            asks = (position >= many) & (position < many + asking)
            yield position < np.where(is_rare, few, many), asks, is_rare


def figures(name: str, vectors: quality.Vectors, feedback: Feedback) -> list[str]:
    """mAP of rare and of common classes, and the share of a rare one found in 40 judged hits."""
    labels = quality.labels_of(name)
    scores = defaultdict(list)
    for is_stored, asks, is_rare in splits(name):
        table = vectors(is_stored)
        stored = table[is_stored]
        for query in np.flatnonzero(asks):
            wanted = labels[is_stored] == labels[query]
            order = np.argsort(-stored @ table[query])
            scores["rare" if is_rare[query] else "common"].append(average_precision(wanted[order]))
            if not is_rare[query]:
                continue
            seen = order[:PER_ROUND]
            for _ in range(ROUNDS - 1):
                like = np.vstack([table[query], stored[seen[wanted[seen]]]])
                order = np.argsort(feedback(like, stored[seen[~wanted[seen]]], stored))
                seen = np.append(seen, order[~np.isin(order, seen)][:PER_ROUND])
            scores["found"].append(wanted[seen].sum() / wanted.sum())
    return [f"{np.mean(scores[part]):.3f}" for part in ("rare", "common", "found")]


def by_imgret(like: np.ndarray, unlike: np.ndarray, stored: np.ndarray) -> np.ndarray:
    return ranker_for(like, unlike, background=quality.background_of(stored)).distances(stored)


def by_rocchio(like: np.ndarray, unlike: np.ndarray, stored: np.ndarray) -> np.ndarray:
    """The usual feedback: toward the mean of the right ones, and less far from the wrong."""
    return -stored @ (like.mean(0) - (unlike.mean(0) / 2 if len(unlike) else 0))


HEADER = ["", "Rare mAP", "Common mAP", "Found in 40"]


def with_imgret() -> None:
    vectors = {name: quality.Described.of(name).vectors() for name in COUNTS}
    show(HEADER, [[name, *figures(name, vectors[name], by_imgret)] for name in COUNTS])


def usual_recipe() -> None:
    from recipe_quality import chip_vectors

    rows = []
    for name in COUNTS:
        table = chip_vectors(name, "dinov2")
        rows.append([name, *figures(name, lambda _, table=table: table, by_rocchio)])
    show(HEADER, rows)


if __name__ == "__main__":
    run_parts(__doc__, with_imgret, usual_recipe)
