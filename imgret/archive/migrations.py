"""The archive's format, and the steps from each released format to the next.

To change what is stored: raise `FORMAT`, change schema.sql, and add a step to `MIGRATIONS`. A step
changes only the catalogue. Data files are immutable, so their readers take every older layout, as
`tiles.record.as_current` does.
"""

import logging
import sqlite3
from collections.abc import Callable

from imgret.archive.format_2 import to_format_2

log = logging.getLogger(__name__)

FORMAT = 2
# By the format that each step starts from. It runs inside a transaction, which it must not end.
MIGRATIONS: dict[int, Callable[[sqlite3.Connection], None]] = {1: to_format_2}


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def migrate(connection: sqlite3.Connection) -> None:
    """Bring a catalogue to the present format, wholly or not at all."""
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        for version in range(format_of(connection), FORMAT):
            log.debug("Migrating a catalogue from format %d", version)
            MIGRATIONS[version](connection)
        connection.execute(f"PRAGMA user_version = {FORMAT}")
