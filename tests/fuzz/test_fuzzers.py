"""A short seeded pass of each fuzzer under AddressSanitizer and UndefinedBehaviorSanitizer."""

import subprocess

import pytest
from harness import ROOT
from seeds import write_seeds


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    write_seeds(folder := tmp_path_factory.mktemp("seeds"), 500)
    return folder


@pytest.mark.parametrize(
    ("name", "runs"), [("model", 8000), ("options", 200_000), ("stream", 8000), ("weights", 20_000)]
)
def test_damaged_input_is_refused_or_runs(seeds, tmp_path, name, runs):
    assert len(list((seeds / name).iterdir())) >= 10
    command = [
        ROOT / f"build-sanitized/tests/fuzz_{name}",
        "-seed=1",
        f"-runs={runs}",
        "-rss_limit_mb=2048",
        tmp_path,
        seeds / name,
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr[-3000:]
