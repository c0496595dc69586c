"""The fit, on samples that are tiny, small or degenerate."""

import numpy as np
import pytest

from imgret.features.descriptors import Block
from imgret.metric.fit import fit_metric
from imgret.metric.model import RARITY, WHITENED


@pytest.mark.parametrize("count", [1, 2, 50, 81, 300, 700])
def test_a_fit_of_any_size_keeps_like_nearer_than_unlike(count):
    random = np.random.default_rng(count)
    size = 120
    prototypes = random.random((8, size))

    def draw(kinds):
        noise = 0.05 * random.normal(size=(len(kinds), size))
        return (prototypes[kinds] + noise).astype(np.float32)

    values = draw(np.arange(count) % len(prototypes))
    far_apart = random.random((count, 3)) * 1e6
    metric = fit_metric(values, [Block("x", size, 1)], far_apart)
    looks, _ = metric.look(draw([0, 0, 1]))
    first, twin, other = looks
    assert np.linalg.norm(first - twin) < np.linalg.norm(first - other)


def test_a_fit_to_identical_tiles_in_one_place_is_finite():
    values = np.ones((700, 40), np.float32)
    metric = fit_metric(values, [Block("x", 40, 1)], np.zeros((700, 3)))
    looks, _ = metric.look(values[:2] * [[1], [2]])
    assert np.isfinite(looks).all()


def test_a_rare_kind_keeps_less_of_its_diffusion_coordinates_than_a_common_one():
    random = np.random.default_rng(0)
    kinds = random.permutation(np.repeat(np.arange(6), [300, 300, 300, 8, 8, 8]))
    values = (random.normal(size=(6, 40))[kinds] + random.normal(0, 0.5, (len(kinds), 40))).astype(
        "f4"
    )
    metric = fit_metric(values, [Block("x", 40, 1)], 2.0 * np.arange(len(kinds))[:, None])
    looks, _ = metric.look(values)
    diffused = np.linalg.norm(looks[:, WHITENED:RARITY], axis=1)
    assert diffused[kinds >= 3].mean() < 0.7 * diffused[kinds < 3].mean()
    nearest = np.argsort(-looks[kinds >= 3] @ looks.T)[:, :8]
    assert (kinds[nearest] == kinds[kinds >= 3, None]).mean() > 0.95
