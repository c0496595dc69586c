import numpy as np
import pytest
from builders import (
    archive_of,
    flat,
    ground,
    ingest,
    reflectance,
    safe,
)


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


def test_damaged_metadata_names_its_file(tmp_path):
    product = safe(tmp_path, flat(2000))
    (product / "MTD_MSIL2A.xml").write_text("<Product><PROD")
    assert "MTD_MSIL2A.xml is damaged" in ingest(product, tmp_path / "a").failed[0].reason
