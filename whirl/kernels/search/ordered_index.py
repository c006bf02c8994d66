"""The index of the `ordered` strategy, and the kernels that fill it.

A *packed row* has in one cache line all that scoring and taking a short text needs. The rest of the index has
it in nine.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints
from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.jit.simd import PACKED_TERMS, holds, prefetch
from whirl.kernels.search.scores import SLACK, Vectors, count_at, damped, weight_at
from whirl.kernels.search.sketches import Sketches
from whirl.kernels.search.top_k import Entries, Marks
from whirl.kernels.search.vectors import mixed, term_word

# `weight` is the term's, and `rest` the norm of the row's later terms, both times the entry's prior.
# `signature` has a bit for each later term. A *run* is a stretch of postings whose rows agree from
# this term on, and so score alike; `run` counts this posting and those after it in its run.
POSTING = np.dtype(
    [("entry", "u4"), ("run", "u4"), ("weight", "f4"), ("rest", "f4"), ("signature", "u8")], align=True
)
Postings = NDArray[Any]

# Lists are sorted on the leading bits of a norm, then on a hash that keeps runs together.
_NORM_BITS, _HASH_BITS = 10, 10
ORDER_SLACK = math.exp(-1.01 / 2**_NORM_BITS)
_ONE, _FRACTION_BITS = int(np.float64(1).view(np.int64)), 52
_TINY = 1e-37
_ENTRIES_AHEAD = 8


class OrderedIndex(NamedTuple):
    """Term t's postings are `postings[starts[t]:starts[t + 1]]`: by key, then by norm, descending.

    `sketches` is empty where rows are so short that scoring one costs no more than bounding it.
    """

    starts: Ints
    postings: Postings
    sketches: Sketches


class Drafts(NamedTuple):
    """Each list's postings in entry order. `run` holds a posting's rank, and `hashes` tell its run."""

    postings: Postings
    hashes: NDArray[np.uint64]


@routine
def signature_bit(term: int) -> np.uint64:
    return np.uint64(1) << np.uint64(term & 63)


@routine
def _rank(norm: float, state: np.uint64) -> int:
    """The bits of a positive float rise with it."""
    step = (_ONE - np.float64(min(max(norm, _TINY), 1.0)).view(np.int64)) >> (_FRACTION_BITS - _NORM_BITS)
    return int(step << _HASH_BITS | np.int64(state >> np.uint64(64 - _HASH_BITS)))


@kernel
def draft_postings(
    vectors: Vectors, entries: Entries, first: int, last: int, threshold: float, cursors: Ints, drafts: Drafts
) -> None:
    """Write the postings from which a similarity of `threshold` can be reached, each at its term's cursor.

    With no room for drafts, the cursors only count them.
    """
    for entry in range(first, last):
        ahead = entries.rows[min(entry + _ENTRIES_AHEAD, last - 1)]
        prefetch(cursors, vectors.terms[vectors.offsets[ahead]])
        prefetch(vectors.idf, vectors.terms[vectors.offsets[ahead]])
        row, prior = entries.rows[entry], entries.priors[entry]
        norm = vectors.norms[row]
        scale = prior / math.sqrt(norm)
        state = mixed(
            np.float64(norm).view(np.uint64), mixed(np.float64(prior).view(np.uint64), np.uint64(1))
        )
        later, signature = 0.0, np.uint64(0)
        for position in range(vectors.offsets[row + 1] - 1, vectors.offsets[row] - 1, -1):
            term, weight = vectors.terms[position], weight_at(vectors, position)
            onwards = later + weight * weight
            state = mixed(state, term_word(vectors, position))
            is_kept = onwards >= threshold * threshold * norm * SLACK
            if is_kept and len(drafts.postings):
                posting = drafts.postings[cursors[term]]
                posting["entry"] = entry
                posting["run"] = _rank(math.sqrt(onwards) * scale, state)
                posting["weight"] = max(weight * scale, _TINY)
                posting["rest"] = max(math.sqrt(later) * scale, _TINY)
                posting["signature"] = signature
                drafts.hashes[cursors[term]] = state
            cursors[term] += is_kept
            later = onwards
            signature |= signature_bit(term)


@kernel
def place_postings(drafts: Drafts, order: Ints, postings: Postings) -> None:
    """Copy the drafts in sorted order, and measure their runs."""
    following, run = np.uint64(0), 0
    for position in range(len(order) - 1, -1, -1):
        state = drafts.hashes[order[position]]
        run = run + 1 if state == following else 1
        following = state
        postings[position] = drafts.postings[order[position]]
        postings[position]["run"] = run


# `item` and `mark` are those of the first of the entry's `items`. A row is blank, with a norm of 0, if the
# text has too many terms, or one of them twice.
PACKED_ROW = np.dtype(
    [
        ("terms", "u4", PACKED_TERMS),
        ("norm", "f8"),
        ("prior", "f8"),
        ("item", "u4"),
        ("items", "u4"),
        ("mark", "i8"),
    ]
)
NOT_PACKED = np.empty(0, PACKED_ROW)
# Each of a probe's terms is looked for in a packed row, so a long probe does better with the vectors.
LONGEST_PROBE = 32

PackedRows = NDArray[Any]


@kernel
def pack_rows(
    vectors: Vectors, entries: Entries, marks: Marks, first: int, last: int, packed: PackedRows
) -> None:
    for entry in range(first, last):
        line, row, place = packed[entry], entries.rows[entry], entries.starts[entry]
        start, end = vectors.offsets[row], vectors.offsets[row + 1]
        fits = end - start <= PACKED_TERMS
        for slot in range(PACKED_TERMS):
            position = min(start + slot, end - 1)
            line["terms"][slot] = vectors.terms[position]
            fits &= count_at(vectors, position) == 1
        line["norm"] = vectors.norms[row] if fits else 0.0
        line["prior"], line["item"] = entries.priors[entry], entries.items[place]
        line["items"] = entries.starts[entry + 1] - place
        line["mark"] = marks.values[place] if len(marks.values) else 0


@routine
def addend_at(queries: Vectors, position: int) -> float:
    """What `dot` adds for this term of a probe, if the other text has it once."""
    idf = queries.idf[queries.terms[position]]
    return float(idf * idf * damped(count_at(queries, position)))


@routine
def packed_product(
    packed: PackedRows, entry: int, terms: NDArray[np.uint32], addends: Floats, first: int
) -> tuple[float, bool]:
    """`dot` from a probe's term `first` on, to the last bit, and whether an earlier term is shared."""
    product, shares_earlier = 0.0, False
    for step in range(first):
        shares_earlier |= holds(packed, entry, terms[np.uint64(step)])
    for step in range(first, len(terms)):
        product += addends[np.uint64(step)] * holds(packed, entry, terms[np.uint64(step)])
    return product, shares_earlier
