"""Every instruction set gives the reference's bytes, and touches nothing past a buffer. Arm's run under QEMU."""

import platform
import subprocess
from pathlib import Path

import cortex_m55
import pytest
import random_forms
from harness import ROOT, SHARED, compile_cpp
from random_floats import FloatGraph
from random_models import Generator, difference
from random_signals import Signals
from tflite_model import flatten, reference

HERE = Path(__file__).parent
SOURCES = [HERE / name for name in ("kernel_set.cpp", "backend.cpp", "run_cases.cpp", "edge.cpp")]
X86 = {
    "portable": "sse2",
    "avx2": "avx2",
    "avx_vnni": "avx_vnni",
    "avx512": "avx512_vnni",
    "avx512_vbmi": "avx512_vbmi2",
}
REAL = [
    "kws",
    "vww",
    "resnet8",
    "ad01",
    "rnnoise_i8",
    "nnse_lstm_16x8",
    "mobilenet_v1_025_128_u8",
    "mww_okay_nabu_v2_i8",
]


def compare(folder, run, first_seed):
    """`run()` takes the cases in `folder`: random graphs, and real models if they are there."""
    wanted = []
    for index, kind in enumerate([Generator] * 600 + [FloatGraph] * 100):
        g = kind(first_seed + index)
        model = g.build()
        runs = [[g.values(t.shape, t.dtype) for t in model.inputs] for _ in range(2)]
        (folder / f"{index}.tflite").write_bytes(model.bytes())
        (folder / f"{index}.in").write_bytes(flatten(runs))
        wanted.append(reference(model.bytes(), runs) * 2)
    for index in range(len(wanted), len(wanted) + 60):
        _, model, runs, outputs = random_forms.case(first_seed + index)
        (folder / f"{index}.tflite").write_bytes(model)
        (folder / f"{index}.in").write_bytes(flatten(runs))
        wanted.append(outputs * 2)
    for index in range(len(wanted), len(wanted) + 180):
        signals = Signals(first_seed + index).build()
        (folder / f"{index}.tflite").write_bytes(signals.model.bytes())
        (folder / f"{index}.in").write_bytes(flatten(signals.runs))
        wanted.append(signals.reference() * 2)
    real = dict(enumerate((SHARED / "models" / name for name in REAL if SHARED.exists()), len(wanted)))
    for index, case in real.items():
        (folder / f"{index}.tflite").symlink_to(case / "model.tflite")
        (folder / f"{index}.in").symlink_to(case / "input.bin")
    done = run()
    assert done.returncode == 0, f"stopped in case {len(list(folder.glob('*.out'))) - 1}: {done.stderr}"
    faults = {first_seed + i: difference(runs, (folder / f"{i}.out").read_bytes()) for i, runs in enumerate(wanted)}
    assert {seed: fault for seed, fault in faults.items() if fault} == {}
    assert [
        case.name
        for i, case in real.items()
        if (folder / f"{i}.out").read_bytes() != (case / "expected.bin").read_bytes() * 2
    ] == []


@pytest.mark.parametrize("name", X86)
def test_x86(tmp_path, name):
    if platform.machine() != "x86_64" or X86[name] not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this machine lacks {name}")
    program = ROOT / f"build/tests/run_cases_{name}"
    compare(tmp_path, lambda: subprocess.run([program], cwd=tmp_path, capture_output=True), 2000)


@pytest.mark.parametrize(("compiler", "core"), [("g++", "cortex-a55"), ("clang", "cortex-a53")], ids=["dot", "plain"])
def test_neon(tmp_path, compiler, core):
    command = ["aarch64-linux-gnu-g++"] if compiler == "g++" else ["clang", "--target=aarch64-linux-gnu"]
    compile_cpp(
        *command, "-O1", f"-mcpu={core}", "-static", "-idirafter", "/usr/include", *SOURCES, "-o", tmp_path / "a.out"
    )
    compare(tmp_path, lambda: subprocess.run(["qemu-aarch64", "./a.out"], cwd=tmp_path, capture_output=True), 3000)


@pytest.mark.parametrize("compiler", ["g++", "clang"])
def test_helium(tmp_path, compiler):
    command = [*cortex_m55.compiler(compiler, tmp_path), "-O1", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-c"]
    subprocess.run([*command, *SOURCES, HERE / "heap.cpp"], cwd=tmp_path, check=True)
    cortex_m55.link(
        list(tmp_path.glob("*.o")),
        tmp_path / "a.elf",
        *cortex_m55.HOSTED,
    )
    compare(tmp_path, lambda: cortex_m55.emulate(tmp_path / "a.elf"), 4000)
