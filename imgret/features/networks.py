"""The built-in networks."""

import json
import os
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from platformdirs import user_cache_path

from imgret.errors import ModelError
from imgret.features.colours import as_bytes
from imgret.features.descriptors import VERSION, Batch, Part
from imgret.features.weights import Weights
from imgret.io.files import fingerprint, replacing

WEIGHTS = {
    "resnet18": Weights(
        "timm/resnet18.a1_in1k",
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    ),
    "resnet50": Weights(
        "timm/resnet50.a1_in1k",
        "767268603ca0cb0bfe326fa87277f19c419566ef",
        "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    ),
    "dinov2": Weights(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
}
# The layers whose means describe a tile, with their weights. ResNet-18's last block adds cost and nothing else.
TAPS = {
    "resnet18": {"layer1.1": 0.85, "layer2.0": 0.55, "layer2.1": 1.2, "layer3.1": 1.8, "layer4.0": 0.8},
    "resnet50": {"layer1.2": 0.6, "layer2.3": 1.0, "layer3.5": 1.8, "layer4.2": 0.8},
}
DINO_SIDE = 224


def session(model: bytes | str) -> Any:
    """One thread, since each core has a worker of its own."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def resnet(name: str, folder: str | None) -> Part:
    network = session(_graph(name, folder))

    def describe(batch: Batch) -> list[np.ndarray]:
        return [np.sqrt(tap) for tap in network.run(None, {"picture": as_bytes(batch.picture)})]

    return Part({f"{name} {tap}": weight for tap, weight in TAPS[name].items()}, describe, coarse=True)


def _graph(name: str, folder: str | None) -> bytes:
    """The int8 graph, built once and then kept in the user's cache under its own checksum."""
    ranges = json.loads(resources.files(__package__).joinpath("activation_ranges.json").read_text()).get(name)
    cache = Path(os.environ.get("IMGRET_CACHE") or user_cache_path("imgret"))
    prefix = f"{name}-{fingerprint(VERSION, WEIGHTS[name], list(TAPS[name]), ranges)}"
    for path in cache.glob(f"{prefix}-*.onnx"):
        if path.stem.endswith(xxhash.xxh3_64_hexdigest(graph := path.read_bytes())):
            return graph

    from safetensors.numpy import load_file

    from imgret.features.resnet_graph import pooled_graph

    graph = pooled_graph(load_file(WEIGHTS[name].file(folder)), ranges, list(TAPS[name]))
    with suppress(OSError), replacing(cache / f"{prefix}-{xxhash.xxh3_64_hexdigest(graph)}.onnx") as temporary:
        temporary.write_bytes(graph)
    return graph


def dinov2(folder: str | None) -> Part:
    try:
        import torch
        from safetensors.torch import load_file
        from transformers import Dinov2Config, Dinov2Model
    except ImportError as error:
        raise ModelError(
            '--features dinov2 needs PyTorch. In imgret\'s folder, run: pip install ".[dinov2]"'
        ) from error

    torch.set_num_threads(1)
    config = Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    network = Dinov2Model.from_pretrained(
        None, config=config, state_dict=load_file(WEIGHTS["dinov2"].file(folder))
    ).eval()
    mean, spread = (torch.tensor(values)[:, None, None] for values in ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]))

    def describe(batch: Batch) -> list[np.ndarray]:
        enlarged = torch.nn.functional.interpolate(torch.from_numpy(batch.picture), (DINO_SIDE,) * 2, mode="bicubic")
        with torch.inference_mode():
            result = network((enlarged.clamp(0, 1) - mean) / spread, output_hidden_states=True)
        last = result.last_hidden_state
        return [tokens.numpy() for tokens in (last[:, 0], last[:, 1:].mean(1), result.hidden_states[9][:, 1:].mean(1))]

    return Part({"dinov2 class": 1.0, "dinov2 patches": 1.0, "dinov2 layer 9": 1.0}, describe)
