"""Random operators. Each takes a generator and an input, and returns its output, or None if the input does not suit."""

import math

import numpy as np

LAYERS = []
SAME, VALID = 0, 1


def layer(function):
    LAYERS.append(function)
    return function


def slide(size, taps, stride, dilation, padding):
    return math.ceil((size if padding == SAME else size - (taps - 1) * dilation) / stride)


def window(g, x, dilated):
    """Options and output extents of a window over x, with the window's size."""
    size = [g.pick(1, 1, 2, 3, 3, 3, 4, 5, 7, 9, 11) for _ in range(2)]
    stride = [g.pick(1, 1, 1, 2, 2, 3, 4, 5) for _ in range(2)]
    dilation = [g.pick(1, 1, 1, 1, 2, 3, 4) if dilated else 1 for _ in range(2)]
    padding = g.pick(SAME, VALID)
    if min(map(slide, x.shape[1:3], size, stride, dilation, [padding] * 2)) < 1:
        padding = SAME
    options = dict(padding=padding, strideH=stride[0], strideW=stride[1], fusedActivationFunction=g.activation())
    if dilated:
        options |= dict(dilationHFactor=dilation[0], dilationWFactor=dilation[1])
    return options, (x.shape[0], *map(slide, x.shape[1:3], size, stride, dilation, [padding] * 2)), size


def weighted(g, x, shape, axis, terms):
    """Weights, a bias, and a scale for the result."""
    channels = shape[axis]
    values = g.rng.normal(0, g.pick(1, 10, 40, 200), shape) * (g.rng.random(shape) < g.pick(1, 1, 1, 0.5, 0.05))
    if g.chance(0.15):
        values = np.round(values / 25) * 25
    per_channel = x.dtype != np.uint8 and g.chance(0.6)
    scale = g.scale() * (g.rng.uniform(0.3, 1, channels) if per_channel else 1)
    if x.dtype == np.uint8:
        zero = g.between(60, 200)
        weights = g.model.constant(np.clip(values + zero, 0, 255), np.uint8, scale, zero)
    else:
        weights = g.model.constant(np.clip(values, -127, 127), np.int8, scale, 0, axis)
    spread = max(min(float(np.std(values)), 100), 0.5) * math.sqrt(terms)
    bias_type = np.int64 if x.dtype == np.int16 else np.int32
    bias = g.rng.normal(0, spread * np.iinfo(x.dtype).max / 4, channels)
    bias = g.model.constant(bias, bias_type, x.scale * weights.scale)
    return weights, bias, x.scale * np.max(scale) * spread * g.rng.uniform(0.3, 3)


@layer
def conv_2d(g, x):
    if len(x.shape) != 4 or not g.quantized(x):
        return None
    options, extents, size = window(g, x, dilated=True)
    groups = g.pick(*(n for n in (1, 1, 1, 1, 2, 3) if x.shape[3] % n == 0))
    channels, depth = groups * g.depth(), x.shape[3] // groups
    weights, bias, scale = weighted(g, x, (channels, *size, depth), 0, math.prod(size) * depth)
    out = g.result((*extents, channels), x.dtype, scale)
    return g.model.apply("CONV_2D", [x, weights, bias], out, "Conv2D", **options)


@layer
def depthwise_conv_2d(g, x):
    if len(x.shape) != 4 or not g.quantized(x):
        return None
    options, extents, size = window(g, x, dilated=True)
    multiplier = g.pick(1, 1, 1, 2, 5) if x.shape[3] < 20 else 1
    weights, bias, scale = weighted(g, x, (1, *size, x.shape[3] * multiplier), 3, math.prod(size))
    out = g.result((*extents, x.shape[3] * multiplier), x.dtype, scale)
    return g.model.apply(
        "DEPTHWISE_CONV_2D", [x, weights, bias], out, "DepthwiseConv2D", depthMultiplier=multiplier, **options
    )


@layer
def fully_connected(g, x):
    if not x.shape or not g.quantized(x):
        return None
    keep = g.chance(0.5)
    length = x.shape[-1] if keep or math.prod(x.shape) > 3000 else math.prod(x.shape[g.between(0, len(x.shape) - 1) :])
    channels = g.depth()
    weights, bias, scale = weighted(g, x, (channels, length), 0, length)
    out = g.result((*x.shape[:-1], channels) if keep else (math.prod(x.shape) // length, channels), x.dtype, scale)
    inputs = [x, weights, bias if x.dtype == np.int16 or g.chance(0.8) else None]
    return g.model.apply(
        "FULLY_CONNECTED", inputs, out, "FullyConnected", keepNumDims=keep, fusedActivationFunction=g.activation()
    )


@layer
def pool_2d(g, x):
    if len(x.shape) != 4 or not g.quantized(x):
        return None
    options, extents, size = window(g, x, dilated=False)
    out = g.model.like(x, (*extents, x.shape[3]))
    name = g.pick("AVERAGE_POOL_2D", "MAX_POOL_2D")
    return g.model.apply(name, [x], out, "Pool2D", filterHeight=size[0], filterWidth=size[1], **options)


@layer
def add(g, x):
    if not g.quantized(x):
        return None
    a, b, shape = g.pair(x)
    out = g.result(shape, x.dtype, max(a.scale, b.scale) * g.rng.uniform(0.5, 2.5))
    return g.model.apply("ADD", [a, b], out, "Add", fusedActivationFunction=g.activation(), potScaleInt16=False)


@layer
def reshape(g, x):
    shape, rest = [], math.prod(x.shape)
    for _ in range(g.pick(0, 1, 2, 3, 3, 3, 4)):
        shape.append(g.pick(*(n for n in range(1, 33) if rest % n == 0)) if shape or g.chance(0.3) else 1)
        rest //= shape[-1]
    given = g.model.constant([*shape, g.pick(rest, -1)])
    return g.model.apply("RESHAPE", [x, given], g.model.like(x, (*shape, rest)))


@layer
def softmax(g, x):
    # From 512 equal classes on, the reference kernel shifts by more than 31 bits.
    if (
        x.dtype not in (np.int8, np.uint8)
        or not g.quantized(x)
        or not 0 < len(x.shape) <= 4
        or x.shape[-1] > 500
        or x.scale < 1e-6
    ):
        return None
    out = g.model.tensor(x.shape, x.dtype, 1 / 256, np.iinfo(x.dtype).min)
    return g.model.apply("SOFTMAX", [x], out, "Softmax", beta=g.pick(1.0, 1.0, 0.3, 2.5))
