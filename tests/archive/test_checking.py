import runpy
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from builders import (
    ROOT,
    SAMPLE,
    archive_of,
    cli,
    cli_json,
    command,
    ingest,
    scene,
)

import imgret

EXAMPLE = SAMPLE / "simulated_flow.tif"


DAMAGE = {
    "cut": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: bytes(len(content)),
    "one bit": lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("kind", [".ann", ".vectors.npy", ".groups.npy", ".metric.npz"])
def test_damage_is_noticed_and_mended(sample, copy, damage, kind):
    (path,) = (copy / "data").glob(f"*{kind}")
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert "imgret check" in cli("query", "--archive", copy, "--like", EXAMPLE, status=2).stderr
    assert path.name in cli("check", "--archive", copy, "--no-repair", status=1).stdout
    assert cli_json("check", "--archive", copy)["repaired"]
    assert list(imgret.Archive.open(copy).query(EXAMPLE)) == list(sample.query(EXAMPLE))


def stored(folder, kind):
    (path,) = folder.glob(f"**/*{kind}")
    return path


def flip(path, at):
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    path.write_bytes(content)


def hits(folder):
    return list(imgret.Archive.open(folder).query(EXAMPLE, k=1000))


def test_seeded_bit_flips_do_no_harm(tmp_path):
    damage = runpy.run_path(ROOT / "benchmarks/damage.py")
    outcomes = {outcome for _, outcome in damage["flips"](damage["build"](tmp_path), 100)}
    assert outcomes.isdisjoint(damage["FAULTS"]) and "one scene set aside" in outcomes


@pytest.mark.parametrize("kind", [".descriptors.npy", ".ann", ".spare"])
def test_a_file_that_cannot_be_read_changes_nothing(copy, monkeypatch, kind):
    path = stored(copy, kind)
    before = (copy / "catalogue.sqlite").read_bytes()
    real_open = Path.open

    def refusing_open(self, *arguments, **options):
        if self == path:
            raise PermissionError(13, "Permission denied")
        return real_open(self, *arguments, **options)

    monkeypatch.setattr(Path, "open", refusing_open)
    said = cli("check", "--archive", copy, "--drop", status=1).stdout
    assert "none damaged, 1 unreadable" in said and "whole again" not in said
    assert (copy / "catalogue.sqlite").read_bytes() == before and path.exists()


def test_an_unfinished_copy_is_left_alone(sample, copy):
    shutil.rmtree(copy / "data")
    assert cli_json("check", "--archive", copy, "--drop", status=1)["unreadable"]
    shutil.copytree(sample.folder / "data", copy / "data")
    assert hits(copy) == hits(sample.folder)


def test_without_descriptors_all_is_still_searched_and_their_return_mends_it(
    sample, copy, tmp_path
):
    path = stored(copy, ".descriptors.npy")
    path.rename(tmp_path / "kept")
    stored(copy, ".ann").unlink()
    assert len(cli_json("check", "--archive", copy, status=1)["impaired"]) == 25
    assert hits(copy) == hits(sample.folder)
    (tmp_path / "kept").rename(path)
    assert cli_json("check", "--archive", copy)["impaired"] == []
    assert imgret.Archive.open(copy).add_watch("lava", hits(copy)[0].tile)


@pytest.mark.parametrize("kind", [".descriptors.npy", ".tiles.npy"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_the_next_ingest_describes_damaged_scenes_again(sample, copy, kind, damage):
    archive = imgret.Archive.open(copy)
    archive.add_watch("lava", EXAMPLE)
    path = stored(copy, kind)
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    result = archive.check()
    touched = len(result.impaired + result.set_aside)
    assert touched == {"one bit": 1, "cut": 13, "zeroed": 25}[damage] and not result.repaired
    renewed = ingest(SAMPLE / "scenes", copy)
    assert (renewed.renewed, renewed.alerts) == (touched, 0)
    assert not archive.check().problems
    after, before = ({hit.tile: hit.attributes for hit in hits(at)} for at in (copy, sample.folder))
    assert after == before


def test_a_scene_that_was_set_aside_returns_with_its_file(sample, copy):
    path = stored(copy, ".tiles.npy")
    flip(path, -9)
    stored(copy, ".vectors.npy").unlink()
    archive = imgret.Archive.open(copy)
    (source,) = archive.check().set_aside
    assert {hit.source for hit in hits(sample.folder)} - {hit.source for hit in hits(copy)} == {
        source
    }
    flip(path, -9)
    assert archive.check().set_aside == ()
    assert hits(copy) == hits(sample.folder)


def test_damage_to_a_header_alone_touches_no_scene(sample, copy):
    flip(stored(copy, ".tiles.npy"), 20)
    assert imgret.Archive.open(copy).check().repaired
    assert hits(copy) == hits(sample.folder)


def test_damage_outlasts_later_ingests_until_it_is_dropped(tmp_path):
    archive = archive_of([scene(tmp_path / f"{n}.tif", seed=n) for n in range(2)], tmp_path / "a")
    (tmp_path / "1.tif").unlink()
    flip(stored(archive.folder, ".descriptors.npy"), -9)
    (source,) = archive.check().impaired
    example = archive.list()[0].tile

    def distances():
        return {hit.tile: hit.distance for hit in archive.query(example, k=100)}

    before = distances()
    ingest([scene(tmp_path / f"{n}.tif", seed=n) for n in range(2, 9)], archive.folder)
    assert before.items() < distances().items()
    with pytest.raises(imgret.ImgretError, match="Ingest it again"):
        archive.add_watch("look", "1.tif", within=1)
    assert archive.check(drop=True).lost == (source,)
    assert archive.info()["scenes"] == 8 and not archive.check().problems


CATALOGUE_DAMAGE = DAMAGE | {"the count of commits": lambda c: c[:27] + bytes([c[27] ^ 1]) + c[28:]}


@pytest.mark.parametrize("damage", CATALOGUE_DAMAGE)
def test_a_damaged_catalogue_is_read_through_its_spare_until_it_is_restored(sample, copy, damage):
    path = copy / "catalogue.sqlite"
    whole = path.read_bytes()
    path.write_bytes(CATALOGUE_DAMAGE[damage](whole))
    reader = imgret.Archive.open(copy)
    assert hits(copy) == hits(sample.folder)
    assert cli_json("check", "--archive", copy, status=1)["restored"]
    assert path.read_bytes() == whole
    imgret.Archive.open(copy).remove(hits(copy)[0].scene)
    assert reader.info()["scenes"] == 24


def test_a_writer_does_not_copy_damage_into_the_spare(copy):
    content = (copy / "catalogue.sqlite").read_bytes()
    flip(copy / "catalogue.sqlite", content.index(b"simulated_elm"))
    imgret.Archive.open(copy).add_watch("lava", EXAMPLE)
    assert b"rimulated_elm" not in stored(copy, ".spare").read_bytes()
    assert not imgret.Archive.open(copy).check().problems


@pytest.mark.parametrize("has_spare", [True, False])
def test_a_catalogue_that_another_program_has_spoilt(sample, copy, has_spare):
    with closing(sqlite3.connect(copy / "catalogue.sqlite")) as connection, connection:
        connection.execute("UPDATE layouts SET json = substr(json, 2)")
    if has_spare:
        assert cli_json("check", "--archive", copy, status=1)["restored"]
        assert hits(copy) == hits(sample.folder) and (copy / "catalogue.damaged").exists()
    else:
        stored(copy, ".spare").unlink()
        assert "damaged" in cli("check", "--archive", copy, status=2).stderr


def test_the_spare_is_not_trusted_after_a_killed_writer(copy):
    spare = stored(copy, ".spare")
    old = spare.read_bytes()
    imgret.Archive.open(copy).remove(hits(copy)[0].scene)
    stored(copy, ".spare").unlink()
    spare.write_bytes(old)
    (copy / "writer.txt").write_text("a killed process")
    archive = imgret.Archive.open(copy)
    assert not archive.check().problems
    archive.add_watch("lava", EXAMPLE)
    assert archive.info()["scenes"] == 24 and not spare.exists()


@pytest.mark.parametrize("kept_bytes", [None, 40_000])
def test_an_older_catalogue_costs_no_newer_scene(copy, tmp_path, kept_bytes):
    backup = (copy / "catalogue.sqlite").read_bytes()
    ingest(scene(tmp_path / "new.tif"), copy)
    (copy / "catalogue.sqlite").write_bytes(backup[:kept_bytes])
    assert "older than its spare" in imgret.Archive.open(copy).check(repair=False).problems[0]
    ingest(scene(tmp_path / "newer.tif", seed=1), copy)
    assert imgret.Archive.open(copy).info()["scenes"] == 27


def test_a_writer_deletes_no_file_on_the_word_of_a_spoilt_catalogue(copy, tmp_path):
    before = set(copy.glob("*.spare")) | set(copy.glob("data/*"))
    with closing(sqlite3.connect(copy / "catalogue.sqlite")) as connection, connection:
        connection.execute("DELETE FROM files")
    with pytest.raises(imgret.ImgretError, match="imgret check"):
        ingest(scene(tmp_path / "new.tif"), copy)
    assert all(path.exists() for path in before)
    assert cli_json("check", "--archive", copy, status=1)["restored"]


def test_nothing_is_answered_from_two_damaged_copies(copy):
    for path in (copy / "catalogue.sqlite", stored(copy, ".spare")):
        flip(path, -9)
    assert "both damaged" in cli("list", "--archive", copy, status=2).stderr


def test_after_a_killed_writer_the_way_back_to_the_spare_is_told(copy):
    (copy / "writer.txt").write_text("a killed process")
    flip(copy / "catalogue.sqlite", 3)
    assert "writer.txt" in cli("check", "--archive", copy, status=2).stderr
    (copy / "writer.txt").unlink()
    assert cli_json("check", "--archive", copy, status=1)["restored"]


def test_a_reader_follows_a_catalogue_that_was_deleted_and_restored(copy):
    reader = imgret.Archive.open(copy)
    (copy / "catalogue.sqlite").unlink()
    cli("check", "--archive", copy, status=1)
    imgret.Archive.open(copy).remove(hits(copy)[0].scene)
    assert reader.info()["scenes"] == 24


def test_answers_say_that_scenes_are_set_aside(copy):
    flip(stored(copy, ".tiles.npy"), -9)
    cli("check", "--archive", copy, status=1)
    assert "1 damaged scenes are left out" in command("list", "--archive", copy).stderr
