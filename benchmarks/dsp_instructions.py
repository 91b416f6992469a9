"""Count the instructions and the code of the MLPerf Tiny four on a Cortex-M4, beside the figures of TFLite Micro."""

import argparse
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

from common import cortex_m55, model_path
from instructions import measure


class Baseline(NamedTuple):
    instructions: int  # of the fastest build for that model
    code: int  # of the smallest build, in bytes


# TFLite Micro 90b983c2b3f1 with CMSIS-NN 99f736a63036. docs/performance.md has the flags and the method.
THEIRS = {
    "kws": Baseline(instructions=7_699_218, code=40_032),
    "vww": Baseline(instructions=24_095_250, code=40_032),
    "resnet8": Baseline(instructions=29_551_500, code=37_728),
    "ad01": Baseline(instructions=582_406, code=20_032),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", choices=["g++", "clang"], default="g++")
    parser.add_argument("--level", default="2", help="of optimisation")
    parser.add_argument("--size", action="store_true", help="optimise the model for size")
    args = parser.parse_args()
    flags = [cortex_m55.CORTEX_M4, f"-O{args.level}"] + ["-DSMALL"] * args.size
    print("| model | instructions | of theirs | code | of theirs |")
    print("| --- |" + " --: |" * 4)
    ratios = []
    for name, theirs in THEIRS.items():
        with tempfile.TemporaryDirectory() as folder:
            instructions, code, *_ = measure(model_path(name), args.compiler, flags, Path(folder))
        ratios.append(instructions / theirs.instructions)
        print(f"| {name} | {instructions:,} | {ratios[-1]:.2f} | {code:,} | {code / theirs.code:.2f} |", flush=True)
    print(f"| geometric mean | | {statistics.geometric_mean(ratios):.2f} | | |")


if __name__ == "__main__":
    main()
