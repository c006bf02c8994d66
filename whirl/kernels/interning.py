"""Numbers the distinct words of a column. Fetching ahead makes this several times faster than Arrow's own."""

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Ints
from whirl.kernels.compiler import kernel, routine
from whirl.kernels.simd import prefetch, word_at
from whirl.kernels.vectors import mixed

_AHEAD = 16
_FIRST_SLOTS, _GROWTH = 2**12, 4

Bytes = NDArray[np.uint8]


@routine
def _word(data: Bytes, start: int, end: int) -> np.uint64:
    """Up to eight bytes of `data[start:end]`."""
    if start + 8 <= len(data):
        return word_at(data, start) & ~np.uint64(0) >> np.uint64(8 * max(start + 8 - end, 0))
    word = np.uint64(0)
    for position in range(start, end):
        word |= np.uint64(data[position]) << np.uint64(8 * (position - start))
    return word


@routine
def _hash(data: Bytes, start: int, end: int) -> np.uint64:
    state = mixed(np.uint64(0), np.uint64(end - start + 1))
    for position in range(start, end, 8):
        state = mixed(state, _word(data, position, end))
    return mixed(state, np.uint64(0))


@routine
def _equal(data: Bytes, offsets: Ints, one: int, other: int) -> bool:
    start, end, shift = offsets[one], offsets[one + 1], offsets[other] - offsets[one]
    if offsets[other + 1] != end + shift:
        return False
    while start < end and _word(data, start, end) == _word(data, start + shift, end + shift):
        start += 8
    return bool(start >= end)


@kernel
def _number(
    data: Bytes,
    offsets: Ints,
    table: NDArray[np.uint64],
    hashes: NDArray[np.uint64],
    numbers: NDArray[np.uint32],
    firsts: Ints,
) -> int:
    """Return how many pieces are distinct, or -1 once the table is half full.

    A slot holds the upper half of a hash above a number plus one. `hashes` is a ring of those yet to come.
    """
    count, mask, half = 0, len(table) - 1, np.uint64(32)
    for piece in range(-_AHEAD, len(numbers)):
        state = hashes[piece % _AHEAD]
        if piece + _AHEAD < len(numbers):
            hashes[piece % _AHEAD] = _hash(data, offsets[piece + _AHEAD], offsets[piece + _AHEAD + 1])
            prefetch(table, np.int64(hashes[piece % _AHEAD]) & mask)
        if piece < 0:
            continue
        slot = np.int64(state) & mask
        while table[slot] and not (
            table[slot] >> half == state >> half
            and _equal(data, offsets, piece, firsts[np.uint32(table[slot]) - 1])
        ):
            slot = (slot + 1) & mask
        if not table[slot]:
            if 2 * count > mask:
                return -1
            firsts[count] = piece
            count += 1
            table[slot] = state >> half << half | np.uint64(count)
        numbers[piece] = np.uint32(table[slot]) - 1
    return count


def number_pieces(data: Bytes, offsets: Ints, expected: int) -> tuple[NDArray[np.uint32], Ints]:
    """Each piece's number, and the first piece with each number. About `expected` of them are distinct."""
    numbers = np.empty(len(offsets) - 1, np.uint32)
    slots = max(_FIRST_SLOTS, 1 << (2 * expected).bit_length())
    while True:
        table, firsts = np.zeros(slots, np.uint64), np.empty(slots // 2 + 1, np.int64)
        count = _number(data, offsets, table, np.zeros(_AHEAD, np.uint64), numbers, firsts)
        if count >= 0:
            return numbers, firsts[:count]
        slots *= _GROWTH


@kernel
def hash_pieces(data: Bytes, offsets: Ints, hashes: NDArray[np.uint64]) -> None:
    for piece in range(len(hashes)):
        hashes[piece] = _hash(data, offsets[piece], offsets[piece + 1])
