"""What became of each path or URL: a scene (copies share one), a failure, or neither."""

from dataclasses import dataclass, fields

from imgret.archive.database import Database

_LAST_CHARACTER = "\U0010ffff"


@dataclass(frozen=True)
class SourceRecord:
    """A source as it was last seen.

    Attributes:
        stamp: Changes when its files do.
        calibration: A fingerprint of the bands, scale and offset that it was read with.
        selection: A fingerprint of the area and dates that were asked for.
        key: The scene that it holds.
        reason: Why it failed, in `attempts` runs. It is left alone until `retry_at`.
    """

    source: str
    stamp: str
    calibration: str | None
    selection: str | None
    key: str | None
    reason: str | None = None
    attempts: int = 0
    retry_at: float | None = None


_COLUMNS = ", ".join(field.name for field in fields(SourceRecord))


@dataclass(frozen=True)
class SourceTable:
    _database: Database

    def _select(self, condition: str, *parameters: object) -> list[SourceRecord]:
        query = f"SELECT {_COLUMNS} FROM sources WHERE {condition}"
        return [SourceRecord(*row) for row in self._database.rows(query, *parameters)]

    def get(self, source: str) -> SourceRecord | None:
        return next(iter(self._select("source = ?", source)), None)

    def key_of(self, source: str | None) -> str | None:
        return self._database.value("SELECT key FROM sources WHERE source = ?", source)

    def keys(self) -> dict[str, str]:
        """The scene's key for every source that holds one."""
        return dict(self._database.rows("SELECT source, key FROM sources WHERE key IS NOT NULL"))

    def holding(self, key: str) -> list[str]:
        return self._database.column("SELECT source FROM sources WHERE key = ?", key)

    def failed(self) -> list[SourceRecord]:
        return self._select("reason IS NOT NULL")

    def at_or_below(self, path: str, separator: str) -> list[SourceRecord]:
        prefix = path + separator
        condition = "source = ? OR source BETWEEN ? AND ?"
        return self._select(condition, path, prefix, prefix + _LAST_CHARACTER)

    def put(self, record: SourceRecord) -> None:
        self._database.put("sources", vars(record))

    def forget(self, source: str) -> None:
        self._database.rows("DELETE FROM sources WHERE source = ?", source)

    def forget_scene(self, key: str) -> None:
        self._database.rows("DELETE FROM sources WHERE key = ?", key)

    def hand_over(self, old_key: str, new_key: str) -> None:
        self._database.rows("UPDATE sources SET key = ? WHERE key = ?", new_key, old_key)
