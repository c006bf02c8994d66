"""The `ordered` strategy: posting lists sorted by how much their rows can still score.

A probe walks its terms from the rarest. A row is scored on the list of the first term that the two
share, so only the terms from there on count, and Cauchy-Schwarz bounds them.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.arrays import Floats, Ints
from whirl.kernels.companion import Companion, companion_bound
from whirl.kernels.compiler import kernel, routine
from whirl.kernels.scores import SLACK, Vectors, cosine_of, dot, first_at_least, share_a_term, weight_at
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
from whirl.kernels.simd import prefetch, sum_where
from whirl.kernels.sketches import fetch_sketch, spread, wipe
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
_TERMS_PER_POSTING = 4
_WAITING, _POSTINGS_AHEAD, _TERMS_FETCHED = 12, 24, 4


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


class OrderedScratch(NamedTuple):
    """`masses[b]` is the squared norm of the probe's later terms that have signature bit b.

    For each term of the probe, `reaches` has the norm from it on, and `lighter` its bit's mass once it is
    passed. `waiting` and `bounds` hold postings whose rows are being fetched from memory.
    """

    masses: NDArray[np.float32]
    reaches: Floats
    lighter: Floats
    waiting: Ints
    bounds: Floats
    table: NDArray[np.uint32]


@routine
def _start_probe(queries: Vectors, query: int, scratch: OrderedScratch) -> np.uint64:
    """Fill in the scratch for a probe; return its signature."""
    start, scale = queries.offsets[query], 1 / queries.norms[query]
    scratch.masses[:] = 0.0
    onwards, signature = 0.0, np.uint64(0)
    for at in range(queries.offsets[query + 1] - 1, start - 1, -1):
        mass = weight_at(queries, at) ** 2 * scale
        onwards += mass
        scratch.reaches[at - start] = math.sqrt(onwards)
        scratch.lighter[at - start] = scratch.masses[queries.terms[at] & 63]
        scratch.masses[queries.terms[at] & 63] += mass / SLACK
        signature |= _bit(queries.terms[at])
    return signature


@routine
def _fetch_for_later_probes(index: OrderedIndex, queries: Vectors, probes: Probes, probe: int) -> None:
    """Each load needs the one before it, so each runs a probe further ahead."""
    last = len(probes.rows) - 1
    far, near = probes.rows[min(probe + 2, last)], probes.rows[min(probe + 1, last)]
    for term in queries.terms[queries.offsets[far] : queries.offsets[far + 1]][:_TERMS_FETCHED]:
        prefetch(index.starts, int(term))
        prefetch(queries.idf, int(term))
    for term in queries.terms[queries.offsets[near] : queries.offsets[near + 1]][:_TERMS_FETCHED]:
        prefetch(index.postings, index.starts[term])
        prefetch(index.postings, index.starts[term] + 3)


@routine
def _fetch_rows(
    postings: NDArray[Any], waiting: Ints, vectors: Vectors, entries: Entries, marks: Marks
) -> None:
    """A row is three dependent loads away. Rows that wait together wait only once for each."""
    for position in waiting:
        entry = int(postings[position]["entry"])
        prefetch(entries.rows, entry)
        prefetch(entries.priors, entry)
        prefetch(entries.starts, entry)
    for position in waiting:
        entry = int(postings[position]["entry"])
        prefetch(vectors.offsets, entries.rows[entry])
        prefetch(vectors.norms, entries.rows[entry])
        prefetch(entries.items, entries.starts[entry])
        if len(marks.values):
            prefetch(marks.values, entries.starts[entry])
    for position in waiting:
        first = vectors.offsets[entries.rows[postings[position]["entry"]]]
        prefetch(vectors.terms, first)
        prefetch(vectors.counts, first)


@routine
def _sift_by_companion(
    postings: NDArray[Any],
    count: int,
    companion: Companion,
    query: int,
    mask: int,
    needed: float,
    scratch: OrderedScratch,
) -> int:
    """Keep the waiting postings that the companion's score cannot rule out; return how many."""
    for position in scratch.waiting[:count]:
        prefetch(companion.sketches.starts, int(postings[position]["entry"]))
    for position in scratch.waiting[:count]:
        fetch_sketch(companion.sketches, int(postings[position]["entry"]))
    kept = 0
    for place in range(count):
        position, bound = scratch.waiting[place], scratch.bounds[place]
        bound *= companion_bound(companion, query, int(postings[position]["entry"]), scratch.table, mask)
        scratch.waiting[kept], scratch.bounds[kept] = position, bound
        kept += bound >= needed and bound > 0
    return kept


@kernel
def search_ordered(
    index: OrderedIndex,
    vectors: Vectors,
    entries: Entries,
    marks: Marks,
    companion: Companion,
    queries: Vectors,
    probes: Probes,
    heaps: Heaps,
    scratch: OrderedScratch,
) -> None:
    """Fill the heaps."""
    postings, has_companion = index.postings, len(companion.rows) > 0
    read = scored = 0
    for probe in range(len(probes.rows)):
        if heaps.cancelled[0]:
            return
        _fetch_for_later_probes(index, queries, probes, probe)
        query = probes.rows[probe]
        start, end = queries.offsets[query], queries.offsets[query + 1]
        signature = _start_probe(queries, query, scratch)
        mask = spread(companion.queries, probes.companions[probe], scratch.table) if has_companion else 0
        needed = probes.floors[probe] * SLACK
        for at in range(start, end):
            reach, term = scratch.reaches[at - start], queries.terms[at]
            if reach < needed or reach < heaps.least_similarity * SLACK:
                break
            scratch.masses[term & 63] = scratch.lighter[at - start]
            if scratch.masses[term & 63] == 0:
                signature &= ~_bit(term)
            weight = weight_at(queries, at) / math.sqrt(queries.norms[query])
            position, stop = index.starts[term], index.starts[term + 1]
            if probes.lasts[probe] - probes.firsts[probe] < len(entries.rows):
                position = _first_from_entry(postings, position, stop, probes.firsts[probe])
                stop = _first_from_entry(postings, position, stop, probes.lasts[probe])

            while position < stop:
                least = max(needed, heaps.least_worth * SLACK)
                weakest, count = (least * _ORDER_SLACK / reach) ** 2, 0
                while position < stop and count < (len(scratch.waiting) if has_companion else _WAITING):
                    posting = postings[np.uint64(position)]
                    theirs, rest = np.float64(posting["weight"]), np.float64(posting["rest"])
                    if theirs * theirs + rest * rest < weakest:
                        stop = position
                        break
                    read += 1
                    prefetch(postings, position + _POSTINGS_AHEAD)
                    bound = weight * theirs
                    if posting["signature"] & signature:
                        bound += rest * math.sqrt(sum_where(scratch.masses, posting["signature"]))
                    scratch.waiting[count], scratch.bounds[count] = position, bound
                    is_promising = bool(bound >= least)
                    count += is_promising
                    position += 1 if is_promising else posting["run"]
                if has_companion:
                    count = _sift_by_companion(
                        postings, count, companion, probes.companions[probe], mask, needed, scratch
                    )
                _fetch_rows(postings, scratch.waiting[:count], vectors, entries, marks)

                lost_until = 0
                for place in range(count):
                    here = scratch.waiting[place]
                    if scratch.bounds[place] < needed or here < lost_until:
                        continue
                    scored += 1
                    entry = postings[here]["entry"]
                    row = entries.rows[entry]
                    first, last = vectors.offsets[row], vectors.offsets[row + 1]
                    shared = first_at_least(vectors.terms, first, last, term)
                    # A row that shares an earlier term was dealt with on that term's list. It is scored
                    # again only where that is cheaper than walking the run that it may rule out.
                    is_known = share_a_term(queries.terms[start:at], vectors.terms[first:shared])
                    if is_known and postings[here]["run"] * _TERMS_PER_POSTING < min(end - at, last - shared):
                        continue
                    product = dot(queries, at, end, vectors, shared, last)
                    similarity = cosine_of(product, queries.norms[query], vectors.norms[row])
                    value, item = value_of(entries, entry, similarity), entries.items[entries.starts[entry]]
                    if similarity < heaps.least_similarity or not admits(heaps, probes, probe, value, item):
                        lost_until = here + postings[here]["run"]
                    elif not is_known:
                        offer(heaps, probes, probe, entries, marks, companion, entry, similarity)
                        needed = bar(heaps, probes, probe) * SLACK
                position = max(position, lost_until)
        if has_companion:
            wipe(companion.queries, probes.companions[probe], scratch.table, mask)
        sort_heap(heaps, probe)
    heaps.work[POSTINGS_READ] += read
    heaps.work[PAIRS_SCORED] += scored
