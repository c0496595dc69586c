"""The distance between two vectors, as the options `metric` and `weight` define it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imgret.metric.model import HEAT, LOOK, SIZE, unit

BLOCKS = {"heat": HEAT, "look": LOOK}
# How far a judgement carries, as Euclidean distances: a part of it across all kinds of heat but not
# to cold ground, and the rest across one kind of ground with one kind of heat.
HEAT_REACH = 8.0
KIND_REACH = 0.7
# This share of the rest goes by ground alone, so that tiles of unlike heat still have an order.
SETTING_SHARE = 0.25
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

    @property
    def keeps_looks(self) -> bool:
        """Whether looks are compared as the metric made them."""
        return self.kind == "euclidean" and (self.weights or {}).get("look", 1) == 1

    def weighs(self, block: str) -> bool:
        return (self.weights or {}).get(block, 1) > 0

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
        """(examples, vectors): 1 for being as hot, and twice that for being of the same kind."""
        heat = self.squares(examples[:, HEAT], vectors[:, HEAT], precise=precise)
        look = self.squares(examples[:, LOOK], vectors[:, LOOK], precise=precise)
        same_heat = _gaussian(heat.copy(), KIND_REACH)
        alike = _gaussian(look, KIND_REACH) * (SETTING_SHARE + (1 - SETTING_SHARE) * same_heat)
        return _gaussian(heat, HEAT_REACH) * (1 + alike)

    def squares(
        self, examples: np.ndarray, vectors: np.ndarray, *, precise: bool = False
    ) -> np.ndarray:
        """The squares of the Euclidean distances that these ones stand for."""
        distances = self.between(examples, vectors, precise=precise)
        if self.kind == "manhattan":
            manhattan_per_euclidean = math.sqrt(examples.shape[1] * 2 / math.pi)  # on average
            distances /= manhattan_per_euclidean
        distances *= 2 if self.kind == "cosine" else distances
        return distances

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


def _gaussian(squares: np.ndarray, reach: float) -> np.ndarray:
    """exp(-squares / reach²), in place."""
    squares *= np.float32(-1 / reach**2)
    np.maximum(squares, LEAST_EXPONENT, out=squares)
    return np.exp(squares, out=squares)
