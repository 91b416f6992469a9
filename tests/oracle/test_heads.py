"""What the random graphs cannot show of the operators in random_heads.py, and those that TFLite's reference kernels
lack: CUMSUM, CEIL, ROUND, CIRCULAR_BUFFER, and the int8 forms that only TFLite Micro has."""

import numpy as np
import pytest
from flatbuffers import flexbuffers
from harness import run
from random_models import Generator, compare, difference
from tflite_model import Model, OpResolverType, flatten, reference

NPUS = ["ethos-u55-128", "ethos-u85-256"]


def on_tensorflow(data, runs):
    return reference(data, runs, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)


def on_micro(data, runs):
    """Leaves out the runs that TFLite Micro ends early."""
    runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    interpreter, results = runtime.Interpreter.from_bytes(data, arena_size=1 << 22), []
    for arrays in runs:
        for index, array in enumerate(arrays):
            interpreter.set_input(array, index)
        try:
            if not interpreter.invoke():
                results.append([interpreter.get_output(0).copy()])
        except RuntimeError:
            continue
    assert results
    return results


def check(model, oracle, runs=3, on_npu=NPUS):
    """`runs` is a count or the inputs. The NPUs in `on_npu` may not use the CPU."""
    g, data = Generator(0), model.bytes()
    if isinstance(runs, int):
        runs = [[g.values(t.shape, t.dtype) for t in model.inputs] for _ in range(runs)]
    wanted = oracle(data, runs)
    for target in ["cpu", *NPUS]:
        result = run(data, "--target", target, *["--allow-cpu"] * (target not in on_npu), data=flatten(runs))
        assert (result.status, difference(wanted, result.output)) == (0, ""), f"{target}: {result.error}"


def by_formula(formula):
    return lambda _, runs: [[formula(*arrays)] for arrays in runs]


def failure(model, *arrays, target="cpu"):
    result = run(model.bytes(), "--target", target, data=flatten([arrays]))
    assert result.status == 1
    return result.error


def cumsum(model, x, axis, out, **options):
    return model.apply("CUMSUM", [x, model.constant(axis)], out, "Cumsum", **options)


def circular_buffer(model, x, frames, cycles):
    out = model.like(x, (x.shape[0], frames, *x.shape[2:]))
    model.graph.tensors[out.index].isVariable = True
    return model.apply("CIRCULAR_BUFFER", [x], out, custom=cycles and flexbuffers.Dumps({"cycles_max": cycles}))


@pytest.mark.parametrize("layer", ["log_softmax", "top_k", "one_hot", "update_slice", "tabulated"])
def test_random_graphs_of_one_kind(layer):
    assert [fault for seed in range(8) for fault in compare(seed, layer)] == []


@pytest.mark.parametrize("seed", range(32))
def test_cumsum(seed):
    g = Generator(seed)
    dtype = (np.int8, np.int32, np.int64, np.float32)[seed % 4]
    shape = [g.between(1, 9) for _ in range(g.between(1, 4))]
    x = g.model.input(shape, dtype, 0.05 if dtype == np.int8 else None)
    out = g.result(shape, dtype, g.pick(0.1, 0.2, g.rng.uniform(0.02, 0.4))) if x.scale else g.model.like(x, shape)
    cumsum(g.model, x, g.between(-len(shape), len(shape) - 1), out, exclusive=bool(seed & 4), reverse=bool(seed & 8))
    check(g.model, on_micro if x.scale else on_tensorflow, on_npu=NPUS * (seed % 4 < 2))


@pytest.mark.parametrize("terms, scale", [(2, 0.1), (3, 0.2), (5, 0.137), (20, 0.31)])
def test_add_n_of_int8(terms, scale):
    model = Model()
    inputs = [model.input((2, 5, 7), np.int8, 0.05) for _ in range(terms)]
    model.apply("ADD_N", inputs, model.tensor((2, 5, 7), np.int8, scale, -9))
    check(model, on_micro)


def test_int8_sums_and_zeros_are_right_with_a_zero_point():
    """TFLite Micro subtracts the zero point once too often, and writes the stored number 0 for a zero."""
    model = Model()
    x = model.input((40,), np.int8, 0.5, 100)
    model.apply("ADD_N", [x, model.apply("ZEROS_LIKE", [x], model.like(x, (40,)))], model.like(x, (40,)))
    check(model, by_formula(lambda x: x))


def test_a_long_int8_cumsum_does_not_overflow():
    model = Model()
    cumsum(model, model.input((3000,), np.int8, 1, -128), 0, model.tensor((3000,), np.int8, 4096, -128))
    check(model, by_formula(lambda x: ((np.cumsum(x.astype(int) + 128) + 2048) // 4096 - 128).astype(np.int8)))


@pytest.mark.parametrize("name", ["SIN", "COS", "FLOOR", "CEIL", "ROUND", "SIGN"])
def test_functions_of_floats(name):
    sizes = [*np.arange(0, 9, 0.25), 0.49999997, 8388607.5, *np.geomspace(1e-30, 3e38, 200)]
    x = np.float32([*sizes, *np.negative(sizes)])
    model = Model()
    model.apply(name, [model.input(x.shape, np.float32)], model.tensor(x.shape, np.float32))
    wanted = getattr(np, name.lower())(x.astype(float))
    got = np.frombuffer(run(model.bytes(), data=x.tobytes()).output, np.float32)
    np.testing.assert_allclose(got, wanted, rtol=1e-7 if name in ("SIN", "COS") else 0)


@pytest.mark.parametrize("name", ["SIN", "CEIL", "ROUND", "POW"])
@pytest.mark.parametrize("shared", [False, True])
def test_a_function_between_conversions_is_a_lut_unless_its_floats_are_needed(name, shared):
    model, shape = Model(), (256,)
    real = model.apply("DEQUANTIZE", [model.input(shape, np.int8, 0.125, -128)], model.tensor(shape, np.float32))
    exponent = [model.constant([[0.7]], np.float32)] * (name == "POW")
    result = model.apply(name, [real, *exponent], model.like(real, (1, 256) if exponent else shape))
    model.apply("QUANTIZE", [result], model.tensor(result.shape, np.int8, 0.11, -100))
    model.outputs += [result] * shared
    check(model, on_tensorflow, [[np.arange(256).astype(np.int8)]], on_npu=[] if shared else NPUS)


def test_pow_of_floats():
    values = np.float32([0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 3, -3, 7.3, 1e20, np.inf, -np.inf, np.nan])
    model = Model()
    inputs = [model.input(shape, np.float32) for shape in [(15, 1), (15,)]]
    model.apply("POW", inputs, model.tensor((15, 15), np.float32))
    check(model, reference, [[values[:, None], values]], on_npu=[])


def test_pow_of_integers():
    model = Model()
    model.apply("POW", [model.input((6,), np.int32), model.input((6,), np.int32)], model.tensor((6,), np.int32))
    bases = np.int32([0, -1, 2, -3, 7, 46340])
    check(model, reference, [[bases, np.int32([1, 1001, 30, 19, 1, 2])]], on_npu=[])
    assert "negative power" in failure(model, bases, -np.ones(6, np.int32))


@pytest.mark.parametrize("scale", [0.003, 0.0626, 0.127, 0.9, 40])
@pytest.mark.parametrize("shape", [(600, 2), (300, 11), (2, 4095)])
def test_log_softmax_over_the_range_of_sums(scale, shape):
    model = Model()
    model.apply("LOG_SOFTMAX", [model.input(shape, np.int8, scale, 3)], model.tensor(shape, np.int8, 1 / 16, 127))
    check(model, reference, runs=1)


def test_log_softmax_of_rows_whose_sum_overflows_in_tflite():
    model, shape = Model(), (1, 20000)
    model.apply("LOG_SOFTMAX", [model.input(shape, np.int8, 0.1)], model.tensor(shape, np.int8, 1 / 16, 127))
    wanted = np.full(shape, 127 - round(16 * np.log(20000)), np.int8)
    check(model, by_formula(lambda _: wanted), [[np.zeros(shape, np.int8)]], on_npu=[])


def test_log_softmax_of_floats():
    model = Model()
    model.apply("LOG_SOFTMAX", [model.input((3, 50), np.float32)], model.tensor((3, 50), np.float32))
    check(model, reference, on_npu=[])


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("index_type", [np.int16, np.int32])
def test_top_k_sorts_whole_rows_with_ties(dtype, index_type):
    model, shape, limits = Model(), (3, 128), np.iinfo(dtype)
    x = model.input(shape, dtype, 0.1, 7)
    model.apply("TOPK_V2", [x, model.constant(128)], [model.like(x, shape), model.tensor(shape, index_type)])
    values = np.random.default_rng(0).choice([limits.min, 5, limits.max], shape).astype(dtype)
    values[:, -1] = limits.min
    check(model, reference, [[values]])


def test_one_hot_with_the_converters_scalings_and_far_indices():
    """TFLite would copy the stored 0 of the value `off`, which is a half on the output's scale."""
    model = Model()
    values = [model.constant(127, np.int8, 1 / 255, -128), model.constant(0, np.int8, 4e-9, 0)]
    inputs = [model.input((8,), np.int64), model.constant(300), *values]
    model.apply("ONE_HOT", inputs, model.like(values[0], (8, 300)), "OneHot", axis=-1)
    places = np.int64([0, 299, 300, -1, 2**32 + 5, 5 - 2**32, 2**31, -(2**63)])
    check(model, by_formula(lambda x: np.where(x[:, None] == np.arange(300), 127, -128).astype(np.int8)), [[places]])


@pytest.mark.parametrize("constant", [False, True])
def test_an_embedding_of_int8_gives_floats(constant):
    model, rows = Model(), np.int32([4, 0, 4])
    table = model.input((5, 2, 9), np.int8, 0.3)
    lookup = model.constant(rows) if constant else model.input((3,), np.int32)
    model.apply("EMBEDDING_LOOKUP", [lookup, table], model.tensor((3, 2, 9), np.float32))
    check(model, on_micro, [[Generator(0).values(table.shape, np.int8), *[rows] * (not constant)]], on_npu=[])


@pytest.mark.parametrize("target", ["cpu", "ethos-u85-256"])
@pytest.mark.parametrize("row", [-1, 5, 2**31 - 1])
def test_a_row_outside_the_embedding_fails_the_run(row, target):
    model = Model()
    table = model.constant(np.ones((5, 4)), np.int8, 0.3)
    model.apply("EMBEDDING_LOOKUP", [model.input((2,), np.int32), table], model.like(table, (2, 4)))
    assert "run 0 failed" in failure(model, np.int32([0, row]), target=target)


def test_a_cache_that_is_updated_in_a_variable():
    model = Model()
    row, start = model.input((1, 4), np.int8, 0.1), model.input((2,), np.int32)
    cache = model.like(row, (6, 4))
    handle = model.variable(cache, np.zeros(cache.shape))
    model.apply("READ_VARIABLE", [handle], cache)
    updated = model.apply("DYNAMIC_UPDATE_SLICE", [cache, row, start], model.like(row, cache.shape))
    model.apply("ASSIGN_VARIABLE", [handle, updated], [])
    model.outputs = [updated]
    starts = [0, 3, 2**31 - 1, -(2**31), 4]
    check(model, reference, [[np.full((1, 4), i + 1, np.int8), np.int32([at, at])] for i, at in enumerate(starts)], [])


def test_arithmetic_on_shapes_is_folded():
    model = Model()
    x = model.input((3, 4), np.int32)
    extents = model.apply("SHAPE", [x], model.tensor((2,), np.int32), "Shape", outType=2)
    wider = model.apply("BROADCAST_ARGS", [extents, model.constant([2, 1, 1])], model.tensor((3,), np.int32))
    steps = model.apply("RANGE", [model.constant(v) for v in (9, -2, -3)], model.tensor((4,), np.int32))
    sums = cumsum(model, steps, 0, model.like(steps, (4,)), reverse=True)
    whole = model.apply("BROADCAST_TO", [sums, wider], model.like(x, (2, 3, 4)), version=2)
    model.apply("ADD", [whole, x], model.like(x, whole.shape), "Add")
    check(model, on_tensorflow)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_broadcast_args_of_computed_shapes(dtype):
    model = Model()
    model.apply("BROADCAST_ARGS", [model.input((2,), dtype), model.input((3,), dtype)], model.tensor((3,), dtype))
    check(model, reference, [[dtype([1, 7]), dtype([5, 3, 1])]], on_npu=[])
    assert "do not broadcast" in failure(model, dtype([2, 7]), dtype([5, 3, 1]))


@pytest.mark.parametrize(
    "layers", [[(4, 1)], [(1, 1)], [(3, 3)], [(3, 2), (2, 2), (4, 1)], [(4, None), (5, None)], [(2, None)] * 5]
)
def test_circular_buffers(layers):
    """Each layer has frames and `cycles_max`. A pool after each buffer gives the next its frame."""
    model = Model()
    x = model.input((1, 1, 2, 96), np.int8, 0.1, -7)
    for frames, cycles in layers:
        window = dict(filterHeight=frames, filterWidth=1, strideH=1, strideW=1, padding=1)
        history = circular_buffer(model, x, frames, cycles)
        x = model.apply("AVERAGE_POOL_2D", [history], model.like(x, x.shape), "Pool2D", **window)
    check(model, on_micro, runs=33, on_npu=NPUS if layers[0][1] == 1 else [])


def test_fill_takes_narrow_extents():
    model = Model()
    model.apply("FILL", [model.constant([2, 3], np.int8), model.input((), np.int32)], model.tensor((2, 3), np.int32))
    check(model, by_formula(lambda x: np.full((2, 3), x)))


def test_prelu_of_int16_with_int8_slopes():
    model = Model()
    slopes = model.constant(np.arange(-120, 120, 10), np.int8, 0.01, 9)
    model.apply(
        "PRELU", [model.input((1, 3, 5, 24), np.int16, 0.001), slopes], model.tensor((1, 3, 5, 24), np.int16, 0.0013)
    )
    check(model, on_micro)


INTEGERS = [np.bool_, np.int8, np.uint8, np.int16, np.int32, np.int64]


def extremes(dtype):
    limits = np.iinfo(np.uint8 if dtype == np.bool_ else dtype)
    return np.int64([limits.min, limits.max, 0, 1, -1, 127, 128, 256, -129, 65536, 2**31]).astype(dtype)


@pytest.mark.parametrize("source", INTEGERS)
def test_casts_between_integers_run_on_each_npu(source):
    model = Model()
    x = model.input((11,), source)
    targets = INTEGERS[source == np.int64 :]
    model.outputs = [model.apply("CAST", [x], model.tensor((11,), target)) for target in targets]
    check(model, reference, [[extremes(source)]])


@pytest.mark.parametrize(
    "dtype, scales",
    [
        (np.int32, None),
        (np.int8, (0.1, 0.1)),
        (np.int8, (0.001, 0.001)),
        (np.uint8, (0.1, 0.1)),
        (np.int8, (0.1, 0.07)),
    ],
)
def test_comparisons_run_on_each_npu(dtype, scales):
    model, values = Model(), extremes(dtype)
    a, b = (model.input(shape, dtype, scales and scales[i], 3) for i, shape in enumerate([(11, 1), (11,)]))
    number = model.constant(values[3], dtype, b.scale, 2)
    model.outputs = [
        model.apply(name, pair, model.tensor(np.broadcast_shapes(*(t.shape for t in pair)), np.bool_))
        for name in ("LESS", "LESS_EQUAL", "EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL")
        for pair in ([a, b], [a, number], [number, a])
    ]
    check(model, reference, [[values[:, None], values]])


@pytest.mark.parametrize("dtype", [*INTEGERS[:-1], np.float32])
def test_selections_run_on_each_npu(dtype):
    model = Model()
    inputs = [model.input((4, 1, 1), np.bool_), model.input((11, 1), dtype), model.input((11,), dtype)]
    model.apply("SELECT_V2", inputs, model.tensor((4, 11, 11), dtype))
    values = np.float32([np.nan, -np.inf, *range(9)]) if dtype == np.float32 else extremes(dtype)
    check(model, reference, [[np.bool_([1, 0, 0, 1]).reshape(4, 1, 1), values[:, None], values]])
