import os
import shutil

import pytest
from builders import (
    archive_of,
    flat,
    geojson,
    ground,
    ingest,
    landsat,
    pixel_box,
    safe,
    scene,
    with_lava,
)

import imgret
from imgret.ingestion import planning


def tile_ids(archive):
    return sorted(hit.tile for hit in archive.list(group="tile"))


def test_a_second_run_opens_nothing(tmp_path, monkeypatch):
    scene(tmp_path / "in/a.tif")
    ingest(tmp_path / "in", tmp_path / "a")
    monkeypatch.setattr(planning, "open_batch", None)
    result = imgret.ingest(tmp_path / "in", tmp_path / "a", workers=0)
    assert (result.scenes, result.unchanged, result.status) == (0, 1, 0)


def test_changed_moved_copied_and_vanished_files(tmp_path):
    folder = tmp_path / "in"
    first, second = scene(folder / "a.tif"), scene(folder / "b.tif", seed=1)
    archive = archive_of(folder, tmp_path / "a")
    before = tile_ids(archive)

    first.rename(folder / "moved.tif")
    shutil.copy(second, folder / "copy.tif")
    result = ingest(folder, archive.folder)
    assert (result.scenes, result.known, tile_ids(archive)) == (0, 2, before)
    assert sorted(hit.scene for hit in archive.list()) == ["b.tif", "moved.tif"]

    scene(folder / "moved.tif", with_lava(ground()))
    scene(second, seed=2)  # its old content lives on in the copy
    ingest(folder, archive.folder)
    assert sorted((hit.scene, hit.hot_pixels) for hit in archive.list()) == [
        ("b.tif", 0),
        ("copy.tif", 0),
        ("moved.tif", 9),
    ]
    assert archive.query(folder / "copy.tif")[0].scene == "copy.tif"

    shutil.rmtree(folder)
    assert ingest(folder, archive.folder).status == 2 and archive.info()["scenes"] == 3


def test_a_download_is_taken_once_it_is_whole(tmp_path):
    scene(tmp_path / "in/old.tif", seed=1)
    path = scene(tmp_path / "in/new.tif", with_lava(ground(), 100, 100))
    whole = path.read_bytes()
    path.write_bytes(b"")
    (tmp_path / "in/new.tif.part").write_bytes(whole[:5000])
    assert ingest(tmp_path / "in", tmp_path / "a").found == 1
    (tmp_path / "in/new.tif.part").rename(path)
    assert len(ingest(tmp_path / "in", tmp_path / "a").failed) == 1
    path.write_bytes(whole)
    info = archive_of(tmp_path / "in", tmp_path / "a").info()
    assert (info["scenes"], info["failed"]) == (2, [])


def test_a_good_scene_outlives_damage_to_its_file(tmp_path):
    path = scene(tmp_path / "s.tif")
    archive = archive_of(path, tmp_path / "a")
    path.write_text("damaged")
    assert ingest(path, archive.folder).failed and archive.info()["tiles"] == 4


@pytest.mark.parametrize("together", [True, False])
def test_the_newest_processing_wins_and_keeps_the_tile_ids(tmp_path, together):
    old = safe(tmp_path / "in", ground() * 1e4, baseline="02.12")
    before = tile_ids(archive_of(old, tmp_path / ("b" if together else "a")))
    new = safe(tmp_path / "in", ground() * 1e4 + 1000, baseline="05.00")
    archive = archive_of(tmp_path / "in", tmp_path / "a")
    os.utime(old / "MTD_MSIL2A.xml")
    ingest(tmp_path / "in", tmp_path / "a")
    assert [hit.source for hit in archive.list()] == [str(new)] and tile_ids(archive) == before


def test_a_broken_reprocessing_lets_the_older_one_in(tmp_path):
    landsat(tmp_path / "in/old", flat(9000, 300))
    band = next(landsat(tmp_path / "in/new", flat(9000, 300), processed="20220101").glob("*B7.TIF"))
    band.write_bytes(band.read_bytes()[:50_000])
    result = ingest(tmp_path / "in", tmp_path / "a")
    assert (result.scenes, [failure.source for failure in result.failed]) == (
        1,
        [str(tmp_path / "in/new")],
    )


def test_another_area_adds_to_a_scene(tmp_path):
    path = scene(tmp_path / "s.tif")
    counts = []
    for box in ((5, 5, 20, 20), (100, 100, 120, 120), (5, 5, 20, 20), (900, 900, 920, 920), None):
        ingest(
            path,
            tmp_path / "a",
            bbox=box and geojson(tmp_path / "area.geojson", [(pixel_box(*box), {})]),
        )
        counts.append(imgret.Archive.open(tmp_path / "a").info()["tiles"])
    assert counts == [1, 2, 2, 2, 4]


def test_both_halves_of_a_split_sentinel_2_tile_are_kept(tmp_path):
    for start in ("100031", "100512"):
        ingest(safe(tmp_path / "in", flat(2000), start=start), tmp_path / "a")
    assert (
        imgret.Archive.open(tmp_path / "a").info()["scenes"]
        == ingest(tmp_path / "in", tmp_path / "b").scenes
        == 2
    )


def test_reusing_a_folder_for_another_product_deletes_nothing(tmp_path):
    archive = archive_of(landsat(tmp_path / "inbox", flat(9000)), tmp_path / "a")
    (tmp_path / "inbox").rename(tmp_path / "done")
    ingest(landsat(tmp_path / "inbox", flat(9000), day="20210101"), archive.folder)
    assert archive.info()["scenes"] == 2
    assert ingest([tmp_path / "inbox", tmp_path / "done"], archive.folder).scenes == 0
    assert [hit.source for hit in archive.list()] == [
        str(tmp_path / "done"),
        str(tmp_path / "inbox"),
    ]
