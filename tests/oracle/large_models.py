"""Models of any size, for the tests of limits and the benchmark of growth."""

import numpy as np
from tflite_model import Model


def dense(m, x, outputs, rng):
    weights = m.constant(rng.integers(-127, 128, (outputs, x.shape[-1]), np.int8), np.int8, 0.001)
    return m.apply(
        "FULLY_CONNECTED", [x, weights, None], m.like(x, (*x.shape[:-1], outputs)), "FullyConnected", keepNumDims=True
    )


def chain(operators, depth=16, image=(1, 8, 8)):
    m, rng = Model(), np.random.default_rng(0)
    x = m.input((*image, depth), np.int8, 0.1)
    for _ in range(operators):
        x = dense(m, x, depth, rng)
    return m


def wide(operators):
    """The result of every branch is an output, so they all live to the end."""
    m, rng = Model(), np.random.default_rng(0)
    x = m.input((1, 8, 8, 16), np.int8, 0.1)
    branches = [dense(m, dense(m, x, 16, rng), 4 + i % 5, rng) for i in range(operators // 2)]
    m.outputs = branches
    return m


def heavy(megabytes):
    return chain(megabytes, 1000, (1,))


def past_a_limit():
    """For each case, the words of its refusal and its model."""

    def changed(change, m=None):
        m = m or chain(3)
        change(m.graph)
        return m

    def copies(operators):
        m = chain(1)
        m.graph.operators *= operators
        return m

    def many_tensors():
        m = chain(1)
        m.graph.tensors += m.graph.tensors[-1:] * 65536
        return m

    def huge_arena():
        m = Model()
        m.outputs = [
            m.apply("TANH", [x := m.input((1 << 14, 1 << 14), np.int8, 0.1)], m.tensor(x.shape, np.int8, 1 / 128))
            for _ in range(5)
        ]
        return m

    def huge_scratch():
        """The CPU stages a row of the window, with its padding."""
        m = Model()
        x, weights = m.input((1, 1, 2, 32768), np.int8, 0.1), m.constant(np.ones((1, 1, 3, 32768)), np.int8, 0.1)
        options = dict(strideH=1, strideW=1, dilationHFactor=1, dilationWFactor=32767)
        m.apply("CONV_2D", [x, weights, m.constant([0])], m.tensor((1, 1, 2, 1), np.int8, 1), "Conv2D", **options)
        return m

    def cycle(graph):
        graph.operators[0].inputs[0] = graph.operators[2].outputs[0]

    return {
        "operators": ("16385 operators, above the limit", copies(16385)),
        "tensors": ("tensors, above the limit", many_tensors()),
        "rank": ("rank 7, above the limit", changed(lambda graph: setattr(graph.tensors[0], "shape", [1] * 6 + [16]))),
        "shape": (
            "above the limit of 268435456",
            changed(lambda graph: setattr(graph.tensors[0], "shape", [65536] * 3 + [16])),
        ),
        "arena": ("bytes of arena", huge_arena()),
        "scratch": ("bytes of arena", huge_scratch()),
        "cycle": ("lies on a cycle", changed(cycle)),
    }
