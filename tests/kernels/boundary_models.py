"""Layers on both sides of the limits at which the kernels change their form. Random graphs seldom come near those."""

import numpy as np
from tflite_model import Model

RANDOM = np.random.default_rng(0)


def noise(tensor):
    limits = np.iinfo(tensor.dtype)
    return RANDOM.integers(limits.min, limits.max + 1, tensor.shape).astype(tensor.dtype)


def dense(inputs, weights, biases, factor, zero=0):
    m, wide = Model(), inputs.dtype == np.int16
    x = m.input(inputs.shape, inputs.dtype, 1.0)
    operands = [x, m.constant(weights, np.int8, factor), m.constant(biases, np.int64 if wide else np.int32, factor)]
    m.apply("FULLY_CONNECTED", operands, m.tensor((len(inputs), len(weights)), x.dtype, 1.0, zero), "FullyConnected")
    return m, [inputs]


def ties(shift, sign):
    """The sums pass through each rounding boundary of the outputs that are furthest from the zero point."""
    factor = 0.75 / 2**shift
    biases = sign * np.round((np.arange(239, 255) + 0.5) / factor)
    return dense(np.arange(-8, 8, dtype=np.int8)[:, None], np.ones((16, 1)), biases, factor, -127 * sign)


def extremes(dtype, depth, factor, bias=0):
    """The largest sums of both signs."""
    inputs = np.repeat(np.array([[np.iinfo(dtype).min], [np.iinfo(dtype).max], [1]], dtype), depth, axis=1)
    return dense(inputs, np.repeat([[-127], [127], [64], [-3], [1]], depth, axis=1), [bias, -bias] * 2 + [0], factor)


def depthwise(height, width):
    m = Model()
    x, scales = m.input((1, height, width, 8), np.int8, 1.0, 3), [0.002] * 8
    weights = m.constant(RANDOM.integers(-127, 128, (1, 3, 3, 8)), np.int8, scales, axis=3)
    operands = [x, weights, m.constant([0] * 8, np.int32, scales)]
    m.apply(
        "DEPTHWISE_CONV_2D", operands, m.like(x, x.shape), "DepthwiseConv2D", strideH=1, strideW=1, depthMultiplier=1
    )
    return m, [noise(x)]


def curve(name, scale):
    """Every int16 input."""
    m = Model()
    m.apply(name, [m.input((65536,), np.int16, scale)], m.tensor((65536,), np.int16, 1 / 32768))
    return m, [np.arange(-32768, 32768).astype(np.int16)]


def softmax(depth):
    """One row has the largest sum that TFLite can divide by, and the other a single large value."""
    m = Model()
    x = m.input((2, depth), np.int8, 0.1)
    m.apply("SOFTMAX", [x], m.tensor(x.shape, np.int8, 1 / 256, -128), "Softmax", beta=1.0)
    values = np.minimum(noise(x), 20)
    values[0, :500], values[0, 500:], values[1, 7] = 127, -128, 100
    return m, [values]


def boundary_cases():
    """Each is a model and the inputs of one run."""
    yield from (ties(shift, sign) for shift in (1, 10, 11, 12, 13) for sign in (1, -1))
    yield from (extremes(np.int8, 16, factor) for factor in (0.06, 0.13, 0.4))  # results around 16 bits
    yield extremes(np.int8, 16, 0.01, bias=6_600_000)
    yield from (extremes(np.int16, depth, factor) for depth in (500, 520) for factor in (1e-5, 0.7))  # sums around 32
    yield from (depthwise(*size) for size in ((2, 2728), (2, 2729), (2, 3200), (150, 2)))  # long and tall strips
    yield from (curve(name, scale) for name in ("LOGISTIC", "TANH") for scale in (2**-12, 7e-4))
    yield from (softmax(depth) for depth in (4095, 4096))
