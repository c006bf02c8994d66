"""The `ordered` strategy: posting lists sorted by how much their rows can still score.

A probe walks its terms from the rarest. A row is scored on the list of the first term that the two
share, so only the terms from there on count. Cauchy-Schwarz tells where to leave a list, and signatures
rule out most rows before that.
"""

import math

import numpy as np

from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.jit.simd import TILE, prefetch
from whirl.kernels.search.ordered_index import (
    LONGEST_PROBE,
    OrderedIndex,
    Postings,
    packed_product,
    run_at,
)
from whirl.kernels.search.scores import (
    SLACK,
    Vectors,
    cosine_of,
    dot,
    first_at_least,
    share_a_term,
)
from whirl.kernels.search.signatures import OrderedScratch, fetch_list, nominate, start_probe, walk_of
from whirl.kernels.search.sketches import fetch_sketch, spread, wipe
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
_TERMS_FETCHED = 4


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
    postings, packed = index.postings, scratch.packed
    is_wide, has_second = len(index.wide) > 0, len(second.rows) > 0
    most_room = len(scratch.waiting) - TILE if is_wide or has_second else WAITING
    read = scored = 0
    for probe in range(len(probes.rows)):
        if heaps.cancelled[0]:
            return
        _fetch_for_later_probes(index, queries, probes, probe)
        query, second_query = probes.rows[probe], probes.second_rows[probe]
        start, end = queries.offsets[query], queries.offsets[query + 1]
        repeats = start_probe(queries, query, scratch)
        second_mask = spread(second.queries, second_query, scratch.second_table) if has_second else 0
        floor, low, high = probes.floors[probe] * SLACK, probes.lows[probe], probes.highs[probe]
        terms, scale = queries.terms[start:end], 1 / math.sqrt(queries.norms[query])
        has_packed = len(packed) > 0 and end - start <= LONGEST_PROBE
        for at in range(start, end):
            ceiling, term = scratch.onwards[at - start], queries.terms[at]
            if ceiling < floor or ceiling < heaps.threshold * SLACK:
                break
            if is_wide:
                prefetch(index.starts, int(queries.terms[min(at + 2, end - 1)]))
                fetch_list(index, queries.terms[min(at + 1, end - 1)])
            walk = walk_of(terms, at - start, scale, repeats, is_wide, scratch)
            position, stop = index.starts[term], index.starts[term + 1]
            if probes.lasts[probe] - probes.firsts[probe] < len(entries.rows):
                position = _first_from_entry(postings, position, stop, probes.firsts[probe])
                stop = _first_from_entry(postings, position, stop, probes.lasts[probe])

            while position < stop:
                first_floor = max(floor, heaps.worth_threshold * SLACK)
                # With no floor, nothing is sifted out.
                room = most_room if first_floor else WAITING
                position, count, passed = nominate(
                    index, walk, probe, position, stop, first_floor, room, scratch
                )
                read += passed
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
                    entry, run = int(np.int64(postings[here]["entry"])), run_at(index, here)
                    # A row that shares an earlier term was dealt with on that term's list. It is scored
                    # again only where that is cheaper than walking the run that it may rule out.
                    is_packed = has_packed and packed[entry]["norm"] > 0
                    if is_packed:
                        line = packed[entry]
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
        if has_second:
            wipe(second.queries, second_query, scratch.second_table, second_mask)
        sort_heap(heaps, probe)
    heaps.work[POSTINGS_READ] += read
    heaps.work[PAIRS_SCORED] += scored
