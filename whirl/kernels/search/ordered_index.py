"""The index of the `ordered` strategy, and the kernels that fill it.

A *packed row* has in one cache line all that scoring and taking a short text needs. The rest of the index has
it in nine.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints, Singles
from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.jit.simd import DROPPED_BITS, PACKED_TERMS, TILE, WIDE_LANES, holds, prefetch
from whirl.kernels.search.scores import SLACK, Vectors, count_at, damped, weight_at
from whirl.kernels.search.top_k import Entries, Marks
from whirl.kernels.search.vectors import mixed, term_word

# A posting tells what its row can score from this term on. `signature` has a bit for each later term. A
# shared term adds the probe's weight times the term's IDF, times `scale`, which is the entry's prior over its
# norm. Repeats of terms in the row add `excess` to the sum of squared IDFs. Both are narrow numbers.
POSTING = np.dtype([("signature", "u8"), ("entry", "u4"), ("scale", "u2"), ("excess", "u2")], align=True)
Postings = NDArray[Any]

# Lists are sorted by bytes of a word: two of a narrow number, above two of a hash that keeps runs together.
_HASH_SHIFT, _REACH_SHIFT = 32, 48
_SHORT_LIST = 48
_TINY = 1e-37
_AHEAD, _TERMS_AHEAD, _RARE_TERMS = 2, 256, 8


class OrderedIndex(NamedTuple):
    """Term t's postings are `postings[starts[t]:starts[t + 1]]`: by key, then by reach, descending.

    A posting's *reach* is the norm of its row from this term on, times the prior. `reaches` has that of the
    first posting in each tile. A *run* is a stretch of postings whose rows agree from this term on, and so
    score alike; `runs` counts each posting and those after it in its run, or is empty where few rows tie.
    A *wide signature* is a cache line with a bit for each term of a row. `wide` has each entry's, or is empty
    where rows are so short that scoring one costs no more than bounding it.
    """

    starts: Ints
    postings: Postings
    reaches: Singles
    runs: NDArray[np.uint32]
    wide: NDArray[np.uint32]


class Drafts(NamedTuple):
    """Until a list is sorted, its postings are in entry order, and have their reach in place of the scale.

    `scales` has each entry's, and `hashes` tell each posting's run.
    """

    scales: NDArray[np.uint16]
    hashes: NDArray[np.uint64]


@routine
def wide_bit(term: int) -> np.uint32:
    """Its bit in the word `term % WIDE_LANES` of a wide signature."""
    return np.uint32(1 << (term // WIDE_LANES & 31))


@routine
def signature_bit(term: int) -> np.uint64:
    return np.uint64(1) << np.uint64(term & 63)


@routine
def _narrowed(value: float) -> np.uint16:
    """The leading bits of a float32, without its sign, rounded up. They rise with the value."""
    return np.uint16((np.float32(value).view(np.uint32) + (1 << DROPPED_BITS) - 1) >> DROPPED_BITS)


@routine
def widened(narrow: np.uint16) -> np.float32:
    return np.uint32(narrow << DROPPED_BITS).view(np.float32)


@routine
def run_at(index: OrderedIndex, position: int) -> int:
    return int(np.int64(index.runs[np.uint64(position)])) if len(index.runs) else 1


@kernel
def count_postings(vectors: Vectors, rows: Ints, threshold: float, counts: Ints) -> None:
    """Count each term's postings from which a similarity of `threshold` can be reached."""
    for row in rows:
        onwards, least = 0.0, threshold * threshold * vectors.norms[row] * SLACK
        for position in range(vectors.offsets[row + 1] - 1, vectors.offsets[row] - 1, -1):
            if threshold:
                onwards += weight_at(vectors, position) ** 2
            counts[vectors.terms[np.uint64(position)]] += onwards >= least


@kernel
def draft_postings(
    vectors: Vectors,
    entries: Entries,
    first: int,
    last: int,
    threshold: float,
    cursors: Ints,
    drafts: Drafts,
    index: OrderedIndex,
) -> None:
    """Write the postings that `count_postings` counted, each at its term's cursor."""
    for entry in range(first, last):
        near = entries.rows[min(entry + _AHEAD, last - 1)]
        far = entries.rows[min(entry + 2 * _AHEAD, last - 1)]
        prefetch(vectors.terms, vectors.offsets[far] + _TERMS_AHEAD)
        for term in vectors.terms[vectors.offsets[far] : vectors.offsets[far + 1]][:_RARE_TERMS]:
            prefetch(cursors, int(term))
            prefetch(vectors.idf, int(term))
        for term in vectors.terms[vectors.offsets[near] : vectors.offsets[near + 1]]:
            prefetch(index.postings, cursors[term])
        row, prior = entries.rows[entry], entries.priors[entry]
        norm = vectors.norms[row]
        scale, least = prior / math.sqrt(norm), threshold * threshold * norm * SLACK
        drafts.scales[entry] = _narrowed(max(scale, _TINY))
        state = mixed(
            np.float64(norm).view(np.uint64), mixed(np.float64(prior).view(np.uint64), np.uint64(1))
        )
        onwards, excess, signature, line = 0.0, 0.0, np.uint64(0), np.uint64(entry * WIDE_LANES)
        for position in range(vectors.offsets[row + 1] - 1, vectors.offsets[row] - 1, -1):
            term, weight = vectors.terms[np.uint64(position)], weight_at(vectors, position)
            onwards += weight**2
            excess += (weight - vectors.idf[term]) * vectors.idf[term]
            if len(index.wide):
                index.wide[line + np.uint64(term % WIDE_LANES)] |= wide_bit(term)
            if len(index.runs):
                state = mixed(state, term_word(vectors, position))
            if onwards >= least:
                cursor = np.uint64(cursors[term])
                posting = index.postings[cursor]
                posting["signature"], posting["entry"] = signature, entry
                posting["scale"] = _narrowed(max(math.sqrt(onwards) * scale, _TINY))
                posting["excess"] = _narrowed(excess)
                if len(index.runs):
                    drafts.hashes[cursor] = state
                cursors[term] += 1
            signature |= signature_bit(term)


class Sorting(NamedTuple):
    """Room for one list: a copy of it, and twice a word for each posting, whose lower half is its place."""

    postings: Postings
    words: NDArray[np.uint64]
    spare: NDArray[np.uint64]
    places: Ints


@routine
def _sort_by_byte(words: NDArray[np.uint64], shift: int, places: Ints, ordered: NDArray[np.uint64]) -> None:
    places[:] = 0
    for word in words:
        places[np.uint8(word >> np.uint64(shift))] += 1
    total = 0
    for value in range(len(places)):
        places[value], total = total, total + places[value]
    for word in words:
        byte = np.uint8(word >> np.uint64(shift))
        ordered[np.uint64(places[byte])] = word
        places[byte] += 1


@routine
def _sort_words(room: Sorting, count: int, lowest: int) -> None:
    """Below the bit `lowest`, they are in order already."""
    words, spare = room.words[:count], room.spare[:count]
    if count > _SHORT_LIST:
        for shift in range(lowest, 64, 16):
            _sort_by_byte(words, shift, room.places, spare)
            _sort_by_byte(spare, shift + 8, room.places, words)
        return
    for place in range(1, count):
        word = words[place]
        while place and words[place - 1] > word:
            words[place] = words[place - 1]
            place -= 1
        words[place] = word


@routine
def _sort_stretch(index: OrderedIndex, drafts: Drafts, start: int, stop: int, room: Sorting) -> None:
    for position in range(start, stop):
        prefetch(drafts.scales, int(index.postings[np.uint64(min(position + 2 * TILE, stop - 1))]["entry"]))
        place, draft = np.uint64(position - start), index.postings[np.uint64(position)]
        room.words[place] = ~np.uint64(draft["scale"]) << np.uint64(_REACH_SHIFT) | place
        if len(index.runs):
            room.words[place] |= np.uint64(np.uint16(drafts.hashes[position])) << np.uint64(_HASH_SHIFT)
        room.postings[place] = draft
        room.postings[place]["scale"] = drafts.scales[draft["entry"]]
    _sort_words(room, stop - start, _HASH_SHIFT if len(index.runs) else _REACH_SHIFT)
    following, run = np.uint64(0), 0
    for position in range(stop - 1, start - 1, -1):
        word = room.words[np.uint64(position - start)]
        index.postings[np.uint64(position)] = room.postings[np.uint32(word)]
        if position % TILE == 0:
            index.reaches[position // TILE] = widened(np.uint16(~word >> np.uint64(_REACH_SHIFT)))
        if len(index.runs):
            state = drafts.hashes[start + np.uint32(word)]
            run = run + 1 if state == following else 1
            following, index.runs[position] = state, run


@kernel
def sort_postings(index: OrderedIndex, drafts: Drafts, edges: Ints, keys: Ints, room: Sorting) -> None:
    """Finish the lists between these edges. `keys` has each entry's, or is empty if they are all the same."""
    postings = index.postings
    for term in range(len(edges) - 1):
        start = edges[term]
        while start < edges[term + 1]:
            stop = start + 1 if len(keys) else edges[term + 1]
            while stop < edges[term + 1] and keys[postings[stop]["entry"]] == keys[postings[start]["entry"]]:
                stop += 1
            _sort_stretch(index, drafts, start, stop, room)
            start = stop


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
