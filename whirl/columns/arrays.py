"""Sorting, grouping and ragged ranges over NumPy arrays of integers."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.support import runtime

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Singles = NDArray[np.float32]

_FEW = 512
_PARTS_WORTH_COPYING = 4


def gathered(values: NDArray[Any], places: Ints | slice) -> NDArray[Any]:
    """`values[places]`. Threads share a long one, since it spends its time waiting for memory."""
    if isinstance(places, slice) or len(places) <= runtime.PART:
        return values[places]
    if not values.strides[0]:
        return np.full(len(places), values[0])
    # Else `take` would copy the values, and what it takes, for each part.
    source, taken = np.ascontiguousarray(values), np.empty(len(places), values.dtype)
    runtime.in_parts(lambda part: source.take(places[part], out=taken[part], mode="wrap"), len(places))
    return taken


def counted_up(count: int) -> Ints:
    """`np.arange`. Threads share a long one, since it spends its time being given fresh memory."""
    numbers = np.empty(count, np.int64)
    runtime.in_parts(lambda part: np.copyto(numbers[part], np.arange(part.start, part.stop)), count)
    return numbers


def all_ones(scores: Floats) -> bool:
    """At a glance if the first is not, or if they are one number that is broadcast."""
    return bool((scores[:1] == 1).all() and (not scores.strides[0] or (scores == 1).all()))


def end_to_end(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """`np.concatenate`. Threads share a long one, since it spends its time being given fresh memory."""
    starts = offsets_of(np.array([len(array) for array in arrays]))
    if starts[-1] <= runtime.PART * _PARTS_WORTH_COPYING:
        return np.concatenate(arrays)
    whole = np.empty(starts[-1], np.result_type(*{array.dtype for array in arrays}))
    runtime.current().run(
        lambda at: np.copyto(whole[starts[at] : starts[at + 1]], arrays[at]), range(len(arrays))
    )
    return whole


def sort_order(keys: Sequence[NDArray[Any]]) -> Ints:
    """The stable order of rows by integer keys, the first key being the most significant.

    Sorting plain words is many times faster than `argsort`, so each pass packs as many key bits as
    fit above the row's position, least significant bits first.
    """
    count = len(keys[0])
    if count <= _FEW:
        return np.lexsort(keys[::-1])
    if count > runtime.PART and is_sorted([key[:_FEW] for key in keys]) and is_sorted(keys):
        return np.arange(count)
    position_bits = (count - 1).bit_length()
    extremes = [(int(key.min()), int(key.max())) for key in keys]
    room, bits = 64 - position_bits, sum((most - least).bit_length() for least, most in extremes)
    passes = [np.empty(count, np.uint64) for _ in range(0, bits, room)]

    def pack(part: slice) -> None:
        for whole, digits in zip(
            passes, _packed_digits([key[part] for key in keys], extremes, room), strict=True
        ):
            whole[part] = digits

    runtime.in_parts(pack, count)
    order: Ints | None = None
    while passes:
        step = _order_of(passes.pop(0) if order is None else gathered(passes.pop(0), order), position_bits)
        order = step if order is None else gathered(order, step)
    return np.arange(count) if order is None else order


def _order_of(words: NDArray[np.uint64], position_bits: int) -> Ints:
    """The words are used up."""

    def add_positions(part: slice) -> None:
        words[part] <<= np.uint64(position_bits)
        words[part] |= np.arange(part.start, part.stop, dtype=np.uint64)

    runtime.in_parts(add_positions, len(words))
    run, parts = runtime.current(), [words]
    while len(parts) < run.threads and len(parts[0]) > runtime.PART * _PARTS_WORTH_COPYING:
        parts = [half for halves in run.map(_halved, parts) for half in halves]

    def sort(part: NDArray[np.uint64]) -> None:
        part.sort()
        part &= np.uint64((1 << position_bits) - 1)

    run.run(sort, parts)
    return words.view(np.int64)


def _halved(words: NDArray[np.uint64]) -> list[NDArray[np.uint64]]:
    """In place, into the lesser and the greater."""
    words.partition(len(words) // 2)
    return np.split(words, [len(words) // 2])


def _packed_digits(
    keys: Sequence[NDArray[Any]], extremes: Sequence[tuple[int, int]], room: int
) -> list[NDArray[np.uint64]]:
    digits: list[NDArray[np.uint64]] = []
    used = room
    for key, (least, most) in zip(keys[::-1], extremes[::-1], strict=True):
        bits = (most - least).bit_length()
        rest = np.subtract(key, least, dtype=np.int64).view(np.uint64)
        while bits:
            used %= room
            taken = min(bits, room - used)
            part = rest
            if taken < bits:
                part, rest = rest & np.uint64((1 << taken) - 1), rest >> np.uint64(taken)
            if used:
                part <<= np.uint64(used)
                digits[-1] |= part
            else:
                digits.append(part)
            used += taken
            bits -= taken
    return digits


def precedes(left: Sequence[Ints], right: Sequence[Ints]) -> Mask:
    """Whether each row of the keys `left` sorts before that of `right`, or equals it."""
    holds: Mask = left[-1] <= right[-1]
    for one, other in zip(left[-2::-1], right[-2::-1], strict=True):
        holds = (one < other) | ((one == other) & holds)
    return holds


def is_compact(span: int, count: int) -> bool:
    """Whether a table with a place for each of `span` values is worth its size for `count` rows."""
    return span <= 2 * count


def is_sorted(keys: Sequence[Ints]) -> bool:
    def holds(part: slice) -> bool:
        if (keys[0][:-1][part] < keys[0][1:][part]).all():
            return True
        return bool(precedes([key[:-1][part] for key in keys], [key[1:][part] for key in keys]).all())

    return all(runtime.in_parts(holds, len(keys[0]) - 1))


def best_first(scores: Floats) -> Ints:
    """A sort key for non-negative floats of nine significant digits: the greatest sorts first."""
    keys = np.empty(len(scores), np.int64)
    runtime.in_parts(lambda part: np.negative(scores[part].view(np.int64) >> 21, keys[part]), len(scores))
    return keys


def ordinals(values: Floats) -> Ints:
    """Integers in the same order as these floats."""
    bits = values.view(np.int64)
    return np.where(bits < 0, bits ^ np.int64(2**63 - 1), bits)


def dense_ranks(values: Ints) -> Ints:
    """Each value's place among the distinct ones, in ascending order."""
    order, ranks = sort_order([values]), np.empty(len(values), np.int64)
    ranks[order] = run_starts([gathered(values, order)]).cumsum() - 1
    return ranks


class Groups(NamedTuple):
    """Rows with equal keys share a label. Labels are numbered in order of first appearance."""

    labels: Ints
    firsts: Ints

    @property
    def all_distinct(self) -> bool:
        return len(self.firsts) == len(self.labels)


def group(keys: Sequence[NDArray[Any]], count: int, narrow: bool = False) -> Groups:
    """Group `count` rows by integer keys. With no key they are one group. `narrow` allows shorter labels."""
    if not keys or count <= 1:
        return Groups(np.zeros(count, np.int64), np.zeros(min(count, 1), np.int64))
    if any((key[1:] > key[:-1]).all() for key in keys):
        return Groups(np.arange(count), np.arange(count))
    extents = [range(int(key.min()), int(key.max()) + 1) for key in keys] if count > _FEW else []
    if extents and is_compact(math.prod(extent.stop - extent.start for extent in extents), count):
        return _group_by_table(keys, extents, narrow)
    order = sort_order(keys)
    opens = run_starts([gathered(key, order) for key in keys])
    later, is_first = np.flatnonzero(~opens), np.ones(count, np.bool_)
    is_first[order[later]] = False
    labels = is_first.cumsum() - 1
    # Before the n-th later row of the order stand n others, and the rest are the first rows of their runs.
    runs = later - np.arange(1, len(later) + 1)
    labels[order[later]] = labels[order[opens][runs]]
    return Groups(labels, np.flatnonzero(is_first))


def _group_by_table(keys: Sequence[NDArray[Any]], extents: Sequence[range], narrow: bool) -> Groups:
    """The table has a place for each combination of values: first for its first row, then for its label."""
    size = math.prod(map(len, extents))
    places = np.empty(len(keys[0]), np.min_scalar_type(-size) if narrow else np.int64)
    runtime.in_parts(
        lambda part: np.copyto(places[part], table_places([key[part] for key in keys], extents)), len(places)
    )
    table = np.full(size, len(places))
    for part in runtime.slices(len(places), runtime.PART):
        if table[places[part]].max() == len(places):
            np.minimum.at(table, places[part], np.arange(part.start, part.stop))
    firsts = np.sort(table[table < len(places)])
    table[places[firsts]] = np.arange(len(firsts))
    runtime.in_parts(lambda part: np.copyto(places[part], table.take(places[part])), len(places))
    return Groups(places, firsts)


def table_places(keys: Sequence[NDArray[Any]], extents: Sequence[range]) -> Ints:
    """Each row's place in a table that has one for each combination of values."""
    places: Ints = np.subtract(keys[0], extents[0].start, dtype=np.int64)
    for key, extent in zip(keys[1:], extents[1:], strict=True):
        if len(extent) > 1:
            places *= len(extent)
            places += np.subtract(key, extent.start, dtype=np.int64)
    return places


def run_starts(keys: Sequence[NDArray[Any]]) -> Mask:
    """True at each row that differs from the row before it."""
    opens = np.zeros(len(keys[0]), np.bool_)
    opens[:1] = True
    for key in keys:
        opens[1:] |= key[1:] != key[:-1]
    return opens


def rank_in_run(labels: Ints) -> Ints:
    """Each row's position, from 0, in its run of equal labels."""
    positions = np.arange(len(labels))
    return positions - np.maximum.accumulate(np.where(run_starts([labels]), positions, 0))


def offsets_of(counts: NDArray[Any]) -> Ints:
    """Where each of the lists with these lengths starts, and where the last one ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=offsets[1:])
    return offsets


def ranges(starts: Ints, counts: Ints) -> Ints:
    """The ranges `start:start + count`, one after another."""
    offsets = offsets_of(counts)
    positions: Ints = (starts - offsets[:-1]).repeat(counts)
    positions += np.arange(len(positions))
    return positions


def find(sorted_values: NDArray[Any], wanted: NDArray[Any]) -> Ints:
    """The position of each wanted value, or -1."""
    if not len(sorted_values):
        return np.full(len(wanted), -1)
    positions = np.minimum(np.searchsorted(sorted_values, wanted), len(sorted_values) - 1)
    return np.where(sorted_values[positions] == wanted, positions, -1)
