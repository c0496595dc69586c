"""From the distance of every window to the matches: the best of each spot, with no duplicates."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import shapely

from imgret.features.cells import CELL
from imgret.search.matches.shapes import Shape, centre_of_cell, overlap, placed
from imgret.search.matches.windows import ROW_UNIT, places_of
from imgret.search.regression import as_distances

# A match is the nearest window within this share of the shape's thickness.
PEAK_RADIUS = 0.35
# Two windows that share more of their union show the same thing.
SAME_THING = 0.25
# The distance of the examples themselves. Every other window lies further.
AT_EXAMPLE = as_distances(np.ones((), np.float32))
# Scenes are laid this many pixels apart, so that all can be searched for overlaps at once.
_SCENE_GAP = 1e8


@dataclass(frozen=True, eq=False)
class Scored:
    """Windows in order of their keys, each in its best turn. See `windows.Means`."""

    keys: np.ndarray
    tiles: np.ndarray
    turns: np.ndarray
    distances: np.ndarray

    def distances_at(self, keys: np.ndarray) -> np.ndarray:
        """Infinite where there is no window."""
        found = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[found] == keys, self.distances[found], np.inf)


@dataclass(frozen=True, eq=False)
class Matches:
    """Some matches, as columns.

    Attributes:
        serials: Of their scenes.
        tiles: The rows of the tiles that hold their middles.
        middles: (n, 2): x and y in their frames.
        turns: Which of the shape's.
    """

    serials: np.ndarray
    tiles: np.ndarray
    middles: np.ndarray
    turns: np.ndarray
    distances: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Matches"]) -> "Matches":
        """The nearest first."""
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        matches = cls(*map(np.concatenate, columns))
        return matches[np.argsort(matches.distances, kind="stable")]

    def __len__(self) -> int:
        return len(self.tiles)

    def __getitem__(self, index: slice | np.ndarray) -> "Matches":
        return Matches(*(getattr(self, field.name)[index] for field in fields(self)))

    @property
    def are_examples(self) -> np.ndarray:
        return np.asarray(self.distances <= AT_EXAMPLE)

    def outlines(self, shape: Shape, zoom: Any = 1) -> np.ndarray:
        return placed(shape.turns[self.turns], self.middles, zoom)

    def side_by_side(self, shape: Shape) -> np.ndarray:
        return side_by_side(self.outlines(shape), self.serials)


def side_by_side(outlines: np.ndarray, serials: np.ndarray) -> np.ndarray:
    """Outlines of several frames on one plane, where those of different scenes never meet."""
    return placed(outlines, np.c_[serials * _SCENE_GAP, np.zeros(len(serials))])


def peaks_of(scored: Scored, shape: Shape) -> Matches:
    """The windows that are nearer than all round them."""
    step = shape.step
    radius = max(1, round(PEAK_RADIUS * shape.thickness / (CELL * step)))
    shifts = [
        (row, col) for row in range(-radius, radius + 1) for col in range(-radius, radius + 1)
    ]
    peaks = np.arange(len(scored.keys))
    for row, col in sorted(shifts, key=lambda shift: np.hypot(*shift))[1:]:
        beside = scored.distances_at(scored.keys[peaks] + step * (row * ROW_UNIT + col))
        # Of two that are equal, the first stays.
        beats = np.less_equal if (row, col) > (0, 0) else np.less
        peaks = peaks[beats(scored.distances[peaks], beside)]

    serials, rows, cols = places_of(scored.keys[peaks])
    cols = cols + step * _toward_the_least(scored, peaks, step)
    rows = rows + step * _toward_the_least(scored, peaks, step * ROW_UNIT)
    return Matches(
        serials=serials,
        tiles=scored.tiles[peaks],
        middles=centre_of_cell(np.c_[cols, rows]),
        turns=scored.turns[peaks],
        distances=scored.distances[peaks],
    )


def _toward_the_least(scored: Scored, peaks: np.ndarray, shift: int) -> np.ndarray:
    """How far a parabola through each peak and its two neighbours has its vertex, in steps."""
    keys, own = scored.keys[peaks], scored.distances[peaks]
    before, after = (scored.distances_at(keys + side * shift) - own for side in (-1, 1))
    has_both = np.isfinite(before + after)
    before, after = np.where(has_both, before, 1), np.where(has_both, after, 1)
    return np.asarray((before - after) / (2 * (before + after) + 1e-9))


def without_duplicates(matches: Matches, shape: Shape) -> Matches:
    """Each is kept unless a nearer one that is kept shows the same thing."""
    outlines = matches.side_by_side(shape)
    nearer, further = same_things(outlines, outlines)
    is_kept = np.ones(len(matches), bool)
    for first, second in sorted(zip(nearer.tolist(), further.tolist(), strict=True)):
        if first < second and is_kept[first]:
            is_kept[second] = False
    return matches[is_kept]


def same_things(outlines: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions in each of the pairs that show the same thing."""
    first, second = shapely.STRtree(others).query(outlines)
    if outlines is others:
        first, second = first[first < second], second[first < second]
    is_same = overlap(outlines[first], others[second]) > SAME_THING
    # Two slender windows may cross on one thing, and share little else.
    is_same |= shapely.intersects(outlines[first], shapely.centroid(others[second]))
    is_same |= shapely.intersects(others[second], shapely.centroid(outlines[first]))
    return first[is_same], second[is_same]
