import numpy as np
import pytest
from heat_builders import (
    FIELDS,
    LAVA,
    ROCK,
    SAND,
    SEA,
    blob,
    flat,
    glow,
    ground,
    hot_pixels,
    infrared,
    objects,
    painted,
)
from scipy import ndimage

from imgret.heat.candidates import REACH, seeds
from imgret.heat.groups import Groups

GAP = (0.15, np.nan, np.nan)


@pytest.mark.parametrize("lava", [LAVA, (0.15, 0.35, 0.9), (0.1, 0.45, 0.95)])
@pytest.mark.parametrize("cold", [flat(), flat(FIELDS), ground(noise=0.004), ground(FIELDS)])
@pytest.mark.parametrize(
    ("row", "col", "height", "width"),
    [(30, 30, 1, 1), (0, 0, 1, 1), (61, 61, 3, 3), (5, 0, 50, 5), (20, 20, 20, 20), (0, 0, 64, 64)],
)
def test_a_block_of_lava_is_one_object_of_its_own_size(lava, cold, row, col, height, width):
    (found,) = objects(painted(cold, lava, row, col, height, width))
    assert found.likely
    assert found.area == 400 * height * width
    assert (found.rows.min(), found.cols.min()) == (row, col)
    assert not found.saturated.any()


@pytest.mark.parametrize("colour", [ROCK, FIELDS, SAND, SEA, (0.7, 0.2, 0.25), (0, 0, 0)])
def test_cold_ground_has_no_seeds(colour):
    assert not seeds(infrared(ground(colour))).any()


@pytest.mark.parametrize("shape", [(3, 0, 0), (3, 1, 1), (3, 5, 5)])
def test_a_window_without_data(shape):
    assert objects(np.full(shape, np.nan), folds=True) == []


@pytest.mark.parametrize("swir22", [0.166, 0.17])
def test_a_faint_vent_is_a_candidate(swir22):
    light = np.random.default_rng(0).uniform(0.7, 1.3, (64, 64))
    (found,) = objects(painted(flat((0.25, 0.16, 0.08)) * light, (0.1, 0.12, swir22), height=1))
    assert found.confidence >= 0.1


@pytest.mark.parametrize("noise", [0, 0.0003])
def test_heat_by_night(noise):
    night = ground((0, 0, 0), noise=noise)
    (found,) = objects(night + 0.003 * blob() * glow(900), folds=True)
    assert found.likely
    assert found.hottest == (32, 32)


@pytest.mark.parametrize("colour", [(0.48, 0.79, 1.23), (0.9, 0.3, 1.0), (0.3, 0.5, 0.65)])
def test_a_glinting_roof_is_not_heat(colour):
    assert hot_pixels(painted(ground((0.22, 0.2, 0.15), noise=0.006), colour)) == 0


@pytest.mark.parametrize("lag", [2, 4, 7])
@pytest.mark.parametrize("colour", [SEA, ROCK])
def test_an_aircraft_is_not_heat(colour, lag):
    spots = np.stack([blob(col=32 + 2 * lag), blob(col=32 + lag), blob()])
    assert objects(ground(colour) + 0.4 * spots) == []


@pytest.mark.parametrize("lag", [1, 2, 3])
def test_a_clouds_edge_is_not_heat(lag):
    cover = np.stack([blob(sigma=9, col=32 + shift) > 0.3 for shift in (lag, lag, 0)])
    assert hot_pixels(np.where(cover, flat((0.63, 0.52, 0.42)), ground())) == 0


def test_one_glint_does_not_hide_a_flow():
    flow = painted(ground(), LAVA, 10, 30, 40, 3)
    assert hot_pixels(painted(flow, (0.4, 1.2, 0.3), 30, 36, 2, 2)) == 120


@pytest.mark.parametrize("colour", [SAND, ROCK, FIELDS])
@pytest.mark.parametrize(
    ("band", "value"), [(1, -0.0999), (1, 0), (1, 0.01), (1, np.nan), (0, 0), (0, -0.1), (2, 1.5)]
)
@pytest.mark.parametrize("folds", [False, True])
def test_one_bad_band_at_an_edge_is_not_heat(colour, band, value, folds):
    values = ground(colour)
    values[band, :, :2] = value
    assert hot_pixels(values, folds=folds) == 0


@pytest.mark.parametrize("beside", [(0.006, np.nan, np.nan), (0.006, 0, 0), GAP, (np.nan,) * 3])
@pytest.mark.parametrize("folds", [False, True])
def test_fill_or_dark_water_beside_lava_is_not_heat(beside, folds):
    values = painted(painted(ground(), (0.1, 0.45, 0.95)), beside, 0, 33, 64, 31)
    assert hot_pixels(values, folds=folds) == 9


@pytest.mark.parametrize(
    ("core", "side"),
    [((0.1, 1.2, 0.03), 5), ((0.1, 1.2, 0.03), 40), (GAP, 5), (GAP, 40), ((0.1, 0, 0), 5)],
)
def test_a_folded_core_is_saturated_heat(core, side):
    rim = painted(ground(), (0.08, 0.34, 0.71), 10, 10, side + 2, side + 2)
    (found,) = objects(painted(rim, core, 11, 11, side, side), folds=True)
    assert found.likely
    assert len(found.rows) == (side + 2) ** 2
    assert found.saturated.sum() == side**2


@pytest.mark.parametrize("folds", [False, True])
@pytest.mark.parametrize("island", [FIELDS, ROCK, SEA, (np.nan,) * 3])
def test_an_island_in_a_flow_is_not_heat(island, folds):
    values = painted(painted(ground(), LAVA, 20, 20, 15, 15), island, 25, 25, 5, 5)
    assert hot_pixels(values, folds=folds) == 200


@pytest.mark.parametrize("ceiling", [0.3, 0.4, 1.0, 1.5])
def test_a_clip_is_found_whether_the_file_declares_it_or_not(ceiling):
    values = ground() + 0.1 * blob(sigma=2) * glow(1000)
    (whole,) = objects(values)
    (declared,) = objects(values, ceiling=ceiling)
    (undeclared,) = objects(np.minimum(values, ceiling))
    assert not whole.saturated.any()
    assert declared.saturated.sum() == undeclared.saturated.sum() == (values[2] >= ceiling).sum()
    assert len(declared.rows) == len(whole.rows)
    assert declared.likely and undeclared.likely


def test_a_core_that_saturates_both_bands():
    assert hot_pixels(painted(ground(), (0.2, 6.55, 6.55)), ceiling=6.55) == 9
    assert hot_pixels(painted(ground(), (0.2, 1, 1))) == 9


@pytest.mark.parametrize("kelvin", [700, 1000, 1300])
def test_brighter_heat_is_never_less_likely(kelvin):
    colour = glow(kelvin) / glow(kelvin)[2]
    scenes = [ground() + peak * blob() * colour for peak in (0.2, 0.4, 0.8, 1.6, 3.2)]
    confidences = [objects(values)[0].confidence for values in scenes]
    assert confidences == sorted(confidences)


def busy_scene(seed):
    """Lava, glint, folded cores, fill and islands, strewn over one another."""
    random = np.random.default_rng(seed)
    values = ground(ROCK, seed, 160)
    colours = [
        (0.1, 1.2, 0.03),
        GAP,
        (np.nan,) * 3,
        (0.1, 0, 0),
        (0.9, 1, 1),
        FIELDS,
        (0.3, 0.5, 0.7),
    ]
    for _ in range(8):
        row, col = random.integers(15, 130, 2)
        height, width = random.integers(1, 30, 2)
        values = painted(values, LAVA, row, col, height, width)
        row, col = np.add((row, col), random.integers(0, 3, 2))
        inner = max(height - 4, 1), max(width - 4, 1)
        values = painted(values, colours[random.integers(len(colours))], row, col, *inner)
    return values + 0.004 * blob(160, 1, *random.integers(0, 160, 2)) * glow(1000)


def described(found, top=0, left=0):
    pixels = (found.rows + top).tolist(), (found.cols + left).tolist()
    hottest = found.hottest[0] + top, found.hottest[1] + left
    measured = found.saturated.tolist(), found.excess.tolist(), repr(found.glow)
    return pixels, hottest, found.confidence, measured


@pytest.mark.parametrize("seed", range(20))
def test_objects_depend_only_on_pixels_within_reach_of_a_seed(seed):
    values, options = busy_scene(seed), {"folds": seed % 2 == 0, "ceiling": 1.2}
    near = ndimage.maximum_filter(seeds(infrared(values, **options)), 2 * REACH + 1)
    ((rows, cols),) = ndimage.find_objects(near.astype(int))
    blanked = np.where(near, values, np.nan)
    expected = [described(found) for found in objects(values, **options)]
    assert expected
    assert [described(found) for found in objects(blanked, **options)] == expected
    cropped = objects(blanked[:, rows, cols], **options)
    assert [described(found, rows.start, cols.start) for found in cropped] == expected


def test_an_object_is_the_same_whatever_lies_far_from_it():
    values = ground(side=128) + 0.004 * blob(128, 1, 100, 100) * glow(1000)
    (alone,) = objects(values)
    _, in_company = objects(painted(values))
    assert described(alone) == described(in_company)


def test_quantiles_of_groups():
    groups = Groups(np.array([0, 0, 0, 2, 2, 2]), 3)
    medians = groups.median(np.array([0.5, -2, -1, 3, 0, 7]))
    np.testing.assert_array_equal(medians, [-1, np.nan, 3])
