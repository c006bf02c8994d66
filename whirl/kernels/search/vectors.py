"""Kernels that turn lists of words into sorted term vectors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Ints, offsets_of
from whirl.kernels.jit.compiler import kernel, prepare, routine
from whirl.kernels.jit.simd import prefetch
from whirl.kernels.search.scores import Vectors, count_at, damped
from whirl.support import runtime

_SHORT = 192
_AHEAD = 16


class Lists(NamedTuple):
    """List i is `values[offsets[i]:offsets[i + 1]]`."""

    offsets: Ints
    values: NDArray[np.uint32]


@kernel
def _flatten(outer: Lists, inner: Lists, count: int, flat: Lists) -> None:
    """The first list goes after `count` values."""
    last = len(outer.values) - 1
    for row in range(len(outer.offsets) - 1):
        for at in range(outer.offsets[row], outer.offsets[row + 1]):
            prefetch(inner.offsets, int(outer.values[min(at + 2 * _AHEAD, last)]))
            prefetch(inner.values, inner.offsets[outer.values[min(at + _AHEAD, last)]])
            for value in inner.values[inner.offsets[outer.values[at]] : inner.offsets[outer.values[at] + 1]]:
                flat.values[count] = value
                count += 1
        flat.offsets[row + 1] = count


def flattened(outer: Lists, inner: Lists) -> Lists:
    """Each list of `outer`, with each value replaced by that list of `inner`."""
    run, parts = runtime.current(), runtime.shares(len(outer.offsets) - 1)
    lengths = np.diff(inner.offsets).astype(np.uint32)

    def size(part: slice) -> int:
        return int(lengths[outer.values[outer.offsets[part.start] : outer.offsets[part.stop]]].sum())

    def fill(number: int) -> None:
        edges = slice(parts[number].start, parts[number].stop + 1)
        source, target = (Lists(lists.offsets[edges], lists.values) for lists in (outer, flat))
        _flatten(source, inner, int(starts[number]), target)

    starts = offsets_of(np.array(list(run.map(size, parts))))
    flat = Lists(np.zeros(len(outer.offsets), np.int64), np.empty(starts[-1], np.uint32))
    prepare(_flatten, outer, inner, 0, flat)
    run.run(fill, range(len(parts)))
    return flat


@kernel
def count_rows(rows: Lists, words: Lists, last_row: Ints, frequencies: Ints, lengths: Ints) -> None:
    """Count the rows that hold each term, and each row's distinct terms. `last_row` starts at -1."""
    for row in range(len(lengths)):
        length = 0
        for word in rows.values[rows.offsets[row] : rows.offsets[row + 1]]:
            for term in words.values[words.offsets[word] : words.offsets[word + 1]]:
                is_new = last_row[term] != row
                last_row[term] = row
                frequencies[term] += is_new
                length += is_new
        lengths[row] = length


@routine
def _sort_distinct(values: NDArray[np.uint32], count: int, ordered: NDArray[np.uint32]) -> None:
    """A short list is sorted by counting smaller values, which has no branch and vectorises."""
    if count <= _SHORT:
        for position in range(count):
            value, rank = values[position], np.uint32(0)
            for other in range(count):
                rank = np.uint32(rank + (values[other] < value))
            ordered[rank] = value
        return
    for position in range(count):
        ordered[position] = values[position]
    gap = 1
    while gap < count // 3:
        gap = 3 * gap + 1
    while gap:  # Shell sort
        for position in range(gap, count):
            value = ordered[position]
            while position >= gap and ordered[position - gap] > value:
                ordered[position] = ordered[position - gap]
                position -= gap
            ordered[position] = value
        gap //= 3


@kernel
def fill_vectors(
    rows: Lists,
    words: Lists,
    first: int,
    last: int,
    tally: NDArray[np.uint32],
    distinct: NDArray[np.uint32],
    vectors: Vectors,
) -> bool:
    """Write the vectors of rows `first:last`, or stop at a count that does not fit. `tally` starts at 0."""
    for row in range(first, last):
        length = 0
        for word in rows.values[rows.offsets[row] : rows.offsets[row + 1]]:
            for term in words.values[words.offsets[word] : words.offsets[word + 1]]:
                distinct[length] = term
                length += tally[term] == 0
                tally[term] += 1
        start = vectors.offsets[row]
        _sort_distinct(distinct, length, vectors.terms[start:])
        norm = 0.0
        for position in range(start, start + length):
            term = vectors.terms[position]
            count = tally[term]
            if len(vectors.large_counts):
                vectors.large_counts[position] = count
            elif count < 256:
                vectors.small_counts[position] = count
            else:
                return False
            tally[term] = 0
            norm += vectors.idf[term] * vectors.idf[term] * (damped(count) * damped(count))
        vectors.norms[row] = norm
    return True


@routine
def mixed(state: np.uint64, value: np.uint64) -> np.uint64:
    """One step of a 64-bit hash."""
    state = (state ^ value) * np.uint64(0x9E3779B97F4A7C15)
    return state ^ (state >> np.uint64(29))


@routine
def term_word(vectors: Vectors, position: int) -> np.uint64:
    return np.uint64(vectors.terms[position]) << np.uint64(32) | np.uint64(count_at(vectors, position))


@routine
def _equal(vectors: Vectors, row: int, other: int) -> bool:
    start, other_start = vectors.offsets[row], vectors.offsets[other]
    length = vectors.offsets[row + 1] - start
    if vectors.norms[row] != vectors.norms[other] or length != vectors.offsets[other + 1] - other_start:
        return False
    step = 0
    while step < length and term_word(vectors, start + step) == term_word(vectors, other_start + step):
        step += 1
    return bool(step == length)


@kernel
def hash_rows(vectors: Vectors, first: int, hashes: NDArray[np.uint64]) -> None:
    for row in range(first, first + len(hashes)):
        state = mixed(np.uint64(1), np.uint64(vectors.norms[row] * 1e6))
        for position in range(vectors.offsets[row], vectors.offsets[row + 1]):
            state += mixed(np.uint64(2), term_word(vectors, position))
        hashes[row - first] = mixed(state, np.uint64(0))


@kernel
def find_twins(vectors: Vectors, hashes: NDArray[np.uint64], table: NDArray[np.uint32], twins: Ints) -> None:
    """For each row, the first row with the same vector. `table`, a power of two long, holds rows plus one."""
    mask = len(table) - 1
    for row in range(len(twins)):
        prefetch(table, np.int64(hashes[min(row + _AHEAD, len(twins) - 1)]) & mask)
        slot = np.int64(hashes[row]) & mask
        while table[slot] and not (
            hashes[table[slot] - 1] == hashes[row] and _equal(vectors, row, table[slot] - 1)
        ):
            slot = (slot + 1) & mask
        if not table[slot]:
            table[slot] = row + 1
        twins[row] = table[slot] - 1
