import numpy as np
import pytest

from whirl.columns.arrays import end_to_end, gathered, group, is_sorted, sort_order
from whirl.kernels.jit.compiler import kernel
from whirl.kernels.search.scores import round_scores, rounded
from whirl.support import runtime


@pytest.mark.parametrize("bits", [(1,), (3, 40), (62, 62, 5), (20, 20, 20, 20), (0, 0)])
def test_sorting_packed_keys_is_a_stable_lexicographic_sort(bits):
    rng = np.random.default_rng(0)
    keys = [rng.choice(rng.integers(-(2**size), 2**size, 40), 5000) for size in bits]
    assert (sort_order(keys) == np.lexsort(keys[::-1])).all()


def test_groups_are_numbered_by_first_appearance():
    groups = group([np.array([7, -1, 7, 2, -1]), np.array([0, 0, 0, 0, 1])], 5)
    assert groups.labels.tolist() == [0, 1, 0, 2, 3]
    assert groups.firsts.tolist() == [0, 1, 3, 4]


@pytest.mark.parametrize("distinct", [1, 40, 3000, 10**9])
def test_groups_of_scattered_keys_are_those_of_a_dict(distinct):
    keys = np.random.default_rng(0).integers(0, distinct, 3000) * 10**9
    firsts = {key: row for row, key in reversed(list(enumerate(keys.tolist())))}
    groups = group([keys], len(keys))
    assert groups.firsts.tolist() == sorted(firsts.values())
    assert groups.firsts[groups.labels].tolist() == [firsts[key] for key in keys.tolist()]


def test_numpy_rounds_scores_as_the_kernels_do():
    @kernel
    def round_each(scores):
        for place, score in enumerate(scores):
            scores[place] = rounded(score)

    chance = np.random.default_rng(0)
    scores = np.r_[
        chance.random(3000) * 10.0 ** -chance.integers(0, 320, 3000), 0, 0.1, 0.01, 0.5000000005, 1
    ]
    by_numpy = round_scores(scores)
    round_each(scores)
    assert by_numpy.tolist() == scores.tolist()


@pytest.mark.parametrize("threads", [1, 3])
def test_long_arrays_in_parts_give_what_numpy_does(monkeypatch, threads):
    monkeypatch.setattr(runtime, "PART", 100)
    chance = np.random.default_rng(0)
    keys = [chance.integers(-most, most, 1501) for most in (3, 2**62, 5)]
    order = np.lexsort(keys[::-1])
    with runtime.Runtime(threads).active():
        assert (sort_order(keys) == order).all()
        assert (sort_order([key[order] for key in keys]) == np.arange(len(order))).all()
        assert (gathered(keys[1], order) == keys[1][order]).all()
        assert (end_to_end(keys) == np.concatenate(keys)).all()
        assert is_sorted([key[order] for key in keys])
        assert not is_sorted([np.r_[1:101, 0:50]])


@pytest.mark.parametrize("values", [np.arange(50), np.arange(100)[::-2], np.broadcast_to(0.5, 50)])
def test_a_long_gather_is_plain_indexing(monkeypatch, values):
    monkeypatch.setattr(runtime, "PART", 100)
    places = np.random.default_rng(0).integers(-1, 50, 1000)
    with runtime.Runtime(3).active():
        assert gathered(values, places).tolist() == values[places].tolist()


@pytest.mark.parametrize("count", [0, 1, 24, 31, 32, 101])
def test_tapering_slices_cover_each_place_once(count):
    with runtime.Runtime(3).active():
        parts = [range(count)[part] for part in runtime.tapering(count, 8)]
    assert [place for part in parts for place in part] == list(range(count))
    assert all(0 < len(part) <= 8 for part in parts) and (count < 32 or len(parts[-2]) == 2)
