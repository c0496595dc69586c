"""A regression over unit vectors that predicts 1 for one kind of thing, and 0 for all else.

It is a Gaussian process with the kernel (exp(cosine) - 1) / (e - 1). The kernel's linear part is
one vector of slopes, and its curved part is kept only round the `centres`. So any number of points
can stand for ordinary ground, at no cost to a search.
"""

import math
from dataclasses import dataclass

import numpy as np

# Turns a prediction into a positive distance: 0.14 at 1, and 1 at 0.
STEEPNESS = 2
# Keeps the equations solvable where two centres are the same.
_JITTER = 1e-4


@dataclass(frozen=True)
class Evidence:
    """Some vectors, what should be predicted for them, and the variance of the doubt."""

    vectors: np.ndarray
    target: float | np.ndarray
    doubt: float


@dataclass(frozen=True)
class Regression:
    slopes: np.ndarray
    centres: np.ndarray
    votes: np.ndarray

    @classmethod
    def fit(cls, judged: list[Evidence], background: Evidence) -> "Regression":
        centres = np.concatenate([part.vectors for part in judged]).astype(float)
        parts = [*judged, background]
        vectors = np.concatenate([part.vectors for part in parts]).astype(float)
        targets = np.concatenate([np.broadcast_to(p.target, len(p.vectors)) for p in parts])
        doubts = np.repeat([part.doubt for part in parts], [len(part.vectors) for part in parts])

        size = centres.shape[1]
        basis = np.hstack([vectors, _curved(vectors @ centres.T)])
        penalty = np.eye(basis.shape[1])
        penalty[size:, size:] = _curved(centres @ centres.T) + _JITTER * np.eye(len(centres))
        weighed = basis.T / doubts
        solution = np.linalg.solve(weighed @ basis + (math.e - 1) * penalty, weighed @ targets)
        slopes, votes = np.split(solution.astype(np.float32), [size])
        return cls(slopes, centres.astype(np.float32), votes)

    def cosines(self, vectors: np.ndarray) -> np.ndarray:
        """(centres, vectors)."""
        return np.asarray(self.centres @ vectors.T)

    def predict(self, vectors: np.ndarray, cosines: np.ndarray | None = None) -> np.ndarray:
        if cosines is None:
            cosines = self.cosines(vectors)
        return np.asarray(vectors @ self.slopes + self.votes @ _curved(cosines))


def as_distances(predictions: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-STEEPNESS * predictions))


def as_predictions(distances: np.ndarray) -> np.ndarray:
    return np.asarray(-np.log(distances) / STEEPNESS)


def _curved(cosines: np.ndarray) -> np.ndarray:
    """What the exponential has beyond its first two terms."""
    curved = np.exp(cosines)
    curved -= cosines
    curved -= 1
    return curved
