"""The rarer types and forms that TFLite Micro takes."""

import numpy as np
import pytest
from harness import check, run
from random_forms import FORMS, compare, micro, pack_int4
from tflite_model import Model, flatten, reference, schema

TARGETS = ["cpu", "ethos-u55-128", "ethos-u85-256"]
ON_THE_NPU = [
    "dense_int4_weights",
    "dense_weight_zero_point",
    "div_int8",
    "lstm_int16_activations",
    "quantize_from_int32",
    "quantize_to_int32",
    "transpose_conv_cropped",
]


def outputs(model, target, runs, dtype, *flags):
    result = run(model.bytes(), "--target", target, *flags, data=flatten(runs))
    assert result.status == 0, result.error
    return np.frombuffer(result.output, dtype)


def test_random_graphs_equal_their_oracles():
    assert [fault for seed in range(15 * len(FORMS)) for fault in compare(seed)] == []


@pytest.mark.parametrize("target", TARGETS)
def test_only_svdf_needs_the_cpu(shared, target):
    check(f"--target {target}", *(shared / "coverage" / name for name in ON_THE_NPU))
    check(f"--target {target} --allow-cpu", shared / "coverage/keyword_svdf", shared / "coverage/svdf_int8_state")


def test_an_int16_lstm_keeps_the_product_of_its_scales_in_double():
    """With this seed, one multiplier would round the other way."""
    assert compare(1073, "lstm_int16") == []


def int4_constant(m, values, scale=0.1):
    tensor = m.constant(values, np.int8, scale)
    entry = m.graph.tensors[tensor.index]
    entry.type, m.root.buffers[entry.buffer].data = schema.TensorType.INT4, pack_int4(np.ravel(values))
    return tensor


def dense(weights, constant=int4_constant, scale=0.1):
    m = Model()
    x = m.input((1, weights.shape[1]), np.int8, 0.05, 3)
    m.apply(
        "FULLY_CONNECTED", [x, constant(m, weights, scale)], m.tensor((1, len(weights)), np.int8, 0.3), "FullyConnected"
    )
    return m


@pytest.mark.parametrize("target", TARGETS)
def test_int4_weights_give_the_image_of_the_same_int8_weights(target):
    """They take several chunks, their rows have an odd length, and one channel has only zeros and the scale 0."""
    weights, scales = np.random.default_rng(0).integers(-8, 8, (70, 1001)), np.full(70, 0.01)
    weights[5], scales[5] = 0, 0
    packed, plain = (
        run(dense(weights, constant, scales).bytes(), "--target", target)
        for constant in (int4_constant, lambda m, values, scale: m.constant(values, np.int8, scale))
    )
    assert packed.status == 0, packed.error
    assert packed.image == plain.image


@pytest.mark.parametrize("size", [7, 9, 15])
def test_int4_weights_must_have_a_byte_for_every_two(size):
    m = dense(np.ones((3, 5), int))
    assert run(m.bytes()).status == 0
    m.root.buffers[-1].data = np.zeros(size, np.uint8)
    assert f"is int4[3, 5] and has {size} bytes" in run(m.bytes()).error


@pytest.mark.parametrize("use", ["input", "operand", "data", "output"])
def test_only_constant_weights_may_be_int4(use):
    m = dense(np.ones((3, 3), int))
    x, out, constant = m.inputs[0], m.outputs[0], int4_constant(m, np.ones((1, 3), int))
    if use == "input":
        m.graph.tensors[x.index].type = schema.TensorType.INT4
    elif use == "operand":
        m.apply("ADD", [out, constant], m.like(out, out.shape), "Add")
    elif use == "data":
        m.graph.operators[0].inputs[0] = constant.index
    else:
        m.outputs.append(constant)
    assert "is int4, which only the constant weights" in run(m.bytes()).error


def division(factor, shapes=((256, 1), (256,)), constant=None):
    m = Model()
    scalings = (0.5, -7), (0.25, -128 if factor > 1 else 100)
    operands = [
        m.constant(np.full(shape, 77), np.int8, *scaling) if side == constant else m.input(shape, np.int8, *scaling)
        for side, (shape, scaling) in enumerate(zip(shapes, scalings, strict=True))
    ]
    m.apply("DIV", operands, m.tensor(np.broadcast_shapes(*shapes), np.int8, 2 / factor, 4), "Div")
    return m


EVERY_BYTE = np.arange(-128, 128, dtype=np.int8)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("factor", [0.3, 1, 16, 41.7, 1e9])
def test_every_quotient(target, factor):
    """Powers of two give many ties. TFLite Micro is wrong where it shifts by more than 31 bits or fewer than none, and
    cannot divide by zero."""
    m = division(factor)
    dividends, zero = EVERY_BYTE.reshape(256, 1), m.inputs[1].zero
    ours = outputs(m, target, [[dividends, EVERY_BYTE]], np.int8).reshape(256, 256)
    divisors = np.where(zero == EVERY_BYTE, zero + 1, EVERY_BYTE).astype(np.int8)
    theirs = micro(m.bytes(), [[dividends, divisors]])[0][0]

    a, b = dividends.astype(int) + 7, divisors.astype(int) - zero
    signed = a * np.sign(b)
    bits = np.frexp(np.maximum(signed, ~signed))[1]
    shift = 31 - bits + np.frexp(np.abs(b))[1] - 1 - np.frexp(factor)[1]
    right = (shift > 0) & ((shift < 32) | (a == 0))
    assert np.array_equal(ours[right], theirs[right])
    assert np.array_equal(ours[~right], np.clip(np.round(a / b * factor) + 4, -128, 127)[~right])


@pytest.mark.parametrize("constant", [0, 1])
def test_a_quotient_with_one_number_is_a_lut(constant):
    m = division(16, [(1,) if side == constant else (255,) for side in range(2)], constant)
    assert " lookup on the " in run(m.bytes(), "--print-after", "legalize").listing
    general = division(16, [(1,) if side == constant else (255,) for side in range(2)])
    operands = [np.full(1, 77, np.int8) if side == constant else EVERY_BYTE[1:] for side in range(2)]
    wanted = outputs(general, "cpu", [operands], np.int8)
    for target in TARGETS:
        assert np.array_equal(outputs(m, target, [[EVERY_BYTE[1:]]], np.int8), wanted)


@pytest.mark.parametrize("target", TARGETS)
def test_requantizing_saturates_at_the_ends_of_int32(target):
    def requantized(values, source, result, factor):
        m = Model()
        m.apply("QUANTIZE", [m.input((len(values),), source, factor)], m.tensor((len(values),), result, 1))
        return outputs(m, target, [[np.array(values, source)]], result).tolist()

    low, high = -(2**31), 2**31 - 1
    assert requantized([-32768, -16384, 16383, 16384], np.int16, np.int32, 2**17) == [low, low, high + 1 - 2**17, high]
    assert requantized([low, high, 3 << 23, -3 << 23], np.int32, np.int16, 2**-24) == [-128, 128, 2, -2]
    assert requantized([low, high, 3], np.int32, np.int8, 40) == [-128, 127, 120]


def test_an_svdf_state_saturates_where_its_zero_point_would_wrap_it():
    m = Model()
    x, weights = m.input((1, 1), np.int8, 1), [m.constant([[1]], np.int8, 1) for _ in range(2)]
    state = m.tensor((1, 1), np.int8, 1, -50)
    m.graph.tensors[state.index].isVariable = True
    m.apply("SVDF", [x, *weights, None, state], m.like(x, (1, 1)), "SVDF", rank=1)
    runs = [[np.int8(value)] for value in (-128, -79, -78, 127)]
    assert outputs(m, "cpu", runs, np.int8).tolist() == [-78, -78, -78, 127]


def transposed(constant_shape, size=4):
    m = Model()
    x, weights = m.input((1, 1, 2, 1), np.int8, 1), m.constant(np.arange(1, 6).reshape(1, 1, 5, 1), np.int8, 1)
    shape = m.constant([1, 1, size, 1]) if constant_shape else m.input((4,), np.int32)
    options = dict(padding=1, strideH=1, strideW=2)
    m.apply("TRANSPOSE_CONV", [shape, weights, x], m.like(x, (1, 1, size, 1)), "TransposeConv", **options)
    return m


@pytest.mark.parametrize("target", TARGETS)
def test_a_transposed_convolution_may_be_cropped_to_less_than_its_kernel(target):
    runs = [[np.array([1, 10], np.int8).reshape(1, 1, 2, 1)]]
    for size in range(1, 5):
        m = transposed(constant_shape=True, size=size)
        assert outputs(m, target, runs, np.int8).tobytes() == flatten(reference(m.bytes(), runs))


def test_a_computed_shape_of_a_transposed_convolution_needs_a_fixed_output():
    m = transposed(constant_shape=False)
    assert run(m.bytes()).status == 0
    m.graph.tensors[m.outputs[0].index].shapeSignature = [1, 1, -1, 1]
    assert "the output shape is computed while the model runs" in run(m.bytes()).error


@pytest.mark.parametrize("zero", [0, 1])
def test_tflite_micro_gets_no_convolution_whose_weights_have_a_zero_point(tmp_path, zero):
    """The kernel is too high for the NPU."""
    m = Model()
    x, weights = m.input((1, 65, 1, 1), np.int8, 1), m.constant(np.ones((1, 65, 1, 1)), np.int8, 1, zero)
    m.apply("CONV_2D", [x, weights], m.like(x, (1, 1, 1, 1)), "Conv2D", padding=1, strideH=1, strideW=1)
    result = run(m.bytes(), "--target", TARGETS[1], "--allow-cpu", "--emit", tmp_path / "out.tflite")
    assert result.status == zero, result.error
    assert ("it would ignore the zero point of the weights" in result.error) == bool(zero)
