"""Cuts texts into words and n-grams, numbers the distinct ones, and replaces listed phrases.

Arrow can split and number, but takes several times as long, and as much more memory.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Bytes, Ints, Mask
from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.jit.simd import prefetch, word_at
from whirl.kernels.search.scores import first_at_least
from whirl.kernels.search.vectors import Lists, mixed

# By code point, as `str.split` has them. None is beyond U+3000, so none takes more than three bytes.
_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3001)])
_FOLDED_CASE = np.frombuffer(bytes(range(256)).lower(), np.uint8)
_SPACE = ord(" ")


@routine
def _space_bytes(data: Bytes, at: int, stop: int) -> int:
    """The length of the space that starts at this byte of UTF-8, or 0 if none does."""
    byte = np.int64(data[np.uint64(at)])
    if byte < 0xC0:
        return int(np.int64(_IS_SPACE[byte] & (byte < 0x80)))
    size, code = 2 if byte < 0xE0 else 3, byte & 0x1F
    for position in range(at + 1, min(at + size, stop)):
        code = code << 6 | data[position] & 0x3F
    return size if code < len(_IS_SPACE) and _IS_SPACE[code] else 0


@kernel
def _split(data: Bytes, offsets: Ints, present: Mask, letters: Bytes, ends: Ints, starts: Ints) -> None:
    length = count = 0
    for row in range(len(present)):
        at, stop = offsets[row], offsets[row + 1] if present[row] else 0
        is_open = False
        while at < stop:
            space = _space_bytes(data, at, stop)
            # Both are written whatever the byte is, and kept only if their position then moves on.
            letters[np.uint64(length)] = _FOLDED_CASE[data[np.uint64(at)]]
            ends[np.uint64(count + 1)] = length
            count += is_open & (space > 0)
            is_open = space == 0
            length += is_open
            at += space if space > 1 else 1
        ends[count + 1] = length
        count += is_open
        starts[row + 1] = count


def split_pieces(data: Bytes, offsets: Ints, present: Mask) -> tuple[Ints, Bytes, Ints]:
    """Where each present text's pieces start; and the pieces' bytes, with A to Z lowered, and offsets."""
    size, rows = int(offsets[-1] - offsets[0]), len(present)
    # Room for the worst case costs nothing until it is written.
    letters, ends = np.empty(size + 1, np.uint8), np.empty((size + rows) // 2 + 2, np.int64)
    starts = np.zeros(rows + 1, np.int64)
    ends[0] = 0
    _split(data, offsets, present, letters, ends, starts)
    return starts, letters, ends[: starts[-1] + 1]


@kernel
def _cut(data: Bytes, offsets: Ints, size: int, letters: Bytes, ends: Ints, starts: Ints) -> None:
    length = count = 0
    for word in range(len(starts) - 1):
        # The spaces round the word count as the bytes `first - 1` and `last`.
        first, last = offsets[word], offsets[word + 1]
        start, stop, held = first - 1, first - 1, 0
        while stop <= last:
            stop, held = _after_character(data, stop, first, last), held + 1
            if held == size or stop > last:
                for at in range(start, stop):
                    letters[np.uint64(length)] = data[np.uint64(at)] if first <= at < last else _SPACE
                    length += 1
                count += 1
                ends[np.uint64(count)] = length
                start, held = _after_character(data, start, first, last), held - 1
        starts[word + 1] = count


@routine
def _after_character(data: Bytes, at: int, first: int, last: int) -> int:
    at += 1
    while first < at < last and data[np.uint64(at)] & 0xC0 == 0x80:
        at += 1
    return at


def cut_grams(data: Bytes, offsets: Ints, size: int) -> tuple[Ints, Bytes, Ints]:
    """As `split_pieces`, for the n-grams of words padded with a space. A word too short for one is whole."""
    words = len(offsets) - 1
    padded = int(offsets[-1] - offsets[0]) + 2 * words
    letters, ends = np.empty(padded * size, np.uint8), np.empty(padded + 1, np.int64)
    starts = np.zeros(words + 1, np.int64)
    ends[0] = 0
    _cut(data, offsets, size, letters, ends, starts)
    return starts, letters, ends[: starts[-1] + 1]


_AHEAD = 16
_FIRST_SLOTS, _GROWTH = 2**12, 4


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


class Trie(NamedTuple):
    """State s reads the symbols `steps` lists for it, ascending. The one at place p leads to the state p + 1.

    `replacements` has a value for each state at which a phrase ends, and -1 for the others.
    """

    steps: Lists
    replacements: Ints


@kernel
def replace_phrases(rows: Lists, symbols: Ints, trie: Trie, replaced: Lists) -> None:
    """From the left, the longest phrase first. `symbols` has one for each word, or -1 if no phrase has it."""
    count = 0
    steps: NDArray[np.uint32] = trie.steps.values
    for row in range(len(rows.offsets) - 1):
        at, stop = rows.offsets[row], rows.offsets[row + 1]
        while at < stop:
            value, end, state = int(rows.values[at]), at + 1, 0
            for later in range(at, stop):
                symbol, last = symbols[rows.values[later]], trie.steps.offsets[state + 1]
                place = (
                    first_at_least(steps, trie.steps.offsets[state], last, symbol) if symbol >= 0 else last
                )
                if place == last or steps[place] != symbol:
                    break
                state = place + 1
                if trie.replacements[state] >= 0:
                    value, end = trie.replacements[state], later + 1
            replaced.values[count] = value
            count, at = count + 1, end
        replaced.offsets[row + 1] = count
