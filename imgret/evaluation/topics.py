"""A topic: the queries of one label, and the grades that their rankings are judged by."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from imgret.evaluation.exclusions import Exclusions
from imgret.evaluation.items import Items
from imgret.evaluation.queries import Query


@dataclass(frozen=True, eq=False, kw_only=True)
class Topic:
    """The queries of one label.

    Attributes:
        grades: Each item's grade: 0 if it is irrelevant, and NaN if it is left out as unjudged.
        queries: The queries, with their groups.
        exclusions: What each query may not find.
    """

    grades: np.ndarray
    queries: Sequence[Query]
    exclusions: Exclusions

    @property
    def items(self) -> Items:
        return self.exclusions.items

    @cached_property
    def relevant(self) -> np.ndarray:
        return np.flatnonzero(self.grades > 0)

    @cached_property
    def unjudged(self) -> np.ndarray:
        return np.flatnonzero(np.isnan(self.grades))

    def excluded(self, query: Query) -> np.ndarray:
        """The items that this query's ranking leaves out."""
        return np.concatenate([self.unjudged, self.exclusions.of(query)])

    def ranked_items(self, query: Query, distances: np.ndarray) -> np.ndarray:
        """The items in the very order that the measures assume: a tie puts lower grades first."""
        order = np.lexsort((self.grades, distances))
        allowed = ~np.isin(order, self.excluded(query))
        return order[allowed & np.isfinite(distances[order])]


def with_fewer_queries(topics: Sequence[Topic], count: int) -> list[Topic]:
    """The topics with about `count` of their queries in all, evenly spread."""
    step = sum(len(topic.queries) for topic in topics) // count + 1
    return [replace(topic, queries=topic.queries[::step]) for topic in topics]
