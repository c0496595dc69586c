"""Bands on their own grids, and their resampling onto another."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from imgret.geo.box import Box


@dataclass(frozen=True)
class Patch:
    """Part of one band at its own pixel size: float32 (rows, columns), NaN where nothing is known."""

    values: np.ndarray
    box: Box

    @property
    def step(self) -> tuple[float, float]:
        """The width and height of one of its pixels, in the scene's."""
        left, top, right, bottom = self.box
        return (right - left) / self.values.shape[1], (bottom - top) / self.values.shape[0]

    def resampled(self, box: Box, shape: tuple[int, int]) -> np.ndarray:
        rows, cols = self.values.shape
        if box == self.box and shape == (rows, cols):
            return self.values
        (step_x, step_y), (x, y) = self.step, self.box[:2]
        left, right = (min(max((edge - x) / step_x, 0), cols) for edge in box[::2])
        top, bottom = (min(max((edge - y) / step_y, 0), rows) for edge in box[1::2])
        inner = (left, top, right, bottom)
        if (bottom - top, right - left) == shape and left == int(left) and top == int(top):
            return self.values[int(top) : int(bottom), int(left) : int(right)]

        def resize(values: np.ndarray) -> np.ndarray:
            return np.asarray(Image.fromarray(values).resize(shape[::-1], Image.Resampling.BILINEAR, inner))

        known = ~np.isnan(self.values)
        if known.all():
            return resize(self.values)
        # Averaging over known pixels only keeps fill from darkening its neighbours.
        share = resize(known.astype(np.float32))
        total = resize(np.where(known, self.values, np.float32(0)))
        return np.divide(total, share, out=np.full(shape, np.nan, np.float32), where=share > 1e-4)
