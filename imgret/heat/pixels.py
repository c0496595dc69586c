"""Heat in the short-wave infrared, on a fixed physical scale that nothing fits.

The thresholds and weights were tuned on the `volcanoes` frames of docs/benchmarks.md.
"""

from dataclasses import dataclass

import numpy as np

from imgret.geo.box import Box
from imgret.geo.resampling import Patch

# What is stored about the heat of each tile.
MEASURES = np.dtype(
    [
        ("hot_pixels", "<i4"),
        ("hot_area", "<f4"),  # square metres
        ("peak", "<f2"),  # the greatest `excess`
        ("core", "<f2"),  # the share of the hot pixels that pass `is_core`
        ("elongation", "<f2"),  # 0 for a disc, near 1 for a line
        ("spread", "<f2"),  # 0 for a pool, near 1 for scattered pixels
    ]
)
# How many coordinates `heat_block` gives a tile.
SIZE = 6

# A pixel is hot where its `excess`, in reflectance, is above this.
HOT = 0.04
# Surfaces brighter than this in swir16 can glint, and must exceed it in swir22 by more.
_GLINT_START = 0.15
_GLINT_SLOPE = 1.0
# Just under 0.4, where the volcano frames are clipped.
_CORE_REFLECTANCE = 0.39
# Cloud and sand are bright in near infrared too. A core is this many times brighter in swir16.
_CORE_SWIR16_OVER_NIR = 2

# Presence is certain once the peak's lead over `HOT`, times the count of pixels, reaches this.
_CERTAIN_EVIDENCE = 0.16
_MAX_EVIDENCE_PIXELS = 8
# Presence rises fast with evidence, so that a weak vent is nearer to lava than to cold ground.
_EVIDENCE_POWER = 0.2
# Below this lead over `HOT`, presence also fades to zero, so that it does not jump there.
_FAINT_LEAD = 0.015

# Large, so that the size of a flow counts for more than the ground round it.
PRESENCE_WEIGHT = 14.0
_AREA_WEIGHT = 1.4
_INTENSITY_WEIGHT = 0.5
_CORE_WEIGHT = 0.5
_SHAPE_WEIGHT = 0.7
# Area counts in powers of ten from this many square metres, within the limits that follow.
_USUAL_AREA = 20_000.0
_AREA_LIMITS = (-1.2, 2)
# Intensity counts in doublings of the peak, between these two.
_LOW_PEAK = 0.08
_HIGH_PEAK = 0.3
# A few pixels have no shape. It counts from this many square metres, and fully from ten times that.
_SHAPELESS_AREA = 4000


def excess(nir: np.ndarray, swir16: np.ndarray, swir22: np.ndarray) -> np.ndarray:
    """Return how far swir22 exceeds what sunlight explains, in reflectance."""
    glint_margin = np.float32(_GLINT_SLOPE) * np.maximum(swir16 - np.float32(_GLINT_START), 0)
    sunlit = np.maximum(swir16 + glint_margin, nir)
    result = swir22 - np.maximum(sunlit, 0)
    # The hottest pixels saturate both short-wave bands, and so show no difference between them.
    core = is_core(nir, swir16, swir22)
    core_excess = (np.minimum(swir16[core], swir22[core]) - nir[core]) / 2
    result[core] = np.maximum(result[core], core_excess)
    return np.asarray(result)


def is_core(nir: np.ndarray, swir16: np.ndarray, swir22: np.ndarray) -> np.ndarray:
    """Mark the pixels that are bright in both short-wave bands, but not in near infrared."""
    saturated = (swir16 >= _CORE_REFLECTANCE) & (swir22 >= _CORE_REFLECTANCE)
    return np.asarray(saturated & (swir16 >= _CORE_SWIR16_OVER_NIR * nir))


@dataclass(frozen=True)
class HotPixels:
    """The hot pixels of a window.

    Attributes:
        x: The column of each pixel's centre, in scene pixels.
        y: Its row, likewise.
        excess: Each pixel's `excess`.
        core: Whether each pixel passes `is_core`.
        step: The width and height of one of these pixels, in scene pixels.
    """

    x: np.ndarray
    y: np.ndarray
    excess: np.ndarray
    core: np.ndarray
    step: tuple[float, float]

    @classmethod
    def find(cls, infrared: tuple[Patch, Patch, Patch]) -> "HotPixels | None":
        """Find the hot pixels in near infrared, swir16 and swir22. Return None if all is cold."""
        nir, swir16, swir22 = (patch.values for patch in infrared)
        rows, cols = np.nonzero(swir22 - nir > HOT)  # a cheap test that nearly every pixel fails
        candidates = nir[rows, cols], swir16[rows, cols], swir22[rows, cols]
        candidate_excess = excess(*candidates)
        hot = candidate_excess > HOT
        if not hot.any():
            return None
        swir22_patch = infrared[2]
        left, top, _, _ = swir22_patch.box
        step_x, step_y = swir22_patch.step
        return cls(
            x=left + (cols[hot] + 0.5) * step_x,
            y=top + (rows[hot] + 0.5) * step_y,
            excess=candidate_excess[hot],
            core=is_core(*candidates)[hot],
            step=(step_x, step_y),
        )

    def inside(self, box: Box) -> np.ndarray:
        """Mark the pixels whose centres lie in `box`."""
        left, top, right, bottom = box
        return (self.x >= left) & (self.x < right) & (self.y >= top) & (self.y < bottom)

    def measure(self, box: Box, pixel_metres: tuple[float, float]) -> tuple[float, ...]:
        """Return the `MEASURES` of the tile in `box`, given the size of a scene pixel.

        They are counts and maxima, since a mean would drown five pixels in four thousand.
        """
        inside = self.inside(box)
        count = int(inside.sum())
        if not count:
            return (0,) * len(MEASURES.descr)
        sides = np.multiply(self.step, pixel_metres)
        area = count * sides.prod()
        peak = self.excess[inside].max()
        core_share = self.core[inside].mean()

        # Shape is judged by the ellipse that has the same second moments.
        points = np.stack([self.x[inside], self.y[inside]], axis=1) * pixel_metres
        points -= points.mean(axis=0)
        within_pixel = np.diag(sides**2 / 12)  # the variance of an even spread over one pixel
        minor, major = np.linalg.eigvalsh(points.T @ points / count + within_pixel)
        ellipse_area = 4 * np.pi * np.sqrt(minor * major)
        elongation = 1 - np.sqrt(minor / major)
        spread = max(0.0, 1 - area / ellipse_area)
        return count, area, peak, core_share, elongation, spread


def heat_block(measures: np.ndarray) -> np.ndarray:
    """Turn tiles' `MEASURES` into the heat part of their vectors, as (tiles, SIZE).

    A cold tile gets exactly zero. A clearly hot one lies further from zero than any two looks lie
    from each other.
    """
    block = np.zeros((len(measures), SIZE), np.float32)
    rows = np.flatnonzero(measures["hot_pixels"])
    hot = measures[rows]
    peak = hot["peak"].astype(np.float32)
    area = np.clip(np.log10(hot["hot_area"] / _USUAL_AREA), *_AREA_LIMITS)
    intensity = np.log2(np.clip(peak, _LOW_PEAK, _HIGH_PEAK) / _HIGH_PEAK)
    shape_weight = _SHAPE_WEIGHT * np.clip(np.log10(hot["hot_area"] / _SHAPELESS_AREA), 0, 1)
    coordinates = [
        np.full(len(hot), PRESENCE_WEIGHT),
        _AREA_WEIGHT * area,
        _INTENSITY_WEIGHT * intensity,
        _CORE_WEIGHT * np.sqrt(hot["core"].astype(np.float32)),
        shape_weight * hot["elongation"],
        shape_weight * hot["spread"],
    ]
    block[rows] = _presence(peak, hot["hot_pixels"])[:, None] * np.stack(coordinates, axis=1)
    return block


def _presence(peak: np.ndarray, hot_pixels: np.ndarray) -> np.ndarray:
    """Return how sure it is that each tile holds heat, from 0 to 1."""
    lead = np.maximum(peak - HOT, 0)
    counted_pixels = np.minimum(hot_pixels, _MAX_EVIDENCE_PIXELS)
    evidence = np.minimum(lead * counted_pixels / _CERTAIN_EVIDENCE, 1)
    return evidence**_EVIDENCE_POWER * np.minimum(lead / _FAINT_LEAD, 1)
