"""Every instruction set gives the reference's bytes, and touches nothing past a buffer. Arm's run under QEMU."""

import platform
import subprocess
from pathlib import Path

import cortex_m55
import pytest
import random_forms
import random_tosa
from boundary_models import boundary_cases
from harness import DIGITS, ROOT, SHARED, compile_cpp, embed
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


def compare(folder, first_seed, **runners):
    """Each of `runners` takes the cases in `folder`: random graphs, and real models if they are there."""
    wanted = []
    for index, kind in enumerate([Generator] * 600 + [FloatGraph] * 100):
        g = kind(first_seed + index)
        model = g.build()
        runs = [[g.values(t.shape, t.dtype) for t in model.inputs] for _ in range(2)]
        (folder / f"{index}.tflite").write_bytes(model.bytes())
        (folder / f"{index}.in").write_bytes(flatten(runs))
        wanted.append(reference(model.bytes(), runs) * 2)
    for index, case in enumerate([random_forms.case] * 60 + [random_tosa.case] * 100, len(wanted)):
        _, model, runs, outputs = case(first_seed + index)
        (folder / f"{index}.tflite").write_bytes(model)
        (folder / f"{index}.in").write_bytes(flatten(runs))
        wanted.append(outputs * 2)
    for index in range(len(wanted), len(wanted) + 180):
        signals = Signals(first_seed + index).build()
        (folder / f"{index}.tflite").write_bytes(signals.model.bytes())
        (folder / f"{index}.in").write_bytes(flatten(signals.runs))
        wanted.append(signals.reference() * 2)
    for index, (model, inputs) in enumerate(boundary_cases(), len(wanted)):
        (folder / f"{index}.tflite").write_bytes(model.bytes())
        (folder / f"{index}.in").write_bytes(flatten([inputs]))
        wanted.append(reference(model.bytes(), [inputs]) * 2)
    real = dict(enumerate((SHARED / "models" / name for name in REAL if SHARED.exists()), len(wanted)))
    for index, case in real.items():
        (folder / f"{index}.tflite").symlink_to(case / "model.tflite")
        (folder / f"{index}.in").symlink_to(case / "input.bin")
    for name, run in runners.items():
        done = run()
        assert done.returncode == 0, f"{name} stopped in case {len(list(folder.glob('*.out'))) - 1}: {done.stderr}"
        outputs = [(folder / f"{i}.out").read_bytes() for i in range(len(wanted) + len(real))]
        faults = {first_seed + i: difference(runs, outputs[i]) for i, runs in enumerate(wanted)}
        assert {seed: fault for seed, fault in faults.items() if fault} == {}, name
        assert [c.name for i, c in real.items() if outputs[i] != (c / "expected.bin").read_bytes() * 2] == [], name
        for output in folder.glob("*.out"):
            output.unlink()


@pytest.mark.parametrize("name", X86)
def test_x86(tmp_path, name):
    if platform.machine() != "x86_64" or X86[name] not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this machine lacks {name}")
    program = ROOT / f"build/tests/run_cases_{name}"
    compare(tmp_path, 2000, x86=lambda: subprocess.run([program], cwd=tmp_path, capture_output=True))


@pytest.mark.slow
def test_neon(tmp_path):
    """GCC builds the kernels for a core with dot products, and Clang for one without. They share the other objects."""
    gcc, clang = ["aarch64-linux-gnu-g++"], ["clang", "--target=aarch64-linux-gnu"]
    flags = ["-O1", "-idirafter", "/usr/include"]
    kernels, *others = SOURCES
    shared = [tmp_path / f"{source.stem}.o" for source in others]
    for source, built in zip(others, shared, strict=True):
        compile_cpp(*gcc, *flags, "-c", source, "-o", built)

    def run(compiler, core):
        compile_cpp(*compiler, *flags, f"-mcpu={core}", "-static", kernels, *shared, "-o", tmp_path / "a.elf")
        return subprocess.run(["qemu-aarch64", "./a.elf"], cwd=tmp_path, capture_output=True)

    compare(tmp_path, 3000, dot=lambda: run(gcc, "cortex-a55"), plain=lambda: run(clang, "cortex-a53"))


@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["g++", "clang"])
def test_helium_and_dsp(tmp_path, compiler):
    """The two share the cases and all objects but the kernels', which takes most of the time."""
    command = [*cortex_m55.compiler(compiler, tmp_path), "-O1", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-c"]
    kernels, *others = SOURCES
    subprocess.run([*command, *others, HERE / "heap.cpp"], cwd=tmp_path, check=True)
    shared = list(tmp_path.glob("*.o"))

    def run(*flags):
        subprocess.run([*command, *flags, kernels, "-o", tmp_path / "kernels.o"], check=True)
        cortex_m55.link([tmp_path / "kernels.o", *shared], tmp_path / "a.elf", *cortex_m55.HOSTED)
        return cortex_m55.emulate(tmp_path / "a.elf")

    dsp = {"dsp": lambda: run(cortex_m55.CORTEX_M4)} if compiler == "g++" else {}
    compare(tmp_path, 4000, helium=run, **dsp)


def test_dsp_in_a_static_model_from_clang_without_an_fpu(tmp_path):
    """Clang loads pairs of words in a way of its own."""
    (tmp_path / "unit.cpp").write_text("""
        #include <npuq/npuq.hpp>
        constexpr unsigned char file[] =
        #include MODEL
            ;
        static_assert(std::same_as<npuq::cpu::isa, npuq::simd::dsp>);

        template <class Target>
        unsigned hash_of_outputs() {
            using model = npuq::model<file, Target>;
            static npuq::arena<model> arena;
            model net{arena};
            unsigned random = 1, hash = 0;
            for (int run = 0; run < 50; ++run) {
                for (std::byte& value : net.template input<0>().bytes()) value = std::byte((random *= 69069) >> 24);
                if (!net.run()) __builtin_trap();
                for (std::byte value : net.template output<0>().bytes()) hash = hash * 31 + unsigned(value);
            }
            return hash;
        }
        int main() { return hash_of_outputs<npuq::cpu>() == hash_of_outputs<npuq::portable_cpu>() ? 0 : 1; }
    """)
    core = ["-mcpu=cortex-m33+nofp", "-mfloat-abi=soft"]
    flags = [*core, "-Os", "-Wall", "-Wextra", "-Wconversion", "-Werror", embed(DIGITS, tmp_path)]
    subprocess.run([*cortex_m55.compiler("clang", tmp_path), *flags, "-c", "unit.cpp"], cwd=tmp_path, check=True)
    cortex_m55.link([tmp_path / "unit.o"], tmp_path / "a.elf", core=core)
    assert cortex_m55.emulate(tmp_path / "a.elf").returncode == 0
