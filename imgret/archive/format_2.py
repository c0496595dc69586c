"""The step from format 1 to format 2, which adds hot objects and places, among other things.

What stands here is the past, and must not follow later changes to schema.sql.
"""

import io
import json
import sqlite3

import numpy as np

from imgret.io.remote import is_s3, unsigned
from imgret.scenes.sensors import family_of

_HOT_OBJECTS = """
CREATE TABLE hot_objects (
    scene INTEGER NOT NULL,
    event INTEGER,
    hot_pixels INTEGER NOT NULL,
    hot_area REAL NOT NULL,
    confidence REAL NOT NULL,
    temperature_k REAL,
    power_mw REAL,
    saturated REAL,
    lower_bound INTEGER NOT NULL,
    lon REAL,
    lat REAL,
    hottest_lon REAL,
    hottest_lat REAL,
    outline BLOB NOT NULL,
    footprint BLOB,
    tiles TEXT NOT NULL
)
"""
_PLACES = """
CREATE TABLE places (
    name TEXT PRIMARY KEY,
    lon REAL NOT NULL,
    lat REAL NOT NULL,
    outline BLOB,
    unnamed INTEGER NOT NULL
)
"""
_STATEMENTS = (
    "ALTER TABLE scenes ADD COLUMN format INTEGER NOT NULL DEFAULT 1",
    "ALTER TABLE scenes ADD COLUMN arrival INTEGER NOT NULL DEFAULT 0",
    "UPDATE scenes SET arrival = serial",
    "CREATE INDEX scenes_by_date ON scenes (date)",
    "CREATE INDEX scenes_of_format_1 ON scenes (serial) WHERE format = 1",
    *(
        f"ALTER TABLE scenes ADD COLUMN {name} TEXT"
        for name in ("lot", "stamp", "address", "damage")
    ),
    "CREATE INDEX scenes_by_lot ON scenes (lot) WHERE lot IS NOT NULL",
    "CREATE INDEX scenes_by_address ON scenes (address) WHERE address IS NOT NULL",
    "CREATE INDEX damaged_scenes ON scenes (serial) WHERE damage IS NOT NULL",
    "ALTER TABLE files ADD COLUMN as_found TEXT",
    "ALTER TABLE watches ADD COLUMN model BLOB",
    "ALTER TABLE outbox ADD COLUMN refusal TEXT",
    "ALTER TABLE state ADD COLUMN arrived REAL",
    "UPDATE state SET arrived = (SELECT MAX(modified) / 1e9 FROM files)",
    "UPDATE watches SET definition = json_set(definition, '$.since', last_scene)",
    "CREATE TABLE past_arrivals (key TEXT PRIMARY KEY, arrival INTEGER NOT NULL) WITHOUT ROWID",
    _PLACES,
    _HOT_OBJECTS,
    "CREATE INDEX hot_objects_by_scene ON hot_objects (scene)",
)
FORMAT_1_TILE = np.dtype(
    [
        *[(name, "<i4") for name in ("scene", "row", "col")],
        *[(name, "<f4") for name in ("lon", "lat")],
        ("corners", "<f4", (4, 2)),
        ("hot_pixels", "<i4"),
        ("hot_area", "<f4"),
        *[(name, "<f2") for name in ("peak", "core", "elongation", "spread")],
        ("own_area", "<f4"),
        *[(name, "u1") for name in ("valid", "cloud")],
    ],
    align=True,
)
# The thresholds that were proposed for hot examples, and the share of the way to a cold tile, or to
# a counter-example, at which each was set. Now they go all the way, and take only likely heat.
_HEAT_THRESHOLDS = {
    "the gap between hot and cold tiles": 0.6,
    "halfway between the examples and the counter-examples": 1.0,
}


def to_format_2(connection: sqlite3.Connection) -> None:
    for statement in _STATEMENTS:
        connection.execute(statement)
    watches = connection.execute("SELECT name, definition, measures FROM watches").fetchall()
    for name, definition, measures in watches:
        query = "UPDATE watches SET definition = ?, measures = ? WHERE name = ?"
        connection.execute(query, [_definition(definition), _with_header(measures), name])
    _note_addresses(connection)
    _note_whose_calibration(connection)


def _note_addresses(connection: sqlite3.Connection) -> None:
    query = (
        "SELECT serial, source, sources.stamp FROM scenes LEFT JOIN sources USING (source, key) "
        "WHERE acquisition IS NULL AND source LIKE '%://%'"
    )
    for serial, source, stamp in connection.execute(query).fetchall():
        values = [unsigned(source), None if is_s3(source) else stamp, serial]
        connection.execute("UPDATE scenes SET address = ?, stamp = ? WHERE serial = ?", values)


def _note_whose_calibration(connection: sqlite3.Connection) -> None:
    """What the first ingest was told is for the sensor of the first scene that it reached."""
    (text,) = connection.execute("SELECT settings FROM state").fetchone()
    settings = json.loads(text)
    first = connection.execute(
        "SELECT sensor FROM scenes JOIN layouts ON layouts.id = layout "
        "ORDER BY json NOT LIKE '%--scale%' AND json NOT LIKE '%--offset%', serial LIMIT 1"
    )
    settings["calibration"] |= {"renames": False, "sensors": [family_of(row[0]) for row in first]}
    connection.execute("UPDATE state SET settings = ?", [json.dumps(settings)])


def _definition(text: str) -> str:
    watch = json.loads(text)
    if share := _HEAT_THRESHOLDS.get(watch["threshold_from"]):
        watch["needs_heat"] = True
        if not watch["unlike"]:
            watch["threshold"] /= share
    return json.dumps(watch)


def _with_header(tiles: bytes) -> bytes:
    """A watch's tiles as a .npy file, which says what fields they have."""
    buffer = io.BytesIO()
    np.save(buffer, np.frombuffer(tiles, FORMAT_1_TILE))
    return buffer.getvalue()
