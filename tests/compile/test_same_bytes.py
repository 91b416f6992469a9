"""The image and the results do not depend on the compiler or its flags. NPUQ_MORE_COMPILERS names others to try."""

import os
import subprocess

import cortex_m55
import pytest
from harness import COMPILERS, DIGITS, ROOT, compile_cpp, embed, run
from random_models import Generator
from tflite_model import flatten, reference

MORE = os.environ.get("NPUQ_MORE_COMPILERS", "").split()
IMAGE = """#include <npuq/npuq.hpp>
constexpr unsigned char file[] = %s;
using Net = npuq::model<file, npuq::ethos_u55<128>, {.optimise = npuq::goal::size, .allow_cpu = npuq::every_operator}>;
[[gnu::section(".weights"), gnu::used]] constexpr npuq::constants<Net> weights;
"""


def flags_for(compiler):
    return ["-fconstexpr-steps=1000000000"] if "clang" in compiler else ["-fconstexpr-ops-limit=4000000000"]


def model_with_tables():
    """Tables and multipliers are where floating point could leak in."""
    return Generator(11).build(layers=40).bytes()


def image_from(folder, command, objcopy="objcopy", literal="\n#include MODEL\n"):
    (folder / "unit.cpp").write_text(IMAGE % literal)
    compile_cpp(*command, "-c", folder / "unit.cpp", "-o", folder / "unit.o")
    subprocess.run([objcopy, "-O", "binary", "-j", ".weights", folder / "unit.o", folder / "image"], check=True)
    return (folder / "image").read_bytes()


def expected(model):
    image = run(model, "--target", "ethos-u55-128", "--allow-cpu", "--optimise", "size").image
    return image + bytes(-len(image) % 32)


@pytest.mark.parametrize("compiler", [*COMPILERS, *MORE])
@pytest.mark.parametrize("flags", ["-O0 -funsigned-char", "-O3 -ffast-math -mfma -ffp-contract=fast -std=c++2b"])
def test_on_the_host(tmp_path, compiler, flags):
    # The CPU's kernels are packed for the instruction set, so only the NPU's part is compared with other ones.
    for model in (DIGITS.read_bytes(), model_with_tables()):
        command = [compiler, *flags_for(compiler), *flags.split(), "-march=native", embed(model, tmp_path)]
        assert image_from(tmp_path, command) == expected(model)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_for_a_32_bit_processor(shared, tmp_path, compiler):
    for name in ("resnet8", "rnnoise_i8", "nnse_lstm_16x8"):
        model = shared / "models" / name / "model.tflite"
        command = [*cortex_m55.compiler(compiler, tmp_path), "-Os", "-ffast-math", embed(model, tmp_path)]
        assert image_from(tmp_path, command, "arm-none-eabi-objcopy") == expected(model)


@pytest.mark.parametrize("compiler", ["clang", *MORE])
def test_with_embed(tmp_path, compiler):
    command = [compiler, *flags_for(compiler), "-Wno-c23-extensions" if "clang" in compiler else "-std=c++26"]
    assert image_from(tmp_path, command, literal=f'{{\n#embed "{DIGITS}"\n}}') == expected(DIGITS)


RUN = """#include <npuq/npuq.hpp>
inline constexpr unsigned char file[] =
#include MODEL
;
void NAME(const std::byte* in, std::byte* out) {
    using Net = npuq::model<file, npuq::cpu>;
    static npuq::arena<Net> arena;
    Net net{arena};
    __builtin_memcpy(net.input<0>().data(), in, net.input<0>().bytes().size());
    if (net.run()) __builtin_memcpy(out, net.output<0>().data(), net.output<0>().bytes().size());
}
"""
MAIN = """#include <cstdio>
#include <cstddef>
void plain(const std::byte*, std::byte*), wide(const std::byte*, std::byte*);
int main(int argc, char**) {
    std::byte in[64]{}, out[10]{};
    (argc > 1 ? wide : plain)(in, out);
    std::fwrite(out, 1, 10, stdout);
}
"""


@pytest.mark.parametrize("compiler", COMPILERS)
def test_files_for_different_instruction_sets_link_together(tmp_path, compiler):
    """The linker meets the AVX-512 file first, and the plain one must still run on a processor without AVX."""
    (tmp_path / "run.cpp").write_text(RUN), (tmp_path / "main.cpp").write_text(MAIN)
    for name, flag in (("wide", "-march=icelake-client"), ("plain", "-march=x86-64")):
        compile_cpp(
            compiler,
            "-O2",
            flag,
            f"-DNAME={name}",
            embed(DIGITS, tmp_path),
            "-c",
            tmp_path / "run.cpp",
            "-o",
            tmp_path / f"{name}.o",
        )
    compile_cpp(compiler, tmp_path / "wide.o", tmp_path / "plain.o", tmp_path / "main.cpp", "-o", tmp_path / "a.out")
    emulated = ["qemu-x86_64", "-cpu", "qemu64", tmp_path / "a.out"]
    assert subprocess.run(emulated, capture_output=True).stdout == run(DIGITS, data=bytes(64)).output
    assert subprocess.run([*emulated, "wide"], capture_output=True, cwd=tmp_path).returncode != 0


@pytest.mark.parametrize("compiler", COMPILERS)
def test_results_under_fast_math(shared, tmp_path, compiler):
    """QUANTIZE divides, and a reciprocal would round some halves the other way."""
    g = Generator(0)
    reals = g.model.input((30000,), "float32")
    g.model.apply("QUANTIZE", [reals], g.model.tensor(reals.shape, "int8", 0.0371, 3))
    halves = ((g.rng.integers(-128, 128, reals.shape) + 0.5) * 0.0371).astype("float32")
    runs = [[(halves.view("int32") + g.rng.integers(-2, 3, reals.shape, "int32")).view("float32")]]
    (tmp_path / "in").write_bytes(flatten(runs))
    flags = ["-O2", "-ffast-math", "-march=native", embed(g.model.bytes(), tmp_path)]
    compile_cpp(compiler, *flags, shared / "acceptance/static_model.cpp", "-o", tmp_path / "a.out")
    subprocess.run([tmp_path / "a.out", tmp_path / "in", tmp_path / "out"], check=True)
    assert (tmp_path / "out").read_bytes() == flatten(reference(g.model.bytes(), runs))


def test_models_in_threads_do_not_race(tmp_path):
    flags = ["-fsanitize=thread", "-w", "-DDOCTEST_CONFIG_IMPLEMENT_WITH_MAIN"]
    compile_cpp("clang", *flags, ROOT / "tests/unit/threads.cpp", "-o", tmp_path / "a.out")
    done = subprocess.run([tmp_path / "a.out"], capture_output=True, text=True)
    assert (done.returncode, done.stderr, "1 passed" in done.stdout) == (0, "", True)
