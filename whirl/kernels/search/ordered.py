"""The `ordered` strategy: posting lists sorted by how much their rows can still score.

A probe walks its terms from the rarest. A row is scored on the list of the first term that the two
share, so only the terms from there on count, and Cauchy-Schwarz bounds them.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints
from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.jit.simd import lowest_bit, prefetch, sum_where
from whirl.kernels.search.ordered_index import (
    LONGEST_PROBE,
    ORDER_SLACK,
    OrderedIndex,
    PackedRows,
    Postings,
    addend_at,
    packed_product,
    signature_bit,
)
from whirl.kernels.search.scores import (
    SLACK,
    Vectors,
    cosine_of,
    dot,
    first_at_least,
    share_a_term,
    weight_at,
)
from whirl.kernels.search.sketches import fetch_sketch, sketch_product, spread, wipe
from whirl.kernels.search.top_k import (
    PAIRS_SCORED,
    POSTINGS_READ,
    WAITING,
    Entries,
    Heaps,
    Marks,
    Probes,
    SecondCosine,
    admits,
    fetch_entries,
    floor_of,
    offer,
    push,
    second_bound,
    sort_heap,
    worth_of,
)

_TERMS_PER_POSTING = 4
# A sketch is read whole, while an exact score leaps through a long row.
_LONGEST_SKETCH = 512
_POSTINGS_AHEAD, _TERMS_FETCHED = 24, 4


@routine
def _first_from_entry(postings: Postings, start: int, end: int, entry: int) -> int:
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

    For each term of the probe, `onwards` has the norm from it on, and `lighter` its bit's mass once it is
    passed. `waiting`, `entries` and `bounds` hold postings whose rows are being fetched from memory.
    `packed` may be empty; `addends` holds the probe's side of a product with a row of it. Its marks leave
    probe p only the entries `firsts[p]:lasts[p]`.
    """

    firsts: Ints
    lasts: Ints
    masses: NDArray[np.float32]
    onwards: Floats
    lighter: Floats
    waiting: Ints
    entries: Ints
    bounds: Floats
    table: NDArray[np.uint32]
    second_table: NDArray[np.uint32]
    packed: PackedRows
    addends: Floats


@routine
def _start_probe(queries: Vectors, query: int, scratch: OrderedScratch) -> np.uint64:
    """Fill in the scratch for a probe; return its signature."""
    start, scale = queries.offsets[query], 1 / queries.norms[query]
    scratch.masses[:] = 0.0
    onwards, signature = 0.0, np.uint64(0)
    for at in range(queries.offsets[query + 1] - 1, start - 1, -1):
        weight = weight_at(queries, at)
        mass = weight * weight * scale
        scratch.addends[at - start] = addend_at(queries, at)
        onwards += mass
        scratch.onwards[at - start] = math.sqrt(onwards)
        scratch.lighter[at - start] = scratch.masses[queries.terms[at] & 63]
        scratch.masses[queries.terms[at] & 63] += mass / SLACK
        signature |= signature_bit(queries.terms[at])
    return signature


@routine
def _mass_of(masses: NDArray[np.float32], bits: np.uint64) -> float:
    """Short texts seldom have more than one bit in common."""
    return sum_where(masses, bits) if bits & bits - np.uint64(1) else masses[np.uint64(lowest_bit(bits))]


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
def _sift_by_sketch(
    index: OrderedIndex, count: int, mask: int, first_floor: float, scratch: OrderedScratch
) -> tuple[int, int]:
    """Keep the waiting postings that their sketches cannot rule out.

    Return how many, and where the last run that was ruled out ends.
    """
    for position in scratch.waiting[:count]:
        fetch_sketch(index.sketches, int(index.postings[position]["entry"]))
    kept = lost_until = 0
    for place in range(count):
        position, bound = scratch.waiting[place], scratch.bounds[place]
        posting = index.postings[position]
        entry = int(posting["entry"])
        if index.sketches.starts[entry + 1] - index.sketches.starts[entry] <= _LONGEST_SKETCH:
            bound = min(bound, sketch_product(index.sketches, entry, scratch.table, mask))
        scratch.waiting[kept], scratch.bounds[kept] = position, bound
        kept += bound >= first_floor
        lost_until = lost_until if bound >= first_floor else position + posting["run"]
    return kept, lost_until


@routine
def _sift_by_second(
    postings: Postings,
    count: int,
    second: SecondCosine,
    query: int,
    mask: int,
    floor: float,
    scratch: OrderedScratch,
) -> int:
    """Keep the waiting postings that the second cosine cannot rule out; return how many."""
    for position in scratch.waiting[:count]:
        prefetch(second.sketches.starts, int(postings[position]["entry"]))
    for position in scratch.waiting[:count]:
        fetch_sketch(second.sketches, int(postings[position]["entry"]))
    kept = 0
    for place in range(count):
        position, bound = scratch.waiting[place], scratch.bounds[place]
        entry = int(postings[position]["entry"])
        bound *= second_bound(second, query, entry, scratch.second_table, mask)
        scratch.waiting[kept], scratch.bounds[kept] = position, bound
        kept += bound >= floor and bound > 0
    return kept


@routine
def _fetch_waiting(
    postings: Postings,
    count: int,
    has_packed: bool,
    vectors: Vectors,
    entries: Entries,
    marks: Marks,
    scratch: OrderedScratch,
) -> None:
    """Start loading the rows that are not packed. The others are on their way already."""
    fetched = 0
    for position in scratch.waiting[:count]:
        scratch.entries[fetched] = entry = postings[position]["entry"]
        fetched += not has_packed or scratch.packed[entry]["norm"] == 0
    fetch_entries(scratch.entries[:fetched], vectors, entries, marks)


@kernel
def search_ordered(
    index: OrderedIndex,
    vectors: Vectors,
    entries: Entries,
    marks: Marks,
    second: SecondCosine,
    queries: Vectors,
    probes: Probes,
    heaps: Heaps,
    scratch: OrderedScratch,
) -> None:
    """Fill the heaps."""
    postings, has_sketches = index.postings, len(index.sketches.words) > 0
    has_second = len(second.rows) > 0
    packed = scratch.packed
    room = len(scratch.waiting) if has_sketches or has_second else WAITING
    read = scored = 0
    for probe in range(len(probes.rows)):
        if heaps.cancelled[0]:
            return
        _fetch_for_later_probes(index, queries, probes, probe)
        query, second_query = probes.rows[probe], probes.second_rows[probe]
        start, end = queries.offsets[query], queries.offsets[query + 1]
        signature = _start_probe(queries, query, scratch)
        mask = spread(queries, query, scratch.table) if has_sketches else 0
        second_mask = spread(second.queries, second_query, scratch.second_table) if has_second else 0
        floor, low, high = probes.floors[probe] * SLACK, probes.lows[probe], probes.highs[probe]
        earliest, horizon = scratch.firsts[probe], scratch.lasts[probe]
        has_packed = len(packed) > 0 and end - start <= LONGEST_PROBE
        for at in range(start, end):
            ceiling, term = scratch.onwards[at - start], queries.terms[at]
            if ceiling < floor or ceiling < heaps.threshold * SLACK:
                break
            scratch.masses[term & 63] = scratch.lighter[at - start]
            if scratch.masses[term & 63] == 0:
                signature &= ~signature_bit(term)
            weight = weight_at(queries, at) / math.sqrt(queries.norms[query])
            position, stop = index.starts[term], index.starts[term + 1]
            if probes.lasts[probe] - probes.firsts[probe] < len(entries.rows):
                position = _first_from_entry(postings, position, stop, probes.firsts[probe])
                stop = _first_from_entry(postings, position, stop, probes.lasts[probe])

            while position < stop:
                first_floor = max(floor, heaps.worth_threshold * SLACK)
                weakest, count = first_floor * ORDER_SLACK / ceiling, 0
                while position < stop and count < room:
                    posting = postings[np.uint64(position)]
                    theirs, rest = np.float64(posting["weight"]), np.float64(posting["rest"])
                    if theirs * theirs + rest * rest < weakest * weakest:
                        stop = position
                        break
                    read += 1
                    prefetch(postings, position + _POSTINGS_AHEAD)
                    bound = weight * theirs
                    common = posting["signature"] & signature
                    if common:
                        bound += rest * np.sqrt(_mass_of(scratch.masses, common))
                    # A real branch: the processor then starts on the next posting before this bound is known.
                    if bound >= first_floor and posting["entry"] < horizon:
                        scratch.waiting[count], scratch.bounds[count] = position, bound
                        prefetch(index.sketches.starts, posting["entry"] * has_sketches)
                        prefetch(packed, posting["entry"] * has_packed)
                        # An entry that is too early is still scored if that may rule out its run.
                        count += (posting["entry"] >= earliest) | (posting["run"] > 1)
                        position += 1
                    else:
                        position += posting["run"]
                if has_sketches:
                    count, lost_until = _sift_by_sketch(index, count, mask, first_floor, scratch)
                    position = max(position, lost_until)
                if has_second:
                    count = _sift_by_second(
                        postings, count, second, second_query, second_mask, floor, scratch
                    )
                _fetch_waiting(postings, count, has_packed, vectors, entries, marks, scratch)

                lost_until = 0
                for place in range(count):
                    here = scratch.waiting[place]
                    if scratch.bounds[place] < floor or here < lost_until:
                        continue
                    scored += 1
                    entry, run = int(np.int64(postings[here]["entry"])), postings[here]["run"]
                    # A row that shares an earlier term was dealt with on that term's list. It is scored
                    # again only where that is cheaper than walking the run that it may rule out.
                    is_packed = has_packed and packed[entry]["norm"] > 0
                    if is_packed:
                        line, terms = packed[entry], queries.terms[start:end]
                        product, is_known = packed_product(packed, entry, terms, scratch.addends, at - start)
                        norm, prior, item = line["norm"], line["prior"], int(np.int64(line["item"]))
                    else:
                        row = entries.rows[entry]
                        first, last = vectors.offsets[row], vectors.offsets[row + 1]
                        shared = first_at_least(vectors.terms, first, last, term)
                        is_known = share_a_term(queries.terms[start:at], vectors.terms[first:shared])
                        if is_known and run * _TERMS_PER_POSTING < min(end - at, last - shared):
                            continue
                        product = dot(queries, at, end, vectors, shared, last)
                        norm, prior = vectors.norms[row], entries.priors[entry]
                        item = entries.items[entries.starts[entry]]
                    similarity = cosine_of(product, queries.norms[query], norm)
                    value = worth_of(similarity, prior)
                    if similarity < heaps.threshold or not admits(heaps, probes, probe, value, item):
                        lost_until = here + run
                    elif not is_known:
                        if not is_packed or packed[entry]["items"] > 1:
                            offer(heaps, probes, probe, entries, marks, second, entry, similarity)
                        elif not len(marks.values) or not low <= packed[entry]["mark"] <= high:
                            push(heaps, probe, value, similarity, item)
                        floor = floor_of(heaps, probes, probe) * SLACK
                position = max(position, lost_until)
        if has_sketches:
            wipe(queries, query, scratch.table, mask)
        if has_second:
            wipe(second.queries, second_query, scratch.second_table, second_mask)
        sort_heap(heaps, probe)
    heaps.work[POSTINGS_READ] += read
    heaps.work[PAIRS_SCORED] += scored
