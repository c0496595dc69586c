"""The registry behind --features, and the step from tiles to stored descriptors."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from imgret.errors import ModelError
from imgret.features import networks, plugins, statistics
from imgret.features.colours import brightness, channels
from imgret.features.descriptors import Batch, Block, Part, encode
from imgret.io.listings import content_digest

DEFAULT = "resnet18"
CLASSIC = "classic"
NETWORKS: dict[str, Callable[[str | None], Part]] = {
    "resnet18": partial(networks.resnet, "resnet18"),
    "resnet50": partial(networks.resnet, "resnet50"),
    "dinov2": networks.dinov2,
}
# Small enough for a batch's pixels to stay in the processor's cache.
BATCH_PIXELS = 32 * 64 * 64


@dataclass(frozen=True)
class Extractor:
    roles: tuple[str, ...]
    parts: tuple[Part, ...]

    def blocks(self, tile: int) -> tuple[Block, ...]:
        """The layout, learnt from a blank tile, since a plug-in does not declare its size."""
        values = iter(self._values(np.zeros((1, len(self.roles), tile, tile), np.float32)))
        return tuple(
            Block(name, next(values).shape[1], weight, part.coarse)
            for part in self.parts
            for name, weight in part.weights.items()
        )

    def describe(self, tiles: np.ndarray, blocks: Sequence[Block]) -> np.ndarray:
        """Descriptor records for (n, bands, rows, columns) reflectance without gaps."""
        values = self._values(tiles)
        if [value.shape[1] for value in values] != [block.size for block in blocks]:
            raise ModelError(
                "The features no longer have the size that the archive recorded. Restore the model, or ingest anew."
            )
        return encode(blocks, values)

    def _values(self, tiles: np.ndarray) -> list[np.ndarray]:
        light = brightness(tiles)
        batch = Batch(tiles, light, light[:, channels(self.roles)], self.roles)
        return [value for part in self.parts for value in part.describe(batch)]


def canonical_name(features: str) -> str:
    """Make paths absolute, so that the archive finds a model from any folder."""
    return "+".join(
        os.path.abspath(name) if name.endswith(".onnx") else DEFAULT if name == "default" else name
        for name in _names(features)
    )


@lru_cache(maxsize=4)
def load_extractor(features: str, roles: tuple[str, ...], weights_folder: str | None = None) -> Extractor:
    """`features` names one model, or several joined by "+"."""
    if features == CLASSIC:
        weights = {"spectrum": 1.0, "gradients": 1.5, "patterns": 0.6}
        return Extractor(roles, (Part(weights, _classic),))
    # A network sees three bands, so the spectrum alone speaks for any others.
    spectrum = Part({"spectrum": 0.8 if len(roles) > 3 else 0.08}, lambda batch: [statistics.spectrum(batch.light)])
    return Extractor(roles, (spectrum, *(_model(name, weights_folder) for name in _names(features))))


def _classic(batch: Batch) -> list[np.ndarray]:
    return [statistics.spectrum(batch.light), *statistics.texture(batch.picture)]


def _model(name: str, weights_folder: str | None) -> Part:
    if name in NETWORKS:
        return NETWORKS[name](weights_folder)
    if name.endswith(".onnx"):
        return plugins.onnx_file(name)
    if ":" in name:
        return plugins.python_function(name)
    raise ModelError(
        f"--features {name} is unknown. Use {CLASSIC}, {', '.join(NETWORKS)}, a .onnx file or module:function."
    )


@lru_cache(maxsize=4)
def model_digest(features: str) -> str:
    """A fingerprint of the user's ONNX files, so that a retrained model is never mixed with the old one."""
    return "".join(content_digest(name) for name in _names(features) if name.endswith(".onnx") and os.path.isfile(name))


def _names(features: str) -> list[str]:
    return [features] if os.path.isfile(features) else features.split("+")
