"""Random operators with windows or weights."""

import math

import numpy as np
from generator import layer

SAME, VALID = 0, 1
INT32 = 2


def sum_type(x, chosen):
    """Without a bias, an option tells how wide the sums of int16 data are."""
    return dict(quantizedBiasType=chosen) if x.dtype == np.int16 else {}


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
    options = dict(keepNumDims=keep, fusedActivationFunction=g.activation())
    if not g.chance(0.8):
        bias, options = None, options | sum_type(x, INT32)
    return g.model.apply("FULLY_CONNECTED", [x, weights, bias], out, "FullyConnected", **options)


@layer
def pool_2d(g, x):
    if len(x.shape) != 4 or not g.quantized(x):
        return None
    options, extents, size = window(g, x, dilated=False)
    out = g.model.like(x, (*extents, x.shape[3]))
    name = g.pick("AVERAGE_POOL_2D", "MAX_POOL_2D")
    return g.model.apply(name, [x], out, "Pool2D", filterHeight=size[0], filterWidth=size[1], **options)


@layer
def transpose_conv(g, x):
    if len(x.shape) != 4 or not g.quantized(x) or math.prod(x.shape[:3]) > 300:
        return None
    size, stride = [g.between(1, 5) for _ in range(2)], [g.pick(1, 2, 2, 3, 4) for _ in range(2)]
    padding, channels = g.pick(SAME, VALID), g.depth()
    extents = [
        (n - 1) * s + (k if padding == VALID else 1) + g.pick(s - 1, g.between(0, s - 1))
        for n, s, k in zip(x.shape[1:3], stride, size, strict=True)
    ]
    weights, bias, scale = weighted(
        g, x, (channels, *size, x.shape[3]), 0, math.prod(size) * x.shape[3] / math.prod(stride)
    )
    shape = (x.shape[0], *extents, channels)
    inputs = [g.model.constant(shape), weights, x, *g.pick([bias], [bias], [])]
    options = dict(padding=padding, strideH=stride[0], strideW=stride[1], fusedActivationFunction=g.activation())
    options |= sum_type(x, g.pick(0, INT32) if len(inputs) == 3 else 0)
    return g.model.apply("TRANSPOSE_CONV", inputs, g.result(shape, x.dtype, scale), "TransposeConv", **options)


@layer
def padded_convolution(g, x):
    if len(x.shape) != 4 or not g.quantized(x):
        return None
    borders = [[0, 0], [g.between(0, 2), g.between(0, 2)], [g.between(0, 2), g.between(0, 2)], [0, 0]]
    padded = g.model.apply("PAD", [x, g.model.constant(borders)], g.model.like(x, np.sum(borders, 1) + x.shape))
    return g.pick(conv_2d, depthwise_conv_2d, pool_2d)(g, padded)


@layer
def batch_matmul(g, x):
    if not 2 <= len(x.shape) <= 5 or x.dtype == np.uint8 or not g.quantized(x) or math.prod(x.shape) > 4000:
        return None
    adj_x, adj_y, columns = g.chance(0.3), g.chance(0.3), g.between(1, 20)
    rows, depth = x.shape[:-3:-1] if adj_x else x.shape[-2:]
    batches = [g.pick(1, n) if n > 1 else g.pick(1, 1, 2) for n in x.shape[:-2]][g.pick(0, 0, 1) :]
    if adj_x:  # the reference kernel mixes up the batches when it both transposes and broadcasts
        batches = x.shape[:-2]
    y = g.operand((*batches, *((columns, depth) if adj_y else (depth, columns))), x, zero=g.pick(0, None))
    shape = (*np.broadcast_shapes(x.shape[:-2], batches), rows, columns)
    out = g.result(shape, x.dtype, x.scale * y.scale * np.iinfo(x.dtype).max * math.sqrt(depth) * g.rng.uniform(0.5, 3))
    return g.model.apply("BATCH_MATMUL", [x, y], out, "BatchMatMul", adjX=adj_x, adjY=adj_y)


@layer
def resize(g, x):
    if len(x.shape) != 4 or x.dtype not in (np.int8, np.uint8, np.int16, np.float32) or math.prod(x.shape) > 3000:
        return None
    bilinear, corners = g.chance(0.6), g.chance(0.3)
    half, factor = (
        g.chance(0.5) and not (bilinear and corners),
        g.pick(2, 2, 4, 8, 1, 16 if math.prod(x.shape) < 700 else 2),
    )
    size = [
        ((n - 1) * factor + 1 if corners else n * factor) if g.chance(0.8) else g.between(1, 30) for n in x.shape[1:3]
    ]
    names = ("RESIZE_BILINEAR", "ResizeBilinear") if bilinear else ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor")
    out = g.model.like(x, (x.shape[0], *size, x.shape[3]))
    return g.model.apply(
        names[0], [x, g.model.constant(size)], out, names[1], alignCorners=corners, halfPixelCenters=half
    )


@layer
def segmentation_head(g, x):
    if len(x.shape) != 4 or x.dtype not in (np.int8, np.uint8) or not g.quantized(x) or not (large := resize(g, x)):
        return None
    name, dtype = g.pick("Max", "Max", "Min"), g.pick(np.int32, np.int64)
    inputs, out = [large, g.model.constant([3])], g.model.tensor(large.shape[:3], dtype)
    return g.model.apply(f"ARG_{name.upper()}", inputs, out, f"Arg{name}", outputType=2 if dtype == np.int32 else 4)


@layer
def shallow_convolution(g, x):
    """The first layer of a model: an input of few channels, perhaps as uint8."""
    if x.dtype != np.int8 or not g.quantized(x):
        return None
    shape = (1, g.between(1, 40), g.pick(1, g.between(1, 40), g.between(1, 40)), g.pick(1, 1, 2, 3))
    if g.chance(0.5):
        return conv_2d(g, g.model.input(shape, x.dtype, x.scale, x.zero))
    pixels = g.model.input(shape, np.uint8, x.scale, x.zero + 128)
    return conv_2d(g, g.model.apply("QUANTIZE", [pixels], g.model.like(x, shape)))


@layer
def detection_head(g, x):
    """The scores of some layers, joined and squashed."""
    if len(x.shape) != 4 or x.dtype == np.int16 or not g.quantized(x):
        return None
    m, parts = g.model, []
    for _ in range(g.between(1, 3)):
        weights, bias, scale = weighted(g, x, (g.depth(), 1, 1, x.shape[3]), 0, x.shape[3])
        shape = (*x.shape[:3], weights.shape[0])
        out = (
            m.like(parts[0], shape)
            if parts and (x.dtype == np.int8 or g.chance(0.5))
            else g.result(shape, x.dtype, scale)
        )
        m.apply(
            "CONV_2D", [x, weights, bias], out, "Conv2D", strideH=1, strideW=1, dilationHFactor=1, dilationWFactor=1
        )
        parts.append(m.apply("RESHAPE", [out, m.constant([-1])], m.like(out, (math.prod(shape),))))
    joined = m.apply(
        "CONCATENATION", parts, m.like(parts[0], (sum(p.shape[0] for p in parts),)), "Concatenation", axis=0
    )
    return m.apply("LOGISTIC", [joined], m.tensor(joined.shape, x.dtype, 1 / 256, np.iinfo(x.dtype).min))


@layer
def global_average(g, x):
    if len(x.shape) != 4 or not g.quantized(x):
        return None
    out = g.model.like(x, (x.shape[0], 1, 1, x.shape[3]))
    options = dict(padding=VALID, strideH=1, strideW=1, fusedActivationFunction=g.activation())
    return g.model.apply(
        "AVERAGE_POOL_2D", [x], out, "Pool2D", filterHeight=x.shape[1], filterWidth=x.shape[2], **options
    )


@layer
def lstm(g, x, most_cells=20):
    if len(x.shape) != 3 or x.dtype != np.int8 or not g.quantized(x) or math.prod(x.shape) > 2000:
        return None
    return any_lstm(g, x, most_cells)


def any_lstm(g, x, most_cells, loudness=1):
    """On int8 or int16 data. `loudness` scales the recurrent weights."""
    wide = x.dtype == np.int16
    steps = 256 if wide else 1
    m, cells, time_major, zero = g.model, g.between(1, most_cells), g.chance(0.3), g.between(-5, 5) * (not wide)
    scales = [g.rng.uniform(0.5, 3) / (x.scale * steps * 1e4), g.rng.uniform(0.002, 0.01) * loudness]
    weights = [
        m.constant(g.rng.integers(-127, 128, (cells, n)), np.int8, s * g.rng.uniform(0.5, 1))
        for n, s in zip((x.shape[2], cells), scales, strict=True)
        for _ in range(4)
    ]
    biases = [
        m.constant(g.rng.integers(-9000, 9000, cells) * steps, np.int64 if wide else np.int32, x.scale * w.scale)
        for w in weights[:4]
    ]
    batch = x.shape[1 if time_major else 0]
    states = [
        m.tensor((batch, cells), x.dtype, 1 / 129 / steps, zero),
        m.tensor((batch, cells), np.int16, 2.0 ** g.between(-15, -1 if wide else -9)),
    ]
    for state in states:
        m.graph.tensors[state.index].isVariable = True
    inputs = [x, *weights, None, None, None, *biases, None, None, *states, None, None, None, None]
    options = dict(fusedActivationFunction=4, cellClip=g.pick(0.0, 0.7, 10.0), timeMajor=time_major)
    out = m.apply(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        inputs,
        m.like(states[0], (*x.shape[:2], cells)),
        "UnidirectionalSequenceLSTM",
        **options,
    )
    m.graph.operators[-1].intermediates = [m.tensor((0,), np.int16, 2.0**-12).index for _ in range(4)] + [
        m.like(out, (0,)).index
    ]
    return out


@layer
def svdf(g, x):
    if len(x.shape) != 2 or x.dtype != np.int8 or not g.quantized(x):
        return None
    m, units, rank, memory = g.model, g.between(1, 9), g.between(1, 3), g.between(1, 8)
    features = m.constant(g.rng.integers(-127, 128, (units * rank, x.shape[1])), np.int8, g.rng.uniform(0.002, 0.02))
    times = m.constant(g.rng.integers(-2000, 2000, (units * rank, memory)), np.int16, 0.0005)
    state = m.tensor((x.shape[0], units * rank * memory), np.int16, x.scale * g.rng.uniform(0.002, 0.05))
    m.graph.tensors[state.index].isVariable = True
    bias = g.pick(None, m.constant(g.rng.integers(-99999, 99999, units), np.int32, state.scale * times.scale))
    out = g.result((x.shape[0], units), np.int8, state.scale * g.rng.uniform(50, 400))
    return m.apply(
        "SVDF", [x, features, times, bias, state], out, "SVDF", version=3, rank=rank, fusedActivationFunction=1
    )
