"""Bare-metal builds for a Cortex-M55, run under QEMU."""

import re
import subprocess
from pathlib import Path

import cortex_m55
import pytest
from harness import COMPILERS, ROOT, embed, run

HERE = Path(__file__).parent
EXPECTED = "prediction: 8\nink: 38%\n"


def build_example(folder, compiler, *settings):
    toolchain = cortex_m55.BOARD / f"{'gcc' if compiler == 'g++' else compiler}.cmake"
    subprocess.run(
        ["cmake", "-G", "Ninja", "-S", cortex_m55.BOARD, "-B", folder, "--toolchain", toolchain, *settings], check=True
    )
    subprocess.run(["cmake", "--build", folder], check=True)
    return folder / "firmware"


def symbols(path, *flags):
    return subprocess.run(["arm-none-eabi-nm", "-C", *flags, path], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_example_runs_without_a_heap_and_in_its_sections(tmp_path, compiler):
    firmware = build_example(tmp_path, compiler)
    done = cortex_m55.emulate(firmware)
    assert (done.returncode, done.stderr) == (0, EXPECTED)
    names, sizes = symbols(firmware), cortex_m55.sections(firmware)
    assert re.search(r"^6\w+ . .*weights$", names, re.MULTILINE)
    assert re.search(r"^21\w+ . .*arena$", names, re.MULTILINE)
    assert not re.search("malloc|_sbrk|GLOBAL__sub", names)
    assert sizes[".rodata"] < sizes[".weights"] / 2
    assert "/usr/include " not in (tmp_path / "build.ninja").read_text()


def test_the_example_runs_through_the_driver(tmp_path):
    sources = [HERE / "driver_double.cpp", ROOT / "tests/kernels/heap.cpp"]
    subprocess.run(
        [*cortex_m55.compiler("g++", tmp_path), "-fexceptions", "-O1", "-I", HERE, "-c", *sources],
        cwd=tmp_path,
        check=True,
    )
    library = ";".join([*map(str, tmp_path.glob("*.o")), *cortex_m55.HOSTED])
    firmware = build_example(
        tmp_path / "build", "g++", f"-DNPU_LIBRARY={library}", f"-DCMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES={HERE}"
    )
    done = cortex_m55.emulate(firmware)
    assert (done.returncode, done.stderr) == (0, EXPECTED)
    assert "kernels::" not in symbols(firmware)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_model_on_the_npu_adds_little_to_firmware(shared, tmp_path, compiler):
    model, unit = shared / "models/kws/model.tflite", tmp_path / "unit.o"
    flags = ["-Os", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-I", HERE, embed(model, tmp_path)]
    subprocess.run(
        [*cortex_m55.compiler(compiler, tmp_path), *flags, "-c", HERE / "minimal.cpp", "-o", unit], check=True
    )
    sizes = cortex_m55.sections(unit)

    def total(*prefixes):
        return sum(size for name, size in sizes.items() if name.startswith(prefixes))

    figures = run(model, "--target", "ethos-u55-128").figures
    print(f"code {total('.text')}, messages {total('.rodata')}, RAM {total('.data', '.bss') - figures['arena_bytes']}")
    assert total(".text", ".rodata") <= 1000
    assert total(".data", ".bss") <= figures["arena_bytes"] + 64
    assert 0 <= total(".weights") - figures["flash_bytes"] < 32
    assert total(".init_array") == 0
    assert not re.sub(
        r"ethosu_\w+|npu_driver|memset|__aeabi_(mem|unwind_cpp_pr)\w+|\s+U\s+|\s", "", symbols(unit, "-u")
    )
