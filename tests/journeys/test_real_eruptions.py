"""Real lava, fire and towns in one archive. These skip where the data is absent."""

import pytest
from builders import archive_of


@pytest.fixture(scope="module")
def mixed(data, network, tmp_path_factory):
    sources = [data / "etna2017", data / "landsat_crops"]
    return archive_of(sources, tmp_path_factory.mktemp("mixed"), features="resnet18")


def test_a_flow_is_one_event(mixed):
    (etna,) = mixed.list(group="event", where=["date = 2017-03-16", "hot_pixels > 0"])
    assert etna.hot_area == pytest.approx(1.67e6, rel=0.2) and etna.lower_bound
    (momotombo,) = mixed.list(group="event", where=["year = 2015", "hot_pixels > 0"])
    assert 650 < momotombo.temperature_k < 1100


def test_the_over_range_pixels_of_a_wildfire_count(mixed):
    (fire,) = mixed.list(where="year = 2019")
    assert fire.saturated * fire.hot_pixels >= 109  # so many read as fill


def test_lava_comes_before_a_rejected_fire_and_a_town(mixed, data):
    crops = data / "landsat_crops"
    hits = mixed.query(crops / "momotombo_L1", crops / "corumba_wildfire_L1", k=16, group="scene")
    assert [hit.date[:4] for hit in hits] == ["2015", *["2017"] * 13, "2020", "2019"]


def test_frames_without_visible_bands_search_an_archive_that_has_them(mixed, data):
    frame = data / "volcanoes/scenes/Kilauea_2020-12-23.tif"
    hits = mixed.query(frame)
    assert "heat alone" in hits.like[0].stands_for and all(hit.hot_pixels for hit in hits)
