"""Rankers: how far each tile lies from a query's examples and counter-examples."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from imgret.heat.block import LIKELY_PRESENCE, PRESENCE_WEIGHT, as_example, is_sure, same_in_tile
from imgret.metric.model import HEAT, LOOK, SIZE
from imgret.search.distance import Distance
from imgret.search.kinds import KindOfGround
from imgret.search.regression import as_distances

# The ridge of the kernel regression: how much one judgement is doubted.
DOUBT = 0.1
# What the regression is fitted to give.
AT_EXAMPLE = 1
AT_COUNTER_EXAMPLE = -1
AT_COLD_GROUND = -2
# Looks this near are those of one picture, but for rounding and resampling.
SAME_LOOK = 0.1

# Among heat, a counter-example rules out a ball round itself. Its radius is a share of the distance
# from the examples, and the share itself grows with that distance, at this rate up to this limit.
# So a far one stands for its whole kind, and one among the best hits, which may be a slip, for
# little but itself.
REACH_RATE = 0.5
MAX_REACH = 0.8
# More than the error of a quick distance.
LEAST_RADIUS = 0.03
# In those distances heat counts this much: one fire has parts of every size, but one setting.
HEAT_IN_REACH = 0.25
_REACH_SCALE = np.ones(SIZE, np.float32)
_REACH_SCALE[HEAT] = HEAT_IN_REACH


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
    like: np.ndarray,
    unlike: np.ndarray | None = None,
    distance: Distance | None = None,
    background: np.ndarray | None = None,
) -> Ranker:
    """The ranker for (n, SIZE) examples and counter-examples.

    With the looks of a metric's `background`, mostly cold examples are set against ordinary ground.
    """
    distance = distance or Distance()
    if unlike is None:
        unlike = like[:0]
    if not like[:, LOOK].any():
        distance = replace(distance, weights={**(distance.weights or {}), "look": 0})
    if len(like) == 1 and not len(unlike):
        return OneExample(like, distance)
    return regression_for(like, unlike, distance, background)


def regression_for(
    like: np.ndarray, unlike: np.ndarray, distance: Distance, background: np.ndarray | None
) -> Ranker:
    """As `ranker_for`, on the scale of several examples even if there is only one."""
    hot_share = is_sure(as_example(like[:, HEAT])).mean() if distance.weighs("heat") else 0
    if background is not None and hot_share < 0.5 and distance.keeps_looks:
        return KindOfGround(like, unlike, distance, background)
    if len(unlike) and seek_heat(like) and distance.weighs("heat"):
        return HeatWithExceptions(like, unlike, distance)
    return KernelRegression(like, unlike, distance)


def sought(examples: np.ndarray) -> np.ndarray:
    """The vectors that a search starts from: the examples, with their heat beyond doubt."""
    return np.hstack([examples[:, LOOK], as_example(examples[:, HEAT])])


def seek_heat(examples: np.ndarray) -> bool:
    """Whether every example is one of heat, however faint."""
    return bool(is_sure(as_example(examples[:, HEAT])).all())


def _twins_raised(examples: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The tile that a hot example was cut from gets the heat that is sought, so that it is found.

    Its own is more doubtful than that, or belongs to an object that the example shows a part of.
    """
    hot_examples = examples[examples[:, HEAT.start] > 0]
    if not len(hot_examples):
        return vectors
    hot = np.flatnonzero(vectors[:, HEAT.start])
    looks = Distance().between(hot_examples[:, LOOK], vectors[hot, LOOK])
    alike, positions = np.nonzero(looks < SAME_LOOK)
    if not len(alike):
        return vectors
    rows = hot[positions]
    heat = hot_examples[alike, HEAT]
    twins = same_in_tile(heat, vectors[rows, HEAT])
    vectors = vectors.copy()
    vectors[rows[twins], HEAT] = as_example(heat[twins])
    return vectors


def heat_and_look(
    ranker: Ranker, vectors: np.ndarray, distances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A ranker's distances, each split as the gap to the nearest example is."""
    distance = ranker.distance
    examples = distance.prepared(sought(ranker.like))
    share = distance.heat_share(examples, distance.prepared(_twins_raised(ranker.like, vectors)))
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
        return sought(self.like)[0] if self.distance.is_plain else None

    def distances(self, vectors: np.ndarray, *, precise: bool = False) -> np.ndarray:
        vectors = self.distance.prepared(_twins_raised(self.like, vectors))
        return self.distance.between(self._example, vectors, precise=precise)[0]

    @cached_property
    def _example(self) -> np.ndarray:
        return self.distance.prepared(sought(self.like))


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
        return as_distances(self.predict(_twins_raised(self.like, vectors), precise))

    def predict(self, vectors: np.ndarray, precise: bool) -> np.ndarray:
        judged, votes = self._fit
        likeness = self.distance.likeness(judged, self.distance.prepared(vectors), precise=precise)
        return np.asarray(votes @ likeness)

    @cached_property
    def _fit(self) -> tuple[np.ndarray, np.ndarray]:
        """The judged vectors, and the vote of each."""
        judged = self.distance.prepared(np.concatenate([sought(self.like), self.unlike]))
        targets = [AT_EXAMPLE] * len(self.like) + [AT_COUNTER_EXAMPLE] * len(self.unlike)
        kernel = self.distance.likeness(judged, judged, precise=True)
        votes = np.linalg.lstsq(kernel + DOUBT * np.eye(len(targets)), targets, rcond=None)[0]
        return judged, votes.astype(np.float32)


@dataclass(frozen=True)
class HeatWithExceptions:
    """The regression of hot examples alone, less what lies round each counter-example.

    Fitted together, counter-examples would count against heat as such.
    """

    like: np.ndarray
    unlike: np.ndarray
    distance: Distance

    @property
    def centre(self) -> None:
        return None

    def distances(self, vectors: np.ndarray, *, precise: bool = False) -> np.ndarray:
        vectors = _twins_raised(self.like, vectors)
        prediction = self._regression.predict(vectors, precise)
        counters, squared_radii = self._balls
        squares = self._squares(counters, self._for_reach(vectors), precise)
        depth = 1 - (squares / squared_radii).min(0)
        prediction += (AT_COUNTER_EXAMPLE - prediction) * np.square(depth.clip(0))
        if self.unlike[:, HEAT].any():
            # Marking fires wrong must not put cold ground ahead of any heat.
            coldness = 1 - vectors[:, HEAT.start] / (LIKELY_PRESENCE * PRESENCE_WEIGHT)
            prediction += AT_COLD_GROUND * coldness.clip(0)
        return as_distances(prediction)

    @cached_property
    def _regression(self) -> KernelRegression:
        return KernelRegression(self.like, self.like[:0], self.distance)

    @cached_property
    def _balls(self) -> tuple[np.ndarray, np.ndarray]:
        """Their centres, and a column of their squared radii."""
        counters = self._for_reach(self.unlike)
        examples = self._for_reach(sought(self.like))
        gaps = np.sqrt(self._squares(counters, examples, True).min(1))
        radii = LEAST_RADIUS + gaps * np.minimum(REACH_RATE * gaps, MAX_REACH)
        return counters, np.square(radii)[:, None]

    def _squares(self, counters: np.ndarray, vectors: np.ndarray, precise: bool) -> np.ndarray:
        """A counter-example that has no look is compared by its heat alone."""
        squares = self.distance.squares(counters, vectors, precise=precise)
        bare = ~counters[:, LOOK].any(1)
        if bare.any():
            heat = counters[bare, HEAT], vectors[:, HEAT]
            squares[bare] = self.distance.squares(*heat, precise=precise)
        return squares

    def _for_reach(self, vectors: np.ndarray) -> np.ndarray:
        return self.distance.prepared(vectors * _REACH_SCALE)
