"""tests/data/format1.zip was written by the first release. It must never be made again."""

import shutil
import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from builders import ROOT, SAMPLE, archive_of, at, cli, ground, ingest, scene, with_lava, write
from exporters import S2, plain

import imgret
from imgret.archive.catalogue import Catalogue
from imgret.pictures.rendering import MARK
from imgret.pictures.tiles import pictures_of
from imgret.tiles.record import AS_PIXELS

FLOW = "simulated_alder_2024-04-02.tif"


@pytest.fixture
def old(tmp_path, network):
    shutil.unpack_archive(ROOT / "tests/data/format1.zip", tmp_path / "a")
    return imgret.Archive.open(tmp_path / "a")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def schema(folder):
    with closing(sqlite3.connect(folder / "catalogue.sqlite")) as connection:
        names = [row[0] for row in connection.execute("SELECT name FROM sqlite_master")]
        return {
            name: [column[1:4] for column in connection.execute(f"PRAGMA table_info('{name}')")]
            for name in names
        }


def test_it_opens_whole_and_reading_changes_nothing(old):
    before = contents(old.folder)
    info = old.info()
    assert (info["format"], info["scenes"], info["tiles"], info["watches"]) == (1, 9, 81, ["lava"])
    assert not old.check().problems and len(old.alerts()) == 1
    # Today's descriptors must still be comparable with the stored ones.
    for name in ("simulated_alder_2024-03-01.tif", FLOW):
        hit = old.query(SAMPLE / "scenes" / name)[0]
        assert (hit.scene, hit.attributes["site"]) == (name, "alder")
        assert hit.look_distance < 0.05 and hit.heat_distance < 0.5
    (event,) = old.list(group="event", where=[f"scene = {FLOW}", "hot_area > 100000"])
    assert event.confidence is event.temperature_k is event.power_mw is None
    assert old.query(event, k=1)[0].distance == 0
    assert contents(old.folder) == before


def test_an_upgraded_catalogue_has_the_schema_of_a_new_one(old, tmp_path):
    old.remove_watch("lava")
    ingest(scene(tmp_path / "s.tif"), tmp_path / "new")
    assert old.info()["format"] == 2
    assert schema(old.folder) == schema(tmp_path / "new")


def test_the_next_ingest_describes_it_again_and_raises_no_old_alert(old):
    tiles = {hit.tile: hit.attributes for hit in old.list(group="tile")}
    alerts = old.alerts()
    sources = [SAMPLE / "scenes" / hit.scene for hit in old.list()]
    result = imgret.ingest(sources, old.folder, workers=0)
    assert (result.renewed, result.alerts) == (9, 0)
    assert {hit.tile: hit.attributes for hit in old.list(group="tile")} == tiles
    assert old.alerts() == alerts
    assert old.list(where=f"scene = {FLOW}")[0].temperature_k == pytest.approx(950, rel=0.05)

    result = imgret.ingest(SAMPLE / "scenes", old.folder, workers=0)
    new = [hit for hit in old.list() if SAMPLE / "scenes" / hit.scene not in sources]
    assert (result.scenes, result.renewed) == (16, 0)
    assert result.alerts == sum(hit.hot_pixels > 0 for hit in new)


def test_scenes_whose_sources_have_gone_keep_what_they_have(old, tmp_path):
    before = list(old.list(group="tile"))
    distances = [hit.heat_distance for hit in old.query(before[0], k=81, weight={"look": 0})]
    for seed in range(10):
        scene(tmp_path / f"in/{seed}_2030-01-01.tif", ground(seed, 192, 192))
    assert imgret.ingest(tmp_path / "in", old.folder, workers=0).renewed == 0
    assert len(old.info()["segments"]) == 1
    assert list(old.list(group="tile", before="2029")) == before
    again = old.query(before[0], k=81, weight={"look": 0}, before="2029")
    assert [hit.heat_distance for hit in again] == distances


def as_if_of_format_1(archive):
    with closing(sqlite3.connect(archive.folder / "catalogue.sqlite")) as connection, connection:
        connection.execute("UPDATE scenes SET format = 1")
        connection.execute("DELETE FROM hot_objects")
    return imgret.Archive.open(archive.folder)


def test_a_scene_is_described_as_before_whatever_the_run_asks_for(tmp_path):
    archive_of(scene(tmp_path / "first.tif"), tmp_path / "a")
    numbers = (with_lava(ground(1, 256, 256)) * 500).astype(np.uint16)
    path = write(tmp_path / "bare_2020-01-01.tif", numbers)
    options = {"bands": "B02,B03,B04,B8A,B11,B12", "scale": 0.002, "bbox": [15, 37.75, 15.02, 38]}
    archive = archive_of(path, tmp_path / "a", **options)
    before = list(archive.list(group="tile", after="2020", before="2020"))
    changed = scene(tmp_path / "changed.tif", seed=2)
    ingest(changed, archive.folder)
    archive = as_if_of_format_1(archive)
    scene(changed, with_lava(ground(3)))

    result = ingest(scene(tmp_path / "other_2021-01-01.tif", seed=4), archive.folder)
    assert (result.scenes, result.renewed, result.failed) == (3, 2, [])
    assert list(archive.list(group="tile", after="2020", before="2020")) == before
    assert not archive.list(where="scene = changed.tif")[0].hot_pixels
    assert ingest(path, archive.folder, **options).unchanged == 1


def test_its_heat_is_marked_in_pictures(tmp_path):
    path = scene(tmp_path / "s.tif", with_lava(ground(0, 64, 64)))
    archive = as_if_of_format_1(archive_of(path, tmp_path / "a"))
    (picture,) = pictures_of(archive.snapshot(), archive.list().views(), "heat", 64)
    assert (np.array(picture) == MARK[:3]).all(2).sum() == 9


@pytest.mark.parametrize("east_start", [100, 128])
def test_its_overlapping_or_abutting_scenes_count_a_flow_once(tmp_path, east_start):
    values = with_lava(ground(0, 128, 256), 20, 108, 20, 30)
    scene(tmp_path / "in/west_2020-01-01.tif", values[:, :, :128])
    east = at(east=east_start * 20)
    scene(tmp_path / "in/east_2020-01-01.tif", values[:, :, east_start:], transform=east)
    archive = as_if_of_format_1(archive_of(tmp_path / "in", tmp_path / "a"))
    assert [hit.hot_pixels for hit in archive.list(group="event", where="hot_area > 0")] == [600]


def test_a_watch_takes_all_the_heat_of_its_counter_example_again(tmp_path):
    archive = archive_of(scene(tmp_path / "first.tif"), tmp_path / "a")
    fires = scene(tmp_path / "fires.tif", with_lava(with_lava(ground(1), 5, 5, 40, 20), 100, 100))
    archive.add_watch("lava", with_lava(ground(2, 64, 64), 9, 9, 9, 9), fires)
    with closing(Catalogue(archive.folder)) as catalogue:
        (watch,) = catalogue.watches.all()
        tiles = watch.tiles[:2].copy()
        tiles["sought"] = AS_PIXELS
        catalogue.watches.put(replace(watch, descriptors=watch.descriptors[:2], tiles=tiles))
    assert ingest(fires, archive.folder).alerts == 0


def with_receiver(archive, receiver):
    """As its maker left it: a watch that has a receiver, and no record of who set that."""
    with closing(sqlite3.connect(archive.folder / "catalogue.sqlite")) as connection, connection:
        for path in (archive.folder / "data").iterdir():
            path.touch()
            stamp = [path.stat().st_mtime_ns, path.name]
            connection.execute("UPDATE files SET modified = ? WHERE name = ?", stamp)
        notify = "UPDATE watches SET definition = json_set(definition, '$.notify', json_array(?))"
        connection.execute(notify, [str(receiver)])
    time.sleep(0.05)  # the clock of a file system moves in steps


@pytest.mark.parametrize("copier", [None, shutil.copy, shutil.copy2])
def test_upgrading_keeps_its_makers_receivers_but_not_a_copys(old, tmp_path, copier):
    receiver = tmp_path / "alerts.jsonl"
    with_receiver(old, receiver)
    folder = old.folder
    if copier:
        folder = shutil.copytree(folder, tmp_path / "copy", copy_function=copier)
    for seed in (1, 2):
        path = scene(tmp_path / f"{seed}.tif", with_lava(ground(seed), height=20, width=20))
        result = imgret.ingest(path, folder, workers=0)
        assert result.alerts == 1 and bool(result.undelivered) == bool(copier)
    assert receiver.exists() != bool(copier)


def test_the_first_ingest_lets_later_damage_be_confined(old, tmp_path):
    imgret.ingest(scene(tmp_path / "s.tif"), old.folder, workers=0)
    path = max(old.folder.glob("data/*.tiles.npy"), key=lambda path: path.stat().st_size)
    content = path.read_bytes()
    path.write_bytes(content[:-20] + bytes([content[-20] ^ 1]) + content[-19:])
    assert len(old.check().set_aside) == 1
    assert len(old.list(group="scene")) == 9


def test_an_offset_that_it_guessed_wrongly_is_put_right(tmp_path):
    values = with_lava(ground())
    write(tmp_path / "in/dark.tif", plain(values), S2)
    write(tmp_path / "in/bright.tif", plain(values + 0.1), S2)
    archive = archive_of(tmp_path / "in", tmp_path / "a", offset=-0.1)
    catalogue = archive.snapshot().catalogue
    database = catalogue.database
    query = "SELECT serial, json, stamp FROM scenes JOIN layouts ON layout = layouts.id"
    for serial, layout, stamp in database.rows(query):
        guessed = layout.replace("--offset", "Sentinel-2 with")
        catalogue.scenes.set_layout(serial, guessed, None, stamp)
    database.rows("UPDATE scenes SET format = 1")
    database.rows("UPDATE state SET settings = json_set(settings, '$.calibration.offset', NULL)")
    (inferred,) = ingest(tmp_path / "in", archive.folder).inferred
    assert (inferred.scenes, inferred.offset) == (2, 0)


def test_damage_to_its_catalogue_is_told_and_costs_no_file(old, tmp_path):
    """It has no spare, so not every changed value can be noticed."""
    content = (old.folder / "catalogue.sqlite").read_bytes()
    in_use = [spot for spot, byte in enumerate(content) if byte]
    random = np.random.default_rng(0)
    for number, spot in enumerate(random.choice(in_use, 60)):
        folder = shutil.copytree(old.folder, tmp_path / str(number))
        flipped = bytes([content[spot] ^ 1 << random.integers(8)])
        (folder / "catalogue.sqlite").write_bytes(content[:spot] + flipped + content[spot + 1 :])
        for command in (
            ["check", "--no-repair"],
            ["list"],
            ["watch", "list"],
            ["watch", "dismiss"],
        ):
            cli(*command, "--archive", folder, status=None)
        assert len(list(folder.glob("data/*"))) == len(list(old.folder.glob("data/*")))
