"""The operators that --emit leaves on the CPU, run by the interpreter that will read the file."""

import multiprocessing
import os
import sys
from collections import Counter

import numpy as np
import pytest
from harness import run
from random_models import Generator, difference
from tflite_micro.python.tflite_micro import runtime
from tflite_model import Model, pack, schema, unpack

U55 = ["--target", "ethos-u55-128"]
NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items()}
TYPES = {code: name.lower() for name, code in vars(schema.TensorType).items()}


def emit(folder, model, *flags):
    """The result of npuq-run, and the file."""
    result = run(model, *U55, *flags, "--emit", folder / "out.tflite")
    return result, (folder / "out.tflite").read_bytes() if result.status == 0 else None


def cpu_operators(file):
    """The name of each, and a model of it alone with its input tensors."""
    for index in range(len(unpack(file).subgraphs[0].operators)):
        root = unpack(file)
        graph = root.subgraphs[0]
        operator = graph.operators[index]
        if root.operatorCodes[operator.opcodeIndex].customCode == b"ethos-u":
            continue
        root.operatorCodes, operator.opcodeIndex = [root.operatorCodes[operator.opcodeIndex]], 0
        root.metadata = root.signatureDefs = None
        graph.operators, graph.outputs = [operator], operator.outputs
        graph.inputs = list(dict.fromkeys(t for t in operator.inputs if t >= 0 and graph.tensors[t].buffer == 0))
        yield NAMES[root.operatorCodes[0].builtinCode], pack(root), [graph.tensors[t] for t in graph.inputs]


def interpret(model, inputs):
    """None if TFLite Micro refuses the model. It does that by aborting too, so it gets a process of its own."""

    def work():
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
        os.dup2(sys.stderr.fileno(), 2)
        interpreter = runtime.Interpreter.from_bytes(model, arena_size=1 << 26)
        for index, array in enumerate(inputs):
            interpreter.set_input(array, index)
        interpreter.invoke()
        sender.send([interpreter.get_output(i) for i in range(len(unpack(model).subgraphs[0].outputs))])

    receiver, sender = multiprocessing.Pipe(duplex=False)
    multiprocessing.get_context("fork").Process(target=work).start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return None


def compare_cpu_operators(file, g, compared):
    """The faults. `compared` counts the operators that both ran."""
    for name, model, tensors in cpu_operators(file):
        inputs = [g.values(tuple(t.shape), np.dtype(TYPES[t.type])) for t in tensors]
        ours, theirs = run(model, data=b"".join(array.tobytes() for array in inputs)), interpret(model, inputs)
        if ours.status == 0 and theirs is not None:
            compared[name] += 1
            if fault := difference([theirs], ours.output):
                yield name, [(TYPES[t.type], list(t.shape)) for t in tensors], fault


def test_tflite_micro_gives_npuqs_results_for_random_graphs(tmp_path):
    compared, faults = Counter(), []
    for seed in range(9000, 9600):
        g = Generator(seed)
        if file := emit(tmp_path, g.build().bytes(), "--allow-cpu")[1]:
            faults += [(seed, *fault) for fault in compare_cpu_operators(file, g, compared)]
    assert not faults, "\n".join(map(str, faults))
    assert len(compared) >= 15


def test_every_case_is_right_on_tflite_micro_or_refused(shared, tmp_path):
    refused = set()
    for case in (shared / "cases").iterdir():
        result, file = emit(tmp_path, case / "model.tflite", "--allow-cpu")
        if "TFLite Micro must give its right result" in result.error:
            refused.add(case.name)
        elif file and not case.name.startswith("detection"):  # it leaves the entries past the count uninitialised
            assert list(compare_cpu_operators(file, Generator(0), Counter())) == [], case.name
    assert refused == {"dequantize_per_axis", "maximum_second_input_rescaled"}


@pytest.mark.parametrize("flags", [[], ["--allow-cpu"]])
def test_a_move_that_requantizes_stays_on_the_npu(shared, tmp_path, flags):
    case = shared / "cases/concat_rescaled_i16"
    file = emit(tmp_path, case / "model.tflite", *flags)[1]
    assert list(cpu_operators(file)) == []
    assert run(file, data=(case / "input.bin").read_bytes()).output == (case / "expected.bin").read_bytes()


def test_a_view_does_not_move_to_the_cpu(tmp_path):
    m = Model()
    x = m.input((2, 8), np.int8, 0.1)
    m.apply("RESHAPE", [x, m.constant([16])], m.like(x, (16,)))
    file = emit(tmp_path, m.bytes())[1]
    assert list(cpu_operators(file)) == []
    assert run(file, data=bytes(range(16))).output == bytes(range(16))
