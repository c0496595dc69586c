"""How far a tile lies from a query's examples and counter-examples."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from imgret.errors import InputError
from imgret.metric.model import HEAT, LOOK, SIZE, unit

METRICS = ("euclidean", "manhattan", "cosine")
BLOCKS = {"heat": HEAT, "look": LOOK}
# How far a judgement carries, as a Euclidean distance in each block.
HEAT_REACH, LOOK_REACH = 8.0, 0.7
DOUBT = 0.1


def parse_weights(texts: Iterable[str]) -> dict[str, float]:
    weights = {}
    for text in texts:
        block, _, number = text.partition("=")
        try:
            weights[block.strip().lower()] = float(number)
        except ValueError:
            raise InputError(f"{text!r} is not a weight. Write heat=2 or look=0.5.") from None
    return weights


@dataclass(frozen=True)
class Yardstick:
    """A distance between vectors. A block's weight multiplies its coordinates."""

    metric: str = "euclidean"
    weights: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.metric not in METRICS:
            raise InputError(f"There is no metric {self.metric!r}. Use {', '.join(METRICS)}.")
        if not isinstance(self.weights, Mapping):
            raise InputError(f'{self.weights!r} is not a table of weights. Write {{"heat": 2}}.')
        for block, weight in self.weights.items():
            if block not in BLOCKS or not 0 <= weight < math.inf:
                raise InputError(
                    f"{block}={weight} is not a weight. Write heat=2 or look=0.5, with a number from 0 up."
                )
        if not any(self.weights.get(block, 1) for block in BLOCKS):
            raise InputError("With both weights at 0, every tile is as near as any other. Raise one.")

    @property
    def plain(self) -> bool:
        """Whether this is the distance that Annoy knows."""
        return self.metric == "euclidean" and self._scale is None

    @cached_property
    def _scale(self) -> np.ndarray | None:
        scale = np.ones(SIZE, np.float32)
        for block, weight in self.weights.items():
            scale[BLOCKS[block]] = weight
        return None if (scale == 1).all() else scale

    def prepared(self, vectors: np.ndarray) -> np.ndarray:
        vectors = vectors if self._scale is None else vectors * self._scale
        return unit(vectors) if self.metric == "cosine" else vectors

    def between(self, examples: np.ndarray, vectors: np.ndarray, *, precise: bool = False) -> np.ndarray:
        """(examples, vectors) distances between prepared vectors. Unless `precise`, near zero they are good to 0.01."""
        if self.metric == "manhattan":
            return np.stack([np.abs(vectors - example).sum(1) for example in examples])
        if precise:
            squares = np.stack([np.vecdot(gap := vectors - example, gap) for example in examples])
        else:
            squares = (-2 * examples) @ vectors.T
            squares += np.vecdot(vectors, vectors)
            squares += np.vecdot(examples, examples)[:, None]
            np.maximum(squares, 0, out=squares)
        return squares / 2 if self.metric == "cosine" else np.sqrt(squares, out=squares)

    def likeness(self, examples: np.ndarray, vectors: np.ndarray, *, precise: bool = False) -> np.ndarray:
        """(examples, vectors): 1 for being as hot, and twice that for looking alike too."""
        nearness = []
        for block, reach in ((HEAT, HEAT_REACH), (LOOK, LOOK_REACH)):
            gaps = self.between(examples[:, block], vectors[:, block], precise=precise)
            if self.metric == "manhattan":
                gaps /= math.sqrt(examples[:, block].shape[1] * 2 / math.pi)  # what it is to the Euclidean, on average
            gaps *= (2 if self.metric == "cosine" else gaps) * np.float32(-1 / reach**2)
            nearness.append(np.exp(np.maximum(gaps, -60, out=gaps), out=gaps))
        return nearness[0] * (1 + nearness[1])


@dataclass(frozen=True)
class Probe:
    """Examples and counter-examples, each (n, SIZE)."""

    like: np.ndarray
    unlike: np.ndarray
    yardstick: Yardstick = field(default_factory=Yardstick)

    @cached_property
    def _examples(self) -> np.ndarray:
        examples = self.yardstick.prepared(np.concatenate([self.like, self.unlike]))
        hot = np.count_nonzero(examples[:, HEAT], axis=1) > 0
        if hot[: len(self.like)].all() and hot[len(self.like) :].any():
            # Marking fires wrong must not put cold ground ahead of lava, so "cold" is one more counter-example.
            examples = np.vstack([examples, np.zeros((1, SIZE), np.float32)])
        return examples

    @property
    def single(self) -> bool:
        return len(self._examples) == 1

    @cached_property
    def _votes(self) -> np.ndarray:
        likeness = self.yardstick.likeness(self._examples, self._examples, precise=True)
        targets = np.repeat([1, -1, -2], [len(self.like), len(self.unlike), 1])[: len(self._examples)]
        return np.linalg.lstsq(likeness + DOUBT * np.eye(len(targets)), targets, rcond=None)[0].astype(np.float32)

    def distances(self, vectors: np.ndarray, *, precise: bool = False) -> np.ndarray:
        """With one example, the distance to it.

        With more, a kernel regression predicts +1 at examples and -1 at counter-examples, and the distance is
        exp(-2 * prediction): about 0.15 at an example, 1 far from all of them, and 6 at a counter-example.
        """
        vectors = self.yardstick.prepared(vectors)
        if self.single:
            return self.yardstick.between(self._examples, vectors, precise=precise)[0]
        return np.exp(-2 * (self._votes @ self.yardstick.likeness(self._examples, vectors, precise=precise)))

    def shares(self, vectors: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each distance split into heat and look. They add up as the metric adds: in squares, if it is Euclidean."""
        gaps = np.abs(self.yardstick.prepared(vectors) - self._examples[: len(self.like), None])
        gaps = gaps if self.yardstick.metric == "manhattan" else gaps * gaps
        heat, total = gaps[..., HEAT].sum(-1), gaps.sum(-1)
        nearest = total.argmin(0), np.arange(len(vectors))
        share = heat[nearest] / np.maximum(total[nearest], 1e-12)
        power = 0.5 if self.yardstick.metric == "euclidean" else 1
        return distances * share**power, distances * (1 - share).clip(0) ** power
