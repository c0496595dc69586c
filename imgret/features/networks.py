"""The built-in networks."""

import json
import logging
from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from imgret.errors import ModelError
from imgret.features.cells import Mapper
from imgret.features.colours import as_bytes
from imgret.features.describer import Batch, Describer
from imgret.features.descriptors import VERSION
from imgret.features.runtime import cached_graph, keep_graph, session
from imgret.features.weights import IMAGENET_MEAN, IMAGENET_STD, Weights
from imgret.io.files import fingerprint

logger = logging.getLogger(__name__)

WEIGHTS = {
    "resnet18": Weights(
        repository="timm/resnet18.a1_in1k",
        revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
        sha256="80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    ),
    "resnet50": Weights(
        repository="timm/resnet50.a1_in1k",
        revision="767268603ca0cb0bfe326fa87277f19c419566ef",
        sha256="773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    ),
    "dinov2": Weights(
        repository="facebook/dinov2-small",
        revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
        sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
}
# The layers whose means describe a tile, and how much each counts in the fit, as found by tuning on
# EuroSAT and UC Merced. ResNet-18's last block is left out: it cost time and changed no score.
TAPS = {
    "resnet18": {
        "layer1.1": 0.85,
        "layer2.0": 0.55,
        "layer2.1": 1.2,
        "layer3.1": 1.8,
        "layer4.0": 0.8,
    },
    "resnet50": {
        "layer1.2": 0.6,
        "layer2.3": 1.0,
        "layer3.5": 1.8,
        "layer4.2": 0.8,
    },
}
# The layers that describe a cell, and how many of each one's values span it. The first of `TAPS`
# comes first. The fourth stage placed objects no better.
CELL_TAPS = {
    "resnet18": {"layer1.1": 4, "layer2.0": 2, "layer2.1": 2, "layer3.0": 1, "layer3.1": 1},
    "resnet50": {"layer1.2": 4, "layer2.3": 2, "layer3.5": 1},
}

# Where the published DINOv2-S differs from the defaults of `Dinov2Config`.
_DINO_CONFIG = {"hidden_size": 384, "num_attention_heads": 6, "image_size": 518}
# Tiles are resized to DINOv2's usual input: 16 x 16 patches of 14 px.
_DINO_SIDE = 224
# The layer, of 12, whose patch tokens describe a tile beside those of the last.
_DINO_INNER_LAYER = 9


def resnet(name: str, weights_folder: str | None) -> Describer:
    """Load an int8 ResNet. Each of its `TAPS` gives a block: the square roots of channel means."""
    network = session(int8_graph(name, weights_folder))

    def describe(batch: Batch) -> list[np.ndarray]:
        *layer_means, early_maps = network.run(None, {"picture": as_bytes(batch.picture)})
        return [*map(np.sqrt, layer_means), early_maps]

    @cache  # a query by tiles never needs it
    def upper_layers() -> Any:
        return session(int8_graph(name, weights_folder, of_cells=True))

    def cell_features(early_map: np.ndarray) -> np.ndarray:
        return upper_layers().run(None, {"map": early_map[None]})[0][0]

    block_weights = {f"{name} {tap}": weight for tap, weight in TAPS[name].items()}
    return Describer(block_weights, describe, coarse=True, mapper=Mapper(name, cell_features))


def int8_graph(name: str, weights_folder: str | None, *, of_cells: bool = False) -> bytes:
    """Return a ResNet's int8 ONNX graph, which is built once and then kept in the user's cache."""
    ranges = _activation_ranges(name)
    sources = fingerprint(VERSION, WEIGHTS[name], [*TAPS[name]], CELL_TAPS[name], ranges)
    prefix = f"{name}-{'cells' if of_cells else 'tiles'}-{sources}"
    graph = cached_graph(prefix)
    if graph is not None:
        return graph

    from safetensors.numpy import load_file

    from imgret.features.resnet_graph import cell_graph, pooled_graph

    weights = load_file(WEIGHTS[name].file(weights_folder))
    logger.info("Building the int8 graph of %s", name)
    # Both at once, so that whoever has the one never needs the weights for the other.
    graphs = {
        "tiles": pooled_graph(weights, ranges, [*TAPS[name]]),
        "cells": cell_graph(weights, ranges, CELL_TAPS[name]),
    }
    for kind, graph in graphs.items():
        keep_graph(f"{name}-{kind}-{sources}", graph)
    return graphs["cells" if of_cells else "tiles"]


def _activation_ranges(name: str) -> dict[str, list[float]]:
    """Read the lowest and highest value of each activation, from tools/calibrate_networks.py."""
    text = resources.files(__package__).joinpath("activation_ranges.json").read_text()
    return json.loads(text)[name]


def dinov2(weights_folder: str | None) -> Describer:
    """Load DINOv2-S in PyTorch.

    Its three blocks are the class token, the mean patch token of the last layer, and the mean patch
    token of an inner layer.
    """
    try:
        import torch
        from safetensors.torch import load_file
        from transformers import Dinov2Config, Dinov2Model
    except ImportError as error:
        raise ModelError(
            '--features dinov2 needs PyTorch. In imgret\'s folder, run: pip install ".[dinov2]"'
        ) from error

    torch.set_num_threads(1)  # each core has a worker of its own
    config = Dinov2Config(**_DINO_CONFIG)
    weights = load_file(WEIGHTS["dinov2"].file(weights_folder))
    network = Dinov2Model.from_pretrained(None, config=config, state_dict=weights).eval()
    mean = torch.tensor(IMAGENET_MEAN)[:, None, None]
    std = torch.tensor(IMAGENET_STD)[:, None, None]

    def describe(batch: Batch) -> list[np.ndarray]:
        picture = torch.from_numpy(batch.picture)
        resized = torch.nn.functional.interpolate(picture, (_DINO_SIDE, _DINO_SIDE), mode="bicubic")
        with torch.inference_mode():
            result = network((resized.clamp(0, 1) - mean) / std, output_hidden_states=True)
        # In each layer, the class token comes first and the patch tokens follow.
        class_token = result.last_hidden_state[:, 0]
        last_patches = result.last_hidden_state[:, 1:].mean(1)
        inner_patches = result.hidden_states[_DINO_INNER_LAYER][:, 1:].mean(1)
        return [class_token.numpy(), last_patches.numpy(), inner_patches.numpy()]

    block_names = ("dinov2 class", "dinov2 patches", f"dinov2 layer {_DINO_INNER_LAYER}")
    return Describer(dict.fromkeys(block_names, 1.0), describe)
