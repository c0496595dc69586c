"""Scoring a system, a TREC run or chance over a set of queries."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from imgret.errors import InputError
from imgret.evaluation.measures import RECALL_LEVELS, Sweep, chance, measure, sweep
from imgret.evaluation.queries import Query
from imgret.evaluation.rankings import JudgedRanking, rank_by_distance
from imgret.evaluation.scores import Curves, QueryResult, Scores
from imgret.evaluation.systems import System
from imgret.evaluation.topics import Topic, with_fewer_queries
from imgret.tiles.record import hot_pixels_of

# Curves need the same thresholds for every query, so a first pass over this many chooses them.
THRESHOLD_QUERIES = 64
# How many thresholds are quantiles of the relevant items' distances, where recall changes.
RELEVANT_STEPS = 200
# How many are quantiles of the other items' distances, so that curves reach the furthest.
IRRELEVANT_STEPS = 50
# How many are evenly spaced, so that the gap between hot and cold has thresholds in it.
EVEN_STEPS = 50
# At most this many of a query's irrelevant distances are pooled, whatever the archive's size.
IRRELEVANT_SAMPLE = 2000


def score_system(
    topics: Sequence[Topic], system: System, cutoffs: Sequence[int], within: float | None = None
) -> Scores:
    """Score each query that has something to find, at the `cutoffs` and at a threshold."""
    sample = _rankings(with_fewer_queries(topics, THRESHOLD_QUERIES), system)
    thresholds = _thresholds_for(ranking for _, ranking in sample)
    tally = _Tally(thresholds, cutoffs, within)
    for query, ranking in _rankings(topics, system):
        tally.add(
            ranking,
            query_id=query.id,
            group=query.group,
            label=query.label,
            hot_pixels=hot_pixels_of(query.tile),
        )
    return tally.scores()


def score_rankings(
    rankings: dict[str, JudgedRanking], cutoffs: Sequence[int], within: float | None = None
) -> Scores:
    """Score a TREC run's rankings, given by query id. Each query is a group of its own."""
    tally = _Tally(_thresholds_for(rankings.values()), cutoffs, within)
    for query_id, ranking in rankings.items():
        tally.add(ranking, query_id=query_id, group=query_id)
    return tally.scores()


def score_chance(scored: Scores, cutoffs: Sequence[int]) -> Scores:
    """What a random order would score on the queries that a system was `scored` on."""
    k = cutoffs[-1]
    queries = []
    for query in scored.queries:
        relevant = int(query.measures["num_rel"])
        irrelevant = int(query.measures[f"fp_{k}"] + query.measures[f"tn_{k}"])
        expected = chance(relevant, relevant + irrelevant, tuple(cutoffs))
        queries.append(replace(query, measures=expected))
    relevant_share = np.mean([query.measures["Rprec"] for query in queries])
    nothing = np.empty(0)
    curves = Curves(
        interpolated_precision=np.full(len(RECALL_LEVELS), relevant_share),
        thresholds=nothing,
        by_threshold=Sweep(nothing, nothing, nothing, nothing),
    )
    return Scores(queries, curves)


class _Tally:
    """Measures rankings as they come, and keeps none: each is as long as the archive."""

    def __init__(
        self, thresholds: np.ndarray, cutoffs: Sequence[int], within: float | None
    ) -> None:
        self._thresholds = thresholds
        self._cutoffs = cutoffs
        self._within = within
        self._queries: list[QueryResult] = []
        self._precision_sum = np.zeros(len(RECALL_LEVELS))
        self._sweep_sum = np.zeros((len(Sweep._fields), len(thresholds)))

    def add(
        self,
        ranking: JudgedRanking,
        *,
        query_id: str,
        group: str,
        label: str | None = None,
        hot_pixels: int | None = None,
    ) -> None:
        measures, curve = measure(ranking, self._cutoffs, self._within)
        self._queries.append(
            QueryResult(
                id=query_id, group=group, label=label, hot_pixels=hot_pixels, measures=measures
            )
        )
        self._precision_sum += curve
        self._sweep_sum += sweep(ranking, self._thresholds)

    def scores(self) -> Scores:
        count = len(self._queries)
        if not count:
            raise InputError(
                "No query has a relevant item left to find. "
                "Annotate more than one item or group, or hold out less."
            )
        curves = Curves(
            interpolated_precision=self._precision_sum / count,
            thresholds=self._thresholds,
            by_threshold=Sweep(*(self._sweep_sum / count)),
        )
        return Scores(self._queries, curves)


def _rankings(topics: Sequence[Topic], system: System) -> Iterator[tuple[Query, JudgedRanking]]:
    """Each query's ranking. Those that are left with nothing to find are passed over."""
    for topic in topics:
        by_query = system(topic.items, topic.queries)
        for query, distances in zip(topic.queries, by_query, strict=True):
            excluded = topic.excluded(query)
            ranking = rank_by_distance(distances, topic.relevant, topic.grades, excluded)
            if ranking.relevant_count:
                yield query, ranking


def _thresholds_for(rankings: Iterable[JudgedRanking]) -> np.ndarray:
    """The distances at which to draw the curves, in ascending order."""
    relevant = []
    irrelevant = []
    for ranking in rankings:
        relevant.append(ranking.relevant_distances)
        step = len(ranking.irrelevant_distances) // IRRELEVANT_SAMPLE + 1
        irrelevant.append(ranking.irrelevant_distances[::-step])  # from the furthest down
    quantiles = np.concatenate(
        [_quantiles(relevant, RELEVANT_STEPS), _quantiles(irrelevant, IRRELEVANT_STEPS)]
    )
    if not len(quantiles):
        return quantiles
    even = np.linspace(quantiles.min(), quantiles.max(), EVEN_STEPS, dtype=quantiles.dtype)
    return np.union1d(quantiles, even)


def _quantiles(distances: Sequence[np.ndarray], count: int) -> np.ndarray:
    """`count` of the pooled distances, evenly spread by rank, if there are any."""
    pool = np.concatenate([np.empty(0, np.float32), *distances])
    if not len(pool):
        return pool
    return np.quantile(pool, np.linspace(0, 1, count), method="nearest")
