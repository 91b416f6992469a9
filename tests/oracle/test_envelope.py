"""npuq's streams stay within what Vela's show to work on silicon."""

import re

import numpy as np
import pytest
import stream_modes_u85
from harness import NPUS, ROOT, U85S, run
from random_models import Generator
from stream_modes import modes, reads_of_unwritten_bytes
from tflite_model import Model
from vela_view import compile_with_vela


def listed_modes(heading="Modes that Vela does not use"):
    section = (ROOT / "docs/simulator.md").read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    return {mode for row in re.findall(r"^\| (`.*?) \|", section, re.MULTILINE) for mode in re.findall("`(.*?)`", row)}


def models_with_rare_modes():
    """Random graphs show these modes only by chance."""
    for name in ("MAXIMUM", "MINIMUM"):
        x, y = ((m := Model()).input((1, 4, 4, 8), np.int16, 0.1), m.input((1, 4, 4, 8), np.int16, 0.1))
        m.apply(name, [x, y], m.like(x, x.shape))
        yield m.bytes()
    for depth, down, across in [(32, 1, 2), (32, 2, 1), (3, 2, 1)]:
        x = (m := Model()).input((1, 8, 8, depth), np.int8, 0.1)
        weights, bias = m.constant(np.ones((8, 3, 3, depth)), np.int8, 0.1), m.constant(np.ones(8), np.int32, 0.01)
        window = dict(strideH=1, strideW=1, dilationHFactor=down, dilationWFactor=across)
        m.apply("CONV_2D", [x, weights, bias], m.like(x, (1, 8, 8, 8)), "Conv2D", **window)
        yield m.bytes()
    x = (m := Model()).input((1, 8), np.int16, 0.001)
    for name in ("EXP", "LOG"):  # the second table waits for the kernel that reads the first
        x = m.apply(name, [x], m.like(x, x.shape))
    yield m.bytes()
    x = (m := Model()).input((6, 16), np.int8, 0.1)
    m.apply("GATHER", [x, m.input((3,), np.int64)], m.like(x, (3, 16)), "Gather", axis=0)
    yield m.bytes()
    x = (m := Model()).input((1, 4, 4, 16), np.int8, 0.1)
    m.apply("ARG_MIN", [x, m.constant(3, np.int32)], m.tensor((1, 4, 4), np.int32), "ArgMin", outputType=2)
    yield m.bytes()


@pytest.mark.slow
def test_each_mode_that_vela_never_uses_has_its_reason(shared, tmp_path):
    real = [
        path.read_bytes() for group in ("models", "cases", "faults") for path in (shared / group).glob("*/model.tflite")
    ]
    random = [Generator(seed).build().bytes() for seed in range(7000, 7120)]
    ours, velas = set(), set()
    for index, model in enumerate([*sorted(real, key=len), *random, *models_with_rare_modes()]):
        target = ("ethos-u55-128", "ethos-u65-512")[index % 2]
        if (file := compile_with_vela(model, tmp_path, target)) is not None:
            velas |= modes(run(file, "--disassemble").listing)
        for goal in ("speed", "size"):
            ours |= modes(run(model, "--target", target, "--allow-cpu", "--optimise", goal, "--disassemble").listing)
    assert ours - velas == listed_modes(), str(sorted(ours - velas))


@pytest.mark.slow
def test_each_mode_that_vela_never_uses_on_the_u85_has_its_reason(shared, tmp_path):
    """Vela takes seconds for a large model, so those are left out, and a listed mode need not turn up."""
    real = [path.read_bytes() for group in ("models", "cases") for path in (shared / group).glob("*/model.tflite")]
    models = sorted((model for model in real if len(model) < 400_000), key=len)
    models += [Generator(seed).build().bytes() for seed in range(7000, 7100)] + list(models_with_rare_modes())
    ours, velas = set(), set()
    for index, model in enumerate(models):
        target = U85S[index % len(U85S)]
        if (file := compile_with_vela(model, tmp_path, target)) is not None:
            velas |= stream_modes_u85.modes(run(file, "--disassemble").listing)
        ours |= stream_modes_u85.modes(run(model, "--target", target, "--allow-cpu", "--disassemble").listing)
    unexplained = ours - velas - listed_modes("Modes of the Ethos-U85 that Vela seldom or never uses")
    assert len(ours) > 50 and not unexplained, str(sorted(unexplained))


def test_no_kernel_reads_arena_bytes_that_nothing_has_written():
    checked = set()
    for seed in range(8000, 8500):
        model = Generator(seed).build()
        flags = ["--target", NPUS[seed % 6], "--optimise", ("speed", "size")[seed // 6 % 2], "--caller-inputs"]
        result = run(model.bytes(), *flags, "--disassemble")
        if result.status == 0 and result.figures["cpu_operators"] == 0:
            assert reads_of_unwritten_bytes(result.listing, result.figures["arena_bytes"]) == [], (seed, model.names)
            assert not [mode for mode in modes(result.listing) if "zero stride" in mode], (seed, model.names)
            checked.update(model.names)
    assert {"PAD", "TILE", "ARG_MAX", "TRANSPOSE_CONV"} <= checked
