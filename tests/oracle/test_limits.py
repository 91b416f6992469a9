"""Past a limit a model is refused, within 2 GB, at run time and at compile time. benchmarks/growth.py times that."""

import subprocess

import numpy as np
import pytest
from harness import COMPILERS, ROOT, RUNNER, embed, run, unquoted
from large_models import chain, past_a_limit, wide
from tflite_model import flatten, reference

CASES = past_a_limit()
CAPPED = ["prlimit", f"--as={2 << 30}"]


@pytest.mark.parametrize("name", CASES)
def test_a_model_past_a_limit_is_refused(tmp_path, name):
    words, model = CASES[name]
    flag = embed(model.bytes(), tmp_path)
    for target in ["cpu"] if name == "scratch" else ["cpu", "ethos-u55-128"]:
        done = subprocess.run(
            [*CAPPED, RUNNER, tmp_path / "model.tflite", "--target", target, "--allow-cpu"],
            capture_output=True,
            text=True,
        )
        assert (done.returncode, words in done.stderr) == (1, True), done.stderr
    source = ["-DTARGET=npuq::cpu", flag, ROOT / "tests/compile/write_image.cpp"]
    for compiler in COMPILERS.values():
        done = subprocess.run(
            [*CAPPED, *compiler, "-std=c++20", "-fsyntax-only", "-I", ROOT / "include", *source],
            capture_output=True,
            text=True,
        )
        assert (done.stderr.count("error:"), words in unquoted(done.stderr)) == (1, True), done.stderr[:2000]


def test_a_file_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(3 << 30)
    assert (
        "larger than the limit"
        in subprocess.run([*CAPPED, RUNNER, tmp_path / "large"], capture_output=True, text=True).stderr
    )


@pytest.mark.parametrize("build", [chain, wide])
@pytest.mark.parametrize("flags", ["--target cpu --optimise size", "--target ethos-u55-128"])
def test_thousands_of_operators_run_exactly(build, flags):
    model = build(2000).bytes()
    runs = [[(np.arange(1024) * 37).astype(np.int8).reshape(1, 8, 8, 16)]]
    assert run(model, *flags.split(), data=flatten(runs)).output == flatten(reference(model, runs))
