"""What the benchmarks share: where the models are, and how a static model is built."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tools"))
import cortex_m55 as cortex_m55  # noqa: E402

SHARED = ROOT.parent / "shared"
TINY = ["kws", "vww", "resnet8", "ad01"]


@dataclass
class Cost:
    seconds: float
    megabytes: float


def model_path(name: str) -> Path:
    return SHARED / ("models" if (SHARED / "models" / name).exists() else "coverage") / name / "model.tflite"


def embed(model: Path, folder: Path) -> str:
    """Write the model as a literal, and return the flag that names it as MODEL."""
    literal = folder / "model.inc"
    subprocess.run([sys.executable, ROOT / "tools/embed.py", model, literal], check=True)
    return f'-DMODEL="{literal}"'


def compile_cpp(compiler: str, *arguments: str | Path) -> Cost:
    limits = ["-fconstexpr-steps=1000000000"] if "clang" in compiler else ["-fconstexpr-ops-limit=4000000000"]
    start = time.perf_counter()
    process = subprocess.Popen([compiler, "-std=c++20", *limits, "-I", ROOT / "include", *arguments])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, process.args)
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)
