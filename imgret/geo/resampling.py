"""Bands on their own grids, and their resampling onto another."""

import math
from dataclasses import dataclass

import numpy as np

from imgret.geo.box import Box

# An output pixel with less of its weight on known pixels is unknown. This keeps a division by
# next to nothing out of the average.
_MIN_KNOWN_SHARE = 1e-4
# Pixels. A window this near to whole pixels misses them only by rounding.
_ON_EDGE = 1e-9


@dataclass(frozen=True)
class Patch:
    """Part of one band at its own pixel size.

    Attributes:
        values: float32 (rows, columns), NaN where nothing is known.
        box: Where it lies, in the scene's pixels.
    """

    values: np.ndarray
    box: Box

    @property
    def step(self) -> tuple[float, float]:
        """The width and height of one of its pixels, in the scene's pixels."""
        rows, cols = self.values.shape
        return self.box.width / cols, self.box.height / rows

    def resampled(self, box: Box, shape: tuple[int, int]) -> np.ndarray:
        """Its values under a box of the scene, resampled bilinearly to (rows, columns).

        Where the pixels already line up, the result shares its memory with `values`.
        """
        if box == self.box and shape == self.values.shape:
            return self.values
        window = self._in_own_pixels(box)
        whole = Box(*map(round, window))
        on_pixel_edges = math.dist(window, whole) < _ON_EDGE
        if on_pixel_edges and (whole.height, whole.width) == shape:
            left, top, right, bottom = map(int, whole)
            return self.values[top:bottom, left:right]

        known = ~np.isnan(self.values)
        if known.all():
            return _resized(self.values, window, shape)
        # Averaging over known pixels only keeps fill from darkening its neighbours.
        share = _resized(known.astype(np.float32), window, shape)
        total = _resized(np.where(known, self.values, np.float32(0)), window, shape)
        result = np.full(shape, np.nan, np.float32)
        return np.divide(total, share, out=result, where=share > _MIN_KNOWN_SHARE)

    def _in_own_pixels(self, box: Box) -> Box:
        """A box of the scene in this patch's columns and rows, cut off at its edges."""
        rows, cols = self.values.shape
        step_x, step_y = self.step
        return Box(
            left=_clamped((box.left - self.box.left) / step_x, cols),
            top=_clamped((box.top - self.box.top) / step_y, rows),
            right=_clamped((box.right - self.box.left) / step_x, cols),
            bottom=_clamped((box.bottom - self.box.top) / step_y, rows),
        )


def _clamped(position: float, length: int) -> float:
    return min(max(position, 0), length)


def _resized(values: np.ndarray, window: Box, shape: tuple[int, int]) -> np.ndarray:
    rows, cols = shape
    from PIL import Image

    image = Image.fromarray(values).resize((cols, rows), Image.Resampling.BILINEAR, window)
    return np.asarray(image)
