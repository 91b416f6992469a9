"""Bare-metal builds for a Cortex-M55, run under QEMU."""

import re
import subprocess
from pathlib import Path

import cortex_m55
import pytest
from harness import COMPILERS, DIGITS, ROOT, compile_cpp, embed, run
from planned_models import pack_aligned
from tflite_model import unpack

HERE = Path(__file__).parent
EXPECTED = "prediction: 8\n"
# For each device: its budget in bytes of code and messages, and what it calls beside reserve and release.
DEVICES = {"blocking": (1000, ["invoke_v3"]), "core": (1350, ["invoke_async", "wait", "get_hw_info"])}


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
    assert re.search(r"^6\w+ . .*digits::constants$", names, re.MULTILINE)
    assert re.search(r"^21\w+ . .*digits::arena$", names, re.MULTILINE)
    assert not re.search("malloc|_sbrk|GLOBAL__sub", names)
    assert sizes[".rodata"] < sizes[".weights"] / 2
    assert "/usr/include " not in (tmp_path / "build.ninja").read_text()


def test_a_debug_build_of_the_example_is_about_as_fast_as_a_release_build(tmp_path):
    def instructions(kind):
        firmware = build_example(tmp_path / kind, "g++", f"-DCMAKE_BUILD_TYPE={kind}")
        done = cortex_m55.emulate(firmware, "-singlestep", "-d", "exec,nochain", "-D", "trace")
        assert (done.returncode, done.stderr) == (0, EXPECTED)
        return firmware.with_name("trace").read_text().count("Trace ")

    assert 10_000 < instructions("Debug") <= 1.1 * instructions("Release")


@pytest.mark.parametrize("release", ["DRIVER_22_05", "DRIVER_NEWEST"])
def test_the_example_runs_through_the_driver(tmp_path, release):
    sources = [HERE / "driver_double.cpp", ROOT / "tests/kernels/heap.cpp"]
    subprocess.run(
        [*cortex_m55.compiler("g++", tmp_path), "-fexceptions", "-O1", f"-D{release}", "-I", HERE, "-c", *sources],
        cwd=tmp_path,
        check=True,
    )
    library = ";".join([*map(str, tmp_path.glob("*.o")), *cortex_m55.HOSTED])
    (tmp_path / "ethosu_driver.h").write_text(f'#define {release}\n#include "{HERE / "ethosu_driver.h"}"\n')
    firmware = build_example(
        tmp_path / "build", "g++", f"-DNPU_LIBRARY={library}", f"-DCMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES={tmp_path}"
    )
    done = cortex_m55.emulate(firmware)
    assert (done.returncode, done.stderr) == (0, EXPECTED)
    assert "kernels::" not in symbols(firmware)


def test_the_samples_of_the_manual_put_their_buffers_where_the_npu_reaches(tmp_path):
    """They are built against the oldest driver, so that every member of the devices is."""
    samples = re.findall(r"```cpp\n(.*?)```", (ROOT / "docs/firmware.md").read_text(), re.DOTALL)
    uses = "template class npuq::core_driver<Npu>;\ntemplate class npuq::blocking_driver<>;\nint main() {}\n"
    (tmp_path / "page.cpp").write_text("\n".join([*samples, uses]))
    embed(DIGITS, tmp_path)
    unit, firmware = tmp_path / "page.o", tmp_path / "firmware"
    flags = ["-Os", "-DDRIVER_22_05", "-I", HERE, "-c", tmp_path / "page.cpp", "-o", unit]
    subprocess.run([*cortex_m55.compiler("g++", tmp_path), *flags], check=True)
    cortex_m55.link([unit], firmware, "-Wl,--undefined=frame,--undefined=arena,--undefined=room")
    for name in ("frame", "arena", "room"):
        assert re.search(rf"^21\w+ . {name}$", symbols(firmware), re.MULTILINE), name


def test_models_that_are_read_at_run_time_keep_their_state_when_a_job_is_refused(tmp_path):
    # `--emit` writes no state, so the file's input is declared to be one.
    assert run(DIGITS, "--target", "ethos-u55-128", "--emit", tmp_path / "file").status == 0
    root = unpack((tmp_path / "file").read_bytes())
    graph = root.subgraphs[0]
    graph.tensors[graph.inputs[0]].isVariable = True
    (tmp_path / "file").write_bytes(pack_aligned(root))
    sources = [HERE / "refused_jobs.cpp", HERE / "driver_double.cpp"]
    compile_cpp("clang", "-I", HERE, *sources, "-o", tmp_path / "a.out")
    done = subprocess.run([tmp_path / "a.out", tmp_path / "file"], capture_output=True, text=True, check=True)
    assert done.stdout == "runtime_model: 3 6 refused 9 failed 3\nloaded_model: refused kept, failed reset\n"


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("device", DEVICES)
def test_a_model_on_the_npu_adds_little_to_firmware(shared, tmp_path, compiler, device):
    budget, calls = DEVICES[device]
    model, unit = shared / "models/kws/model.tflite", tmp_path / "unit.o"
    flags = [
        "-Os",
        "-Wall",
        "-Wextra",
        "-Wconversion",
        "-Werror",
        f"-D{device.upper()}",
        "-I",
        HERE,
        embed(model, tmp_path),
    ]
    subprocess.run(
        [*cortex_m55.compiler(compiler, tmp_path), *flags, "-c", HERE / "minimal.cpp", "-o", unit], check=True
    )
    sizes = cortex_m55.sections(unit)

    def total(*prefixes):
        return sum(size for name, size in sizes.items() if name.startswith(prefixes))

    figures = run(model, "--target", "ethos-u55-128").figures
    print(f"code {total('.text')}, messages {total('.rodata')}, RAM {total('.data', '.bss') - figures['arena_bytes']}")
    assert total(".text", ".rodata") <= budget
    assert total(".data", ".bss") <= figures["arena_bytes"] + 64
    assert 0 <= total(".weights") - figures["flash_bytes"] < 32
    assert total(".init_array") == 0
    needed = set(symbols(unit, "-u", "-j").split())
    assert {name for name in needed if not re.fullmatch(r"memset|__aeabi_(mem|unwind_cpp_pr)\w+", name)} == {
        f"ethosu_{name}" for name in ("reserve_driver", "release_driver", *calls)
    }
