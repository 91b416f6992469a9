import pytest
from random_models import compare


@pytest.mark.parametrize("first", range(0, 1500, 250))
def test_random_graphs_equal_the_reference_kernels(first):
    assert [fault for seed in range(first, first + 250) for fault in compare(seed)] == []
