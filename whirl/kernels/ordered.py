"""The `ordered` strategy: posting lists sorted by how much their rows can still score.

A probe walks its terms from the rarest. A row is scored on the list of the first term that the two
share, so only the terms from there on count, and Cauchy-Schwarz bounds them.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.arrays import Floats, Ints
from whirl.kernels.compiler import kernel, routine
from whirl.kernels.scores import SLACK, Vectors, cosine_of, dot, first_at_least, weight_at
from whirl.kernels.selection import (
    PAIRS_SCORED,
    POSTINGS_READ,
    Entries,
    Heaps,
    Marks,
    Probes,
    admits,
    bar,
    offer,
    sort_heap,
    value_of,
)
from whirl.kernels.simd import lowest_bit
from whirl.kernels.vectors import mixed, term_word

# `weight` is the term's, and `rest` the norm of the row's later terms, both times the entry's prior.
# `signature` has a bit for each later term. A *run* is a stretch of postings whose rows agree from
# this term on, and so score alike; `run` counts this posting and those after it in its run.
POSTING = np.dtype(
    [("entry", "u4"), ("run", "u4"), ("weight", "f4"), ("rest", "f4"), ("signature", "u8")], align=True
)

# Lists are sorted on the leading bits of a norm, then on a hash that keeps runs together.
_NORM_STEPS, _HASH_BITS = 1024, 10
_ORDER_SLACK = math.exp(-1.01 / _NORM_STEPS)
_TINY = 1e-37


class OrderedIndex(NamedTuple):
    """Term t's postings are `postings[starts[t]:starts[t + 1]]`: by key, then by norm, descending."""

    starts: Ints
    postings: NDArray[Any]


class Drafts(NamedTuple):
    """Postings in entry order, with what sorting them needs."""

    postings: NDArray[Any]
    terms: NDArray[np.uint32]
    ranks: NDArray[np.uint32]
    hashes: NDArray[np.uint64]


@routine
def _bit(term: int) -> np.uint64:
    return np.uint64(1) << np.uint64(term & 63)


@kernel
def draft_postings(vectors: Vectors, entries: Entries, least: float, drafts: Drafts) -> int:
    """Write the postings from which a similarity of `least` can be reached; return their number."""
    count = 0
    for entry in range(len(entries.rows)):
        row, prior = entries.rows[entry], entries.priors[entry]
        norm = vectors.norms[row]
        scale = prior / math.sqrt(norm)
        state = mixed(
            np.float64(norm).view(np.uint64), mixed(np.float64(prior).view(np.uint64), np.uint64(1))
        )
        later, signature = 0.0, np.uint64(0)
        for position in range(vectors.offsets[row + 1] - 1, vectors.offsets[row] - 1, -1):
            weight = weight_at(vectors, position)
            onwards = later + weight * weight
            state = mixed(state, term_word(vectors, position))
            if onwards >= least * least * norm * SLACK:
                posting = drafts.postings[count]
                posting["entry"] = entry
                posting["weight"] = max(weight * scale, _TINY)
                posting["rest"] = max(math.sqrt(later) * scale, _TINY)
                posting["signature"] = signature
                step = int(-_NORM_STEPS * math.log(min(max(math.sqrt(onwards) * scale, _TINY), 1.0)))
                drafts.ranks[count] = step << _HASH_BITS | np.int64(state >> np.uint64(64 - _HASH_BITS))
                drafts.terms[count] = vectors.terms[position]
                drafts.hashes[count] = state
                count += 1
            later = onwards
            signature |= _bit(vectors.terms[position])
    return count


@kernel
def place_postings(drafts: Drafts, order: Ints, postings: NDArray[Any]) -> None:
    """Copy the drafts in sorted order, and measure their runs."""
    following, run = np.uint64(0), 0
    for position in range(len(order) - 1, -1, -1):
        state = drafts.hashes[order[position]]
        run = run + 1 if state == following else 1
        following = state
        postings[position] = drafts.postings[order[position]]
        postings[position]["run"] = run


@routine
def _first_from_entry(postings: NDArray[Any], start: int, end: int, entry: int) -> int:
    """Entries are in key order, so this finds where a key's postings begin."""
    while start < end:
        middle = (start + end) >> 1
        if postings[middle]["entry"] < entry:
            start = middle + 1
        else:
            end = middle
    return start


@routine
def _shared_norm(masses: Floats, bits: np.uint64) -> float:
    total = 0.0
    while bits:
        total += masses[lowest_bit(bits)]
        bits &= bits - np.uint64(1)
    return math.sqrt(total)


@kernel
def search_ordered(
    index: OrderedIndex,
    vectors: Vectors,
    entries: Entries,
    marks: Marks,
    queries: Vectors,
    probes: Probes,
    heaps: Heaps,
    scratch: Floats,
) -> None:
    """Fill the heaps. `scratch` holds 64 numbers, and two for each term of the longest probe."""
    # masses[b] is the squared norm of the probe's later terms that have signature bit b.
    masses, steps = scratch[:64], scratch[64:]
    read = scored = 0
    for probe in range(len(probes.rows)):
        if heaps.cancelled[0]:
            return
        query = probes.rows[probe]
        start, end = queries.offsets[query], queries.offsets[query + 1]
        scale = 1 / math.sqrt(queries.norms[query])
        masses[:] = 0.0
        onwards, signature = 0.0, np.uint64(0)
        for at in range(end - 1, start - 1, -1):
            mass = (weight_at(queries, at) * scale) ** 2
            onwards += mass
            steps[2 * (at - start)] = math.sqrt(onwards)
            steps[2 * (at - start) + 1] = masses[queries.terms[at] & 63]
            masses[queries.terms[at] & 63] += mass
            signature |= _bit(queries.terms[at])

        needed = probes.floors[probe] * SLACK
        for at in range(start, end):
            reach, term = steps[2 * (at - start)], queries.terms[at]
            if reach < needed or reach < heaps.least_similarity * SLACK:
                break
            masses[term & 63] = steps[2 * (at - start) + 1]
            if masses[term & 63] == 0:
                signature &= ~_bit(term)
            weight = weight_at(queries, at) * scale
            position, stop = index.starts[term], index.starts[term + 1]
            if probes.lasts[probe] - probes.firsts[probe] < len(entries.rows):
                position = _first_from_entry(index.postings, position, stop, probes.firsts[probe])
                stop = _first_from_entry(index.postings, position, stop, probes.lasts[probe])
            weakest = (needed * _ORDER_SLACK / reach) ** 2
            while position < stop:
                posting = index.postings[np.uint64(position)]
                theirs, rest = np.float64(posting["weight"]), np.float64(posting["rest"])
                if theirs * theirs + rest * rest < weakest:
                    break
                read += 1
                bound = weight * theirs
                if posting["signature"] & signature:
                    bound += rest * _shared_norm(masses, posting["signature"] & signature)
                if bound < needed:
                    position += posting["run"]
                    continue

                scored += 1
                entry = posting["entry"]
                row = entries.rows[entry]
                first, last = vectors.offsets[row], vectors.offsets[row + 1]
                here = first_at_least(vectors.terms, first, last, term)
                product = dot(queries, at, end, vectors, here, last)
                similarity = cosine_of(product, queries.norms[query], vectors.norms[row])
                value, item = value_of(entries, entry, similarity), entries.items[entries.starts[entry]]
                if similarity < heaps.least_similarity or not admits(heaps, probes, probe, value, item):
                    position += posting["run"]
                    continue
                # A row that shares an earlier term was dealt with on that term's list.
                if dot(queries, start, at, vectors, first, here) == 0:
                    offer(heaps, probes, probe, entries, marks, entry, similarity)
                    needed = bar(heaps, probes, probe) * SLACK
                    weakest = (needed * _ORDER_SLACK / reach) ** 2
                position += 1
        sort_heap(heaps, probe)
    heaps.work[POSTINGS_READ] += read
    heaps.work[PAIRS_SCORED] += scored
