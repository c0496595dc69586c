import json

import numpy as np
import pytest
from builders import (
    ROLES,
    archive_of,
    at,
    cli,
    flat,
    ground,
    ingest,
    landsat,
    reflectance,
    stac_item,
    write,
)

from imgret.scenes.discovery import find_products


def item_beside(folder, numbers, scale=None, **properties):
    write(folder / "B04.tif", numbers.astype(np.uint16), scale=scale, offset=-0.1)
    (folder / "item.json").write_text(
        json.dumps(stac_item("S2B_x", {"red": "https://example.invalid/B04.tif"}, **properties))
    )
    return folder / "item.json"


@pytest.mark.parametrize(
    ("applied", "number", "expected"),
    [(True, 500, 0.05), (False, 1500, 0.05), (False, 500, 0.05), (True, 3000, 0.3)],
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
        item_beside(
            tmp_path, numbers, band={"data_type": "uint16"}, **{"s2:processing_baseline": "05.09"}
        )
    )["red"]
    assert np.isnan(red[:, :32]).all() and red[:, 32:] == pytest.approx(0.1)


def test_items_do_not_borrow_each_others_files(tmp_path):
    first = item_beside(tmp_path, flat(1500)[0])
    (tmp_path / "other.json").write_text(first.read_text().replace("S2B_x", "S2B_y"))
    assert all(product.problem for product in find_products([tmp_path]) if product.kind == "stac")
    assert find_products([first])[0].files == ("https://example.invalid/B04.tif",)


def data_space_item(folder, baseline, made):
    """As Copernicus Data Space lists it: every band at several pixel sizes."""
    name = f"S2A_MSIL2A_20220128T152641_N{baseline.replace('.', '')}_R025_T33SVB_{made}"
    assets = {}
    for label in ("B02", "B03", "B04", "B8A", "B11", "B12", "SCL"):
        for metres in (60, 20, 10) if label < "B05" else (60, 20):
            side = 3840 // metres
            numbers = np.full((side, side), 9 if label == "SCL" else 3000 + metres, np.uint16)
            path = write(folder / name / f"{label}_{metres}m.tif", numbers, transform=at(metres))
            assets[f"{label}_{metres}m"] = {"href": str(path), "type": "image/tiff"}
    datastrip = f"S2A_OPER_MSI_L2A_DS_S2RP_{made}_S20220128T153044_N{baseline}"
    properties = {"processing:version": baseline, "eopf:datastrip_id": datastrip}
    item = stac_item(name, {}, day="2022-01-28", **properties) | {"assets": assets}
    (folder / f"{name}.json").write_text(json.dumps(item))
    return folder / f"{name}.json"


def test_a_data_space_item_has_its_cloud_and_is_replaced_by_its_reprocessing(tmp_path):
    first = data_space_item(tmp_path, "04.00", "20220128T191500")
    assert reflectance(first)["red"] == pytest.approx(0.202)
    archive = archive_of(first, tmp_path / "a")
    tiles = [hit.tile for hit in archive.list(group="tile")]
    assert ingest(data_space_item(tmp_path, "05.10", "20240507T153036"), archive.folder).replaced
    assert [(hit.tile, hit.cloud) for hit in archive.list(group="tile")] == [(t, 1) for t in tiles]


def test_a_landsat_level_1_item_is_calibrated_by_the_mtl_that_it_names(tmp_path):
    folder = landsat(tmp_path / "files", flat(10_000), level="L1TP")
    hrefs = dict(zip(ROLES, map(str, sorted(folder.glob("*.TIF"))), strict=True))
    item = stac_item("LC08_L1TP_188034_20200927", hrefs, band={"nodata": 0}, platform="LANDSAT_8")
    item["assets"]["MTL.txt"] = {"href": str(next(folder.glob("*MTL.txt")))}
    (tmp_path / "item.json").write_text(json.dumps(item))
    assert reflectance(tmp_path / "item.json")["red"] == pytest.approx(0.2)


def test_bands_names_the_stack_of_an_item(tmp_path):
    path = write(tmp_path / "files/stack.tif", ground())
    item = stac_item("x", {}, platform="other") | {"assets": {"data": {"href": str(path)}}}
    (tmp_path / "item.json").write_text(json.dumps(item))
    assert archive_of(tmp_path / "item.json", tmp_path / "a", bands=ROLES).info()["bands"] == ROLES
