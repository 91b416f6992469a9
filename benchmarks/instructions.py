"""Count the instructions and the flash of static models on an emulated Cortex-M55, beside TFLite Micro's figures.

Cycles are estimates, and need llvm-19. Single operators need TensorFlow.
"""

import argparse
import csv
import re
import statistics
import struct
import subprocess
import tempfile
from pathlib import Path

from common import ROOT, SHARED, TINY, cortex_m55, embed, model_path

import cycle_estimate  # isort: skip (common puts tools/ on the path)

LOAD_RUNS = ("-device", "loader,file=runs,addr=0x68000000")
ENOUGH_INSTRUCTIONS = 10_000_000  # a model takes no further input after so many


def baseline(row: str) -> dict[str, int]:
    line = next(line for line in (SHARED / "cortex-m55.md").read_text().splitlines() if line.startswith(f"| {row}"))
    return dict(zip(TINY, (int(cell.replace(",", "")) for cell in re.findall(r"\| ([\d,]+) ", line)), strict=True))


def other_baselines() -> dict[str, dict[str, str]]:
    """TFLite Micro's instructions and arena for further models. Its flash was not measured for those."""
    rows = csv.DictReader((SHARED / "cortex-m55.tsv").read_text().splitlines(), delimiter="\t")
    return {row["model"]: row for row in rows}


def figures_of_theirs(name: str) -> tuple[int, int, int, int]:
    """In the order of `measure`, with 0 for what is not known."""
    prose = (SHARED / "cortex-m55.md").read_text()
    if stated := re.search(rf"/{name}` takes ([\d,]+) instructions\s+and an arena of ([\d,]+)", prose):
        return int(stated[1].replace(",", "")), 0, 0, int(stated[2].replace(",", ""))
    if name not in TINY:
        row = other_baselines().get(name, {})
        return int(row.get("tflm_instructions", 0)), 0, 0, int(row.get("tflm_arena", 0))
    code = baseline("flash: code, fastest")[name]
    return baseline("instructions per")[name], code, code + baseline("flash: model")[name], baseline("arena")[name]


def runs_of(model: Path, enough_instructions: int) -> bytes:
    """The `trial` of count_instructions.cpp, and what follows it."""
    inputs, outputs = (model.with_name(f"{name}.bin").read_bytes() for name in ("input", "expected"))
    return struct.pack("<II", len(inputs), enough_instructions) + inputs + outputs


def measure(model: Path, compiler: str, flags: list[str], folder: Path) -> tuple[int, int, int, int]:
    """Instructions, and the bytes of code, of all flash and of the arena. The harness counts too."""
    unit, firmware = folder / "unit.o", folder / "firmware.elf"
    source = ROOT / "benchmarks/count_instructions.cpp"
    subprocess.run(
        [*cortex_m55.compiler(compiler, folder), *flags, embed(model, folder), "-c", source, "-o", unit], check=True
    )
    cortex_m55.link([unit], firmware, *(flag for flag in flags if flag.startswith("-mcpu")))
    (folder / "runs").write_bytes(runs_of(model, ENOUGH_INSTRUCTIONS))
    done = cortex_m55.emulate(firmware, "-icount", "shift=0", *LOAD_RUNS)
    if done.returncode:
        raise RuntimeError(f"{model}: {done.stderr}")
    *counts, arena = map(int, done.stderr.split())
    sizes = cortex_m55.sections(firmware)
    return (
        int(statistics.median(counts)),
        sizes[".text"],
        sum(sizes.get(name, 0) for name in (".text", ".rodata", ".data")),
        arena,
    )


def cycles_of(model: Path, folder: Path) -> int:
    """The estimate for the first run of the firmware that `measure` has left in `folder`."""
    (folder / "runs").write_bytes(runs_of(model, 0))
    return sum(block.cycles for block in cycle_estimate.profile(folder / "firmware.elf", *LOAD_RUNS))


def print_models(names: list[str], compiler: str, flags: list[str], with_cycles: bool) -> None:
    """TFLite Micro takes 1.0 estimated cycles for each instruction, so its count stands for its cycles too."""
    titles = ["instructions", "code", "all flash", "arena"] + ["estimated cycles"] * with_cycles
    print("| model |", *(f"{title} | of theirs |" for title in titles))
    print("| --- |" + " --: |" * 2 * len(titles))
    ratios = []
    for name in names:
        theirs = list(figures_of_theirs(name))
        with tempfile.TemporaryDirectory() as folder:
            ours = list(measure(model_path(name), compiler, flags, Path(folder)))
            if with_cycles:
                ours.append(cycles_of(model_path(name), Path(folder)))
                theirs.append(theirs[0])
        if theirs[0]:
            ratios.append(ours[0] / theirs[0])
        cells = (f"{a:,} | {a / b:.2f} |" if b else f"{a:,} | |" for a, b in zip(ours, theirs, strict=True))
        print(f"| {name} |", *cells, flush=True)
    if ratios:
        print(f"| geometric mean | | {statistics.geometric_mean(ratios):.2f} |" + " |" * 2 * (len(titles) - 1))


def print_operators(words: list[str], compiler: str, flags: list[str]) -> None:
    """The instructions for each output of the operators that have one of the words in their name."""
    import operator_cases

    columns = list(operator_cases.columns())
    print("| operator |", *(f"{kind}, {size} |" for kind, size in columns))
    print("| --- |" + " --: |" * len(columns))
    for name in (name for name in operator_cases.OPERATORS if any(word in name for word in words)):
        cells = []
        for kind, size in columns:
            with tempfile.TemporaryDirectory() as temporary:
                folder = Path(temporary)
                outputs = operator_cases.write_case(name, kind, size, folder)
                cells.append(
                    f"{measure(folder / 'model.tflite', compiler, flags, folder)[0] / outputs:.1f} |"
                    if outputs
                    else "|"
                )
        print(f"| {name} |", *cells, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        help="models in ../shared; `listed` for those of cortex-m55.tsv, `all` for every one; by default MLPerf Tiny's",
    )
    parser.add_argument("--operators", action="store_true", help="count single operators; names then select them")
    parser.add_argument("--cycles", action="store_true", help="also estimate the cycles of models, which is slow")
    parser.add_argument("--compiler", choices=["g++", "clang"], default="g++")
    parser.add_argument("--level", default="2", help="of optimisation")
    parser.add_argument("--size", action="store_true", help="optimise the model for size")
    args = parser.parse_args()
    flags = [f"-O{args.level}"] + ["-DSMALL"] * args.size
    if args.operators:
        print_operators(args.names or [""], args.compiler, flags)
        return
    groups = {"listed": list(other_baselines()), "all": sorted(path.name for path in (SHARED / "models").iterdir())}
    names = [name for given in args.names or TINY for name in groups.get(given, [given])]
    print_models(names, args.compiler, flags, args.cycles)


if __name__ == "__main__":
    main()
