"""The compiler's time and memory for static models of growing size, in yardsticks measured in the same run."""

import argparse
import tempfile
from pathlib import Path

from common import SHARED, TINY, compile_cpp, embed, model_path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=TINY)
    parser.add_argument("--compiler", default="g++")
    args = parser.parse_args()
    acceptance = SHARED / "acceptance"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        output: list[str | Path] = ["-c", "-o", folder / "unit.o"]
        yardstick = min(compile_cpp("g++", "-O1", acceptance / "yardstick.cpp", *output).seconds for _ in range(3))
        print(f"One yardstick is {yardstick:.2f} s.\n")
        print("| model | file, KB | NPU, yardsticks | NPU, MB | CPU, yardsticks | CPU, MB |")
        print("| --- | --: | --: | --: | --: | --: |")
        for model in sorted(map(model_path, args.models), key=lambda path: path.stat().st_size):
            flags = ["-O2", embed(model, folder), *output]
            npu = compile_cpp(args.compiler, *flags, acceptance / "firmware_unit.cpp")
            cpu = compile_cpp(args.compiler, *flags, "-march=native", acceptance / "static_model.cpp")
            costs = " | ".join(f"{cost.seconds / yardstick:.1f} | {cost.megabytes:.0f}" for cost in (npu, cpu))
            print(f"| {model.parent.name} | {model.stat().st_size / 1024:.0f} | {costs} |", flush=True)


if __name__ == "__main__":
    main()
