"""From ranked tiles to lines. A filter tests the line that is shown, whatever the grouping."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from imgret.archive.fields import PAST_FIELDS, PLACE_FIELDS
from imgret.archive.snapshot import Snapshot
from imgret.search import figures
from imgret.search.conditions import Condition
from imgret.search.events import Event, Events
from imgret.search.filters import POSITION, Filter, passing, rows_in
from imgret.search.lines import Lines
from imgret.search.persistence import past_of
from imgret.search.places import passes_place


class Grouping(Protocol):
    """One way to show the tiles of one snapshot, under one filter."""

    @property
    def allowed(self) -> np.ndarray | None:
        """Which rows may show a line; None if all that are alive may."""

    def lines(self, ranked: np.ndarray, limit: int) -> Lines:
        """The first lines that some allowed rows show, in the order of these."""


def grouping(group: str, snapshot: Snapshot, conditions: Filter) -> Grouping:
    if group == "event":
        return ByEvent(snapshot, conditions)
    return ByScene(snapshot, conditions) if group == "scene" else ByTile(snapshot, conditions)


class ByTile:
    def __init__(self, snapshot: Snapshot, conditions: Filter) -> None:
        self._snapshot = snapshot
        self.allowed = conditions.mask(snapshot)

    def lines(self, ranked: np.ndarray, limit: int) -> Lines:
        return Lines.of_tiles(self._snapshot, ranked[:limit])


class ByScene:
    """A line has the figures of all its scene's tiles in scope, and the position of the first."""

    def __init__(self, snapshot: Snapshot, conditions: Filter) -> None:
        self._snapshot = snapshot
        self.allowed = conditions.scope(snapshot, also=POSITION)
        if tests := [
            test for test in conditions.on_figures(snapshot) if test.field not in POSITION
        ]:
            rows = rows_in(self.allowed, snapshot)
            tiles = snapshot.tiles(rows)
            totals = figures.of_groups(tiles, tiles["scene"], snapshot.last_scene + 1)
            self.allowed = np.zeros(len(snapshot), bool)
            self.allowed[rows] = passing(totals, tests)[tiles["scene"]]

    def lines(self, ranked: np.ndarray, limit: int) -> Lines:
        snapshot = self._snapshot
        serials = snapshot.tiles(ranked)["scene"]
        firsts = np.sort(np.unique(serials, return_index=True)[1])[:limit]
        members = [snapshot.rows_of(serial) for serial in serials[firsts].tolist()]
        if self.allowed is not None:
            members = [rows[self.allowed[rows]] for rows in members]
        shown = Lines.of_tiles(snapshot, ranked[firsts])
        return replace(shown, group="scene", figures=shown.figures | _totals(snapshot, members))


class ByEvent:
    """Heat is shown as whole events. Tiles without likely heat are joined where they touch."""

    def __init__(self, snapshot: Snapshot, conditions: Filter) -> None:
        self._snapshot = snapshot
        self._events = Events(snapshot, conditions.area())
        self._tests = conditions.on_figures(snapshot)
        self.allowed = conditions.scope(snapshot)
        if self._tests:
            rows = rows_in(self.allowed, snapshot)
            self.allowed = np.zeros(len(snapshot), bool)
            if not any(test.field in PAST_FIELDS for test in self._tests):
                self.allowed = (snapshot.column("hot_pixels") == 0) & conditions.mask(snapshot)
            for own_rows in self._passing(self._events.in_tiles(rows)).values():
                self.allowed[own_rows] = True

    def lines(self, ranked: np.ndarray, limit: int) -> Lines:
        snapshot = self._snapshot
        positions = {row: position for position, row in enumerate(ranked.tolist())}
        hot = self._passing(self._events.in_tiles(ranked))
        found: list[tuple[list[int], Event | None]] = [
            (list(dict.fromkeys([rows[0], *event.rows])), event) for event, rows in hot.items()
        ]
        is_cold = snapshot.tiles(ranked)["hot_pixels"] == 0
        starts = np.array([positions[rows[0]] for rows in hot.values()], int)
        if is_cold.any() and (len(starts) < limit or is_cold[: starts[limit - 1]].any()):
            from imgret.search.touching import touching_groups

            room = limit - np.searchsorted(starts, np.flatnonzero(is_cold))
            found += [(rows, None) for rows in touching_groups(snapshot, ranked[is_cold], room)]
            found.sort(key=lambda line: positions[line[0][0]])
        found = found[:limit]
        return self._lines([rows for rows, _ in found], [event for _, event in found])

    def lines_of(self, events: Sequence[Event]) -> Lines:
        return self._lines([event.rows for event in events], list(events))

    def _passing(self, events: dict[Event, list[int]]) -> dict[Event, list[int]]:
        if not self._tests:
            return events
        lines = self.lines_of(list(events))
        passed = passing_events(self._snapshot, lines, self._tests)
        return dict(item for item, passes in zip(events.items(), passed, strict=True) if passes)

    def _lines(self, tiles: list[list[int]], events: list[Event | None]) -> Lines:
        snapshot = self._snapshot
        shown = np.array([rows[0] for rows in tiles], int)
        columns = figures.of_tiles(snapshot.tiles(shown)) | _totals(snapshot, tiles)
        is_hot = np.array([event is not None for event in events], bool)
        for name, values in figures.of_events([event for event in events if event]).items():
            columns[name][is_hot] = values
        return Lines("event", tiles, events, columns)


def passing_events(snapshot: Snapshot, lines: Lines, tests: Sequence[Condition]) -> np.ndarray:
    """Which lines of events pass some tests of their figures, places and pasts."""
    columns = lines.figures
    if any(test.field in PAST_FIELDS for test in tests):
        columns = columns | past_of(snapshot, lines.events)
    passed = passing(columns, [test for test in tests if test.field not in PLACE_FIELDS])
    for test in tests:
        if test.field in PLACE_FIELDS:
            passed &= passes_place(test, snapshot, columns["lon"], columns["lat"])
    return passed


def _totals(snapshot: Snapshot, groups: list[np.ndarray] | list[list[int]]) -> figures.Columns:
    rows = np.concatenate([np.empty(0, int), *groups])
    owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return figures.of_groups(snapshot.tiles(rows), owners, len(groups))
