"""A source that has changed never lends its pixels to the old scene."""

import os
import shutil

import numpy as np
import pytest
import rasterio.shutil
from builders import archive_of, command, ground, ingest, safe, scene, with_lava
from exporters import with_offset

from imgret.errors import ChangedSourceError, ImgretError
from imgret.pictures.rendering import placeholder
from imgret.pictures.scenes import scene_square
from imgret.pictures.tiles import THUMBNAIL, tile_pictures

SAVERS = {
    "file": lambda folder, values: scene(folder / "s_2024-01-01.tif", values),
    "product": lambda folder, values: safe(folder, with_offset(values)),
}


def shows_change(archive):
    (picture,) = tile_pictures(archive.snapshot(), archive.snapshot().live_rows()[:1])
    return picture == placeholder(THUMBNAIL, ChangedSourceError())


@pytest.mark.parametrize("kind", SAVERS)
@pytest.mark.parametrize("is_format_1", [False, True])
def test_other_pixels_give_a_placeholder_and_a_message(tmp_path, kind, is_format_1):
    source = SAVERS[kind](tmp_path, with_lava(ground()))
    archive = archive_of(source, tmp_path / "a")
    if is_format_1:
        archive.snapshot().catalogue.database.rows("UPDATE scenes SET stamp = NULL")
    assert not shows_change(archive)
    SAVERS[kind](tmp_path, ground(7))
    assert shows_change(archive)
    (record,) = archive.snapshot().scenes
    square = np.asarray(scene_square(archive.snapshot(), record, 0, 0, 0, "auto"))
    assert (square[:8, :8] == square[0, 0]).all()
    with pytest.raises(ImgretError, match="has changed"):
        archive.list(output=f"{tmp_path}/chips/")
    assert not list(tmp_path.glob("chips/*"))
    with pytest.raises(ImgretError, match="has changed"):
        archive.query(f"{record.name}@0,0,64,64")
    sheet = command("list", "--archive", archive.folder, "-o", tmp_path / "sheet.png")
    assert sheet.stderr.count("has changed") == 1
    ingest(source, archive.folder)
    assert not shows_change(archive)


def test_a_file_that_was_only_touched_or_moved_keeps_its_pictures(tmp_path):
    path = scene(tmp_path / "in/s.tif")
    archive = archive_of(path, tmp_path / "a")
    os.utime(path, (0, 0))
    assert not shows_change(archive)
    ingest(shutil.move(path, tmp_path / "moved.tif"), archive.folder)
    assert not shows_change(archive)


def test_a_product_keeps_its_pictures_when_a_viewer_leaves_notes_in_it(tmp_path):
    product = SAVERS["product"](tmp_path, ground())
    archive = archive_of(product, tmp_path / "a")
    next(product.rglob("*B04*")).with_suffix(".tif.aux.xml").write_text("<PAMDataset/>")
    assert not shows_change(archive)


def test_a_vrt_changes_with_its_sources(tmp_path):
    source = scene(tmp_path / "s.tif", with_lava(ground()))
    rasterio.shutil.copy(source, tmp_path / "s.vrt", driver="VRT")
    archive = archive_of(tmp_path / "s.vrt", tmp_path / "a")
    scene(source, ground(7))
    assert shows_change(archive)
    assert ingest(tmp_path / "s.vrt", archive.folder).scenes == archive.info()["scenes"] == 1
