"""The `blocked` strategy: add up postings, one block of entries at a time, in 16-bit fixed point.

A probe leaves out its most frequent terms, whose lists are the longest. What they could add to a
row is at most their norm times the row's *tail*, the norm of its own frequent terms. Only rows whose
sum and tail together reach the floor are scored. All rounding is upwards.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints
from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.jit.simd import (
    LANES,
    POSTING_LANES,
    add_postings,
    count_bits,
    lowest_bit,
    prefetch,
    reaching,
)
from whirl.kernels.search.blocked_index import BlockedIndex
from whirl.kernels.search.scores import SLACK, Vectors, cosine, first_at_least, weight_at
from whirl.kernels.search.sketches import UNIT, fetch_sketch, sketch_product, spread, wipe
from whirl.kernels.search.top_k import (
    PAIRS_SCORED,
    POSTINGS_READ,
    Entries,
    Heaps,
    Marks,
    Probes,
    SecondCosine,
    fetch_entries,
    floor_of,
    offer,
    second_bound,
    sort_heap,
)

# A sum of 1 is UNIT. Sum and tail stay below sqrt(2), which leaves room to round this many terms up.
MOST_SHARED_TERMS = 16_000
_ANY_SUM = 2**16
_LEFT_OUT = 0.94
_FETCHED_AHEAD = 6
_LINE = 16  # postings in a line of the cache


class BlockedScratch(NamedTuple):
    """Probe p's terms have the slots `starts[p]:starts[p + 1]`, and the first `kept[p]` are not left out.

    A slot's segments to come are `cursors[slot]:ends[slot]`. Its marks leave a probe only the entries
    `firsts[p]:lasts[p]`.
    """

    firsts: Ints
    lasts: Ints
    starts: Ints
    kept: Ints
    cursors: Ints
    ends: Ints
    weights: Floats
    onwards: Floats
    sums: NDArray[np.uint16]
    held: Ints
    candidates: Ints
    waiting: Ints
    bounds: Floats
    table: NDArray[np.uint32]
    second_table: NDArray[np.uint32]


@routine
def _start_probe(
    index: BlockedIndex, queries: Vectors, probes: Probes, probe: int, scratch: BlockedScratch
) -> None:
    query, first_block = probes.rows[probe], scratch.firsts[probe] >> index.block_bits
    scale, onwards = 1 / math.sqrt(queries.norms[query]), 0.0
    scratch.kept[probe] = scratch.starts[probe + 1] - scratch.starts[probe]
    for slot in range(scratch.starts[probe + 1] - 1, scratch.starts[probe] - 1, -1):
        at = queries.offsets[query] + slot - scratch.starts[probe]
        term, weight = queries.terms[at], weight_at(queries, at) * scale
        onwards += weight * weight
        scratch.weights[slot] = weight
        scratch.onwards[slot] = math.sqrt(onwards)
        scratch.ends[slot] = end = index.term_starts[term + 1]
        scratch.cursors[slot] = first_at_least(
            index.segment_blocks, index.term_starts[term], end, first_block
        )


@routine
def _fetch_for_later_probes(index: BlockedIndex, probe: int, scratch: BlockedScratch) -> None:
    """Postings are two loads away, so the first runs a probe further ahead."""
    far, near = min(probe + 2, len(scratch.kept) - 1), min(probe + 1, len(scratch.kept) - 1)
    for segment in scratch.cursors[scratch.starts[far] :][: scratch.kept[far]]:
        prefetch(index.segment_blocks, segment)
        prefetch(index.segment_starts, segment + 1)
    for segment in scratch.cursors[scratch.starts[near] :][: scratch.kept[near]]:
        prefetch(index.postings, index.segment_starts[np.uint64(segment)])


@routine
def _accumulate(index: BlockedIndex, slots: int, kept: int, block: int, scratch: BlockedScratch) -> int:
    """Add the block's postings for these slots to the sums; return how many there were."""
    count = read = 0
    for slot in range(slots, slots + kept):
        segment = scratch.cursors[slot]
        is_here = (segment < scratch.ends[slot]) & (index.segment_blocks[segment] == block)
        prefetch(index.postings, index.segment_starts[segment] + _LINE)
        scratch.cursors[slot] += is_here
        scratch.held[count] = slot
        count += is_here
    for slot in scratch.held[:count]:
        segment, weight = scratch.cursors[slot] - 1, np.uint64(scratch.weights[slot] * 2**16 + 1)
        postings = index.postings[index.segment_starts[segment] : index.segment_starts[segment + 1]]
        whole = len(postings) & -POSTING_LANES
        for at in range(0, whole, POSTING_LANES):
            prefetch(postings, at + 8 * _LINE)
            add_postings(scratch.sums, postings, at, np.uint32(weight))
        for posting in postings[whole:]:
            scratch.sums[np.uint16(posting)] += np.uint16((posting * weight >> np.uint64(32)) + np.uint64(1))
        read += len(postings)
    return read


class _Visit(NamedTuple):
    """A probe's stay in the block that starts at entry `base`. It may take the entries `first:last`.

    The terms that it left out add at most `factor` times an entry's tail.
    """

    base: int
    first: int
    last: int
    tails: NDArray[np.uint8]
    factor: int


@routine
def _nominate(index: BlockedIndex, visit: _Visit, factor: int, limit: int, scratch: BlockedScratch) -> int:
    """List the entries whose sum, with `factor` times their tail, reaches the limit; return how many."""
    count = 0
    for at in range((visit.first - visit.base) // LANES * LANES, visit.last - visit.base, LANES):
        lanes = reaching(scratch.sums, at, visit.tails, visit.base + at, np.uint16(factor), np.uint16(limit))
        while lanes:
            entry = visit.base + at + lowest_bit(lanes)
            scratch.candidates[count] = entry
            prefetch(index.sketches.starts, entry)
            count += visit.first <= entry < visit.last
            lanes &= lanes - np.uint64(1)
    return count


@routine
def _leaders_sum(visit: _Visit, wanted: int, scratch: BlockedScratch) -> int:
    """About the greatest sum that `wanted` entries reach."""
    low, high = 1, UNIT
    while high - low > 1 + (low >> 5):
        middle, count = (low + high) >> 1, 0
        for at in range((visit.first - visit.base) // LANES * LANES, visit.last - visit.base, LANES):
            count += count_bits(reaching(scratch.sums, at, visit.tails, 0, np.uint16(0), np.uint16(middle)))
        low, high = (middle, high) if count >= wanted else (low, middle)
    return low


@routine
def _limit(floor: float) -> int:
    return int(max(floor * UNIT, 1.0))


class _Sieve(NamedTuple):
    """A candidate must be able to reach `first_floor` by the first cosine, and `floor` by both.

    Those whose sum is `ceiling` or more have been tried already. The masks are those of the probe's tables.
    """

    ceiling: int
    first_floor: float
    floor: float
    mask: int
    second_mask: int


@routine
def _sift(
    index: BlockedIndex,
    second: SecondCosine,
    second_query: int,
    visit: _Visit,
    sieve: _Sieve,
    place: int,
    count: int,
    scratch: BlockedScratch,
) -> tuple[int, int, int]:
    """Fill the waiting list with the candidates `place:count` that their sketches cannot rule out.

    Return the place reached, how many wait, and how many sketches were read.
    """
    waiting = tried = 0
    while place < count and waiting < len(scratch.waiting):
        fetch_sketch(index.sketches, scratch.candidates[min(place + _FETCHED_AHEAD, count - 1)])
        entry = scratch.candidates[place]
        place += 1
        partial = scratch.sums[entry - visit.base]
        if partial >= sieve.ceiling or partial + visit.factor * visit.tails[entry] < _limit(
            sieve.first_floor
        ):
            continue
        tried += 1
        bound = sketch_product(index.sketches, entry, scratch.table, sieve.mask)
        if bound < sieve.first_floor:
            continue
        if len(second.rows):
            bound *= second_bound(second, second_query, entry, scratch.second_table, sieve.second_mask)
        scratch.waiting[waiting], scratch.bounds[waiting] = entry, bound
        waiting += bound >= sieve.floor and bound > 0
    return place, waiting, tried


@kernel
def search_blocked(
    index: BlockedIndex,
    vectors: Vectors,
    entries: Entries,
    marks: Marks,
    second: SecondCosine,
    queries: Vectors,
    probes: Probes,
    heaps: Heaps,
    scratch: BlockedScratch,
) -> None:
    """Fill the heaps. All probes visit a block while it is in the cache."""
    for probe in range(len(probes.rows)):
        _start_probe(index, queries, probes, probe, scratch)
    read = scored = 0
    has_second = len(second.rows) > 0
    for base in range(0, len(entries.rows), 1 << index.block_bits):
        for probe in range(len(probes.rows)):
            if heaps.cancelled[0]:
                return
            first = max(scratch.firsts[probe], base)
            last = min(scratch.lasts[probe], base + (1 << index.block_bits))
            query, second_query, slots = probes.rows[probe], probes.second_rows[probe], scratch.starts[probe]
            terms = queries.terms[queries.offsets[query] : queries.offsets[query + 1]]
            floor = floor_of(heaps, probes, probe) * SLACK
            first_floor = max(floor, heaps.worth_threshold * SLACK)
            if first >= last or not len(terms) or scratch.onwards[slots] < first_floor:
                continue

            # The floor only rises, so a term that is left out once needs its cursor no more.
            kept = scratch.kept[probe]
            while scratch.onwards[slots + kept - 1] < _LEFT_OUT * first_floor:
                kept -= 1
            scratch.kept[probe] = kept
            _fetch_for_later_probes(index, probe, scratch)
            added = _accumulate(index, slots, kept, base >> index.block_bits, scratch)
            if not added:
                continue
            read += added
            level, left_out = 0, 0.0
            if kept < len(terms):
                left_out = scratch.onwards[slots + kept]
                while level + 1 < len(index.cutoffs) and index.cutoffs[level + 1] <= terms[kept]:
                    level += 1
            visit = _Visit(base, first, last, index.tails[level], math.ceil(left_out * UNIT / 255))

            # A probe with no floor yet takes the greatest sums first, which rules out nearly all the others.
            leaders = _leaders_sum(visit, heaps.k + 1, scratch) if first_floor == 0 else _ANY_SUM
            mask = second_mask = -1
            for is_leading in range(first_floor == 0, -1, -1):
                factor, limit = (0, leaders) if is_leading else (visit.factor, _limit(first_floor))
                count = _nominate(index, visit, factor, limit, scratch)
                if count and mask < 0:
                    for entry in scratch.candidates[: min(count, _FETCHED_AHEAD)]:
                        fetch_sketch(index.sketches, entry)
                    mask = spread(queries, query, scratch.table)
                    if has_second:
                        second_mask = spread(second.queries, second_query, scratch.second_table)
                ceiling, place = _ANY_SUM if is_leading else leaders, 0
                while place < count:
                    sieve = _Sieve(ceiling, first_floor, floor, mask, second_mask)
                    place, waiting, tried = _sift(
                        index, second, second_query, visit, sieve, place, count, scratch
                    )
                    scored += tried
                    fetch_entries(scratch.waiting[:waiting], vectors, entries, marks)
                    for turn in range(waiting):
                        entry = scratch.waiting[turn]
                        if scratch.bounds[turn] >= floor:
                            similarity = cosine(queries, query, vectors, entries.rows[entry])
                            offer(heaps, probes, probe, entries, marks, second, entry, similarity)
                            floor = floor_of(heaps, probes, probe) * SLACK
                            first_floor = max(first_floor, floor)
            scratch.sums[:] = 0
            if mask >= 0:
                wipe(queries, query, scratch.table, mask)
            if second_mask >= 0:
                wipe(second.queries, second_query, scratch.second_table, second_mask)
    for probe in range(len(probes.rows)):
        sort_heap(heaps, probe)
    heaps.work[POSTINGS_READ] += read
    heaps.work[PAIRS_SCORED] += scored
