"""Random operators of the kinds that the heads and the embeddings of Keras models have."""

import numpy as np
from generator import layer

BYTES = (np.int8, np.uint8)


def indices(g, shape, low, high, dtypes=(np.int32,)):
    """From `low` to `high`: a constant, or computed from a new input."""
    m, dtype = g.model, g.pick(*dtypes)
    if g.chance(0.4):
        return m.constant(g.rng.integers(low, high + 1, shape), dtype)
    rest = m.apply("FLOOR_MOD", [m.input(shape, dtype), m.constant(high - low + 1, dtype)], m.tensor(shape, dtype))
    return m.apply("ADD", [rest, m.constant(low, dtype)], m.tensor(shape, dtype), "Add") if low else rest


@layer
def log_softmax(g, x):
    if not g.quantized(x) or x.dtype not in BYTES or not x.shape or not 1e-4 < x.scale < 8 or x.shape[-1] >= 4096:
        return None
    return g.model.apply("LOG_SOFTMAX", [x], g.model.tensor(x.shape, x.dtype, 1 / 16, np.iinfo(x.dtype).max))


@layer
def top_k(g, x):
    if not x.shape or x.dtype == np.bool_:
        return None
    m, k = g.model, g.between(1, min(x.shape[-1], g.pick(3, 10)))
    shape = (*x.shape[:-1], k)
    return g.one_of(m.apply("TOPK_V2", [x, m.constant(k)], [m.like(x, shape), m.tensor(shape, np.int32)]))


@layer
def one_hot(g, x):
    if x.dtype == np.int16 or len(x.shape) > 4:
        return None
    m, depth, axis = g.model, g.between(1, 12), g.between(-1, len(x.shape[:2]))
    places = indices(g, x.shape[:2], -2, depth + 1, (np.int32, np.int64))
    on, off = (g.operand((), x, same_scaling=True) for _ in range(2))
    shape = np.insert(places.shape, len(places.shape) if axis < 0 else axis, depth)
    return m.apply("ONE_HOT", [places, m.constant(depth), on, off], m.like(x, shape), "OneHot", axis=axis)


@layer
def embedding_lookup(g, x):
    if len(x.shape) < 2 or x.dtype not in (*BYTES, np.float32):
        return None
    count = g.between(1, 6)
    rows = indices(g, (count,), 0, x.shape[0] - 1)
    return g.model.apply("EMBEDDING_LOOKUP", [rows, x], g.model.like(x, (count, *x.shape[1:])))


@layer
def update_slice(g, x):
    if not x.shape or x.dtype in (np.uint8, np.int16):
        return None
    update = g.operand([g.pick(extent, g.between(1, extent)) for extent in x.shape], x, same_scaling=True)
    starts = indices(g, (len(x.shape),), -1, g.pick(2, max(x.shape)))
    return g.model.apply("DYNAMIC_UPDATE_SLICE", [x, update, starts], g.model.like(x, x.shape))


@layer
def add_n(g, x):
    if not g.quantized(x):
        return None
    m = g.model
    whole = m.apply("CAST", [x], m.tensor(x.shape, g.pick(np.int32, np.float32)))
    zeros = [m.apply("ZEROS_LIKE", [whole], m.like(whole, x.shape))] if g.chance(0.5) else []
    others = [m.constant(g.rng.integers(-99, 99, x.shape), whole.dtype) for _ in range(g.between(1, 3))]
    return m.apply("ADD_N", [whole, *zeros, *others], m.like(whole, x.shape))


@layer
def tabulated(g, x):
    """Functions that the converter leaves in float, alone or joined."""
    if not g.quantized(x) or x.dtype not in BYTES or not 0 < len(x.shape) <= 4:
        return None
    m = g.model
    real = m.apply("DEQUANTIZE", [x], m.tensor(x.shape, np.float32))

    def function():
        name = g.pick("SIN", "COS", "FLOOR", "SIGN", "POW")
        number = [m.constant(g.pick(2, 3), np.float32)] if name == "POW" and x.scale < 0.05 else []
        return m.apply(
            name if number or name != "POW" else "SIN", g.pick([real, *number], [*number, real]), m.like(real, x.shape)
        )

    result = function()
    if g.chance(0.3):
        joined = m.like(real, (*x.shape[:-1], 2 * x.shape[-1]))
        result = m.apply("CONCATENATION", [result, function()], joined, "Concatenation", axis=-1)
    return m.apply(
        "QUANTIZE", [result], g.result(result.shape, g.pick(x.dtype, x.dtype, np.int8), g.rng.uniform(0.005, 0.05))
    )
