import numpy as np
import pytest
from builders import (
    ROLES,
    archive_of,
    at,
    flat,
    ground,
    opened,
    reflectance,
    write,
)

from imgret.errors import SceneError
from imgret.scenes.discovery import find_products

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
    "2024-08-04-00_00_2024-08-04-23_59_Sentinel-2_L2A_{}_(Raw).tiff": (
        S2,
        np.float32,
        1,
        0,
        "2024-08-04",
    ),
    "2024-08-05-00_00_2024-08-05-23_59_Sentinel-2_L2A_{}_(Raw).tiff": (
        S2,
        np.uint16,
        65535,
        0,
        "2024-08-05",
    ),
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


def test_numbered_chips_are_not_bands(tmp_path):
    for number in (1, 2, 3):
        write(tmp_path / f"plot_b{number}.tif", ground(number)[0])
    assert len(find_products([tmp_path])) == 3


def test_bands_that_cover_different_ground(tmp_path):
    write(tmp_path / "x_B04.tif", flat(500)[0].astype(np.uint16))
    write(tmp_path / "x_B03.tif", flat(500)[0].astype(np.uint16), transform=at(east=5000))
    with pytest.raises(SceneError, match="same ground"):
        opened(tmp_path)


def test_dates_of_sentinel_1_stay_apart(tmp_path):
    for day in ("20200101", "20200113"):
        for kind in ("vv", "vh"):
            write(
                tmp_path / f"s1a-iw-grd-{kind}-{day}t050000-{day}t050025-001.tiff",
                flat(200)[0].astype(np.uint16),
            )
    assert [hit.date for hit in archive_of(tmp_path, tmp_path / "a").list()] == [
        "2020-01-01",
        "2020-01-13",
    ]


def test_coloured_views_beside_raw_bands_are_no_scenes(tmp_path):
    stem = "2024-08-04-00_00_2024-08-04-23_59_Sentinel-2_L2A"
    for label, plane in zip(S2, ground(), strict=True):
        write(tmp_path / f"{stem}_{label}_(Raw).tiff", np.rint(plane * 255).astype(np.uint8))
    for view in ("SWIR", "NDVI", "True_color"):
        write(tmp_path / f"{stem}_{view}.tiff", np.ones((3, 128, 128), np.uint8))
    assert np.allclose(reflectance(tmp_path)["red"], ground()[2], atol=0.002)
