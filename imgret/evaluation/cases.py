"""The queries and the items that a report shows as pictures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imgret.evaluation.queries import Query, representative_position
from imgret.evaluation.scores import Scores
from imgret.evaluation.topics import Topic, with_fewer_queries
from imgret.search.distance import Distance
from imgret.search.rankers import ranker_for

# With the example before them, this many pictures fill one line of the report.
SHOWN_HITS = 8
# How many typical queries are shown, and how many of the worst.
SHOWN_QUERIES = 4
# Typical queries run from the best down to this quantile. The worst are shown apart.
LOWEST_TYPICAL = 0.25
# Mistakes are counted over about this many queries, since each takes a full ranking.
SAMPLED_QUERIES = 60
# Only this many of a query's false alarms count, and of its misses: those most out of place.
MISTAKES_PER_QUERY = 50


@dataclass(frozen=True)
class CaseHit:
    """A hit, shown by the `row` of its nearest tile."""

    row: int
    relevant: bool
    distance: float


@dataclass(frozen=True)
class Case:
    """A query and its first hits."""

    query: Query
    average_precision: float
    hits: list[CaseHit]


@dataclass(frozen=True)
class Cases:
    """What a report shows.

    Attributes:
        typical: Queries spread from the best down to the lower quartile.
        worst: The queries with the lowest average precision.
        false_alarms: The rows of irrelevant tiles most often ranked before the break-even point.
        misses: A row for each of the relevant items most often ranked after it.
    """

    typical: list[Case]
    worst: list[Case]
    false_alarms: list[int]
    misses: list[int]

    def rows(self) -> list[int]:
        """Every row of the archive that is shown, in ascending order."""
        shown = {*self.false_alarms, *self.misses}
        for case in (*self.typical, *self.worst):
            shown.update(hit.row for hit in case.hits)
            if case.query.row is not None:
                shown.add(case.query.row)
        return sorted(shown)


def pick_cases(topics: Sequence[Topic], scores: Scores, distance: Distance) -> Cases:
    """Pick the cases of the system that ranks by `distance`, and got these `scores`."""
    by_id = {query.id: (topic, query) for topic in topics for query in topic.queries}

    def case(index: int) -> Case:
        result = scores.queries[index]
        topic, query = by_id[result.id]
        return Case(query, result.measures["map"], _first_hits(topic, query, distance))

    worst_first = np.argsort(scores.by_query("map"), kind="stable")
    quantiles = np.linspace(1, LOWEST_TYPICAL, SHOWN_QUERIES)
    typical = worst_first[(quantiles * (len(worst_first) - 1)).astype(int)]
    false_alarms, misses = _commonest_mistakes(topics, distance)
    return Cases(
        typical=[case(index) for index in dict.fromkeys(typical.tolist())],
        worst=[case(index) for index in worst_first[:SHOWN_QUERIES].tolist()],
        false_alarms=false_alarms,
        misses=misses,
    )


def _search(topic: Topic, query: Query, distance: Distance) -> tuple[np.ndarray, np.ndarray]:
    """The items in rank order, and the distance at each position."""
    by_position = ranker_for(query.vector[None], distance=distance).distances(topic.items.vectors)
    return topic.ranked_items(query, topic.items.least(by_position)), by_position


def _first_hits(topic: Topic, query: Query, distance: Distance) -> list[CaseHit]:
    ranked, by_position = _search(topic, query, distance)
    hits = []
    for item in ranked[:SHOWN_HITS]:
        position = topic.items.nearest_position(item, by_position)
        hit = CaseHit(
            row=int(topic.items.rows[position]),
            relevant=bool(topic.grades[item] > 0),
            distance=float(by_position[position]),
        )
        hits.append(hit)
    return hits


def _commonest_mistakes(topics: Sequence[Topic], distance: Distance) -> tuple[list[int], list[int]]:
    """The rows that show the commonest false alarms, and the commonest misses."""
    false_alarms: Counter[int] = Counter()
    misses: Counter[tuple[Topic, int]] = Counter()
    for topic in with_fewer_queries(topics, SAMPLED_QUERIES):
        for query in topic.queries:
            ranked, by_position = _search(topic, query, distance)
            relevant = topic.grades[ranked] > 0
            before_break_even = np.arange(len(ranked)) < relevant.sum()
            for item in ranked[before_break_even & ~relevant][:MISTAKES_PER_QUERY]:
                position = topic.items.nearest_position(item, by_position)
                false_alarms[int(topic.items.rows[position])] += 1
            for item in ranked[~before_break_even & relevant][-MISTAKES_PER_QUERY:].tolist():
                misses[topic, item] += 1
    missed_rows = [
        int(topic.items.rows[representative_position(topic.items, item)])
        for (topic, item), _ in misses.most_common(SHOWN_HITS)
    ]
    return [row for row, _ in false_alarms.most_common(SHOWN_HITS)], missed_rows
