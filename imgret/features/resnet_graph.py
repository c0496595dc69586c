"""A ResNet as an ONNX graph, built from its published weights. No PyTorch is involved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_SPREAD = np.array([0.229, 0.224, 0.225], np.float32)
_GREY = 114
# With 8-bit weights, AVX2's multiply-add saturates where VNNI's does not, and archives would disagree.
_WEIGHT_LEVELS = 63

Ranges = Mapping[str, Sequence[float]]


def _rounded(kernel: np.ndarray) -> np.ndarray:
    """Round so that each filter keeps its sum.

    Neighbouring pixels are alike, so the errors then cancel: a fifth of the noise of plain rounding, or less.
    """
    filters = kernel.reshape(*kernel.shape[:2], -1)
    rounded = np.round(filters)
    error = filters - rounded
    missing = np.round(error.sum(-1, keepdims=True))
    rank = np.argsort(np.argsort(-error * np.sign(missing), kind="stable"), kind="stable")
    return (
        (rounded + np.sign(missing) * (rank < np.abs(missing)))
        .clip(-_WEIGHT_LEVELS, _WEIGHT_LEVELS)
        .reshape(kernel.shape)
    )


@dataclass
class _Builder:
    """Makes an int8 graph given the range of each activation, and a float graph without."""

    weights: Mapping[str, np.ndarray]
    ranges: Ranges | None
    nodes: list[Any] = field(default_factory=list)
    constants: list[Any] = field(default_factory=list)
    steps: dict[str, tuple[float, int]] = field(default_factory=lambda: {"picture": (1 / 255, _GREY)})
    activations: list[str] = field(default_factory=list)

    def constant(self, value: Any, dtype: Any = np.float32) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), f"constant{len(self.constants)}"))
        return str(self.constants[-1].name)

    def node(self, kind: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [name or f"node{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def grid(self, name: str) -> tuple[str, str]:
        """The scale and zero point of an activation. A range that starts at zero does the work of a ReLU."""
        if name not in self.steps and self.ranges:
            low, high = self.ranges[name]
            self.steps[name] = (high - low) / 255, round(-low * 255 / (high - low))
        return self.constant(self.steps[name][0]), self.constant(self.steps[name][1], np.uint8)

    def real(self, name: str) -> str:
        return self.node("DequantizeLinear", name, *self.grid(name)) if name in self.steps else name

    def activation(self, value: str, name: str, *, relu: bool) -> str:
        self.activations.append(name)
        return self.node("Relu" if relu else "Identity", value, name=name)

    def conv(self, x: str, name: str, norm: str, stride: int = 1, *, relu: bool = False) -> str:
        weights = self.weights
        gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        kernel = weights[f"{name}.weight"] * gain[:, None, None, None]
        bias = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
        if x == "picture":  # ImageNet's normalisation is folded in, so that the network takes bytes
            kernel = kernel / _SPREAD[:, None, None]
            bias = bias + kernel.sum((2, 3)) @ (_GREY / 255 - _MEAN)
        shape: dict[str, Any] = {"strides": [stride] * 2, "pads": [kernel.shape[2] // 2] * 4}
        if not self.ranges:
            return self.activation(
                self.node("Conv", self.real(x), self.constant(kernel), self.constant(bias), **shape), name, relu=relu
            )
        # The second term keeps the bias of an all but dead channel inside 32 bits.
        step = np.maximum(np.abs(kernel).max((1, 2, 3)) / _WEIGHT_LEVELS, np.abs(bias) / self.steps[x][0] / 1e9 + 1e-12)
        levels = self.constant(_rounded(kernel / step[:, None, None, None]), np.int8)
        zero = self.constant(np.zeros(len(step)), np.int8)
        offsets = self.constant(np.round(bias / (step * self.steps[x][0])), np.int32)
        return self.node(
            "QLinearConv",
            x,
            *self.grid(x),
            levels,
            self.constant(step),
            zero,
            *self.grid(name),
            offsets,
            name=name,
            **shape,
        )

    def block(self, x: str, name: str, stride: int) -> str:
        depth = 3 if f"{name}.conv3.weight" in self.weights else 2
        y = x
        for at in range(1, depth + 1):
            y = self.conv(y, f"{name}.conv{at}", f"{name}.bn{at}", stride if at == depth - 1 else 1, relu=at < depth)
        if f"{name}.downsample.0.weight" in self.weights:
            x = self.conv(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        if not self.ranges:
            return self.activation(self.node("Add", x, y), name, relu=True)
        return self.node(
            "QLinearAdd", x, *self.grid(x), y, *self.grid(y), *self.grid(name), name=name, domain="com.microsoft"
        )

    def network(self, last: str) -> None:
        x = self.node(
            "MaxPool",
            self.conv("picture", "conv1", "bn1", 2, relu=True),
            kernel_shape=[3, 3],
            strides=[2, 2],
            pads=[1] * 4,
        )
        if self.ranges:
            self.steps[x] = self.steps["conv1"]
        for name in sorted({key[:8] for key in self.weights if "layer" <= key[:8] <= last}):
            x = self.block(x, name, 2 if name.endswith(".0") and name != "layer1.0" else 1)

    def serialised(self, outputs: Sequence[str]) -> bytes:
        picture = helper.make_tensor_value_info("picture", TensorProto.UINT8, ["n", 3, "rows", "columns"])
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "resnet", [picture], results, self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString())


def pooled_graph(weights: Mapping[str, np.ndarray], ranges: Ranges | None, taps: Sequence[str]) -> bytes:
    """A graph from (n, 3, rows, columns) bytes to the (n, channels) mean of each layer in `taps`."""
    builder = _Builder(weights, ranges)
    builder.network(max(taps))
    return builder.serialised([builder.node("ReduceMean", builder.real(tap), axes=[2, 3], keepdims=0) for tap in taps])


def calibration_graph(weights: Mapping[str, np.ndarray], taps: Sequence[str]) -> bytes:
    """A float graph whose outputs are all the activations that need a range."""
    builder = _Builder(weights, None)
    builder.network(max(taps))
    return builder.serialised(builder.activations)
