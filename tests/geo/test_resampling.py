import pytest
import rasterio
from builders import (
    archive_of,
    at,
    ground,
    ingest,
    scene,
    with_lava,
)


@pytest.mark.parametrize("metres", [5, 10, 30, 60])
def test_resampling_keeps_one_hot_pixel_and_its_area(tmp_path, metres):
    path = scene(tmp_path / "s.tif", with_lava(ground(), height=1, width=1), transform=at(metres))
    (hit,) = archive_of(path, tmp_path / "a", resolution=20).list(where="hot_pixels > 0")
    assert (hit.hot_pixels, hit.hot_area) == (1, metres**2)


def test_geographic_pixels_become_square_on_the_ground(tmp_path):
    degrees = rasterio.Affine(20 / 111_400, 0, 15, 0, -20 / 111_400, 60)
    path = scene(tmp_path / "s.tif", ground(0, 64, 256), crs="EPSG:4326", transform=degrees)
    assert ingest(path, tmp_path / "a", resolution=20).tiles == 2
