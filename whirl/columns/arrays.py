"""Sorting, grouping and ragged ranges over NumPy arrays of integers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

_FEW = 512


def sort_order(keys: Sequence[NDArray[Any]]) -> Ints:
    """The stable order of rows by integer keys, the first key being the most significant.

    Sorting plain words is many times faster than `argsort`, so each pass packs as many key bits as
    fit above the row's position, least significant bits first.
    """
    count = len(keys[0])
    if count <= _FEW:
        return np.lexsort(keys[::-1])
    position_bits = (count - 1).bit_length()
    order: Ints | None = None
    for digits in _packed_digits(keys, 64 - position_bits):
        words = digits if order is None else digits[order]
        words <<= np.uint64(position_bits)
        words |= np.arange(count, dtype=np.uint64)
        words.sort()
        words &= np.uint64((1 << position_bits) - 1)
        order = words.view(np.int64) if order is None else order[words.view(np.int64)]
    return np.arange(count) if order is None else order


def _packed_digits(keys: Sequence[NDArray[Any]], room: int) -> list[NDArray[np.uint64]]:
    digits: list[NDArray[np.uint64]] = []
    used = room
    for key in reversed(keys):
        least = int(key.min())
        bits = (int(key.max()) - least).bit_length()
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


def is_sorted(keys: Sequence[Ints]) -> bool:
    return bool(precedes([key[:-1] for key in keys], [key[1:] for key in keys]).all())


def best_first(scores: Floats) -> Ints:
    """A sort key for non-negative floats of nine significant digits: the greatest sorts first."""
    return -(scores.view(np.int64) >> 21)


def ordinals(values: Floats) -> Ints:
    """Integers in the same order as these floats."""
    bits = values.view(np.int64)
    return np.where(bits < 0, bits ^ np.int64(2**63 - 1), bits)


def dense_ranks(values: Ints) -> Ints:
    """Each value's place among the distinct ones, in ascending order."""
    order, ranks = sort_order([values]), np.empty(len(values), np.int64)
    ranks[order] = run_starts([values[order]]).cumsum() - 1
    return ranks


class Groups(NamedTuple):
    """Rows with equal keys share a label. Labels are numbered in order of first appearance."""

    labels: Ints
    firsts: Ints

    @property
    def all_distinct(self) -> bool:
        return len(self.firsts) == len(self.labels)


def group(keys: Sequence[NDArray[Any]], count: int) -> Groups:
    """Group `count` rows by integer keys. With no key they are one group."""
    if not keys or count <= 1:
        return Groups(np.zeros(count, np.int64), np.zeros(min(count, 1), np.int64))
    if any((key[1:] > key[:-1]).all() for key in keys):
        return Groups(np.arange(count), np.arange(count))
    order = sort_order(keys)
    opens = run_starts([key[order] for key in keys])
    firsts = order[opens]
    is_first = np.zeros(count, np.bool_)
    is_first[firsts] = True
    labels = np.empty(count, np.int64)
    labels[order] = (np.cumsum(is_first) - 1)[firsts][np.cumsum(opens) - 1]
    return Groups(labels, np.flatnonzero(is_first))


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
