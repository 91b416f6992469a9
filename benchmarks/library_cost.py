"""The CPU time and memory of building models with npuq_add_model, in yardsticks measured between those builds."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import ROOT, SHARED, Cost, model_path

LARGE = "mobilenet_v2_224_i8"
CASES = ["kws", "vww", LARGE, "dense-10MB", "compiled"]
PROJECT = """cmake_minimum_required(VERSION 3.20)
project(cost LANGUAGES CXX)
add_subdirectory("{root}" npuq)
npuq_add_model(net MODEL "{model}" TARGET {target} DEVICE own)
add_library(typed OBJECT typed.cpp)
target_compile_features(typed PRIVATE cxx_std_20)
target_link_libraries(typed PRIVATE net)
"""
TYPED = """#include "net.hpp"
std::size_t classify(std::span<const float, net::input_tensor<0>::size> pixels) {
    npuq::quantize_into(net::input<0>(), pixels);
    return net::run() ? npuq::top_k<1>(net::output<0>())[0].index : 0;
}
"""


def cost_of(*command: str | Path) -> Cost:
    """The CPU time of a program and all that it starts, and the memory of the largest."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, process.args)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def yardstick() -> float:
    command = ["g++", "-std=c++20", "-O1", "-c", SHARED / "acceptance/yardstick.cpp", "-o", os.devnull]
    return min(cost_of(*map(str, command)).seconds for _ in range(2))


def file_for(case: str, args: argparse.Namespace, folder: Path) -> Path:
    made = folder / "model.tflite"
    if case == "compiled":
        cost_of(args.runner, model_path(LARGE), "--target", args.target, "--emit", made)
    elif case == "dense-10MB":
        # In a process of its own, since the memory of this one counts as that of each that it starts.
        script = "import large_models, sys; open(sys.argv[1], 'wb').write(large_models.heavy(10).bytes())"
        subprocess.run([sys.executable, "-c", script, made], cwd=ROOT / "tests/oracle", check=True, capture_output=True)
    else:
        return Path(case).resolve() if case.endswith(".tflite") else model_path(case)
    return made


def measure(case: str, args: argparse.Namespace, folder: Path) -> None:
    model, build = file_for(case, args, folder), folder / "build"
    (folder / "CMakeLists.txt").write_text(PROJECT.format(root=ROOT, model=model, target=args.target))
    (folder / "typed.cpp").write_text(TYPED)
    settings = [f"-DCMAKE_CXX_COMPILER={args.compiler}", f"-DCMAKE_BUILD_TYPE={args.build_type}"]
    cost_of("cmake", "-G", "Ninja", "-S", folder, "-B", build, *settings)
    before = yardstick()
    library, typed = (cost_of("ninja", "-j1", "-C", build, target) for target in ("net", "typed"))
    unit = (before + yardstick()) / 2
    costs = f"{library.seconds / unit:.1f} | {library.megabytes:.0f} | {typed.seconds / unit:.1f} | {unit:.2f}"
    print(f"| {case} | {model.stat().st_size / 1024:.0f} | {costs} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=f"shared models, .tflite files, or {CASES[-2:]}")
    parser.add_argument("--compiler", default="g++")
    parser.add_argument("--target", default="ethos-u55-128")
    parser.add_argument("--build-type", default="Release")
    parser.add_argument("--runner", default=ROOT / "build/examples/npuq-run", help="npuq-run, for the compiled file")
    args = parser.parse_args()
    print("| model | file, KB | library, yardsticks | library, MB | typed user, yardsticks | yardstick, s |")
    print("| --- |" + " --: |" * 5)
    for case in args.cases:
        with tempfile.TemporaryDirectory() as folder:
            measure(case, args, Path(folder))


if __name__ == "__main__":
    main()
