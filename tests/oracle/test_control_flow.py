"""WHILE and IF. The random graphs have more."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from harness import run
from random_models import compare, difference
from tflite_model import Model, flatten, reference, schema

TARGETS = [["--target", target, "--allow-cpu"] for target in ("cpu", "ethos-u55-128", "ethos-u85-256")]
NPU = ["--target", "ethos-u55-128"]
VALUES = np.arange(-24, 24, dtype=np.int8).reshape(1, 48)


def doubled(model, x):
    return model.apply("ADD", [x, x], model.like(x, x.shape), "Add")


def counted(model, x, rounds, step=doubled):
    """x after so many rounds of `step`."""
    arguments = [model.constant(0), x]
    body = model.subgraph(arguments)
    results = [body.successor(body.inputs[0]), step(body, body.inputs[1])]
    return model.loop(arguments, model.below(arguments, rounds), body.finish(results))[1]


def doubling(rounds, step=doubled):
    model = Model()
    model.outputs = [counted(model, model.input((1, 48), np.int8, 0.5), rounds, step)]
    return model


def refusal(model, *flags):
    result = run(model.bytes(), *flags)
    assert result.status == 1
    return result.error


def assert_right(data, runs):
    wanted = reference(data, runs)
    for flags in TARGETS:
        result = run(data, *flags, data=flatten(runs))
        assert result.status == 0, result.error
        assert difference(wanted, result.output) == ""


@pytest.mark.parametrize("only", ["loop", "branch"])
def test_random_subgraphs(only):
    assert [fault for seed in range(60) for fault in compare(seed, only)] == []


def test_recurrent_layers_from_keras():
    layers = keras.layers
    net = keras.Sequential(
        [
            keras.Input((6, 4), batch_size=1),
            layers.Bidirectional(layers.SimpleRNN(5, return_sequences=True)),
            layers.GRU(8, return_sequences=True),
            layers.LSTM(3),
        ]
    )
    data = tf.lite.TFLiteConverter.from_keras_model(net).convert()
    assert [layer["type"] for layer in run(data).figures["layers"]].count("WHILE") == 4
    rng = np.random.default_rng(1)
    assert_right(data, [[rng.normal(size=(1, 6, 4)).astype(np.float32)] for _ in range(2)])


def test_a_short_loop_is_unrolled_for_an_npu_and_a_long_one_stays():
    short, long = (run(doubling(rounds).bytes(), *NPU).figures for rounds in (16, 17))
    assert short["cpu_operators"] == 0
    on_cpu = [layer["type"] for layer in long["layers"] if layer["place"] == "cpu"]
    assert on_cpu == ["WHILE", "LESS", "ADD"]


def test_the_estimate_counts_each_round_and_the_arena_does_not():
    few, many = (run(doubling(rounds).bytes(), *NPU).figures for rounds in (20, 200))
    assert many["estimated_cycles"] == 10 * few["estimated_cycles"] > 0
    assert many["sram_bytes"] == few["sram_bytes"]


@pytest.mark.parametrize("passes_handle", [False, True])
def test_a_body_can_use_a_variable(passes_handle):
    model = Model()
    x = model.input((1, 48), np.int8, 0.5)
    handle = model.variable(x, np.ones(x.shape))
    before = model.apply("READ_VARIABLE", [handle], model.like(x, x.shape))
    arguments = [model.constant(0), x, *[handle] * passes_handle]
    body = model.subgraph(arguments)
    state = body.inputs[2] if passes_handle else body.handle()
    old = body.apply("READ_VARIABLE", [state], body.like(x, x.shape))
    body.apply("ASSIGN_VARIABLE", [state, body.apply("ADD", [old, body.inputs[1]], body.like(x, x.shape), "Add")], [])
    results = [body.successor(body.inputs[0]), *body.inputs[1:]]
    model.loop(arguments, model.below(arguments, 2), body.finish(results))
    model.outputs = [before, model.apply("READ_VARIABLE", [handle], model.like(x, x.shape))]
    wanted = [[(1 + 2 * i * VALUES).astype(np.int8) for i in (first, first + 1)] for first in range(2)]
    for flags in TARGETS:
        assert run(model.bytes(), *flags, data=2 * VALUES.tobytes()).output == flatten(wanted)


def test_an_endless_loop_fails_the_run():
    model = Model()
    goes_on = model.input((), np.bool_)
    same = model.subgraph([goes_on])
    model.loop([goes_on], same.finish(same.inputs), same.number)
    assert run(model.bytes(), data=b"\0").output == b"\0"
    result = run(model.bytes(), data=b"\1")
    assert (result.status, result.output) == (1, b"")
    assert "a WHILE did not end" in result.error


@pytest.mark.parametrize("callee", [0, 1])
def test_recursion_is_refused(callee):
    def recurse(body, x):
        arguments = [body.constant(0), x]
        return body.loop(arguments, body.below(arguments, 2), callee)[1]

    assert f"subgraph {callee} calls itself" in refusal(doubling(2, recurse))


def nested(depth):
    return doubled if depth == 0 else lambda body, x: counted(body, x, 1, nested(depth - 1))


def test_the_limit_of_nesting():
    assert_right(doubling(1, nested(7)).bytes(), [[VALUES]])
    assert "nested deeper than the limit of 8" in refusal(doubling(1, nested(8)))


def test_the_limit_of_subgraphs():
    def chain(count):
        model = Model()
        x = model.input((1, 48), np.int8, 0.5)
        for _ in range(count):
            x = counted(model, x, 1)
        model.outputs = [x]
        return model

    assert run(chain(64).bytes()).status == 0
    assert "above the limit of 128" in refusal(chain(65))


def test_a_body_must_keep_its_shapes_and_types():
    def widen(body, x):
        return body.apply("CONCATENATION", [x, x], body.like(x, (2, 48)), "Concatenation")

    def dequantize(body, x):
        return body.apply("DEQUANTIZE", [x], body.tensor(x.shape, np.float32))

    assert "result 1 is int8[2, 48] and must be int8[1, 48]" in refusal(doubling(2, widen))
    assert "result 1 is float32[1, 48] and must be int8[1, 48]" in refusal(doubling(2, dequantize))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda graphs: graphs[1].inputs.pop(), "it has 2 arguments, and subgraph 1 takes 1"),
        (lambda graphs: graphs[1].outputs.pop(), "its body has 1 results"),
        (lambda graphs: graphs[2].outputs.append(0), "its condition has 2 results"),
        (lambda graphs: setattr(graphs[2], "outputs", [0]), "the condition is int32[], not one bool"),
        (lambda graphs: setattr(graphs[2].tensors[1], "shape", [7]), "argument 1 is int8[1, 48] and must be int8[7]"),
        (lambda graphs: graphs.pop(), "the file has no subgraph 2"),
        (lambda graphs: setattr(graphs[0].tensors[-1], "type", schema.TensorType.VARIANT), "unroll=True"),
    ],
)
def test_subgraphs_must_fit_their_caller(damage, message):
    model = doubling(2)
    damage(model.root.subgraphs)
    assert message in refusal(model)


def test_a_refusal_says_where_in_a_subgraph_the_operator_is():
    def root_of_integers(body, x):
        return body.apply("SQRT", [body.apply("CAST", [x], body.tensor(x.shape, np.int32))], body.like(x, x.shape))

    assert "(it is operator 2 of subgraph 1)" in refusal(doubling(2, root_of_integers))


def test_only_an_unrolled_loop_can_be_emitted(tmp_path):
    flags = [*NPU, "--emit", tmp_path / "vela.tflite"]
    assert "cannot hold a WHILE" in refusal(doubling(20), *flags)
    assert run(doubling(2).bytes(), *flags).status == 0
    assert run(tmp_path / "vela.tflite", data=VALUES.tobytes()).output == (4 * VALUES).tobytes()
