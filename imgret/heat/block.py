"""The coordinates of heat that stand beside a tile's look in its vector.

The first says how sure the heat is, which takes in its setting. The others say what kind it is,
and shrink with the first, so that a doubtful candidate lies near cold ground.
"""

import numpy as np

from imgret.heat.confidence import FLOOR, LIKELY, log_odds_of

SIZE = 6

# Sure heat lies ten times further from cold ground than two unlike looks lie apart.
PRESENCE_WEIGHT = 14.0
# Presence rises with the log-odds. Likely heat is nearer to sure heat than to cold ground.
SURE = 0.998
_CONFIDENCES = np.array([FLOOR, LIKELY, SURE])
LIKELY_PRESENCE = 0.5
_PRESENCES = (0.0, LIKELY_PRESENCE, 1.0)
# An example with this confidence or more asks for heat.
HOT_EXAMPLE = 0.1
# Vectors are rounded, so that this share of a value counts as all of it.
_NEARLY = 0.999

# With both areas, a tenfold difference counts as much as an unlike look.
AREA_WEIGHT = 1.0
USUAL_AREA = 20_000.0
# Three pixels of 20 m are the least that a vent covers once blurred; 2 km² more than fills a tile.
AREA_RANGE = (1200.0, 2e6)
PEAK_WEIGHT = 0.5
# Above this range, the peak tells more of the file's ceiling than of the heat.
PEAK_RANGE = (0.08, 0.3)
SHAPE_WEIGHT = 0.7
# Ten pixels of 20 m have no shape to speak of. It counts in full from ten times as many.
SHAPELESS_AREA = 4000.0

# The coordinate that holds the area of the whole object.
_OBJECT_AREA = 2
# A few pixels more or less, as when a tile is saved as a picture of its own.
_SAME_COORDINATE = 0.05


def heat_block(measures: np.ndarray) -> np.ndarray:
    """(n, SIZE) coordinates from tiles' records, exactly zero for a tile without a candidate."""
    block = np.zeros((len(measures), SIZE), np.float32)
    rows = np.flatnonzero(measures["confidence"])
    hot = measures[rows]
    area = hot["hot_area"].clip(*AREA_RANGE)
    peak = hot["peak"].astype(np.float32).clip(*PEAK_RANGE)
    shaped = np.log10(area / SHAPELESS_AREA).clip(0, 1)
    kind = [
        np.full(len(hot), PRESENCE_WEIGHT),
        AREA_WEIGHT * np.log10(area / USUAL_AREA),
        AREA_WEIGHT * np.log10(hot["object_area"].clip(*AREA_RANGE) / USUAL_AREA),
        PEAK_WEIGHT * np.log2(peak / PEAK_RANGE[1]),
        SHAPE_WEIGHT * shaped * hot["elongation"],
        SHAPE_WEIGHT * shaped * hot["spread"],
    ]
    block[rows] = _presence(hot["confidence"])[:, None] * np.stack(kind, axis=1)
    return block


def as_example(block: np.ndarray) -> np.ndarray:
    """The (n, SIZE) coordinates to search from: the same kind of heat, beyond doubt.

    Whoever points at a faint vent wants vents, and not other things that are as doubtful. The
    faintest candidates are raised only in part, and a cold tile stays cold.
    """
    presence = block[:, :1] / np.float32(PRESENCE_WEIGHT)
    return np.asarray(block / np.maximum(presence, _presence(HOT_EXAMPLE)), np.float32)


def same_in_tile(block: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Row by row, whether the heat agrees in all that can be told without a tile's neighbours."""
    gaps = np.abs(as_example(block) - as_example(other))
    return np.asarray(np.delete(gaps, _OBJECT_AREA, axis=1).max(1) < _SAME_COORDINATE)


def is_sure(block: np.ndarray) -> np.ndarray:
    """Which coordinates hold heat that is beyond doubt, but for rounding."""
    return np.asarray(block[:, 0] > _NEARLY * PRESENCE_WEIGHT)


def asks_for_heat(measures: np.ndarray) -> np.ndarray:
    """Which examples are examples of heat. A default watch on them alerts on any likely object."""
    return np.asarray(measures["confidence"] >= HOT_EXAMPLE)


def hottest_tile(measures: np.ndarray) -> int | None:
    """The tile that stands for an example of several tiles, or None if none asks for heat.

    It is the one with the most likely heat, weighed by its presence; or else the surest candidate.
    """
    if not asks_for_heat(measures).any():
        return None
    return int(np.argmax(_presence(measures["confidence"]) * (1 + measures["hot_area"])))


def _presence(confidence: np.ndarray | float) -> np.ndarray:
    return np.asarray(np.interp(log_odds_of(confidence), log_odds_of(_CONFIDENCES), _PRESENCES))
