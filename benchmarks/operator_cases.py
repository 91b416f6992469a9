"""Single operators in each quantized type, on a small and a large shape, for `instructions.py --operators`."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from common import ROOT

sys.path.append(str(ROOT / "tests/oracle"))
from tflite_model import Model, flatten, reference  # noqa: E402

Shape = tuple[int, ...]
TYPES = {"int8": (0.05, -3), "uint8": (0.05, 125), "int16": (0.0002, 0)}  # the scale and the zero point of an input
IMAGES = {"small": (1, 5, 7, 10), "large": (1, 18, 26, 40)}


@dataclass
class Builder:
    """Adds one operator to a model, with an input of the given type and shape."""

    model: Model
    kind: str
    shape: Shape
    random: np.random.Generator

    def data(self, shape: Shape | None = None, gain: float = 1) -> Any:
        scale, zero = TYPES[self.kind]
        return self.model.input(shape or self.shape, self.kind, scale * gain, zero)

    def result(self, shape: Shape | None = None, gain: float = 1.66) -> Any:
        scale, zero = TYPES[self.kind]
        return self.model.tensor(shape or self.shape, self.kind, scale * gain, zero)

    def weighted(self, name: str, options: str, image: Shape, weights: Shape, out: Shape, **fields: Any) -> None:
        axis = 3 if name == "DEPTHWISE_CONV_2D" else 0
        unsigned, channels = self.kind == "uint8", weights[axis]
        scale = 0.02 / np.sqrt(np.prod(weights) / channels)
        scales = np.array([scale] if unsigned else scale * self.random.uniform(0.5, 1, channels))
        values = self.random.integers(-120, 121, weights) + 130 * unsigned
        biases = self.random.integers(-999, 999, channels)
        operands = [
            self.data(image),
            self.model.constant(values, np.uint8 if unsigned else np.int8, scales, 130 * unsigned, axis),
            self.model.constant(biases, np.int64 if self.kind == "int16" else np.int32, scales * TYPES[self.kind][0]),
        ]
        self.model.apply(name, operands, self.result(out), options, **fields)

    def convolution(self, size: int, stride: int = 1, depth: int = 0, dilation: int = 1, each: bool = False) -> None:
        _, height, width, channels = self.shape
        image, out = (1, height, width, depth or channels), (1, -(-height // stride), -(-width // stride), channels)
        fields = {"strideH": stride, "strideW": stride, "dilationHFactor": dilation, "dilationWFactor": dilation}
        if each:
            weights = (1, size, size, channels)
            self.weighted("DEPTHWISE_CONV_2D", "DepthwiseConv2D", image, weights, out, depthMultiplier=1, **fields)
        else:
            self.weighted("CONV_2D", "Conv2D", image, (channels, size, size, image[3]), out, **fields)

    def dense(self) -> None:
        depth, channels = self.shape[2] * self.shape[3], self.shape[1] * 3
        self.weighted("FULLY_CONNECTED", "FullyConnected", (1, depth), (channels, depth), (1, channels))

    def pair(self, name: str, other: Shape | None = None, gain: float = 1.66) -> None:
        inputs = [self.data(), self.data(other, 0.74)]
        self.model.apply(name, inputs, self.result(gain=gain), name.title().replace("_", ""))

    def keeping(self, name: str, shape: Shape, *constants: Any, options: str = "", **fields: Any) -> None:
        """Its output has the scaling of its input."""
        inputs = [self.data(), *map(self.model.constant, constants)]
        self.model.apply(name, inputs, self.result(shape, 1), options, **fields)

    def pool(self, name: str, size: int) -> None:
        _, height, width, depth = self.shape
        fields = {"strideH": 2, "strideW": 2, "filterHeight": size, "filterWidth": size}
        self.keeping(name, (1, -(-height // 2), -(-width // 2), depth), options="Pool2D", **fields)

    def resize(self, name: str) -> None:
        _, height, width, depth = self.shape
        size = [2 * height, 2 * width]
        self.keeping(name, (1, *size, depth), size, options=name.title().replace("_", ""), halfPixelCenters=True)

    def bounded(self, name: str, options: str = "", **fields: Any) -> None:
        """Its output is from 0 or -1 to 1, with the scaling that TFLite prescribes."""
        lowest = np.iinfo(self.kind).min
        scale, zero = (
            (1 / 32768, 0) if self.kind == "int16" else (1 / 128, lowest + 128) if name == "TANH" else (1 / 256, lowest)
        )
        self.model.apply(name, [self.data()], self.model.tensor(self.shape, self.kind, scale, zero), options, **fields)


OPERATORS: dict[str, Callable[[Builder], Any]] = {
    "1x1 convolution": lambda b: b.convolution(1),
    "3x3 convolution": lambda b: b.convolution(3),
    "3x3 convolution of 3 channels, stride 2": lambda b: b.convolution(3, 2, depth=3),
    "3x3 convolution, dilated": lambda b: b.convolution(3, dilation=2),
    "3x3 depthwise": lambda b: b.convolution(3, each=True),
    "5x5 depthwise, stride 2": lambda b: b.convolution(5, 2, each=True),
    "3x3 depthwise, dilated": lambda b: b.convolution(3, dilation=2, each=True),
    "fully connected": Builder.dense,
    "product of matrices": lambda b: b.model.apply(
        "BATCH_MATMUL",
        [b.data(b.shape[1:]), b.data((b.shape[1], b.shape[3], b.shape[2]))],
        b.result((b.shape[1], b.shape[2], b.shape[2]), 100),
        "BatchMatMul",
    ),
    "add": lambda b: b.pair("ADD"),
    "multiply by one for each channel": lambda b: b.pair("MUL", b.shape[3:], 6),
    "squared difference": lambda b: b.pair("SQUARED_DIFFERENCE", gain=20),
    "maximum": lambda b: b.model.apply("MAXIMUM", [b.data(), b.data()], b.result(gain=1)),
    "leaky ReLU": lambda b: b.model.apply("LEAKY_RELU", [b.data()], b.result(), "LeakyRelu", alpha=0.1),
    "sigmoid": lambda b: b.bounded("LOGISTIC"),
    "tanh": lambda b: b.bounded("TANH"),
    "exponential": lambda b: b.model.apply("EXP", [b.data()], b.result(gain=100)),
    "softmax": lambda b: b.bounded("SOFTMAX", "Softmax", beta=1.0),
    "quantize": lambda b: b.model.apply("QUANTIZE", [b.model.input(b.shape, np.float32)], b.result()),
    "requantize": lambda b: b.model.apply("QUANTIZE", [b.data()], b.result()),
    "dequantize": lambda b: b.model.apply("DEQUANTIZE", [b.data()], b.model.tensor(b.shape, np.float32)),
    "3x3 maximum pool": lambda b: b.pool("MAX_POOL_2D", 3),
    "2x2 average pool": lambda b: b.pool("AVERAGE_POOL_2D", 2),
    "mean of each channel": lambda b: b.keeping("MEAN", (1, b.shape[3]), [1, 2], options="Reducer"),
    "mean of each pixel": lambda b: b.keeping("MEAN", b.shape[:3], [3], options="Reducer"),
    "bilinear resize": lambda b: b.resize("RESIZE_BILINEAR"),
    "nearest resize": lambda b: b.resize("RESIZE_NEAREST_NEIGHBOR"),
    "channels first": lambda b: b.keeping("TRANSPOSE", (1, b.shape[3], *b.shape[1:3]), [0, 3, 1, 2]),
    "pad the channels": lambda b: b.keeping("PAD", (*b.shape[:3], b.shape[3] + 4), [[0, 0]] * 3 + [[0, 4]]),
}


def write_case(operator: str, kind: str, size: str, folder: Path) -> int | None:
    """Writes a case in the form of those in ../shared, and returns its outputs. None if TFLite lacks the type."""
    random = np.random.default_rng(0)
    OPERATORS[operator](Builder(model := Model(), kind, IMAGES[size], random))

    def values(tensor: Any) -> Any:
        if tensor.dtype == np.float32:
            return random.normal(0, 3, tensor.shape).astype(np.float32)
        return random.integers(np.iinfo(kind).min, np.iinfo(kind).max, tensor.shape).astype(kind)

    runs = [[values(tensor) for tensor in model.inputs]]
    try:
        expected = reference(model.bytes(), runs)
    except RuntimeError:
        return None
    (folder / "model.tflite").write_bytes(model.bytes())
    (folder / "input.bin").write_bytes(flatten(runs))
    (folder / "expected.bin").write_bytes(flatten(expected))
    return int(expected[0][0].size)


def columns() -> Iterator[tuple[str, str]]:
    return ((kind, size) for kind in TYPES for size in IMAGES)
