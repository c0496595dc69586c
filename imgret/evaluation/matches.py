"""Scoring matches against annotated objects.

A match finds an object if its middle lies in it. A second match on one object is passed over, and
any other match is a false alarm.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from imgret.evaluation.examples import example_of
from imgret.evaluation.items import Items
from imgret.evaluation.queries import Query
from imgret.evaluation.systems import by_vectors
from imgret.features.cells import CELL
from imgret.options.examples import ExampleFiles
from imgret.search.distance import Distance
from imgret.search.filters import Filter
from imgret.search.lines import Lines
from imgret.search.matches.asking import Instead, nearest_matches, seek
from imgret.search.matches.lines import ByMatch, lines_of

# A ranking has this many matches, or so many for each object if that is more.
DEPTH = 1000
DEPTH_PER_OBJECT = 3


@dataclass(frozen=True)
class _Ranked:
    """The item that each of some matches counts as, or -1."""

    lines: Lines
    items: np.ndarray


class ByMatches:
    """The archive's search for matches, as a system over the items of the object level.

    A false alarm counts as the tile that it lies in or, if that is taken, as another of its scene.
    Each query is searched once, however often it is scored.
    """

    def __init__(self) -> None:
        self._ranked: dict[str, _Ranked | None] = {}

    def __call__(self, items: Items, queries: Sequence[Query]) -> Iterator[np.ndarray]:
        for query in queries:
            if (ranked := self._of(items, query)) is None:  # a hot example finds tiles of heat
                yield from by_vectors(Distance())(items, [query])
                continue
            counts = ranked.items >= 0
            distances = np.full(len(items), np.inf, np.float32)
            distances[ranked.items[counts]] = ranked.lines.figures["distance"][counts]
            yield distances

    def match_of(self, items: Items, query: Query, item: int) -> tuple[int, Any] | None:
        """The row and the outline of the match that counts as an item, if there is one."""
        ranked = self._of(items, query)
        if ranked is None or ranked.lines.outlines is None or item not in ranked.items:
            return None
        line = int(np.argmax(ranked.items == item))
        return ranked.lines.tiles[line][0], ranked.lines.outlines[line]

    def _of(self, items: Items, query: Query) -> _Ranked | None:
        if query.id not in self._ranked:
            lines = _search(items, query, max(DEPTH, DEPTH_PER_OBJECT * len(items.objects)))
            self._ranked[query.id] = None if lines is None else _Ranked(lines, _items(items, lines))
        return self._ranked[query.id]


def _search(items: Items, query: Query, count: int) -> Lines | None:
    snapshot = items.snapshot
    example: Any = query.example
    if query.item is not None and items.is_object(query.item):
        example = example_of(items.objects[query.item][0], snapshot)
    sought = seek(snapshot, example, (), ExampleFiles())
    if isinstance(sought, Instead):
        return None
    tests = ByMatch(snapshot, Filter())
    matches, _ = nearest_matches(sought.finder, tests, snapshot.live_rows(), count=count)
    return lines_of(snapshot, matches, sought.finder.shape)


def _items(items: Items, lines: Lines) -> np.ndarray:
    serials = items.snapshot.column("scene")[lines.rows]
    inside = objects_under(items, lines)
    counted = np.full(len(lines), -1)
    lone = slice(len(items.objects), None)
    item_of_row = dict(
        zip(items.rows[items.starts[:-1][lone]].tolist(), range(len(items))[lone], strict=True)
    )
    is_free = np.ones(len(items), bool)
    for line, row in enumerate(lines.rows.tolist()):
        choices = inside.get(line) or _stand_ins(items, item_of_row.get(row), serials[line])
        counted[line] = item = next((item for item in choices if is_free[item]), -1)
        is_free[item] &= item < 0
    return counted


def _stand_ins(items: Items, own: int | None, serial: int) -> Iterator[int]:
    """The tiles outside all objects: a false alarm's own, then its scene's, then any."""
    if own is not None:
        yield own
    first = len(items.objects)
    start, stop = first + np.searchsorted(items.lone_serials, [serial, serial + 1])
    yield from range(start, stop)
    yield from range(first, len(items))


def objects_under(items: Items, lines: Lines) -> dict[int, list[int]]:
    """The objects that hold the middle of each line that lies in any."""
    assert lines.outlines is not None
    serials = items.snapshot.column("scene")[lines.rows]
    middles = shapely.centroid(shapely.envelope(lines.outlines))
    inside = defaultdict(list)
    for item, (marking, *_) in enumerate(items.objects):
        near = np.flatnonzero(serials == marking.serial)
        if marking.shape is None:
            holds = np.isin(lines.rows[near], marking.rows)
        else:  # no match is placed more finely than half a cell
            step = max(items.snapshot.frame(items.scenes[item]).step)
            holds = shapely.dwithin(marking.shape.centroid, middles[near], step * CELL / 2)
            holds |= shapely.intersects(marking.shape, middles[near])
        for line in near[holds].tolist():
            inside[line].append(item)
    return inside
