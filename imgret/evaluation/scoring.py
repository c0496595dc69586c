"""One system's scores over a set of queries."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from imgret.errors import InputError
from imgret.evaluation.measures import RECALL_LEVELS, Outcome, chance, measure, outcome_of, sweep
from imgret.evaluation.protocol import Query, Task
from imgret.evaluation.statistics import interval, paired_p_value
from imgret.evaluation.systems import System

SWEEP_STEPS = 200
SWEEP_SAMPLE = 64


@dataclass(frozen=True)
class Asked:
    """A query as results name it."""

    query: str
    group: str
    label: str | None = None
    hot_pixels: int | None = None


@dataclass(frozen=True)
class Scores:
    """`curve` is the mean precision at each recall level; `swept`, the mean of `sweep` at `thresholds`."""

    asked: list[Asked]
    values: list[dict[str, float]]
    curve: np.ndarray
    thresholds: np.ndarray
    swept: np.ndarray

    def column(self, name: str) -> np.ndarray:
        return np.array([values[name] for values in self.values])

    @property
    def groups(self) -> list[str]:
        return [asked.group for asked in self.asked]

    @property
    def mean(self) -> dict[str, float]:
        table = np.array([list(values.values()) for values in self.values])
        return dict(zip(self.values[0], table.mean(0).tolist(), strict=True))

    @property
    def best_threshold(self) -> dict[str, float] | None:
        if not len(self.thresholds):
            return None
        # The middle of the best stretch is safer than its edge.
        tied = np.flatnonzero(self.swept[2] >= self.swept[2].max() - 1e-12)
        at = tied[len(tied) // 2]
        return dict(
            zip(
                ("threshold", "set_P", "set_recall", "set_F"),
                [float(self.thresholds[at]), *self.swept[:3, at].tolist()],
                strict=True,
            )
        )

    def summary(self, name: str, reference: "Scores | None" = None) -> dict[str, Any]:
        mean = self.mean
        summary: dict[str, Any] = {
            "name": name,
            "mean": mean,
            "intervals": {
                key: interval(self.column(key), self.groups) for key in mean if key in ("map", "P_10", "Rprec", "ndcg")
            },
            "best_threshold": self.best_threshold,
            "curves": {
                "recall_levels": RECALL_LEVELS.tolist(),
                "interpolated_precision": self.curve.tolist(),
                "threshold": self.thresholds.tolist(),
                **dict(zip(("precision", "recall", "F", "false_positive_rate"), self.swept.tolist(), strict=True)),
            },
        }
        if reference:
            gaps = self.column("map") - reference.column("map")
            summary["difference"] = {
                "map": float(gaps.mean()),
                "interval": interval(gaps, self.groups),
                "p": paired_p_value(gaps, self.groups),
            }
        return summary


def collect(
    outcomes: Iterable[tuple[Asked, Outcome]],
    thresholds: np.ndarray,
    cutoffs: Sequence[int],
    threshold: float | None = None,
) -> Scores:
    asked, values, curve, swept = [], [], np.zeros(len(RECALL_LEVELS)), np.zeros((4, len(thresholds)))
    for query, outcome in outcomes:
        measures, precision = measure(outcome, cutoffs, threshold)
        asked.append(query)
        values.append(measures)
        curve += precision
        swept += sweep(outcome, thresholds)
    if not asked:
        raise InputError(
            "No query has a relevant item left to find. Annotate more than one item or group, or hold out less."
        )
    return Scores(asked, values, curve / len(asked), thresholds, swept / len(asked))


def thresholds_for(outcomes: Iterable[Outcome]) -> np.ndarray:
    """Distances to try: dense among the relevant items, and reaching the furthest of the rest."""
    relevant, irrelevant = [np.empty(0, np.float32)], [np.empty(0, np.float32)]
    for outcome in outcomes:
        relevant.append(outcome.near_relevant)
        irrelevant.append(outcome.near_irrelevant[:: -(len(outcome.near_irrelevant) // 2000 + 1)])
    pools = [(np.concatenate(relevant), SWEEP_STEPS), (np.concatenate(irrelevant), SWEEP_STEPS // 4)]
    steps = [np.quantile(pool, np.linspace(0, 1, count), method="nearest") for pool, count in pools if len(pool)]
    found = np.concatenate([relevant[0], *steps])
    # Even steps too, so that the gap between hot and cold has thresholds in it.
    return (
        np.union1d(found, np.linspace(found.min(), found.max(), SWEEP_STEPS // 4, dtype=found.dtype))
        if len(found)
        else found
    )


def by_chance(like: Scores, cutoffs: Sequence[int]) -> Scores:
    k = cutoffs[-1]
    counts = [(int(v["num_rel"]), int(v["num_rel"] + v[f"fp_{k}"] + v[f"tn_{k}"])) for v in like.values]
    values = [chance(total, count, tuple(cutoffs)) for total, count in counts]
    share = np.mean([value["Rprec"] for value in values])
    return Scores(like.asked, values, np.full(len(RECALL_LEVELS), share), np.empty(0), np.empty((4, 0)))


def asked_of(query: Query) -> Asked:
    return Asked(query.id, query.group, query.label, int(query.tile["hot_pixels"]))


def outcomes_of(tasks: Sequence[Task], system: System) -> Iterator[tuple[Asked, Outcome]]:
    """Queries that are left with nothing to find are passed over."""
    for task in tasks:
        for query, distances in zip(task.queries, system(task.items, task.queries), strict=True):
            outcome = outcome_of(distances, task.relevant, task.grades, task.barred(query))
            if len(outcome.ideal):
                yield asked_of(query), outcome


def thinned(tasks: Sequence[Task], count: int) -> list[Task]:
    """About `count` of the queries, evenly spread."""
    step = sum(len(task.queries) for task in tasks) // count + 1
    return [replace(task, queries=task.queries[::step]) for task in tasks]


def score(tasks: Sequence[Task], system: System, cutoffs: Sequence[int], threshold: float | None = None) -> Scores:
    thresholds = thresholds_for(outcome for _, outcome in outcomes_of(thinned(tasks, SWEEP_SAMPLE), system))
    return collect(outcomes_of(tasks, system), thresholds, cutoffs, threshold)


def ranked_items(task: Task, query: Query, distances: np.ndarray) -> np.ndarray:
    """The items in the very order that the measures assume."""
    order = np.lexsort((task.grades, distances))
    return order[~np.isin(order, task.barred(query)) & np.isfinite(distances[order])]
