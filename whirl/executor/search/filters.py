"""Joins on a filter between two literals, with an index in place of their cross product."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from whirl.columns.arrays import (
    Floats,
    Ints,
    Mask,
    best_first,
    dense_ranks,
    is_sorted,
    offsets_of,
    ranges,
    rank_in_run,
    sort_order,
)
from whirl.columns.column import Column
from whirl.executor.context import ClauseContext
from whirl.executor.search.links import ALL, Keys
from whirl.expressions.comparisons import Containment, JoinCondition
from whirl.expressions.derivations import Derivations
from whirl.expressions.patterns import cells_of
from whirl.kernels.relational.dominance import Points, Queries, find_dominant, find_greatest, interleave
from whirl.kernels.search.scores import round_scores
from whirl.kernels.strings.substrings import WIDEST, Anchors, choose_anchors, find_anchors
from whirl.planner.plan import Step
from whirl.similarity.protocols import Advance, BatchTooLarge, Hits
from whirl.similarity.scanning import bounded_runs
from whirl.support import runtime

# Nearly every place in a text then finds its bucket empty.
_SPARE_BUCKET_BITS, _MOST_BUCKET_BITS = 5, 22
# Up to this share of a batch, sweeping all candidates costs less than loading the tree's kernels.
_SWEPT_PER_BATCH = 4
# Above every rank.
_TOP = 2**31 - 2

Pairs = Iterator[tuple[Ints, Ints]]


class FilterIndex(Protocol):
    def pairs(self, batch: Derivations, keys: Ints, k: int) -> Pairs:
        """Derivations and items that have the same key, and may pass. No pair comes twice.

        None is missed that is among a derivation's first k.
        """


class FilterLink:
    """A step with no similarity. Where its index only nominates, the filter is still among its checks.

    The index holds the items best first. `tests` are order tests besides the step's own.
    """

    def __init__(
        self,
        context: ClauseContext,
        step: Step,
        items: Derivations,
        priors: Floats,
        tests: Sequence[JoinCondition] = (),
    ) -> None:
        self._keys, self._work = Keys(context, step, items), context.work[step]
        keys, atoms = np.where(priors > 0, self._keys.table.keys, -1), step.source.atoms
        self.ceiling = float(priors[keys >= 0].max(initial=0))
        self.is_even = bool((priors[keys >= 0] == self.ceiling).all())
        self._worths, self._order = round_scores(priors), None
        if not self.is_even:
            self._order = order = sort_order([best_first(self._worths)])
            items, keys, self._worths = items.take(order), keys[order], self._worths[order]
        self._best = float(round_scores(np.array([self.ceiling]))[0])
        conditions = [context.conditions[index] for index in step.indexed]
        self._index: FilterIndex
        if conditions and conditions[0].containment:
            self._index = PartIndex(conditions[0].containment, items, keys)
        else:
            own = [each.towards(atoms) for found in conditions for each in found.orders]
            self._index = RangeIndex([*own, *tests], items, keys)

    def hits(self, batch: Derivations, floors: Floats, k: int, limit: int, advance: Advance) -> Hits:
        keys, run = np.where(floors <= self._best, self._keys.of(batch), -1), runtime.current()
        parts, held, room = [(keys[:0], keys[:0])], 0, run.tuning.batch_rows
        for owners, items in self._index.pairs(batch, keys, k):
            run.check_time()
            self._work.candidates += len(items)
            is_worthy = self._worths[items] >= floors[owners] if floors.any() else slice(None)
            parts.append((owners[is_worthy], items[is_worthy]))
            if (held := held + len(parts[-1][1])) > room:
                parts = [_firsts(parts, k)] if k < ALL else parts
                held = sum(len(items) for _, items in parts)
                if held > limit and len(batch) > 1:
                    raise BatchTooLarge
                room = max(room, 2 * held) if k < ALL else room
        owners, items = _firsts(parts, k)
        counts, items = (
            np.bincount(owners, minlength=len(batch)),
            items if self._order is None else self._order[items],
        )
        return Hits(offsets_of(counts)[:-1], counts, items, np.ones(len(items)))


def _firsts(parts: list[tuple[Ints, Ints]], k: int) -> tuple[Ints, Ints]:
    """Each owner's first k items, in order."""
    words = np.concatenate([_within(owners, items) for owners, items in parts])
    words.sort()
    if k < ALL:
        words = words[rank_in_run(words >> 32) < k]
    return words >> 32, words & (2**32 - 1)


class PartIndex:
    """For `contains`. Parts are indexed, so items that are texts are read for each batch."""

    def __init__(self, test: Containment, items: Derivations, keys: Ints) -> None:
        self._test, self._items, self._keys = test, items, keys
        self._parts = _Parts(test.part.over(items), keys) if test.part.atom in items.rows else None

    def pairs(self, batch: Derivations, keys: Ints, k: int) -> Pairs:
        if self._parts is not None:
            yield from self._parts.within(self._test.text.over(batch), keys)
            return
        parts = _Parts(self._test.part.over(batch), keys)
        for items, owners in parts.within(self._test.text.over(self._items), self._keys):
            yield owners, items


class _Parts:
    def __init__(self, parts: Column, keys: Ints) -> None:
        rows = np.flatnonzero(parts.present & (keys >= 0))
        sizes, hashes = parts.bytes_at(rows), np.empty(len(rows), np.uint64)
        counts = np.zeros(2 * int(sizes.sum()) + 1, np.uint8)
        choose_anchors(cells_of(parts.take(rows), len(rows)), keys[rows], counts, hashes)
        order = np.argsort(hashes)
        distinct, copies = np.unique(hashes, return_counts=True)
        self._keys, self._members, self._starts = keys, rows[order], offsets_of(copies)
        bits = len(distinct).bit_length()
        bits = max(min(bits + _SPARE_BUCKET_BITS, _MOST_BUCKET_BITS), bits)
        shift = np.uint64(64 - bits)
        starts = offsets_of(np.bincount((distinct >> shift).view(np.int64), minlength=1 << bits))
        self._anchors = Anchors(distinct, starts.astype(np.int32), shift, np.unique(sizes.clip(max=WIDEST)))

    def within(self, texts: Column, keys: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Places of texts, and of the parts with their key that they may contain."""
        run, rows = runtime.current(), np.flatnonzero(texts.present & (keys >= 0))
        cells, keys = cells_of(texts.take(rows), len(rows)), keys[rows]
        seen, done = np.full(len(self._anchors.hashes), -1), 0
        while done < len(rows):
            owners, found = np.empty((2, run.tuning.batch_rows + len(seen)), np.int64)
            done, count = find_anchors(cells, keys, done, self._anchors, seen, run.cancelled, owners, found)
            run.check_time()
            starts = self._starts[found[:count]]
            copies = self._starts[found[:count] + 1] - starts
            for part in bounded_runs(copies):
                readers, parts = (
                    owners[part].repeat(copies[part]),
                    self._members[ranges(starts[part], copies[part])],
                )
                has_key = keys[readers] == self._keys[parts]
                yield rows[readers[has_key]], parts[has_key]


class RangeIndex:
    """Finds the items that pass several order tests at once: between, overlap, a band or a box.

    Each test is turned into `the item's value >= the probe's`. The tests' right sides read the items.
    """

    def __init__(self, tests: Sequence[JoinCondition], items: Derivations, keys: Ints) -> None:
        self._tests, self._is_turned = tests, np.array([">" in test.sign for test in tests], np.bool_)
        self._values, is_member = self._turned([test.right.over(items) for test in tests], keys)
        self._keys, self._members = keys, np.flatnonzero(is_member)

    def _turned(self, columns: list[Ints], keys: Ints) -> tuple[Points, Mask]:
        """The rows' values, and whether each has all of them and a key."""
        values, is_whole = np.empty((len(keys), len(columns)), np.int32), keys >= 0
        for place, ranks in enumerate(columns):
            values[:, place] = _TOP - ranks if self._is_turned[place] else ranks
            is_whole &= ranks >= 0
        return values, is_whole

    def pairs(self, batch: Derivations, keys: Ints, k: int) -> Pairs:
        least, is_asked = self._turned([test.left.over(batch) for test in self._tests], keys)
        least += np.array(["=" not in test.sign for test in self._tests], np.int32)
        # Probes that follow each other then read the same memory.
        asked = np.flatnonzero(is_asked)
        asked = asked[sort_order([keys[asked], *-least[asked, :1].T])]
        if k < ALL and self._in_order.is_exact:
            starts, counts = self._in_order.stretches(keys[asked], least[asked])
            yield from self._in_order.pairs(asked, least, starts, np.minimum(counts, k))
            return
        starts, counts = self._sweep.stretches(keys[asked], least[asked])
        tuning = runtime.current().tuning
        widest = tuning.widest_sweep if counts.sum() > tuning.batch_rows // _SWEPT_PER_BATCH else ALL - 1
        is_wide = counts > (k + widest if self._sweep.is_exact else widest)
        yield from self._sweep.pairs(asked, least, starts, np.where(is_wide, 0, counts))
        if len(wide := asked[is_wide]):
            yield from self._tree.pairs(wide, keys[wide], least[wide], k)

    @cached_property
    def _in_order(self) -> "_Sweep":
        return self._sweep_by()

    @cached_property
    def _sweep(self) -> "_Sweep":
        return self._sweep_by(-self._values[self._members, 0])

    def _sweep_by(self, *ranks: Points) -> "_Sweep":
        order = self._members[sort_order([self._keys[self._members], *ranks])]
        return _Sweep(order, self._keys[order], self._values[order])

    @cached_property
    def _tree(self) -> "_Tree":
        return _Tree(self._members, self._keys[self._members], self._values[self._members])


class _Sweep:
    """Items by key, and in some order within each.

    A probe's partners end where a value that only falls fails, and start no sooner than each of the others
    has held once. If those only rise, as in a band, all between are partners.
    """

    def __init__(self, members: Ints, keys: Ints, values: Points) -> None:
        self.members, self.values = members, values
        self._starts, self.is_exact = offsets_of(np.bincount(keys)), True
        self._falling, self._peaks = dict[int, Ints](), dict[int, Ints]()
        for place, column in enumerate(values.T):
            if is_sorted([turned := _within(keys, _TOP - column)]):
                self._falling[place] = turned
            else:
                self._peaks[place] = np.maximum.accumulate(own := _within(keys, column))
                self.is_exact &= np.array_equal(own, self._peaks[place])

    def stretches(self, keys: Ints, least: Points) -> tuple[Ints, Ints]:
        """Where each probe's candidates start, and their number."""
        starts, stops = self._starts.take(keys, mode="clip"), self._starts.take(keys + 1, mode="clip")
        for place, turned in self._falling.items():
            stops = np.minimum(stops, np.searchsorted(turned, _within(keys, _TOP - least[:, place]), "right"))
        for place, peaks in self._peaks.items():
            starts = np.maximum(starts, np.searchsorted(peaks, _within(keys, least[:, place])))
        return starts, np.maximum(stops - starts, 0)

    def pairs(self, asked: Ints, least: Points, starts: Ints, counts: Ints) -> Pairs:
        for part in bounded_runs(counts):
            owners, places = asked[part].repeat(counts[part]), ranges(starts[part], counts[part])
            if not self.is_exact:
                holds = np.ones(len(places), np.bool_)
                for place in self._peaks:
                    holds &= self.values[places, place] >= least[asked[part], place].repeat(counts[part])
                owners, places = owners[holds], places[holds]
            yield owners, self.members[places]


def _within(keys: Ints, values: Ints | Points) -> Ints:
    """Numbers that are in the order of the keys, and then of the values."""
    return (keys << 32) + values


class _Tree:
    """Items by key and then in Z-order, which keeps like ones together, under a tree of greatest values."""

    def __init__(self, members: Ints, keys: Ints, values: Points) -> None:
        ranks = np.stack([*map(dense_ranks, values.T)], 1, dtype=np.int32)
        places = np.empty(len(members), np.int64)
        interleave(ranks, np.array([int(top).bit_length() for top in ranks.max(0, initial=0)]), places)
        order = sort_order([keys, places])
        self._members, self._starts = members[order], offsets_of(np.bincount(keys))
        self._nodes = _tree_of(np.column_stack([values[order], (_TOP - self._members).astype(np.int32)]))

    def pairs(self, asked: Ints, keys: Ints, least: Points, k: int) -> Pairs:
        run, queries = runtime.current(), Queries(least, self._starts[keys], self._starts[keys + 1])
        room, done = run.tuning.batch_rows + len(self._members), 0
        heap = np.empty(len(self._members), np.int64)
        while done < len(asked):
            owners, places = np.empty(room, np.int64), np.empty(room, np.int64)
            given = self._nodes, queries, done, run.cancelled, owners, places
            done, count = find_greatest(*given, k, heap) if k < ALL else find_dominant(*given)
            yield asked[owners[:count]], self._members[places[:count]]


def _tree_of(values: Points) -> Points:
    size = 1 << max(len(values) - 1, 0).bit_length()
    tree = np.full((2 * size, values.shape[1]), -1, values.dtype)
    tree[size : size + len(values)] = values
    while size := size // 2:
        below = tree[2 * size : 4 * size]
        np.maximum(below[::2], below[1::2], out=tree[size : 2 * size])
    return tree
