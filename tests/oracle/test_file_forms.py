"""Files as converters write them give the same result as a plain one."""

import numpy as np
import pytest
from harness import DIGITS, run
from tflite_model import Model, flatten, pack, reference, unpack

IMAGES = [[np.random.default_rng(seed).integers(-128, 128, (1, 8, 8, 1), np.int8)] for seed in range(3)]


def old_operator_codes(root):
    for code in root.operatorCodes:
        code.builtinCode = 0


def new_operator_codes(root):
    for code in root.operatorCodes:
        code.deprecatedBuiltinCode = 0


def dynamic_batch(root):
    for tensor in root.subgraphs[0].tensors:
        if root.buffers[tensor.buffer].data is None:
            tensor.shapeSignature = [-1, *tensor.shape[1:]]


def ranges_beside_the_scales(root):
    for index, tensor in enumerate(root.subgraphs[0].tensors):
        if tensor.quantization:
            tensor.quantization.min, tensor.quantization.max = [-1.0 - index], [1.0 + index]


def no_names_or_signature(root):
    root.signatureDefs = None
    for tensor in root.subgraphs[0].tensors:
        tensor.name = None


def appended_metadata(root):
    return pack(root) + b"PK\3\4" + bytes(range(201))


def buffers_outside(root):
    stored = [(buffer, bytes(buffer.data)) for buffer in root.buffers if buffer.data is not None]
    for buffer, data in stored:
        buffer.data, buffer.offset, buffer.size = None, 1, len(data)
    position = len(pack(root))
    for buffer, data in stored:
        buffer.offset, position = position, position + len(data)
    return pack(root) + b"".join(data for _, data in stored)


@pytest.mark.parametrize(
    "change",
    [
        old_operator_codes,
        new_operator_codes,
        dynamic_batch,
        ranges_beside_the_scales,
        no_names_or_signature,
        appended_metadata,
        buffers_outside,
    ],
)
def test_the_form_of_a_file_changes_nothing(change):
    root = unpack(DIGITS.read_bytes())
    changed = change(root) or pack(root)
    plain, result = (run(model, "--target", "ethos-u55-128", data=flatten(IMAGES)) for model in (DIGITS, changed))
    assert (result.status, result.image, result.output) == (0, plain.image, plain.output), result.error


def check_against_reference(m, runs):
    for target in ("cpu", "ethos-u55-128"):
        result = run(m.bytes(), "--target", target, data=flatten(runs))
        assert result.output == flatten(reference(m.bytes(), runs)), result.error


@pytest.mark.parametrize("rank", range(7))
def test_every_rank(rank):
    m, shape = Model(), (2, 3, 1, 2, 3, 2)[:rank]
    a, b = m.input(shape, np.int8, 0.1, 3), m.input(shape[rank // 2 :], np.int8, 0.2, -4)
    total = m.apply("ADD", [a, b], m.tensor(shape, np.int8, 0.3, 1), "Add")
    m.outputs = [m.apply("TANH", [total], m.tensor(shape, np.int8, 1 / 128)), total]
    rng = np.random.default_rng(rank)
    check_against_reference(m, [[np.array(rng.integers(-128, 128, t.shape), np.int8) for t in m.inputs]])


def test_tensors_that_share_a_buffer_and_a_bias_that_is_left_out():
    m, rng = Model(), np.random.default_rng(0)
    x, first = m.input((1, 6), np.int8, 0.1), m.constant(rng.integers(-127, 128, (4, 6)), np.int8, 0.01)
    second = m.tensor((6, 4), np.int8, 0.02)
    m.graph.tensors[second.index].buffer = m.graph.tensors[first.index].buffer
    hidden = m.apply("FULLY_CONNECTED", [x, first, None], m.tensor((1, 4), np.int8, 0.3), "FullyConnected")
    m.apply("FULLY_CONNECTED", [hidden, second], m.tensor((1, 6), np.int8, 0.9), "FullyConnected")
    check_against_reference(m, [[rng.integers(-128, 128, (1, 6), np.int8)]])


def test_ranges_do_not_make_scalings_equal_or_unequal():
    for zero, on_cpu in ((3, 0), (4, 1)):
        m = Model()
        a, b = m.input((4,), np.int8, 0.1, 3), m.input((4,), np.int8, 0.1, zero)
        m.apply("MAXIMUM", [a, b], m.like(a, (4,)))
        for index, tensor in enumerate(m.graph.tensors):
            tensor.quantization.min, tensor.quantization.max = [-1.0], [1.0 if on_cpu else 1.0 + index]
        assert run(m.bytes(), "--target", "ethos-u55-128", "--allow-cpu").figures["cpu_operators"] == on_cpu
