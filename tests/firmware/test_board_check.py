"""examples/board_check: the modes that its streams use, and what it says of a sound and of a faulty NPU."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import cortex_m55
import numpy as np
import pytest
import stream_modes
import stream_modes_u85
from harness import NPUS, ROOT, U85S, run
from random_models import Generator
from test_envelope import listed_modes

HERE = Path(__file__).parent
TARGETS = NPUS + U85S
# Only a mean of more than 65,536 pixels has this mode, and the check has 64 KB of RAM. Vela uses it too.
TOO_LARGE = {"depthwise from 8 to 32 bits"}
# What the board's own code, Arm's driver and the stack may take beside the check.
FLASH, FLASH_OF_BOARD, RAM, RAM_OF_BOARD = 256_000, 24_000, 64_000, 16_000


def modes(target, listing):
    return (stream_modes_u85 if target in U85S else stream_modes).modes(listing)


@dataclass
class Check:
    name: str
    named_modes: str
    faults: str
    payload: bytes
    listing: str
    modes: set


@pytest.fixture(scope="module")
def checks():
    """The checks of each target, as board_streams.cpp has compiled and run them."""
    found = {target: [] for target in TARGETS}
    for entry in subprocess.check_output([ROOT / "build/tests/board_streams"], text=True).split("#")[1:]:
        npu, *words, payload, listing = entry.split("\t", 5)
        target = TARGETS[int(npu)]
        found[target].append(Check(*words, bytes.fromhex(payload), listing, modes(target, listing)))
    return found


def test_every_check_holds_on_every_simulated_npu(checks):
    assert min(map(len, checks.values())) > 20
    for target, own in checks.items():
        assert [(check.name, check.faults) for check in own if check.faults] == [], target


@pytest.mark.parametrize("target", TARGETS)
def test_each_mode_that_vela_never_uses_is_named_by_a_check_whose_stream_has_it(checks, target):
    named = set()
    for check in checks[target]:
        own = set(filter(None, check.named_modes.split(", ")))
        assert own <= check.modes, check.name
        named |= own
    listed = listed_modes("Modes of the Ethos-U85 that Vela seldom or never uses") if target in U85S else listed_modes()
    assert named == listed - ({"DMA_WAIT 1"} if "u55" in target else set())  # An Ethos-U55 has one DMA in flight.


def test_the_checks_use_every_mode_that_real_and_random_models_do(checks, shared):
    real = [path.read_bytes() for group in ("models", "cases") for path in (shared / group).glob("*/model.tflite")]
    models = sorted((model for model in real if len(model) < 400_000), key=len)
    models += [Generator(seed).build().bytes() for seed in range(7000, 7500)]
    wanted = {target: set() for target in TARGETS}
    for index, model in enumerate(models):
        flags = [["--optimise", "size"], ["--allow-inexact"], ["--memory", "sram-only"], [], [], [], []][index % 7]
        for target in (NPUS[index % len(NPUS)], U85S[index % len(U85S)]):
            wanted[target] |= modes(
                target, run(model, "--target", target, "--allow-cpu", *flags, "--disassemble").listing
            )
    for target, own in checks.items():
        used = set().union(*(check.modes for check in own))
        assert len(wanted[target]) > 60
        assert wanted[target] - used - TOO_LARGE == set(), target


def reads_two_tiles(target, listing):
    """Whether a convolution reads more rows than the upper tile of its IFM has."""
    return any(
        r["ifm_height0_m1"] < r["ofm_height_m1"] + r["kernel_height_m1"] - r["ifm_pad_top"] - r["ifm_pad_bottom"]
        for name, _, r in (stream_modes_u85 if target in U85S else stream_modes).commands(listing)
        if name in ("conv", "depthwise")
    )


@pytest.mark.parametrize("target", TARGETS)
def test_a_check_reads_a_rolling_buffer_where_it_wraps(checks, target):
    assert any(reads_two_tiles(target, check.listing) for check in checks[target] if "rolling" in check.name)


def test_clang_takes_it_as_firmware(tmp_path):
    """One check stands for all, since they take long to build."""
    macros = ["-DETHOSU85", "-DBOARD_CHECK_ETHOS_U=85", "-DBOARD_CHECK_MACS=128", "-DBOARD_CHECK_ONLY=7"]
    flags = [*macros, "-Wall", "-Wextra", "-Wconversion", "-Werror", "-I", HERE, "-fsyntax-only"]
    subprocess.run(
        [*cortex_m55.compiler("clang", tmp_path), *flags, ROOT / "examples/board_check/board_check.cpp"], check=True
    )


def build_library(folder, target):
    """As the README tells a user to, and in a Debug build."""
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.21)
        project(firmware LANGUAGES C CXX)
        add_library(driver INTERFACE)
        target_include_directories(driver INTERFACE {HERE})
        target_compile_definitions(driver INTERFACE ETHOSU{target[7:9]})
        set(BOARD_CHECK_NPU {target})
        add_subdirectory({ROOT}/examples/board_check board_check)
        target_link_libraries(board_check PRIVATE driver)
        target_compile_options(board_check PRIVATE -Wall -Wextra -Wconversion -Werror)
    """)
    settings = ["--toolchain", cortex_m55.BOARD / "gcc.cmake", "-DCMAKE_BUILD_TYPE=Debug"]
    subprocess.run(["cmake", "-G", "Ninja", "-S", folder, "-B", folder / "build", *settings], check=True)
    subprocess.run(["cmake", "--build", folder / "build"], check=True)
    return folder / "build/board_check/libboard_check.a"


def check_size(folder, library):
    """Links it with a C program. Only the driver is left out."""
    (folder / "main.c").write_text(f"""
        #include "{cortex_m55.BOARD}/board.h"
        #include "{ROOT}/examples/board_check/board_check.h"
        int main(void) {{ return board_check(board_print, 0); }}
    """)
    needed = subprocess.check_output(["arm-none-eabi-nm", "-u", "-j", library], text=True).split()
    absent = [f"-Wl,--defsym={name}=board_print" for name in needed if name.lower().startswith("ethosu_")]
    firmware = folder / "alone.elf"
    cortex_m55.link([], firmware, "-std=c99", "-xc", str(folder / "main.c"), "-xnone", str(library), *absent)
    sizes = cortex_m55.sections(firmware)
    flash = sum(sizes.get(name, 0) for name in (".vectors", ".text", ".rodata", ".ARM.extab", ".ARM.exidx", ".data"))
    ram = sum(sizes.get(name, 0) for name in (".arena", ".data", ".bss"))
    print(f"flash {flash}, RAM {ram}")
    assert FLASH / 4 < flash <= FLASH - FLASH_OF_BOARD
    assert sizes[".arena"] > 0 and ram <= RAM - RAM_OF_BOARD
    assert not re.search("malloc|_sbrk|GLOBAL__sub", subprocess.check_output(["arm-none-eabi-nm", firmware], text=True))


def check_reports(printed, target, own):
    """`printed` is from simulated_board.cpp, and `own` are the checks of its target."""
    reports = [report.splitlines() for report in printed.split("# ")[1:]]
    *other_npus, sound, wrong_minimum, idle, hanging, faulting, no_clock = reports
    assert [report[2:] for report in other_npus] == [
        ["FAIL, the target must be this chip's NPU", str(len(own))]
    ] * TARGETS.index(target)

    def verdicts(report):
        names, words = zip(*(line.split(": ", 1) for line in report[2:-2]), strict=True)
        assert list(names) == [check.name + f" [{check.named_modes}]" * bool(check.named_modes) for check in own]
        failed = sum(verdict.startswith("FAIL") for verdict in words)
        assert report[-2:] == [f"{len(own) - failed} of {len(own)} checks passed", str(failed)]
        return words

    # The firmware's streams are those whose modes the other tests have counted. The double takes a cycle for each byte.
    for check, verdict, unclocked in zip(own, verdicts(sound), verdicts(no_clock), strict=True):
        payload, words = verdict[1:].split("}")
        assert np.array(payload.split(), "<u4").tobytes() == check.payload
        assert re.fullmatch(rf"pass, {len(check.payload)} cycles, estimated [1-9]\d+", words)
        assert unclocked == words

    differs = re.compile(r"FAIL, element \d+ of output \d is -?\d+ on the NPU and -?\d+ on the CPU")
    has_minimum = [any(mode.startswith("elementwise min") for mode in check.modes) for check in own]
    assert any(has_minimum)
    assert [bool(differs.fullmatch(verdict)) for verdict in verdicts(wrong_minimum)] == has_minimum
    assert all(map(differs.fullmatch, verdicts(idle)))
    assert set(verdicts(hanging)) == {"FAIL, the NPU timed out"}
    assert all(re.fullmatch("FAIL, .*bus.*", verdict) for verdict in verdicts(faulting))


@pytest.mark.slow
def test_the_firmware_fits_passes_and_notices_planted_faults(checks, tmp_path):
    """Both generations are in one test, so that the simulator is compiled once."""
    sources = [HERE / "simulated_board.cpp", HERE / "driver_double.cpp", ROOT / "tests/kernels/heap.cpp"]
    command = [*cortex_m55.compiler("g++", tmp_path), "-fexceptions", "-O1", "-I", HERE, "-c", *sources]
    subprocess.run(command, cwd=tmp_path, check=True)
    for target in ("ethos-u55-128", "ethos-u85-256"):
        folder = tmp_path / target
        folder.mkdir()
        library = build_library(folder, target)
        check_size(folder, library)
        cortex_m55.link([*tmp_path.glob("*.o"), library], folder / "simulated.elf", *cortex_m55.HOSTED)
        done = cortex_m55.emulate(folder / "simulated.elf")
        assert done.returncode == 0, done.stderr[-2000:]
        check_reports(done.stderr, target, checks[target])
