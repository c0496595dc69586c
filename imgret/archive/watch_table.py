"""The catalogue's watches, their alerts, and the alerts that have yet to be delivered."""

import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from imgret.archive.database import Database
from imgret.features.descriptors import Block, record_type
from imgret.tiles.record import as_current

Json = dict[str, Any]


@dataclass(frozen=True, eq=False)
class WatchRecord:
    """A watch as stored.

    Attributes:
        metric: The file of the metric that it was made under; empty if it has no example.
        descriptors: One for each example, and then the counter-examples', as are `tiles`.
        last_scene: The serial up to which scenes have been tested.
        model: What scores a window, if it watches for matches. It then has no descriptors.
    """

    name: str
    definition: Json
    metric: str
    descriptors: np.ndarray
    tiles: np.ndarray
    last_scene: int
    model: bytes | None = None


@dataclass(frozen=True)
class WatchTable:
    _database: Database
    _blocks: Sequence[Block]

    def all(self) -> list[WatchRecord]:
        columns = "name, definition, metric, descriptors, measures, last_scene, model"
        rows = self._database.rows(f"SELECT {columns} FROM watches")
        return [
            WatchRecord(
                name=name,
                definition=json.loads(definition),
                metric=metric,
                descriptors=self._descriptors(descriptors),
                tiles=as_current(np.load(io.BytesIO(tiles))),
                last_scene=last,
                model=model,
            )
            for name, definition, metric, descriptors, tiles, last, model in rows
        ]

    def _descriptors(self, stored: bytes) -> np.ndarray:
        return np.frombuffer(stored, record_type(self._blocks)) if stored else np.empty(0)

    def named(self, name: str) -> WatchRecord | None:
        return next((record for record in self.all() if record.name == name), None)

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
            "model": record.model,
        }
        self._database.put("watches", row)

    def note_tested(self, name: str, last_scene: int) -> None:
        self._database.rows("UPDATE watches SET last_scene = ? WHERE name = ?", last_scene, name)

    def replace_metric(self, old: str, new: str) -> None:
        self._database.rows("UPDATE watches SET metric = ? WHERE metric = ?", new, old)

    def delete(self, name: str) -> bool:
        """Whether there was such a watch."""
        return bool(self._database.rows("DELETE FROM watches WHERE name = ? RETURNING name", name))


class Waiting(NamedTuple):
    """An alert that a receiver has yet to take, and why it refused it, if it has."""

    receiver: str
    alert: Json
    refusal: str | None


@dataclass(frozen=True)
class AlertTable:
    """An alert is the JSON object that receivers get. It has an `id` and names its `watch`."""

    _database: Database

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

    def undelivered(self) -> list[Waiting]:
        """Oldest first."""
        query = "SELECT receiver, json, refusal FROM outbox JOIN alerts ON id = alert"
        rows = self._database.rows(f"{query} ORDER BY alerts.rowid")
        return [Waiting(receiver, json.loads(text), refusal) for receiver, text, refusal in rows]

    def note_refused(self, alert_id: str, receiver: str, cause: str) -> None:
        query = "UPDATE outbox SET refusal = ? WHERE alert = ? AND receiver = ?"
        self._database.rows(query, cause, alert_id, receiver)

    def awaited(self) -> list[str]:
        """The receivers that have yet to take an alert."""
        return self._database.column("SELECT DISTINCT receiver FROM outbox")

    def give_up(self, watch: str | None) -> int:
        """Stop trying to send the alerts of one watch, or of all. Returns how many there were."""
        own = "SELECT id FROM alerts WHERE watch = COALESCE(?, watch)"
        query = f"DELETE FROM outbox WHERE alert IN ({own}) RETURNING alert"
        return len(set(self._database.column(query, watch)))

    def note_delivered(self, alert_id: str, receiver: str) -> None:
        query = "DELETE FROM outbox WHERE alert = ? AND receiver = ?"
        self._database.rows(query, alert_id, receiver)
