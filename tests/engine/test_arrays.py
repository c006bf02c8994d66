import numpy as np
import pytest

from whirl.columns.arrays import group, sort_order


@pytest.mark.parametrize("bits", [(1,), (3, 40), (62, 62, 5), (20, 20, 20, 20), (0, 0)])
def test_sorting_packed_keys_is_a_stable_lexicographic_sort(bits):
    rng = np.random.default_rng(0)
    keys = [rng.choice(rng.integers(-(2**size), 2**size, 40), 5000) for size in bits]
    assert (sort_order(keys) == np.lexsort(keys[::-1])).all()


def test_groups_are_numbered_by_first_appearance():
    groups = group([np.array([7, -1, 7, 2, -1]), np.array([0, 0, 0, 0, 1])], 5)
    assert groups.labels.tolist() == [0, 1, 0, 2, 3]
    assert groups.firsts.tolist() == [0, 1, 3, 4]
