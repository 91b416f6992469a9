"""How the time and memory of npuq-run grow with a model, and how soon a model past a limit is refused."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from common import ROOT, embed

sys.path.append(str(ROOT / "tests/oracle"))
from large_models import chain, heavy, past_a_limit, wide  # noqa: E402

RUNNER = os.environ.get("NPUQ_RUN", ROOT / "build/examples/npuq-run")
SETTINGS = [
    "--target cpu",
    "--target cpu --optimise size",
    "--target ethos-u55-128",
    "--target ethos-u55-128 --optimise size",
]


def cost(folder: Path, *command: Any) -> str:
    """GNU time measures it, since a child of this large process would count that as its own memory."""
    subprocess.run(["/usr/bin/time", "-f", "%e %M", "-o", folder / "cost", *command], capture_output=True)
    seconds, kilobytes = (folder / "cost").read_text().split()[-2:]
    return f"{seconds} s, {int(kilobytes) // 1024} MB"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path = folder / "model.tflite"
        print("| model | CPU | CPU, size | NPU | NPU, size |\n| --- |" + " --: |" * 4)
        for build, words, sizes in [
            (chain, "a chain of {} operators", (200, 2000)),
            (wide, "a wide graph of {}", (200, 2000)),
            (heavy, "{} MB of weights", (3, 30)),
        ]:
            for size in sizes:
                path.write_bytes(build(size).bytes())
                print(
                    f"| {words.format(size)} |",
                    *(f"{cost(folder, RUNNER, path, *flags.split())} |" for flags in SETTINGS),
                    flush=True,
                )
        print("\n| past the limit on | npuq-run | GCC |\n| --- | --: | --: |")
        for limit, (_, model) in past_a_limit().items():
            path.write_bytes(model.bytes())
            source = ["-DTARGET=npuq::cpu", embed(path, folder), ROOT / "tests/compile/write_image.cpp"]
            compiling = cost(folder, "g++", "-std=c++20", "-fsyntax-only", "-I", ROOT / "include", *source)
            print(f"| {limit} | {cost(folder, RUNNER, path)} | {compiling} |")


if __name__ == "__main__":
    main()
