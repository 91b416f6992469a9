"""Random float layers. Their results differ from the reference's in the last bits, so nothing exact may read them.

Weights are scaled so that values stay near 1, where the rounding errors of a sum are well within the tolerance.
"""

import math

import numpy as np
from generator import Generator, layer
from random_windows import SAME, VALID, window

FLOAT_LAYERS = []
MOST_TERMS = 800
TANH = 4
# The clamps of these reference kernels turn not-a-number into a bound.
DROP_NAN = {"RELU6", "RELU_N1_TO_1", "SVDF", "UNIDIRECTIONAL_SEQUENCE_LSTM"}


def float_layer(function):
    FLOAT_LAYERS.append(function)
    return function


def result(g, shape):
    return g.model.tensor(shape, np.float32)


def constant(g, shape, spread, form=None):
    """A float32 constant, or one that the file dequantizes from float16 or from integers."""
    m, values = g.model, np.asarray(g.rng.normal(0, spread, shape))
    dtype = form or g.pick(np.float32, np.float32, np.float32, np.float16, np.int8, np.uint8)
    if dtype == np.float32:
        return m.constant(values, dtype)
    if dtype == np.float16:
        return m.apply("DEQUANTIZE", [m.constant(values, dtype)], result(g, shape))
    axis = g.between(0, max(len(shape) - 1, 0))
    scale = spread / 40 * (g.rng.uniform(0.5, 1, shape[axis]) if len(shape) and g.chance(0.5) else 1)
    zero = 0 if dtype == np.int8 else 128
    stored = m.constant(np.clip(values * 40 / spread, -127, 127) + zero, dtype, scale, zero, axis)
    return m.apply("DEQUANTIZE", [stored], result(g, shape))


def weighted(g, shape, channels, terms):
    return constant(g, shape, 0.7 / math.sqrt(terms)), constant(g, (channels,), 0.3)


def state(g, shape):
    tensor = result(g, shape)
    g.model.graph.tensors[tensor.index].isVariable = True
    return tensor


def as_rank(g, x, rank):
    """x with its first axes joined, or with more of extent 1."""
    shape = (1,) * rank + x.shape
    shape = (math.prod(shape[: 1 - rank]), *shape[1 - rank :])
    return x if shape == x.shape else g.model.apply("RESHAPE", [x, g.model.constant(shape)], result(g, shape))


@float_layer
def conv_2d(g, x):
    x = as_rank(g, x, 4)
    options, extents, size = window(g, x, dilated=True)
    groups = g.pick(*(n for n in (1, 1, 1, 1, 2, 3) if x.shape[3] % n == 0))
    channels, depth = groups * g.depth(), x.shape[3] // groups
    if math.prod(size) * depth > MOST_TERMS:
        return x
    operands = weighted(g, (channels, *size, depth), channels, math.prod(size) * depth)
    return g.model.apply("CONV_2D", [x, *operands], result(g, (*extents, channels)), "Conv2D", **options)


@float_layer
def depthwise_conv_2d(g, x):
    x = as_rank(g, x, 4)
    options, extents, size = window(g, x, dilated=True)
    multiplier = g.pick(1, 1, 1, 2, 5) if x.shape[3] < 20 else 1
    channels = x.shape[3] * multiplier
    inputs = [x, *weighted(g, (1, *size, channels), channels, math.prod(size))]
    out = result(g, (*extents, channels))
    return g.model.apply("DEPTHWISE_CONV_2D", inputs, out, "DepthwiseConv2D", depthMultiplier=multiplier, **options)


@float_layer
def pool_2d(g, x):
    x = as_rank(g, x, 4)
    options, extents, size = window(g, x, dilated=False)
    name, out = g.pick("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"), result(g, (*extents, x.shape[3]))
    return g.model.apply(name, [x], out, "Pool2D", filterHeight=size[0], filterWidth=size[1], **options)


@float_layer
def padded_window(g, x):
    x = as_rank(g, x, 4)
    borders = [[0, 0], [g.between(0, 2), g.between(0, 2)], [g.between(0, 2), g.between(0, 2)], [0, 0]]
    padded = g.model.apply("PAD", [x, g.model.constant(borders)], result(g, np.sum(borders, 1) + x.shape))
    return g.pick(conv_2d, depthwise_conv_2d, pool_2d)(g, padded)


@float_layer
def transpose_conv(g, x):
    if len(x.shape) != 4 or math.prod(x.shape[:3]) > 200 or x.shape[3] > 48:
        return x
    size, stride = [g.between(1, 5) for _ in range(2)], [g.pick(1, 2, 2, 3) for _ in range(2)]
    padding, channels = g.pick(SAME, VALID), g.between(1, 40)
    extents = [
        (n - 1) * s + (k if padding == VALID else 1) + g.between(0, s - 1)
        for n, s, k in zip(x.shape[1:3], stride, size, strict=True)
    ]
    weights, bias = weighted(g, (channels, *size, x.shape[3]), channels, math.prod(size) * x.shape[3])
    shape = (x.shape[0], *extents, channels)
    inputs = [g.model.constant(shape), weights, x, *g.pick([bias], [bias], [])]
    options = dict(padding=padding, strideH=stride[0], strideW=stride[1], fusedActivationFunction=g.activation())
    return g.model.apply("TRANSPOSE_CONV", inputs, result(g, shape), "TransposeConv", **options)


@float_layer
def fully_connected(g, x):
    keep = g.chance(0.5)
    length = x.shape[-1] if keep or math.prod(x.shape) > MOST_TERMS else math.prod(x.shape)
    channels = g.depth()
    weights, bias = weighted(g, (channels, length), channels, length)
    out = result(g, (*x.shape[:-1], channels) if keep else (math.prod(x.shape) // length, channels))
    options = dict(keepNumDims=keep, fusedActivationFunction=g.activation())
    return g.model.apply("FULLY_CONNECTED", [x, weights, g.pick(bias, bias, None)], out, "FullyConnected", **options)


@float_layer
def batch_matmul(g, x):
    if not 2 <= len(x.shape) <= 5 or math.prod(x.shape) > 4000:
        return x
    m, adj_x, adj_y, columns = g.model, g.chance(0.3), g.chance(0.3), g.between(1, 40)
    rows, depth = x.shape[:-3:-1] if adj_x else x.shape[-2:]
    if depth > MOST_TERMS:
        return x
    # The reference kernel mixes up the batches when it both transposes and broadcasts.
    batches = x.shape[:-2] if adj_x else [g.pick(1, n) for n in x.shape[:-2]]
    shape, spread = (*batches, *((columns, depth) if adj_y else (depth, columns))), 0.7 / math.sqrt(depth)
    y = constant(g, shape, spread) if g.chance(0.5) else scaled(g, m.input(shape, np.float32), spread / 3)
    out = result(g, (*x.shape[:-2], rows, columns))
    return m.apply("BATCH_MATMUL", [x, y], out, "BatchMatMul", adjX=adj_x, adjY=adj_y)


@float_layer
def lstm(g, x):
    x = as_rank(g, x, 3)
    if math.prod(x.shape[:2]) > 300:
        return x
    cells, time_major, form = g.between(1, 40), g.chance(0.3), g.pick(np.float32, np.float16)
    weights = [constant(g, (cells, n), 1 / math.sqrt(n), form) for n in (x.shape[2], cells) for _ in range(4)]
    biases = [constant(g, (cells,), 0.5, form) for _ in range(4)]
    states = [state(g, (x.shape[1 if time_major else 0], cells)) for _ in range(2)]
    inputs = [x, *weights, None, None, None, *biases, None, None, *states, None, None, None, None]
    options = dict(fusedActivationFunction=TANH, cellClip=g.pick(0.0, 0.7, 10.0), timeMajor=time_major)
    out = result(g, (*x.shape[:2], cells))
    return g.model.apply("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, out, "UnidirectionalSequenceLSTM", **options)


@float_layer
def svdf(g, x):
    x = as_rank(g, x, 2)
    units, rank, memory = g.between(1, 9), g.between(1, 3), g.between(1, 20)
    features, bias = weighted(g, (units * rank, x.shape[1]), units, x.shape[1])
    times, history = constant(g, (units * rank, memory), 0.5), state(g, (x.shape[0], units * rank * memory))
    inputs, out = [x, features, times, g.pick(bias, None), history], result(g, (x.shape[0], units))
    return g.model.apply("SVDF", inputs, out, "SVDF", rank=rank, fusedActivationFunction=g.activation())


@float_layer
def pairwise(g, x):
    name = g.pick("Add", "Add", "Sub", "Mul", "MAXIMUM", "MINIMUM", "PRELU")
    earlier = [t for t in g.made if (t.shape, t.dtype) == (x.shape, np.float32)] if isinstance(g, FloatGraph) else []
    shape = [g.pick(1, n) for n in x.shape[g.between(0, len(x.shape) - 1) :]]
    other = g.pick(*earlier) if earlier and name != "Mul" and g.chance(0.5) else constant(g, shape, 0.5)
    options = {} if name.isupper() else dict(options=name, fusedActivationFunction=g.activation())
    return g.model.apply(name.upper(), [x, other], result(g, x.shape), **options)


@float_layer
def function(g, x):
    name = g.pick("RELU", "RELU6", "RELU_N1_TO_1", "LEAKY_RELU", "TANH", "LOGISTIC", "HARD_SWISH", "SOFTMAX")
    options = {"SOFTMAX": dict(options="Softmax", beta=0.7), "LEAKY_RELU": dict(options="LeakyRelu", alpha=0.2)}
    return g.model.apply(name, [x], result(g, x.shape), **options.get(name, {}))


@float_layer
def mean(g, x):
    axes = sorted({g.between(0, len(x.shape) - 1) for _ in range(2)})
    out = result(g, [1 if axis in axes else n for axis, n in enumerate(x.shape)])
    return g.model.apply("MEAN", [x, g.model.constant(axes)], out, "Reducer", keepDims=True)


def scaled(g, x, factor):
    return g.model.apply("MUL", [x, g.model.constant([factor], np.float32)], result(g, x.shape), "Mul")


@layer
def float_branch(g, x):
    """One float layer in a quantized graph. Its result is an output."""
    if not g.quantized(x) or not 0 < len(x.shape) <= 4 or math.prod(x.shape) > 10_000:
        return None
    real = g.model.apply("DEQUANTIZE", [x], result(g, x.shape))
    g.finished.append(g.pick(*FLOAT_LAYERS)(g, scaled(g, real, 1 / (x.scale * np.iinfo(x.dtype).max))))
    return None


class FloatGraph(Generator):
    """A graph that has only float layers."""

    def values(self, shape, dtype):
        """Now and then one value is not a number, which must reach the same outputs as in the reference."""
        values = super().values(shape, dtype)
        if self.chance(0.3) and DROP_NAN.isdisjoint(self.model.names):
            values.flat[self.between(0, values.size - 1)] = np.nan
        return values

    def build(self, only=None, layers=None):
        shape = (self.pick(1, 1, 1, 2), self.pick(1, self.between(1, 9), 24), self.between(1, 20), self.depth())
        self.made.append(scaled(self, self.model.input(shape, np.float32), 0.25))
        choices = [f for f in FLOAT_LAYERS if f.__name__ == only] or FLOAT_LAYERS + [conv_2d, depthwise_conv_2d] * 2
        for _ in range(layers or self.pick(1, 2, 3, 6)):
            if math.prod(self.made[-1].shape) < 30_000:
                self.made.append(self.pick(*choices)(self, self.made[-1]))
        self.model.outputs = self.made[-1:]
        return self.model
