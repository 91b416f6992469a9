"""Random elementwise operators, activations, conversions and reductions."""

import math

import numpy as np
from generator import layer


def steps(dtype):
    return 65536 if dtype == np.int16 else 256


def reach(x):
    """The largest real value of x."""
    return x.scale * steps(x.dtype)


@layer
def add_or_sub(g, x):
    if not g.quantized(x) or len(x.shape) > 5:
        return None
    a, b, shape = g.pair(x)
    name, scale = g.pick("Add", "Sub"), max(a.scale, b.scale) * g.pick(1, g.rng.uniform(0.5, 2.5))
    # TFLite refuses some sums that it is asked to do by shifting.
    shifts = g.chance(0.5) and a.shape == b.shape and scale == max(a.scale, b.scale)
    out = g.result(shape, x.dtype, scale if shifts or scale != max(a.scale, b.scale) else scale * 1.1)
    return g.model.apply(name.upper(), [a, b], out, name, fusedActivationFunction=g.activation(), potScaleInt16=shifts)


@layer
def mul(g, x):
    if not g.quantized(x):
        return None
    a, b, shape = g.pair(x)
    out = g.result(shape, x.dtype, a.scale * reach(b) * g.rng.uniform(0.1, 1))
    return g.model.apply("MUL", [a, b], out, "Mul", fusedActivationFunction=g.activation())


@layer
def gated(g, x):
    if not g.quantized(x) or not (gate := squash(g, x)):
        return None
    out = g.result(x.shape, x.dtype, x.scale * g.rng.uniform(0.3, 1.5))
    return g.model.apply("MUL", g.pick([x, gate], [gate, x]), out, "Mul", fusedActivationFunction=g.activation())


@layer
def formula(g, x):
    """Arithmetic on one tensor and numbers, as in an activation that is spelled out."""
    if not g.quantized(x) or len(x.shape) > 4:
        return None
    terms = [x]
    for _ in range(g.between(1, 5)):
        a, name = terms[-1], g.pick("Add", "Sub", "Mul", "MAXIMUM", "MINIMUM")
        scaling = (a.scale, a.zero) if name.isupper() else (a.scale * g.rng.uniform(0.3, 3), g.zero(x.dtype))
        number = g.model.constant(np.full(g.pick((), x.shape[-1:]), g.values((), x.dtype)), x.dtype, *scaling)
        b = number if name.isupper() else g.pick(number, number, x, g.pick(*terms))
        if name.isupper():
            terms.append(g.model.apply(name, [a, b], g.model.like(a, x.shape)))
            continue
        scale = (a.scale * reach(b) / 3 if name == "Mul" else max(a.scale, b.scale)) * g.rng.uniform(1.1, 2)
        if not g.quantized(out := g.result(x.shape, x.dtype, scale)):
            break
        terms.append(
            g.model.apply(name.upper(), g.pick([a, b], [b, a]), out, name, fusedActivationFunction=g.activation())
        )
    return terms[-1] if len(terms) > 1 else None


@layer
def extremum(g, x):
    if x.dtype == np.bool_ or len(x.shape) > 5:
        return None
    a, b, shape = g.pair(x, same_scaling=True)
    return g.model.apply(g.pick("MAXIMUM", "MINIMUM"), [a, b], g.model.like(x, shape))


@layer
def squared_difference(g, x):
    if not g.quantized(x) or x.dtype != np.int8 or len(x.shape) > 4:
        return None
    a, b, shape = g.pair(x)
    out = g.result(shape, x.dtype, max(a.scale, b.scale) ** 2 * g.rng.uniform(20, 300))
    return g.model.apply("SQUARED_DIFFERENCE", [a, b], out)


@layer
def prelu(g, x):
    if not g.quantized(x) or x.dtype == np.int16 or not 0 < len(x.shape) <= 4:
        return None
    shape = g.pick(x.shape[-1:], (1,), x.shape[1:] or (1,))
    alpha = g.model.constant(
        g.values(shape, x.dtype), x.dtype, g.rng.uniform(0.001, g.pick(0.004, 0.01)), g.zero(x.dtype)
    )
    return g.model.apply("PRELU", [x, alpha], g.result(x.shape, x.dtype, x.scale * g.rng.uniform(0.5, 2)))


@layer
def slopes(g, x):
    name = g.pick("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "LEAKY_RELU", "LEAKY_RELU", "ABS")
    if not g.quantized(x) or (x.dtype == np.int16 and "TO" in name) or (x.dtype == np.uint8 and name == "ABS"):
        return None
    out = g.result(x.shape, x.dtype, x.scale * g.pick(1, g.rng.uniform(0.3, 3)))
    options = dict(options="LeakyRelu", alpha=g.pick(0.1, 0.01, 1.5, -0.3)) if name == "LEAKY_RELU" else {}
    return g.model.apply(name, [x], out, **options)


@layer
def squash(g, x):
    if not g.quantized(x):
        return None
    if x.dtype == np.int16 and g.chance(0.2):
        x = g.model.input(x.shape, x.dtype, g.pick(2.0**-12, 2.0**-11, g.rng.uniform(3, 5.3)))
    if x.dtype == np.int16 and x.scale >= 5.3:
        return None  # the reference overflows there, so test_real_values.py has those
    name, lowest = g.pick("LOGISTIC", "TANH"), np.iinfo(x.dtype).min
    scaling = (
        (1 / 32768, 0) if x.dtype == np.int16 else (1 / 256, lowest) if name == "LOGISTIC" else (1 / 128, lowest + 128)
    )
    return g.model.apply(name, [x], g.model.tensor(x.shape, x.dtype, *scaling))


@layer
def table(g, x):
    name = g.pick("HARD_SWISH", "GELU", "EXP", "LOG", "RSQRT")
    types = {"HARD_SWISH": (np.int8, np.uint8), "GELU": (np.int8, np.uint8)}.get(name, (np.int8, np.int16))
    if not g.quantized(x) or x.dtype not in types or (name == "EXP" and reach(x) > 12):
        return None
    if name == "LOG" and x.dtype == np.int16 and x.scale > 1 / 400:
        return None  # the slope of the reference's table would overflow
    if name in ("LOG", "RSQRT"):
        x = g.model.apply("RELU", [x], g.model.like(x, x.shape))
    top = {"EXP": math.exp(min(reach(x), 12) / 2), "LOG": 12, "RSQRT": 0.5 / math.sqrt(x.scale)}.get(name, reach(x))
    out = g.result(x.shape, x.dtype, top / steps(x.dtype) * g.rng.uniform(0.5, 2))
    return g.model.apply(name, [x], out, **(dict(options="Gelu", approximate=g.chance(0.5)) if name == "GELU" else {}))


@layer
def softmax(g, x):
    # From 512 equal classes on, the reference kernel shifts by more than 31 bits.
    if (
        not 0 < len(x.shape) <= 4
        or not g.quantized(x)
        or x.shape[-1] > 500
        or not 1e-6 < x.scale < (1 if x.dtype == np.int16 else 9)
    ):
        return None
    if g.chance(0.2):
        x = g.model.input((*x.shape[:-1], 2), x.dtype, x.scale, x.zero)
    scaling = (1 / 32768, 0) if x.dtype == np.int16 else (1 / 256, np.iinfo(x.dtype).min)
    wide = x.dtype != np.int16 and g.chance(0.2)
    out = g.model.tensor(x.shape, np.int16, 1 / 65536, -32768) if wide else g.model.tensor(x.shape, x.dtype, *scaling)
    return g.model.apply("SOFTMAX", [x], out, "Softmax", beta=g.pick(1.0, 1.0, 0.3, 2.5))


@layer
def requantize(g, x):
    if not g.quantized(x):
        return None
    dtype = g.pick(
        *{"int8": (np.int8, np.uint8), "uint8": (np.int8, np.uint8), "int16": (np.int8, np.int16)}[x.dtype.name]
    )
    return g.model.apply(
        "QUANTIZE", [x], g.result(x.shape, dtype, reach(x) / steps(dtype) * g.pick(1, 2, g.rng.uniform(0.2, 3)))
    )


@layer
def float_island(g, x):
    """Operators whose float results are exact, so that quantizing them again cannot differ."""
    if not g.quantized(x) or len(x.shape) > 4:
        return None
    m = g.model
    real = m.apply("DEQUANTIZE", [x], m.tensor(x.shape, np.float32))
    name = g.pick("Add", "Sub", "Mul", "Div", "MAXIMUM", "ABS", "NEG", "SQUARE", "RELU6", None)
    if name in ("ABS", "NEG", "SQUARE", "RELU6"):
        real = m.apply(name, [real], m.like(real, x.shape))
    elif name:
        options = {} if name == "MAXIMUM" else dict(options=name, fusedActivationFunction=g.activation())
        other = m.constant(g.rng.uniform(0.5, 2, x.shape[-1:]), np.float32)
        real = m.apply(name.upper(), [real, other], m.like(real, x.shape), **options)
    if g.chance(0.2):
        return real
    dtype = g.pick(np.int8, np.uint8, np.int16)
    return m.apply(
        "QUANTIZE", [real], g.result(x.shape, dtype, max(reach(x), 1) / steps(dtype) * g.pick(2, g.rng.uniform(0.5, 3)))
    )


@layer
def float_function(g, x):
    """These may differ in their last bits, so their result is an output and nothing reads it."""
    if not g.quantized(x) or not 0 < len(x.shape) <= 4 or reach(x) > 20:
        return None
    m = g.model
    real = m.apply("DEQUANTIZE", [x], m.tensor(x.shape, np.float32))
    name = g.pick(
        "EXP", "LOG", "SQRT", "RSQRT", "TANH", "LOGISTIC", "GELU", "HARD_SWISH", "SOFTMAX", "L2_NORMALIZATION"
    )
    options = {
        "SOFTMAX": dict(options="Softmax", beta=1.0),
        "L2_NORMALIZATION": dict(options="L2Norm"),
        "GELU": dict(options="Gelu"),
    }
    g.finished.append(m.apply(name, [real], m.like(real, x.shape), **options.get(name, {})))
    return None


@layer
def integer_island(g, x):
    if not g.quantized(x) or len(x.shape) > 4:
        return None
    m = g.model
    whole = m.apply("CAST", [x], m.tensor(x.shape, np.int32))
    name = g.pick("Add", "Sub", "Mul", "Div", "FLOOR_DIV", "FLOOR_MOD")
    other = m.constant(g.rng.integers(1, 9, x.shape[-1:]) * g.rng.choice([-1, 1], x.shape[-1:]))
    whole = m.apply(name.upper(), [whole, other], m.like(whole, x.shape), None if "_" in name else name)
    return (
        whole if g.chance(0.5) else m.apply("CAST", [whole], m.tensor(x.shape, g.pick(np.float32, np.int64, np.bool_)))
    )


@layer
def compare_and_select(g, x):
    if x.dtype in (np.int16, np.bool_) or len(x.shape) > 4 or (x.scale or 0) > 0.2:
        return None
    a, b, shape = g.pair(x)
    if max(a.scale or 0, b.scale or 0) >= 1:  # TFLite compares those wrongly
        return None
    name = g.pick("LESS", "LESS_EQUAL", "EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL")
    condition = g.model.apply(name, [a, b], g.model.tensor(shape, np.bool_))
    if g.chance(0.3):
        return condition
    name = "SELECT" if shape == x.shape and g.chance(0.5) else "SELECT_V2"
    return g.model.apply(name, [condition, x, g.operand(x.shape, x, True)], g.model.like(x, shape))


@layer
def reduce(g, x):
    rank, name = len(x.shape), g.pick("MEAN", "MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "ARG_MAX", "ARG_MIN")
    if rank == 0 or not g.quantized(x) or (name.startswith("ARG") and x.dtype == np.int16):
        return None
    if name == "SUM" and x.dtype != np.uint8:  # the reference kernel takes int8 for uint8, and int16 wraps
        return None
    if name.startswith("ARG"):
        axis, dtype = g.between(-rank, rank - 1), g.pick(np.int32, np.int64)
        out = g.model.tensor(np.delete(x.shape, axis), dtype)
        return g.model.apply(
            name,
            [x, g.model.constant([axis])],
            out,
            name.title().replace("_", ""),
            outputType=2 if dtype == np.int32 else 4,
        )
    axes, keep = (
        [1, 2] if rank == 4 and g.chance(0.5) else [g.between(-rank, rank - 1) for _ in range(g.between(1, 3))],
        g.chance(0.5),
    )
    shape = np.zeros(x.shape).sum(tuple({axis % rank for axis in axes}), keepdims=keep).shape
    growth = math.sqrt(math.prod(x.shape) / math.prod(shape)) if name == "SUM" else 1
    same = name.startswith("REDUCE") or (name == "MEAN" and g.chance(0.3))
    out = g.model.like(x, shape) if same else g.result(shape, x.dtype, x.scale * growth * g.rng.uniform(0.3, 2))
    return g.model.apply(name, [x, g.model.constant(axes)], out, "Reducer", keepDims=keep)


@layer
def l2_normalization(g, x):
    if not g.quantized(x) or x.dtype == np.int16 or not 0 < len(x.shape) <= 4:
        return None
    return g.model.apply(
        "L2_NORMALIZATION", [x], g.model.tensor(x.shape, x.dtype, 1 / 128, 128 if x.dtype == np.uint8 else 0), "L2Norm"
    )
