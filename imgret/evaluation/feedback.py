"""Simulated feedback: judge the top hits by the annotations, search again, and score the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from imgret.evaluation.measures import Measures, average_precision, precision_at
from imgret.evaluation.queries import Query
from imgret.evaluation.rankings import rank_by_distance
from imgret.evaluation.systems import by_hot_pixels
from imgret.evaluation.topics import Topic
from imgret.search.distance import Distance
from imgret.search.rankers import Ranker, ranker_for


@dataclass(frozen=True, kw_only=True)
class FeedbackRound:
    """`map` and `P_10` after one round, over the items that have not been judged.

    Attributes:
        number: The round, from 1.
        judged: How many hits of each query have been judged so far.
        queries: How many queries still have a relevant item to find.
        with_feedback: The means of the search that uses the judgements.
        without: The means of the first search.
        hot_pixel_count: The means of the baseline.
    """

    number: int
    judged: int
    queries: int
    with_feedback: Measures
    without: Measures
    hot_pixel_count: Measures

    def to_dict(self) -> dict[str, Any]:
        return {
            "round": self.number,
            "judged": self.judged,
            "queries": self.queries,
            "with_feedback": dict(self.with_feedback),
            "without": dict(self.without),
            "hot_pixel_count": dict(self.hot_pixel_count),
        }


@dataclass(frozen=True)
class _QueryRound:
    """One query's part of a `FeedbackRound`."""

    with_feedback: Measures
    without: Measures
    hot_pixel_count: Measures


def simulate_feedback(
    topics: Sequence[Topic], distance: Distance, *, per_round: int, rounds: int
) -> list[FeedbackRound]:
    """Judge `per_round` hits in each round. A round that leaves nothing to find is not listed."""
    by_round: list[list[_QueryRound]] = [[] for _ in range(rounds)]
    for topic in topics:
        baselines = by_hot_pixels(topic.items, topic.queries)
        for query, baseline in zip(topic.queries, baselines, strict=True):
            results = _rounds_of(topic, query, baseline, distance, per_round)
            for index, result in enumerate(islice(results, rounds)):
                by_round[index].append(result)
    return [
        FeedbackRound(
            number=number,
            judged=number * per_round,
            queries=len(results),
            with_feedback=_mean([result.with_feedback for result in results]),
            without=_mean([result.without for result in results]),
            hot_pixel_count=_mean([result.hot_pixel_count for result in results]),
        )
        for number, results in enumerate(by_round, 1)
        if results
    ]


def _rounds_of(
    topic: Topic, query: Query, baseline: np.ndarray, distance: Distance, per_round: int
) -> Iterator[_QueryRound]:
    """One query's rounds, for as long as a relevant item is left unjudged."""
    items = topic.items
    ranker = ranker_for(query.vector[None], distance=distance)
    by_position = ranker.distances(items.vectors)
    first_search = items.least(by_position)
    judged = np.empty(0, int)
    while True:
        ranked = topic.ranked_items(query, items.least(by_position))
        top = ranked[~np.isin(ranked, judged)][:per_round]
        judged = np.concatenate([judged, top])
        excluded = np.concatenate([topic.excluded(query), judged])
        if np.isin(topic.relevant, excluded).all():
            return
        ranker = _with_judgements(ranker, topic, top, by_position)
        by_position = ranker.distances(items.vectors)
        yield _QueryRound(
            with_feedback=_measure(topic, items.least(by_position), excluded),
            without=_measure(topic, first_search, excluded),
            hot_pixel_count=_measure(topic, baseline, excluded),
        )


def _with_judgements(
    ranker: Ranker, topic: Topic, hits: np.ndarray, by_position: np.ndarray
) -> Ranker:
    """Add each hit's nearest tile to the examples or, if it is wrong, to the counter-examples."""
    shown = np.array([topic.items.nearest_position(item, by_position) for item in hits], int)
    vectors = topic.items.vectors[shown]
    right = topic.grades[hits] > 0
    like = np.vstack([ranker.like, vectors[right]])
    unlike = np.vstack([ranker.unlike, vectors[~right]])
    return ranker_for(like, unlike, ranker.distance, topic.items.snapshot.metric.background)


def _measure(topic: Topic, distances: np.ndarray, excluded: np.ndarray) -> Measures:
    ranking = rank_by_distance(distances.copy(), topic.relevant, topic.grades, excluded)
    return {"map": average_precision(ranking), "P_10": precision_at(ranking, 10)}


def _mean(by_query: Sequence[Measures]) -> Measures:
    return {name: float(np.mean([each[name] for each in by_query])) for name in by_query[0]}
