"""The optional parts of an evaluation: feedback rounds, a development split, assessors, and cases to look at."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from imgret.errors import InputError
from imgret.evaluation.items import majority
from imgret.evaluation.measures import measure, outcome_of
from imgret.evaluation.protocol import Query, Task, item_queries
from imgret.evaluation.scoring import Scores, ranked_items, score, thinned
from imgret.evaluation.statistics import kappa
from imgret.evaluation.systems import System, by_hot_pixels
from imgret.search.distance import Distance
from imgret.search.rankers import ranker_for

SHOWN_HITS = 8
SHOWN_QUERIES = 4
CASE_SAMPLE = 60


def feedback(
    tasks: Sequence[Task], yardstick: Distance, judged: int, rounds: int, cutoffs: Sequence[int]
) -> list[dict[str, Any]]:
    """Judge the top hits by the annotations, search again, and score only what has not been judged."""
    results: list[dict[str, list[dict[str, float]]]] = [{} for _ in range(rounds)]
    for task in tasks:
        items = task.items
        for query, hottest in zip(task.queries, by_hot_pixels(items, task.queries), strict=True):
            ranker = ranker_for(query.vector[None], items.vectors[:0], yardstick)
            by_row = ranker.distances(items.vectors)
            first, seen = items.least(by_row).copy(), np.empty(0, int)
            for result in results:
                order = ranked_items(task, query, items.least(by_row))
                top = order[~np.isin(order, seen)][:judged]
                shown = np.array([_nearest_position(task, item, by_row) for item in top], int)
                right, seen = task.grades[top] > 0, np.concatenate([seen, top])
                ranker = ranker_for(
                    np.vstack([ranker.like, items.vectors[shown[right]]]),
                    np.vstack([ranker.unlike, items.vectors[shown[~right]]]),
                    yardstick,
                )
                by_row, barred = ranker.distances(items.vectors), np.concatenate([task.barred(query), seen])
                for name, distances in (
                    ("with_feedback", items.least(by_row)),
                    ("without", first),
                    ("hot_pixel_count", hottest),
                ):
                    outcome = outcome_of(distances.copy(), task.relevant, task.grades, barred)
                    if len(outcome.ideal):
                        result.setdefault(name, []).append(measure(outcome, cutoffs)[0])
    return [
        {"round": number, "judged": number * judged, "queries": len(result["without"])}
        | {
            name: {key: float(np.mean([v[key] for v in values])) for key in ("map", "P_10")}
            for name, values in result.items()
        }
        for number, result in enumerate(results, 1)
        if result
    ]


def _nearest_position(task: Task, item: int, by_row: np.ndarray) -> int:
    start, stop = task.items.starts[item : item + 2]
    return int(start + by_row[start:stop].argmin())


def development_split(tasks: Sequence[Task], system: System, share: float, cutoffs: Sequence[int]) -> dict[str, Any]:
    """Choose a threshold on some groups and score it on the others. Neither part sees the other's items."""
    random = np.random.default_rng(0)
    asking = sorted({query.group for task in tasks for query in task.queries})
    others = sorted({group for task in tasks for group in task.barriers.groups} - {*asking})
    chosen = {
        group
        for groups in (asking, others)
        for group in random.permutation(groups)[: round(share * len(groups))].tolist()
    }

    def part(development: bool) -> list[Task]:
        parts = []
        for task in tasks:
            inside = np.array([(group in chosen) == development for group in task.barriers.groups])
            queries = [query for query in task.queries if (query.group in chosen) == development]
            parts.append(replace(task, grades=np.where(inside, task.grades, np.nan), queries=queries))
        return parts

    try:
        best = score(part(True), system, cutoffs).best_threshold or {}
        tested = score(part(False), system, cutoffs, best["threshold"])
    except InputError as error:
        raise InputError(
            f"--dev {share} leaves one part of the {len(asking)} groups with nothing to find. Try another share."
        ) from error
    test = {key: tested.mean[key] for key in ("set_P", "set_recall", "set_F", "tp", "fp", "fn", "tn")}
    return {
        "threshold": best.pop("threshold"),
        "development_groups": sorted(chosen & {*asking}),
        "development": best,
        "test": test,
    }


def agreement(grades: Sequence[Mapping[str, np.ndarray]]) -> dict[str, Any]:
    """Kappa for each pair of assessors, and each one scored against the majority of the rest, over all labels."""
    pooled = {name: np.concatenate([by_assessor[name] for by_assessor in grades]) for name in grades[0]}
    pairs, ceiling = [], {}
    for first, second in combinations(pooled, 2):
        both = ~np.isnan(pooled[first] + pooled[second])
        pairs.append(
            {
                "assessors": [first, second],
                "items": int(both.sum()),
                "kappa": kappa(pooled[first][both] > 0, pooled[second][both] > 0),
            }
        )
    for name, own in pooled.items():
        rest = majority([other for key, other in pooled.items() if key != name])
        both = ~np.isnan(own + rest)
        said, truth = own[both] > 0, rest[both] > 0
        right, claimed, total = int((said & truth).sum()), int(said.sum()), int(truth.sum())
        ceiling[name] = {
            "set_P": right / max(claimed, 1),
            "set_recall": right / max(total, 1),
            "set_F": 2 * right / max(claimed + total, 1),
        }
    return {"agreement": pairs, "ceiling": ceiling}


@dataclass(frozen=True)
class Case:
    """A query and its first hits, as rows of the archive with their relevance and distance."""

    query: Query
    average_precision: float
    hits: list[tuple[int, bool, float]]


@dataclass(frozen=True)
class Cases:
    typical: list[Case]
    worst: list[Case]
    false_alarms: list[int]
    misses: list[int]


def pick_cases(tasks: Sequence[Task], scores: Scores, yardstick: Distance) -> Cases:
    """Queries spread over the ranking by score; and the items that a sample of queries misplaces most."""
    known = {query.id: (task, query) for task in tasks for query in task.queries}
    precisions = scores.column("map")
    order = np.argsort(precisions, kind="stable")

    def ranking(task: Task, query: Query) -> tuple[np.ndarray, np.ndarray]:
        by_row = ranker_for(query.vector[None], task.items.vectors[:0], yardstick).distances(task.items.vectors)
        return ranked_items(task, query, task.items.least(by_row)), by_row

    def case(index: int) -> Case:
        task, query = known[scores.asked[index].query]
        ranked, by_row = ranking(task, query)
        shown = [(item, _nearest_position(task, item, by_row)) for item in ranked[:SHOWN_HITS]]
        return Case(
            query,
            float(precisions[index]),
            [(int(task.items.rows[at]), bool(task.grades[item] > 0), float(by_row[at])) for item, at in shown],
        )

    alarms: Counter[int] = Counter()
    misses: Counter[tuple[int, int]] = Counter()
    for number, task in enumerate(thinned(tasks, CASE_SAMPLE)):
        for query in task.queries:
            ranked, by_row = ranking(task, query)
            right = task.grades[ranked] > 0
            total = int(right.sum())
            alarms.update(
                int(task.items.rows[_nearest_position(task, item, by_row)])
                for item in ranked[:total][~right[:total]][:50]
            )
            misses.update((number, item) for item in ranked[total:][right[total:]][-50:].tolist())
    missed = [
        item_queries(tasks[number].items, "", [item])[0].row or 0
        for (number, item), _ in misses.most_common(SHOWN_HITS)
    ]
    spread = dict.fromkeys(order[(np.linspace(1, 0.25, SHOWN_QUERIES) * (len(order) - 1)).astype(int)].tolist())
    worst = [case(index) for index in order[:SHOWN_QUERIES].tolist()]
    return Cases([case(index) for index in spread], worst, [row for row, _ in alarms.most_common(SHOWN_HITS)], missed)
