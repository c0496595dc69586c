"""The amount and the colour of a region's own light, apart from the sunlight that it reflects."""

from dataclasses import dataclass

import numpy as np

from imgret.heat.groups import Groups
from imgret.heat.survey import Survey

# Unsaturated pixels whose heat is fainter than this have no colour to tell.
LEAST_SIGNAL = 0.03
# The sum of squares in near infrared at which a region's own pixels count as much as its ring.
RING_PRIOR = 0.001
# Neighbouring pixels vary together, so that about four of them make one independent reading.
PIXELS_PER_READING = 4


@dataclass(frozen=True)
class Glow:
    """An object's light above the ground's, as reflectance, with what spills into its fringe.

    Attributes:
        swir22: The excess in swir22, summed over pixels.
        ratio: swir16's excess over swir22's where neither is saturated. NaN if that is nowhere.
        ratio_error: How far the ground's own variation may have moved `ratio`.
    """

    swir22: float
    ratio: float
    ratio_error: float


def measure_glows(survey: Survey) -> np.ndarray:
    """(regions, fields of `Glow`)."""
    body, fringe = survey.body, survey.fringe
    # A fringe darker than the ring is other ground, and takes nothing from the heat.
    spill = np.maximum(fringe.groups.sum(fringe.swir22), 0)
    total = np.maximum(body.groups.sum(body.swir22), 0) + spill
    return np.stack([total, *_colour(survey)], axis=1)


def _colour(survey: Survey) -> tuple[np.ndarray, np.ndarray]:
    """The ratio of the two excesses, and its error.

    The ground under a source is seldom the ring's median. So swir16 is regressed on the swir22
    that no ground explains, and on near infrared, which shows the ground and not the heat.
    """
    groups, nir, swir16, swir22 = _unsaturated_pixels(survey)
    owner, ground_ratio = groups.owner, survey.ground.ratio
    heat = swir22 - ground_ratio[owner] * swir16
    visible = groups.max(heat) >= LEAST_SIGNAL
    # The ring counts as one more pixel, without any excess.
    count = groups.sizes() + 1

    def covariance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        sums = groups.sum(first) * groups.sum(second)
        return np.asarray(groups.sum(first * second) - sums / count)

    strength = np.where(visible, covariance(heat, heat), np.nan)

    def less_heat(values: np.ndarray) -> np.ndarray:
        return np.asarray(values - (covariance(heat, values) / strength)[owner] * heat)

    ground_nir = less_heat(nir)
    rise = covariance(ground_nir, swir16) + RING_PRIOR * _ring_slope(survey)
    nir_slope = rise / (covariance(ground_nir, ground_nir) + RING_PRIOR)
    emitted = swir16 - nir_slope[owner] * nir
    slope = covariance(heat, emitted) / strength
    residual = less_heat(emitted)
    variance = np.maximum(covariance(residual, residual), 0) / count
    error = np.sqrt(PIXELS_PER_READING * variance / strength)
    # `heat` is swir22's excess less the part that went with swir16's.
    gain = 1 + ground_ratio * np.maximum(slope, 0)
    return slope / gain, error / gain


def _unsaturated_pixels(survey: Survey) -> tuple[Groups, np.ndarray, np.ndarray, np.ndarray]:
    """The regions and their fringes together, with the excess in each of the three bands."""
    zones = survey.body, survey.fringe
    owner = np.concatenate([zone.groups.owner for zone in zones])
    kept = np.flatnonzero(~np.concatenate([zone.saturated for zone in zones]))
    kept = kept[np.argsort(owner[kept], kind="stable")]
    bands = np.hstack([[zone.nir, zone.swir16, zone.swir22] for zone in zones])
    nir, swir16, swir22 = bands[:, kept].astype(float)
    return Groups(owner[kept], survey.body.groups.count), nir, swir16, swir22


def _ring_slope(survey: Survey) -> np.ndarray:
    """How swir16 follows near infrared over the ring."""
    groups, pixels = survey.around.ring.groups, survey.around.ring.pixels
    nir = pixels.nir - groups.mean(pixels.nir)[groups.owner]
    return np.asarray(groups.sum(nir * pixels.swir16) / (groups.sum(nir * nir) + RING_PRIOR))
