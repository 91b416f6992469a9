"""The operators on Booleans, and SCATTER_ND, none of which the random graphs have."""

import math

import numpy as np
import pytest
from harness import run
from tflite_model import Model, flatten, reference

NPUS = ["ethos-u55-128", "ethos-u85-256"]


def check(model, trues=0.5):
    """`trues` is the share of Boolean inputs that are true. No NPU may use the CPU."""
    rng = np.random.default_rng(0)

    def values(t):
        return np.asarray(
            rng.random(t.shape) < trues if t.dtype == np.bool_ else rng.integers(-100, 100, t.shape)
        ).astype(t.dtype)

    runs, data = [[values(t) for t in model.inputs] for _ in range(4)], model.bytes()
    wanted = flatten(reference(data, runs))
    for target in ["cpu", *NPUS]:
        for goal in ("speed", "size"):
            flags = ["--target", target, "--optimise", goal]
            result = run(data, *flags, data=flatten(runs))
            assert (result.status, result.output) == (0, wanted), f"{flags}: {result.error}"


def logical(model, name, *inputs):
    out = model.tensor(np.broadcast_shapes(*(t.shape for t in inputs)), np.bool_)
    return model.apply(f"LOGICAL_{name}", inputs, out, f"Logical{name.title()}")


def reduce(model, name, x, axes, keep=False):
    out = model.tensor(np.zeros(x.shape).max(tuple(axes), keepdims=keep).shape, np.bool_)
    return model.apply(f"REDUCE_{name}", [x, model.constant(axes)], out, "Reducer", keepDims=keep)


def scatter(model, indices, updates, shape):
    return model.apply("SCATTER_ND", [indices, updates, model.constant(shape)], model.like(updates, shape), "ScatterNd")


@pytest.mark.parametrize("name", ["AND", "OR"])
@pytest.mark.parametrize("shapes", [((), ()), ((1, 9, 11, 37),) * 2, ((2, 1, 5), (3, 1)), ((1,), (4, 70))])
@pytest.mark.parametrize("constant", [False, True])
def test_and_and_or(name, shapes, constant):
    model = Model()
    first = model.input(shapes[0], np.bool_)
    pattern = np.arange(math.prod(shapes[1])).reshape(shapes[1]) % 3 == 0
    logical(model, name, first, model.constant(pattern, np.bool_) if constant else model.input(shapes[1], np.bool_))
    check(model)


@pytest.mark.parametrize("shape", [(), (3,), (2, 9, 11, 37)])
def test_not(shape):
    model = Model()
    logical(model, "NOT", model.input(shape, np.bool_))
    check(model)


@pytest.mark.parametrize("name", ["ALL", "ANY"])
@pytest.mark.parametrize("axes", [[3], [1, 2], [0, -2], [0, 1, 2, 3]])
@pytest.mark.parametrize("keep", [False, True])
def test_all_and_any(name, axes, keep):
    model, shape = Model(), (2, 5, 7, 67)
    reduce(model, name, model.input(shape, np.bool_), axes, keep)
    rare = 0.7 / math.prod(shape[axis] for axis in axes)  # about half of the results are then true
    check(model, trues=rare if name == "ANY" else 1 - rare)


def test_logic_between_a_comparison_and_a_selection():
    model, shape = Model(), (1, 24, 24, 16)
    a, b, c = (model.input(shape, np.int8, 0.1, 3) for _ in range(3))
    less, greater = (
        model.apply(name, [a, x], model.tensor(shape, np.bool_)) for name, x in [("LESS", b), ("GREATER", c)]
    )
    between = logical(model, "AND", less, logical(model, "NOT", greater))
    anywhere = logical(model, "NOT", reduce(model, "ANY", logical(model, "AND", less, greater), [3], keep=True))
    model.apply("SELECT_V2", [logical(model, "OR", between, anywhere), a, b], model.like(a, shape))
    check(model)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.int64, np.float32, np.bool_])
@pytest.mark.parametrize(
    "indices, shape",
    [
        ([[4], [3], [1], [7]], (8,)),
        ([[6], [4], [2], [0]], (7, 3, 20)),
        ([[2], [0], [1]], (3, 5)),
        ([[0], [1]], (2, 5)),
        ([1, 2], (2, 3, 4)),
        ([[[0, 1], [2, 2], [1, 0]], [[3, 2], [0, 0], [1, 1]]], (4, 3, 6)),
    ],
)
@pytest.mark.parametrize("strided", [False, True])
def test_scatter(dtype, indices, shape, strided):
    model = Model()
    extents = np.shape(indices)[:-1] + shape[np.shape(indices)[-1] :]
    scaling = (0.1, 5) if dtype in (np.int8, np.uint8) else ()
    updates = model.input(extents[::-1] if strided else extents, dtype, *scaling)
    if strided:
        order = model.constant(np.arange(len(extents))[::-1])
        updates = model.apply("TRANSPOSE", [updates, order], model.like(updates, extents))
    scatter(model, model.constant(indices), updates, shape)
    check(model)


def test_scatter_of_constants():
    model = Model()
    known = scatter(model, model.constant([[3], [0]]), model.constant([[1, 2], [3, 4]]), (5, 2))
    model.apply("ADD", [known, model.input((5, 2), np.int32)], model.like(known, (5, 2)), "Add")
    check(model)


@pytest.mark.parametrize(
    "indices, words",
    [(None, "computed"), ([[1], [1]], "entry 1 repeats"), ([[1], [4]], "outside"), ([[-1], [0]], "outside")],
)
@pytest.mark.parametrize("constant", [False, True])
def test_scatter_refuses_other_indices(indices, words, constant):
    model = Model()
    updates = model.constant([5, 6]) if constant else model.input((2,), np.int32)
    scatter(model, model.constant(indices) if indices else model.input((2, 1), np.int32), updates, (4,))
    result = run(model.bytes(), "--target", "cpu")
    assert (result.status, "must be constant" in result.error, words in result.error) == (1, True, True), result.error
