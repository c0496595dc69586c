"""How far several assessors agree, and what the system scores under each."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from imgret.errors import InputError
from imgret.evaluation.grades import majority
from imgret.evaluation.ground_truth import GroundTruth
from imgret.evaluation.measures import Confusion, Measures, set_f, set_precision, set_recall
from imgret.evaluation.scores import SetScores
from imgret.evaluation.scoring import score_system
from imgret.evaluation.statistics import kappa
from imgret.evaluation.systems import System


@dataclass(frozen=True)
class Agreement:
    """Cohen's kappa of two assessors, over the `items` that both judged."""

    assessors: tuple[str, str]
    items: int
    kappa: float | None

    def to_dict(self) -> dict[str, Any]:
        return {"assessors": list(self.assessors), "items": self.items, "kappa": self.kappa}


@dataclass(frozen=True)
class AssessorStudy:
    """Assessors compared, over all labels.

    Attributes:
        agreement: One for each pair of assessors.
        ceiling: Each assessor, scored against the majority of the others.
        means: The system's mean measures under the "majority", and under each assessor.
    """

    agreement: Sequence[Agreement]
    ceiling: Mapping[str, SetScores]
    means: Mapping[str, Measures]

    def to_dict(self) -> dict[str, Any]:
        return {
            "agreement": [pair.to_dict() for pair in self.agreement],
            "ceiling": {name: scores.to_dict() for name, scores in self.ceiling.items()},
            "scores": {name: dict(mean) for name, mean in self.means.items()},
        }


def compare_assessors(
    truth: GroundTruth, system: System, cutoffs: Sequence[int], under_majority: Measures
) -> AssessorStudy:
    """Compare two or more assessors, given what the system has scored `under_majority`."""
    means = {"majority": under_majority}
    for name in truth.assessors:
        with suppress(InputError):  # this one marked too little to ask anything
            means[name] = score_system(truth.topics(name), system, cutoffs).mean
    grades = {
        name: np.concatenate([label.grades[name] for label in truth.labels])
        for name in truth.assessors
    }
    return AssessorStudy(
        agreement=[_agreement(first, second, grades) for first, second in combinations(grades, 2)],
        ceiling={name: _against_the_others(name, grades) for name in grades},
        means=means,
    )


def _agreement(first: str, second: str, grades: Mapping[str, np.ndarray]) -> Agreement:
    by_first, by_second = _relevance_where_both_judged(grades[first], grades[second])
    return Agreement((first, second), items=len(by_first), kappa=kappa(by_first, by_second))


def _against_the_others(name: str, grades: Mapping[str, np.ndarray]) -> SetScores:
    others = majority([theirs for other, theirs in grades.items() if other != name])
    said, true = _relevance_where_both_judged(grades[name], others)
    counts = Confusion(
        tp=int((said & true).sum()),
        fp=int((said & ~true).sum()),
        fn=int((~said & true).sum()),
        tn=int((~said & ~true).sum()),
    )
    return SetScores(set_precision(counts), set_recall(counts), set_f(counts))


def _relevance_where_both_judged(
    first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    both = ~np.isnan(first) & ~np.isnan(second)
    return first[both] > 0, second[both] > 0
