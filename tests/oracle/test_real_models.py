import pytest
from harness import NPUS, TINY, U85S, check


@pytest.mark.parametrize("target", ["cpu", *NPUS, *U85S])
@pytest.mark.parametrize("optimise", ["speed", "size"])
def test_mlperf_tiny_runs_exactly_with_nothing_on_the_cpu(shared, target, optimise):
    check(f"--target {target} --optimise {optimise}", *(shared / "models" / name for name in TINY))


@pytest.mark.parametrize("target", ["cpu", *NPUS, *U85S[::2]])
@pytest.mark.parametrize("group", ["models", "cases", "coverage", "pytorch"])
def test_every_model_and_case_runs_exactly(shared, target, group):
    check(f"--target {target} --allow-cpu", *(shared / group).iterdir())


@pytest.mark.parametrize("target", ["ethos-u55-64", "ethos-u55-128", "ethos-u65-512", *U85S[1::2]])
def test_every_model_runs_exactly_in_size_mode(shared, target):
    check(f"--target {target} --allow-cpu --optimise size", *(shared / "models").iterdir())


def test_streams_from_real_boards_run_on_the_simulator(shared):
    check("--target ethos-u55-256", *(shared / "boards").iterdir())


@pytest.mark.parametrize("target", ["cpu", "ethos-u55-128", "ethos-u65-512", *U85S[1::2]])
def test_the_models_that_showed_faults(shared, target):
    check(f"--target {target}", *(shared / "faults").iterdir())


def test_files_for_real_boards_with_an_ethos_u85(shared):
    check("", *(shared / "boards-u85").iterdir())


def test_the_files_that_earlier_releases_wrote(shared):
    check("", *(shared / "released").iterdir())
