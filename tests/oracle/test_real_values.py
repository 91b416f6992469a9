"""Where TFLite's kernels overflow or ignore a scaling, every target gives the real-valued result."""

import numpy as np
import pytest
from harness import run
from tflite_model import Model, flatten

TARGETS = ["cpu", "ethos-u55-128", "ethos-u65-512"]


def results(model, *runs):
    """The outputs of all runs as one array, which every target must agree on."""
    flags = [
        ["--target", target, "--optimise", goal, "--allow-cpu"] for target in TARGETS for goal in ("speed", "size")
    ]
    done = [run(model.bytes(), *each, data=flatten(runs)) for each in flags]
    assert [result.error for result in done] == [""] * len(done)
    assert len({result.output for result in done}) == 1
    return np.frombuffer(done[0].output, model.outputs[0].dtype)


def real(values, tensor):
    return (values.astype(np.float64) - tensor.zero) * float(tensor.scale)


def stored(reals, tensor):
    steps, limits = reals / float(tensor.scale), np.iinfo(tensor.dtype)
    return np.clip(np.sign(steps) * np.floor(abs(steps) + 0.5) + tensor.zero, limits.min, limits.max).ravel()


@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.parametrize(("name", "exact"), [("ADD", np.add), ("SUB", np.subtract), ("MUL", np.multiply)])
def test_int32_saturates(name, exact, constant):
    edges = np.array([-(2**31), -(2**31) + 1, -46341, -1, 0, 1, 46341, 2**31 - 1], np.int32)
    a, b = np.repeat(edges, 8), np.tile(edges, 8)
    m = Model()
    inputs = [m.input((64,), np.int32) for _ in "ab"]
    m.apply(name, [m.constant(a), m.constant(b)] if constant else inputs, m.tensor((64,), np.int32), name.title())
    assert list(results(m, [a, b])) == list(np.clip(exact(a.astype(np.int64), b), -(2**31), 2**31 - 1))


@pytest.mark.parametrize(("name", "wanted"), [("SUM", [2**31 - 1, -(2**31)]), ("REDUCE_PROD", [2**31 - 1, -(2**31)])])
def test_int32_reductions_saturate(name, wanted):
    m = Model()
    m.apply(name, [m.input((2, 3), np.int32), m.constant([1])], m.tensor((2,), np.int32), "Reducer")
    assert list(results(m, [np.array([[2**30] * 3, [-(2**30)] * 3], np.int32)])) == wanted


@pytest.mark.parametrize("scale", [2.0, 5.4, 9.0, 100.0, 1e6])
@pytest.mark.parametrize(("name", "exact"), [("TANH", np.tanh), ("LOGISTIC", lambda x: (1 + np.tanh(x / 2)) / 2)])
def test_int16_sigmoid_and_tanh_saturate(name, exact, scale):
    values = np.arange(-32768, 32768).astype(np.int16)
    m = Model()
    x = m.input((256, 256), np.int16, scale)
    y = m.apply(name, [x], m.tensor(x.shape, np.int16, 1 / 32768))
    assert abs(results(m, [values]) - stored(exact(real(values, x)), y)).max() <= 2


PADDING = [[0, 0], [1, 2], [2, 1], [0, 3]]
MOVES = {
    "RESHAPE": ([[6, 16]], lambda x: x.reshape(6, 16)),
    "TRANSPOSE": ([[0, 3, 1, 2]], lambda x: x.transpose(0, 3, 1, 2)),
    "SLICE": ([[0, 1, 1, 2], [1, 2, 3, 4]], lambda x: x[:, 1:, 1:, 2:6]),
    "PAD": ([PADDING], lambda x: np.pad(x, PADDING)),
    "MIRROR_PAD": ([PADDING], lambda x: np.pad(x, PADDING, "reflect")),
    "TILE": ([[3, 1, 2, 1]], lambda x: np.tile(x, (3, 1, 2, 1))),
    "REVERSE_V2": ([[2]], lambda x: x[:, :, ::-1]),
    "GATHER": ([[0, 0]], lambda x: x[[0, 0]]),
    "RESIZE_NEAREST_NEIGHBOR": ([[12, 16]], lambda x: x.repeat(4, 1).repeat(4, 2)),
}


def scalings(dtype):
    zeros = {np.int8: (-7, 12), np.uint8: (100, 140), np.int16: (0, 0)}[dtype]
    return (dtype, 0.0137, zeros[0]), (dtype, 0.0093, zeros[1])


def some_values(dtype, shape=(1, 3, 4, 8)):
    return np.random.default_rng(1).integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape).astype(dtype)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16])
@pytest.mark.parametrize("name", MOVES)
def test_moves_requantize(name, dtype):
    (parameters, move), (before, after), values = MOVES[name], scalings(dtype), some_values(dtype)
    for constant in (False, True):
        m = Model()
        x = m.input(values.shape, *before)
        source = m.constant(values, *before) if constant else x
        y = m.apply(name, [source, *map(m.constant, parameters)], m.tensor(move(values).shape, *after))
        assert list(results(m, [values])) == list(stored(move(real(values, x)), y))


def test_each_output_of_a_split_has_its_own_scaling():
    (before, after), values, m = scalings(np.int8), some_values(np.int8), Model()
    x = m.input(values.shape, *before)
    halves = [m.tensor((1, 3, 4, 4), *before), m.tensor((1, 3, 4, 4), *after)]
    m.apply("SPLIT", [m.constant(3), x], halves, "Split", numSplits=2)
    wanted = [stored(part, half) for part, half in zip(np.split(real(values, x), 2, 3), halves, strict=True)]
    assert list(results(m, [values])) == list(np.concatenate(wanted))


def test_the_value_of_a_pad_has_its_own_scaling():
    (before, after), values, m = scalings(np.int8), some_values(np.int8), Model()
    x, value = m.input(values.shape, *after), m.constant(50, *before)
    y = m.apply("PADV2", [x, m.constant(PADDING), value], m.tensor(np.pad(values, PADDING).shape, *after))
    wanted = np.pad(real(values, x), PADDING, constant_values=real(np.array(50), value))
    assert list(results(m, [values])) == list(stored(wanted, y))


def test_select_and_computed_gathers_requantize():
    (before, after), values, m = scalings(np.int8), some_values(np.int8, (4, 8)), Model()
    x, other, condition = m.input((4, 8), *before), m.input((4, 8), *after), m.input((4, 8), np.bool_)
    chosen = m.apply("SELECT_V2", [condition, x, other], m.tensor((4, 8), *after))
    y = m.apply("GATHER", [chosen, m.input((2,), np.int32)], m.tensor((2, 8), *before))
    selected = stored(np.where(values > 0, real(values, x), real(~values, other)), chosen).reshape(4, 8)
    got = results(m, [values, ~values, values > 0, np.array([3, 1], np.int32)])
    assert list(got) == list(stored(real(selected[[3, 1]], chosen), y))


def test_a_variable_requantizes_what_is_assigned_to_it():
    (before, after), values, m = scalings(np.int8), some_values(np.int8, (16,)), Model()
    x = m.input((16,), *before)
    handle = m.variable(x, ~values)
    y = m.apply("READ_VARIABLE", [handle], m.tensor((16,), *after))
    m.apply("ASSIGN_VARIABLE", [handle, x], [])
    m.outputs = [y]
    assert list(results(m, [values], [values])) == list(stored(real(np.append(~values, values), x), y))


@pytest.mark.parametrize(("data", "words"), [([0, 0], ""), ([0, 1], "but it has scale 0")])
def test_scale_0_is_for_zeros_alone(data, words):
    m = Model()
    x = m.input((2,), np.int8, 0.5)
    m.apply("ADD", [x, m.constant(data, np.int8, 0.0)], m.like(x, (2,)), "Add")
    result = run(m.bytes(), data=b"\5\7")
    assert words in result.error
    assert result.output == (b"" if words else b"\5\7")


def test_a_channel_of_zero_weights_may_have_scale_0():
    m = Model()
    weights = m.constant([[1, 1], [0, 0]], np.int8, [1.0, 0.0])
    m.apply("FULLY_CONNECTED", [m.input((1, 2), np.int8, 1.0), weights, None], m.tensor((1, 2), np.int8, 1.0, 3))
    assert list(results(m, [np.array([5, 7], np.int8)])) == [15, 3]
