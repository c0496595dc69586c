"""The SQLite catalogue: the one file that changes in place. Its transaction is the commit point."""

import datetime
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any

from imgret.errors import ArchiveError, DamagedArchiveError
from imgret.io.files import replacing
from imgret.scenes.model import Scene
from imgret.tiles.settings import Settings

NAME = "catalogue.sqlite"
FORMAT = 1
APPLICATION_ID = int.from_bytes(b"imgr")
BUSY_SECONDS = 120
SCENE_QUERY = (
    "SELECT serial, key, version, source, name, date, sensor, acquisition, processing, layouts.json, area, "
    "width, height, tiles "
    "FROM scenes JOIN layouts ON layouts.id = layout"
)


@dataclass(frozen=True)
class SceneRecord:
    """A scene as catalogued. `key` is its identity; `version` changes with anything that changes its tiles.

    `width` and `height` are its size at the archive's resolution.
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

    @cached_property
    def scene(self) -> Scene:
        day = datetime.date.fromisoformat(self.date) if self.date else None
        return Scene.from_layout(self.layout, self.source, self.name, day, self.sensor)


class Catalogue:
    """One connection, safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._guard = threading.RLock()
        if not (folder / NAME).is_file():
            raise ArchiveError(
                f"{folder} is not an imgret archive. Make one with: imgret ingest SOURCE --archive {folder}"
            )
        with self._translating():
            # "rw" lets a reader roll back what a killed writer left, and still opens a write-protected file.
            uri = f"{(folder / NAME).absolute().as_uri()}?mode=rw"
            self._connection = sqlite3.connect(
                uri, BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
            )
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise DamagedArchiveError(
                f"{folder / NAME} is not an imgret catalogue. Restore it from a backup, or ingest anew."
            )
        if (found := self.value("PRAGMA user_version")) != FORMAT:
            raise ArchiveError(
                f"{folder} has archive format {found}, and this imgret reads format {FORMAT}. Upgrade imgret."
            )
        self.settings = Settings.from_json(self.value("SELECT settings FROM state"))

    @classmethod
    def create(cls, folder: Path, settings: Settings) -> "Catalogue":
        schema = resources.files(__package__).joinpath("schema.sql").read_text()
        connection = sqlite3.connect(":memory:")
        connection.executescript(f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; {schema}")
        with connection:
            connection.execute("INSERT INTO state (settings) VALUES (?)", [settings.to_json()])
        with replacing(folder / NAME) as temporary:
            temporary.write_bytes(connection.serialize())
        connection.close()
        return cls(folder)

    def close(self) -> None:
        self._connection.close()

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with self._guard, self._translating():
            return self._connection.execute(query, parameters).fetchall()

    def value(self, query: str, *parameters: object) -> Any:
        rows = self.rows(query, *parameters)
        return rows[0][0] if rows else None

    def insert(self, table: str, values: Sequence[object]) -> int:
        """Add or replace one row, and return its row id."""
        with self._guard, self._translating():
            query = f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})"
            return self._connection.execute(query, values).lastrowid or 0

    def live_scenes(self, condition: str = "1", *parameters: object) -> list[SceneRecord]:
        return [
            SceneRecord(*row) for row in self.rows(f"{SCENE_QUERY} WHERE removed IS NULL AND {condition}", *parameters)
        ]

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        with self._guard, self._translating():
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield
                self._connection.commit()
            except BaseException:
                self._connection.rollback()
                raise

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise ArchiveError(
                f"{self.folder / NAME}: {error}. Check the disk's free space and permissions, then retry."
            ) from error
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:
                raise
            raise DamagedArchiveError(
                f"{self.folder / NAME} is damaged ({error}). Restore it from a backup, or ingest anew."
            ) from error
