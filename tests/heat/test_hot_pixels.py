"""Which pixels are hot, and what heat does to a search."""

import numpy as np
import pytest
from builders import archive_of, ground, scene, with_lava

from imgret.heat.pixels import HOT, excess
from imgret.metric.model import HEAT


@pytest.mark.parametrize(
    ("surface", "nir", "swir16", "swir22", "hot"),
    [
        ("faint vent", 0.08, 0.07, 0.15, True),
        ("saturated core", 0.2, 1.0, 1.0, True),
        ("core clipped at 0.4", 0.1, 0.4, 0.4, True),
        ("desert", 0.42, 0.58, 0.55, False),
        ("cloud", 0.7, 0.6, 0.45, False),
        ("cloud edge, missed by swir16", 0.5, 0.1, 0.35, False),
        ("glinting roof", 0.48, 0.79, 1.23, False),
        ("water, overcorrected", -0.06, -0.05, 0.0, False),
    ],
)
def test_what_counts_as_hot(surface, nir, swir16, swir22, hot):
    bands = np.float32([[nir], [swir16], [swir22]])
    assert (excess(*bands) > HOT) == hot, surface


def test_the_heat_block_is_zero_when_cold_and_outweighs_any_look(sample):
    snapshot = sample.snapshot()
    heat = np.linalg.norm(snapshot.vectors(snapshot.live_rows())[:, HEAT], axis=1)
    hot_pixels = snapshot.column("hot_pixels")
    assert not heat[hot_pixels == 0].any()
    assert heat[hot_pixels > 5].min() > 2  # looks are unit vectors, so at most 2 apart


def test_vents_find_vents_and_flows_find_flows_whatever_the_ground(tmp_path):
    shapes = {"vent": (2, 2), "flow": (50, 5), "cold": (0, 0)}
    for seed in range(12):
        kind = list(shapes)[seed % 3]
        values = with_lava(ground(seed, 64, 64), 5, 20, *shapes[kind])
        scene(tmp_path / f"in/{kind}_{seed}.tif", values)
    archive = archive_of(tmp_path / "in", tmp_path / "a")

    for kind, (height, width) in shapes.items():
        # The example lies on other ground, and is turned a quarter.
        example = with_lava(ground(99, 64, 64), 9, 9, height=width, width=height)
        found = [hit.scene[:4] for hit in archive.query(example, k=12)]
        assert found[:4] == [kind] * 4
        if kind != "cold":
            assert found[8:] == ["cold"] * 4
