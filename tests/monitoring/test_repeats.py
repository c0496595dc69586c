"""Two levels of one acquisition are one observation."""

import numpy as np
import pytest
from builders import archive_of, ground, ingest, landsat, safe, scene, with_lava, write
from exporters import S2, level_2, with_offset

LAVA = with_lava(with_lava(ground(1), height=5, width=5), 100, 100)


def sentinel_2(folder, values):
    return [safe(folder / level, with_offset(values), level=level) for level in ("1C", "2A")]


def landsat_8(folder, values):
    first = landsat(folder / "1", np.rint((values * 0.5 + 0.1) / 2e-5), level="L1TP")
    return [first, landsat(folder / "2", level_2(values))]


def exports(folder, values):
    """The second is cut smaller."""
    cuts = {"toa": values, "sr": values[:, :120, :120] * 0.95}
    return [write(folder / f"{name}_2019-06-01.tif", cut, S2) for name, cut in cuts.items()]


@pytest.mark.parametrize("levels", [sentinel_2, landsat_8, exports])
@pytest.mark.parametrize("together", [True, False])
def test_they_alert_once_and_count_once(tmp_path, levels, together):
    example = scene(tmp_path / "example.tif", with_lava(ground()))
    archive = archive_of(example, tmp_path / "a")
    archive.add_watch("lava", example)
    sources = levels(tmp_path, LAVA)
    for source in [sources] if together else sources:
        assert not ingest(source, archive.folder).failed
    assert len(archive.alerts()) == 1
    (day,) = archive.history(place=(15.01, 37.76), radius=5000)
    assert day.hot_area == (25 + 9) * (30 if levels is landsat_8 else 20) ** 2
    assert len(archive.list(group="event", after="2000", where="hot_pixels > 0")) == 2


def test_a_watch_for_look_alerts_once_too(tmp_path):
    example = scene(tmp_path / "example.tif")
    archive = archive_of(example, tmp_path / "a")
    archive.add_watch("anything", example, within=100)
    for source in sentinel_2(tmp_path, ground(1)):
        ingest(source, archive.folder)
    assert len(archive.alerts()) == 1
