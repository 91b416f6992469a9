"""Past a limit a model is refused, within 2 GB, at run time and at compile time. benchmarks/growth.py times that.

Within a limit on its SRAM, a model trades bytes for cycles. benchmarks/limit_sweep.py measures that on real models.
"""

import subprocess
from itertools import pairwise

import numpy as np
import pytest
from harness import COMPILERS, DIGITS, ROOT, RUNNER, embed, run, unquoted
from large_models import chain, past_a_limit, wide
from random_models import Generator, difference
from tflite_model import flatten, reference

CASES = past_a_limit()
CAPPED = ["prlimit", f"--as={2 << 30}"]
U55, U65 = "ethos-u55-128", "ethos-u65-256"
DEFAULT_CACHE = 384 * 1024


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


def random_graph(seed):
    return Generator(seed).build(layers=10).bytes()


def accepted(model, target, *flags, data=None):
    result = run(model, "--target", target, "--allow-cpu", *flags, data=data)
    assert result.status == 0, result.error
    return result


def cycles_within(model, target, limit):
    """The limit must be accepted and kept."""
    figures = accepted(model, target, "--sram-limit", limit).figures
    assert figures["sram_bytes"] <= limit
    return figures["estimated_cycles"]


def sweep(model, target):
    """The cycles at limits that grow by equal factors, from the SRAM of size mode to a little above that of speed."""
    fewest, most = (accepted(model, target, "--optimise", goal).figures["sram_bytes"] for goal in ("size", "speed"))
    low = max(fewest, 1.1 * most / 100, 1)
    limits = sorted({round(limit) for limit in np.geomspace(low, max(1.1 * most, low), 8)})
    return np.array([max(cycles_within(model, target, limit), 1) for limit in limits])


@pytest.mark.parametrize(("target", "most_losers", "worst_loss"), [(U55, 0.09, 0.07), (U65, 0.1, 0.1)])
def test_a_looser_limit_costs_over_one_percent_only_on_some_graphs_and_within_a_bound(target, most_losers, worst_loss):
    """The search does not promise that more SRAM is never slower. These bounds lie a little above what it reaches."""
    sweeps = [sweep(random_graph(seed), target) for seed in range(100)]
    losses = [(cycles / np.minimum.accumulate(cycles)).max() - 1 for cycles in sweeps]
    losers = {seed: loss for seed, loss in enumerate(losses) if loss > 0.01}
    assert len(losers) <= most_losers * len(sweeps), losers
    assert max(losses) <= worst_loss, losers
    assert sum(cycles[-1] < 0.99 * cycles[0] for cycles in sweeps) >= 10, "too few graphs gain from SRAM"


@pytest.mark.parametrize("target", [U55, U65])
def test_the_tradeoff_is_a_front_whose_points_can_be_asked_for(target):
    long_fronts = 0
    for model in [DIGITS, *map(random_graph, range(100))]:
        heading, *lines = accepted(model, target, "--tradeoff").listing.splitlines()
        assert heading.split()[:4] == ["SRAM", "bytes", "estimated", "cycles"]
        front = [(int(sram), int(cycles), flags) for sram, cycles, _, *flags in map(str.split, lines)]
        assert front
        assert all(a[0] < b[0] and a[1] > b[1] for a, b in pairwise(front)), front
        for sram, cycles, flags in front:
            assert accepted(model, target, "--sram-limit", sram).figures["sram_bytes"] <= sram
            figures = accepted(model, target, *flags).figures
            assert (figures["sram_bytes"], figures["estimated_cycles"]) == (sram, cycles)
        long_fronts += len(front) > 2
    assert long_fronts >= 3


@pytest.mark.parametrize("target", [U65, "ethos-u65-512"])
def test_a_u65_has_dedicated_sram_by_default(target):
    default, dedicated, shared = (
        accepted(DIGITS, target, *flags) for flags in ([], ["--memory", "dedicated-sram"], ["--memory", "shared-sram"])
    )
    assert (default.image, default.figures["arena"]) == (dedicated.image, dedicated.figures["arena"])
    assert default.image != shared.image


def test_the_default_cache_is_a_limit_too():
    model = chain(3, 16, (1, 192, 192)).bytes()
    assert 0 < accepted(model, U65).figures["sram_bytes"] <= DEFAULT_CACHE
    assert accepted(model, U65, "--sram-limit", 8 * DEFAULT_CACHE).figures["sram_bytes"] > DEFAULT_CACHE


def test_four_times_the_cache_is_not_slower_for_the_digit_classifier():
    cycles = [cycles_within(DIGITS, U65, limit) for limit in (0, 256, 1024, 4096, 16384)]
    assert cycles == sorted(cycles, reverse=True)
    assert cycles[-1] < cycles[0] / 2


def test_outputs_are_exact_with_a_cache_of_any_size():
    gainers = 0
    for seed in range(30):
        g = Generator(seed)
        graph = g.build(layers=10)
        model, runs = graph.bytes(), [[g.values(t.shape, t.dtype) for t in graph.inputs]]
        wanted, used = reference(model, runs), []
        for limit in (0, 2048, DEFAULT_CACHE):
            result = accepted(model, U65, "--sram-limit", limit, data=flatten(runs))
            assert difference(wanted, result.output) == "", (seed, limit)
            assert result.figures["sram_bytes"] <= limit, seed
            used.append(result.figures["sram_bytes"])
        gainers += used[0] < used[1] < used[2]
    assert gainers >= 10, "too few graphs use both caches"
