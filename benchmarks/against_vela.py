"""SRAM, estimated cycles and flash beside the installed Vela's, on some boards. Both compilers are told the board.

One estimate measures the streams of both. Where it puts Vela's stream above 1.5 times Vela's own figure, that counts.
"""

import argparse
import csv
import importlib.util
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RUNNER = os.environ.get("NPUQ_RUN", str(ROOT / "build/examples/npuq-run"))
DOUBTED_ESTIMATE = 1.5
SMALL_MODEL_BYTES = 10_240
NEVER_ABOVE = 1.01


def velas_own_config() -> Path:
    package = importlib.util.find_spec("ethosu")
    assert package and package.submodule_search_locations
    return Path(package.submodule_search_locations[0]) / "config_files/Arm/vela.ini"


@dataclass
class Board:
    target: str
    system: str
    memory: str
    config: Path | None = None

    def flags(self) -> list[str]:
        flags = ["--accelerator-config", self.target, "--config", str(self.config or velas_own_config())]
        return [*flags, "--system-config", self.system, "--memory-mode", self.memory]


BOARDS = {
    "u55-128": Board("ethos-u55-128", "Ethos_U55_High_End_Embedded", "Shared_Sram"),
    "u65-dedicated": Board("ethos-u65-256", "Ethos_U65_High_End", "Dedicated_Sram_384KB"),
    "u55-sram-only": Board("ethos-u55-256", "Ethos_U55_High_End_Embedded", "Sram_Only"),
    "u55-deep": Board("ethos-u55-64", "Ethos_U55_Deep_Embedded", "Shared_Sram"),
    "fast-flash": Board("ethos-u55-128", "Fast_Flash", "Shared_Sram", ROOT / "benchmarks/fast_flash.ini"),
    "u85-256": Board("ethos-u85-256", "Ethos_U85_SYS_Flash_High", "Shared_Sram"),
}


@dataclass
class Figures:
    sram: int
    cycles: int
    flash: int
    on_cpu: int
    seconds: float
    estimate_of_own: float = 1  # for Vela: npuq's estimate of its stream, over its own


Pair = tuple[Figures, Figures]


@dataclass
class Comparison:
    """The pairs are Vela's figures, and npuq's."""

    name: str
    size: Pair  # each in its size mode
    within_size: Pair  # npuq within the SRAM of Vela's Size
    speed: Pair  # npuq within the SRAM of Vela's Performance


def npuq(model: Path, board: Board, *flags: str) -> Figures | str:
    """The figures, or the refusal."""
    start = time.perf_counter()
    command = [RUNNER, str(model), *board.flags(), "--allow-cpu", "--allow-inexact", *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        return done.stderr
    keys = ("sram_bytes", "estimated_cycles", "flash_bytes", "cpu_operators")
    sram, cycles, flash, on_cpu = (json.loads(done.stdout)[key] for key in keys)
    return Figures(sram, cycles, flash, on_cpu, time.perf_counter() - start)


def npuq_within(model: Path, board: Board, limit: int) -> Figures:
    """If npuq cannot meet the limit, the smallest that it can meet."""
    result = npuq(model, board, "--sram-limit", str(limit))
    if isinstance(result, Figures):
        return result
    smallest = re.search(r"the smallest limit that works is (\d+)", result)
    assert smallest, result
    return npuq_within(model, board, int(smallest[1]))


def vela(model: Path, board: Board, optimise: str, folder: Path) -> Figures | None:
    """None if it writes no file that can run. A folder that holds its results already is used as it is."""
    record = folder / "run.json"
    if not record.exists():
        folder.mkdir(parents=True, exist_ok=True)
        command = [str(Path(sys.executable).with_name("vela")), str(model), *board.flags(), "--optimise", optimise]
        start = time.perf_counter()
        done = subprocess.run([*command, "--output-dir", str(folder)], capture_output=True, text=True)
        record.write_text(json.dumps([done.returncode, done.stdout, time.perf_counter() - start]))
    status, printed, seconds = json.loads(record.read_text())
    if status or isinstance(measured := npuq(folder / "model_vela.tflite", board, "--sram-limit", str(1 << 30)), str):
        return None
    with (folder / f"model_summary_{board.system}.csv").open() as file:
        summary = next(csv.DictReader(file))
    own = int(float(summary["cycles_total"]))
    return Figures(
        sram=round(1024 * float(summary["sram_memory_used"])),
        cycles=own if measured.cycles > DOUBTED_ESTIMATE * own else measured.cycles,
        flash=measured.flash,
        on_cpu=int(printed.split("CPU operators = ")[1].split()[0]),
        seconds=seconds,
        estimate_of_own=measured.cycles / own,
    )


def compare(model: Path, board: Board, folder: Path) -> Comparison | None:
    small, fast = (vela(model, board, optimise, folder / optimise) for optimise in ("Size", "Performance"))
    if not small or not fast:
        return None
    smallest = npuq(model, board, "--optimise", "size")
    assert isinstance(smallest, Figures), smallest
    within = [(theirs, npuq_within(model, board, theirs.sram)) for theirs in (small, fast)]
    return Comparison(model.parent.name, (small, smallest), *within)


def ratio(pair: Pair, field: str) -> float:
    return float(max(getattr(pair[1], field), 1e-3) / max(getattr(pair[0], field), 1e-3))


def mean(pairs: list[Pair], field: str) -> str:
    return f"{field} {statistics.geometric_mean([ratio(pair, field) for pair in pairs] or [1]):.3f}"


def print_table(results: list[Comparison]) -> None:
    print(
        "| Model | Size mode: SRAM, bytes | Ratio | Ratio of cycles | Limited to Vela's Size: ratio of cycles ", end=""
    )
    print("| Limited to Vela's Performance: cycles | Ratio | Ratio of flash | CPU operators, Vela : npuq ", end="")
    print("| Estimate of Vela's stream, divided by Vela's own |\n| --- |" + " --: |" * 9)
    for r in results:
        cells = [f"{r.size[1].sram:,}", *(f"{ratio(r.size, field):.2f}" for field in ("sram", "cycles"))]
        cells += [f"{ratio(r.within_size, 'cycles'):.2f}", f"{r.speed[1].cycles:,}"]
        cells += [f"{ratio(r.speed, field):.2f}" for field in ("cycles", "flash")]
        cells += [f"{r.speed[0].on_cpu} : {r.speed[1].on_cpu}", f"{r.speed[0].estimate_of_own:.2f}"]
        print(f"| {r.name} | {' | '.join(cells)} |")


def print_means(results: list[Comparison]) -> None:
    large, speed = [r.size for r in results if r.size[0].sram > SMALL_MODEL_BYTES], [r.speed for r in results]
    print(f"Size mode, for the {len(large)} models above 10 KB:", mean(large, "sram"), mean(large, "cycles"))
    print("Within Vela's Size:", mean([r.within_size for r in results], "cycles"))
    print(
        f"Within Vela's Performance, for {len(speed)} models:", *(mean(speed, f) for f in ("cycles", "sram", "flash"))
    )
    for r in results:
        for label, pair in (("Size", r.within_size), ("Performance", r.speed)):
            if pair[1].sram > pair[0].sram or ratio(pair, "cycles") > NEVER_ABOVE:
                print(f"Loses to {label} on {r.name}: SRAM {pair[1].sram} for {pair[0].sram},", mean([pair], "cycles"))
    errors = [abs(r.speed[0].estimate_of_own - 1) for r in results]
    print(f"Median error of the estimate against Vela's own: {statistics.median(errors):.1%}")
    speedups = [1 / ratio(pair, "seconds") for r in results for pair in (r.size, r.speed)]
    print(f"Compiles {statistics.geometric_mean(speedups):.0f} times as fast, and at least {min(speedups):.1f} times")


def draw(results: list[Comparison], path: Path) -> None:
    import matplotlib.pyplot as plt  # It is slow to load, and only a plot needs it.

    _, axes = plt.subplots(figsize=(6, 4), layout="constrained")
    for label, pairs in (
        ("size, against Size", [r.size for r in results]),
        ("speed, against Performance", [r.speed for r in results]),
    ):
        axes.scatter([ratio(pair, "sram") for pair in pairs], [ratio(pair, "cycles") for pair in pairs], label=label)
    axes.axhline(1, color="grey", linewidth=0.7)
    axes.axvline(1, color="grey", linewidth=0.7)
    axes.set(xlabel="SRAM, divided by Vela's", ylabel="estimated cycles, divided by Vela's", xlim=0, ylim=0)
    axes.legend(loc="upper left")
    plt.savefig(path, dpi=110)


def measure(name: str, models: list[Path], folder: Path) -> list[Comparison]:
    results = []
    for model in models:
        if result := compare(model, BOARDS[name], folder / name / model.parent.name):
            results.append(result)
        else:
            print(f"Vela writes no file that runs for {model.parent.name}.")
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boards", nargs="*", default=list(BOARDS), help=f"some of {', '.join(BOARDS)}")
    parser.add_argument("--models", type=Path, default=ROOT.parent / "shared/models", help="a folder of case folders")
    parser.add_argument("--keep", type=Path, help="a folder that keeps Vela's results for later runs")
    parser.add_argument("--table", action="store_true", help="print each model too")
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for name in args.boards:
            print(f"\n{name}: {BOARDS[name].target}, {BOARDS[name].system}, {BOARDS[name].memory}")
            results = measure(name, sorted(args.models.glob("*/model.t*")), args.keep or Path(temporary))
            if args.table:
                print_table(results)
            print_means(results)
            if args.plot:
                draw(results, args.plot)


if __name__ == "__main__":
    main()
