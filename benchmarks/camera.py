"""Count the instructions of the camera's functions on an emulated Cortex-M55, from 320x240 to 192x192."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from common import ROOT, cortex_m55

BUILDS = {
    "GCC -O2": ["g++", "-O2"],
    "GCC -Os": ["g++", "-Os"],
    "Clang -O2": ["clang", "-O2"],
    "GCC -O2, no Helium": ["g++", "-O2", "-mcpu=cortex-m55+nomve"],
}


def measure(compiler: str, *flags: str) -> dict[str, int]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        unit, firmware = folder / "unit.o", folder / "firmware.elf"
        command = [*cortex_m55.compiler(compiler, folder), *flags, "-c", str(ROOT / "benchmarks/camera.cpp")]
        subprocess.run([*command, "-o", unit], check=True)
        cortex_m55.link([unit], firmware)
        done = cortex_m55.emulate(firmware, "-icount", "shift=0")
        done.check_returncode()
        counts = {call: int(count) for call, count in (line.split(": ") for line in done.stderr.splitlines())}
        return counts | {"bytes of code, with the benchmark's": cortex_m55.sections(firmware)[".text"]}


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    columns = [measure(*build) for build in BUILDS.values()]
    print("| Call |", *(f"{name} |" for name in BUILDS))
    print("| --- |" + " --: |" * len(BUILDS))
    for call in columns[0]:
        print(f"| {call} |", *(f"{column[call]:,} |" for column in columns))


if __name__ == "__main__":
    main()
