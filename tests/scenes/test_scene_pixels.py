import numpy as np
import rasterio
from builders import (
    ROLES,
    archive_of,
    ground,
    landsat,
    reflectance,
    with_lava,
    write,
)


def test_cloud_is_recorded_and_never_masked(tmp_path):
    quality = np.zeros((64, 64))
    quality[:32] = 0b1000
    product = landsat(
        tmp_path / "l", (with_lava(ground(0, 64, 64), 5, 5) + 0.2) / 2.75e-5, quality=quality
    )
    (hit,) = archive_of(product, tmp_path / "a", resolution=30).list()
    assert (hit.cloud, hit.valid, hit.hot_pixels) == (0.5, 1, 9)


def test_alpha_masks_a_stack_of_many_bands(tmp_path):
    values = np.concatenate([ground(), np.ones((1, 128, 128), np.float32)])
    values[6, :32] = 0
    with rasterio.open(write(tmp_path / "s.tif", values, (*ROLES, "")), "r+") as file:
        file.colorinterp = [*file.colorinterp[:6], rasterio.enums.ColorInterp.alpha]
    assert np.isnan(reflectance(tmp_path / "s.tif")["red"]).mean() == 0.25
