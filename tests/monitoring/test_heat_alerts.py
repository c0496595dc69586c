"""What a watch for heat alerts on, and what its alert says."""

import numpy as np
import pytest
from builders import ROLES, archive_of, at, ground, ingest, scene, with_lava, write
from PIL import Image


@pytest.fixture
def archive(tmp_path):
    for seed in range(1, 9):
        scene(tmp_path / f"old/quiet_2023-01-0{seed}.tif", seed=seed)
    return archive_of(tmp_path / "old", tmp_path / "a")


def faint(seed, swir22):
    values = ground(seed)
    values[3:, 30, 30:33] = np.array([0.1, 0.12, swir22])[:, None]
    return values


def alerts_after(archive, folder):
    assert not ingest(folder, archive.folder).failed
    return {alert["scene"][:4]: alert for alert in archive.alerts()}


@pytest.mark.parametrize("example", ["faint", "flow", "infrared only"])
def test_any_hot_example_alerts_on_all_likely_heat_and_on_nothing_else(archive, tmp_path, example):
    values = faint(0, 0.2)[:, :64, :64] if example == "faint" else with_lava(ground(), 5, 5, 50, 9)
    first = 3 if example == "infrared only" else 0
    archive.add_watch("lava", write(tmp_path / "example.tif", values[first:], ROLES[first:]))
    scene(tmp_path / "new/flow_2024-02-01.tif", with_lava(ground(20), 10, 10, 100, 40))
    scene(tmp_path / "new/vent_2024-02-02.tif", with_lava(ground(21), height=1, width=2))
    scene(tmp_path / "new/weak_2024-02-03.tif", faint(0, 0.201))
    scene(tmp_path / "new/cold_2024-02-04.tif", seed=0)
    assert alerts_after(archive, tmp_path / "new").keys() == {"flow", "vent"}


@pytest.mark.parametrize("with_counter_example", [False, True])
def test_an_alert_is_of_the_largest_event_as_a_whole(archive, tmp_path, with_counter_example):
    fire = scene(tmp_path / "fire.tif", with_lava(ground(30), 10, 10, 20, 20))
    example = with_lava(ground(0, 64, 64))
    archive.add_watch("lava", example, [fire] if with_counter_example else [])
    values = with_lava(with_lava(ground(0, 256, 256), 54, 54, 20, 100), 220, 220)
    scene(tmp_path / "new/flow_2024-01-01.tif", values)
    alert = alerts_after(archive, tmp_path / "new")["flow"]
    event = archive.list(group="event", where="hot_pixels > 9")[0]
    assert (alert["hot_area"], alert["tiles"]) == (800_000, 6)
    for name in ("lon", "lat", "confidence", "temperature_k", "power_mw", "saturated"):
        assert alert[name] == getattr(event, name) is not None
    red, green, blue = np.array(Image.open(alert["picture"]))[:512].transpose(2, 0, 1)
    lava = (red > 250) & (blue < 200)
    outline = (red < 50) & (green > 200) & (blue > 200)
    assert 0.5 < lava.any(0).mean() < outline.any(0).mean() < 0.9


def test_a_watchs_filter_tests_the_event(archive, tmp_path):
    archive.add_watch("big", with_lava(ground()), where="hot_area > 100000")
    scene(tmp_path / "new/flow_2024-01-01.tif", with_lava(ground(), 54, 54, 20, 20))
    scene(tmp_path / "new/vent_2024-02-01.tif", with_lava(ground(1), 5, 5, 15, 15))
    assert alerts_after(archive, tmp_path / "new").keys() == {"flow"}


@pytest.mark.parametrize("together", [True, False])
def test_an_event_in_abutting_scenes(archive, tmp_path, together):
    archive.add_watch("lava", with_lava(ground()))
    values = with_lava(ground(0, 128, 256), 20, 108, 20, 40)
    scene(tmp_path / "new/west_2024-01-01.tif", values[:, :, :128])
    if not together:
        alerts_after(archive, tmp_path / "new")
    scene(tmp_path / "new/east_2024-01-01.tif", values[:, :, 128:], transform=at(east=2560))
    areas = [alert["hot_area"] for alert in alerts_after(archive, tmp_path / "new").values()]
    assert areas == ([320_000] if together else [160_000, 320_000])
