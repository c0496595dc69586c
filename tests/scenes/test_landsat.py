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


@pytest.mark.parametrize("name", ["{}.TIF", "{}_clip.tif", "RT_{}.TIF"])
def test_converted_bands_beside_their_mtl_are_not_calibrated_again(tmp_path, name):
    for path in list(landsat(tmp_path, flat(9000), level="L1TP").glob("*.TIF")):
        path.unlink()
        write(tmp_path / name.format(path.stem), flat(0.25)[0].astype("float32"))
    assert reflectance(tmp_path)["red"] == pytest.approx(0.25)


def test_clipped_bands_are_calibrated_by_their_mtl(tmp_path):
    for path in list(landsat(tmp_path, flat(10_000), level="L1TP").glob("*.TIF")):
        path.rename(path.with_name(f"{path.stem}_clip.tif"))
    assert reflectance(tmp_path)["red"] == pytest.approx(0.2)
