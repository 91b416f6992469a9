"""npuq's streams stay within what Vela's show to work on silicon."""

import re

from harness import NPUS, ROOT, run
from random_models import Generator
from stream_modes import modes, reads_of_unwritten_bytes
from vela_view import compile_with_vela


def listed_modes():
    section = (ROOT / "docs/simulator.md").read_text().split("## Modes that Vela does not use")[1].split("\n## ")[0]
    return {mode for row in re.findall(r"^\| (`.*?) \|", section, re.MULTILINE) for mode in re.findall("`(.*?)`", row)}


def test_each_mode_that_vela_never_uses_has_its_reason(shared, tmp_path):
    real = [
        path.read_bytes() for group in ("models", "cases", "faults") for path in (shared / group).glob("*/model.tflite")
    ]
    random = [Generator(seed).build().bytes() for seed in range(7000, 7120)]
    ours, velas = set(), set()
    for index, model in enumerate(sorted(real, key=len) + random):
        target = ("ethos-u55-128", "ethos-u65-512")[index % 2]
        if (file := compile_with_vela(model, tmp_path, target)) is not None:
            velas |= modes(run(file, "--disassemble").listing)
        for goal in ("speed", "size"):
            ours |= modes(run(model, "--target", target, "--allow-cpu", "--optimise", goal, "--disassemble").listing)
    assert ours - velas == listed_modes(), str(sorted(ours - velas))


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
