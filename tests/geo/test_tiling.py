import json

import numpy as np
import pytest
import rasterio
from builders import (
    UTM,
    archive_of,
    at,
    geojson,
    ground,
    ingest,
    pixel_box,
    scene,
    with_lava,
)
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer

import imgret
from imgret.geo.grid import Grid
from imgret.geo.tiling import crossed, frame_of

sides = st.integers(1, 400)


@given(sides, sides, st.integers(16, 128), st.floats(0, 0.8))
def test_tiles_cover_every_pixel_and_own_each_once(width, height, tile, overlap):
    frame = frame_of(Grid(width, height), tile, None)
    covered, owned = np.zeros((2, height, width), int)
    for row, col in crossed(*frame.lattice(overlap)).tolist():
        for counts, box in (
            (covered, frame.scene_box(row, col)),
            (owned, frame.own_box(row, col, overlap)),
        ):
            left, top, right, bottom = map(round, box)
            assert right <= width and bottom <= height
            counts[top:bottom, left:right] += 1
    assert covered.all() and (owned == 1).all()


@given(st.integers(1, 20_000), st.integers(1, 20_000), st.sampled_from([1, 10, 20, 30, 60]))
def test_blocks_hold_each_tile_once_in_bounded_memory(width, height, metres):
    frame = (
        frame_of(Grid(width, height, UTM, tuple(at(metres))[:6]), 256, 20)
        if metres > 1
        else frame_of(Grid(width, height), 256, None)
    )
    tiles = crossed(*frame.lattice(0))
    blocks = list(frame.blocks(tiles))
    assert sorted(map(tuple, np.concatenate(blocks))) == sorted(map(tuple, tiles))
    assert (
        max(np.prod(np.ptp(block, 0) + 256) for block in blocks) * max(1, np.prod(frame.step)) < 8e6
    )


def test_the_last_pixel_is_in_a_tile(tmp_path):
    path = scene(tmp_path / "s.tif", with_lava(ground(0, 600, 600), 599, 599))
    archive = archive_of(path, tmp_path / "a", tile_size=512, overlap=0.5)
    assert [hit.hot_pixels for hit in archive.list(group="tile", where="hot_pixels > 0")] == [1]


def test_a_scene_smaller_than_a_tile_is_one_tile(tmp_path):
    path = scene(
        tmp_path / "s.tif",
        ground(0, 56, 67),
        crs="EPSG:4326",
        transform=rasterio.Affine(2e-4, 0, 15, 0, -2e-4, 0),
    )
    assert ingest(path, tmp_path / "a", tile_size=128).tiles == 1


@pytest.mark.parametrize("how", ["nodata", "mask", "undeclared"])
def test_tiles_of_fill_are_skipped_and_counted(tmp_path, how):
    values, valid = ground(), np.ones((128, 128), bool)
    valid[:, :64] = False
    options = {"nodata": {"nodata": 0}, "mask": {"mask": valid}, "undeclared": {}}[how]
    result = ingest(
        scene(tmp_path / "s.tif", values if how == "mask" else values * valid, **options),
        tmp_path / "a",
    )
    assert (result.tiles, result.skipped_tiles) == (2, 2)


def test_an_exported_footprint_is_its_window(tmp_path):
    archive = archive_of(scene(tmp_path / "s.tif"), tmp_path / "a")
    imgret.export(archive.list(group="tile"), tmp_path / "tiles.geojson")
    for feature in json.loads((tmp_path / "tiles.geojson").read_text())["features"]:
        ring = Transformer.from_crs(4326, UTM, always_xy=True).itransform(
            feature["geometry"]["coordinates"][0]
        )
        cols, rows = np.array([~at() * point for point in ring]).T
        col, row = feature["properties"]["col"], feature["properties"]["row"]
        assert np.allclose(
            [cols.min(), cols.max(), rows.min(), rows.max()],
            [col, col + 64, row, row + 64],
            atol=0.01,
        )


def test_a_polygon_over_three_of_a_hundred_tiles(tmp_path):
    path = scene(tmp_path / "s_2020-05-01.tif", ground(0, 640, 640))
    area = geojson(tmp_path / "area.geojson", [(pixel_box(128, 64, 320, 128), {})])
    hits = archive_of(path, tmp_path / "a").query(path, k=10, bbox=area)
    assert sorted(hit.tile.split("-", 1)[1] for hit in hits) == ["64-128", "64-192", "64-256"]
    assert {hit.date for hit in hits} == {"2020-05-01"} and all(
        shape.area for shape in hits.footprints()
    )
    assert ingest(path, tmp_path / "b", bbox=area).tiles == 3


def test_coarse_scenes_are_not_blown_up(tmp_path):
    (failure,) = ingest(
        scene(tmp_path / "s.tif", transform=at(100)), tmp_path / "a", resolution=20
    ).failed
    assert "fourfold" in failure.reason
