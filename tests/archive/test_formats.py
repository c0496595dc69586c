import re
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from builders import (
    ROOT,
    archive_of,
    command,
    ingest,
    scene,
)

import imgret
from imgret.archive import migrations, writer
from imgret.archive.catalogue import Catalogue
from imgret.errors import ArchiveError, DamagedArchiveError
from imgret.tiles.record import TILE


def test_catalogues_that_cannot_be_read(copy, tmp_path):
    with pytest.raises(ArchiveError, match="not an imgret archive"):
        imgret.Archive.open(tmp_path)
    with closing(sqlite3.connect(copy / "catalogue.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(ArchiveError, match="format 99"):
        imgret.Archive.open(copy)
    (copy / "catalogue.sqlite").write_text("junk " * 1000)
    next(copy.glob("*.spare")).unlink()
    with pytest.raises(DamagedArchiveError):
        imgret.Archive.open(copy)


@pytest.fixture
def next_format(monkeypatch):
    """As if a later release had added a table."""

    def add_table(connection):
        connection.execute("CREATE TABLE added (scenes INTEGER)")
        connection.execute("INSERT INTO added SELECT COUNT(*) FROM scenes")

    monkeypatch.setitem(migrations.MIGRATIONS, migrations.FORMAT, add_table)
    monkeypatch.setattr(migrations, "FORMAT", migrations.FORMAT + 1)
    return migrations.FORMAT


def added(archive):
    return archive.snapshot().catalogue.database.value("SELECT scenes FROM added")


def test_a_reader_migrates_in_memory_and_a_writer_on_disk(copy, tmp_path, next_format):
    before = (copy / "catalogue.sqlite").read_bytes()
    reader = imgret.Archive.open(copy)
    assert len(reader.list()) == added(reader) == 25
    assert reader.info()["format"] == next_format - 1
    assert (copy / "catalogue.sqlite").read_bytes() == before

    assert ingest(scene(tmp_path / "new.tif"), copy).scenes == 1
    assert (len(reader.list()), added(reader), reader.info()["format"]) == (26, 25, next_format)


def test_a_reader_of_an_old_format_sees_what_an_old_writer_commits(copy, next_format):
    reader = imgret.Archive.open(copy)
    assert command("remove", "simulated_elm_2024-05-08", "--archive", copy).returncode == 0
    assert (len(reader.list()), reader.info()["format"]) == (24, next_format - 1)


def test_a_migration_that_fails_changes_nothing(copy, next_format, monkeypatch):
    def interrupted(connection):
        connection.execute("DELETE FROM scenes")
        raise KeyboardInterrupt

    catalogue = Catalogue(copy)
    before = (copy / "catalogue.sqlite").read_bytes()
    monkeypatch.setitem(migrations.MIGRATIONS, next_format - 1, interrupted)
    with pytest.raises(KeyboardInterrupt):
        catalogue.database.upgrade()
    assert (copy / "catalogue.sqlite").read_bytes() == before


def test_a_segment_from_before_a_tile_field_is_read_and_merged(tmp_path, monkeypatch):
    older = np.dtype([(name, TILE[name]) for name in TILE.names if name != "cloud"])
    write_array = writer.write_array

    def without_cloud(path, chunks, dtype, shape):
        if dtype == TILE:
            chunks, dtype = [chunk[list(older.names)] for chunk in chunks], older
        write_array(path, chunks, dtype, shape)

    with monkeypatch.context() as patch:
        patch.setattr(writer, "write_array", without_cloud)
        ingest(scene(tmp_path / "old.tif"), tmp_path / "a")
    archive = archive_of(scene(tmp_path / "new.tif", seed=1), tmp_path / "a")
    assert len(archive.info()["segments"]) == 1
    assert {hit.scene: hit.cloud for hit in archive.list()} == {"old.tif": None, "new.tif": 0}


def test_no_sql_stands_outside_the_archive_package():
    statement = re.compile(
        r"\b(SELECT|INSERT (OR \w+ )?INTO|UPDATE \w+ SET|DELETE FROM|PRAGMA|WHERE)\b"
        r"|\.database\.(rows|column|value|put)\(|\.execute\("
    )
    sources = [path for top in ("imgret", "flows") for path in (ROOT / top).rglob("*.py")]
    with_sql = {path.parent for path in sources if statement.search(path.read_text())}
    assert with_sql == {ROOT / "imgret/archive"}
