"""Means over parts of the queries: each group, each label, and those that show heat."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from imgret.evaluation.scores import QueryResult

# With more parts than this, there is no breakdown: its table would be too long to read.
MAX_PARTS = 100

BreakdownKey = Literal["group", "label"]


@dataclass(frozen=True, kw_only=True)
class Part:
    """The mean scores of the queries of one group or label.

    Attributes:
        by: Whether this is a "group" or a "label".
        name: Which one.
        queries: How many queries it has.
        map: Their mean average precision.
        k: The cut-off of `precision`.
        precision: Their mean precision at k.
        r_precision: Their mean break-even point.
    """

    by: BreakdownKey
    name: str
    queries: int
    map: float
    k: int
    precision: float
    r_precision: float

    def to_dict(self) -> dict[str, Any]:
        return {
            self.by: self.name,
            "queries": self.queries,
            "map": self.map,
            f"P_{self.k}": self.precision,
            "Rprec": self.r_precision,
        }


@dataclass(frozen=True)
class HotQueries:
    """How many queries show heat, and their mAP. A cold example rightly finds cold tiles."""

    queries: int
    map: float

    def to_dict(self) -> dict[str, float]:
        return asdict(self)


def break_down(queries: Sequence[QueryResult], by: BreakdownKey, k: int) -> list[Part]:
    """A part for each group or label, by name; but none if there is just one or very many."""
    parts = defaultdict(list)
    for query in queries:
        parts[getattr(query, by)].append(query)
    if not 1 < len(parts) <= MAX_PARTS:
        return []
    return [
        Part(
            by=by,
            name=name,
            queries=len(parts[name]),
            map=_mean(parts[name], "map"),
            k=k,
            precision=_mean(parts[name], f"P_{k}"),
            r_precision=_mean(parts[name], "Rprec"),
        )
        for name in sorted(parts)
    ]


def hot_queries(queries: Sequence[QueryResult]) -> HotQueries | None:
    """The score of the queries whose tile has a hot pixel, if there are any."""
    hot = [query for query in queries if query.hot_pixels]
    return HotQueries(len(hot), _mean(hot, "map")) if hot else None


def _mean(queries: Sequence[QueryResult], measure: str) -> float:
    return float(np.mean([query.measures[measure] for query in queries]))
