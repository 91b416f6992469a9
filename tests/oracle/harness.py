"""Runs npuq-run and the compilers."""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
RUNNER = os.environ.get("NPUQ_RUN", str(ROOT / "build/examples/npuq-run"))
DIGITS = ROOT / "examples/digit_classifier/digits.tflite"
NPUS = [f"ethos-u55-{macs}" for macs in (32, 64, 128, 256)] + ["ethos-u65-256", "ethos-u65-512"]
U85S = [f"ethos-u85-{macs}" for macs in (128, 256, 512, 1024, 2048)]
TINY = ["kws", "vww", "resnet8", "ad01"]
COMPILERS = {"g++": ["g++"], "clang": ["clang++-19", "-fconstexpr-steps=1000000000"]}


@dataclass
class Result:
    status: int
    error: str
    listing: str
    output: bytes
    image: bytes
    figures: dict


def run(model, *flags, data=None):
    """`model` is a path or bytes."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if isinstance(model, bytes):
            (folder / "model").write_bytes(model)
            model = folder / "model"
        command = [RUNNER, model, *map(str, flags), "--json", folder / "json", "--image", folder / "image"]
        if data is not None:
            (folder / "in").write_bytes(data)
            command += ["--input", folder / "in", "--output", folder / "out"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)

        def read(file):
            return (folder / file).read_bytes() if (folder / file).exists() else b""

        return Result(
            done.returncode, done.stderr, done.stdout, read("out"), read("image"), json.loads(read("json") or "{}")
        )


def check(flags, *folders):
    """Run case folders through the shared check.py."""
    assert folders
    command = [sys.executable, SHARED / "check.py", "--run", f"{RUNNER} {flags}", *folders]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def embed(model, folder):
    """Write a model, a path or bytes, as a literal. Returns the flag that names it."""
    (folder / "model.tflite").write_bytes(model if isinstance(model, bytes) else model.read_bytes())
    subprocess.run([sys.executable, ROOT / "tools/embed.py", folder / "model.tflite", folder / "model.inc"], check=True)
    return f'-DMODEL="{folder / "model.inc"}"'


def try_compile(compiler, *arguments):
    command = [*COMPILERS.get(compiler, [compiler]), "-std=c++20", "-I", ROOT / "include", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"})


def compile_cpp(compiler, *arguments):
    done = try_compile(compiler, "-Wall", "-Wextra", "-Wconversion", "-Werror", *arguments)
    assert done.returncode == 0, done.stderr[:4000]


def unquoted(error):
    """Joins the parts in which compilers print a message."""
    return re.sub(r' *"}, (npuq::)?_{"', " ", error)
