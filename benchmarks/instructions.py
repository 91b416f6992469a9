"""Count the instructions and the flash of static models on an emulated Cortex-M55, beside TFLite Micro's figures."""

import argparse
import csv
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from common import ROOT, SHARED, TINY, cortex_m55, embed, model_path, tensor_bytes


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
        row = other_baselines()[name]
        return int(row["tflm_instructions"]), 0, 0, int(row["tflm_arena"])
    code = baseline("flash: code, fastest")[name]
    return baseline("instructions per")[name], code, code + baseline("flash: model")[name], baseline("arena")[name]


def runs_of(model: Path) -> bytes:
    (taken, given), inputs, outputs = (
        tensor_bytes(model),
        *(model.with_name(f"{n}.bin").read_bytes() for n in ("input", "expected")),
    )
    count = len(inputs) // taken
    return bytes([count]) + b"".join(inputs[i * taken :][:taken] + outputs[i * given :][:given] for i in range(count))


def measure(model: Path, compiler: str, flags: list[str], folder: Path) -> tuple[int, int, int, int]:
    """Instructions, and the bytes of code, of all flash and of the arena. The harness counts too."""
    unit, firmware = folder / "unit.o", folder / "firmware.elf"
    source = ROOT / "benchmarks/count_instructions.cpp"
    subprocess.run(
        [*cortex_m55.compiler(compiler, folder), *flags, embed(model, folder), "-c", source, "-o", unit], check=True
    )
    cortex_m55.link([unit], firmware)
    (folder / "runs").write_bytes(runs_of(model))
    done = cortex_m55.emulate(firmware, "-icount", "shift=0", "-device", "loader,file=runs,addr=0x68000000")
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models",
        nargs="*",
        default=TINY,
        help="of the MLPerf Tiny four, audio_front_end, or of cortex-m55.tsv with one 8-bit input and output",
    )
    parser.add_argument("--compiler", choices=["g++", "clang"], default="g++")
    parser.add_argument("--level", default="2", help="of optimisation")
    parser.add_argument("--size", action="store_true", help="optimise the model for size")
    args = parser.parse_args()
    print("| model | instructions | of theirs | code | of theirs | all flash | of theirs | arena | of theirs |")
    print("| --- |" + " --: |" * 8)
    ratios = []
    for name in args.models:
        with tempfile.TemporaryDirectory() as folder:
            ours = measure(model_path(name), args.compiler, [f"-O{args.level}"] + ["-DSMALL"] * args.size, Path(folder))
        theirs = figures_of_theirs(name)
        ratios.append(ours[0] / theirs[0])
        cells = (f"{a:,} | {a / b:.2f} |" if b else f"{a:,} | |" for a, b in zip(ours, theirs, strict=True))
        print(f"| {name} |", *cells, flush=True)
    print(f"| geometric mean | | {statistics.geometric_mean(ratios):.2f} |" + " |" * 6)


if __name__ == "__main__":
    main()
