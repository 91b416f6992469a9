"""Time single operators on the CPU beside LiteRT, which runs them with XNNPACK where that has them."""

import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from common import ROOT
from cpu_speed import parser, race
from flatbuffers import flexbuffers

sys.path.append(str(ROOT / "tests/oracle"))
from tflite_model import Model  # noqa: E402

Shape = tuple[int, ...]
Case = Callable[[Model], Any]
RANDOM = np.random.default_rng(0)
IMAGE = (1, 56, 56, 48)


def data(m: Model, shape: Shape = IMAGE, scale: float = 0.05) -> Any:
    return m.input(shape, np.int8, scale, -3)


def result(m: Model, shape: Shape = IMAGE) -> Any:
    return m.tensor(shape, np.int8, 0.083, 5)


def weighted(name: str, image: Shape, weights: Shape, stride: int = 1) -> Case:
    def build(m: Model) -> None:
        axis = 3 if name == "DepthwiseConv2D" else 0
        channels, scale = weights[axis], 0.02 / np.sqrt(np.prod(weights) / weights[axis])
        operands = [
            data(m, image),
            m.constant(RANDOM.integers(-127, 128, weights), np.int8, [scale] * channels, axis=axis),
        ]
        operands.append(m.constant(RANDOM.integers(-999, 999, channels), np.int32, [scale * 0.05] * channels))
        if name == "FullyConnected":
            m.apply("FULLY_CONNECTED", operands, result(m, (image[0], channels)), name)
            return
        shape = (1, -(-image[1] // stride), -(-image[2] // stride), channels)
        more = {"depthMultiplier": 1} if axis else {}
        m.apply(
            "DEPTHWISE_CONV_2D" if axis else "CONV_2D",
            operands,
            result(m, shape),
            name,
            strideH=stride,
            strideW=stride,
            **more,
        )

    return build


def pair(name: str, other: Shape = IMAGE, shape: Shape = IMAGE) -> Case:
    return lambda m: m.apply(
        name, [data(m, shape), data(m, other, 0.037)], result(m, shape), name.title().replace("_", "")
    )


def keeping(name: str, shape: Shape, *constants: Any, image: Shape = IMAGE, options: str = "", **fields: Any) -> Case:
    """An operator whose output has the scaling of its input."""
    return lambda m: m.apply(
        name, [x := data(m, image), *map(m.constant, constants)], m.like(x, shape), options, **fields
    )


def pool(name: str, size: int, stride: int, image: Shape = IMAGE) -> Case:
    shape = (1, (image[1] - size) // stride + 1, (image[2] - size) // stride + 1, image[3])
    return keeping(
        name,
        shape,
        image=image,
        options="Pool2D",
        padding=1,
        strideH=stride,
        strideW=stride,
        filterHeight=size,
        filterWidth=size,
    )


def probability(name: str, shape: Shape, options: str = "", **fields: Any) -> Case:
    return lambda m: m.apply(name, [data(m, shape)], m.tensor(shape, np.int8, 1 / 256, -128), options, **fields)


def detection(m: Model) -> None:
    anchors = m.constant(RANDOM.uniform(0.1, 0.9, (1917, 4)), np.float32)
    settings = {"max_detections": 10, "max_classes_per_detection": 1, "num_classes": 90, "nms_score_threshold": 0.3}
    settings |= {"nms_iou_threshold": 0.6, "y_scale": 10.0, "x_scale": 10.0, "h_scale": 5.0, "w_scale": 5.0}
    inputs = [m.input((1, 1917, 4), np.uint8, 0.02, 128), m.input((1, 1917, 91), np.uint8, 1 / 256), anchors]
    outputs = [m.tensor(shape, np.float32) for shape in ((1, 10, 4), (1, 10), (1, 10), (1,))]
    m.apply("TFLite_Detection_PostProcess", inputs, outputs, custom=flexbuffers.Dumps(settings))


CASES: dict[str, Case] = {
    "requantize, 64 KB": lambda m: m.apply("QUANTIZE", [data(m, (65536,))], result(m, (65536,))),
    "quantize, 64 K values": lambda m: m.apply("QUANTIZE", [m.input((65536,), np.float32)], result(m, (65536,))),
    "dequantize, 64 K values": lambda m: m.apply("DEQUANTIZE", [data(m, (65536,))], m.tensor((65536,), np.float32)),
    "requantize two and concatenate": lambda m: m.apply(
        "CONCATENATION",
        [m.apply("QUANTIZE", [data(m, (512, 64), scale)], result(m, (512, 64))) for scale in (0.05, 0.1)],
        result(m, (512, 128)),
        "Concatenation",
        axis=1,
    ),
    "3x3 convolution, 37 to 53 channels": weighted("Conv2D", (1, 29, 31, 37), (53, 3, 3, 37)),
    "3x3 convolution, 1 to 1 channel": weighted("Conv2D", (1, 128, 128, 1), (1, 3, 3, 1)),
    "3x3 convolution, 32 to 1 channel": weighted("Conv2D", (1, 64, 64, 32), (1, 3, 3, 32)),
    "1x5 convolution, one row": weighted("Conv2D", (1, 1, 1000, 24), (24, 1, 5, 24)),
    "5x1 convolution, one column": weighted("Conv2D", (1, 1000, 1, 24), (24, 5, 1, 24)),
    "3x3 convolution, 256x256x64": weighted("Conv2D", (1, 256, 256, 64), (64, 3, 3, 64)),
    "1x1 convolution, 128x128x256": weighted("Conv2D", (1, 128, 128, 256), (256, 1, 1, 256)),
    "3x3 depthwise, 37 channels": weighted("DepthwiseConv2D", (1, 29, 31, 37), (1, 3, 3, 37)),
    "3x3 depthwise, 3 channels": weighted("DepthwiseConv2D", (1, 128, 128, 3), (1, 3, 3, 3)),
    "3x3 depthwise, 256x256x128": weighted("DepthwiseConv2D", (1, 256, 256, 128), (1, 3, 3, 128)),
    "5x5 depthwise, stride 2": weighted("DepthwiseConv2D", IMAGE, (1, 5, 5, 48), 2),
    "dense, 1001 to 333": weighted("FullyConnected", (1, 1001), (333, 1001)),
    "add": pair("ADD"),
    "add one for each channel": pair("ADD", (48,)),
    "add one for each of 3 channels": pair("ADD", (3,), (1, 128, 128, 3)),
    "multiply": pair("MUL"),
    "multiply by one for each pixel": pair("MUL", (1, 56, 56, 1)),
    "maximum": lambda m: m.apply("MAXIMUM", [x := data(m), data(m)], m.like(x, IMAGE)),
    "sigmoid": probability("LOGISTIC", IMAGE),
    "softmax of 1000": probability("SOFTMAX", (16, 1000), "Softmax", beta=1.0),
    "softmax of 5": probability("SOFTMAX", (3000, 5), "Softmax", beta=1.0),
    "3x3 maximum pool": pool("MAX_POOL_2D", 3, 2),
    "2x2 average pool": pool("AVERAGE_POOL_2D", 2, 2),
    "mean of each channel": keeping("MEAN", (1, 48), [1, 2], options="Reducer"),
    "mean of each pixel": keeping("MEAN", (1, 56, 56), [3], options="Reducer"),
    "bilinear resize": keeping("RESIZE_BILINEAR", (1, 112, 112, 48), [112, 112], options="ResizeBilinear"),
    "nearest resize": keeping(
        "RESIZE_NEAREST_NEIGHBOR", (1, 112, 112, 48), [112, 112], options="ResizeNearestNeighbor"
    ),
    "channels first": keeping("TRANSPOSE", (1, 48, 56, 56), [0, 3, 1, 2]),
    "channels last, of 3": keeping("TRANSPOSE", (1, 128, 128, 3), [0, 2, 3, 1], image=(1, 3, 128, 128)),
    "pad": keeping("PAD", (1, 58, 58, 48), [[0, 0], [1, 1], [1, 1], [0, 0]]),
    "product of matrices": lambda m: m.apply(
        "BATCH_MATMUL", [data(m, (4, 64, 64)), data(m, (4, 64, 64), 0.001)], result(m, (4, 64, 64)), "BatchMatMul"
    ),
    "detection": detection,
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("words", nargs="*", default=[""], help="take only the cases with one of these in their name")
    args = arguments.parse_args()
    print("| operator | npuq, µs | LiteRT, µs | times as fast |\n| --- | --: | --: | --: |")
    ratios = []
    for name in (name for name in CASES if any(word in name for word in args.words)):
        CASES[name](m := Model())
        values = (
            RANDOM.normal(0, 3, t.shape) if t.dtype == np.float32 else RANDOM.integers(0, 256, t.shape)
            for t in m.inputs
        )
        inputs = b"".join(array.astype(t.dtype).tobytes() for array, t in zip(values, m.inputs, strict=True))
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder) / "model.tflite").write_bytes(m.bytes())
            times = race(path, inputs, args, "-DKEEP_INPUTS")
        ratios.append(times.theirs / times.ours)
        print(f"| {name} | {times.ours:,.1f} | {times.theirs:,.1f} | {ratios[-1]:.2f} |", flush=True)
    print(f"| geometric mean | | | {statistics.geometric_mean(ratios):.2f} |")


if __name__ == "__main__":
    main()
