"""The forms that need --allow-inexact."""

import numpy as np
import pytest
import random_windows
from generator import Generator
from harness import NPUS, run
from tflite_model import flatten, reference


def steps_off(g, seed):
    runs = [[g.values(t.shape, t.dtype) for t in g.model.inputs]]
    wanted = reference(g.model.bytes(), runs)[0][0]
    result = run(g.model.bytes(), "--target", NPUS[seed % len(NPUS)], "--allow-inexact", data=flatten(runs))
    assert result.status == 0, result.error
    return np.abs(np.frombuffer(result.output, wanted.dtype).astype(int) - wanted.reshape(-1)).max()


@pytest.mark.parametrize("seed", range(24))
def test_an_lstm_is_off_by_at_most_one_step(seed):
    g = Generator(seed)
    shape, most_cells = [((2, 5, 9), 20), ((1, 1, 1500), 250), ((3, 2, 300), 200)][seed % 3]
    random_windows.lstm(g, g.model.input(shape, np.int8, 0.02, 3), most_cells)
    assert steps_off(g, seed) <= 1


@pytest.mark.parametrize("seed", range(12))
def test_a_padded_average_is_off_by_at_most_one_step(seed):
    g = Generator(seed)
    x = g.model.input((1, 9, 11, 5), g.pick(np.int8, np.int16), 0.1)
    window = {"filterHeight": g.between(2, 8), "filterWidth": g.between(2, 8), "strideH": 1, "strideW": 1}
    g.model.apply("AVERAGE_POOL_2D", [x], g.model.like(x, x.shape), "Pool2D", **window)
    assert steps_off(g, seed) <= 1
