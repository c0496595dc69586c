"""The catalogue's SQLite file: the one file that changes in place, and so the commit point."""

import logging
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib import resources
from pathlib import Path
from typing import Any

import xxhash

from imgret.archive import migrations
from imgret.archive.spare import HEADER_BYTES, Spare, spare_of
from imgret.errors import ArchiveError, DamagedArchiveError
from imgret.io.files import replacing

log = logging.getLogger(__name__)

APPLICATION_ID = int.from_bytes(b"imgr")
# How long SQLite waits for another connection's transaction. The longest real one takes seconds.
BUSY_SECONDS = 120
# Summing a larger catalogue would delay every query, so only writers and `imgret check` do.
MAX_VERIFIED_BYTES = 16 << 20


def create_database(path: Path, settings: str) -> None:
    """The file appears whole, or not at all."""
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {migrations.FORMAT}")
        connection.executescript(resources.files(__package__).joinpath("schema.sql").read_text())
        with connection:
            connection.execute("INSERT INTO state (settings) VALUES (?)", [settings])
        with replacing(path) as temporary:
            temporary.write_bytes(connection.serialize())


class Database:
    """One connection, safe to share between threads. It always shows the present format.

    A file of an older format is read through a migrated copy in memory, so that reading changes
    nothing and works on a read-only disk. A writer calls `upgrade`. A damaged file is read through
    its spare, until a writer mends it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._guard = threading.RLock()
        self._reads_spare = False
        self._reopenings = 0
        with self._translating():
            self._file = self._opened()
        self._connection = self._file
        self._seen_commits: int | None = None
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise DamagedArchiveError(
                f"{path} is not an imgret catalogue. Run: imgret check --archive {path.parent}"
            )
        self.commits()

    def _opened(self) -> sqlite3.Connection:
        spare = spare_of(self.path.parent)
        self._reads_spare = False
        self._opened_as = self._identity()
        if not (spare and spare.is_latest):
            return _connect_to_file(self.path)
        if connection := _connect_if_whole(self.path, spare):
            return connection
        if not spare.is_whole():
            raise spare.both_damaged()
        log.warning(
            "%s cannot be used, so its spare is read instead. Run: imgret check --archive %s",
            self.path,
            self.path.parent,
        )
        self._reads_spare = True
        self._opened_as = self._identity()
        return _connect(f"{spare.path.absolute().as_uri()}?immutable=1")

    def _identity(self) -> int | None:
        """Changes when the file is replaced or, while its spare is read, when it is mended."""
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_ctime_ns if self._reads_spare else status.st_ino

    def close(self) -> None:
        self._connection.close()
        self._file.close()

    def commits(self) -> int:
        """A number that changes whenever another connection has committed. Catches up with it."""
        with self._guard, self._translating():
            if self._identity() not in (self._opened_as, None):
                self.close()
                self._file = self._connection = self._opened()
                self._reopenings += 1
            commits = hash(
                (self._reopenings, *self._file.execute("PRAGMA data_version").fetchone())
            )
            if commits != self._seen_commits:
                self._follow_format()
                self._seen_commits = commits
            return commits

    def upgrade(self) -> None:
        """Migrate the file itself. Needs the writer's lock."""
        with self._guard, self._translating():
            self.commits()
            if self.stored_format < migrations.FORMAT:
                log.info("Upgrading %s to format %d", self.path, migrations.FORMAT)
                migrations.migrate(self._file)
                self._follow_format()

    def _follow_format(self) -> None:
        self.stored_format = migrations.format_of(self._file)
        if self.stored_format > migrations.FORMAT:
            raise ArchiveError(
                f"{self.path.parent} has archive format {self.stored_format}, and this imgret "
                f"reads formats up to {migrations.FORMAT}. Upgrade imgret."
            )
        if self.stored_format < 1:
            raise self._damaged(f"there is no format {self.stored_format}")
        if self._connection is not self._file:
            self._connection.close()
        is_current = self.stored_format == migrations.FORMAT
        self._connection = self._file if is_current else self._migrated_copy()

    def _migrated_copy(self) -> sqlite3.Connection:
        copy = _connect(":memory:")
        self._file.backup(copy)
        with decoding():
            migrations.migrate(copy)
        copy.execute("PRAGMA query_only = 1")  # what was written here would be lost
        return copy

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with self._guard, self._translating():
            return self._connection.execute(query, parameters).fetchall()

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *parameters)]

    def value(self, query: str, *parameters: object) -> Any:
        """The first value of the first row; None if there is no row."""
        rows = self.rows(query, *parameters)
        return rows[0][0] if rows else None

    def put(self, table: str, row: Mapping[str, object]) -> None:
        """Add or replace one row, given by the names of its columns."""
        places = ", ".join("?" * len(row))
        query = f"INSERT OR REPLACE INTO {table} ({', '.join(row)}) VALUES ({places})"
        self.rows(query, *row.values())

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

    def check_integrity(self) -> None:
        with self._guard, self._translating():
            verdict = self._file.execute("PRAGMA integrity_check").fetchone()[0]
        if verdict != "ok":
            raise self._damaged(verdict)

    def has_declared_types(self) -> bool:
        """Whether every value has the type of its column, which SQLite itself does not demand."""
        columns = self.rows(
            "SELECT t.name, c.name, LOWER(c.type) "
            "FROM sqlite_schema t, pragma_table_info(t.name) c "
            "WHERE t.type = 'table' AND c.type != ''"
        )
        test = 'SELECT 1 FROM "{}" WHERE TYPEOF("{}") NOT IN (?, \'null\')'
        return not any(self.value(test.format(table, name), kind) for table, name, kind in columns)

    def _damaged(self, cause: object) -> DamagedArchiveError:
        return DamagedArchiveError(
            f"{self.path} is damaged ({cause}). Run: imgret check --archive {self.path.parent}"
        )

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            # Such as a column that is not there. Other codes are those of disks and locks.
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) == sqlite3.SQLITE_ERROR:
                raise self._damaged(error) from error
            raise ArchiveError(
                f"{self.path}: {error}. Check the disk's free space and permissions, then retry."
            ) from error
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:  # its subclasses are imgret's own faults
                raise
            raise self._damaged(error) from error
        except UnicodeDecodeError as error:  # SQLite's own message quotes the damaged text
            raise self._damaged(error) from error


@contextmanager
def decoding() -> Iterator[None]:
    """Turn what a damaged value raises, as it is decoded, into the archive's own error."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise DamagedArchiveError(
            f"The archive's catalogue is damaged ({error!r}). Run: imgret check"
        ) from error


def _connect_if_whole(path: Path, spare: Spare) -> sqlite3.Connection | None:
    with ExitStack() as on_damage, suppress(sqlite3.Error, UnicodeDecodeError, OSError):
        connection = on_damage.enter_context(closing(_connect_to_file(path)))
        connection.execute("SELECT COUNT(*) FROM sqlite_schema").fetchall()
        # Through SQLite, since closing the file by any other means would drop this process's locks.
        if path.stat().st_size <= MAX_VERIFIED_BYTES:
            content = connection.serialize()
            if spare.shows_damage_in(content[:HEADER_BYTES], xxhash.xxh3_64_hexdigest(content)):
                return None
        on_damage.pop_all()
        return connection
    return None


def _connect_to_file(path: Path) -> sqlite3.Connection:
    # "rw" lets a reader roll back what a killed writer left, and still opens a file that is
    # write-protected.
    return _connect(f"{path.absolute().as_uri()}?mode=rw")


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(
        uri, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
    )
