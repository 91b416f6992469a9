"""SRAM, estimated cycles and flash beside the installed Vela's. One estimate measures the streams of both."""

import argparse
import csv
import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
from common import ROOT, SHARED

RUNNER = ROOT / "build/examples/npuq-run"


@dataclass
class Figures:
    sram: int
    cycles: int
    flash: int
    on_cpu: int
    seconds: float


@dataclass
class Comparison:
    """The pairs are Vela's figures, and npuq's."""

    name: str
    size: tuple[Figures, Figures]
    speed: tuple[Figures, Figures]
    velas_own_cycles: int


def npuq(model: Path, *flags: str) -> Figures | None:
    start = time.perf_counter()
    done = subprocess.run([RUNNER, model, *flags], capture_output=True)
    if done.returncode:
        return None
    keys = ("sram_bytes", "estimated_cycles", "flash_bytes", "cpu_operators")
    sram, cycles, flash, on_cpu = (json.loads(done.stdout)[key] for key in keys)
    return Figures(sram, cycles, flash, on_cpu, time.perf_counter() - start)


def vela(model: Path, target: str, optimise: str, folder: Path) -> tuple[Figures, int] | None:
    """Also returns Vela's own estimate. None if it writes no file that can run."""
    system = "Ethos_U55_High_End_Embedded" if "u55" in target else "Ethos_U65_Embedded"
    flags = ["--accelerator-config", target, "--optimise", optimise, "--config", "Arm/vela.ini"]
    flags += ["--system-config", system, "--memory-mode", "Shared_Sram", "--output-dir", str(folder)]
    start = time.perf_counter()
    done = subprocess.run([Path(sys.executable).with_name("vela"), model, *flags], capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode or not (measured := npuq(folder / "model_vela.tflite")):
        return None
    with (folder / f"model_summary_{system}.csv").open() as file:
        summary = next(csv.DictReader(file))
    sram = round(1024 * float(summary["sram_memory_used"]))
    on_cpu = int(done.stdout.split("CPU operators = ")[1].split()[0])
    return Figures(sram, measured.cycles, measured.flash, on_cpu, seconds), int(float(summary["cycles_total"]))


def compare(model: Path, target: str) -> Comparison | None:
    with tempfile.TemporaryDirectory() as folder:
        small, fast = (vela(model, target, optimise, Path(folder)) for optimise in ("Size", "Performance"))
    if not small or not fast:
        return None
    flags = ["--target", target, "--allow-cpu", "--allow-inexact"]
    smallest = npuq(model, *flags, "--optimise", "size")
    assert smallest
    fastest = npuq(model, *flags, "--sram-limit", str(max(fast[0].sram, smallest.sram)))
    assert fastest
    return Comparison(model.parent.name, (small[0], smallest), (fast[0], fastest), fast[1])


def ratio(pair: tuple[Figures, Figures], field: str) -> float:
    return float(getattr(pair[1], field) / getattr(pair[0], field))


def report(results: list[Comparison]) -> None:
    print("| model | size: SRAM | of Vela's | cycles, of Vela's | speed: cycles | of Vela's | SRAM, of Vela's ", end="")
    print("| flash, of Vela's | on the CPU, Vela : npuq | estimate, of Vela's own |\n| --- |" + " --: |" * 9)
    for r in results:
        cells = [f"{r.size[1].sram:,}", *(f"{ratio(r.size, field):.2f}" for field in ("sram", "cycles"))]
        cells += [f"{r.speed[1].cycles:,}", *(f"{ratio(r.speed, field):.2f}" for field in ("cycles", "sram", "flash"))]
        cells += [f"{r.speed[0].on_cpu} : {r.speed[1].on_cpu}", f"{r.speed[0].cycles / r.velas_own_cycles:.2f}"]
        print(f"| {r.name} | {' | '.join(cells)} |")
    large, every = [r.size for r in results if r.size[0].sram > 10_240], [r.speed for r in results]
    print()
    for label, pairs, fields in (
        ("Size, above 10 KB", large, ("sram", "cycles")),
        ("Speed", every, ("cycles", "sram", "flash")),
    ):
        print(f"{label}:", *(f"{f} {statistics.geometric_mean(ratio(pair, f) for pair in pairs):.3f}" for f in fields))
    # Vela's own estimate is far below this one for some streams, which must not flatter npuq.
    agreed = [r.speed for r in results if r.speed[0].cycles < 1.5 * r.velas_own_cycles]
    cycles = statistics.geometric_mean(ratio(pair, "cycles") for pair in agreed)
    print(f"Speed, over the {len(agreed)} models where the estimate is below 1.5 of Vela's own: cycles {cycles:.3f}")
    errors = [abs(r.speed[0].cycles / r.velas_own_cycles - 1) for r in results]
    print(f"Median error of the estimate against Vela's own: {statistics.median(errors):.1%}")
    speedups = [1 / ratio(pair, "seconds") for r in results for pair in (r.size, r.speed)]
    print(f"Compiles {statistics.geometric_mean(speedups):.0f} times as fast, and at least {min(speedups):.1f} times")


def draw(results: list[Comparison], path: Path) -> None:
    _, axes = plt.subplots(figsize=(6, 4), layout="constrained")
    for label, pairs in (
        ("size, against Size", [r.size for r in results]),
        ("speed, against Performance", [r.speed for r in results]),
    ):
        axes.scatter([ratio(pair, "sram") for pair in pairs], [ratio(pair, "cycles") for pair in pairs], label=label)
    axes.axhline(1, color="grey", linewidth=0.7)
    axes.axvline(1, color="grey", linewidth=0.7)
    axes.set(xlabel="SRAM, of Vela's", ylabel="estimated cycles, of Vela's", xlim=0, ylim=0)
    axes.legend(loc="upper left")
    plt.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="ethos-u55-128")
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    results = []
    for model in sorted(SHARED.glob("models/*/model.tflite")):
        if result := compare(model, args.target):
            results.append(result)
        else:
            print(f"Vela writes no file that runs for {model.parent.name}.")
    report(results)
    if args.plot:
        draw(results, args.plot)


if __name__ == "__main__":
    main()
