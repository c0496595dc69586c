"""Joining candidate pixels into connected regions, with their over-range cores."""

from dataclasses import dataclass

import numpy as np

from imgret.heat import candidates
from imgret.heat.candidates import INTENSE, REACH, reach_of
from imgret.heat.groups import Groups
from imgret.heat.masks import SIDES, count_holes, grown, label, label_pixels, neighbours, nonzero
from imgret.scenes.infrared import Infrared

# Light from intense heat all round keeps real ground above this in swir22.
FOLDED_LOW = 0.04
# Water is darker than this in near infrared, and may truly read zero in the short-wave bands.
WATER = 0.03
# Resampling leaves a saturated core a little uneven.
PLATEAU_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class Regions:
    """Pixels in order of region, then row, then column.

    Attributes:
        over_range: The pixels whose swir22 says nothing: it folded, or is missing.
        inner: The pixels that are no seeds, and belong to a region because it encloses them.
    """

    groups: Groups
    rows: np.ndarray
    cols: np.ndarray
    over_range: np.ndarray
    inner: np.ndarray

    def between(self, first: int, stop: int) -> "Regions":
        """The regions from `first` up to `stop`, numbered from zero."""
        part = slice(*np.searchsorted(self.groups.owner, [first, stop]))
        return Regions(
            groups=Groups(self.groups.owner[part] - first, stop - first),
            rows=self.rows[part],
            cols=self.cols[part],
            over_range=self.over_range[part],
            inner=self.inner[part],
        )


def find_regions(infrared: Infrared, seeds: np.ndarray) -> Regions:
    """The groups of candidates that touch by a side or a corner."""
    index = nonzero(seeds)
    pixels = infrared[index]
    heat = np.zeros(seeds.shape, bool)
    heat[index] = candidates.glows(pixels) | candidates.is_core(pixels)
    intense = np.zeros(seeds.shape, bool)
    intense[index] = heat[index] & ((pixels.swir22 >= INTENSE) | pixels.swir22_saturated)
    over_range = _folded(infrared, seeds & ~heat, heat, intense)
    heat |= over_range
    inner = np.zeros(seeds.shape, bool)
    rows, cols = nonzero(heat)
    labels, count = label_pixels(rows, cols, corners=True)
    for holed in np.flatnonzero(count_holes(heat, rows, cols, labels)):
        own = labels == holed
        near = reach_of(rows[own]), reach_of(cols[own])
        cores, hollow = _enclosed_cores(infrared[near], heat[near], seeds[near], intense[near])
        inner[near] |= cores
        over_range[near] |= hollow
    if inner.any():
        rows, cols = nonzero(heat | inner)
        labels, count = label_pixels(rows, cols, corners=True)

    order = np.argsort(labels, kind="stable")
    rows, cols = rows[order], cols[order]
    return Regions(
        groups=Groups(labels[order].astype(np.int64) - 1, count),
        rows=rows,
        cols=cols,
        over_range=over_range[rows, cols],
        inner=inner[rows, cols],
    )


def _folded(
    infrared: Infrared, suspects: np.ndarray, heat: np.ndarray, intense: np.ndarray
) -> np.ndarray:
    """The patches of `suspects` that touch intense heat and are mostly bordered by heat.

    Fill beside lava fails, because most of its border is something else.
    """
    folded = np.zeros(heat.shape, bool)
    if not suspects.any() or not intense.any():
        return folded
    rows, cols = nonzero(suspects)
    patch, count = label_pixels(rows, cols, corners=False)

    def sides_on(mask: np.ndarray) -> np.ndarray:
        return np.bincount(patch, neighbours(mask, rows, cols), count + 1)

    border = 4 * np.bincount(patch, minlength=count + 1) - sides_on(suspects)
    # A patch whose own swir16 burns needs no more than the touch.
    burning = candidates.is_folded_core(infrared[rows, cols])
    surrounded = (2 * sides_on(heat) > border)[patch]
    folded[rows, cols] = (sides_on(intense) > 0)[patch] & (surrounded | burning)
    return folded


def _enclosed_cores(
    infrared: Infrared, heat: np.ndarray, seeds: np.ndarray, intense: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The pixels in holes of `heat` that are too hot to look hot, and those of them that folded.

    An island of cold ground in a flow is neither as bright as its shore nor empty, and stays out.
    """
    cores = np.zeros(heat.shape, bool)
    hollow = np.zeros(heat.shape, bool)
    labels, count = label(np.pad(~heat, 1, constant_values=True), corners=False)
    # The outside is labelled first, since it holds the padded corner.
    labels = labels[1:-1, 1:-1]
    holes = (labels > 1) & ~np.isnan(infrared.nir)
    holes &= grown(seeds, REACH)
    rows, cols = nonzero(holes)
    hole = labels[rows, cols]
    pixels = infrared[rows, cols]

    shore = np.zeros(count + 1, np.float32)
    for down, right in SIDES:
        beside = rows + down, cols + right
        np.fmax.at(shore, hole, np.where(heat[beside], infrared.swir22[beside], 0))
    bright = (pixels.swir22 >= PLATEAU_SHARE * shore[hole]) & (pixels.swir22 > 0)
    bright |= np.minimum(pixels.swir16, pixels.swir22) >= INTENSE

    land = pixels.nir > WATER
    empty = candidates.is_gap(pixels) | ((pixels.swir22 == 0) & land)
    if infrared.folds:
        empty |= (pixels.swir22 < FOLDED_LOW) & land
        empty |= np.fmax(pixels.swir16, pixels.nir) >= INTENSE
    fierce_shore = np.bincount(hole, neighbours(intense, rows, cols), count + 1) > 0
    empty &= fierce_shore[hole] & ~bright
    cores[rows, cols] = bright | empty
    hollow[rows, cols] = empty
    return cores, hollow
