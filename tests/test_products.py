import json
import shutil

import numpy as np
import pytest
import rasterio
from builders import (
    ROLES,
    archive_of,
    at,
    cli,
    cli_json,
    flat,
    ground,
    ingest,
    landsat,
    opened,
    reflectance,
    safe,
    stac_item,
    with_lava,
    write,
)

import imgret
from imgret.errors import SceneError
from imgret.scenes.discovery import find_products


def sentinel_2(values):
    return values * 1e4 + 1000


@pytest.mark.parametrize("level", ["1C", "2A"])
def test_the_baseline_decides_the_offset_not_the_date(tmp_path, level):
    values = np.round(ground(), 4)
    old = safe(tmp_path, np.rint(values * 1e4), baseline="02.12", level=level)
    new = safe(tmp_path, np.rint(sentinel_2(values)), baseline="05.00", level=level)
    for product in (old, new):
        assert np.allclose(reflectance(product)["swir22"], values[5], atol=1e-6)
    assert archive_of(old, tmp_path / "a").query(f"{new}@0,0,128,128")[0].distance < 0.01


def test_fill_and_saturation_in_sentinel_2(tmp_path):
    numbers = flat(3000)
    numbers[:, :, :32] = 0
    numbers[4:, 10, 50] = 65535
    product = safe(tmp_path, numbers, baseline="05.09")
    assert np.isnan(reflectance(product)["nir08"][:, :32]).all()
    (hit,) = archive_of(product, tmp_path / "a").list()
    assert hit.hot_pixels == 1 and hit.valid == pytest.approx(0.5, abs=0.03)


def test_landsat_level_2_ignores_the_level_1_group(tmp_path):
    assert reflectance(landsat(tmp_path, flat(10_000)))["red"] == pytest.approx(0.075)


def test_landsat_level_1_divides_by_the_sun(tmp_path):
    assert reflectance(landsat(tmp_path, flat(10_000), level="L1TP"))["red"] == pytest.approx(0.2)


def test_zeros_inside_a_fire_are_heat_and_other_zeros_are_fill(tmp_path):
    numbers = (with_lava(ground(), 20, 20, 9, 9) + 0.2) / 2.75e-5
    numbers[5, 22:27, 22:27] = numbers[5, 100:105, 100:105] = 0
    swir22 = reflectance(landsat(tmp_path / "l", numbers))["swir22"]
    assert (swir22[22:27, 22:27] >= 1).all() and np.isnan(swir22[100:105, 100:105]).all()
    assert archive_of(tmp_path / "l", tmp_path / "a").list()[0].hot_pixels == 81


def test_cloud_is_recorded_and_never_masked(tmp_path):
    quality = np.zeros((64, 64))
    quality[:32] = 0b1000
    product = landsat(tmp_path / "l", (with_lava(ground(0, 64, 64), 5, 5) + 0.2) / 2.75e-5, quality=quality)
    (hit,) = archive_of(product, tmp_path / "a", resolution=30).list()
    assert (hit.cloud, hit.valid, hit.hot_pixels) == (0.5, 1, 9)


def item_beside(folder, numbers, scale=None, **properties):
    write(folder / "B04.tif", numbers.astype(np.uint16), scale=scale, offset=-0.1)
    (folder / "item.json").write_text(
        json.dumps(stac_item("S2B_x", {"red": "https://example.invalid/B04.tif"}, **properties))
    )
    return folder / "item.json"


@pytest.mark.parametrize(
    ("applied", "number", "expected"), [(True, 500, 0.05), (False, 1500, 0.05), (False, 500, 0.05), (True, 3000, 0.3)]
)
def test_earth_search_offsets(tmp_path, applied, number, expected):
    item = item_beside(tmp_path, flat(number)[0], **{"earthsearch:boa_offset_applied": applied})
    assert reflectance(item)["red"] == pytest.approx(expected)
    assert reflectance(item, offset=0.25)["red"] == pytest.approx(number / 1e4 + 0.25)


def test_a_scale_declared_twice_is_applied_once_and_its_origin_shown(tmp_path):
    item = item_beside(tmp_path, flat(3176)[0], scale=1e-4)
    assert reflectance(item)["red"] == pytest.approx(0.2176)
    assert (
        "red: reflectance = 0.0001 * value -0.1 (the STAC item)"
        in cli("ingest", item, "--dry-run", "--workers", 0).stdout
    )


def test_sentinel_2_without_a_nodata_tag(tmp_path):
    numbers = flat(2000)[0]
    numbers[:, :32] = 0
    red = reflectance(
        item_beside(tmp_path, numbers, band={"data_type": "uint16"}, **{"s2:processing_baseline": "05.09"})
    )["red"]
    assert np.isnan(red[:, :32]).all() and red[:, 32:] == pytest.approx(0.1)


S2 = ("B02", "B03", "B04", "B8A", "B11", "B12")
LOOSE = {
    "HLS.S30.T33SWB.2021050T100031.v2.0.{}.tif": (S2, np.int16, 1e4, 0, "2021-02-19"),
    "HLS.L30.T33SWB.2021050T100031.v2.0.{}.tif": (
        ("B02", "B03", "B04", "B05", "B06", "B07"),
        np.int16,
        1e4,
        0,
        "2021-02-19",
    ),
    "2024-08-04-00_00_2024-08-04-23_59_Sentinel-2_L2A_{}_(Raw).tiff": (S2, np.float32, 1, 0, "2024-08-04"),
    "2024-08-05-00_00_2024-08-05-23_59_Sentinel-2_L2A_{}_(Raw).tiff": (S2, np.uint16, 65535, 0, "2024-08-05"),
    "T33SWB_20240804T100031_{}_20m.tif": (S2, np.uint16, 1e4, 1000, "2024-08-04"),
    "S2B_33SWB_20240804_0_L2A/{}.tif": (S2, np.uint16, 1e4, 0, "2024-08-04"),
    "LC08_L2SP_188034_20200927_20201006_02_T1_SR_{}.TIF": (
        ("B2", "B3", "B4", "B5", "B6", "B7"),
        np.uint16,
        1 / 2.75e-5,
        0.2 / 2.75e-5,
        "2020-09-27",
    ),
    "etna_2017-03-16_{}.tif": (ROLES, np.float32, 1, 0, "2017-03-16"),
}


@pytest.mark.parametrize("pattern", LOOSE)
def test_loose_band_files(tmp_path, pattern):
    labels, dtype, gain, bias, day = LOOSE[pattern]
    for label, plane in zip(labels, ground(), strict=True):
        write(tmp_path / pattern.format(label), (plane * gain + bias).astype(dtype))
    bands = reflectance(tmp_path)
    assert np.allclose([bands[role] for role in ROLES], ground(), atol=2e-4)
    assert str(opened(tmp_path).date) == day


def test_landsat_level_1_without_its_metadata_is_not_guessed(tmp_path):
    next(landsat(tmp_path, flat(9000), level="L1TP").glob("*MTL.txt")).unlink()
    with pytest.raises(SceneError, match="MTL"):
        opened(tmp_path)


def test_numbered_chips_are_not_bands(tmp_path):
    for number in (1, 2, 3):
        write(tmp_path / f"plot_b{number}.tif", ground(number)[0])
    assert len(find_products([tmp_path])) == 3


def test_bands_that_cover_different_ground(tmp_path):
    write(tmp_path / "x_B04.tif", flat(500)[0].astype(np.uint16))
    write(tmp_path / "x_B03.tif", flat(500)[0].astype(np.uint16), transform=at(east=5000))
    with pytest.raises(SceneError, match="same ground"):
        opened(tmp_path)


def test_a_folder_of_downloads(tmp_path):
    downloads, values = tmp_path / "Down loads #1?!", with_lava(ground())
    zipped = safe(tmp_path / "s", sentinel_2(values), suffix="jp2")
    shutil.make_archive(downloads / zipped.name, "zip", zipped.parent)
    shutil.make_archive(downloads / "landsat", "tar", landsat(tmp_path / "l", (values + 0.2) / 2.75e-5))
    safe(downloads, sentinel_2(ground(1)), day="20190701", level="1C")
    for day in ("20210101", "20210202"):
        landsat(downloads, (ground(2) + 0.2) / 2.75e-5, day=day)
    (downloads / "paper.pdf").write_text("not a raster")
    (downloads / "settings.json").write_text("{}")
    shutil.make_archive(downloads / "other", "zip", downloads, "paper.pdf")
    before = sorted(downloads.rglob("*"))

    plan = cli_json("ingest", downloads, "--dry-run", "--archive", tmp_path / "a", "--workers", 0)
    assert sorted(p["date"] for p in plan["products"]) == [
        "2019-06-01",
        "2019-07-01",
        "2020-09-27",
        "2021-01-01",
        "2021-02-02",
    ]
    assert not (tmp_path / "a").exists()
    archive = archive_of(downloads, tmp_path / "a")
    assert (archive.info()["scenes"], archive.info()["resolution"], archive.info()["bands"]) == (5, 20, ROLES)
    hits = archive.query(zipped, k=2, group="scene")
    assert [hit.source for hit in hits] == [str(downloads / f"{zipped.name}.zip"), str(downloads / "landsat.tar")]
    imgret.export(hits, f"{tmp_path}/chips/")
    assert sorted(downloads.rglob("*")) == before


def test_one_file_of_a_product_stands_for_it(tmp_path):
    product = landsat(tmp_path / "l", flat(9000))
    assert ingest(next(product.glob("*B4.TIF")), tmp_path / "a").settings["bands"] == ROLES
    assert ingest(product, tmp_path / "a").unchanged == 1


def test_damaged_metadata_names_its_file(tmp_path):
    product = safe(tmp_path, flat(2000))
    (product / "MTD_MSIL2A.xml").write_text("<Product><PROD")
    assert "MTD_MSIL2A.xml is damaged" in ingest(product, tmp_path / "a").failed[0].reason


def test_unnamed_bands_are_named_once_and_remembered(tmp_path):
    numbers = np.rint(with_lava(ground()) * 5000).astype(np.uint16)[[5, 0, 4, 3]]
    first = write(tmp_path / "first.tif", numbers)
    archive = archive_of(first, tmp_path / "a", bands="B12,-,swir1,nir08", scale=2e-4)
    assert archive.info()["bands"] == ("swir22", "swir16", "nir08")
    assert archive.query(write(tmp_path / "second.tif", numbers[:, :64, :64]))[0].hot_pixels == 9
    assert ingest(first, tmp_path / "a").unchanged == 1
    assert ingest(first, tmp_path / "a", scale=1e-5).replaced == 1
    assert archive.list()[0].hot_pixels == 0


def test_one_band_of_unknown_values_gets_one_stretch(tmp_path):
    for seed in range(3):
        write(tmp_path / "in" / f"{seed}.tif", ground(seed)[0] * 300 - 30)
    archive = archive_of(tmp_path / "in", tmp_path / "a")
    hits = archive.query(ground(1)[0, :64, :64] * 300 - 30, k=2)
    assert hits[0].scene == "1.tif" and hits[0].distance < 0.01 < hits[1].distance


def test_items_do_not_borrow_each_others_files(tmp_path):
    first = item_beside(tmp_path, flat(1500)[0])
    (tmp_path / "other.json").write_text(first.read_text().replace("S2B_x", "S2B_y"))
    assert all(product.problem for product in find_products([tmp_path]) if product.kind == "stac")
    assert find_products([first])[0].files == ("https://example.invalid/B04.tif",)


def test_dates_of_sentinel_1_stay_apart(tmp_path):
    for day in ("20200101", "20200113"):
        for kind in ("vv", "vh"):
            write(tmp_path / f"s1a-iw-grd-{kind}-{day}t050000-{day}t050025-001.tiff", flat(200)[0].astype(np.uint16))
    assert [hit.date for hit in archive_of(tmp_path, tmp_path / "a").list()] == ["2020-01-01", "2020-01-13"]


def test_coloured_views_beside_raw_bands_are_no_scenes(tmp_path):
    stem = "2024-08-04-00_00_2024-08-04-23_59_Sentinel-2_L2A"
    for label, plane in zip(S2, ground(), strict=True):
        write(tmp_path / f"{stem}_{label}_(Raw).tiff", np.rint(plane * 255).astype(np.uint8))
    for view in ("SWIR", "NDVI", "True_color"):
        write(tmp_path / f"{stem}_{view}.tiff", np.ones((3, 128, 128), np.uint8))
    assert np.allclose(reflectance(tmp_path)["red"], ground()[2], atol=0.002)


def test_alpha_masks_a_stack_of_many_bands(tmp_path):
    values = np.concatenate([ground(), np.ones((1, 128, 128), np.float32)])
    values[6, :32] = 0
    with rasterio.open(write(tmp_path / "s.tif", values, (*ROLES, "")), "r+") as file:
        file.colorinterp = [*file.colorinterp[:6], rasterio.enums.ColorInterp.alpha]
    assert np.isnan(reflectance(tmp_path / "s.tif")["red"]).mean() == 0.25
