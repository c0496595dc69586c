import json

import numpy as np
import pytest
from builders import (
    cli,
    flat,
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
