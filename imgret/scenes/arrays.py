"""An array of numbers in memory, as a scene."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from imgret.errors import SceneError
from imgret.geo.grid import Grid
from imgret.scenes.given import Calibration
from imgret.scenes.model import Band, Scene
from imgret.scenes.sensors import RGB

# Not even lava gives a quarter of a tile a reflectance above ten.
_IMPOSSIBLE_REFLECTANCE = 10
_IMPOSSIBLE_SHARE = 0.25


def as_bands(array: Any, names: Sequence[str]) -> np.ndarray:
    """(bands, rows, columns), from one band alone or from bands last too."""
    values = np.asanyarray(array)
    if values.ndim == 2:
        values = values[None]
    if values.ndim == 3 and len(values) != len(names) == values.shape[2]:
        values = np.moveaxis(values, 2, 0)
    is_numbers = values.size and values.dtype.kind in "uif"
    if values.ndim != 3 or len(values) != len(names) or not is_numbers:
        raise SceneError(
            f"it has shape {values.shape}. Give numbers as (bands, rows, columns) with the bands "
            f"{', '.join(names)}, or name its own with Example(array, bands=...)"
        )
    return values


def array_scene(
    values: np.ndarray, given: Calibration, usual_roles: Sequence[str], raw_roles: Collection[str]
) -> Scene:
    """Unless the user names them, its bands are the `usual_roles`."""
    _, height, width = values.shape
    is_picture = values.dtype == np.uint8 and given.scale is None
    if is_picture and set(usual_roles) == set(RGB):
        usual_roles = RGB  # pictures come in this order, whatever the archive's
    bands = []
    for index, role in enumerate(given.roles() or usual_roles, 1):
        band = Band(
            role=role,
            path="",
            index=index,
            shape=(height, width),
            scale=given.scale or 1.0,
            offset=given.offset or 0.0,
        )
        if role in raw_roles:
            bands.append(band)
        elif is_picture:
            bands.append(replace(band, unit="picture", scale=1 / 255))
        else:
            _refuse_unscaled(values[index - 1] * band.scale)
            bands.append(replace(band, unit="reflectance"))
    return Scene(source="", name="", grid=Grid(width, height), bands=tuple(bands))


def _refuse_unscaled(reflectance: np.ndarray) -> None:
    if np.ma.filled(reflectance > _IMPOSSIBLE_REFLECTANCE, False).mean() > _IMPOSSIBLE_SHARE:
        raise SceneError(
            "its values are far above reflectance. Give Example(array, scale=..., offset=...)"
        )
