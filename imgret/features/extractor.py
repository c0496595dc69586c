"""The registry behind --features, and the step from tiles to stored descriptors."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from imgret.errors import ModelError
from imgret.features import networks, plugins, statistics, texture
from imgret.features.cells import Mapper
from imgret.features.colours import brightness, channels
from imgret.features.describer import Batch, Describer
from imgret.features.descriptors import Block, encode
from imgret.features.turning import turned
from imgret.io.listings import content_digest

DEFAULT = "resnet18"
CLASSIC = "classic"
# Each loader takes the folder that the user named with --weights, if any.
NETWORKS: dict[str, Callable[[str | None], Describer]] = {
    "resnet18": partial(networks.resnet, "resnet18"),
    "resnet50": partial(networks.resnet, "resnet50"),
    "dinov2": networks.dinov2,
}
# 32 tiles of 64 px: small enough for a batch's pixels to stay in the processor's cache.
BATCH_PIXELS = 32 * 64 * 64

# Found by tuning on EuroSAT and UC Merced.
_CLASSIC_WEIGHTS = {"spectrum": 1.0, "gradients": 1.5, "patterns": 0.6}
# Beside a network, the spectrum adds next to nothing about the three bands that the network sees
# (docs/benchmarks.md, "Ablation"). But it alone describes any further bands, and then weighs more.
_NETWORK_BANDS = 3
_SPECTRUM_WEIGHT = 0.08
_SPECTRUM_WEIGHT_WITH_MORE_BANDS = 0.8


class Description(NamedTuple):
    """A descriptor record for each tile, and the early map of each if a network makes cells."""

    descriptors: np.ndarray
    early_maps: np.ndarray | None


@dataclass(frozen=True)
class Extractor:
    """Turns tiles into descriptors. `load_extractor` makes one.

    Attributes:
        roles: The bands of the tiles, in order.
        describers: What computes the descriptor's blocks, in stored order.
    """

    roles: tuple[str, ...]
    describers: tuple[Describer, ...]

    def blocks(self, tile: int) -> tuple[Block, ...]:
        """Return the layout of the descriptors of tiles that are `tile` pixels wide.

        A plug-in does not declare its size, so this describes a blank tile to find out.
        """
        blank = self._batch(np.zeros((1, len(self.roles), tile, tile), np.float32))
        blocks = []
        for describer in self.describers:
            values = describer.describe(blank)[: len(describer.block_weights)]
            for (name, weight), value in zip(describer.block_weights.items(), values, strict=True):
                blocks.append(Block(name, value.shape[1], weight, describer.coarse))
        return tuple(blocks)

    @property
    def mapper(self) -> Mapper | None:
        """That of the first network that can make cells."""
        return next((one.mapper for one in self.describers if one.mapper), None)

    def describe(
        self, tiles: np.ndarray, blocks: Sequence[Block], turns: Sequence[int] = ()
    ) -> Description:
        """Describe a batch of tiles.

        Args:
            tiles: Reflectance with no gaps, as (tiles, bands, rows, columns).
            blocks: The layout that the archive recorded.
            turns: A built-in ResNet also sees the tiles turned by each of these many degrees, and
                gives the mean.

        Raises:
            ModelError: A user's model fails, or its output no longer fits the layout.
        """
        batch = self._batch(tiles)
        values: list[np.ndarray] = []
        early_maps = []
        for describer in self.describers:
            outputs = list(describer.describe(batch))
            if describer.mapper:
                early_maps.append(outputs.pop())
                outputs = _with_turns(outputs, describer, batch, turns)
            values += outputs
        if [value.shape[1] for value in values] != [block.size for block in blocks]:
            raise ModelError(
                "The features no longer have the size that the archive recorded. "
                "Restore the model, or ingest anew."
            )
        return Description(encode(blocks, values), next(iter(early_maps), None))

    def picture(self, reflectance: np.ndarray) -> np.ndarray:
        """What a network sees of (bands, rows, columns): three bands of brightness."""
        return brightness(reflectance[channels(self.roles)])

    def cells(self, picture: np.ndarray) -> np.ndarray:
        """Those of one whole picture, whose sides are whole cells."""
        describer = next(one for one in self.describers if one.mapper)
        assert describer.mapper
        batch = Batch(picture[None], picture[None], picture[None], self.roles)
        return describer.mapper.cells(describer.describe(batch)[-1][0])

    def _batch(self, tiles: np.ndarray) -> Batch:
        light = brightness(tiles)
        picture = light[:, channels(self.roles)]
        return Batch(reflectance=tiles, light=light, picture=picture, roles=self.roles)


def _with_turns(
    upright: list[np.ndarray], describer: Describer, batch: Batch, turns: Sequence[int]
) -> list[np.ndarray]:
    views = [upright]
    for degrees in turns:
        view = replace(batch, picture=turned(batch.picture, degrees))
        views.append(list(describer.describe(view)[:-1]))
    return [np.mean(block, 0) for block in zip(*views, strict=True)]


@lru_cache(maxsize=4)
def load_extractor(
    features: str, roles: tuple[str, ...], weights_folder: str | None = None
) -> Extractor:
    """Load the models that `features` names. A process keeps the last few that it loaded.

    Args:
        features: "classic", one model, or several models joined by "+". A model is a name in
            `NETWORKS`, a .onnx file, or module:function.
        roles: The bands of the tiles, in order.
        weights_folder: Where to find a built-in network's weights, instead of downloading them.

    Raises:
        ModelError: A model is unknown, or cannot be loaded.
    """
    if features == CLASSIC:
        return Extractor(roles, (Describer(_CLASSIC_WEIGHTS, _describe_classic),))
    has_more_bands = len(roles) > _NETWORK_BANDS
    weight = _SPECTRUM_WEIGHT_WITH_MORE_BANDS if has_more_bands else _SPECTRUM_WEIGHT
    spectrum = Describer({"spectrum": weight}, _describe_spectrum)
    models = [_load_model(name, weights_folder) for name in _model_names(features)]
    return Extractor(roles, (spectrum, *models))


def canonical_name(features: str) -> str:
    """Spell `features` as an archive stores it.

    "default" becomes the default network's name. Paths become absolute, so that the archive finds
    its model from any folder.
    """
    return "+".join(_canonical_model_name(name) for name in _model_names(features))


@lru_cache(maxsize=4)
def model_digest(features: str) -> str:
    """Return a fingerprint of the ONNX files that `features` names, or "" if there are none.

    An archive records it, so that a retrained model's descriptors never mix with the old ones.
    """
    files = [name for name in _model_names(features) if name.endswith(".onnx")]
    return "".join(content_digest(file) for file in files if os.path.isfile(file))


def _model_names(features: str) -> list[str]:
    if os.path.isfile(features):  # a path may have a "+" of its own
        return [features]
    return features.split("+")


def _canonical_model_name(name: str) -> str:
    if name.endswith(".onnx"):
        return os.path.abspath(name)
    if name == "default":
        return DEFAULT
    return name


def _load_model(name: str, weights_folder: str | None) -> Describer:
    if name in NETWORKS:
        return NETWORKS[name](weights_folder)
    if name.endswith(".onnx"):
        return plugins.onnx_file(name)
    if ":" in name:
        return plugins.python_function(name)
    raise ModelError(
        f"--features {name} is unknown. "
        f"Use {CLASSIC}, {', '.join(NETWORKS)}, a .onnx file or module:function."
    )


def _describe_spectrum(batch: Batch) -> list[np.ndarray]:
    return [statistics.spectrum(batch.light)]


def _describe_classic(batch: Batch) -> list[np.ndarray]:
    spectrum = statistics.spectrum(batch.light)
    gradients, patterns = texture.gradients_and_patterns(batch.picture)
    return [spectrum, gradients, patterns]
