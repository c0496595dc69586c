"""What speaks for and against heat in each region.

Every feature is a ratio or describes the ground, and is cut to the range in which it tells
anything. None counts the file's depth or ceiling, or the region's brightness, against heat.
"""

from dataclasses import dataclass, fields

import numpy as np

from imgret.heat.background import band_ratio
from imgret.heat.survey import Survey

# A saturated pixel is brighter than it reads. This much is usual for the core of a small source.
HIDDEN_BY_SATURATION = 1.4
# Glint's excess in swir16 is seldom less than this share of that in swir22, and lava's seldom more.
DOUBTFUL_SLOPE = 0.35
# An excess as faint as this is mostly the ground's own variation.
FAINT = 0.03
# Few sunlit pixels pass the first of these log ratios, and next to none the second.
PLAINLY_HOT = (0.6, 0.8)
# Between these, an excess in swir22 rises clear of any ground's variation.
STRONG_EXCESS = (0.1, 0.25)
# Between these shares of swir22's excess, another band's ceases to be lava's.
BLACK_BODY_SLOPE = (0.2, 0.35)
# Over a whole region the ground's variation evens out. There heat's colour ends between these
# slopes of swir16, as at 1,500 K, and of near infrared.
WHOLE_SWIR16_SLOPE = (0.3, 0.38)
WHOLE_NIR_SLOPE = (0.1, 0.25)
# Smoothness beyond this grain comes from resampling, not from the ground.
FINEST_GRAIN = 0.001


@dataclass(frozen=True, eq=False)
class Evidence:
    """One value for each region. The first seven speak for heat, and the rest against it.

    Attributes:
        over_both: The greatest log of swir22 over the brighter of the other bands.
        over_swir16: The greatest log of swir22 over swir16.
        over_nir: The log of swir22 over near infrared in the region's bright part, where that
            is more than roofs reach. It needs no swir16, and so holds for a saturated core.
        extent: The log of the number of pixels that are plainly hot.
        glowing: The number of pixels whose excess is strong and has the colour of heat.
        radiant: The sum of the region's strong excess, if as a whole it has the colour of heat.
            Glints of that colour are small.
        bareness: The log of the ground's own swir22 / swir16. Rock and ash are near 1, and
            fields and gardens near a half.
        swir16_slope: The slope of swir16's excess on swir22's.
        nir_peak: The peak excess in near infrared over that in swir22. Glint is white.
        grain: The log of the ground's grain.
        ground_brightness: The log of the ground's reflectance. Lava and ash are dark.
    """

    over_both: np.ndarray
    over_swir16: np.ndarray
    over_nir: np.ndarray
    extent: np.ndarray
    glowing: np.ndarray
    radiant: np.ndarray
    bareness: np.ndarray
    swir16_slope: np.ndarray
    nir_peak: np.ndarray
    grain: np.ndarray
    ground_brightness: np.ndarray

    def table(self) -> np.ndarray:
        """(regions, features), in the order of `FEATURES`."""
        return np.stack([getattr(self, name) for name in FEATURES], axis=1)


FEATURES = tuple(field.name for field in fields(Evidence))


def gather_evidence(survey: Survey) -> Evidence:
    groups, pixels, ground = survey.body.groups, survey.around.body.pixels, survey.ground
    swir22 = pixels.swir22 * np.where(survey.saturation.swir22, HIDDEN_BY_SATURATION, 1)
    # Neither short-wave band of a folded pixel can be trusted.
    swir22[survey.saturation.folded] = np.nan
    over_swir16 = np.log(band_ratio(swir22, pixels.swir16))
    over_both = np.minimum(over_swir16, np.log(band_ratio(swir22, pixels.nir)))
    plainly_hot = np.interp(np.nan_to_num(over_both), PLAINLY_HOT, (0, 1))
    darker = np.minimum(ground.nir, ground.swir16)
    return Evidence(
        over_both=groups.max(over_both).clip(0, 1.4),
        over_swir16=groups.max(over_swir16).clip(0, 1.2),
        over_nir=_over_nir(survey, swir22).clip(1.3, 2.0),
        extent=np.log1p(groups.sum(plainly_hot)).clip(0, 4),
        glowing=_glowing_pixels(survey).clip(0, 60),
        radiant=_radiant_excess(survey).clip(1, 4),
        bareness=np.log(ground.ratio).clip(-0.35, -0.1),
        swir16_slope=_swir16_slope(survey).clip(0.15, 0.8),
        nir_peak=_nir_peak(survey).clip(0.3, 1.2),
        grain=np.log(ground.grain + FINEST_GRAIN).clip(-6, -4.2),
        ground_brightness=np.log(darker.clip(0.05, 0.25)),
    )


def _over_nir(survey: Survey, swir22: np.ndarray) -> np.ndarray:
    groups, swir22 = survey.body.groups, np.nan_to_num(swir22)
    weight = np.maximum(swir22, FAINT) ** 2
    weight /= groups.sum(weight)[groups.owner]
    nir = groups.sum(weight * survey.around.body.pixels.nir)
    return np.log(band_ratio(groups.sum(weight * swir22), nir))


def _glowing_pixels(survey: Survey) -> np.ndarray:
    body = survey.body
    swir22 = np.maximum(body.swir22, FAINT)
    strong = np.interp(swir22, STRONG_EXCESS, (0, 1))
    glowing = np.interp(body.swir16 / swir22, BLACK_BODY_SLOPE, (1, 0))
    unlit = np.interp(body.nir / swir22, BLACK_BODY_SLOPE, (1, 0))
    return body.groups.sum(strong * glowing * unlit)


def _radiant_excess(survey: Survey) -> np.ndarray:
    body = survey.body
    weight = np.where(body.saturated, 0, np.maximum(body.swir22, 0))
    squares = body.groups.sum(weight**2) + FAINT**2
    swir16_slope = body.groups.sum(weight * body.swir16) / squares
    nir_slope = body.groups.sum(weight * body.nir) / squares
    glowing = np.interp(swir16_slope, WHOLE_SWIR16_SLOPE, (1, 0))
    unlit = np.interp(nir_slope, WHOLE_NIR_SLOPE, (1, 0))
    strong = body.groups.sum(np.maximum(body.swir22 - STRONG_EXCESS[0], 0))
    return np.asarray(strong * glowing * unlit)


def _swir16_slope(survey: Survey) -> np.ndarray:
    """A faint or wholly saturated region is drawn towards the slope that decides nothing."""
    body = survey.body
    weight = np.where(body.saturated, 0, np.maximum(body.swir22, 0))
    rise = body.groups.sum(weight * body.swir16) + DOUBTFUL_SLOPE * FAINT**2
    return np.asarray(rise / (body.groups.sum(weight * body.swir22) + FAINT**2))


def _nir_peak(survey: Survey) -> np.ndarray:
    body, fringe = survey.body, survey.fringe
    # Where swir22 has stopped rising, swir16 still tells how far it would have gone.
    implied = np.maximum(body.swir22, body.swir16 / DOUBTFUL_SLOPE)
    peak = body.groups.max(np.where(survey.saturation.swir22, implied, body.swir22), FAINT)
    return np.asarray(np.maximum(body.groups.max(body.nir), fringe.groups.max(fringe.nir)) / peak)
