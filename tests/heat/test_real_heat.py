"""Real scenes. These skip where the data is absent."""

import csv

import numpy as np
import pytest
import rasterio
from heat_builders import blob, glow, hot_pixels, infrared, objects, read

from imgret.heat.objects import find_hot_objects

ETNA_METRES = (17.2, 17.2)


def landsat(folder, sun_height):
    planes = []
    for number in (5, 6, 7):
        with rasterio.open(next(folder.glob(f"*_B{number}.TIF"))) as file:
            numbers = file.read(1)
        planes.append(np.where(numbers, (numbers * 2e-5 - 0.1) / sun_height, np.nan))
    return np.stack(planes)


def test_active_frames_are_hot(data):
    with (data / "volcanoes/labels.csv").open() as table:
        names = [row["scene"] for row in csv.DictReader(table) if row["label"] == "active"]
    frames = [read(data / "volcanoes/scenes" / name) for name in names]
    assert np.mean([hot_pixels(values, ceiling=0.3999) > 0 for values in frames]) >= 0.94


def test_towns_are_cold_until_lava_is_simulated_in_them(data):
    towns = [read(path) for path in sorted(data.glob("cities/*.tif"))]
    assert np.mean([hot_pixels(values) > 0 for values in towns]) <= 0.2
    flow = np.max([blob(sigma=0.8, col=col) for col in range(17, 47)], axis=0)
    for values in towns:
        burning = values[:, :64, :64] + 0.005 * flow * glow(1000, 0.8)
        assert hot_pixels(burning) >= 30


@pytest.mark.parametrize(("day", "area"), [("03-16", 1.67e6), ("03-19", 1.94e6)])
def test_large_flows_keep_their_area(data, day, area):
    window = infrared(read(data / f"etna2017/etna_s2_2017-{day}.tif"), ceiling=0.999)
    likely = [found for found in find_hot_objects(window, ETNA_METRES) if found.likely]
    assert sum(found.area for found in likely) == pytest.approx(area, rel=0.15)


def test_the_zeros_in_a_wildfire_are_saturated_heat(data):
    values = landsat(data / "landsat_crops/corumba_wildfire_L1", 0.73)
    saturated = np.zeros(values.shape[1:], bool)
    for found in objects(values, folds=True):
        saturated[found.rows, found.cols] = found.saturated & found.likely
    assert saturated[np.isnan(values[2])].sum() == 109


def test_momotombos_vent_is_its_hottest_pixel(data):
    found = objects(landsat(data / "landsat_crops/momotombo_L1", 0.75), folds=True)
    assert max(found, key=lambda each: each.excess.max()).hottest == (105, 240)


def test_chips_of_ordinary_land_are_cold(data):
    for path in data.glob("eurosat_13band/**/*.tif"):
        with rasterio.open(path) as file:
            window = infrared(file.read([13, 11, 12]) * 1e-4)
        assert not any(found.likely for found in find_hot_objects(window, (10, 10)))
