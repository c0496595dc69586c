"""Real scenes. These skip where the data is absent."""

import math
import re

import numpy as np
import pytest
import rasterio
from builders import archive_of, cli_json, ingest, opened
from rasterio.warp import transform_bounds

import imgret
from imgret.geo.box import Box
from imgret.scenes.discovery import find_products
from imgret.scenes.pixels import open_pixels

FLOW_DATES = {
    f"2017-{day}" for day in ("03-02", "03-16", "03-18", "03-19", "03-29", "04-05", "04-08")
}


@pytest.fixture(scope="module")
def volcanoes(data, network, tmp_path_factory):
    return archive_of(
        data / "volcanoes/scenes",
        tmp_path_factory.mktemp("volcanoes") / "a",
        features=None,
        workers=None,
    )


@pytest.fixture(scope="module")
def etna(data, network, tmp_path_factory):
    return archive_of(
        [data / "etna2017", data / "landsat_crops/liverpool_L2"],
        tmp_path_factory.mktemp("etna") / "a",
        features=None,
    )


def test_eruptions_at_other_sites(volcanoes, data):
    options = (
        "--annotations",
        data / "volcanoes/labels.csv",
        "--label",
        "active",
        "--hold-out",
        "site",
        "--feedback",
        10,
    )
    result = cli_json("evaluate", "--archive", volcanoes.folder, *options)
    assert result["mean"]["map"] >= 0.94 and result["with_heat"]["map"] >= 0.97
    assert result["baselines"]["chance"]["map"] == pytest.approx(0.40, abs=0.01)
    assert (
        result["feedback"][0]["with_feedback"]["map"]
        > result["feedback"][0]["hot_pixel_count"]["map"]
    )


def test_the_example_matters(volcanoes):
    for where, alike in (
        ("hot_pixels = 0", (0, 0)),
        ("hot_pixels = 8", (2, 60)),
        ("hot_pixels > 600", (100, 4096)),
    ):
        found = [
            hit.hot_pixels
            for example in volcanoes.list(8, group="tile", where=where)
            for hit in volcanoes.query(example, other_scenes=True)
        ]
        assert np.mean([alike[0] <= count <= alike[1] for count in found]) >= 0.95


@pytest.mark.parametrize("day", ["2017-03-02", "2017-03-18"])
def test_a_landsat_flow_finds_the_sentinel_2_flows(etna, data, day):
    hits = etna.query(
        data / f"etna2017/etna_l8_{day}.tif", k=5, group="scene", where="sensor = sentinel-2"
    )
    assert {hit.date for hit in hits} <= FLOW_DATES and min(hit.hot_pixels for hit in hits) > 200


def test_momotombo_finds_etnas_lava(etna, data):
    results = etna.query(data / "landsat_crops/momotombo_L1")
    assert all(hit.scene.startswith("etna") and hit.hot_pixels > 50 for hit in results)
    # The example has 113 hot pixels, so the smaller flows of other dates are like it too.
    assert sum(hit.date in FLOW_DATES for hit in results) >= 7
    left, top, width, height = map(int, re.findall(r"\d+", results.like[0].stands_for)[:4])
    assert left - width < 240 < left + 2 * width and top - height < 105 < top + 2 * height


def test_eurosat(data, network, tmp_path):
    archive = archive_of(data / "eurosat", tmp_path / "a", chips=True, features=None, workers=None)
    assert imgret.evaluate(archive, "folders").mean["map"] >= 0.84


def test_towns_stay_in_land_cover_search(data, tmp_path):
    archive = archive_of(
        data / "eurosat_13band",
        tmp_path / "a",
        chips=True,
        bands="-,B02,B03,B04,-,-,-,-,-,-,B11,B12,B8A",
    )
    assert len(archive.list(where="hot_pixels > 0")) <= 1


def level_1(elevation, gain=2e-5, bias=-0.1):
    return gain / math.sin(math.radians(elevation)), bias / math.sin(math.radians(elevation))


# By the end of a product's path: its date, and its red band's file, scale and offset as declared.
PRODUCTS = {
    "LC08_L1GT_089074_20220506_20220512_02_T2": ("2022-05-06", "_B4.TIF", *level_1(43.24426868)),
    "LC08_L1TP_090084_20160121_20200907_02_T1": ("2016-01-21", "_B4.TIF", *level_1(55.48648300)),
    "LC09_L1TP_112081_20220209_20220209_02_T1.tar": (
        "2022-02-09",
        "_B4.TIF",
        *level_1(54.14346217),
    ),
    "LE07_L1TP_107068_20220310_20220405_02_T1": (
        "2022-03-10",
        "T1_B3.TIF",
        *level_1(39.03303120, 1.2628e-03, -0.011419),
    ),
    "LC08_L2SP_008059_20191201_20200825_02_T1": ("2019-12-01", "SR_B4.TIF", 2.75e-5, -0.2),
    "LE07_L2SP_090084_20210331_20210426_02_T1": ("2021-03-31", "SR_B3.TIF", 2.75e-5, -0.2),
    "LT05_L2SP_090084_19980308_20200909_02_T1": ("1998-03-08", "SR_B3.TIF", 2.75e-5, -0.2),
    "MCD43A4.A2017006.h21v11": ("2017-01-06", "B01.TIF", 1e-4, 0),
    "A032603_T01WCQ": ("2023-06-03", "B04.jp2", 1e-4, -0.1),
    "S2B_33TWL_20230820_0_L2A": ("2023-08-20", "B04.tif", 1e-4, 0),
    "S2B_33TWM_20230813_0_L2A": ("2023-08-13", "B04.tif", 1e-4, 0),
    "S2B_33TWM_20230820_0_L2A": ("2023-08-20", "B04.tif", 1e-4, 0),
    "S2A_29RKH_20200219_0_L2A": ("2020-02-19", "B04.tif", 1e-4, 0),
    "20241014T142251.SAFE": ("2024-10-14", "B04_60m.jp2", 1e-4, -0.1),
    "NDVI_B01.TIF": ("2020-06-01",),
    "20160620_sub.tif": ("2016-06-20",),
    "20200903-downsampled.tif": ("2020-09-03",),
    "20220716.tif": ("2022-07-16",),
    "measurement": ("2018-07-16",),
}


def test_the_products_without_pixels_are_the_only_ones_refused(data):
    refused = [
        product.source
        for product in find_products([data / "products"])
        if not product.source.endswith(tuple(PRODUCTS))
    ]
    assert len(refused) == 10 and all(
        "stac_items" in source or "metadata_only" in source for source in refused
    )


@pytest.mark.parametrize("ending", PRODUCTS)
def test_products_as_delivered(data, tmp_path, ending):
    (source,) = [
        product.source
        for product in find_products([data / "products"])
        if product.source.endswith(ending)
    ]
    day, *red = PRODUCTS[ending]
    hits, scene = archive_of(source, tmp_path / "a").list(group="tile"), opened(source)
    assert {hit.date for hit in hits} == {day}
    with rasterio.open((scene.band("red") or scene.bands[0]).path) as file:
        points, points_crs = file.gcps
        box = (
            (
                min(p.x for p in points),
                min(p.y for p in points),
                max(p.x for p in points),
                max(p.y for p in points),
            )
            if points
            else file.bounds
        )
        west, south, east, north = transform_bounds(points_crs or file.crs, 4326, *box)
        assert all(
            south < hit.lat < north and (hit.lon - west) % 360 < (east - west) % 360 for hit in hits
        )
        if red:
            assert file.name.endswith(red[0])
            numbers = file.read(1)
            with open_pixels(scene.only(["red"]), {}) as read:
                values = read(Box(0, 0, scene.grid.width, scene.grid.height), numbers.shape).values[
                    0
                ]
            expected = np.where(numbers == (file.nodata or 0), np.nan, numbers * red[1] + red[2])
            assert np.allclose(values, expected, atol=1e-5, equal_nan=True)


def test_a_position_from_the_mtl(data):
    grid = opened(data / "landsat_crops/momotombo_L1").grid
    assert grid.to_map(np.array(0.5), np.array(0.5)) == (543990, 1378980)
    assert grid.to_degrees(240, 105) == pytest.approx((-86.53, 12.44), abs=0.01)


def test_every_format_is_read_or_has_nothing_to_read(data, tmp_path):
    products, refused = find_products([data / "formats"]), {}
    for number, product in enumerate(products):
        if failed := ingest(product.source, tmp_path / str(number), tile_size=128).failed:
            refused[product.source.rpartition("/")[2]] = failed[0].reason[:23]
        else:
            assert (
                imgret.Archive.open(tmp_path / str(number)).query(product.source)[0].distance < 0.15
            ), product.source
    assert len(products) == 52
    assert refused == dict.fromkeys(
        ("all-nodata.tif", "inverted_lat.tif", "non_square_pixels.tif"), "it holds no valid pixel"
    )
