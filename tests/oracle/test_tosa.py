"""TOSA files: real ones, random ones against the reference model, and bad ones."""

import json
import struct

import numpy as np
import pytest
import tosa_serializer as ts
from harness import DIGITS, NPUS, U85S, check, run
from random_tosa import case, compare
from tflite_model import flatten, unpack
from tosa.TosaGraph import TosaGraph
from tosa_model import DOUBLE, INT8, INT16, INT32, PROPAGATE, SINGLE, Model, reference

NPU = ["--target", "ethos-u55-128"]
SCALES = {"inputs": [{"scale": 0.5, "zero_point": -3}], "outputs": [{"scale": 0.25, "zero_point": 7}]}


@pytest.mark.parametrize("target", ["cpu", *NPUS[2::3], *U85S[1::2]])
@pytest.mark.parametrize("optimise", ["speed", "size"])
def test_exports_from_executorch_are_exact_with_nothing_on_the_cpu(shared, target, optimise):
    check(f"--target {target} --optimise {optimise}", *(shared / "tosa").iterdir())


@pytest.mark.parametrize("first", [0, 200])
def test_random_graphs_equal_the_reference_model(first):
    assert [fault for seed in range(first, first + 200) for fault in compare(seed)] == []


def test_the_int32_sums_of_a_depthwise_layer_do_not_overwrite_its_input():
    g, data, runs, wanted = case(3804)
    assert g.model.names[0] == "DEPTHWISE_CONV2D"
    assert run(data, "--optimise", "size", data=flatten(runs)).output == flatten(wanted)


def halving(model=None, **options):
    model = model or Model()
    return model.bytes([model.rescale(model.input((1, 8), INT8), INT8, [1 << 30], [31], **options)])


def refusal(data, *flags):
    result = run(data, *flags)
    assert result.status == 1
    return result.error


def test_the_dialect_of_the_converter_for_tflite_stays_on_the_npu():
    """It leaves the batch open, scales one operand of a sum in two steps, and spells out a leaky ReLU."""
    m = Model(minor=1)
    x, y = (m.input((-1, 256), INT8) for _ in range(2))

    def scaled(t, dtype, value, shift):
        return m.rescale(t, dtype, [value], [shift], mode=DOUBLE)

    terms = [scaled(scaled(x, INT32, 1 << 30, 10), INT32, 1 << 30, 32), scaled(y, INT32, 1 << 30, 11)]
    total = scaled(m.apply("ADD", terms, x.shape, INT32), INT8, 1 << 30, 49)
    sides = [scaled(total, INT32, 1 << 30, shift) for shift in (30, 31)]
    data = m.bytes([scaled(m.apply("MAXIMUM", sides, x.shape, INT32, PROPAGATE), INT8, 1 << 30, 30)])
    first, second = (np.arange(256) % 16 * 4 - 32).astype(np.int8), (np.arange(256) // 16 * 2 - 16).astype(np.int8)
    result = run(data, *NPU, data=first.tobytes() + second.tobytes())
    sums = first // 2 + second
    assert result.output == np.maximum(sums, sums // 2).tobytes()
    assert [layer["type"] for layer in result.figures["layers"] if layer["place"] != "none"] == ["TOSA_ADD"]


@pytest.mark.parametrize("target", ["cpu", "ethos-u55-128", "ethos-u85-256"])
def test_a_fused_sum_keeps_the_rounding_of_its_operand(target):
    """Where the operands nearly cancel, the result shows the last bit of the scaled one."""
    pairs = list(np.mgrid[-128:128, -128:128].astype(np.int8))
    outputs = []
    for mode in (SINGLE, DOUBLE):
        m = Model()
        x, y = (m.input((256, 256), INT8) for _ in range(2))
        scaled = m.rescale(m.rescale(y, INT32, [1 << 30], [10]), INT32, [(1 << 30) + 1500], [32], mode=mode)
        total = m.apply("ADD", [m.rescale(x, INT32, [1 << 30], [11]), scaled], x.shape, INT32)
        data = m.bytes([m.rescale(total, INT8, [1 << 30], [32])])
        result = run(data, "--target", target, data=flatten([pairs]))
        assert result.output == flatten(reference(data, [pairs]))
        assert [layer["type"] for layer in result.figures["layers"] if layer["place"] != "none"] == ["TOSA_ADD"]
        outputs.append(result.output)
    assert outputs[0] != outputs[1]


@pytest.mark.parametrize("version", [(0, 80), (1, 2), (2, 0)])
def test_another_version_is_refused_by_name(version):
    data = bytearray(halving(Model(1, 1)))
    table = TosaGraph.GetRootAs(data).Version()._tab
    for field, number in zip((4, 6), version, strict=True):  # the places of major and minor in a vtable
        struct.pack_into("<i", data, table.Pos + table.Offset(field), number)
    assert "TOSA version {}.{}".format(*version) in refusal(bytes(data))


def test_the_floating_point_profile_is_refused_by_name():
    m = Model()
    data = m.bytes([m.apply("IDENTITY", [m.input((4,), ts.DType.FP32)], (4,), ts.DType.FP32)])
    assert "has the type fp32, which TOSA's integer profile lacks" in refusal(data)


def test_an_operator_outside_the_profile_is_refused_by_name():
    m = Model()
    assert "(SIN): npuq does not support it" in refusal(m.bytes([m.apply("SIN", [m.input((4,), INT8)], (4,), INT8)]))


def test_inexact_rounding_is_refused():
    assert "must be SINGLE_ROUND" in refusal(halving(mode=ts.RoundingMode.INEXACT_ROUND))


def test_only_int8_has_zero_points():
    m = Model()
    data = m.bytes([m.rescale(m.input((4,), INT16), INT8, [1 << 30], [31], zeros=(5, 0))])
    assert "the zero point of int16 must be 0, but is 5" in refusal(data)


@pytest.mark.parametrize(
    ("start", "advice"), [(b"\x20\0\0\0ET12", "dump_intermediate_artifacts_to"), (b"ML\xefR\x0d", "--tosa-serialize")]
)
def test_other_forms_of_a_model_get_advice(start, advice):
    assert advice in refusal(start + bytes(64))


def test_a_file_that_is_cut_short_is_refused():
    data = halving()
    assert all("cut short" in refusal(data[:end]) for end in range(8, len(data) - 16, 61))


def test_the_limit_of_operators():
    def chain(count):
        m = Model()
        x = m.input((4,), INT32)
        for _ in range(count):
            x = m.apply("IDENTITY", [x], x.shape, INT32)
        return m.bytes([x])

    assert run(chain(16384)).status == 0
    assert "16385 operators, above the limit of 16384" in refusal(chain(16385))


def test_scales_type_the_edges_and_change_no_result(tmp_path):
    (tmp_path / "io.json").write_text(json.dumps(SCALES))
    flags, values = ["--scales", tmp_path / "io.json"], bytes(range(8))
    assert run(halving(), *flags, data=values).output == run(halving(), data=values).output
    assert run(halving(), *NPU, *flags, "--emit", tmp_path / "vela.tflite").status == 0
    graph = unpack((tmp_path / "vela.tflite").read_bytes()).subgraphs[0]
    edges = [graph.tensors[t].quantization for t in (*graph.inputs, *graph.outputs)]
    assert [(q.scale[0], q.zeroPoint[0]) for q in edges] == [(0.5, -3), (0.25, 7)]
    assert "only int8 and int16 in a TOSA model can take one" in refusal(DIGITS, *flags)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([], "it has 0 inputs and the model has 1"),
        ([{"scale": 0.5}], "zero_point"),
        ([{"scale": 0.5, "zero_point": 0.5}], "no integer"),
        ([{"scale": 0.5, "zero_point": -1e56}], "no integer"),
        ([{"scale": -1, "zero_point": 0}], "finite and positive scale"),
        ([{"scale": 1, "zero_point": 200}], "zero point in the range of int8"),
        ([{"scale": 1, "zero_point": 0, "shape": [1, 9]}], "does not describe int8[1, 8]"),
    ],
)
def test_scales_must_fit(tmp_path, inputs, message):
    (tmp_path / "io.json").write_text(json.dumps(SCALES | {"inputs": inputs}))
    assert message in refusal(halving(), "--scales", tmp_path / "io.json")


def test_each_export_takes_its_own_scales(shared):
    assert all(run(f / "model.tosa", "--scales", f / "io.json").status == 0 for f in (shared / "tosa").iterdir())


def test_a_model_that_is_all_on_the_npu_can_be_emitted(tmp_path):
    emitted = 0
    for seed in range(40):
        _, data, runs, wanted = case(seed)
        result = run(data, *NPU, "--allow-cpu", "--emit", tmp_path / "vela.tflite")
        if result.status:
            assert "cannot hold TOSA operators that run on the CPU" in result.error
        else:
            assert run(tmp_path / "vela.tflite", data=flatten(runs)).output == flatten(wanted), seed
            emitted += 1
    assert emitted > 15
