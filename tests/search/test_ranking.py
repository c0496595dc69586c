import dataclasses

import numpy as np
import pytest
from builders import (
    ROLES,
    SAMPLE,
    archive_of,
    ground,
    scene,
    with_lava,
)
from scipy.spatial.distance import cdist

import imgret
from imgret.metric.model import HEAT
from imgret.search.rankers import sought

EXAMPLE = SAMPLE / "simulated_flow.tif"


@pytest.mark.parametrize(
    ("metric", "theirs"),
    [("euclidean", "euclidean"), ("manhattan", "cityblock"), ("cosine", "cosine")],
)
@pytest.mark.parametrize("heat", [1, 0.1, 0])
def test_distances_are_scipys(sample, metric, theirs, heat):
    results = sample.query(EXAMPLE, k=30, metric=metric, weight={"heat": heat})
    vectors = np.vstack(
        [
            sought(results.like[0].vectors)[0],
            sample.snapshot().vectors(sample.snapshot().live_rows()),
        ]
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


def test_glinting_roofs_are_cold(sample):
    towns = sample.list(where="kind = glint")
    assert [hit.hot_pixels for hit in towns] == [0, 0]


def test_a_faint_example_finds_itself_and_then_sure_heat(tmp_path):
    for seed in range(3):
        values = ground(seed, 64, 64)
        values[3:, 30, 30:33] = np.array([0.1, 0.12, 0.18 + seed / 1000])[:, None]
        scene(tmp_path / f"in/faint_{seed}.tif", values)
    scene(tmp_path / "in/vent.tif", with_lava(ground(3, 64, 64)))
    archive = archive_of(tmp_path / "in", tmp_path / "a")
    hits = archive.query("faint_0.tif")
    assert [hit.scene for hit in hits[:2]] == ["faint_0.tif", "vent.tif"]
    assert hits[0].distance == hits[0].hot_pixels == 0 < hits[0].confidence < 0.5
    assert "faint heat" in hits.like[0].stands_for


@pytest.mark.parametrize("given_as", ["file", "name", "infrared"])
def test_a_counter_example_counts_with_all_its_heat(tmp_path, given_as):
    fires = with_lava(with_lava(ground(1), 5, 5, 40, 20), 100, 100, 6, 6)
    fires = with_lava(fires, 90, 10, 2, 30)
    path = scene(tmp_path / "in/fires.tif", fires)
    for seed in range(2, 6):
        scene(tmp_path / f"in/vent_{seed}.tif", with_lava(ground(seed, 64, 64), height=2 * seed))
    archive = archive_of(tmp_path / "in", tmp_path / "a")
    infrared = imgret.Example(fires[3:], bands=ROLES[3:])
    counter = {"file": path, "name": path.name, "infrared": infrared}[given_as]
    hits = archive.query("vent_2.tif", counter, k=8)
    assert [hit.scene[:4] for hit in hits] == ["vent"] * 4 + ["fire"] * 4
    assert max(hit.distance for hit in hits[:4]) < 1 < min(hit.distance for hit in hits[4:])
    assert hits[-1].hot_pixels == 0


def test_a_counter_example_that_is_a_tile_counts_with_its_whole_event(lava):
    archive, _, _ = lava
    flow, vent = archive.list(group="event", where="hot_pixels > 0")
    hits = archive.query(vent, flow, k=4)
    assert [hit.distance > 5 for hit in hits] == [False, True, True, True]


def test_one_wrong_mark_leaves_the_other_hits(sample):
    first = sample.query(EXAMPLE, k=6, group="scene")
    again = sample.query(EXAMPLE, first[2], k=5, group="scene")
    assert {hit.scene for hit in again} == {hit.scene for hit in first} - {first[2].scene}
