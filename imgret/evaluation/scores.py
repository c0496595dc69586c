"""One system's scores: query by query, and summed up beside another system's."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from imgret.evaluation.measures import RECALL_LEVELS, Measures, Sweep
from imgret.evaluation.statistics import ROUNDING, Interval, interval, paired_p_value

# The measures that get a 95% interval.
MEASURES_WITH_INTERVALS = ("map", "P_10", "Rprec", "ndcg")


@dataclass(frozen=True, kw_only=True)
class QueryResult:
    """One query's measures. A TREC run's query has no label, and no count of hot pixels."""

    id: str
    group: str
    label: str | None
    hot_pixels: int | None
    measures: Measures

    def to_dict(self) -> dict[str, Any]:
        return {
            "query": self.id,
            "group": self.group,
            "label": self.label,
            "hot_pixels": self.hot_pixels,
            **self.measures,
        }


@dataclass(frozen=True)
class SetScores:
    """Precision, recall and F of a set of items, such as those within a threshold."""

    precision: float
    recall: float
    f: float

    @classmethod
    def from_measures(cls, measures: Measures) -> "SetScores":
        return cls(measures["set_P"], measures["set_recall"], measures["set_F"])

    def to_dict(self) -> dict[str, float]:
        return {"set_P": self.precision, "set_recall": self.recall, "set_F": self.f}


@dataclass(frozen=True)
class OperatingPoint:
    """A distance threshold, and what it scores on average."""

    threshold: float
    scores: SetScores

    def to_dict(self) -> dict[str, float]:
        return {"threshold": self.threshold, **self.scores.to_dict()}


@dataclass(frozen=True, eq=False)
class Curves:
    """Means over the queries.

    Attributes:
        interpolated_precision: The precision at each of `RECALL_LEVELS`.
        thresholds: Ascending distances. Chance has none.
        by_threshold: What each of those gives.
    """

    interpolated_precision: np.ndarray
    thresholds: np.ndarray
    by_threshold: Sweep

    def best_threshold(self) -> OperatingPoint | None:
        """The threshold with the highest mean F."""
        if not len(self.thresholds):
            return None
        swept = self.by_threshold
        tied = np.flatnonzero(swept.f >= swept.f.max() - ROUNDING)
        best = tied[len(tied) // 2]  # the middle of the best stretch is safer than its edge
        scores = SetScores(
            precision=float(swept.precision[best]),
            recall=float(swept.recall[best]),
            f=float(swept.f[best]),
        )
        return OperatingPoint(float(self.thresholds[best]), scores)

    def to_dict(self) -> dict[str, list[float]]:
        return {
            "recall_levels": RECALL_LEVELS.tolist(),
            "interpolated_precision": self.interpolated_precision.tolist(),
            "threshold": self.thresholds.tolist(),
            "precision": self.by_threshold.precision.tolist(),
            "recall": self.by_threshold.recall.tolist(),
            "F": self.by_threshold.f.tolist(),
            "false_positive_rate": self.by_threshold.false_positive_rate.tolist(),
        }


@dataclass(frozen=True)
class Difference:
    """A system's mAP less another's, with its 95% interval and the paired test's p."""

    map: float
    interval: Interval | None
    p: float

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, eq=False, kw_only=True)
class SystemResult:
    """One system's scores, summed up.

    Attributes:
        name: What tables call it.
        mean: The mean of each measure over the queries.
        intervals: The 95% intervals of the main means. With a single group, each is None.
        best_threshold: The threshold with the highest mean F. A baseline has none.
        curves: Precision against recall, by rank and by threshold.
        difference: How it differs from the first system, which itself has none.
    """

    name: str
    mean: Measures
    intervals: Mapping[str, Interval | None]
    best_threshold: OperatingPoint | None
    curves: Curves
    difference: Difference | None

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = {
            "name": self.name,
            "mean": dict(self.mean),
            "intervals": dict(self.intervals),
            "best_threshold": self.best_threshold.to_dict() if self.best_threshold else None,
            "curves": self.curves.to_dict(),
        }
        if self.difference:
            plain["difference"] = self.difference.to_dict()
        return plain


@dataclass(frozen=True, eq=False)
class Scores:
    """One system's result for each query, and its mean curves."""

    queries: Sequence[QueryResult]
    curves: Curves

    @cached_property
    def mean(self) -> Measures:
        table = np.array([list(query.measures.values()) for query in self.queries])
        return dict(zip(self.queries[0].measures, table.mean(axis=0).tolist(), strict=True))

    def by_query(self, measure: str) -> np.ndarray:
        """One measure's value for each query."""
        return np.array([query.measures[measure] for query in self.queries])

    def summary(self, name: str, reference: "Scores | None" = None) -> SystemResult:
        """Sum the scores up and, given a `reference` with the same queries, compare them."""
        intervals = {
            measure: interval(self.by_query(measure), self._groups)
            for measure in self.mean
            if measure in MEASURES_WITH_INTERVALS
        }
        return SystemResult(
            name=name,
            mean=self.mean,
            intervals=intervals,
            best_threshold=self.curves.best_threshold(),
            curves=self.curves,
            difference=self._difference_from(reference) if reference else None,
        )

    def _difference_from(self, reference: "Scores") -> Difference:
        gaps = self.by_query("map") - reference.by_query("map")
        return Difference(
            map=float(gaps.mean()),
            interval=interval(gaps, self._groups),
            p=paired_p_value(gaps, self._groups),
        )

    @cached_property
    def _groups(self) -> list[str]:
        return [query.group for query in self.queries]
