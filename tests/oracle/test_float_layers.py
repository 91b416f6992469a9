"""Float layers, which only the CPU runs."""

import subprocess

import numpy as np
import pytest
from harness import COMPILERS, NPUS, U85S, check, compile_cpp, embed, run
from random_floats import FloatGraph
from random_models import compare, difference
from tflite_model import Model, flatten, reference, unpack

LARGEST = np.finfo(np.float32).max
SPECIAL = np.array([np.inf, -np.inf, np.nan, LARGEST, -LARGEST, 0, -0.0, 1e-30, 88.5, -87, 89, -200, 1e-4], np.float32)


def floats(m, shape):
    return m.tensor(shape, np.float32)


def dense(m, weights):
    x = m.input((1, weights.shape[1]), np.float32)
    return m.apply("FULLY_CONNECTED", [x, weights, None], floats(m, (1, weights.shape[0])))


def fault_on(m, *arrays):
    done = run(m.bytes(), data=flatten([arrays]))
    return done.error if done.status else difference(reference(m.bytes(), [arrays]), done.output)


def test_random_float_graphs_equal_the_reference_kernels():
    assert [fault for seed in range(250) for fault in compare(seed, graphs=FloatGraph)] == []


@pytest.mark.parametrize("target", ["cpu", NPUS[2], U85S[1]])
@pytest.mark.parametrize("optimise", ["speed", "size"])
def test_the_shared_float_models(shared, target, optimise):
    check(f"--target {target} --allow-cpu --optimise {optimise}", *(shared / "coverage").glob("float_*"))


@pytest.mark.parametrize(("seed", "compiler"), list(enumerate(COMPILERS)))
def test_a_static_float_model(shared, tmp_path, seed, compiler):
    g = FloatGraph(seed)
    m = g.build(layers=8)
    runs = [[g.values(t.shape, t.dtype) for t in m.inputs] for _ in range(2)]
    (tmp_path / "in").write_bytes(flatten(runs))
    source = shared / "acceptance/static_model.cpp"
    compile_cpp(compiler, "-march=native", embed(m.bytes(), tmp_path), source, "-o", tmp_path / "a.out")
    subprocess.run([tmp_path / "a.out", tmp_path / "in", tmp_path / "out"], check=True)
    assert difference(reference(m.bytes(), runs), (tmp_path / "out").read_bytes()) == ""


@pytest.mark.parametrize("name", ["EXP", "TANH", "LOGISTIC", "ELU", "RELU6", "ABS", "SQUARE", "LEAKY_RELU"])
def test_functions_over_the_whole_range(name):
    values = np.concatenate([SPECIAL, np.linspace(-110, 110, 4001, dtype=np.float32)])
    m = Model()
    options = dict(options="LeakyRelu", alpha=0.25) if name == "LEAKY_RELU" else {}
    m.apply(name, [m.input(values.shape, np.float32)], floats(m, values.shape), **options)
    with np.errstate(all="ignore"):
        x = values.astype(np.float64)
        wanted = {
            "EXP": np.exp(x),
            "TANH": np.tanh(x),
            "LOGISTIC": 1 / (1 + np.exp(-x)),
            "ELU": np.where(x < 0, np.expm1(x), x),
            "RELU6": np.clip(x, 0, 6),
            "ABS": abs(x),
            "SQUARE": x * x,
            "LEAKY_RELU": np.where(x > 0, x, x / 4),
        }[name].astype(np.float32)
    got = np.frombuffer(run(m.bytes(), data=values.tobytes()).output, np.float32)
    np.testing.assert_allclose(got, wanted, rtol=5e-7, atol=1e-38)


@pytest.mark.parametrize("activation", [0, 1, 3])
@pytest.mark.parametrize("name", ["Add", "Mul", "Div", "Conv2D"])
def test_infinities_are_clamped_as_in_tflite_and_not_a_number_passes(name, activation):
    m = Model()
    x = m.input((1, 1, len(SPECIAL), 1), np.float32)
    inputs, options = [x, m.constant([[[[0.0 if name == "Div" else 2]]]], np.float32)], {}
    if name == "Conv2D":
        inputs, options = [*inputs, m.constant([1], np.float32)], dict(strideH=1, strideW=1)
    code = "CONV_2D" if name == "Conv2D" else name.upper()
    m.apply(code, inputs, floats(m, x.shape), name, fusedActivationFunction=activation, **options)
    assert fault_on(m, SPECIAL.reshape(x.shape)) == ""


def test_outputs_that_only_the_bias_reaches_ignore_an_infinite_input():
    m = Model()
    shape, weights, bias = (1, 4, 4, 1), m.constant([[[[2]]]], np.float32), m.constant([1], np.float32)
    inputs = [m.constant(shape), weights, m.input((1, 2, 2, 1), np.float32), bias]
    m.apply("TRANSPOSE_CONV", inputs, floats(m, shape), "TransposeConv", strideH=2, strideW=2)
    assert fault_on(m, np.full((1, 2, 2, 1), np.inf, np.float32)) == ""


def test_every_float16_is_converted_exactly_when_the_model_is_compiled():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    m = Model()
    m.apply("DEQUANTIZE", [m.constant(halves, np.float16)], floats(m, halves.shape))
    m.outputs.append(m.input((1,), np.float32))
    done = run(m.bytes(), data=bytes(4))
    np.testing.assert_array_equal(np.frombuffer(done.output, np.float32)[:-1], halves.astype(np.float32))
    assert done.figures["cpu_operators"] == 0


def halves_model():
    m = Model()
    dense(m, m.apply("DEQUANTIZE", [m.constant(np.arange(15).reshape(3, 5), np.float16)], floats(m, (3, 5))))
    return m


def test_a_file_in_velas_form_holds_dequantized_weights_as_float32(tmp_path):
    done = run(halves_model().bytes(), "--target", NPUS[2], "--allow-cpu", "--emit", tmp_path / "out.tflite")
    assert done.status == 0, done.error
    root = unpack((tmp_path / "out.tflite").read_bytes())
    (operator,) = root.subgraphs[0].operators
    stored = root.buffers[root.subgraphs[0].tensors[operator.inputs[1]].buffer].data
    assert stored.view(np.float32).tolist() == list(range(15))


@pytest.mark.parametrize("target", [NPUS[2], U85S[1]])
def test_an_npu_refuses_a_float_layer_and_says_so(target):
    done = run(halves_model().bytes(), "--target", target)
    assert done.status == 1
    assert all(words in done.error for words in ("input 0 is float32", "no float layer", "--allow-cpu"))
    assert "DEQUANTIZE" not in done.error


def test_a_hybrid_model_is_told_how_to_convert():
    m = Model()
    dense(m, m.constant(np.ones((4, 4)), np.int8, 0.5))
    done = run(m.bytes())
    assert done.status == 1 and "hybrid model" in done.error and "representative dataset" in done.error


def test_only_dequantize_reads_float16():
    m = Model()
    dense(m, m.constant(np.ones((4, 4)), np.float16))
    done = run(m.bytes())
    assert done.status == 1 and "only DEQUANTIZE reads" in done.error
