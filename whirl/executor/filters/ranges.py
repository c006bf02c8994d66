"""Finds the items that pass several order tests at once: between, overlap, a band or a box."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from whirl.columns.arrays import Ints, offsets_of, ranges, sort_order
from whirl.expressions.derivations import Derivations
from whirl.expressions.pairings import Pairing
from whirl.kernels.dominance import Points, Queries, find_dominant, interleave
from whirl.similarity.scanning import bounded_runs
from whirl.support import runtime

# Above every rank.
_TOP = 2**31 - 2

Pairs = Iterator[tuple[Ints, Ints]]


class RangeIndex:
    """Each test is turned into `the item's value >= the probe's`. The tests' right sides read the items."""

    def __init__(self, tests: Sequence[Pairing], items: Derivations, keys: Ints) -> None:
        self._tests = tests
        ranks = np.stack([test.right.over(items) for test in tests], 1, dtype=np.int32)
        members = np.flatnonzero((keys >= 0) & (ranks >= 0).all(1))
        values = np.where([">" in test.sign for test in tests], _TOP - ranks, ranks)
        order = members[sort_order([keys[members], -values[members, 0]])]
        self._line = _Line(order, keys[order], values[order])

    def pairs(self, batch: Derivations, keys: Ints) -> Pairs:
        least, is_asked = np.empty((len(batch), len(self._tests)), np.int32), keys >= 0
        for place, test in enumerate(self._tests):
            ranks = test.left.over(batch)
            least[:, place] = (_TOP - ranks if ">" in test.sign else ranks) + ("=" not in test.sign)
            is_asked &= ranks >= 0
        # Probes that follow each other then read the same memory.
        asked = np.flatnonzero(is_asked)
        asked = asked[sort_order([keys[asked], -least[asked, 0]])]
        starts, counts = self._line.stretches(keys[asked], least[asked])
        is_wide = (counts > runtime.current().tuning.widest_sweep) & (not self._line.is_exact)
        yield from self._line.pairs(asked, least, starts, np.where(is_wide, 0, counts))
        if len(wide := asked[is_wide]):
            yield from self._tree.pairs(wide, keys[wide], least[wide])

    @cached_property
    def _tree(self) -> "_Tree":
        line = self._line
        is_turned = [">" in test.sign for test in self._tests]
        return _Tree(
            line.members, line.keys, line.values, np.where(is_turned, _TOP - line.values, line.values)
        )


class _Line:
    """Items by key, then from the greatest first value down.

    A probe's partners end where that value fails, and start no sooner than each of the others has held once.
    If those only rise, as in a band, all between are partners.
    """

    def __init__(self, members: Ints, keys: Ints, values: Points) -> None:
        self.members, self.keys, self.values = members, keys, values
        self._firsts = _within(keys, _TOP - values[:, 0])
        others = [_within(keys, column) for column in values.T[1:]]
        self._peaks = [np.maximum.accumulate(column) for column in others]
        self.is_exact = all(map(np.array_equal, others, self._peaks))

    def stretches(self, keys: Ints, least: Points) -> tuple[Ints, Ints]:
        """Where each probe's candidates start, and their number."""
        stops = np.searchsorted(self._firsts, _within(keys, _TOP - least[:, 0]), "right")
        starts = np.searchsorted(self.keys, keys)
        for peaks, column in zip(self._peaks, least.T[1:], strict=True):
            starts = np.maximum(starts, np.searchsorted(peaks, _within(keys, column)))
        return starts, np.maximum(stops - starts, 0)

    def pairs(self, asked: Ints, least: Points, starts: Ints, counts: Ints) -> Pairs:
        for part in bounded_runs(counts):
            owners, places = asked[part].repeat(counts[part]), ranges(starts[part], counts[part])
            if not self.is_exact:
                holds = np.ones(len(places), np.bool_)
                for own, wanted in zip(self.values.T[1:], least[asked[part]].T[1:], strict=True):
                    holds &= own[places] >= wanted.repeat(counts[part])
                owners, places = owners[holds], places[holds]
            yield owners, self.members[places]


def _within(keys: Ints, values: Points) -> Ints:
    """Numbers that are in the order of the keys, and then of the values."""
    return (keys << 32) + values


class _Tree:
    """Items by key and then in Z-order, which keeps like ones together, under a tree of greatest values."""

    def __init__(self, members: Ints, keys: Ints, values: Points, ranks: Points) -> None:
        places = np.empty(len(members), np.int64)
        interleave(ranks, np.array([int(top).bit_length() for top in ranks.max(0, initial=0)]), places)
        order = sort_order([keys, places])
        self._members, self._starts = members[order], offsets_of(np.bincount(keys))
        self._nodes = _tree_of(values[order])

    def pairs(self, asked: Ints, keys: Ints, least: Points) -> Pairs:
        run, queries = runtime.current(), Queries(least, self._starts[keys], self._starts[keys + 1])
        room, done = run.tuning.batch_rows + len(self._members), 0
        while done < len(asked):
            owners, places = np.empty(room, np.int64), np.empty(room, np.int64)
            done, count = find_dominant(self._nodes, queries, done, run.cancelled, owners, places)
            yield asked[owners[:count]], self._members[places[:count]]


def _tree_of(values: Points) -> Points:
    size = 1 << max(len(values) - 1, 0).bit_length()
    tree = np.full((2 * size, values.shape[1]), -1, values.dtype)
    tree[size : size + len(values)] = values
    while size := size // 2:
        below = tree[2 * size : 4 * size]
        np.maximum(below[::2], below[1::2], out=tree[size : 2 * size])
    return tree
