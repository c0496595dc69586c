"""The catalogue's hot objects."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from imgret.archive.database import Database
from imgret.heat.figures import Figures
from imgret.tiles.hot_objects import ObjectRecord, Place

_NUMBERS = (*Figures._fields, "lon", "lat", "hottest_lon", "hottest_lat")
_COLUMNS = ("scene", "event", "outline", "footprint", "tiles", *_NUMBERS)


@dataclass(frozen=True)
class ObjectTable:
    _database: Database

    def add(self, serial: int, objects: Sequence[ObjectRecord]) -> None:
        for record in objects:
            # SQLite stores NaN as NULL.
            numbers = (*record.figures, *record.middle, *record.hottest)
            shapes = (record.outline, record.footprint, json.dumps(record.tiles))
            row = (serial, record.event, *shapes, *numbers)
            self._database.put("hot_objects", dict(zip(_COLUMNS, row, strict=True)))

    def dated_positions(self) -> list[tuple[float, float, str]]:
        """Where the live scenes have likely heat, and when; to about a hundred metres."""
        return self._database.rows(
            "SELECT DISTINCT ROUND(lon, 3), ROUND(lat, 3), date FROM hot_objects "
            "JOIN scenes ON serial = scene WHERE event IS NOT NULL AND removed IS NULL "
            "AND date IS NOT NULL AND lon IS NOT NULL"
        )

    def likely_in(self, serials: Iterable[int]) -> dict[int, list[ObjectRecord]]:
        """The likely objects of those of these scenes that have any, by serial."""
        query = (
            f"SELECT {', '.join(_COLUMNS)} FROM hot_objects WHERE event IS NOT NULL "
            "AND scene IN (SELECT value FROM json_each(?)) ORDER BY scene, rowid"
        )
        by_scene = defaultdict(list)
        for serial, *row in self._database.rows(query, json.dumps(list(serials))):
            by_scene[serial].append(_record(row))
        return dict(by_scene)


def _record(row: Sequence[Any]) -> ObjectRecord:
    event, outline, footprint, tiles, *stored = row
    *figures, lon, lat, hottest_lon, hottest_lat = (math.nan if n is None else n for n in stored)
    return ObjectRecord(
        event=event,
        figures=Figures._make(figures),
        middle=Place(lon, lat),
        hottest=Place(hottest_lon, hottest_lat),
        outline=outline,
        footprint=footprint,
        tiles=json.loads(tiles),
    )
