import pytest
from builders import (
    flat,
    landsat,
    opened,
    reflectance,
)

from imgret.errors import SceneError


def test_landsat_level_2_ignores_the_level_1_group(tmp_path):
    assert reflectance(landsat(tmp_path, flat(10_000)))["red"] == pytest.approx(0.075)


def test_landsat_level_1_divides_by_the_sun(tmp_path):
    assert reflectance(landsat(tmp_path, flat(10_000), level="L1TP"))["red"] == pytest.approx(0.2)


def test_landsat_level_1_without_its_metadata_is_not_guessed(tmp_path):
    next(landsat(tmp_path, flat(9000), level="L1TP").glob("*MTL.txt")).unlink()
    with pytest.raises(SceneError, match="MTL"):
        opened(tmp_path)
