"""A user's own model: an ONNX file, or a Python function named as module:function."""

import pkgutil
from collections.abc import Callable

import numpy as np

from imgret.errors import ModelError
from imgret.features.describer import Batch, Describer
from imgret.features.runtime import session
from imgret.geo.box import Box
from imgret.geo.resampling import Patch

# The most numbers that a model may return for a tile. The fit holds a matrix of this size squared.
_MAX_BLOCK_SIZE = 4096
# How much a user's model counts in the fit: about as much as all the blocks of a built-in network.
_BLOCK_WEIGHT = 2.0


def onnx_file(path: str) -> Describer:
    """Load an ONNX model whose first output describes the tiles.

    A model with three input channels gets the picture, from 0 to 1. Any other gets reflectance.
    Tiles are resized if the model's input has a fixed size.
    """
    try:
        network = session(path)
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise ModelError(
            f"{path} cannot be loaded as an ONNX model ({error}). Check the path and the file."
        ) from error
    model_input = network.get_inputs()[0]

    def run(batch: Batch) -> np.ndarray:
        # A dimension that the model leaves open is a name or None, rather than a number.
        batch_size, channels, *sides = model_input.shape
        tiles = batch.picture.clip(0, 1) if channels == 3 else batch.reflectance
        if all(isinstance(side, int) for side in sides):
            tiles = _resized(tiles, (sides[0], sides[1]))
        groups = np.split(tiles, len(tiles)) if batch_size == 1 else [tiles]
        outputs = [network.run(None, {model_input.name: group})[0] for group in groups]
        return np.concatenate(outputs)

    return _checked_describer(path, run)


def python_function(name: str) -> Describer:
    """Import a function, named as module:function, that describes the tiles.

    It is called with reflectance as (tiles, bands, rows, columns), and with the bands' roles.
    """
    try:
        function = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ModelError(
            f"{name} cannot be imported ({error}). Install its module, or add it to PYTHONPATH."
        ) from error
    return _checked_describer(name, lambda batch: function(batch.reflectance, batch.roles))


def _resized(tiles: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    whole = Box.of_size(1, 1)
    return np.array(
        [[Patch(band, whole).resampled(whole, shape) for band in tile] for tile in tiles]
    )


def _checked_describer(name: str, run: Callable[[Batch], np.ndarray]) -> Describer:
    """Wrap a user's model, so that a failure or an unusable output raises `ModelError`."""

    def describe(batch: Batch) -> list[np.ndarray]:
        try:
            output = np.asarray(run(batch), np.float32)
        except Exception as error:  # the user's code may raise anything
            raise ModelError(
                f"{name} failed on tiles of shape {batch.reflectance.shape}: {error}"
            ) from error
        values = _pooled(output)
        if not _is_valid_block(values, tiles=len(batch.reflectance)):
            raise ModelError(
                f"{name} returned shape {values.shape}. "
                f"It must return up to {_MAX_BLOCK_SIZE:,} finite numbers a tile."
            )
        return [values]

    return Describer({name: _BLOCK_WEIGHT}, describe)


def _pooled(output: np.ndarray) -> np.ndarray:
    """Average feature maps or token sequences to one row a tile."""
    if output.ndim == 4:  # tiles, channels, rows, columns
        return output.mean(axis=(2, 3))
    if output.ndim == 3:  # tiles, tokens, channels
        return output.mean(axis=1)
    return output


def _is_valid_block(values: np.ndarray, tiles: int) -> bool:
    if values.ndim != 2:
        return False
    rows, size = values.shape
    return rows == tiles and 0 < size <= _MAX_BLOCK_SIZE and bool(np.isfinite(values).all())
