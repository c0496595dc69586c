"""Which immutable files make up the archive now: its metric, its segments, and their checksums."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

from imgret.archive.database import Database
from imgret.archive.segment import SegmentRecord
from imgret.archive.stored_files import StoredFile

_SEGMENT_COLUMNS = ", ".join(field.name for field in fields(SegmentRecord))
_FILE_COLUMNS = ", ".join(field.name for field in fields(StoredFile))


@dataclass(frozen=True)
class Fit:
    """The `metric`'s file, how many tiles there were at its fit, and how many novel ones since."""

    metric: str | None = None
    fitted_tiles: int = 0
    novel_tiles: int = 0


@dataclass(frozen=True)
class StateTable:
    _database: Database

    def settings(self) -> str:
        return self._database.value("SELECT settings FROM state")

    def set_settings(self, settings: str) -> None:
        self._database.rows("UPDATE state SET settings = ?", settings)

    def arrived(self) -> float | None:
        """When a new scene last came."""
        return self._database.value("SELECT arrived FROM state")

    def note_arrival(self, when: float) -> None:
        self._database.rows("UPDATE state SET arrived = ?", when)

    def fit(self) -> Fit:
        return Fit(*self._database.rows("SELECT metric, fitted_tiles, novel_tiles FROM state")[0])

    def set_fit(self, fit: Fit) -> None:
        query = "UPDATE state SET metric = ?, fitted_tiles = ?, novel_tiles = ?"
        self._database.rows(query, fit.metric, fit.fitted_tiles, fit.novel_tiles)

    def segments(self, after: int) -> list[SegmentRecord]:
        """Those that hold a scene of a later serial, in order."""
        query = f"SELECT {_SEGMENT_COLUMNS} FROM segments WHERE last_scene > ? ORDER BY first_scene"
        return [SegmentRecord(*row) for row in self._database.rows(query, after)]

    def set_segments(self, records: Iterable[SegmentRecord]) -> None:
        self._database.rows("DELETE FROM segments")
        for record in records:
            self._database.put("segments", vars(record))

    def files_in_use(self) -> dict[str, StoredFile]:
        rows = self._database.rows(f"SELECT {_FILE_COLUMNS} FROM files WHERE retired IS NULL")
        return {file.name: file for file in (StoredFile(*row) for row in rows)}

    def file_names(self) -> set[str]:
        """Retired ones too."""
        return set(self._database.column("SELECT name FROM files"))

    def add_file(self, file: StoredFile) -> None:
        self._database.put("files", vars(file))

    def note_found(self, name: str, as_found: str | None) -> None:
        self._database.rows("UPDATE files SET as_found = ? WHERE name = ?", as_found, name)

    def note_outdated(self, name: str) -> None:
        """The file will fail its check, and so be made again."""
        self._database.rows("UPDATE files SET checksum = '', modified = 0 WHERE name = ?", name)

    def retire_file(self, name: str, when: float) -> None:
        self._database.rows("UPDATE files SET retired = ? WHERE name = ?", when, name)

    def has_retired_files(self, before: float) -> bool:
        return bool(self._database.value("SELECT 1 FROM files WHERE retired < ?", before))

    def forget_retired_files(self, before: float) -> None:
        self._database.rows("DELETE FROM files WHERE retired < ?", before)
