"""From evidence to the chance that a region is heat."""

import numpy as np

from imgret.heat.coefficients import INTERCEPT, WEIGHTS
from imgret.heat.evidence import Evidence

# Objects at or above this confidence count as hot.
LIKELY = 0.5
# Below this a region is ordinary ground. Candidates between the two only rank above cold ground.
FLOOR = 0.05


def confidence_of(evidence: Evidence) -> np.ndarray:
    """A logistic model. The terms are added one by one, so that rounding is the same anywhere."""
    log_odds = np.full(len(evidence.grain), INTERCEPT)
    for name, weight in WEIGHTS.items():
        log_odds += weight * getattr(evidence, name)
    return np.asarray(1 / (1 + np.exp(-log_odds)))


def log_odds_of(confidence: np.ndarray | float) -> np.ndarray:
    # Half precision, in which confidence is stored, cannot come nearer to 1.
    chance = np.clip(np.asarray(confidence, float), 0.0005, 0.9995)
    return np.asarray(np.log(chance / (1 - chance)))
