"""The distance between two vectors, as the options `metric` and `weight` define it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imgret.metric.model import HEAT, LOOK, SIZE, unit

BLOCKS = {"heat": HEAT, "look": LOOK}
# How far a judgement carries, as a Euclidean distance in each block: across all kinds of heat
# but not to cold ground, and across one kind of ground.
HEAT_REACH = 8.0
LOOK_REACH = 0.7
# Below this the exponential gives denormal numbers, which are many times slower to work with.
LEAST_EXPONENT = -60


@dataclass(frozen=True)
class Distance:
    """A "euclidean", "manhattan" or "cosine" distance. A block's weight scales its coordinates."""

    kind: str = "euclidean"
    weights: Mapping[str, float] | None = None

    @property
    def is_plain(self) -> bool:
        """Whether this is the distance that Annoy knows."""
        return self.kind == "euclidean" and self._scale is None

    @cached_property
    def _scale(self) -> np.ndarray | None:
        if all(weight == 1 for weight in (self.weights or {}).values()):
            return None
        scale = np.ones(SIZE, np.float32)
        for block, weight in (self.weights or {}).items():
            scale[BLOCKS[block]] = weight
        return scale

    def prepared(self, vectors: np.ndarray) -> np.ndarray:
        """Vectors as `between` and `likeness` take them."""
        if self._scale is not None:
            vectors = vectors * self._scale
        return unit(vectors) if self.kind == "cosine" else vectors

    def between(
        self, examples: np.ndarray, vectors: np.ndarray, *, precise: bool = False
    ) -> np.ndarray:
        """(examples, vectors) distances. Unless `precise`, those near zero are good to 0.01."""
        if self.kind == "manhattan":
            return np.stack([np.abs(vectors - example).sum(1) for example in examples])
        if precise:
            gaps = (vectors - example for example in examples)
            squares = np.stack([np.vecdot(gap, gap) for gap in gaps])
        else:
            squares = (-2 * examples) @ vectors.T
            squares += np.vecdot(vectors, vectors)
            squares += np.vecdot(examples, examples)[:, None]
            np.maximum(squares, 0, out=squares)
        if self.kind == "cosine":
            return squares / 2  # between unit vectors, this is one less the cosine
        return np.sqrt(squares, out=squares)

    def likeness(
        self, examples: np.ndarray, vectors: np.ndarray, *, precise: bool = False
    ) -> np.ndarray:
        """(examples, vectors): 1 for being as hot, and twice that for looking alike too."""
        as_hot = self._gaussian(examples[:, HEAT], vectors[:, HEAT], HEAT_REACH, precise)
        alike = self._gaussian(examples[:, LOOK], vectors[:, LOOK], LOOK_REACH, precise)
        return as_hot * (1 + alike)

    def _gaussian(
        self, examples: np.ndarray, vectors: np.ndarray, reach: float, precise: bool
    ) -> np.ndarray:
        """exp(-(d / reach)²), where d is the Euclidean distance that this one stands for."""
        exponent = self.between(examples, vectors, precise=precise)
        if self.kind == "manhattan":
            manhattan_per_euclidean = math.sqrt(examples.shape[1] * 2 / math.pi)  # on average
            exponent /= manhattan_per_euclidean
        to_squares = 2 if self.kind == "cosine" else exponent
        exponent *= to_squares * np.float32(-1 / reach**2)
        np.maximum(exponent, LEAST_EXPONENT, out=exponent)
        return np.exp(exponent, out=exponent)

    def heat_share(self, examples: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """The share of each vector's gap to its nearest example that is due to heat."""
        gaps = np.abs(vectors - examples[:, None])
        if self.kind != "manhattan":
            gaps = gaps * gaps
        heat = gaps[..., HEAT].sum(-1)
        total = gaps.sum(-1)
        nearest = total.argmin(0), np.arange(len(vectors))
        return heat[nearest] / np.maximum(total[nearest], 1e-12)

    def split(self, distances: np.ndarray, share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Two parts of each distance. They add up as it does: in squares, if it is Euclidean."""
        power = 0.5 if self.kind == "euclidean" else 1
        return distances * share**power, distances * (1 - share).clip(0) ** power
