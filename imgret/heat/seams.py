"""Finding the objects of a scene that is read a window at a time.

An object well inside a window is settled there. Of any other, the window keeps the pixels, along
with its own borders, until all windows have been seen. So the result is that of one whole window,
and no pixel is read twice.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imgret.geo.box import Box
from imgret.heat import candidates
from imgret.heat.candidates import REACH
from imgret.heat.masks import grown, label, nonzero
from imgret.heat.objects import HotObject, find_hot_objects
from imgret.scenes.infrared import Infrared, InfraredWindow

# Seeds are gathered in square cells. Those of cells that do not touch are out of reach.
_CELL = REACH + 1
# The pixels at a window's edge that can lie round a seed of the next.
_BORDER = REACH + 1
_PLANES = ("nir", "swir16", "swir22", "swir16_saturated", "swir22_saturated")


@dataclass(frozen=True, eq=False)
class _Kept:
    """A list of pixels, at these rows and columns of swir22's grid."""

    rows: np.ndarray
    cols: np.ndarray
    pixels: Infrared


@dataclass(frozen=True, eq=False)
class Findings:
    """What one window showed: objects on swir22's grid, and the pixels that are still needed."""

    settled: list[HotObject]
    kept: _Kept | None = None


def search_window(window: InfraredWindow, own: Box, pixel_metres: tuple[float, float]) -> Findings:
    """`own` is the part of swir22's grid that no other window covers."""
    infrared = window.bands
    height, width = infrared.shape
    rows = window.top + np.arange(height)
    cols = window.left + np.arange(width)
    seeds = candidates.seeds(infrared)
    inner = own.grown(-_BORDER, -_BORDER)
    outer_rows = (rows < inner.top) | (rows >= inner.bottom)
    outer_cols = (cols < inner.left) | (cols >= inner.right)

    kept = None
    if outer_rows.any() or outer_cols.any():
        outer = outer_rows[:, None] | outer_cols
        needed = outer.copy()
        needed[_BORDER:-_BORDER, _BORDER:-_BORDER] = False
        outer_seeds = seeds & outer
        if outer_seeds.any():
            unsettled = _round_those_joined(outer_seeds, seeds)
            needed |= unsettled
            seeds &= ~unsettled
        index = nonzero(needed)
        kept = _Kept(rows[index[0]], cols[index[1]], infrared[index])
    found = find_hot_objects(infrared, pixel_metres, seeds)
    return Findings([one.renumbered(rows, cols) for one in found], kept)


def all_objects(findings: Sequence[Findings], pixel_metres: tuple[float, float]) -> list[HotObject]:
    """A scene's objects, in the order of their first pixels."""
    objects = [found for window in findings for found in window.settled]
    if kept := [window.kept for window in findings if window.kept]:
        objects += _on_seams(kept, pixel_metres)
    return sorted(objects, key=lambda found: (found.rows[0], found.cols[0]))


def _round_those_joined(chosen: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The pixels round the chosen seeds, and round every seed that is linked to them by reach."""

    def cells_of(mask: np.ndarray) -> np.ndarray:
        cells = np.zeros(np.floor_divide(mask.shape, _CELL) + 1, bool)
        rows, cols = nonzero(mask)
        cells[rows // _CELL, cols // _CELL] = True
        return cells

    labels, _ = label(cells_of(seeds), corners=True)
    cells = grown(np.isin(labels, labels[cells_of(chosen)]), 1)
    height, width = seeds.shape
    return cells.repeat(_CELL, 0).repeat(_CELL, 1)[:height, :width]


def _on_seams(kept: Sequence[_Kept], pixel_metres: tuple[float, float]) -> list[HotObject]:
    """Lay the kept pixels out in one window, less the rows and columns that are far from a seed."""
    seeds = [candidates.seeds(part.pixels) for part in kept]
    rows = _within_reach([part.rows[own] for part, own in zip(kept, seeds, strict=True)])
    cols = _within_reach([part.cols[own] for part, own in zip(kept, seeds, strict=True)])
    if not len(rows):
        return []
    shape = (len(rows), len(cols))
    window = Infrared(
        nir=np.full(shape, np.nan, np.float32),
        swir16=np.full(shape, np.nan, np.float32),
        swir22=np.full(shape, np.nan, np.float32),
        swir16_saturated=np.zeros(shape, bool),
        swir22_saturated=np.zeros(shape, bool),
        folds=kept[0].pixels.folds,
    )
    for part in kept:
        near = np.isin(part.rows, rows) & np.isin(part.cols, cols)
        index = np.searchsorted(rows, part.rows[near]), np.searchsorted(cols, part.cols[near])
        for plane in _PLANES:
            getattr(window, plane)[index] = getattr(part.pixels, plane)[near]
    return [found.renumbered(rows, cols) for found in find_hot_objects(window, pixel_metres)]


def _within_reach(lines: Sequence[np.ndarray]) -> np.ndarray:
    """The rows or columns within reach of these, ascending."""
    distinct = np.unique(np.concatenate(lines))
    return np.unique(np.add.outer(distinct, np.arange(-REACH, REACH + 1)))
