"""Random graphs around the rarer types and forms:  random_forms.py FIRST_SEED COUNT [FORM]

Each form names its oracle, since only TFLite Micro has some of them."""

import math

import numpy as np
import random_windows as windows
from generator import Generator
from harness import NPUS, U85S, run
from random_models import difference, main
from tflite_micro.python.tflite_micro import runtime
from tflite_model import flatten, reference, schema

FORMS = {}
WEIGHTED = (windows.conv_2d, windows.depthwise_conv_2d, windows.fully_connected, windows.transpose_conv)
# The NPUs have no exact form of the first two. The others can have a window or an int32 zero point that they refuse.
MAY_NEED_THE_CPU = [
    "svdf_int8_state",
    "lstm_int8",
    "through_int32",
    "int4_weights",
    "int4_weights_as_int8",
    "weight_zero_point",
]


def micro(model, runs):
    """Like `reference`, on TFLite Micro."""
    interpreter = runtime.Interpreter.from_bytes(model, arena_size=1 << 24)
    outputs = schema.Model.GetRootAs(model).Subgraphs(0).OutputsLength()
    results = []
    for arrays in runs:
        for index, array in enumerate(arrays):
            interpreter.set_input(array, index)
        interpreter.invoke()
        results.append([np.array(interpreter.get_output(index)) for index in range(outputs)])
    return results


def form(oracle):
    """A form adds its operator, and returns the result. It may set `g.disguise`, which then changes the file that npuq
    gets into another with the same meaning."""

    def register(function):
        FORMS[function.__name__] = function, oracle
        return function

    return register


def source(g, shape, dtype):
    """An input, or a pool of one."""
    x = g.model.input(shape, dtype, g.scale() / (256 if dtype == np.int16 else 1), g.zero(dtype))
    if len(shape) != 4 or dtype == np.uint8 or g.chance(0.6):
        return x
    window = dict(filterHeight=2, filterWidth=2, strideH=1, strideW=1)
    return g.model.apply("MAX_POOL_2D", [x], g.model.like(x, shape), "Pool2D", **window)


def image(g, dtype):
    return source(g, (g.pick(1, 1, 2), g.between(1, 9), g.between(1, 12), g.depth()), dtype)


def last_weights(g):
    """The entry of the last operator's weights, their buffer, and their values."""
    entry = g.model.graph.tensors[g.model.graph.operators[-1].inputs[1]]
    buffer = g.model.root.buffers[entry.buffer]
    return entry, buffer, buffer.data.view(np.int8).astype(int)


def pack_int4(values):
    nibbles = np.append(values, [0] * (len(values) % 2)).astype(np.uint8) & 15
    return nibbles[::2] | nibbles[1::2] << 4


def narrow_weights(g):
    """Makes the weights of the last operator fit in four bits. Returns the function that packs them."""
    entry, buffer, values = last_weights(g)
    values = np.clip(np.round(values / 8), -8, 7)
    buffer.data = values.astype(np.int8).view(np.uint8)

    def pack():
        entry.type, buffer.data = schema.TensorType.INT4, pack_int4(values.astype(int))

    return pack


@form(micro)
def int4_weights(g):
    x = source(g, (1, g.between(1, 9), g.between(1, 12), g.pick(1, 5, 7, 17, 35)), np.int8)  # no groups
    out = g.pick(windows.conv_2d, windows.depthwise_conv_2d)(g, x)
    narrow_weights(g)()
    return out


@form(reference)
def int4_weights_as_int8(g):
    out = g.pick(*WEIGHTED)(g, image(g, g.pick(np.int8, np.int8, np.int16)))
    g.disguise = narrow_weights(g)
    return out


def with_one_scale(g, layer, dtype):
    """Adds a layer whose weights have one scale. None if it came out with several."""
    out = layer(g, image(g, dtype))
    return out if len(last_weights(g)[0].quantization.scale) == 1 else None


@form(reference)
def dense_weight_zero_point(g):
    if out := with_one_scale(g, windows.fully_connected, g.pick(np.int8, np.int8, np.int16)):
        entry, buffer, values = last_weights(g)
        zero = g.pick(-128, 127, g.between(-9, 9), g.between(-128, 127))
        entry.quantization.zeroPoint = [zero]
        buffer.data = (values + zero).astype(np.int8).view(np.uint8)  # those that wrap are far from the zero point
        if g.chance(0.2):
            entry.quantization.zeroPoint = [g.between(-8, 7)]
            g.disguise = narrow_weights(g)
    return out


@form(reference)
def weight_zero_point(g):
    """TFLite's convolutions ignore it, so they get the weights less their zero point."""
    if out := with_one_scale(g, g.pick(*WEIGHTED), g.pick(np.int8, np.int8, np.int16)):
        entry, buffer, values = last_weights(g)
        zero = g.between(-100, 100)
        stored = np.clip(values + zero, -128, 127)
        buffer.data = (stored - zero).astype(np.int8).view(np.uint8)

        def disguise():
            entry.quantization.zeroPoint, buffer.data = [zero], stored.astype(np.int8).view(np.uint8)

        g.disguise = disguise
    return out


@form(micro)
def through_int32(g):
    m, x = g.model, image(g, g.pick(np.int8, np.int16))
    gain = g.pick(1, 256, 10 ** g.rng.uniform(-2, 4))
    wide = m.apply("QUANTIZE", [x], m.tensor(x.shape, np.int32, x.scale / gain, g.pick(0, 0, g.between(-9999, 9999))))
    g.finished += [wide] * g.chance(0.6)
    dtype = g.pick(np.int8, np.int16)
    scale = x.scale * np.iinfo(x.dtype).max / np.iinfo(dtype).max * g.pick(1, g.rng.uniform(0.3, 2))
    zero = g.zero(dtype) if dtype == np.int8 else g.pick(0, 0, -32768)
    return m.apply("QUANTIZE", [wide], m.tensor(x.shape, dtype, scale, zero))


def quotient(g, dtype):
    """The factor is at least 64, below which TFLite can shift by more than 31 bits."""
    m, x = g.model, image(g, dtype)
    shape = g.pick((1,), x.shape[-1:], (*x.shape[:-1], 1), x.shape)
    zero, values = g.zero(dtype), g.values(shape, dtype)
    divisor = m.constant(np.where(values == zero, values ^ 1, values), dtype, g.scale(), zero)
    out = g.result(x.shape, dtype, x.scale / divisor.scale / g.pick(128, g.rng.uniform(65, 300)))
    return m.apply("DIV", [x, divisor], out, "Div", fusedActivationFunction=g.activation())


@form(micro)
def div_int8(g):
    return quotient(g, np.int8)


@form(reference)
def div_uint8(g):
    return quotient(g, np.uint8)


@form(micro)
def svdf_int8_state(g):
    """TFLite Micro wraps a state that its zero point takes out of range, so only one without that saturates."""
    m, units, rank, memory, depth = g.model, g.between(1, 9), g.between(1, 3), g.between(1, 8), g.depth()
    x = source(g, (g.between(1, 2), depth), np.int8)
    values, zero = g.rng.integers(-127, 128, (units * rank, depth)), g.pick(0, g.between(-60, 60))
    features = m.constant(values, np.int8, 0.01)
    times = m.constant(g.rng.integers(-127, 128, (units * rank, memory)), np.int8, 0.01)
    largest_sum = 255 * np.abs(values).sum(1).max() + 1
    scale = x.scale * features.scale * largest_sum / (60 if zero else 2000)
    state = m.tensor((x.shape[0], units * rank * memory), np.int8, scale, zero)
    m.graph.tensors[state.index].isVariable = True
    bias = m.constant(g.rng.integers(-999, 999, units), np.int32, state.scale * times.scale)
    out = g.result((x.shape[0], units), np.int8, state.scale * g.rng.uniform(0.2, 4))
    return m.apply("SVDF", [x, features, times, bias, state], out, "SVDF", rank=rank, fusedActivationFunction=1)


def sequence(g, dtype):
    return source(g, (g.between(1, 4), g.between(1, 4), g.depth()), dtype)


@form(micro)
def lstm_int16(g):
    return windows.any_lstm(g, sequence(g, np.int16), g.pick(20, 70), loudness=g.pick(1, 1, 10))


@form(reference)
def lstm_int8(g):
    return windows.any_lstm(g, sequence(g, np.int8), g.pick(20, 70), loudness=g.pick(1, 1, 10))


def transposed(g, dtype, constant_shape):
    x = source(g, (g.pick(1, 1, 2), g.between(1, 6), g.between(1, 9), g.depth()), dtype)
    size, stride = [g.between(1, 6) for _ in range(2)], [g.pick(1, 2, 2, 3, 4) for _ in range(2)]
    padding, channels = g.pick(windows.SAME, windows.VALID), g.depth()
    extents = [
        g.between(k if padding == windows.VALID else 1, (n + 2) * s + k)
        for n, s, k in zip(x.shape[1:3], stride, size, strict=True)
    ]
    weights, bias, scale = windows.weighted(g, x, (channels, *size, x.shape[3]), 0, math.prod(size) * x.shape[3] / 4)
    shape = (x.shape[0], *extents, channels)
    inputs = [g.model.constant(shape) if constant_shape else g.model.input((4,), np.int32), weights, x, bias]
    options = dict(padding=padding, strideH=stride[0], strideW=stride[1], fusedActivationFunction=g.activation())
    return g.model.apply("TRANSPOSE_CONV", inputs, g.result(shape, dtype, scale), "TransposeConv", **options)


@form(reference)
def transpose_conv_of_any_size(g):
    return transposed(g, g.pick(np.int8, np.uint8, np.int16), constant_shape=True)


@form(micro)
def transpose_conv_with_computed_shape(g):
    return transposed(g, g.pick(np.int8, np.int16), constant_shape=False)


def case(seed, only=None):
    """The name of a form, a file with it, inputs for some runs, and the right outputs."""
    name = only or list(FORMS)[seed % len(FORMS)]
    function, oracle = FORMS[name]
    for attempt in range(100):
        g = Generator([seed, attempt])
        g.disguise = None
        if out := function(g):
            break
    m = g.model
    if out.dtype != np.uint8 and out.zero != -32768 and g.chance(0.3):
        out = m.apply("RELU", [out], m.like(out, out.shape))
    m.outputs = [out, *g.finished]
    runs = [[g.values(t.shape, t.dtype) for t in m.inputs] for _ in range(3)]
    wanted = oracle(m.bytes(), runs)
    if g.disguise:
        g.disguise()
    return name, m.bytes(), runs, wanted


def compare(seed, only=None):
    """What went wrong on the CPU and on one NPU of each generation; empty if nothing did."""
    name, model, runs, wanted = case(seed, only)
    allowed = ["--allow-cpu"] * (name in MAY_NEED_THE_CPU)
    faults, turn = [], seed // len(FORMS)
    for target in ("cpu", NPUS[turn % len(NPUS)], U85S[turn % len(U85S)]):
        flags = ["--target", target, *allowed, "--optimise", ("speed", "size")[turn // 2 % 2]]
        result = run(model, *flags, data=flatten(runs))
        if fault := (f"exit {result.status}: {result.error}" if result.status else difference(wanted, result.output)):
            faults.append(f"seed {seed} ({name}), {' '.join(flags)}: {fault.strip()}")
    return faults


if __name__ == "__main__":
    main(compare)
