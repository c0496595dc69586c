"""Exact conditions on tiles: an area, dates, and the tests of --where."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imgret.archive.fields import TILE_FIELDS, scene_values
from imgret.archive.snapshot import Snapshot
from imgret.options.shared import AreaLike, DayLike, Filters
from imgret.search.conditions import Condition
from imgret.tiles.record import UNKNOWN_CLOUD


@dataclass(frozen=True)
class Filter:
    """All the conditions must hold. Dates are inclusive."""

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

    def mask(self, snapshot: Snapshot) -> np.ndarray | None:
        """Which rows pass, removed scenes aside; None if there is no condition."""
        conditions = self.conditions()
        if not conditions and self.bbox is None:
            return None
        mask = snapshot.live_mask()
        for condition in conditions:
            test = _tile_mask if condition.field in TILE_FIELDS else _scene_mask
            mask &= test(snapshot, condition)
        if self.bbox is not None:
            from imgret.io.areas import parse_area
            from imgret.search.area_filter import area_mask

            mask &= area_mask(snapshot, parse_area(self.bbox))
        return mask

    def rows(self, snapshot: Snapshot) -> np.ndarray:
        mask = self.mask(snapshot)
        return snapshot.live_rows() if mask is None else np.flatnonzero(mask)


def _tile_mask(snapshot: Snapshot, condition: Condition) -> np.ndarray:
    values = snapshot.column(condition.field)
    passing = condition.test_numbers(values)
    return passing & (values != UNKNOWN_CLOUD) if condition.field == "cloud" else passing


def _scene_mask(snapshot: Snapshot, condition: Condition) -> np.ndarray:
    by_serial = np.zeros(snapshot.last_scene + 1, bool)
    serials = [scene.serial for scene in snapshot.scenes]
    by_serial[serials] = condition.test_texts(scene_values(snapshot, condition.field))
    return by_serial[snapshot.column("scene")]
