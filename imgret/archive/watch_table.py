"""The catalogue's watches, their alerts, and the alerts that have yet to be delivered."""

import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from imgret.archive.database import Database
from imgret.features.descriptors import Block, record_type
from imgret.tiles.record import as_current

Json = dict[str, Any]


@dataclass(frozen=True, eq=False)
class WatchRecord:
    """A watch as stored.

    Attributes:
        metric: The file of the metric that it was made under.
        descriptors: One for each example, and then the counter-examples', as are `tiles`.
        last_scene: The serial up to which scenes have been tested.
    """

    name: str
    definition: Json
    metric: str
    descriptors: np.ndarray
    tiles: np.ndarray
    last_scene: int


@dataclass(frozen=True)
class WatchTable:
    _database: Database
    _blocks: Sequence[Block]

    def all(self) -> list[WatchRecord]:
        query = "SELECT name, definition, metric, descriptors, measures, last_scene FROM watches"
        return [
            WatchRecord(
                name=name,
                definition=json.loads(definition),
                metric=metric,
                descriptors=np.frombuffer(descriptors, record_type(self._blocks)),
                tiles=as_current(np.load(io.BytesIO(tiles))),
                last_scene=last,
            )
            for name, definition, metric, descriptors, tiles, last in self._database.rows(query)
        ]

    def last_scene_of(self, name: str) -> int | None:
        """None if there is no such watch."""
        return self._database.value("SELECT last_scene FROM watches WHERE name = ?", name)

    def metrics(self) -> set[str]:
        return set(self._database.column("SELECT metric FROM watches"))

    def put(self, record: WatchRecord) -> None:
        tiles = io.BytesIO()
        np.save(tiles, record.tiles)
        row = {
            "name": record.name,
            "definition": json.dumps(record.definition),
            "metric": record.metric,
            "descriptors": record.descriptors.tobytes(),
            "measures": tiles.getvalue(),
            "last_scene": record.last_scene,
        }
        self._database.put("watches", row)

    def note_tested(self, name: str, last_scene: int) -> None:
        self._database.rows("UPDATE watches SET last_scene = ? WHERE name = ?", last_scene, name)

    def replace_metric(self, old: str, new: str) -> None:
        self._database.rows("UPDATE watches SET metric = ? WHERE metric = ?", new, old)

    def delete(self, name: str) -> bool:
        """Whether there was such a watch."""
        return bool(self._database.rows("DELETE FROM watches WHERE name = ? RETURNING name", name))


@dataclass(frozen=True)
class AlertTable:
    """An alert is the JSON object that receivers get. It has an `id` and names its `watch`."""

    _database: Database

    def has(self, alert_id: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM alerts WHERE id = ?", alert_id))

    def of(self, watch: str | None) -> list[tuple[Json, int]]:
        """The alerts of one watch or of all, oldest first, with how many receivers lack each."""
        waiting = "SELECT COUNT(*) FROM outbox WHERE alert = id"
        query = f"SELECT json, ({waiting}) FROM alerts WHERE watch = COALESCE(?, watch)"
        rows = self._database.rows(f"{query} ORDER BY rowid", watch)
        return [(json.loads(text), count) for text, count in rows]

    def add(self, alert: Json, receivers: Iterable[str]) -> None:
        row = {"id": alert["id"], "watch": alert["watch"], "json": json.dumps(alert)}
        self._database.put("alerts", row)
        for receiver in receivers:
            self._database.put("outbox", {"alert": alert["id"], "receiver": receiver})

    def undelivered(self) -> list[tuple[str, Json]]:
        """Each receiver with an alert that it has yet to take, oldest first."""
        query = "SELECT receiver, json FROM outbox JOIN alerts ON id = alert ORDER BY alerts.rowid"
        return [(receiver, json.loads(text)) for receiver, text in self._database.rows(query)]

    def awaited(self) -> list[str]:
        """The receivers that have yet to take an alert."""
        return self._database.column("SELECT DISTINCT receiver FROM outbox")

    def give_up(self, watch: str, receivers: Iterable[str]) -> None:
        """These will never be sent the alerts of this watch."""
        own = "SELECT id FROM alerts WHERE watch = ?"
        query = f"DELETE FROM outbox WHERE receiver = ? AND alert IN ({own})"
        for receiver in receivers:
            self._database.rows(query, receiver, watch)

    def note_delivered(self, alert_id: str, receiver: str) -> None:
        query = "DELETE FROM outbox WHERE alert = ? AND receiver = ?"
        self._database.rows(query, alert_id, receiver)
