"""Where heat cannot be measured it is unknown, and not zero."""

import numpy as np
import pytest
from builders import ROLES, archive_of, cli, ground, scene, with_lava, write

from imgret.errors import ImgretError
from imgret.heat.wording import heat_words

LAVA = with_lava(ground(), height=20, width=20)
PLACE = (15.01, 37.76)


@pytest.fixture(params=["no names", "no infrared"])
def blind(request, tmp_path):
    """An archive of an eruption that it cannot see, and the eruption's file."""
    is_named = request.param == "no infrared"
    path = write(tmp_path / "etna_2024-01-01.tif", LAVA, ROLES if is_named else ())
    return archive_of(path, tmp_path / "a", bands=ROLES[:3] if is_named else ()), path


def test_hits_histories_and_totals_say_so(blind, tmp_path):
    archive, path = blind
    for group in ("tile", "scene", "event"):
        hit = archive.query(path, group=group)[0]
        assert (hit.hot_pixels, hit.hot_area, heat_words(vars(hit))) == (None, None, "heat unknown")
    (day,) = archive.history(place=PLACE, output=tmp_path / "history.png")
    assert (day.state, day.hot_area) == ("unknown", None)
    assert archive.roll_up("year")[0]["hot_scenes"] is None
    assert "unknown" in cli("list", "--archive", archive.folder).stdout
    assert "Heat cannot be measured" in cli("info", "--archive", archive.folder).stdout
    archive.list(output=[tmp_path / f"hits.{kind}" for kind in ("png", "gpkg", "csv")])
    assert ",0," not in (tmp_path / "hits.csv").read_text()


def test_a_test_of_heat_is_refused(blind):
    with pytest.raises(ImgretError, match="heat is unknown"):
        blind[0].list(where="hot_pixels > 0")


def test_a_watch_for_heat_is_refused_and_one_for_look_is_not(blind):
    archive, path = blind
    with pytest.raises(ImgretError, match=r"cannot see heat.*(no names|lacks the bands)"):
        archive.add_watch("lava", path)
    assert archive.add_watch("look", path, within=0.5).threshold == 0.5


def test_a_cold_example_makes_a_watch_without_infrared(tmp_path):
    path = scene(tmp_path / "s.tif")
    assert archive_of(path, tmp_path / "a", bands=ROLES[:3]).add_watch("look", path)


@pytest.mark.parametrize("band", [3, 4, 5])
def test_a_date_with_an_empty_infrared_band_is_unknown(tmp_path, band):
    values = LAVA.copy()
    values[band] = np.nan
    write(tmp_path / "in/etna_2024-01-01.tif", values, ROLES)
    write(tmp_path / "in/etna_2024-02-01.tif", ground(), ROLES)
    history = archive_of(tmp_path / "in", tmp_path / "a").history(place=PLACE)
    assert [day.state for day in history] == ["unknown", "quiet"]


def test_the_heat_of_a_picture_has_no_physical_figures(tmp_path):
    path = write(tmp_path / "s_2024-01-01.tif", (LAVA**0.5 * 255).astype("uint8"), ROLES)
    (hit,) = archive_of(path, tmp_path / "a").list()
    assert (hit.hot_pixels, hit.temperature_k, hit.power_mw) == (400, None, None)
