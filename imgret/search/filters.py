"""Exact conditions: an area, dates, and the tests of --where."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from imgret.archive.fields import (
    HEAT_FIELDS,
    PAST_FIELDS,
    PLACE_FIELDS,
    TILE_FIELDS,
    is_of_lines,
    scene_values,
)
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.options.shared import AreaLike, DayLike, Filters
from imgret.search.conditions import Condition
from imgret.search.figures import Columns, tile_figure
from imgret.search.places import passes_place

# Of a scene or a date, these are tested on single tiles, which they thereby choose.
POSITION = ("lon", "lat", *PLACE_FIELDS, *PAST_FIELDS)


@dataclass(frozen=True)
class Filter:
    """All the conditions must hold. Dates are inclusive.

    The area and the conditions on scenes are the filter's scope: they choose the tiles to look at.
    The conditions on figures test whatever line those tiles are shown as.
    """

    bbox: AreaLike | None = None
    after: DayLike | None = None
    before: DayLike | None = None
    where: Sequence[str] = ()

    @classmethod
    def of(cls, options: Filters) -> "Filter":
        return cls(options.bbox, options.after, options.before, options.where)

    def conditions(self) -> list[Condition]:
        conditions = [Condition.parse(text) for text in self.where]
        if self.after:
            conditions.append(Condition("date", ">=", (str(self.after),)))
        if self.before:
            conditions.append(Condition("date", "<=", (str(self.before),)))
        return conditions

    def area(self) -> Any:
        """What an event's heat must reach, in degrees; None for a point, which means its tile."""
        if self.bbox is None:
            return None
        from imgret.io.areas import parse_area

        area = parse_area(self.bbox)
        return area if area.area else None

    def on_figures(self, snapshot: Snapshot) -> list[Condition]:
        return [test for test in self.conditions() if is_of_lines(test.field, snapshot)]

    def scope(self, snapshot: Snapshot, also: Sequence[str] = ()) -> np.ndarray | None:
        """Which live rows are in scope; None if nothing narrows it.

        The figures named in `also` are tested on single tiles too.
        """
        self._refuse_tests_of_unknown_heat(snapshot)
        conditions = [
            c for c in self.conditions() if c.field in also or not is_of_lines(c.field, snapshot)
        ]
        if not conditions and self.bbox is None:
            return None
        mask = snapshot.live_mask()
        for condition in conditions:
            test = _tile_mask if is_of_lines(condition.field, snapshot) else _scene_mask
            mask &= test(snapshot, condition)
        if self.bbox is not None:
            from imgret.io.areas import parse_area
            from imgret.search.area_filter import area_mask

            mask &= area_mask(snapshot, parse_area(self.bbox))
        return mask

    def _refuse_tests_of_unknown_heat(self, snapshot: Snapshot) -> None:
        """An empty answer would read as "no heat"."""
        tested = [test.field for test in self.conditions() if test.field in HEAT_FIELDS]
        if tested and (cause := snapshot.settings.why_no_heat()):
            raise InputError(
                f"--where cannot test {tested[0]}. The archive's heat is unknown: {cause}."
            )

    def mask(self, snapshot: Snapshot) -> np.ndarray | None:
        """Which live rows pass as tiles; None if there is no condition."""
        return self.scope(snapshot, also=(*TILE_FIELDS, *POSITION))

    def rows(self, snapshot: Snapshot) -> np.ndarray:
        return rows_in(self.mask(snapshot), snapshot)


def rows_in(mask: np.ndarray | None, snapshot: Snapshot) -> np.ndarray:
    return snapshot.live_rows() if mask is None else np.flatnonzero(mask)


def passing(columns: Columns, conditions: Iterable[Condition]) -> np.ndarray:
    """Which lines pass all the conditions."""
    passed = np.ones(len(columns["hot_area"]), bool)
    for condition in conditions:
        passed &= condition.test_numbers(columns[condition.field])
    return passed


def _tile_mask(snapshot: Snapshot, condition: Condition) -> np.ndarray:
    if condition.field in PLACE_FIELDS:
        return passes_place(condition, snapshot, snapshot.column("lon"), snapshot.column("lat"))
    if condition.field in PAST_FIELDS:
        raise InputError(f"Only an event has {condition.field}. Test it with --group event.")
    return condition.test_numbers(tile_figure(condition.field, snapshot.column))


def _scene_mask(snapshot: Snapshot, condition: Condition) -> np.ndarray:
    by_serial = np.zeros(snapshot.last_scene + 1, bool)
    serials = [scene.serial for scene in snapshot.scenes]
    by_serial[serials] = condition.test_texts(scene_values(snapshot, condition.field))
    return by_serial[snapshot.column("scene")]
