"""The sunlit ground round each region, against which its heat is measured."""

from dataclasses import dataclass

import numpy as np

from imgret.heat.surroundings import Surroundings, Zone

# Fewer pixels than this say too little about the ground.
LEAST_RING = 5
# Added to both sides of a ratio of reflectances, so that darkness and noise give 1.
DARK = 0.02
# The grain assumed where there is no ground to measure.
USUAL_GRAIN = 0.003
# No short-wave band resolves more than this. A finer grid was resampled, and looks too smooth.
GRAIN_METRES = 20.0
# A longer step would leave too few pixels of the ring with all four neighbours.
LONGEST_STEP = 2


@dataclass(frozen=True, eq=False)
class Background:
    """For each region, the ring's median reflectances and how they vary.

    Attributes:
        dim_swir22: The swir22 that a sixth of the ring lies below.
        ratio: The ground's own swir22 / swir16.
        grain: How much the swir22 that `ratio` leaves unexplained changes from one pixel to the
            next. Roofs and roads make it several times that of rock, snow or cloud.
    """

    nir: np.ndarray
    swir16: np.ndarray
    swir22: np.ndarray
    dim_swir22: np.ndarray
    ratio: np.ndarray
    grain: np.ndarray


def band_ratio(upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
    return np.asarray((np.maximum(upper, 0) + DARK) / (np.maximum(lower, 0) + DARK))


def unexplained(zone: Zone, ratio: np.ndarray) -> np.ndarray:
    """Each pixel's swir22, less what ground as bright in swir16 would reflect."""
    expected = ratio[zone.groups.owner] * (zone.pixels.swir16 + DARK) - DARK
    return np.asarray(zone.pixels.swir22 - expected)


def measure_background(around: Surroundings, metres: float) -> Background:
    groups, pixels = around.ring.groups, around.ring.pixels
    ratio = groups.median(band_ratio(pixels.swir22, pixels.swir16))
    dim, swir22 = groups.quantiles(pixels.swir22, 1 / 6, 1 / 2)
    measured = groups.sizes() >= LEAST_RING
    # Heat adds next to nothing in near infrared, so without a ring that stands for the ground.
    grey = around.body.groups.median(around.body.pixels.nir)
    return Background(
        nir=np.where(measured, groups.median(pixels.nir), grey),
        swir16=np.where(measured, groups.median(pixels.swir16), grey),
        swir22=np.where(measured, swir22, grey),
        dim_swir22=np.where(measured, dim, grey),
        ratio=np.where(measured, ratio, 1.0),
        grain=_grain(around.ring, unexplained(around.ring, ratio), metres),
    )


def _grain(ring: Zone, values: np.ndarray, metres: float) -> np.ndarray:
    """The mean difference between a value and the mean of its four neighbours."""
    step = min(max(round(GRAIN_METRES / metres), 1), LONGEST_STEP)
    sides = ((-step, 0), (step, 0), (0, -step), (0, step))
    neighbours = np.mean([ring.beside(values, down, right) for down, right in sides], axis=0)
    known = ~np.isnan(neighbours)
    groups = ring.groups.where(known)
    grain = groups.mean(np.abs(values - neighbours)[known])
    return np.where(groups.sizes() >= LEAST_RING, grain, USUAL_GRAIN)
