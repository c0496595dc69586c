"""A ResNet as an ONNX graph, built from its published weights. No PyTorch is involved.

`_ResNet` knows the architecture. Its two subclasses write each operation in floats or in 8-bit
integers. Values in the graph are passed round by name, as ONNX does.

Nodes and constants are numbered as they are made, so the order of the calls here decides the
graph's bytes, and with them its name in the cache.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from imgret.features.runtime import MAX_WEIGHT_LEVEL
from imgret.features.weights import IMAGENET_MEAN, IMAGENET_STD

# The lowest and highest value of each activation, by its name.
Ranges = Mapping[str, Sequence[float]]

_INPUT = "picture"
_MAP_INPUT = "map"
_INPUT_SHAPES: dict[str, list[str | int]] = {
    _INPUT: ["n", 3, "rows", "columns"],
    _MAP_INPUT: ["n", "rows", "columns", "channels"],
}
# ONNX Runtime works on bytes with the channels last, so these two cancel with its own.
_CHANNELS_LAST = [0, 2, 3, 1]
_CHANNELS_FIRST = [0, 3, 1, 2]
# The input's zero point: ImageNet's mean grey, as a byte. The first layer thus pads with grey.
_GREY = 114
# PyTorch's default, with which the networks were trained.
_BATCH_NORM_EPSILON = 1e-5

# Keeps the bias of an all but dead channel inside 32 bits.
_MAX_BIAS_LEVEL = 1e9
# Keeps a wholly dead channel from dividing by zero.
_MIN_WEIGHT_SCALE = 1e-12

# Fixed, so that a newer `onnx` package does not write a format that ONNX Runtime cannot yet read.
_OPSET = 17
_IR_VERSION = 9
# ONNX Runtime's own operators. Standard ONNX has no quantised addition.
_RUNTIME_DOMAIN = "com.microsoft"


def pooled_graph(
    weights: Mapping[str, np.ndarray], ranges: Ranges | None, taps: Sequence[str]
) -> bytes:
    """Build a graph from (tiles, 3, rows, columns) bytes to the channel means of some layers.

    Args:
        weights: The network's parameters, under PyTorch's names.
        ranges: The range of each activation, for an int8 graph. None gives a float graph.
        taps: The residual blocks to return, such as "layer3.1". Each gives one output of (tiles,
            channels). The network ends at the last of them. A last output is the whole map of the
            first, as (tiles, rows, columns, channels), which `cell_graph` goes on from.
    """
    network = _Int8ResNet(weights, ranges) if ranges else _FloatResNet(weights)
    network.build(last_block=max(taps))
    means = [
        network.graph.node("ReduceMean", network.as_float(tap), axes=[2, 3], keepdims=0)
        for tap in taps
    ]
    early_map = network.graph.node("Transpose", taps[0], perm=_CHANNELS_LAST)
    return network.graph.serialised([*means, early_map])


def cell_graph(weights: Mapping[str, np.ndarray], ranges: Ranges, taps: Mapping[str, int]) -> bytes:
    """Build a graph from the map of an early layer, of any size, to features for each cell of it.

    Args:
        weights: As for `pooled_graph`, with `ranges`.
        taps: Residual blocks, each with how many of its values span a cell. The first is the input.
            The one output holds the square roots of their means, as (1, rows, columns, channels).
    """
    first, *_, last = taps
    network = _Int8ResNet(weights, ranges)
    graph = network.graph
    graph.node("Transpose", _MAP_INPUT, name=first, perm=_CHANNELS_FIRST)
    network.go_on(first, after=first, last_block=last)
    means = [
        graph.node(
            "AveragePool", network.as_float(tap), kernel_shape=[span] * 2, strides=[span] * 2
        )
        for tap, span in taps.items()
    ]
    roots = graph.node("Sqrt", graph.node("Concat", *means, axis=1))
    return graph.serialised([graph.node("Transpose", roots, perm=_CHANNELS_LAST)], _MAP_INPUT)


def calibration_graph(weights: Mapping[str, np.ndarray], taps: Sequence[str]) -> bytes:
    """Build a float graph that outputs every activation for which `pooled_graph` needs a range."""
    network = _FloatResNet(weights)
    network.build(last_block=max(taps))
    return network.graph.serialised(network.activations)


class _Graph:
    """An ONNX graph in the making."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def constant(self, value: Any, dtype: Any = np.float32) -> str:
        """Add a constant, and return its name."""
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def node(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        """Add an operation, and return the name of its output."""
        output = name or f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def serialised(self, outputs: Sequence[str], source: str = _INPUT) -> bytes:
        """Return the contents of a .onnx file that takes the bytes `source` and gives `outputs`."""
        given = helper.make_tensor_value_info(source, TensorProto.UINT8, _INPUT_SHAPES[source])
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self._nodes, "resnet", [given], results, self._constants)
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return bytes(model.SerializeToString())


class _Quantisation(NamedTuple):
    """How a byte stands for a number: number = (byte - zero_point) * scale."""

    scale: float
    zero_point: int

    @classmethod
    def of_range(cls, low: float, high: float) -> "_Quantisation":
        return cls(scale=(high - low) / 255, zero_point=round(-low * 255 / (high - low)))


@dataclass(frozen=True, kw_only=True)
class _Convolution:
    """A convolution, with the batch normalisation that follows it folded in."""

    name: str
    kernel: np.ndarray  # output channels, input channels, rows, columns
    bias: np.ndarray
    stride: int
    relu: bool

    @property
    def attributes(self) -> dict[str, Any]:
        padding = self.kernel.shape[2] // 2
        return {"strides": [self.stride] * 2, "pads": [padding] * 4}


class _ResNet(ABC):
    """The architecture, read from the names of the weights."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.graph = _Graph()
        self._weights = weights
        # The values that are held as bytes.
        self._quantised = {_INPUT: _Quantisation(scale=1 / 255, zero_point=_GREY)}

    def build(self, last_block: str) -> None:
        """Add the stem, and the residual blocks up to and including `last_block`."""
        value = self._convolve(_INPUT, self._folded("conv1", "bn1", stride=2, relu=True))
        self.go_on(self._max_pool(value), after="", last_block=last_block)

    def go_on(self, value: str, *, after: str, last_block: str) -> None:
        """Add the residual blocks that follow the one called `after`."""
        for name in self._block_names(after, last_block):
            # Each stage but the first begins by halving the rows and columns.
            halves = name.endswith(".0") and name != "layer1.0"
            value = self._residual_block(value, name, stride=2 if halves else 1)

    def as_float(self, value: str) -> str:
        """Return `value` in floats, adding a conversion if it is held as bytes."""
        if value not in self._quantised:
            return value
        return self.graph.node("DequantizeLinear", value, *self._scale_and_zero_point(value))

    def _block_names(self, after: str, last_block: str) -> list[str]:
        # "layer2.1.conv1.weight" belongs to the block "layer2.1". With one digit to each number, as
        # in ResNet-18 and ResNet-50, the names sort in the network's order.
        names = {".".join(key.split(".")[:2]) for key in self._weights if key.startswith("layer")}
        return sorted(name for name in names if after < name <= last_block)

    def _residual_block(self, value: str, name: str, stride: int) -> str:
        # ResNet-18's blocks have two convolutions and ResNet-50's three. In both, the last but one
        # takes the stride, and the last has its ReLU only after the addition.
        depth = 3 if f"{name}.conv3.weight" in self._weights else 2
        residual = value
        for number in range(1, depth + 1):
            convolution = self._folded(
                f"{name}.conv{number}",
                f"{name}.bn{number}",
                stride=stride if number == depth - 1 else 1,
                relu=number < depth,
            )
            residual = self._convolve(residual, convolution)

        shortcut = value
        if f"{name}.downsample.0.weight" in self._weights:
            convolution = self._folded(
                f"{name}.downsample.0", f"{name}.downsample.1", stride=stride, relu=False
            )
            shortcut = self._convolve(shortcut, convolution)
        return self._add_and_relu(shortcut, residual, name)

    def _folded(self, name: str, batch_norm: str, *, stride: int, relu: bool) -> _Convolution:
        weights = self._weights
        std = np.sqrt(weights[f"{batch_norm}.running_var"] + _BATCH_NORM_EPSILON)
        gain = weights[f"{batch_norm}.weight"] / std
        kernel = weights[f"{name}.weight"] * gain[:, None, None, None]
        bias = weights[f"{batch_norm}.bias"] - gain * weights[f"{batch_norm}.running_mean"]
        if name == "conv1":
            # ImageNet's normalisation is folded in too, so that the network takes plain bytes.
            kernel = kernel / np.array(IMAGENET_STD, np.float32)[:, None, None]
            grey_above_mean = _GREY / 255 - np.array(IMAGENET_MEAN, np.float32)
            bias = bias + kernel.sum(axis=(2, 3)) @ grey_above_mean
        return _Convolution(name=name, kernel=kernel, bias=bias, stride=stride, relu=relu)

    def _scale_and_zero_point(self, value: str) -> tuple[str, str]:
        """Add the two constants that ONNX wants beside each quantised input or output."""
        scale, zero_point = self._quantised[value]
        return self.graph.constant(scale), self.graph.constant(zero_point, np.uint8)

    def _max_pool(self, value: str) -> str:
        return self.graph.node("MaxPool", value, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)

    @abstractmethod
    def _convolve(self, value: str, convolution: _Convolution) -> str:
        """Add a convolution of `value`, whose output takes the convolution's name."""

    @abstractmethod
    def _add_and_relu(self, shortcut: str, residual: str, name: str) -> str:
        """Add the sum that ends a residual block, whose output is called `name`."""


class _FloatResNet(_ResNet):
    """The network as published, for calibrating and checking the int8 one."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        super().__init__(weights)
        self.activations: list[str] = []

    def _convolve(self, value: str, convolution: _Convolution) -> str:
        result = self.graph.node(
            "Conv",
            self.as_float(value),
            self.graph.constant(convolution.kernel),
            self.graph.constant(convolution.bias),
            **convolution.attributes,
        )
        return self._activation(result, convolution.name, relu=convolution.relu)

    def _add_and_relu(self, shortcut: str, residual: str, name: str) -> str:
        return self._activation(self.graph.node("Add", shortcut, residual), name, relu=True)

    def _activation(self, value: str, name: str, *, relu: bool) -> str:
        self.activations.append(name)
        return self.graph.node("Relu" if relu else "Identity", value, name=name)


class _Int8ResNet(_ResNet):
    """The network with bytes for activations.

    It has no ReLU nodes: where an activation's range starts at zero, the clipping does that work.
    """

    def __init__(self, weights: Mapping[str, np.ndarray], ranges: Ranges) -> None:
        super().__init__(weights)
        for name, (low, high) in ranges.items():
            self._quantised[name] = _Quantisation.of_range(low, high)

    def _convolve(self, value: str, convolution: _Convolution) -> str:
        input_scale = self._quantised[value].scale
        weight_scales = _weight_scales(convolution, input_scale)
        kernel_levels = _round_keeping_sums(convolution.kernel / weight_scales[:, None, None, None])
        bias_levels = np.round(convolution.bias / (weight_scales * input_scale))

        kernel = self.graph.constant(kernel_levels, np.int8)
        weight_zero_points = self.graph.constant(np.zeros(len(weight_scales)), np.int8)
        bias = self.graph.constant(bias_levels, np.int32)
        return self.graph.node(
            "QLinearConv",
            value,
            *self._scale_and_zero_point(value),
            kernel,
            self.graph.constant(weight_scales),
            weight_zero_points,
            *self._scale_and_zero_point(convolution.name),
            bias,
            name=convolution.name,
            **convolution.attributes,
        )

    def _add_and_relu(self, shortcut: str, residual: str, name: str) -> str:
        return self.graph.node(
            "QLinearAdd",
            shortcut,
            *self._scale_and_zero_point(shortcut),
            residual,
            *self._scale_and_zero_point(residual),
            *self._scale_and_zero_point(name),
            name=name,
            domain=_RUNTIME_DOMAIN,
        )

    def _max_pool(self, value: str) -> str:
        pooled = super()._max_pool(value)
        self._quantised[pooled] = self._quantised[value]  # it only chooses among the bytes
        return pooled


def _weight_scales(convolution: _Convolution, input_scale: float) -> np.ndarray:
    """Return, for each output channel, the finest scale at which its weights and its bias fit."""
    for_kernel = np.abs(convolution.kernel).max(axis=(1, 2, 3)) / MAX_WEIGHT_LEVEL
    for_bias = np.abs(convolution.bias) / input_scale / _MAX_BIAS_LEVEL
    return np.maximum(for_kernel, for_bias + _MIN_WEIGHT_SCALE)


def _round_keeping_sums(kernel: np.ndarray) -> np.ndarray:
    """Round a kernel to whole numbers, so that each of its 2-D filters keeps its sum.

    Neighbouring pixels are alike, so the errors within a filter then cancel. That leaves a fifth of
    the noise of plain rounding, or less.
    """
    filters = kernel.reshape(*kernel.shape[:2], -1)
    rounded = np.round(filters)
    error = filters - rounded
    shortfall = np.round(error.sum(axis=-1, keepdims=True))
    # The shortfall is made up by the weights that came nearest to rounding the other way.
    direction = np.sign(shortfall)
    order = np.argsort(-error * direction, kind="stable")
    rank = np.argsort(order, kind="stable")
    corrected = rounded + direction * (rank < np.abs(shortfall))
    return corrected.clip(-MAX_WEIGHT_LEVEL, MAX_WEIGHT_LEVEL).reshape(kernel.shape)
