"""Heat in the short-wave infrared, on a fixed physical scale that nothing fits."""

from dataclasses import dataclass

import numpy as np

from imgret.geo.box import Box
from imgret.geo.resampling import Patch

MEASURES = np.dtype(
    [
        ("hot_pixels", "<i4"),
        ("hot_area", "<f4"),
        ("peak", "<f2"),
        ("core", "<f2"),
        ("elongation", "<f2"),
        ("spread", "<f2"),
    ]
)
SIZE = 6

HOT = 0.04
# Presence is certain once the peak's lead over `HOT`, times the count of pixels (up to eight), reaches this.
CERTAIN = 0.16
FAINT = 0.015
PRESENCE_WEIGHT = 14.0
# Surfaces brighter than this in swir16 can glint, and must exceed it in swir22 by more.
GLINT_START, GLINT_SLOPE = 0.15, 1.0
CORE_REFLECTANCE = 0.39
USUAL_AREA = 20_000.0


def excess(nir: np.ndarray, swir16: np.ndarray, swir22: np.ndarray) -> np.ndarray:
    """How far swir22 exceeds what sunlight explains, in reflectance. A pixel is hot above `HOT`."""
    floor = np.maximum(swir16 + np.float32(GLINT_SLOPE) * np.maximum(swir16 - np.float32(GLINT_START), 0), nir)
    result = swir22 - np.maximum(floor, 0)
    # The hottest pixels saturate both short-wave bands, and so show no difference between them.
    core = is_core(nir, swir16, swir22)
    result[core] = np.maximum(result[core], (np.minimum(swir16[core], swir22[core]) - nir[core]) / 2)
    return np.asarray(result)


def is_core(nir: np.ndarray, swir16: np.ndarray, swir22: np.ndarray) -> np.ndarray:
    return np.asarray((swir16 >= CORE_REFLECTANCE) & (swir22 >= CORE_REFLECTANCE) & (swir16 >= 2 * nir))


@dataclass(frozen=True)
class HotPixels:
    """The hot pixels of a window, with their centres in scene pixels."""

    x: np.ndarray
    y: np.ndarray
    excess: np.ndarray
    core: np.ndarray
    step: tuple[float, float]

    @classmethod
    def find(cls, infrared: tuple[Patch, Patch, Patch]) -> "HotPixels | None":
        nir, swir16, swir22 = (patch.values for patch in infrared)
        rows, cols = np.nonzero(swir22 - nir > HOT)  # a cheap test that nearly every pixel fails
        candidates = nir[rows, cols], swir16[rows, cols], swir22[rows, cols]
        amount = excess(*candidates)
        hot = amount > HOT
        if not hot.any():
            return None
        (left, top), step = infrared[2].box[:2], infrared[2].step
        x, y = left + (cols[hot] + 0.5) * step[0], top + (rows[hot] + 0.5) * step[1]
        return cls(x, y, amount[hot], is_core(*candidates)[hot], step)

    def inside(self, box: Box) -> np.ndarray:
        return (self.x >= box[0]) & (self.x < box[2]) & (self.y >= box[1]) & (self.y < box[3])

    def measure(self, box: Box, pixel_metres: tuple[float, float]) -> tuple[float, ...]:
        """The `MEASURES` of one tile. Counts and maxima, since a mean would drown five pixels in four thousand."""
        inside = self.inside(box)
        count = int(inside.sum())
        if not count:
            return (0,) * len(MEASURES.descr)
        side = np.multiply(self.step, pixel_metres)
        area = count * side.prod()
        points = np.stack([self.x[inside], self.y[inside]], 1) * pixel_metres
        points -= points.mean(0)
        minor, major = np.linalg.eigvalsh(points.T @ points / count + np.diag(side**2 / 12))
        # `spread` compares the area with that of the ellipse of the same moments: 0 for a pool, near 1 for a chain.
        spread = max(0.0, 1 - area / (4 * np.pi * np.sqrt(minor * major)))
        return count, area, self.excess[inside].max(), self.core[inside].mean(), 1 - np.sqrt(minor / major), spread


def heat_block(measures: np.ndarray) -> np.ndarray:
    """(n, SIZE) coordinates: exactly zero when cold, and further from zero than any two looks lie apart when hot."""
    block = np.zeros((len(measures), SIZE), np.float32)
    rows = np.flatnonzero(measures["hot_pixels"])
    hot = measures[rows]
    peak = hot["peak"].astype(np.float32)
    lead = np.maximum(peak - HOT, 0)
    evidence = np.minimum(lead * np.minimum(hot["hot_pixels"], 8) / CERTAIN, 1)
    # It rises fast, so that a weak vent is still nearer to lava than to cold ground; but from zero.
    presence = evidence**0.2 * np.minimum(lead / FAINT, 1)
    # A few pixels have no shape to speak of.
    shaped = np.clip(np.log10(hot["hot_area"] / 4000), 0, 1)
    block[rows] = presence[:, None] * np.stack(
        [
            np.full(len(hot), PRESENCE_WEIGHT),
            1.4 * np.clip(np.log10(hot["hot_area"] / USUAL_AREA), -1.2, 2),
            0.5 * np.log2(np.clip(peak, 0.08, 0.3) / 0.3),
            0.5 * np.sqrt(hot["core"].astype(np.float32)),
            0.7 * shaped * hot["elongation"],
            0.7 * shaped * hot["spread"],
        ],
        1,
    )
    return block
