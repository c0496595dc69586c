"""Tests of single pixels, which say where heat is worth looking for."""

import numpy as np

from imgret.scenes.infrared import Infrared

# Objects depend only on pixels within this many rows and columns of a seed.
REACH = 8

# Sunlit ground is seldom brighter in swir22 than in both other bands by this much reflectance.
LEAD = 0.04
# Bright ground and cloud differ between bands in proportion to their brightness.
LEAD_RATIO = 1.1
# Snow and leaves outshine a small vent in near infrared. There swir22 needs a clearer lead over
# swir16 than ice cloud has, and only a share of near infrared.
CLEAR_LEAD = 0.07
CLEAR_RATIO = 1.35
SHARE_OF_NIR = 0.7
# Sand is at most about 1.7 times as bright in the short-wave bands as in near infrared.
CORE_OVER_NIR = 2.0
# Bare soil can pass that ratio, but not at this brightness (Murphy and others, 2016).
INTENSE = 0.5
# Ground as bright as `DAYLIGHT` in near infrared is brighter than `DEAD` in any working band.
DAYLIGHT = 0.1
DEAD = 0.001


def seeds(infrared: Infrared) -> np.ndarray:
    """The pixels that may be part of a hot object, each judged by its own values alone."""
    nir, swir16, swir22 = infrared.nir, infrared.swir16, infrared.swir22
    # Nearly every pixel fails these few comparisons, and is spared the full tests.
    possible = (swir22 - swir16 > LEAD) & (swir22 > SHARE_OF_NIR * nir)
    possible |= (swir16 >= CORE_OVER_NIR * nir) & (swir16 > LEAD)
    if infrared.folds:
        possible |= is_gap(infrared)
    flat = np.flatnonzero(possible)
    if len(flat):
        index = np.unravel_index(flat, possible.shape)
        pixels = infrared[index]
        folded = is_gap(pixels) & infrared.folds
        possible[index] = glows(pixels) | is_core(pixels) | is_folded_core(pixels) | folded
    return possible


def reach_of(lines: np.ndarray) -> slice:
    """The rows or columns from `REACH` before the first of these to as far after the last."""
    return slice(max(int(lines.min()) - REACH, 0), int(lines.max()) + REACH + 1)


def glows(pixels: Infrared) -> np.ndarray:
    """Where swir22 is brighter than sunlight explains."""
    swir16 = np.maximum(pixels.swir16, 0)
    lead = pixels.swir22 - swir16
    over_both = (lead > LEAD) & (pixels.swir22 > LEAD_RATIO * swir16)
    over_both &= pixels.swir22 - pixels.nir > LEAD
    over_swir16 = (lead > CLEAR_LEAD) & (pixels.swir22 > CLEAR_RATIO * swir16)
    over_swir16 &= pixels.swir22 > SHARE_OF_NIR * pixels.nir
    dead_band = (swir16 < DEAD) & (pixels.nir > DAYLIGHT)
    return np.asarray((over_both | over_swir16) & ~dead_band)


def is_core(pixels: Infrared) -> np.ndarray:
    """Where both short-wave bands far outshine near infrared, as when heat saturates swir22."""
    dimmer = np.minimum(pixels.swir16, pixels.swir22)
    # Two bands cut off at one level are equal, wherever the level lies.
    level = (pixels.swir16 == pixels.swir22) & (dimmer >= INTENSE / 2)
    bright = (dimmer >= INTENSE) | level | pixels.swir22_saturated
    return np.asarray(bright & (dimmer >= CORE_OVER_NIR * pixels.nir) & (dimmer > LEAD))


def is_folded_core(pixels: Infrared) -> np.ndarray:
    """Where swir16 shows intense heat and swir22, which goes over range first, does not."""
    intense = (pixels.swir16 >= INTENSE) & (pixels.swir16 >= CORE_OVER_NIR * pixels.nir)
    return np.asarray(intense & ~(pixels.swir22 >= INTENSE) & pixels.folds)


def is_gap(pixels: Infrared) -> np.ndarray:
    """Where near infrared has a value and a short-wave band has none, or is saturated yet dark."""
    missing = np.isnan(pixels.swir16) | np.isnan(pixels.swir22)
    missing |= pixels.swir22_saturated & (pixels.swir22 < DAYLIGHT)
    return np.asarray(missing & ~np.isnan(pixels.nir))
