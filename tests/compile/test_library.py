"""npuq_add_model: its options, its headers and its errors. test_consumers.py has the ways to get it."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
import tosa_model
from harness import COMPILERS, DIGITS, ROOT, compile_cpp, run, try_compile, unquoted
from large_models import chain
from tflite_model import Model

ODD_NAME = b'a"b\\ ;[|@name@ */ ??/ \n#error\xff'
OPTIONS = "OPTIMISE size MEMORY shared-sram EXTERNAL_TIMING 0.5 128 64 KEEP_INPUTS ALLOW_INEXACT"
FLAGS = "--optimise size --memory shared-sram --flash-rate 0.5 --keep-inputs --allow-inexact"

PROJECT = f"""cmake_minimum_required(VERSION 3.20)
project(app LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 11)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
add_compile_options(-Wall -Wextra -Wshadow -Wundef -Wconversion -Wpedantic -Werror)
add_subdirectory("{ROOT}" npuq)
npuq_add_model(net MODEL "{DIGITS}" TARGET ethos-u65-256 DEVICE own ARENA both ARENA_SECTION .bss.both
               CONSTANTS_SECTION .weights STEP_HOOKS {OPTIONS})
npuq_add_model(sums MODEL sums.tflite TARGET ethos-u55-64 CALLER_INPUTS ALLOW_CPU ARENA both ARENA_SECTION .bss.both
               TARGET_HEADER invert.hpp)
target_include_directories(sums PRIVATE .)
add_executable(app main.c old.cpp)
target_link_libraries(app PRIVATE net sums)
add_executable(typed typed.cpp)
target_link_libraries(typed PRIVATE sums)
set_target_properties(typed PROPERTIES CXX_STANDARD 20)
"""

MAIN = r"""#include "net.h"
#include "sums.h"
#include <stdio.h>

int old_rank(void);

npuq_result net_invoke(const npuq_job* job) {
    const npuq_result refused = {"busy", false};
    printf("job %d %d %d %.4s\n", job->bases[0] == (uintptr_t)net_image(), job->bases[1] == (uintptr_t)net_memory,
           job->sizes[1] == NET_ARENA_BYTES, (const char*)job->payload);
    return refused;
}

void net_before_step(const npuq_step* s) { printf("before %.*s %d\n", s->name_length, s->name, s->on_npu); }
void net_after_step(const npuq_step* s) { printf("after %d of %d\n", s->index, NET_STEP_COUNT); }

static void add(void) {
    __attribute__((aligned(32))) static const int8_t step[SUMS_INPUT_0_BYTES] = {3, 3};
    const void* const inputs[] = {step};
    const char* failure = sums_run_on(inputs);
    if (failure) puts(failure);
    else printf("sum %d\n", *(int8_t*)sums_output(0).data);
}

int main(void) {
    FILE* file = fopen("image", "wb");
    fwrite(net_image(), 1, NET_FLASH_BYTES, file);
    fclose(file);
    file = fopen("name", "wb");
    fputs(sums_input(0).name, file);
    fclose(file);
    printf("shared %d, rank %d, none %d %d\n", (void*)net_memory == (void*)sums_memory, old_rank(),
           sums_input(0).data == NULL, net_output(1).bytes == 0 && net_output(1).data == NULL);
    puts(net_run());
    printf("started %d\n", net_started());
    add();
    for (int i = 0; i < NET_ARENA_BYTES; ++i) net_memory->bytes[i] = 0x55;
    add();
    puts(sums_run_on(NULL));
    add();
    sums_reset();
    add();
    sums_memory = NULL;
    add();
}
"""

TYPED = r"""#include "sums.hpp"

using namespace npuq;
using step = tensor<qint8<0.1F, 0>, 1, 2>;
static_assert(std::same_as<sums::input_tensor<0>, step> && sums::output_count == 3 && sums::state_bytes > 0);
static_assert(std::same_as<sums::output_tensor<1>,
                           tensor<per_axis<i8, 1, std::array{0.3F, 1e-7F}, std::array{-5, 7}>, 1, 2>>);
static_assert(std::same_as<sums::output_tensor<2>, tensor<float, 1, 2>>);

int main() {
    alignas(32) static step in;
    quantize_into(in, std::array{0.2F, 0.5F});
    return !(sums::run(in) && top_k<1>(sums::output<"real">())[0].index == 1 && sums::output<0>().raw()[1] == ~6);
}
"""


def sums():
    """Adds its input to its state, which starts at 1. Its first output is the sum with every bit inverted."""
    m = Model()
    x = m.input((1, 2), np.int8, 0.1)
    m.graph.tensors[x.index].name = ODD_NAME
    handle = m.variable(x, [[1, 1]])
    total = m.apply("ADD", [x, m.apply("READ_VARIABLE", [handle], m.like(x, x.shape))], m.like(x, x.shape), "Add")
    m.apply("ASSIGN_VARIABLE", [handle, total], [])
    inverted = m.apply("Invert", [total], m.like(x, x.shape))
    real = m.apply("DEQUANTIZE", [total], m.tensor(x.shape, np.float32))
    m.graph.tensors[real.index].name = "real"
    m.outputs = [inverted, m.apply("QUANTIZE", [real], m.tensor(x.shape, np.int8, [0.3, 1e-7], [-5, 7], axis=1)), real]
    return m.bytes()


def call(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"})
    assert done.returncode == 0, (done.stdout + done.stderr)[-4000:]
    return done.stdout


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """It is built by Make, since the other tests use Ninja."""
    folder = tmp_path_factory.mktemp("with space")
    invert = re.search(r"struct invert \{.*?\n\};", (ROOT / "docs/typed-layers.md").read_text(), re.DOTALL)[0]
    extension = "template <class Base> using extended_target = with_operators<Base, invert>;"
    (folder / "invert.hpp").write_text(f"using namespace npuq;\n{invert}\n{extension}\n")
    (folder / "CMakeLists.txt").write_text(PROJECT)
    (folder / "sums.tflite").write_bytes(sums())
    (folder / "main.c").write_text(MAIN)
    (folder / "typed.cpp").write_text(TYPED)
    (folder / "old.cpp").write_text('#include "net.h"\nextern "C" int old_rank() { return net_input(0).rank; }\n')
    call(folder, "cmake", "-B", "build", "-DCMAKE_BUILD_TYPE=Debug")
    call(folder, "cmake", "--build", "build")
    return folder


def test_models_in_one_arena_keep_their_state_and_call_their_devices(built):
    assert call(built, "build/app").splitlines() == [
        "shared 1, rank 4, none 1 1",
        *["before CONV_2D 1", "job 1 1 1 COP1", "after 0 of 1", "busy", "started 0"],
        *[f"sum {~4}", f"sum {~7}", "an input is null", f"sum {~10}", f"sum {~4}", "the arena is null"],
    ]
    assert (built / "name").read_bytes() == ODD_NAME
    assert (built / "image").read_bytes() == run(DIGITS, "--target", "ethos-u65-256", *FLAGS.split()).image
    call(built, "build/typed")


def test_the_sections_and_macros_have_the_sizes_of_the_report(built):
    figures = run(DIGITS, "--target", "ethos-u65-256", *FLAGS.split()).figures
    macros = dict(re.findall(r"#define NET_(\w+) (\d+)\n", (built / "build/net.model/include/net.h").read_text()))
    for name in ("arena_bytes", "sram_bytes", "flash_bytes", "cpu_operators"):
        assert int(macros[name.upper()]) == figures[name]
    sizes = dict(re.findall(r"^(\S+) +(\d+)", call(built, "size", "-A", "build/libnet.a"), re.MULTILINE))
    assert 0 <= int(sizes[".weights"]) - figures["flash_bytes"] < 32
    assert DIGITS.read_bytes()[:64] not in (built / "build/libnet.a").read_bytes()


def test_only_a_change_to_a_model_compiles_it(built):
    def compiled_after(file):
        (built / file).touch()
        return re.findall(r"Building .*?(\w+\.c\w*)\.o", call(built, "cmake", "--build", "build"))

    assert compiled_after("main.c") == ["main.c"]
    assert compiled_after("CMakeLists.txt") == []
    assert compiled_after("sums.tflite") == ["sums.cpp"]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_headers_and_the_samples_of_the_manual_compile(built, tmp_path, compiler):
    pages = "".join((ROOT / "docs" / name).read_text() for name in ("getting-started.md", "libraries.md"))
    flags = ["-fsyntax-only", "-I", built / "build/net.model/include", "-I", built / "build/sums.model/include"]
    (tmp_path / "c").write_text("\n".join(['#include "sums.h"', *re.findall(r"```c\n(.*?)```", pages, re.DOTALL)]))
    compile_cpp(compiler, *flags, "-xc++", "-std=c++98", tmp_path / "c")
    strict = ["-xc", "-std=c99", "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]
    call(tmp_path, COMPILERS[compiler][0], *flags, *strict, "c")
    (tmp_path / "typed.cpp").write_text("\n".join(re.findall(r"```c\+\+\n(.*?)```", pages, re.DOTALL)))
    compile_cpp(compiler.replace("clang", "clang++-19"), *flags, "-I", ROOT / "tests/firmware", tmp_path / "typed.cpp")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_compiled_file_has_the_same_image_although_most_of_it_is_not_evaluated(tmp_path, compiler):
    (tmp_path / "model").write_bytes(chain(1, 600, (1,)).bytes())
    assert run(tmp_path / "model", "--target", "ethos-u55-128", "--emit", tmp_path / "file").status == 0
    words = ["TARGET", "ethos-u55-128", "DEVICE", "own", "CONSTANTS_SECTION", ".weights"]
    assert add_model(tmp_path, "sources", "file", "net.cpp", "net_simulator.cpp", *words).returncode == 0
    with (tmp_path / "net.cpp").open("a") as source:
        source.write("static_assert(npuq::front::copied<npuq_model_net::key>.words > 20000);\n")
    assert try_compile(compiler, "-c", tmp_path / "net.cpp", "-o", tmp_path / "net.o").returncode == 0
    call(tmp_path, "objcopy", "-Obinary", "-j.weights", "net.o", "image")
    expected = run(tmp_path / "file").image
    assert len(expected) > 300_000
    assert (tmp_path / "image").read_bytes()[: len(expected)] == expected


def add_model(folder, *arguments):
    command = [sys.executable, ROOT / "tools/add_model.py", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def tall_pool():
    m = Model()
    x = m.input((1, 300, 4, 8), np.int8, 0.1)
    window = dict(padding=1, strideH=1, strideW=1, filterHeight=300, filterWidth=1)
    m.apply("MAX_POOL_2D", [x], m.like(x, (1, 1, 4, 8)), "Pool2D", **window)
    return m.bytes()


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("TARGET ethos-u55-128", "give the model the option ALLOW_CPU MAX_POOL_2D"),
        ("TARGET ethos-u55-100", "cpu or portable-cpu, but it is ethos-u55-100"),
    ],
)
def test_a_refusal_or_a_mistake_is_one_error(tmp_path, compiler, words, message):
    (tmp_path / "model").write_bytes(tall_pool())
    assert add_model(tmp_path, "sources", "model", "net.cpp", "net_simulator.cpp", *words.split()).returncode == 0
    errors = try_compile(compiler, "-fsyntax-only", tmp_path / "net.cpp").stderr
    assert errors.count("error:") == 1
    assert message in unquoted(errors)


@pytest.mark.parametrize(
    ("calls", "message"),
    [
        ("npuq_add_model(my-net MODEL m TARGET cpu)", "must be an identifier of C"),
        ("npuq_add_model(net TARGET cpu)", "needs MODEL"),
        (
            "npuq_add_model(a MODEL m TARGET cpu ARENA x ARENA_SECTION .s)\n"
            "npuq_add_model(b MODEL m TARGET cpu ARENA x)",
            "need the same ARENA_SECTION",
        ),
    ],
)
def test_cmake_names_the_mistakes_that_only_it_can_see(tmp_path, calls, message):
    (tmp_path / "CMakeLists.txt").write_text(PROJECT[: PROJECT.index("npuq_add_model")] + calls)
    done = subprocess.run(["cmake", "-B", "build"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode != 0
    assert message in " ".join(done.stderr.split())


def test_weights_that_spell_a_description_do_not_reach_the_header(tmp_path):
    (tmp_path / "net.o").write_bytes(b"\0\nnpuq constants:#error|\n\0\nnpuq constants:#define NET_ARENA_BYTES 1|\n")
    settings = ["-Dname=net", "-Dobject=net.o", f"-Dtemplates={ROOT}/include/npuq/library", f"-Dfolder={tmp_path}"]
    command = ["cmake", *settings, "-P", ROOT / "cmake/write_headers.cmake"]
    by_cmake = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    for done in (by_cmake, add_model(tmp_path, "headers", "net.o", "net.h", "net.hpp")):
        assert done.returncode != 0
        assert "it describes 2" in " ".join(done.stderr.split())
    assert not (tmp_path / "net.h").exists()


def test_every_option_of_a_model_has_a_word():
    fields = re.search(r"struct options \{(.*?)\n\n", (ROOT / "include/npuq/plan/options.hpp").read_text(), re.DOTALL)
    names = re.findall(r"^    \w+ (\w+)(?: =|\{)", fields[1], re.MULTILINE)
    assert len(names) >= 10
    assert [name for name in names if f" o.{name}" not in (ROOT / "include/npuq/library/words.hpp").read_text()] == []


def test_a_tosa_file_gets_its_scales_from_the_words(tmp_path):
    m = tosa_model.Model()
    halves = m.rescale(m.input((1, 8), tosa_model.INT8), tosa_model.INT8, [1 << 30], [31])
    (tmp_path / "model").write_bytes(m.bytes([halves]))
    words = ["TARGET", "cpu", "INPUT_SCALES", "0.5", "-3", "OUTPUT_SCALES", "2.5e-1", "7"]
    assert add_model(tmp_path, "sources", "model", "net.cpp", "net_simulator.cpp", *words).returncode == 0
    assert try_compile("g++", "-c", tmp_path / "net.cpp", "-o", tmp_path / "net.o").returncode == 0
    assert add_model(tmp_path, "headers", "net.o", "net.h", "net.hpp").returncode == 0
    (tmp_path / "use.cpp").write_text("""#include "net.hpp"
static_assert(std::same_as<net::input_tensor<0>, npuq::tensor<npuq::qint8<0.5F, -3>, 1, 8>>);
static_assert(std::same_as<net::output_tensor<0>, npuq::tensor<npuq::qint8<0.25F, 7>, 1, 8>>);
""")
    compile_cpp("g++", "-fsyntax-only", tmp_path / "use.cpp")
