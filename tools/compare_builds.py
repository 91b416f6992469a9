#!/usr/bin/env python3
"""Compiles models with two builds of npuq-run, and lists where their images or figures differ.

A change that only rearranges the compiler must give the same bytes. The exit status is 1 if any differ.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FIGURES = ("sram_bytes", "estimated_cycles", "flash_bytes")
SETTINGS = (
    "--target ethos-u55-128",
    "--target ethos-u55-128 --optimise size",
    "--target ethos-u55-32 --memory sram-only --keep-inputs",
    "--target ethos-u55-256 --sram-limit 400000 --allow-inexact",
    "--target ethos-u65-512 --memory dedicated-sram",
    "--target cpu",
    "--target cpu --optimise size",
)

Compiled = tuple[dict[str, int], bytes]


def compile_model(runner: Path, model: Path, settings: str) -> Compiled | None:
    """The figures and the image, unless the model is refused."""
    with tempfile.TemporaryDirectory() as folder:
        image = Path(folder) / "image"
        done = subprocess.run([runner, model, "--allow-cpu", *settings.split(), "--image", image], capture_output=True)
        if done.returncode:
            return None
        figures = json.loads(done.stdout)
        return {name: figures[name] for name in FIGURES}, image.read_bytes()


def compare(before: Path, after: Path, models: list[Path], settings: str, tolerance: float) -> int:
    """Returns how many models differ, and prints those with a figure that is further off than the tolerance."""
    with ThreadPoolExecutor(2) as pool:
        olds = list(pool.map(lambda model: compile_model(before, model, settings), models))
        news = list(pool.map(lambda model: compile_model(after, model, settings), models))
    ratios: dict[str, list[float]] = {name: [] for name in FIGURES}
    for model, old, new in zip(models, olds, news, strict=True):
        if not old or not new:
            if old != new:
                print(f"  {model}: only the {'first' if new else 'second'} build refuses it")
            continue
        for name in FIGURES:
            ratios[name].append(max(new[0][name], 1) / max(old[0][name], 1))
        if old != new and any(abs(ratios[name][-1] - 1) >= tolerance for name in FIGURES):
            print(f"  {model}:", *(f"{name} {ratios[name][-1]:.3f}" for name in FIGURES))
    differing = sum(old != new for old, new in zip(olds, news, strict=True))
    means = (f"{name} {statistics.geometric_mean(ratios[name] or [1]):.4f}" for name in FIGURES)
    print(f"{settings}: {differing} of {len(models)} differ;", *means)
    return differing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("before", type=Path)
    parser.add_argument("after", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--tolerance", type=float, default=0, help="list only figures that change by this fraction")
    args = parser.parse_args()
    return int(sum(compare(args.before, args.after, args.models, each, args.tolerance) for each in SETTINGS) > 0)


if __name__ == "__main__":
    sys.exit(main())
