import pytest
from builders import (
    flat,
    landsat,
    opened,
    reflectance,
    write,
)

from imgret.errors import SceneError


def test_landsat_level_2_ignores_the_level_1_group(tmp_path):
    assert reflectance(landsat(tmp_path, flat(10_000)))["red"] == pytest.approx(0.075)


def test_landsat_level_1_divides_by_the_sun(tmp_path):
    assert reflectance(landsat(tmp_path, flat(10_000), level="L1TP"))["red"] == pytest.approx(0.2)


def test_landsat_level_1_without_its_metadata_goes_by_the_usual_sun(tmp_path):
    next(landsat(tmp_path, flat(9000), level="L1TP").glob("*MTL.txt")).unlink()
    # Over Etna on 27 September, the sun stands 47 degrees high when Landsat passes.
    assert reflectance(tmp_path)["red"] == pytest.approx(0.08 / 0.731, rel=0.02)


def test_8_bit_level_1_needs_its_metadata(tmp_path):
    for number in "123457":
        name = f"LT05_L1TP_188034_20060927_20200831_02_T1_B{number}.TIF"
        write(tmp_path / name, flat(90)[0].astype("uint8"))
    with pytest.raises(SceneError, match="MTL"):
        opened(tmp_path)
