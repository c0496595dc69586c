"""The queries and the items that a report shows as pictures."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from imgret.evaluation.matches import ByMatches
from imgret.evaluation.queries import Query, representative_position
from imgret.evaluation.scores import Scores
from imgret.evaluation.systems import System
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


class Shown(NamedTuple):
    """The `row` of a tile, and the `outline` in its scene of a match or an object, if it is one."""

    row: int
    outline: Any = None


@dataclass(frozen=True)
class CaseHit:
    shown: Shown
    relevant: bool
    distance: float


@dataclass(frozen=True)
class Case:
    """A query and its first hits. An example that is not in the archive is not `shown`."""

    query: Query
    shown: Shown | None
    average_precision: float
    hits: list[CaseHit]


@dataclass(frozen=True)
class Cases:
    """What a report shows.

    Attributes:
        typical: Queries spread from the best down to the lower quartile.
        worst: The queries with the lowest average precision.
        false_alarms: The irrelevant items most often ranked before the break-even point.
        misses: The relevant items most often ranked after it, or not at all.
    """

    typical: list[Case]
    worst: list[Case]
    false_alarms: list[Shown]
    misses: list[Shown]

    def all_shown(self) -> list[Shown]:
        shown = [*self.false_alarms, *self.misses]
        for case in (*self.typical, *self.worst):
            shown += [hit.shown for hit in case.hits]
            shown += [case.shown] if case.shown else []
        return list(dict.fromkeys(shown))


@dataclass(frozen=True)
class _Search:
    """One query's search again, with what shows each item."""

    topic: Topic
    query: Query
    system: System
    distance: Distance

    @cached_property
    def distances(self) -> np.ndarray:
        return next(self.system(self.topic.items, [self.query]))

    @cached_property
    def ranked(self) -> np.ndarray:
        return self.topic.ranked_items(self.query, self.distances)

    def hit(self, item: int) -> Shown:
        """Its match, or its nearest tile."""
        items = self.topic.items
        if isinstance(self.system, ByMatches) and (
            match := self.system.match_of(items, self.query, item)
        ):
            return Shown(*match)
        own = items.positions_of(item)
        ranker = ranker_for(self.query.vector[None], distance=self.distance)
        return Shown(int(items.rows[own][ranker.distances(items.vectors[own]).argmin()]))

    def annotated(self, item: int) -> Shown:
        """Its box, or the tile that stands for it."""
        items = self.topic.items
        row = int(items.rows[representative_position(items, item)])
        if not (isinstance(self.system, ByMatches) and items.is_object(item)):
            return Shown(row)
        shape = items.objects[item][0].shape
        return Shown(row, shape.convex_hull if shape and shape.area else None)

    def case(self, average_precision: float) -> Case:
        query = self.query
        shown = None if query.row is None else Shown(query.row)
        hits = [
            CaseHit(self.hit(item), bool(self.topic.grades[item] > 0), float(self.distances[item]))
            for item in self.ranked[:SHOWN_HITS].tolist()
        ]
        if query.item is not None:
            shown = self.annotated(query.item)
        return Case(query, shown, average_precision, hits)


def pick_cases(
    topics: Sequence[Topic], scores: Scores, system: System, distance: Distance
) -> Cases:
    """Pick the cases of the archive's own `system`, which got these `scores`."""
    by_id = {query.id: (topic, query) for topic in topics for query in topic.queries}

    def case(index: int) -> Case:
        result = scores.queries[index]
        return _Search(*by_id[result.id], system, distance).case(result.measures["map"])

    worst_first = np.argsort(scores.by_query("map"), kind="stable")
    quantiles = np.linspace(1, LOWEST_TYPICAL, SHOWN_QUERIES)
    typical = worst_first[(quantiles * (len(worst_first) - 1)).astype(int)]
    false_alarms, misses = _commonest_mistakes(
        _Search(topic, query, system, distance)
        for topic in with_fewer_queries(topics, SAMPLED_QUERIES)
        for query in topic.queries
    )
    return Cases(
        typical=[case(index) for index in dict.fromkeys(typical.tolist())],
        worst=[case(index) for index in worst_first[:SHOWN_QUERIES].tolist()],
        false_alarms=false_alarms,
        misses=misses,
    )


def _commonest_mistakes(searches: Iterable[_Search]) -> tuple[list[Shown], list[Shown]]:
    """The commonest false alarms, and the commonest misses."""
    false_alarms: Counter[int] = Counter()
    first_seen: dict[int, Shown] = {}
    misses: Counter[Shown] = Counter()
    for search in searches:
        topic = search.topic
        wanted = np.setdiff1d(topic.relevant, topic.excluded(search.query))
        before_break_even, after = np.split(search.ranked, [len(wanted)])
        for item in before_break_even[topic.grades[before_break_even] == 0][:MISTAKES_PER_QUERY]:
            shown = search.hit(item)
            false_alarms[shown.row] += 1
            first_seen.setdefault(shown.row, shown)
        missed = np.append(after[topic.grades[after] > 0], np.setdiff1d(wanted, search.ranked))
        misses.update(map(search.annotated, missed[-MISTAKES_PER_QUERY:].tolist()))
    return (
        [first_seen[row] for row, _ in false_alarms.most_common(SHOWN_HITS)],
        [shown for shown, _ in misses.most_common(SHOWN_HITS)],
    )
