"""Heat from file to hit: what products say of saturation and the sun, and how exports go wrong."""

import datetime
import math

import numpy as np
import pytest
from builders import (
    ROLES,
    archive_of,
    at,
    cli,
    ground,
    landsat,
    opened,
    safe,
    scene,
    with_lava,
    write,
)
from heat_builders import blob, glow

from imgret.geo.sun import sun_distance
from imgret.pictures.tiles import pictures_of
from imgret.scenes.sun_angles import sun_elevation_in

S2 = ("B02", "B03", "B04", "B8A", "B11", "B12")
PERIHELION = "2020-01-04"


def only_hit(source, tmp_path):
    (hit,) = archive_of(source, tmp_path / "archive").list()
    return hit


def level_1(reflectance, sun=30):
    """Landsat's numbers. By night they are not multiplied by the sun's height."""
    height = math.sin(math.radians(sun)) if sun > 0 else 1
    return (reflectance * height + 0.1) / 2e-5


def with_source(values, kelvin, sun_height, metres):
    """Ground with a simulated black body in it, at perihelion, and that body's megawatts."""
    light = glow(kelvin, sun_height) * sun_distance(datetime.date.fromisoformat(PERIHELION)) ** 2
    share = 0.7 * blob(128, 1.3, 64, 64) / light[2]
    values = values.copy()
    values[3:] = values[3:] * (1 - share) + share * light
    return values, 5.67e-8 * kelvin**4 * share.sum() * metres**2 / 1e6


@pytest.mark.parametrize("sun", [15, 60, -35])
def test_landsat_by_day_and_by_night(tmp_path, sun):
    sun_height = math.sin(math.radians(sun)) if sun > 0 else 1
    values, power = with_source(ground() * (sun > 0), 1000, sun_height, 30)
    product = landsat(tmp_path / "l", level_1(values, sun), level="L1TP", day="20200104", sun=sun)
    hit = only_hit(product, tmp_path)
    assert hit.temperature_k == pytest.approx(1000, rel=0.05)
    assert hit.power_mw == pytest.approx(power, rel=0.2)
    assert (hit.saturated, hit.lower_bound) == (0, False)


@pytest.mark.parametrize(
    ("tags", "sun"),
    [({}, 25.5), ({"SUN_ELEVATION": 70}, 70), ({"MEAN_SUN_ZENITH_ANGLE": 80}, 10)],
)
def test_the_sun_of_a_plain_file_is_its_tags_or_else_that_of_the_overpass(tmp_path, tags, sun):
    values, power = with_source(ground(), 900, math.sin(math.radians(sun)), 20)
    hit = only_hit(scene(tmp_path / f"{PERIHELION}.tif", values, tags=tags), tmp_path)
    assert hit.power_mw == pytest.approx(power, rel=0.2)


def test_what_cannot_be_measured_is_unknown_and_passes_no_filter(tmp_path):
    values, _ = with_source(ground(), 900, 1, 20)
    undated = archive_of(scene(tmp_path / "undated.tif", values), tmp_path / "a")
    (hit,) = undated.list()
    assert hit.temperature_k == pytest.approx(900, rel=0.05)
    assert hit.power_mw is hit.lower_bound is None
    assert not undated.list(where="power_mw != 1") and not undated.list(where="power_mw < 1e9")
    visible = archive_of(write(tmp_path / "rgb.tif", values[:3], ROLES[:3]), tmp_path / "b")
    assert visible.list()[0].confidence is None


@pytest.mark.parametrize("value", ["", "high", None, 400, math.nan])
def test_an_impossible_sun_is_no_sun(value):
    assert sun_elevation_in({"SUN_ELEVATION": value}) is None


def test_the_sun_of_a_safe(tmp_path):
    product = safe(tmp_path, ground() * 1e4 + 1000)
    assert opened(product).sun_elevation is None
    angles = '<Mean_Sun_Angle>\n <ZENITH_ANGLE unit="deg">55.25</ZENITH_ANGLE></Mean_Sun_Angle>'
    (product / "GRANULE/G/MTD_TL.xml").write_text(angles)
    assert opened(product).sun_elevation == 34.75


def test_65535_is_saturated_and_the_power_a_lower_bound(tmp_path):
    numbers = with_lava(ground(), 20, 20, 5, 5) * 1e4 + 1000
    numbers[5, 22, 21:24] = 65535
    archive = archive_of(safe(tmp_path / "in", numbers), tmp_path / "a")
    (hit,) = archive.list(where=["saturated > 10%", "lower_bound = yes"])
    assert (hit.hot_pixels, hit.saturated) == (25, 0.12)
    assert " >" in cli("list", "--archive", archive.folder).stdout


@pytest.mark.parametrize(("bit", "share"), [(6, 0.2), (5, 0.2), (3, 0)])
def test_landsats_own_flags_of_saturation(tmp_path, bit, share):
    values = with_lava(ground(), 20, 20, 5, 5)
    product = landsat(tmp_path / "l", level_1(values), level="L1TP")
    flags = np.zeros((128, 128), np.uint16)
    flags[22, 20:25] = 1 << bit
    mtl = next(product.glob("*_MTL.txt"))
    write(str(mtl).replace("MTL.txt", "QA_RADSAT.TIF"), flags, transform=at(30))
    assert only_hit(product, tmp_path).saturated == share


@pytest.mark.parametrize("folded_to", [-0.2, 0.03])
def test_a_folded_core_is_heat_and_a_hole_elsewhere_is_not(tmp_path, folded_to):
    values = with_lava(ground(), 20, 20, 7, 7)
    values[4, 21:26, 21:26] = 1.2
    values[5, 21:26, 21:26] = values[5, 100:105, 100:105] = folded_to
    product = landsat(tmp_path / "l", np.rint(level_1(values)), level="L1TP")
    hit = only_hit(product, tmp_path)
    assert (hit.hot_pixels, hit.saturated) == (49, 0.51)


def test_a_core_that_reads_as_fill_is_drawn_bright(tmp_path):
    numbers = level_1(with_lava(ground(0, 64, 64), 20, 20, 9, 9))
    numbers[5, 22:27, 22:27] = numbers[5, 50:55, 50:55] = 0
    archive = archive_of(
        landsat(tmp_path / "l", numbers, level="L1TP"), tmp_path / "a", resolution=30
    )
    (picture,) = pictures_of(archive.snapshot(), archive.list().views(), size=64)
    assert (picture.getpixel((24, 24))[0], picture.getpixel((52, 52))[0]) == (255, 0)


def test_a_sea_that_reads_zero_beside_lava_is_not_lava(tmp_path):
    numbers = with_lava(ground(0, 64, 64)) * 1e4
    numbers[:, :, 33:] = np.array([400, 300, 150, 60, 0, 0])[:, None, None]
    path = write(tmp_path / "S2_2021-10-10.tif", numbers.astype(np.uint16), S2)
    assert only_hit(path, tmp_path).hot_pixels == 9


@pytest.mark.parametrize(("dtype", "edge"), [("uint16", 1), ("float32", 0)])
def test_one_bad_band_at_a_swath_edge_is_not_heat(tmp_path, dtype, edge):
    sand = np.array([0.15, 0.25, 0.38, 0.45, 0.6, 0.56])[:, None, None] * ground()[3] / 0.3
    numbers = sand if dtype == "float32" else sand * 1e4 + 1000
    numbers[4, :, :2] = edge
    path = write(
        tmp_path / "S2B_MSIL2A_20260512T105621_N0512_T29RKH.tif", numbers.astype(dtype), S2
    )
    assert only_hit(path, tmp_path).confidence == 0
