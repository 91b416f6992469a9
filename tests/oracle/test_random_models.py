import extreme_scales
import pytest
from random_models import Generator, compare


@pytest.mark.parametrize("first", range(0, 1500, 250))
def test_random_graphs_equal_the_reference_kernels(first):
    assert [fault for seed in range(first, first + 250) for fault in compare(seed)] == []


def test_svdf_which_few_random_shapes_suit():
    seeds = [seed for seed in range(600) if "SVDF" in Generator(seed).build("svdf").names]
    assert len(seeds) >= 10
    assert [fault for seed in seeds for fault in compare(seed, "svdf")] == []


def test_the_npus_agree_with_the_cpu_at_extreme_scales_and_zero_points():
    assert [fault for seed in range(600) for fault in extreme_scales.compare(seed)] == []
