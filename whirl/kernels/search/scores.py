"""The one definition of a pair's score. Search strategies only nominate pairs for it."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints, all_ones
from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.jit.simd import prefetch
from whirl.support import runtime

# Bounds are compared with this much relative slack, which covers their float32 arithmetic.
SLACK = 1 - 1e-6
ALMOST_ONE = 0.999999999

# Not 0.5: products of short decimals land exactly on halves, where the order of multiplication
# would decide the direction.
_HALF = 0.4999713
_DAMPED = 1 + np.log(np.maximum(np.arange(64), 1))
_LOPSIDED = 16


class Vectors(NamedTuple):
    """Sparse term vectors. Row r holds `terms[offsets[r]:offsets[r + 1]]`, ascending.

    Terms are numbered from rare to frequent. A term weighs `damped(count) * idf[term]`. `norms`
    holds squared lengths, and includes the terms that the other side cannot have, which are not stored.
    The counts are bytes where all fit in one, as in names; the other of their two arrays is empty.
    """

    offsets: Ints
    terms: NDArray[np.uint32]
    small_counts: NDArray[np.uint8]
    large_counts: NDArray[np.uint32]
    norms: Floats
    idf: Floats

    @classmethod
    def of(
        cls, offsets: Ints, terms: NDArray[np.uint32], counts: NDArray[Any], norms: Floats, idf: Floats
    ) -> "Vectors":
        """The type of `counts` decides which of the two they are."""
        if counts.dtype == np.uint8:
            return cls(offsets, terms, counts, np.empty(0, np.uint32), norms, idf)
        return cls(offsets, terms, np.empty(0, np.uint8), counts, norms, idf)

    @property
    def counts(self) -> NDArray[Any]:
        return self.large_counts if len(self.large_counts) else self.small_counts

    def weights(self, part: slice = slice(None)) -> Floats:
        weights: Floats = (1 + np.log(self.counts[part], dtype=np.float64)) * self.idf[self.terms[part]]
        return weights


@routine
def count_at(vectors: Vectors, position: int) -> int:
    at = np.uint64(position)
    return int(vectors.large_counts[at] if len(vectors.large_counts) else vectors.small_counts[at])


@routine
def damped(count: int) -> float:
    return float(_DAMPED[count]) if count < len(_DAMPED) else 1 + math.log(count)


@routine
def weight_at(vectors: Vectors, position: int) -> float:
    return float(damped(count_at(vectors, position)) * vectors.idf[vectors.terms[position]])


@routine
def fetch_row(vectors: Vectors, row: int) -> None:
    """Three cache lines of each array hold most names whole."""
    first, last = vectors.offsets[row], vectors.offsets[row + 1] - 1
    for position in (first, (first + last) >> 1, last):
        prefetch(vectors.terms, position)
        if len(vectors.large_counts):
            prefetch(vectors.large_counts, position)
        else:
            prefetch(vectors.small_counts, position)


@routine
def rounded(score: float) -> float:
    """Nine significant digits, so that scores which are equal on paper tie here too."""
    scale = 1e9
    while score * scale < 1e8 and scale < 1e300:
        scale *= 10
    return float(np.floor(score * scale + _HALF) / scale)


@routine
def first_at_least(values: NDArray[np.integer], start: int, end: int, wanted: int) -> int:
    while start < end:
        middle = (start + end) >> 1
        if values[middle] < wanted:
            start = middle + 1
        else:
            end = middle
    return start


@routine
def dot(left: Vectors, i: int, left_end: int, right: Vectors, j: int, right_end: int) -> float:
    """The product of two stretches of terms, summed in term order, the same with sides swapped."""
    total = 0.0
    leap_left = left_end - i > _LOPSIDED * (right_end - j)
    leap_right = right_end - j > _LOPSIDED * (left_end - i)
    while i < left_end and j < right_end:
        mine, theirs = left.terms[np.uint64(i)], right.terms[np.uint64(j)]
        if mine == theirs:
            idf = left.idf[mine]
            total += idf * idf * (damped(count_at(left, i)) * damped(count_at(right, j)))
        elif leap_left and mine < theirs:
            i = first_at_least(left.terms, i, left_end, theirs)
            continue
        elif leap_right and theirs < mine:
            j = first_at_least(right.terms, j, right_end, mine)
            continue
        i += mine <= theirs
        j += theirs <= mine
    return total


@routine
def share_a_term(one: NDArray[np.uint32], other: NDArray[np.uint32]) -> bool:
    """From the end, so that asking it of ever longer beginnings of two texts is not quadratic."""
    short, long = (one, other) if len(one) < len(other) else (other, one)
    for position in range(len(short) - 1, -1, -1):
        place = first_at_least(long, 0, len(long), short[position])
        if place < len(long) and long[place] == short[position]:
            return True
    return False


@routine
def cosine_of(product: float, left_norm: float, right_norm: float) -> float:
    """Only texts with the same terms score 1, however little the others weigh."""
    if product == 0:
        return 0.0
    exact = product / math.sqrt(left_norm * right_norm)
    return 1.0 if exact >= 1 - 1e-13 else min(rounded(exact), ALMOST_ONE)


@routine
def cosine(left: Vectors, row: int, right: Vectors, other: int) -> float:
    product = dot(
        left, left.offsets[row], left.offsets[row + 1], right, right.offsets[other], right.offsets[other + 1]
    )
    return cosine_of(product, left.norms[row], right.norms[other])


@kernel
def score_pairs(left: Vectors, rows: Ints, right: Vectors, others: Ints, scores: Floats) -> None:
    last = len(rows) - 1
    for pair in range(len(rows)):
        later = others[min(pair + 16, last)]
        prefetch(right.offsets, later)
        prefetch(right.norms, later)
        fetch_row(right, others[min(pair + 8, last)])
        scores[pair] = cosine(left, rows[pair], right, others[pair])


def round_scores(scores: Floats) -> Floats:
    """`rounded` for each, in NumPy, so that a query with no similarity needs no Numba."""
    if all_ones(scores):
        return np.ones(len(scores))
    results = np.empty(len(scores))

    def fill(part: slice) -> None:
        own = np.fmax(scores[part], 0.0)
        scales, small = np.full(len(own), 1e9), np.flatnonzero((own * 1e9 < 1e8) & (own > 0))
        while len(small):
            scales[small] = scale = scales[small[0]] * 10
            small = small[(own[small] * scale < 1e8) & (scale < 1e300)]
        np.divide(np.floor(own * scales + _HALF), scales, results[part])

    runtime.in_parts(fill, len(scores))
    return results


@kernel
def rescore(probe: Vectors, vectors: Vectors, rows: Ints, scores: Floats) -> None:
    """The probe has one text, and the weights."""
    for place in range(len(rows)):
        start, end = vectors.offsets[rows[place]], vectors.offsets[rows[place] + 1]
        product, norm = dot(probe, 0, len(probe.terms), vectors, start, end), 0.0
        for position in range(start, end if product else start):
            idf, repeats = probe.idf[vectors.terms[position]], damped(count_at(vectors, position))
            norm += idf * idf * (repeats * repeats)
        scores[place] = cosine_of(product, probe.norms[0], norm)
