"""Compares npuq with TOSA's reference model on seeded random graphs:  random_tosa.py FIRST_SEED COUNT [LAYER]

A layer takes the generator and an int8 or int16 tensor, and returns its output, or None if it cannot.
"""

import math

import numpy as np
import tosa_serializer as ts
from generator import Dice
from harness import NPUS, U85S, run
from random_models import difference, main
from tflite_model import flatten
from tosa_model import BOOL, DOUBLE, INT8, INT16, INT32, INT48, PROPAGATE, SINGLE, STORAGE, Model, reference

LAYERS = []
NARROW = (INT8, INT16)


def layer(function):
    LAYERS.append(function)
    return function


def largest(dtype):
    return int(np.iinfo(STORAGE[dtype]).max)


class Generator(Dice):
    def __init__(self, seed):
        super().__init__(seed)
        self.model, self.made, self.finished = Model(), [], []

    def values(self, shape, dtype):
        if dtype == BOOL:
            return np.asarray(self.rng.random(shape) < 0.5)
        return np.asarray(self.rng.integers(-largest(dtype) - 1, largest(dtype) + 1, shape), STORAGE[dtype])

    def zero(self, dtype):
        return self.pick(0, -128, self.between(-128, 127)) if dtype == INT8 else 0

    def zero_point(self, dtype):
        return self.model.constant([self.zero(dtype)], dtype)

    def operand(self, shape, dtype):
        """An earlier result, a constant or a new input."""
        earlier = [t for t in self.made if (t.shape, t.dtype) == (tuple(shape), dtype)]
        if earlier and self.chance(0.6):
            return self.pick(*earlier)
        return (
            self.model.constant(self.values(shape, dtype), dtype)
            if self.chance(0.4)
            else self.model.input(shape, dtype)
        )

    def pair(self, x):
        """x and another operand that broadcasts to it, in either order."""
        other = self.operand([self.pick(1, n) for n in x.shape] if self.chance(0.4) else x.shape, x.dtype)
        return self.pick((x, other), (other, x))

    def rescale(self, x, dtype, factor, per_channel=False, mode=None, most=0):
        """By about `factor`. `most` bounds the input, since TOSA needs it to be below half of two to the shift."""
        mode = mode or self.pick(SINGLE, SINGLE, DOUBLE)
        scale32 = x.dtype != INT48 and (mode == DOUBLE or self.chance(0.9))
        bits = (31 if scale32 else 15) - self.pick(0, 0, 0, 0, 1, 5)
        count = x.shape[-1] if per_channel else 1
        fractions, exponents = np.frexp(factor * (self.rng.uniform(0.4, 1, count) if per_channel else np.ones(1)))
        shifts = np.clip(bits - exponents, max(int(most).bit_length() + 1, 2), 62)
        zeros = (self.zero(x.dtype), self.zero(dtype))
        return self.model.rescale(
            x, dtype, np.floor(fractions * 2**bits), shifts, zeros, mode if scale32 else SINGLE, scale32
        )

    def widen(self, x, factor=1.0, mode=None):
        value, exponent = math.frexp(factor)
        zeros = (self.zero(x.dtype), 0)
        return self.model.rescale(
            x, INT32, [int(value * 2**31)], [31 - exponent], zeros, mode or self.pick(SINGLE, DOUBLE)
        )

    def narrow(self, x, dtype, spread, per_channel=False):
        """Brings values of about `spread` into a type. Sometimes int32 also leaves the graph as it is."""
        if self.chance(0.06) and x.dtype == INT32:
            self.finished.append(x)
        if self.chance(0.1) and x.dtype == INT32:
            x = self.model.reshape(x, self.pick((math.prod(x.shape[:-1]), x.shape[-1]), (math.prod(x.shape), 1)))
        dtype = self.pick(*NARROW) if self.chance(0.1) else dtype
        factor = largest(dtype) / spread * self.rng.uniform(0.2, 1.5)
        y = self.rescale(
            x,
            dtype,
            factor,
            per_channel and self.chance(0.7),
            most=min(spread * 64, 2**47 if x.dtype == INT48 else 2**31),
        )
        return clamp(self, y) if self.chance(0.3) else y

    def build(self, only=None, layers=None):
        image = (
            self.pick(1, 1, 1, 2),
            self.pick(1, self.between(1, 9), self.between(1, 30)),
            self.between(1, 20),
            self.depth(),
        )
        shape = image if self.chance(0.7) else [self.between(1, 7) for _ in range(self.between(1, 5))]
        self.made.append(self.model.input(shape, self.pick(INT8, INT8, INT8, INT16)))
        read, wanted = set(), layers or self.pick(1, 1, 2, 3, 6)
        for _ in range(200):
            x = self.made[-1] if self.chance(0.8) else self.pick(*self.made)
            choices = [f for f in LAYERS if f.__name__ == only and self.chance(0.8)] or LAYERS
            if (math.prod(x.shape) < 30_000 or len(self.made) == 1) and (out := self.pick(*choices)(self, x)):
                self.made.append(out)
                read.add(x)
            if len(self.made) > wanted:
                break
        return self.model.bytes([t for t in self.made[1:] if t not in read or self.chance(0.1)] + self.finished)


def slide(g, size, dilates):
    """The kernel, stride, dilation, padding and output along one axis. TOSA needs the last window to end exactly."""
    while True:
        kernel, stride = g.pick(1, 1, 2, 3, 3, 5), g.pick(1, 1, 1, 2, 2, 3, 4)
        dilation = g.pick(1, 1, 1, 2, 3) if dilates else 1
        span = (kernel - 1) * dilation + 1
        most = span + 1 if dilates and g.chance(0.1) else span - 1
        pad = [g.pick(0, g.between(0, most)) for _ in range(2)]
        if (room := size + sum(pad) - span) >= 0 and room % stride == 0:
            return kernel, stride, dilation, pad, room // stride + 1


def weighted(g, name, x, weights, shape, *attributes):
    sums = INT48 if x.dtype == INT16 else INT32
    size = g.pick(3, 30, 100)
    spread = size * largest(x.dtype) * math.sqrt(math.prod(weights) / shape[-1])
    zero = g.between(-20, 20) if g.chance(0.15) else 0
    inputs = [
        x,
        g.model.constant(np.clip(g.rng.normal(zero, size, weights), -127, 127), INT8),
        g.model.constant(g.rng.normal(0, spread / 4, g.pick(shape[-1], shape[-1], 1)), sums),
        g.zero_point(x.dtype),
        g.model.constant([zero], INT8),
    ]
    return g.model.apply(name, inputs, shape, sums, *attributes, False, sums), spread


def convolution_sums(g, x, kind):
    axes = [slide(g, size, True) for size in x.shape[1:-1]]
    kernel, stride, dilation, pad, out = (list(column) for column in zip(*axes, strict=True))
    channels = x.shape[-1] * g.pick(1, 1, 1, 2) if kind == "DEPTHWISE_CONV2D" else g.depth()
    weights = (*kernel, x.shape[-1], channels // x.shape[-1]) if kind[0] == "D" else (channels, *kernel, x.shape[-1])
    return weighted(g, kind, x, weights, (x.shape[0], *out, channels), sum(pad, []), stride, dilation)


@layer
def convolution(g, x):
    if len(x.shape) not in (4, 5):
        return None
    sums, spread = convolution_sums(g, x, "CONV3D" if len(x.shape) == 5 else g.pick("CONV2D", "DEPTHWISE_CONV2D"))
    return g.narrow(sums, x.dtype, spread, True)


@layer
def padded_line(g, x):
    """As PyTorch's causal Conv1d arrives."""
    if len(x.shape) != 3:
        return None
    before, after = g.between(0, 4), g.pick(0, 1)
    length, value = x.shape[1] + before + after, g.zero_point(x.dtype)
    padded = g.model.apply(
        "PAD", [x, g.model.shape([0, 0, before, after, 0, 0]), value], (x.shape[0], length, x.shape[2]), x.dtype
    )
    return convolution(g, g.model.reshape(padded, (x.shape[0], 1, length, x.shape[2])))


@layer
def residual(g, x):
    """Sums that are added in int32, as those of 16-bit models are."""
    if len(x.shape) != 4:
        return None
    sums, spread = convolution_sums(g, x, "CONV2D")
    first = g.rescale(sums, INT32, 2**20 / spread / 16, True, most=spread * 64 if x.dtype == INT16 else 2**31)
    second = g.widen(g.operand(sums.shape, x.dtype), g.rng.uniform(0.3, 1) * 2**16 / largest(x.dtype))
    return g.narrow(g.model.apply("ADD", [first, second], sums.shape, INT32), x.dtype, 2**17)


@layer
def transposed_convolution(g, x):
    if len(x.shape) != 4 or math.prod(x.shape[:3]) > 200:
        return None
    kernel, stride = [g.between(1, 4) for _ in range(2)], [g.pick(1, 2, 2, 3) for _ in range(2)]
    pad = [g.pick(0, g.between(1 - kernel[i // 2], 3)) for i in range(4)]
    out = [(x.shape[1 + i] - 1) * stride[i] + kernel[i] + pad[2 * i] + pad[2 * i + 1] for i in range(2)]
    if min(out) < 1:
        return None
    channels = g.depth()
    sums, spread = weighted(
        g, "TRANSPOSE_CONV2D", x, (channels, *kernel, x.shape[3]), (x.shape[0], *out, channels), pad, stride
    )
    return g.narrow(sums, x.dtype, spread, True)


@layer
def pool(g, x):
    if len(x.shape) != 4:
        return None
    axes = [(size, 1, 1, [0, 0], 1) if g.chance(0.2) else slide(g, size, False) for size in x.shape[1:3]]
    kernel, stride, _, pad, out = (list(column) for column in zip(*axes, strict=True))
    shape, window = (x.shape[0], *out, x.shape[3]), (kernel, stride, sum(pad, []))
    if g.chance(0.4):
        return g.model.apply("MAX_POOL2D", [x], shape, x.dtype, *window, PROPAGATE)
    return g.model.apply(
        "AVG_POOL2D", [x, g.zero_point(x.dtype), g.zero_point(x.dtype)], shape, x.dtype, *window, INT32
    )


@layer
def add(g, x):
    headroom = 20 if x.dtype == INT8 else 15
    top = 2.0 ** g.pick(headroom - 1, headroom - 1, headroom - 1, 11)

    def smaller(y):
        if g.chance(0.6):
            return g.widen(y, top * g.pick(1, 0.25, g.rng.uniform(0.01, 1)))
        if y.dtype == INT8:
            shifted = g.widen(y, 2.0**headroom)
        else:
            by = g.model.constant(np.full([1] * len(y.shape), headroom), INT32)
            shifted = g.model.apply(
                "LOGICAL_LEFT_SHIFT", [g.model.apply("CAST", [y], y.shape, INT32), by], y.shape, INT32
            )
        return g.rescale(shifted, INT32, top / 2**headroom * g.rng.uniform(0.01, 1), most=2**30)

    a, b = g.pair(x)
    terms = [g.widen(a, top), smaller(b)] if g.chance(0.5) else [smaller(a), g.widen(b, top)]
    return g.narrow(g.model.apply(g.pick("ADD", "SUB"), terms, x.shape, INT32), x.dtype, 2 * top * largest(x.dtype))


@layer
def multiply(g, x):
    factors, shift = g.pair(x), 0
    if g.chance(0.8):
        factors, shift = [g.widen(y) for y in factors], g.pick(0, 0, 0, 3)
    product = g.model.apply("MUL", [*factors, g.model.constant([shift], INT8)], x.shape, INT32)
    return g.narrow(product, x.dtype, largest(x.dtype) ** 2 >> shift)


@layer
def matmul(g, x):
    if len(x.shape) != 3:
        return None
    y = g.operand((x.shape[0], x.shape[2], g.between(1, 20)), x.dtype)
    inputs = [x, y, g.zero_point(x.dtype), g.zero_point(x.dtype)]
    sums = g.model.apply("MATMUL", inputs, (*x.shape[:2], y.shape[2]), INT48 if x.dtype == INT16 else INT32)
    return g.narrow(sums, x.dtype, largest(x.dtype) ** 2 * math.sqrt(x.shape[2]))


def reduced(g, name, x, *more):
    axis = g.between(0, len(x.shape) - 1)
    return g.model.apply(name, [x], [1 if i == axis else n for i, n in enumerate(x.shape)], x.dtype, axis, *more)


@layer
def reduce(g, x):
    if g.chance(0.3):
        return reduced(g, g.pick("REDUCE_MAX", "REDUCE_MIN"), x, PROPAGATE)
    total = reduced(g, "REDUCE_SUM", g.widen(x, g.pick(1, 1, 1, 0.7)))
    total = reduced(g, "REDUCE_SUM", total) if g.chance(0.5) else total
    return g.narrow(total, x.dtype, largest(x.dtype) * math.prod(x.shape) / math.prod(total.shape))


@layer
def arg_max(g, x):
    if len(x.shape) < 2:
        return None
    axis = g.between(0, len(x.shape) - 1)
    index = g.model.apply("ARGMAX", [x], x.shape[:axis] + x.shape[axis + 1 :], INT32, axis, PROPAGATE)
    return g.model.apply("CAST", [index], index.shape, x.dtype)


@layer
def clamp(g, x):
    low, high = (list(bound.tobytes()) for bound in np.sort(g.values(2, x.dtype)))
    return g.model.apply("CLAMP", [x], x.shape, x.dtype, low, high, PROPAGATE)


@layer
def table(g, x):
    if x.dtype == INT8:
        return g.model.apply("TABLE", [x, g.model.constant(g.values(256, INT8), INT8)], x.shape, INT8)
    fine = g.model.apply("TABLE", [x, g.model.constant(g.values(513, INT16) // 2, INT16)], x.shape, INT32)
    return g.model.rescale(fine, INT16, [1 << 30], [37]) if g.chance(0.7) else g.narrow(fine, INT16, 2**21)


@layer
def rescale(g, x):
    dtype = g.pick(x.dtype, *NARROW)
    factor = g.pick(1, g.rng.uniform(0.1, 3)) * (largest(dtype) + 1) / (largest(x.dtype) + 1)
    if g.chance(0.8):
        return g.rescale(x, dtype, factor, g.chance(0.2), most=2 * largest(x.dtype))
    unsigned, (value, exponent) = g.pick((True, False), (False, True)), math.frexp(factor)
    zeros = [g.zero(t) if t == INT8 else g.pick(0, -32768) * u for t, u in zip((x.dtype, dtype), unsigned, strict=True)]
    result = g.model.rescale(x, dtype, [int(value * 2**31)], [31 - exponent], zeros, unsigned=unsigned)
    if not unsigned[1]:
        return result
    g.finished.append(result)  # the reference model would not wrap it for an operator that reads it as signed
    return None


@layer
def leaky_relu(g, x):
    sides = [g.widen(x, g.rng.uniform(0.05, 2)), g.widen(g.pick(x, x, g.pair(x)[0]), g.rng.uniform(0.5, 2))]
    return g.narrow(
        g.model.apply(g.pick("MAXIMUM", "MINIMUM"), sides, x.shape, INT32, PROPAGATE), x.dtype, largest(x.dtype)
    )


@layer
def bits(g, x):
    y = g.widen(x, 1000.3) if g.chance(0.4) else x
    name = g.pick(
        "BITWISE_AND",
        "BITWISE_OR",
        "BITWISE_XOR",
        "BITWISE_NOT",
        "NEGATE",
        "SHIFT",
        *["ABS", "CLZ", "INTDIV"] * (y is not x),
    )
    others, attributes = [], []
    if name == "SHIFT":
        name = g.pick("LOGICAL_LEFT_SHIFT", "LOGICAL_RIGHT_SHIFT", "ARITHMETIC_RIGHT_SHIFT")
        shape = g.pick(x.shape, [1] * len(x.shape))
        others = [g.model.constant(g.rng.integers(0, largest(y.dtype).bit_length() + 1, shape), y.dtype)]
        attributes = [g.chance(0.5)] if name[0] == "A" else []
    elif name == "NEGATE":
        others = [g.zero_point(y.dtype), g.zero_point(y.dtype)]
    elif name == "INTDIV":
        others = [g.model.constant(g.rng.integers(1, 3000, x.shape) * g.pick(1, -1), INT32)]
    elif name not in ("BITWISE_NOT", "ABS", "CLZ"):
        others = [g.operand(x.shape, y.dtype)]
    result = g.model.apply(name, [y, *others], x.shape, y.dtype, *attributes)
    return result if y is x else g.model.apply("CAST", [result], x.shape, x.dtype)


@layer
def select(g, x):
    def condition():
        return g.model.apply(
            g.pick("EQUAL", "GREATER", "GREATER_EQUAL"), [g.widen(y, 0.1) for y in g.pair(x)], x.shape, BOOL
        )

    holds = condition()
    if g.chance(0.5):
        holds = g.model.apply(g.pick("LOGICAL_AND", "LOGICAL_OR", "LOGICAL_XOR"), [holds, condition()], x.shape, BOOL)
    if g.chance(0.3):
        holds = g.model.apply("LOGICAL_NOT", [holds], x.shape, BOOL)
    if g.chance(0.3):
        holds = reduced(g, g.pick("REDUCE_ALL", "REDUCE_ANY"), holds)
    if g.chance(0.2):
        return g.model.apply("CAST", [holds], holds.shape, x.dtype)
    return g.model.apply("SELECT", [holds, *g.pair(x)], x.shape, x.dtype)


@layer
def resize(g, x):
    if len(x.shape) != 4 or math.prod(x.shape) > 2000:
        return None
    scale, offset, border, out = [], [], [], []
    for size in x.shape[1:3]:
        unit, step = g.pick((4, 2), (2, 1), (1, 1), (3, 2), (2, 3), (6, 2))
        offset.append(g.between(-unit, unit - 1) if size > 1 else 0)
        last = g.between(0, unit - 1)
        out.append(((size - 1) * unit - offset[-1] + last) // step + 1)
        border.append((out[-1] - 1) * step + offset[-1] - (size - 1) * unit)
        scale += [unit, step]
    inputs, shape = [x, *map(g.model.shape, (scale, offset, border))], (x.shape[0], *out, x.shape[3])
    if g.chance(0.5):
        return g.model.apply("RESIZE", inputs, shape, x.dtype, ts.ResizeMode.NEAREST)
    sums = g.model.apply("RESIZE", inputs, shape, INT48 if x.dtype == INT16 else INT32, ts.ResizeMode.BILINEAR)
    return g.narrow(sums, x.dtype, largest(x.dtype) * scale[0] * scale[2])


@layer
def index(g, x):
    if len(x.shape) != 3:
        return None
    batches, rows, depth = x.shape
    count = g.between(1, rows)
    indices = g.model.constant([g.rng.permutation(rows)[:count] for _ in range(batches)], INT32)
    if g.chance(0.5):
        return g.model.apply("GATHER", [x, indices], (batches, count, depth), x.dtype)
    return g.model.apply("SCATTER", [x, indices, g.operand((batches, count, depth), x.dtype)], x.shape, x.dtype)


@layer
def move(g, x):
    shape, m = np.array(x.shape), g.model
    axis = g.between(0, len(shape) - 1)
    match g.pick("RESHAPE", "RESHAPE", "TRANSPOSE", "SLICE", "PAD", "TILE", "REVERSE", "CONCAT", "IDENTITY"):
        case "RESHAPE":
            inner = (math.prod(x.shape[1:-1]), x.shape[-1] if len(shape) > 1 else 1)
            return m.reshape(x, g.pick((x.shape[0], *inner), (1, x.shape[0], *inner), (math.prod(x.shape),)))
        case "TRANSPOSE":
            order = g.rng.permutation(len(shape))
            return m.apply("TRANSPOSE", [x], shape[order], x.dtype, order.tolist())
        case "SLICE":
            size = [g.pick(n, g.between(1, n)) for n in x.shape]
            start = [g.between(0, n) for n in shape - size]
            return m.apply("SLICE", [x, m.shape(start), m.shape(size)], size, x.dtype)
        case "PAD":
            pad = np.array([[g.pick(0, 0, 1, 2) for _ in range(2)] for _ in shape])
            value = g.pick(g.zero_point(x.dtype), m.constant(g.values(1, x.dtype), x.dtype))
            return m.apply("PAD", [x, m.shape(pad.ravel()), value], shape + pad.sum(1), x.dtype)
        case "TILE":
            multiples = [g.pick(1, 1, 2) for _ in shape]
            return m.apply("TILE", [x, m.shape(multiples)], shape * multiples, x.dtype)
        case "REVERSE":
            return m.apply("REVERSE", [x], shape, x.dtype, axis)
        case "CONCAT":
            parts = [x, g.operand(x.shape, x.dtype)]
            shape[axis] *= 2
            return m.apply("CONCAT", parts, shape, x.dtype, axis)
    return m.apply("IDENTITY", [x], shape, x.dtype)


def case(seed, only=None):
    """A generator, its file, two runs of inputs, and their outputs. Where TOSA leaves those open, it tries again."""
    for attempt in range(20):
        g = Generator([seed, attempt])
        data = g.build(only)
        runs = [[g.values(t.shape, t.dtype) for t in g.model.inputs] for _ in range(2)]
        if wanted := reference(data, runs):
            return g, data, runs, wanted
    raise ValueError(f"no graph of seed {seed} has a result")


def compare(seed, only=None):
    """What went wrong on the CPU and on one NPU of each generation; empty if nothing did."""
    g, data, runs, wanted = case(seed, only)
    faults = []
    for target in (targets[seed % len(targets)] for targets in (["cpu"], NPUS, U85S)):
        flags = ["--target", target, "--allow-cpu", "--optimise", g.pick("speed", "size")]
        result = run(data, *flags, data=flatten(runs))
        if fault := (f"exit {result.status}: {result.error}" if result.status else difference(wanted, result.output)):
            faults.append(f"seed {seed} ({' '.join(g.model.names)}), {' '.join(flags)}: {fault.strip()}")
    return faults


if __name__ == "__main__":
    main(compare)
