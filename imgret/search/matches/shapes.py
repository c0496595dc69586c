"""A window: its outline in each turn, and how much each cell under it counts.

Outlines are in pixels at the archive's resolution. A window has two zones, its core and the whole
with a thin margin, so that a thing in its middle differs from a texture that only passes through.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from shapely import affinity

from imgret.features.cells import CELL, CENTRE

ZONES = 2
# The margins of the core and of the whole, as shares of an outline's thickness. They were found by
# tuning on half the scenes of NWPU VHR-10.
CORE_MARGIN = -0.25
WHOLE_MARGIN = 0.1
# However thin an outline, its zones are this many pixels thick: a cell cannot tell less.
LEAST_CORE = 12
LEAST_WHOLE = 36
# Zones are drawn at every fourth pixel.
DOT = 4
# A large window takes only every few cells: about so many across, and no more than so many along.
CELLS_ACROSS = 8
MAX_CELLS_ALONG = 24
# Two turns that share this much of their union are the same window.
SAME_TURN = 0.7
# A box that is this many times as long as it is wide is also laid along the diagonals.
SLENDER = 2.2
# Each turn adds to the time of a search.
MAX_TURNS = 8


def centred(outline: Any) -> Any:
    """Moved so that the middle of its bounds is the origin."""
    left, top, right, bottom = outline.bounds
    return affinity.translate(outline, -(left + right) / 2, -(top + bottom) / 2)


def is_box(outline: Any) -> bool:
    return math.isclose(outline.area, outline.envelope.area)


def thickness(outline: Any) -> float:
    return float(2 * shapely.maximum_inscribed_circle(outline, 0.5).length)


def zones_at(outline: Any, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(ZONES, rows, columns): whether the points at these columns and rows lie in each zone."""
    thick = thickness(outline)
    margins = (
        max(CORE_MARGIN * thick, (LEAST_CORE - thick) / 2),
        max(WHOLE_MARGIN * thick, (LEAST_WHOLE - thick) / 2),
    )
    zones = [outline.buffer(margin, join_style="mitre", mitre_limit=1.5) for margin in margins]
    return np.array([shapely.contains_xy(zone, x, y[:, None]) for zone in zones], np.float32)


def reach_of(outline: Any) -> float:
    """How far from the origin its zones extend, along either axis."""
    margin = max(WHOLE_MARGIN * thickness(outline), LEAST_WHOLE / 2)
    return float(np.abs(outline.bounds).max() + margin)


def weights_of(outline: Any, cells: np.ndarray, step: int = 1) -> np.ndarray:
    """(ZONES, n, n) weights of the cells in these rows and columns, which lie `step` apart.

    The origin is the centre of cell (0, 0). Each zone's weights add up to 1.
    """
    span = CELL * step
    dots = (cells[:, None] * CELL + np.arange(DOT / 2, span, DOT) - span / 2).ravel()
    weights = pooled(zones_at(outline, dots, dots), span // DOT)
    return np.asarray(weights / weights.sum((1, 2), keepdims=True))


def pooled(planes: np.ndarray, span: int) -> np.ndarray:
    """The sums of squares of `span` values a side."""
    count, rows, cols = planes.shape
    return np.asarray(planes.reshape(count, rows // span, span, cols // span, span).sum((2, 4)))


def centre_of_cell(cells: np.ndarray) -> np.ndarray:
    """In a frame's pixels."""
    return cells * CELL + CENTRE


@dataclass(frozen=True, eq=False)
class Shape:
    """The window of a search, from a `centred` outline."""

    outline: Any

    @classmethod
    def common_to(cls, outlines: Sequence[Any]) -> "Shape":
        """That of middling slenderness among some, at their mean size."""
        areas = shapely.area(outlines)
        slenderness = shapely.length(outlines) ** 2 / areas
        middling = np.argsort(slenderness, kind="stable")[(len(outlines) - 1) // 2]
        zoom = math.sqrt(np.exp(np.log(areas).mean()) / areas[middling])
        return cls(centred(affinity.scale(outlines[middling], zoom, zoom)))

    @cached_property
    def turns(self) -> np.ndarray:
        """The outlines that differ. A stout box stays square to the scene, as it was drawn."""
        mirrored = affinity.scale(self.outline, -1, 1)
        is_stout = is_box(self.outline) and self.outline.area < SLENDER * self.thickness**2
        angles = (0, 90) if is_stout else (0, 90, 180, 270, 45, 135, 225, 315)
        turns: list[Any] = []
        for outline in (self.outline, mirrored):
            for angle in angles:
                turn = centred(affinity.rotate(outline, angle))
                if (overlap(turn, np.array(turns, object)) < SAME_TURN).all():
                    turns.append(turn)
        return np.array(turns[:MAX_TURNS], object)

    @cached_property
    def step(self) -> int:
        """How many cells lie from one that is taken to the next, and between two windows."""
        across = math.sqrt(self.outline.area) / CELL
        along = 2 * self._reach / CELL
        return max(1, round(across / CELLS_ACROSS), math.ceil(along / MAX_CELLS_ALONG))

    @cached_property
    def kernels(self) -> np.ndarray:
        """(turns, ZONES, n, n) weights, where n is odd."""
        radius = round(self._reach / (CELL * self.step))
        cells = self.step * np.arange(-radius, radius + 1)
        return np.array([weights_of(turn, cells, self.step) for turn in self.turns])

    @cached_property
    def thickness(self) -> float:
        return thickness(self.outline)

    @cached_property
    def _reach(self) -> float:
        return max(map(reach_of, self.turns))


def overlap(outlines: Any, others: Any) -> np.ndarray:
    """Intersection over union."""
    shared = shapely.area(shapely.intersection(outlines, others))
    return np.asarray(shared / (shapely.area(outlines) + shapely.area(others) - shared))


def placed(outlines: np.ndarray, points: np.ndarray, zoom: Any = 1) -> np.ndarray:
    """Each outline moved to its own (x, y), and then scaled by the one or two factors `zoom`."""
    corners, owners = shapely.get_coordinates(outlines, return_index=True)
    zooms = np.broadcast_to(zoom, points.shape)
    return shapely.set_coordinates(outlines.copy(), (corners + points[owners]) * zooms[owners])
