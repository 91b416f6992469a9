"""WHILE and IF around random layers."""

import copy
import math

import numpy as np
from generator import LAYERS, layer


def random_subgraph(g, arguments):
    """A generator whose model is a subgraph with some layers on its last argument. They may add inputs to it."""
    inner = copy.copy(g)
    inner.model, inner.finished, inner.nesting = g.model.subgraph(arguments), [], g.nesting + 1
    inner.model.variables = 1  # only the main graph may add the variable
    inner.made = [inner.model.inputs[-1]]
    for _ in range(g.pick(1, 2, 4, 10)):
        inner.add_layer(LAYERS)
    return inner


def results_of(inner):
    """What the layers have made that can leave the subgraph."""
    return [t for t in inner.made if t not in inner.model.inputs and math.prod(t.shape) < 60_000][-3:]


def arguments_for(g, inputs):
    """TFLite's kernels for numbers that have no scale may need a certain range, which only a new input keeps."""
    return [
        g.operand(t.shape, t, same_scaling=True) if g.quantized(t) else g.model.input(t.shape, t.dtype, t.scale, t.zero)
        for t in inputs
    ]


def zeros_like(model, t):
    return model.constant(np.zeros(t.shape, t.dtype), t.dtype, t.scale, t.zero)


def copied(model, t):
    return model.apply("RESHAPE", [t, model.constant(t.shape)], model.like(t, t.shape))


@layer
def loop(g, x):
    if not g.quantized(x) or g.nesting > 1:
        return None
    # A count that is computed keeps the loop from being unrolled.
    counter = g.model.constant(0)
    if g.chance(0.4):
        counter = g.model.apply("CAST", [g.model.input((), np.bool_)], g.model.tensor((), np.int32))
    inner = random_subgraph(g, [counter, x])
    body, results = inner.model, results_of(inner)
    arguments = [counter, x, *arguments_for(g, body.inputs[2:]), *(zeros_like(g.model, t) for t in results)]

    def next_value(carried):
        if not g.quantized(carried) or g.chance(0.2):
            return carried
        alike = [t for t in inner.made + body.inputs if (t.shape, t.dtype) == (carried.shape, carried.dtype)]
        return g.pick(*alike)

    carried = [body.successor(body.inputs[0]), *map(next_value, body.inputs[1:]), *results]
    body.inputs += [body.like(t, t.shape) for t in results]
    # TFLite needs a tensor of its own for each result, unless that is the argument in its place.
    for i, t in enumerate(carried):
        if t in carried[:i] or (t in body.inputs and t is not body.inputs[i]):
            carried[i] = copied(body, t)
    outputs = g.model.loop(arguments, g.model.below(arguments, g.pick(0, 1, 2, 3, 3, 18)), body.finish(carried))
    return g.one_of([t for t in outputs[1:] if t is outputs[-1] or g.chance(0.7)])


@layer
def branch(g, x):
    if not g.quantized(x) or g.nesting > 1:
        return None
    sides = [random_subgraph(g, [x]) for _ in range(2)]
    own_inputs, own_results = [side.model.inputs[1:] for side in sides], [results_of(side) for side in sides]
    results = [t for side in own_results for t in side]
    if not results:
        return None
    # Each side returns its own results, and an argument in the place of each of the other's.
    numbers = []
    for own, side in enumerate(side.model for side in sides):
        side.inputs[1:] = [t if i == own else side.like(t, t.shape) for i in range(2) for t in own_inputs[i]]
        defaults = [side.like(t, t.shape) for t in results]
        side.inputs += defaults
        pairs = zip(results, defaults, strict=True)
        numbers.append(side.finish([t if t in own_results[own] else copied(side, other) for t, other in pairs]))
    arguments = [x, *arguments_for(g, own_inputs[0] + own_inputs[1]), *(zeros_like(g.model, t) for t in results)]
    return g.one_of(g.model.branch(g.model.input((), np.bool_), arguments, results, *numbers))
