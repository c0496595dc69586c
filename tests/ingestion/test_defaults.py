import numpy as np
import pytest
from builders import (
    ROLES,
    at,
    ground,
    ingest,
    scene,
    write,
)

from imgret.errors import InputError


def test_defaults_come_from_most_sources_whatever_their_order(tmp_path):
    odd = write(tmp_path / "0.tif", (ground()[:3] * 900).astype(np.uint8), transform=at(5))
    paths = [
        odd,
        *(scene(tmp_path / f"{seed}.tif", seed=seed, transform=at(40)) for seed in (1, 2)),
    ]
    for name, sources in (("a", paths), ("b", paths[::-1])):
        result = ingest(sources, tmp_path / name)
        assert (result.settings["bands"], result.settings["resolution"]) == (ROLES, 40)
        assert "lacks the archive's bands nir08, swir16, swir22" in result.failed[0].reason


def test_fixed_settings_cannot_change(sample):
    with pytest.raises(InputError, match="tile size 64"):
        ingest([], sample.folder, tile_size=32)


def test_chips_take_their_usual_size(tmp_path):
    for seed, side in enumerate((48, 48, 200)):
        scene(tmp_path / f"in/{seed}.tif", ground(seed, side, side))
    result = ingest(tmp_path / "in", tmp_path / "a", chips=True)
    assert (result.tiles, result.settings["tile_size"]) == (3, 48)
