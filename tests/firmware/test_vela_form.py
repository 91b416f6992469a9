"""Files written by --emit."""

import numpy as np
from harness import DIGITS, NPUS, run
from random_models import Generator, difference
from tflite_model import Interpreter, flatten, reference, schema, unpack

U55 = ["--target", "ethos-u55-128"]


def emit(folder, model, *flags):
    result = run(model, *flags, "--emit", folder / "out_vela.tflite")
    assert result.status == 0, result.error
    return (folder / "out_vela.tflite").read_bytes()


def check_form(file):
    """What TFLite Micro's kernel and planner read. TensorFlow's interpreter runs the FlatBuffers verifier."""
    Interpreter(model_content=file)
    root = unpack(file)
    graph = root.subgraphs[0]
    (plan,) = (
        root.buffers[m.buffer].data.view(np.int32) for m in root.metadata if m.name == b"OfflineMemoryAllocation"
    )
    assert list(plan[:3]) == [0, 1, len(graph.tensors)]
    offsets = plan[3:]
    assert [offset == -1 for offset in offsets] == [t.buffer != 0 for t in graph.tensors]
    made = set(graph.inputs)
    for operator in graph.operators:
        own = root.operatorCodes[operator.opcodeIndex].customCode == b"ethos-u"
        assert all(t in made or t < 0 or offsets[t] < 0 for t in operator.inputs[4 * own :])
        made |= set(operator.outputs)
        if not own:
            continue
        assert bytes(operator.customOptions) == b"\1\4\1"
        payload, constants, arena, _ = (graph.tensors[t] for t in operator.inputs[:4])
        assert bytes(root.buffers[payload.buffer].data[:4]) == b"COP1"
        for tensor in (payload, constants):
            data = schema.Model.GetRootAs(file).Buffers(tensor.buffer).DataAsNumpy()
            assert (data.ctypes.data - np.frombuffer(file, np.uint8).ctypes.data) % 16 == 0
        assert offsets[operator.inputs[2]] == 0
        assert all(offsets[t] in range(0, arena.shape[0], 16) for t in [*operator.inputs[4:], *operator.outputs])
    assert all(t in made or offsets[t] < 0 for t in graph.outputs)


def test_every_real_model_without_state_runs_exactly_when_read_back(shared, tmp_path):
    stateful = []
    for case in (shared / "models").iterdir():
        flags = [*U55, "--allow-cpu", "--optimise", "size"]
        if "cannot keep state" in run(case / "model.tflite", *flags, "--emit", tmp_path / "x").error:
            stateful.append(case.name)
            continue
        file = emit(tmp_path, case / "model.tflite", *flags)
        check_form(file)
        data = (case / "input.bin").read_bytes()
        assert run(file, data=data).output == run(case / "model.tflite", data=data).output, case.name
    assert 0 < len(stateful) <= 3


def test_random_graphs_run_exactly_when_read_back(tmp_path):
    mixed = 0
    for seed in range(5000, 5400):
        g = Generator(seed)
        model = g.build()
        runs = [[g.values(t.shape, t.dtype) for t in model.inputs]]
        memory = "dedicated-sram" if seed % 6 > 3 else "shared-sram"
        result = run(
            model.bytes(), "--target", NPUS[seed % 6], "--allow-cpu", "--memory", memory, "--emit", tmp_path / "x"
        )
        if "cannot keep state" in result.error or "cannot hold a WHILE" in result.error:
            continue
        assert result.status == 0, (seed, result.error)
        check_form(file := (tmp_path / "x").read_bytes())
        again = run(file, data=flatten(runs))
        assert (again.error or difference(reference(model.bytes(), runs), again.output)) == "", (seed, model.names)
        mixed += len(unpack(file).operatorCodes) > 1
    assert mixed > 40


def test_conversions_at_the_edges_do_not_split_the_stream(tmp_path):
    m = Generator(0).model
    x = m.input((1, 10), np.int8, 0.1, 0)
    first = m.apply("RELU", [x], m.like(x, x.shape))
    real = m.apply("DEQUANTIZE", [x], m.tensor(x.shape, np.float32))
    m.outputs = [real, m.apply("RELU6", [first], m.like(x, x.shape))]
    check_form(file := emit(tmp_path, m.bytes(), *U55))
    assert len(unpack(file).subgraphs[0].operators) == 2
    data = bytes(range(0, 250, 25))
    assert run(file, data=data).output == run(m.bytes(), data=data).output


def test_names_and_scales_are_kept(tmp_path):
    before, after = (Interpreter(model_content=file) for file in (DIGITS.read_bytes(), emit(tmp_path, DIGITS, *U55)))
    assert before.get_signature_list() == after.get_signature_list() != {}
    assert before.get_output_details()[0]["quantization"] == after.get_output_details()[0]["quantization"]


def test_what_cannot_be_written_leaves_the_old_file(tmp_path):
    file = emit(tmp_path, DIGITS, *U55)
    for model, flags, words in [
        (DIGITS, [], "must have an NPU target"),
        (file, [], "compiled already"),
        (DIGITS, [*U55, "--caller-inputs"], "inputs in the arena"),
    ]:
        assert words in run(model, *flags, "--emit", tmp_path / "out_vela.tflite").error
    assert (tmp_path / "out_vela.tflite").read_bytes() == file
