import dataclasses

import numpy as np
import pytest
from builders import (
    SAMPLE,
)
from scipy.spatial.distance import cdist

from imgret.metric.model import HEAT

EXAMPLE = SAMPLE / "simulated_flow.tif"


@pytest.mark.parametrize(
    ("metric", "theirs"),
    [("euclidean", "euclidean"), ("manhattan", "cityblock"), ("cosine", "cosine")],
)
@pytest.mark.parametrize("heat", [1, 0.1, 0])
def test_distances_are_scipys(sample, metric, theirs, heat):
    results = sample.query(EXAMPLE, k=30, metric=metric, weight={"heat": heat})
    vectors = np.vstack(
        [results.like[0].vector, sample.snapshot().vectors(sample.snapshot().live_rows())]
    ).astype(float)
    vectors[:, HEAT] *= heat
    assert [hit.distance for hit in results] == pytest.approx(
        np.sort(cdist(vectors[:1], vectors[1:], theirs)[0])[:30], abs=1e-4
    )
    power = 2 if metric == "euclidean" else 1
    assert all(
        hit.heat_distance**power + hit.look_distance**power
        == pytest.approx(hit.distance**power, rel=1e-3)
        for hit in results
    )
    assert results.method == ("annoy" if (metric, heat) == ("euclidean", 1) else "exact")


def test_a_tile_finds_itself_either_way_unless_asked_not_to(sample):
    hit = sample.query(EXAMPLE)[3]
    assert all(sample.query(hit.tile, exact=exact)[0].tile == hit.tile for exact in (False, True))
    for example in (hit.tile, hit.source):
        assert hit.scene not in {
            other.scene for other in sample.query(example, k=500, other_scenes=True)
        }
    with pytest.raises(dataclasses.FrozenInstanceError):
        hit.rank = 1


def test_a_threshold_takes_all_within_it(sample):
    everything = sample.query(EXAMPLE, k=1000)
    assert len(everything) == 225
    assert list(sample.query(EXAMPLE, within=everything[16].distance)) == list(everything[:17])
    assert not sample.query(EXAMPLE, within=0)


def test_a_counter_example_pushes_its_kind_down(sample):
    vents, flows = (sample.list(where=f"kind = {kind}") for kind in ("vent", "flow"))
    for like, unlike, kind in ((vents, flows, "vent"), (flows, vents, "flow")):
        hits = sample.query([like[0], like[1]], [unlike[0], unlike[1]], k=225)
        assert {hit.attributes["kind"] for hit in hits[:3]} == {kind}
        hot = [hit for hit in hits if hit.hot_pixels > 1]
        assert {unlike[0].tile, unlike[1].tile} <= {hit.tile for hit in hot[len(hot) // 2 :]}
        assert all(hit.hot_pixels for hit in hits[: len(hot)])  # cold ground overtakes no heat
