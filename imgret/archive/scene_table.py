"""The catalogue's scenes."""

import datetime
import json
import time
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal

from imgret.archive.database import Database, decoding
from imgret.archive.migrations import FORMAT
from imgret.io.files import fingerprint
from imgret.scenes.inferences import Inference, merged
from imgret.scenes.model import Scaling, Scene

# What is stored of a scene and cannot be derived. Without its tiles it is set aside from searches.
Part = Literal["tiles", "descriptors"]


@dataclass(frozen=True)
class SceneRecord:
    """A scene as catalogued.

    Attributes:
        serial: Its number in the order of arrival. A new version gets a new one.
        key: Its identity, and the start of its tiles' ids.
        version: Changes with anything that changes its tiles.
        layout: Its grid and bands, as JSON.
        area: The part of it that was asked for, as well-known binary; None for all.
        width: Its size at the archive's resolution, as is `height`.
        arrival: Its serial when it was first described.
        format: That of the archive when it was last described.
        lot: See `Scene`.
        stamp: Changes when the files that hold its pixels do. Empty if that cannot be told.
        address: The URL of a remote raster, without its signature.
        damage: Which of its records a check has found damaged.
    """

    serial: int
    key: str
    version: str
    source: str
    name: str
    date: str | None
    sensor: str | None
    acquisition: str | None
    processing: str | None
    layout: str
    area: bytes | None
    width: int
    height: int
    tiles: int
    arrival: int
    format: int = FORMAT
    lot: str | None = None
    stamp: str | None = None
    address: str | None = None
    damage: Part | None = None

    @cached_property
    def scene(self) -> Scene:
        with decoding():
            day = datetime.date.fromisoformat(self.date) if self.date else None
            return Scene.from_layout(self.layout, self.source, self.name, day, self.sensor)


@dataclass(frozen=True)
class SceneTotals:
    scenes: int
    tiles: int
    first_date: str | None
    last_date: str | None
    sensors: dict[str | None, int]


_FIELDS = [field.name for field in fields(SceneRecord)]
_COLUMNS = ", ".join("layouts.json" if name == "layout" else name for name in _FIELDS)
_WITH_LAYOUTS = "scenes JOIN layouts ON layouts.id = layout"
_ASSUMED = "json_extract(layouts.json, '$.assumed')"


@dataclass(frozen=True)
class SceneTable:
    """A removed scene is a tombstone until a merge drops its tiles, and then goes with its files.

    "Live" scenes are those not removed. "Stored" ones still have tiles in a segment.
    """

    _database: Database

    def _select(self, condition: str, *parameters: object) -> list[SceneRecord]:
        query = f"SELECT {_COLUMNS} FROM {_WITH_LAYOUTS}"
        rows = self._database.rows(f"{query} WHERE {condition} ORDER BY serial", *parameters)
        return [SceneRecord(*row) for row in rows]

    def with_serials(self, serials: Iterable[int]) -> list[SceneRecord]:
        wanted = json.dumps([int(serial) for serial in serials])
        return self._select("serial IN (SELECT value FROM json_each(?))", wanted)

    def live_with_key(self, key: str | None) -> list[SceneRecord]:
        return self._select("removed IS NULL AND key = ?", key)

    def live_of_acquisition(self, acquisition: str) -> list[SceneRecord]:
        return self._select("removed IS NULL AND acquisition = ?", acquisition)

    def live_at(self, address: str) -> list[SceneRecord]:
        return self._select("removed IS NULL AND address = ?", address)

    def live_of_format_1(self) -> list[SceneRecord]:
        return self._select("removed IS NULL AND format = 1")

    def damaged(self) -> list[SceneRecord]:
        """The live ones."""
        return self._select("removed IS NULL AND damage IS NOT NULL")

    def scalings_of(self, lot: str) -> list[Scaling]:
        """Those with which the live scenes of a lot were read."""
        query = f"SELECT DISTINCT {_ASSUMED} FROM {_WITH_LAYOUTS} WHERE removed IS NULL AND lot = ?"
        return [Scaling(**json.loads(text)) for text in self._database.column(query, lot)]

    def inferences(self) -> list[Inference]:
        """The scalings of live scenes that neither declared one nor were given one."""
        query = (
            f"SELECT sensor, {_ASSUMED} AS assumed, COUNT(*), MIN(name) FROM {_WITH_LAYOUTS} "
            "WHERE removed IS NULL AND lot IS NOT NULL GROUP BY sensor, assumed"
        )
        return merged(
            Inference.of(sensor, Scaling(**json.loads(text)), name, count)
            for sensor, text, count, name in self._database.rows(query)
        )

    def stored_on(self, dates: Iterable[str]) -> list[SceneRecord]:
        wanted = json.dumps(list(dates))
        return self._select("tiles > 0 AND date IN (SELECT value FROM json_each(?))", wanted)

    def stored_between(self, first: int, last: int) -> list[SceneRecord]:
        return self._select("tiles > 0 AND serial BETWEEN ? AND ?", first, last)

    def stored_with_key(self, key: str | None) -> list[SceneRecord]:
        return self._select("tiles > 0 AND key = ?", key)

    def count_stored(self, last: int) -> int:
        query = "SELECT COUNT(*) FROM scenes WHERE serial <= ? AND tiles > 0"
        return self._database.value(query, last)

    def tombstones(self) -> dict[int, int]:
        """How many tiles each scene that is removed or set aside has in a segment, by serial."""
        stored = "SELECT serial, tiles FROM scenes WHERE tiles > 0"
        query = f"{stored} AND removed IS NOT NULL UNION ALL {stored} AND damage = 'tiles'"
        return dict(self._database.rows(query))

    def last_serial(self) -> int:
        """The last that was ever given; 0 if the archive never held a scene."""
        return self._database.value("SELECT seq FROM sqlite_sequence WHERE name = 'scenes'") or 0

    def totals(self) -> SceneTotals:
        live = "FROM scenes WHERE removed IS NULL"
        [(scenes, tiles, first, last)] = self._database.rows(
            f"SELECT COUNT(*), TOTAL(tiles), MIN(date), MAX(date) {live}"
        )
        sensors = dict(self._database.rows(f"SELECT sensor, COUNT(*) {live} GROUP BY sensor"))
        return SceneTotals(
            scenes=scenes, tiles=int(tiles), first_date=first, last_date=last, sensors=sensors
        )

    def add(self, record: SceneRecord) -> None:
        row = {name: getattr(record, name) for name in _FIELDS}
        self._database.put("scenes", row | {"layout": self._layout_id(record.layout)})

    def rename(self, serial: int, source: str, name: str) -> None:
        query = "UPDATE scenes SET source = ?, name = ?, stamp = NULL WHERE serial = ?"
        self._database.rows(query, source, name, serial)

    def set_layout(self, serial: int, layout: str, lot: str | None, stamp: str) -> None:
        query = "UPDATE scenes SET layout = ?, lot = ?, stamp = ? WHERE serial = ?"
        self._database.rows(query, self._layout_id(layout), lot, stamp, serial)

    def remove(self, serial: int) -> None:
        """Leave a tombstone."""
        query = "UPDATE scenes SET removed = ? WHERE serial = ? AND removed IS NULL"
        self._database.rows(query, time.time(), serial)

    def set_arrival(self, serial: int, arrival: int) -> None:
        self._database.rows("UPDATE scenes SET arrival = ? WHERE serial = ?", arrival, serial)

    def remember_arrival(self, scene: SceneRecord) -> None:
        self._database.put("past_arrivals", {"key": scene.key, "arrival": scene.arrival})

    def past_arrival(self, key: str) -> int | None:
        return self._database.value("SELECT arrival FROM past_arrivals WHERE key = ?", key)

    def dates(self) -> list[tuple[int, str]]:
        """The serial and the date of each scene that has one."""
        return self._database.rows("SELECT serial, date FROM scenes WHERE date IS NOT NULL")

    def note_damage(self, serial: int, part: Part | None) -> None:
        self._database.rows("UPDATE scenes SET damage = ? WHERE serial = ?", part, serial)

    def has_whole_layouts(self) -> bool:
        rows = self._database.rows("SELECT id, json FROM layouts")
        return all(number == _id_of(layout) for number, layout in rows)

    def note_purged(self, serial: int) -> None:
        """Its tiles are in no segment any more."""
        query = "UPDATE scenes SET tiles = 0, removed = ? WHERE serial = ?"
        self._database.rows(query, time.time(), serial)

    def delete_purged(self, before: float) -> None:
        """Their hot objects go with them."""
        purged = "FROM scenes WHERE removed IS NOT NULL AND removed < ? AND tiles = 0"
        query = f"DELETE FROM hot_objects WHERE scene IN (SELECT serial {purged})"
        self._database.rows(query, before)
        self._database.rows(f"DELETE {purged}", before)

    def _layout_id(self, layout: str) -> int:
        """Scenes of one kind share a layout, found by its hash."""
        number = _id_of(layout)
        query = "INSERT OR IGNORE INTO layouts (id, json) VALUES (?, ?)"
        self._database.rows(query, number, layout)
        return number


def _id_of(layout: str) -> int:
    return int(fingerprint(layout), 16) >> 1  # SQLite's integers are signed
