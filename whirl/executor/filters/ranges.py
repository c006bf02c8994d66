"""Finds the items that pass several order tests at once: between, overlap, a band or a box."""

from collections.abc import Iterator, Sequence

import numpy as np

from whirl.columns.arrays import Ints, offsets_of, sort_order
from whirl.expressions.derivations import Derivations
from whirl.expressions.pairings import Pairing
from whirl.kernels.dominance import Points, Queries, find_dominant, interleave
from whirl.support import runtime

# Above every rank.
_TOP = 2**31 - 2


class RangeIndex:
    """Each test is turned into `the item's value >= the probe's`. The tests' right sides read the items.

    Items lie by key and then in Z-order, so that neighbours are alike in all their values, under a binary
    tree of their greatest values.
    """

    def __init__(self, tests: Sequence[Pairing], items: Derivations, keys: Ints) -> None:
        self._tests = tests
        ranks = np.stack([test.right.over(items) for test in tests], 1, dtype=np.int32)
        members = np.flatnonzero((keys >= 0) & (ranks >= 0).all(1))
        ranks, places = ranks[members], np.empty(len(members), np.int64)
        interleave(ranks, np.array([int(top).bit_length() for top in ranks.max(0, initial=0)]), places)
        order = sort_order([keys[members], places])
        self._members = members[order]
        self._starts = offsets_of(np.bincount(keys[members], minlength=keys.max(initial=0) + 1))
        self._tree = _tree_of(np.where([">" in test.sign for test in tests], _TOP - ranks, ranks)[order])

    def pairs(self, batch: Derivations, keys: Ints) -> Iterator[tuple[Ints, Ints]]:
        run, least = runtime.current(), np.empty((len(batch), len(self._tests)), np.int32)
        is_asked = (keys >= 0) & (keys < len(self._starts) - 1)
        for place, test in enumerate(self._tests):
            ranks = test.left.over(batch)
            least[:, place] = (_TOP - ranks if ">" in test.sign else ranks) + ("=" not in test.sign)
            is_asked &= ranks >= 0
        # Probes that follow each other then read the same part of the tree.
        asked = np.flatnonzero(is_asked)
        asked = asked[sort_order([keys[asked], least[asked, 0]])]
        queries = Queries(least[asked], self._starts[keys[asked]], self._starts[keys[asked] + 1])
        room, done = run.tuning.batch_rows + len(self._members), 0
        while done < len(asked):
            owners, places = np.empty(room, np.int64), np.empty(room, np.int64)
            done, count = find_dominant(self._tree, queries, done, run.cancelled, owners, places)
            yield asked[owners[:count]], self._members[places[:count]]


def _tree_of(values: Points) -> Points:
    size = 1 << max(len(values) - 1, 0).bit_length()
    tree = np.full((2 * size, values.shape[1]), -1, values.dtype)
    tree[size : size + len(values)] = values
    while size := size // 2:
        below = tree[2 * size : 4 * size]
        np.maximum(below[::2], below[1::2], out=tree[size : 2 * size])
    return tree
