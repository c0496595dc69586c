"""Rankers: how far each tile lies from a query's examples and counter-examples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from imgret.metric.model import HEAT, SIZE
from imgret.search.distance import Distance

# The ridge of the kernel regression: how much one judgement is doubted.
DOUBT = 0.1
# What the regression is fitted to give.
AT_EXAMPLE = 1
AT_COUNTER_EXAMPLE = -1
AT_COLD_GROUND = -2
# Turns a prediction into a positive distance that reads like one from a single example.
STEEPNESS = 2


class Ranker(Protocol):
    """All that a search, a watch or an evaluation needs of a query. Vectors are (n, SIZE)."""

    @property
    def like(self) -> np.ndarray:
        """The examples' vectors."""

    @property
    def unlike(self) -> np.ndarray:
        """The counter-examples' vectors."""

    @property
    def distance(self) -> Distance:
        """How two vectors are compared."""

    @property
    def centre(self) -> np.ndarray | None:
        """The one vector that this ranks by plain Euclidean distance from, if there is one."""

    def distances(self, vectors: np.ndarray, *, precise: bool = False) -> np.ndarray:
        """Lower is better. Unless `precise`, distances near zero are good to 0.01."""


def ranker_for(
    like: np.ndarray, unlike: np.ndarray | None = None, distance: Distance | None = None
) -> Ranker:
    """The ranker for (n, SIZE) examples and counter-examples."""
    distance = distance or Distance()
    if unlike is None:
        unlike = like[:0]
    if len(like) == 1 and not len(unlike):
        return OneExample(like, distance)
    return KernelRegression(like, unlike, distance)


def heat_and_look(
    ranker: Ranker, vectors: np.ndarray, distances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A ranker's distances, each split as the gap to the nearest example is."""
    distance = ranker.distance
    share = distance.heat_share(distance.prepared(ranker.like), distance.prepared(vectors))
    return distance.split(distances, share)


@dataclass(frozen=True)
class OneExample:
    """The distance to one example."""

    like: np.ndarray
    distance: Distance

    @property
    def unlike(self) -> np.ndarray:
        return self.like[:0]

    @property
    def centre(self) -> np.ndarray | None:
        return self.like[0] if self.distance.is_plain else None

    def distances(self, vectors: np.ndarray, *, precise: bool = False) -> np.ndarray:
        example = self.distance.prepared(self.like)
        return self.distance.between(example, self.distance.prepared(vectors), precise=precise)[0]


@dataclass(frozen=True)
class KernelRegression:
    """A regression that predicts +1 at examples and -1 at counter-examples.

    The distance is exp(-2 * prediction): about 0.15 at an example, 1 far from all of them, and 6
    at a counter-example.
    """

    like: np.ndarray
    unlike: np.ndarray
    distance: Distance

    @property
    def centre(self) -> None:
        return None

    def distances(self, vectors: np.ndarray, *, precise: bool = False) -> np.ndarray:
        judged, votes = self._fit
        likeness = self.distance.likeness(judged, self.distance.prepared(vectors), precise=precise)
        return np.exp(-STEEPNESS * (votes @ likeness))

    @cached_property
    def _fit(self) -> tuple[np.ndarray, np.ndarray]:
        """The judged vectors, and the vote of each."""
        judged = self.distance.prepared(np.concatenate([self.like, self.unlike]))
        targets = [AT_EXAMPLE] * len(self.like) + [AT_COUNTER_EXAMPLE] * len(self.unlike)
        hot = np.count_nonzero(judged[:, HEAT], axis=1) > 0
        if hot[: len(self.like)].all() and hot[len(self.like) :].any():
            # Marking fires wrong must not put cold ground ahead of lava.
            judged = np.vstack([judged, np.zeros((1, SIZE), np.float32)])
            targets.append(AT_COLD_GROUND)
        kernel = self.distance.likeness(judged, judged, precise=True)
        votes = np.linalg.lstsq(kernel + DOUBT * np.eye(len(targets)), targets, rcond=None)[0]
        return judged, votes.astype(np.float32)
