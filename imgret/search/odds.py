"""From distances to probabilities, and from those to a cut-off."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# The log odds fall by about this much where the distance grows by a factor of e. This and the
# next two were found by tuning on EuroSAT and UC Merced.
SLOPE = 10.0
# How far judgements may move the slope and the log odds, as standard deviations. People judge the
# hits that they are shown, which are no fair sample, so a few must not move them far.
SLOPE_STD = 1.5
OFFSET_STD = 0.6
# With this many judgements of each verdict, the log odds have half their variance.
FEW_PAIRS = 3
# Each judgement is scored by a ranker that has not seen it, in so many folds at most.
FOLDS = 10
# Where nothing is likely, the best F1 would be that of many long shots.
LEAST_CUT_OFF = 0.25
# The curve's tail is a guess, and over a million tiles it would add up to thousands of misses.
NEGLIGIBLE = 0.02
_NEWTON_STEPS = 20
_LEAST_DISTANCE = 1e-6

# Takes flags for the judgements that it may use, and gives the distances of the others.
HeldOut = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Odds:
    """A logistic curve in the logarithm of distance, which passes a half at `even`."""

    even: float
    slope: float = SLOPE

    def probabilities(self, distances: np.ndarray) -> np.ndarray:
        log_odds = self.slope * np.log(self.even / np.maximum(distances, _LEAST_DISTANCE))
        probabilities = _logistic(log_odds).astype(np.float32)
        return np.where(probabilities < NEGLIGIBLE, 0, probabilities)

    def distance_at(self, probability: float) -> float:
        return float(self.even * ((1 - probability) / probability) ** (1 / self.slope))

    def in_view_of(
        self, is_right: np.ndarray, held_out: HeldOut, offset_std: float = OFFSET_STD
    ) -> "Odds":
        """The likeliest curve near this one, given how each judgement would have been scored."""
        # Examples alone say nothing of where the wrong ones begin.
        pairs = min(is_right.sum(), (~is_right).sum())
        if not pairs:
            return self
        offset_std *= math.sqrt(pairs / (pairs + FEW_PAIRS))
        # The examples come first, so each fold leaves some of them; an only one is never held out.
        folds = np.arange(len(is_right)) % FOLDS
        if is_right.sum() == 1:
            folds[is_right] = -1
        distances = np.zeros(len(is_right))
        for fold in np.unique(folds[folds >= 0]):
            distances[folds == fold] = held_out(folds != fold)
        nearness = np.log(self.even / np.maximum(distances, _LEAST_DISTANCE))
        slope, offset = _fitted(nearness[folds >= 0], is_right[folds >= 0], self.slope, offset_std)
        return Odds(self.even * float(np.exp(offset / slope)), slope)


@dataclass(frozen=True)
class CutOff:
    """A `probability`, and the precision and recall to be expected of all that reach it.

    Either is None where there is nothing to take a share of.
    """

    probability: float
    precision: float | None
    recall: float | None

    @classmethod
    def at(cls, probability: float, probabilities: np.ndarray) -> "CutOff":
        passed = probabilities[probabilities >= probability].astype(float)
        total = float(probabilities.sum(dtype=float))
        return cls(
            probability=probability,
            precision=round(float(passed.mean()), 3) if len(passed) else None,
            recall=round(float(passed.sum() / total), 3) if total else None,
        )

    @classmethod
    def best(cls, probabilities: np.ndarray) -> "CutOff":
        """The one with the best F1 to be expected. It lies at half that F1."""
        descending = np.sort(probabilities)[::-1].astype(float)
        taken = np.arange(1, len(descending) + 1)
        best = np.max(2 * descending.cumsum() / (taken + descending.sum()), initial=0)
        return cls.at(max(round(float(best) / 2, 2), LEAST_CUT_OFF), probabilities)


def _fitted(
    nearness: np.ndarray, is_right: np.ndarray, slope: float, offset_std: float
) -> tuple[float, float]:
    """Logistic regression, by damped steps of Newton's method, with a prior on both numbers."""
    prior = np.array([slope, 0.0])
    precision = np.diag([SLOPE_STD**-2, offset_std**-2])
    design = np.c_[nearness, np.ones(len(nearness))]
    weights = prior.copy()
    for _ in range(_NEWTON_STEPS):
        expected = _logistic(design @ weights)
        gradient = design.T @ (is_right - expected) - precision @ (weights - prior)
        curvature = (design.T * expected * (1 - expected)) @ design + precision
        weights += np.linalg.solve(curvature, gradient) / 2
    return max(float(weights[0]), 1), float(weights[1])


def _logistic(log_odds: np.ndarray) -> np.ndarray:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)
