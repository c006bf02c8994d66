"""Compact vectors that bound a cosine from above in a few cache lines, before it is computed exactly."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints
from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.jit.simd import prefetch
from whirl.kernels.search.scores import Vectors, weight_at

UNIT = 2**15
TABLE_SIZE = 2**16
_SLOTS_PER_TERM = 64


class Sketches(NamedTuple):
    """Entry e has `words[starts[e]:starts[e + 1]]`: a weight, rounded up, above the low half of its term.

    A probe spreads its own weights over a table by the same low bits. Collisions only raise a bound.
    """

    starts: Ints
    words: NDArray[np.uint32]


NO_SKETCHES = Sketches(np.empty(0, np.int64), np.empty(0, np.uint32))


@routine
def fixed_point(weight: float) -> int:
    return int(weight * UNIT) + 1


@kernel
def fill_sketches(vectors: Vectors, rows: Ints, scales: Floats, sketches: Sketches) -> None:
    for entry in range(len(rows)):
        start = vectors.offsets[rows[entry]]
        scale = scales[entry] / math.sqrt(vectors.norms[rows[entry]])
        words = sketches.words[sketches.starts[entry] : sketches.starts[entry + 1]]
        for step in range(len(words)):
            weight = fixed_point(weight_at(vectors, start + step) * scale)
            words[step] = weight << 16 | vectors.terms[start + step] & (TABLE_SIZE - 1)


@routine
def spread(vectors: Vectors, row: int, table: NDArray[np.uint32]) -> int:
    """Write a probe into a table of zeros. It uses as little as it can, and returns that part's mask."""
    size = _SLOTS_PER_TERM
    while size < min(_SLOTS_PER_TERM * (vectors.offsets[row + 1] - vectors.offsets[row]), TABLE_SIZE):
        size *= 2
    scale = 1 / math.sqrt(vectors.norms[row])
    for position in range(vectors.offsets[row], vectors.offsets[row + 1]):
        table[vectors.terms[position] & (size - 1)] += fixed_point(weight_at(vectors, position) * scale)
    return size - 1


@routine
def wipe(vectors: Vectors, row: int, table: NDArray[np.uint32], mask: int) -> None:
    for term in vectors.terms[vectors.offsets[row] : vectors.offsets[row + 1]]:
        table[term & mask] = 0


@routine
def fetch_sketch(sketches: Sketches, entry: int) -> None:
    prefetch(sketches.words, sketches.starts[entry])
    prefetch(sketches.words, sketches.starts[entry] + 16)
    prefetch(sketches.words, sketches.starts[entry + 1] - 1)


@routine
def sketch_product(sketches: Sketches, entry: int, table: NDArray[np.uint32], mask: int) -> float:
    total = np.uint64(0)
    for position in range(sketches.starts[entry], sketches.starts[entry + 1]):
        word = sketches.words[np.uint64(position)]
        total += np.uint64(table[word & np.uint32(mask)]) * np.uint64(word >> np.uint32(16))
    return float(total / UNIT**2)
