"""A user's own model: an ONNX file, or a Python function named as module:function."""

import pkgutil
from collections.abc import Callable

import numpy as np

from imgret.errors import ModelError
from imgret.features.descriptors import Batch, Part
from imgret.features.networks import session
from imgret.geo.box import Box
from imgret.geo.resampling import Patch


def onnx_file(path: str) -> Part:
    """A model with three input channels gets the picture from 0 to 1. Any other gets reflectance."""
    try:
        network = session(path)
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise ModelError(f"{path} cannot be loaded as an ONNX model ({error}). Check the path and the file.") from error
    entry = network.get_inputs()[0]

    def run(batch: Batch) -> np.ndarray:
        count, bands, *shape = entry.shape
        tiles = batch.picture.clip(0, 1) if bands == 3 else batch.reflectance
        if all(isinstance(side, int) for side in shape):
            whole = Box.of_size(1, 1)
            tiles = np.array(
                [[Patch(band, whole).resampled(whole, (shape[0], shape[1])) for band in tile] for tile in tiles]
            )
        groups = np.split(tiles, len(tiles)) if count == 1 else [tiles]
        return np.concatenate([network.run(None, {entry.name: group})[0] for group in groups])

    return _checked(path, run)


def python_function(name: str) -> Part:
    """The function gets (n, bands, rows, columns) reflectance and the bands' roles."""
    try:
        function = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ModelError(
            f"{name} cannot be imported ({error}). Install its module, or add it to PYTHONPATH."
        ) from error
    return _checked(name, lambda batch: function(batch.reflectance, batch.roles))


def _checked(name: str, run: Callable[[Batch], np.ndarray]) -> Part:
    def describe(batch: Batch) -> list[np.ndarray]:
        try:
            values = np.asarray(run(batch), np.float32)
        except Exception as error:  # the user's code may raise anything
            raise ModelError(f"{name} failed on tiles of shape {batch.reflectance.shape}: {error}") from error
        values = values.mean((2, 3)) if values.ndim == 4 else values.mean(1) if values.ndim == 3 else values
        if (
            values.ndim != 2
            or len(values) != len(batch.light)
            or not 0 < values.shape[1] <= 4096
            or not np.isfinite(values).all()
        ):
            raise ModelError(f"{name} returned shape {values.shape}. It must return up to 4,096 finite numbers a tile.")
        return [values]

    return Part({name: 2.0}, describe)
