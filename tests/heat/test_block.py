import numpy as np
from heat_builders import FIELDS, LAVA, ground, objects, painted

from imgret.heat.block import PRESENCE_WEIGHT, as_example, asks_for_heat, heat_block, hottest_tile
from imgret.heat.measures import MEASURES, Part, tile_measures
from imgret.tiles.record import as_current, blank_tiles


def measured(*windows):
    """A tile for each window, which holds one object or none."""
    tiles = blank_tiles(len(windows))
    for index, window in enumerate(windows):
        tile = tiles[index : index + 1]
        for found in objects(window):
            tile["confidence"] = found.confidence
            tile["hot_area"] = found.area * found.likely
            whole = Part(found, np.ones(len(found.rows), bool))
            tile[list(MEASURES.names)] = tile_measures([whole])
    return tiles


def lava(seed, height, width):
    return painted(ground(FIELDS, seed), LAVA, 5, 5, height, width)


def faint(seed):
    return painted(ground(FIELDS, seed), (0.1, 0.12, 0.18), height=1)


def nearest(example, tiles):
    gaps = heat_block(tiles) - as_example(heat_block(example))
    return np.argsort(np.linalg.norm(gaps, axis=1)).tolist()


def test_a_cold_tile_is_exactly_zero():
    cold = measured(ground())
    assert not heat_block(cold).any()
    assert not as_example(heat_block(cold)).any()
    assert hottest_tile(cold) is None


def test_a_weak_candidate_is_not_counted_but_lies_between_cold_and_hot():
    tiles = measured(ground(), faint(0), lava(0, 2, 2))
    assert tiles["hot_area"].tolist() == [0, 0, 1600]
    assert asks_for_heat(tiles).tolist() == [False, True, True]
    assert nearest(measured(lava(1, 2, 2)), tiles) == [2, 1, 0]


def test_a_faint_example_finds_sure_heat_before_other_doubtful_things():
    tiles = measured(ground(), faint(1), lava(2, 50, 5), lava(3, 2, 2))
    assert nearest(measured(faint(0)), tiles) == [3, 2, 1, 0]


def test_vents_find_vents_and_flows_find_flows():
    tiles = measured(*(lava(seed, *[(2, 2), (50, 5)][seed % 2]) for seed in range(8)))
    assert set(nearest(measured(lava(9, 2, 2)), tiles)[:4]) == {0, 2, 4, 6}
    assert set(nearest(measured(lava(9, 5, 50)), tiles)[:4]) == {1, 3, 5, 7}


def test_the_tile_with_most_heat_stands_for_an_example():
    assert hottest_tile(measured(faint(0), lava(0, 9, 9), lava(0, 2, 2), ground())) == 1
    assert hottest_tile(measured(ground(), faint(0))) == 1


def test_coordinates_fit_sixteen_bits():
    extremes = blank_tiles(2)
    names = ["hot_area", "confidence", *MEASURES.names]
    extremes[names][:] = [(1e12, 1, 1e14, 9, 1, 1), (1, 1, 1, -1, 0, 0)]
    assert np.abs(heat_block(extremes)).max() < 15.9


def test_tiles_of_format_1_keep_their_order():
    fields = ("hot_pixels", "hot_area", "peak", "core", "elongation", "spread")
    old = np.array(
        [(0, 0, 0, 0, 0, 0), (1, 400, 0.045, 0, 0, 0), (200, 80_000, 0.5, 0.1, 0.8, 0.2)],
        [(name, "f4") for name in fields],
    )
    measures = as_current(old)
    cold, weak, strong = heat_block(measures)[:, 0]
    assert measures["hot_pixels"].tolist() == [0, 1, 200]
    assert 0 == cold < weak < PRESENCE_WEIGHT / 2 < strong
