"""Each fuzzer runs damaged files under AddressSanitizer and UndefinedBehaviorSanitizer.

The damage is seeded here, since libFuzzer's own search depends on addresses and so differs from run to run.
"""

import random
import subprocess
from pathlib import Path

import pytest
from damaged_streams import with_command
from harness import ROOT
from seeds import with_changed_register, write_seeds


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    write_seeds(folder := tmp_path_factory.mktemp("seeds"), 500)
    return folder


def check(name, *folders):
    command = [ROOT / f"build-sanitized/tests/fuzz_{name}", "-runs=0", "-rss_limit_mb=2048", *folders]
    done = subprocess.run(command, cwd=folders[0], capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize("name", ["files", "model", "options", "stream", "weights"])
def test_damaged_input_is_refused_or_runs(seeds, tmp_path, name):
    sound, rng = [path.read_bytes() for path in sorted((seeds / name).iterdir())], random.Random(1)
    assert len(sound) >= 10
    for index in range(3000):
        data = bytearray(rng.choice(sound))
        for _ in range(rng.randint(1, 4) if data else 0):
            data[rng.randrange(len(data))] = rng.choice([0, 1, 127, 128, 255, rng.randrange(256)])
        (tmp_path / str(index)).write_bytes(data[: rng.randint(0, len(data))] if index % 10 == 0 else data)
    check(name, tmp_path, seeds / name)


def test_a_stream_that_the_loader_accepts_stays_in_its_regions(seeds, tmp_path):
    sound, rng = [path.read_bytes() for path in sorted((seeds / "stream").iterdir())], random.Random(2)
    for index in range(2000):
        (tmp_path / str(index)).write_bytes(with_changed_register(rng.choice(sound), rng))
    check("stream", tmp_path)


def test_a_lut_that_the_loader_accepts_lies_in_the_memory_for_luts(seeds, tmp_path):
    """The low byte of ACTIVATION chooses the function and its table, whatever the type of the OFM is."""
    activation = 0x125
    for_each_npu = {seed[0]: seed for seed in map(Path.read_bytes, sorted((seeds / "stream").iterdir()))}
    for npu, seed in for_each_npu.items():
        for choice in range(256):
            damaged = with_command(seed, activation, parameter=lambda old, low=choice: old & 0xFF00 | low)
            (tmp_path / f"{npu}-{choice}").write_bytes(damaged)
    check("stream", tmp_path)


@pytest.mark.slow
def test_the_unit_tests_pass_under_the_sanitizers():
    done = subprocess.run([ROOT / "build-sanitized/tests/unit"], capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
