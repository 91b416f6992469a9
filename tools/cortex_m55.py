"""Builds and runs firmware for QEMU's Cortex-M55 board. The tests and the benchmarks share this."""

import subprocess
from functools import cache
from pathlib import Path

from isolate_hana import isolate

ROOT = Path(__file__).resolve().parent.parent
BOARD = ROOT / "examples/cortex_m55"
CORE = ["-mcpu=cortex-m55", "-mfloat-abi=hard", "-ffunction-sections", "-fdata-sections"]
# Added to the flags, this builds for the DSP extension. The board runs that code too, and faults where an M4 would.
CORTEX_M4 = "-mcpu=cortex-m4"
FIRMWARE = ["-std=c++20", "-fno-exceptions", "-fno-rtti", "-Wno-psabi", "-I", str(ROOT / "include")]
# For tests that use the C and C++ libraries: the host's files, and stand-ins for what the usual start-up code defines.
HOSTED = ["--specs=rdimon.specs", "-Wl,--defsym=__dso_handle=0,--defsym=_fini=0,--defsym=end=0"]


@cache
def library_folders() -> list[str]:
    """Where GCC has its C and C++ headers, which Clang borrows."""
    probe = ["arm-none-eabi-g++", *CORE, "-xc++", "-E", "-Wp,-v", "/dev/null"]
    lines = subprocess.run(probe, capture_output=True, text=True, check=True).stderr.splitlines()
    return [line.strip() for line in lines if line.startswith(" ") and "arm-none-eabi/include" in line]


def compiler(name: str, folder: Path) -> list[str]:
    """The command for "g++" or "clang". It puts Hana in `folder`."""
    isolate(folder)
    common = [*CORE, *FIRMWARE, "-isystem", str(folder)]
    if name == "g++":
        return ["arm-none-eabi-g++", *common, "-fconstexpr-ops-limit=4000000000"]
    headers = [f"-isystem{path}" for path in library_folders()]
    return ["clang++-19", "--target=arm-none-eabi", *common, "-fconstexpr-steps=1000000000", "-fshort-enums", *headers]


def link(objects: list[Path], firmware: Path, *flags: str, core: list[str] = CORE) -> None:
    script = ["-nostartfiles", "-T", str(BOARD / "an547.ld"), "-Wl,--gc-sections,-z,noexecstack"]
    start = ["-Os", "-xc", str(BOARD / "startup.c"), "-xnone"]
    subprocess.run(["arm-none-eabi-g++", *core, *script, *start, *objects, *flags, "-o", firmware], check=True)


def sections(firmware: Path) -> dict[str, int]:
    lines = subprocess.run(["arm-none-eabi-size", "-A", firmware], capture_output=True, text=True, check=True).stdout
    return {line.split()[0]: int(line.split()[1]) for line in lines.splitlines() if line.startswith(".")}


def emulate(firmware: Path, *flags: str) -> subprocess.CompletedProcess[str]:
    """What the firmware prints is in `stderr`. Its files are those beside it."""
    command = ["qemu-system-arm", "-M", "mps3-an547", "-semihosting", "-nographic", *flags, "-kernel", str(firmware)]
    return subprocess.run(
        command, cwd=firmware.parent, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900
    )
