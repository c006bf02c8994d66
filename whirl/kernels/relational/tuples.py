"""A set of scored tuples of integers, kept in order of arrival under a hash table."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints
from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.jit.simd import prefetch
from whirl.kernels.search.vectors import mixed

_AHEAD = 16


class Tuples(NamedTuple):
    """`slots` holds row numbers, or -1. Its length is a power of two, and twice the room for rows.

    A row was last derived in the round `visits[row]`, and got its score in `rounds[row]`.
    """

    values: Ints
    scores: Floats
    rounds: NDArray[np.int32]
    visits: NDArray[np.int32]
    slots: NDArray[Any]


@routine
def _home(known: Tuples, values: Ints, row: int) -> int:
    state = np.uint64(0)
    for column in range(values.shape[1]):
        state = mixed(state, np.uint64(values[row, column]))
    return int(np.int64(mixed(state, np.uint64(0)) >> np.uint64(1)) & (len(known.slots) - 1))


@routine
def _slot(known: Tuples, values: Ints, row: int) -> int:
    """Where this tuple is, or else belongs."""
    prefetch(known.slots, _home(known, values, min(row + _AHEAD, len(values) - 1)))
    slot = _home(known, values, row)
    while known.slots[slot] >= 0:
        is_same = True
        for column in range(values.shape[1]):
            is_same &= known.values[known.slots[slot], column] == values[row, column]
        if is_same:
            break
        slot = (slot + 1) & (len(known.slots) - 1)
    return slot


@kernel
def fill_slots(known: Tuples, count: int) -> None:
    for row in range(count):
        known.slots[_slot(known, known.values, row)] = row


@kernel
def absorb(known: Tuples, count: int, values: Ints, scores: Floats, now: int, rows: Ints) -> tuple[int, int]:
    """Takes in tuples of the round `now` until a new one finds no room. Returns how many, and the new count.

    `rows` gets the row of each that is the first of its kind in this round, and -1 for the others.
    """
    for place in range(len(scores)):
        soon = np.int64(known.slots[_home(known, values, min(place + _AHEAD // 2, len(values) - 1))])
        prefetch(known.values, soon * values.shape[1])
        prefetch(known.scores, soon)
        prefetch(known.visits, soon)
        slot = _slot(known, values, place)
        if known.slots[slot] < 0:
            if count == len(known.scores):
                return place, count
            for column in range(values.shape[1]):
                known.values[count, column] = values[place, column]
            known.slots[slot], known.scores[count], known.visits[count] = count, 0.0, -1
            count += 1
        row = known.slots[slot]
        rows[place] = -1 if known.visits[row] == now else row
        known.visits[row] = now
        if scores[place] > known.scores[row]:
            known.scores[row], known.rounds[row] = scores[place], now
    return len(scores), count
