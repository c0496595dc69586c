"""The three bands in which heat is looked for, and what a file says of their saturation."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from imgret.geo.box import Box
from imgret.geo.resampling import Patch
from imgret.scenes.clouds import as_flags
from imgret.scenes.model import Band, Scene
from imgret.scenes.sensors import INFRARED, SHORT_WAVE, sensor_named


@dataclass(frozen=True, eq=False)
class Infrared:
    """One window on swir22's own grid. All arrays have one shape.

    Attributes:
        nir: Reflectance near 0.86 µm as float32, NaN where nothing is known.
        swir16: The same near 1.6 µm.
        swir22: The same near 2.2 µm.
        swir16_saturated: Where the file says that swir16 is saturated.
        swir22_saturated: The same for swir22.
        folds: Whether over-range pixels may read as fill or as a low number, as Landsat's do.
    """

    nir: np.ndarray
    swir16: np.ndarray
    swir22: np.ndarray
    swir16_saturated: np.ndarray
    swir22_saturated: np.ndarray
    folds: bool = False

    @classmethod
    def unflagged(
        cls, nir: np.ndarray, swir16: np.ndarray, swir22: np.ndarray, *, folds: bool = False
    ) -> "Infrared":
        """Bands of which the file declares no pixel saturated."""
        nowhere = np.zeros(swir22.shape, bool)
        return cls(nir, swir16, swir22, nowhere, nowhere, folds)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.swir22.shape

    def __getitem__(self, index: tuple[slice | np.ndarray, ...] | np.ndarray) -> "Infrared":
        """A smaller window, or a list of pixels."""
        return Infrared(
            nir=self.nir[index],
            swir16=self.swir16[index],
            swir22=self.swir22[index],
            swir16_saturated=self.swir16_saturated[index],
            swir22_saturated=self.swir22_saturated[index],
            folds=self.folds,
        )


@dataclass(frozen=True, eq=False)
class InfraredWindow:
    """Some of a scene's infrared, which starts at row `top` and column `left` of swir22's grid."""

    bands: Infrared
    top: int
    left: int


def infrared_bands(scene: Scene) -> tuple[Band, ...]:
    """Near infrared, swir16 and swir22; none if any is missing or raw."""
    found = [scene.band(role) for role in INFRARED]
    usable = tuple(band for band in found if band and band.unit != "raw")
    return usable if len(usable) == len(INFRARED) else ()


def infrared_step(scene: Scene) -> tuple[float, float]:
    """The width and height of one of swir22's pixels, in the scene's."""
    rows, cols = infrared_bands(scene)[-1].shape
    return scene.grid.width / cols, scene.grid.height / rows


def at_ceiling(numbers: np.ndarray, band: Band) -> np.ndarray | None:
    """Where a short-wave band holds the greatest number of its data type; None if nowhere."""
    if band.role not in SHORT_WAVE or numbers.dtype.kind not in "ui":
        return None
    ceiling = np.iinfo(numbers.dtype).max
    if band.fill == ceiling or numbers.max() < ceiling:
        return None
    return np.asarray(numbers == ceiling)


def flagged_saturated(flags: np.ndarray, role: str, scene: Scene) -> np.ndarray | None:
    """Where Landsat's QA_RADSAT flags a band; None if nowhere. Band n has bit n - 1."""
    sensor = sensor_named(scene.sensor)
    numbers = {known: number for number, known in sensor.roles.items()} if sensor else {}
    if role not in numbers or not flags.any():
        return None
    return np.asarray(as_flags(flags) & (1 << int(numbers[role]) - 1) > 0)


def infrared_under(
    box: Box, scene: Scene, patches: Mapping[str, Patch], saturated: Mapping[str, list[Patch]]
) -> InfraredWindow | None:
    """The pixels of swir22's grid whose centres lie in a box of the scene.

    Args:
        box: In the scene's pixels.
        scene: If it lacks one of the bands, there is no window.
        patches: Reflectance by role, which covers the box.
        saturated: By role, any patches that are 1 where the band is saturated.
    """
    bands = infrared_bands(scene)
    if not bands:
        return None
    step_x, step_y = infrared_step(scene)
    left, right = (math.ceil(edge / step_x - 0.5) for edge in (box.left, box.right))
    top, bottom = (math.ceil(edge / step_y - 0.5) for edge in (box.top, box.bottom))
    shape = (bottom - top, right - left)
    if not min(shape):
        return None
    own = Box(left * step_x, top * step_y, right * step_x, bottom * step_y)

    def flags(role: str) -> np.ndarray:
        result = np.zeros(shape, bool)
        for patch in saturated.get(role, ()):
            result |= patch.resampled(own, shape) > 0
        return result

    nir, swir16, swir22 = (patches[band.role].resampled(own, shape) for band in bands)
    sensor = sensor_named(scene.sensor)
    infrared = Infrared(
        nir=nir,
        swir16=swir16,
        swir22=swir22,
        swir16_saturated=flags("swir16"),
        swir22_saturated=flags("swir22"),
        folds=bool(sensor and sensor.folds),
    )
    return InfraredWindow(infrared, top, left)
