import datetime

import numpy as np
import pytest
from heat_builders import blob, glow, ground, objects, painted, read

from imgret.geo.sun import LANDSAT_OVERPASS, overpass_time, sun_distance, sun_elevation
from imgret.heat.figures import Figures, combine, table_of
from imgret.heat.radiometry import measure
from imgret.heat.sun import MSI, OLI, Sunlight


def mixed(values, kelvin, sun_height, peak=0.8):
    """Ground with a simulated black body in it, and that body's power in MW."""
    share = peak * blob(sigma=1.2) / glow(kelvin, sun_height)[2]
    power = 5.67e-8 * kelvin**4 * share.sum() * 400 / 1e6
    return values * (1 - share) + share * glow(kelvin, sun_height), power


def errors(values, kelvin, sun_height):
    """The relative errors of temperature and power, or None if no temperature was told."""
    values, power = mixed(values, kelvin, sun_height)
    parts = [found for found in objects(values) if blob()[found.rows, found.cols].max() == 1]
    figures = measure(parts[0], Sunlight(MSI, sun_height)) if parts else None
    if figures is None or np.isnan(figures.temperature_k):
        return None
    return abs(figures.temperature_k / kelvin - 1), abs(figures.power_mw / power - 1)


@pytest.mark.parametrize("kelvin", [750, 900, 1100, 1400])
@pytest.mark.parametrize(
    ("values", "sun_height"),
    [(ground(), 0.3), (ground(), 0.9), (ground((0, 0, 0), noise=0.0003), 1)],
)
def test_a_simulated_source_by_day_and_night(values, sun_height, kelvin):
    temperature, power = errors(values, kelvin, sun_height)
    assert temperature < 0.05
    assert power < 0.2


@pytest.mark.parametrize("kelvin", [900, 1100, 1300])
@pytest.mark.parametrize("pattern", ["cities/*.tif", "volcanoes/scenes/Mauna_Loa*.tif"])
def test_simulated_sources_in_real_ground(data, pattern, kelvin):
    windows = [read(path)[:, :64, :64] for path in sorted(data.glob(pattern))]
    results = [errors(values, kelvin, height) for values in windows for height in (0.4, 0.9)]
    told = np.array([result for result in results if result])
    assert len(told) >= 0.7 * len(results)
    assert (told < (0.15, 0.5)).all(axis=1).mean() >= 0.85


@pytest.mark.parametrize("declared", [True, False])
def test_saturation_gives_a_lower_bound(declared):
    values, power = mixed(ground(), 1000, 0.8, peak=4)
    (found,) = objects(values, ceiling=1) if declared else objects(np.minimum(values, 1))
    figures = measure(found, Sunlight(MSI, 0.8))
    assert figures.lower_bound
    assert 0 < figures.saturated < 1
    assert figures.temperature_k == pytest.approx(1000, rel=0.05)
    assert 0.3 * power < figures.power_mw < power


def test_what_cannot_be_told_is_unknown():
    (found,) = objects(painted(ground(), (0.2, 1, 1)), ceiling=1)
    figures = measure(found, Sunlight())
    assert np.isnan(figures.temperature_k)
    assert figures.lower_bound
    assert figures.saturated == 1
    assert np.isnan(measure(found, None).power_mw)


def test_figures_add_up():
    def whole(*parts):
        (row,) = combine(table_of(parts), np.zeros(len(parts), int), 1).tolist()
        return pytest.approx(row, nan_ok=True)

    first = Figures(1, 400, 0.9, 1000, 3, 0, False)
    second = Figures(3, 1200, 0.6, 800, 1, 0.5, True)
    unknown = Figures(1, 400, 0.7, np.nan, np.nan, 0, True)
    weak = Figures(confidence=0.2)
    assert whole(first, weak) == first
    assert whole(first, second) == (4, 1600, 0.9, 950, 4, 0.375, True)
    assert whole(first, unknown) == (2, 800, 0.9, 1000, 3, 0, True)
    assert whole(unknown, unknown) == (2, 800, 0.7, np.nan, np.nan, 0, True)
    assert whole(weak) == weak


# From the MTL files of Landsat 8 scenes.
@pytest.mark.parametrize(
    ("lon", "lat", "day", "elevation"),
    [
        (-58.2, -20.2, "2019-08-25", 46.9),
        (-3.5, 53.1, "2020-09-27", 33.8),
        (-86.5, 13.0, "2015-12-05", 48.2),
        (155.0, -20.2, "2022-05-06", 43.2),
        (149.8, -34.6, "2016-01-21", 55.5),
        (-75.1, 1.4, "2019-12-01", 57.1),
    ],
)
def test_the_suns_elevation_from_place_and_date(lon, lat, day, elevation):
    hour = overpass_time(lat, LANDSAT_OVERPASS)
    date = datetime.date.fromisoformat(day)
    assert sun_elevation(lon, lat, date, hour) == pytest.approx(elevation, abs=1)


def test_sunlight_undoes_landsats_rescaling():
    date = datetime.date(2015, 12, 5)
    assert sun_distance(date) == pytest.approx(0.98548, abs=0.0005)
    night = Sunlight.of(OLI, -30, date)
    assert night.radiance(OLI.swir22) == pytest.approx(5.2769e-4 / 2e-5, rel=0.002)
    assert Sunlight.of(OLI, 30, date).height == pytest.approx(0.5)
