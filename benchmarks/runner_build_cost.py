"""The CPU time of building npuq-run from nothing, for each source file, in yardsticks measured in the same run."""

import argparse
import os
import resource
import shlex
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
YARDSTICK = ROOT.parent / "shared/acceptance/yardstick.cpp"


def cpu_seconds(command: list[str], folder: Path) -> float:
    """Run a command, and return its user and system time. Other work on the machine changes those only a little."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime - before.ru_utime + after.ru_stime - before.ru_stime


def build_commands(folder: Path, compiler: str) -> list[str]:
    """Set up a build folder, and return the shell commands that build npuq-run there, in their order."""
    setup: list[str | Path] = ["meson", "setup", folder, ROOT, "-Drunner=enabled", "-Dtests=disabled"]
    environment = os.environ | {"CXX": compiler}
    subprocess.run(setup, env=environment, check=True, stdout=subprocess.DEVNULL)
    listing = subprocess.check_output(["ninja", "-t", "commands", "examples/npuq-run"], cwd=folder, text=True)
    return listing.splitlines()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", default="g++")
    parser.add_argument("--build", type=Path, help="a new folder in which to keep the build")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = args.build or Path(name)
        commands = build_commands(folder, args.compiler)
        measure = ["g++", "-std=c++20", "-O1", "-c", str(YARDSTICK), "-o", "yardstick.o"]
        yardstick = min(cpu_seconds(measure, folder) for _ in range(3))
        print(f"One yardstick is {yardstick:.2f} s.\n")
        print("| step | level | yardsticks |")
        print("| --- | --- | --: |")
        compiling = 0.0
        linking = 0.0
        for command in commands:
            cost = cpu_seconds(["sh", "-c", command], folder) / yardstick
            words = shlex.split(command)
            if "-c" not in words:
                linking += cost
                continue
            compiling += cost
            source = Path(words[words.index("-c") + 1]).name
            level = " ".join(word for word in words if word.startswith("-O"))
            print(f"| {source} | {level} | {cost:.1f} |", flush=True)
        print(f"| linking | | {linking:.1f} |")
        print(f"| total | | {compiling + linking:.1f} |")


if __name__ == "__main__":
    main()
