"""The `blocked` strategy: add up postings, one block of entries at a time, in 16-bit fixed point.

A probe leaves out its most frequent terms, whose lists are the longest. What they could add to a
row is at most their norm times the row's *tail*, the norm of its own frequent terms. Only rows whose
sum and tail together reach the bar are scored. All rounding is upwards.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.arrays import Floats, Ints
from whirl.kernels.compiler import kernel, routine
from whirl.kernels.scores import SLACK, Vectors, cosine, first_at_least, weight_at
from whirl.kernels.selection import (
    PAIRS_SCORED,
    POSTINGS_READ,
    Entries,
    Heaps,
    Marks,
    Probes,
    bar,
    offer,
    sort_heap,
)
from whirl.kernels.simd import LANES, lowest_bit, reaching

# A sum of 1 is 2**15. Sum and tail stay below sqrt(2), which leaves room to round this many terms up.
UNIT = 2**15
MOST_SHARED_TERMS = 16_000
TABLE_SIZE = 2**15
_LEFT_OUT = 0.8


class BlockedIndex(NamedTuple):
    """Term t has the segments `term_starts[t]:term_starts[t + 1]`, one for each block that holds it.

    Segment s is `postings[segment_starts[s]:segment_starts[s + 1]]`, in block `segment_blocks[s]`.
    A posting holds a weight in its upper half and the entry's place in the block in its lower half.
    `tails[level, e]` is 255 times the norm of entry e's terms from `cutoffs[level]` on.
    """

    block_bits: int
    term_starts: Ints
    segment_blocks: NDArray[np.uint32]
    segment_starts: Ints
    postings: NDArray[np.uint32]
    cutoffs: Ints
    tails: NDArray[np.uint8]


class Scratch(NamedTuple):
    """Probe p's terms have the slots `starts[p]:starts[p + 1]` of `cursors`, `weights` and `onwards`."""

    starts: Ints
    cursors: Ints
    weights: Floats
    onwards: Floats
    sums: NDArray[np.uint16]
    candidates: Ints
    table: NDArray[np.float32]


@kernel
def count_segments(
    vectors: Vectors, entries: Entries, block_bits: int, last_block: Ints, postings: Ints, segments: Ints
) -> None:
    """Count each term's postings and segments. `last_block` starts at -1."""
    for entry in range(len(entries.rows)):
        row, block = entries.rows[entry], entry >> block_bits
        for term in vectors.terms[vectors.offsets[row] : vectors.offsets[row + 1]]:
            postings[term] += 1
            segments[term] += last_block[term] != block
            last_block[term] = block


@kernel
def fill_blocks(
    vectors: Vectors,
    entries: Entries,
    last_block: Ints,
    next_posting: Ints,
    next_segment: Ints,
    index: BlockedIndex,
) -> None:
    for entry in range(len(entries.rows)):
        row, block = entries.rows[entry], entry >> index.block_bits
        scale = entries.priors[entry] / math.sqrt(vectors.norms[row])
        level, tail = len(index.cutoffs) - 1, 0.0
        for position in range(vectors.offsets[row + 1] - 1, vectors.offsets[row] - 1, -1):
            term, weight = vectors.terms[position], weight_at(vectors, position) * scale
            while term < index.cutoffs[level]:
                index.tails[level, entry] = min(math.ceil(255 * math.sqrt(tail)), 255)
                level -= 1
            tail += weight * weight
            if last_block[term] != block:
                last_block[term] = block
                index.segment_blocks[next_segment[term]] = block
                index.segment_starts[next_segment[term]] = next_posting[term]
                next_segment[term] += 1
            place = entry - (block << index.block_bits)
            index.postings[next_posting[term]] = (int(weight * UNIT) + 1) << 16 | place
            next_posting[term] += 1
        for lower in range(level + 1):
            index.tails[lower, entry] = min(math.ceil(255 * math.sqrt(tail)), 255)


@routine
def _start_probe(index: BlockedIndex, queries: Vectors, probes: Probes, probe: int, scratch: Scratch) -> None:
    query, first_block = probes.rows[probe], probes.firsts[probe] >> index.block_bits
    scale, onwards = 1 / math.sqrt(queries.norms[query]), 0.0
    for slot in range(scratch.starts[probe + 1] - 1, scratch.starts[probe] - 1, -1):
        at = queries.offsets[query] + slot - scratch.starts[probe]
        term, weight = queries.terms[at], weight_at(queries, at) * scale
        onwards += weight * weight
        scratch.weights[slot] = weight
        scratch.onwards[slot] = math.sqrt(onwards)
        scratch.cursors[slot] = first_at_least(
            index.segment_blocks, index.term_starts[term], index.term_starts[term + 1], first_block
        )


@routine
def _accumulate(
    index: BlockedIndex, terms: NDArray[np.uint32], slots: int, block: int, scratch: Scratch
) -> int:
    """Add the block's postings for these terms to the sums; return how many there were."""
    read = 0
    for step in range(len(terms)):
        segment = scratch.cursors[slots + step]
        if segment == index.term_starts[terms[step] + 1] or index.segment_blocks[segment] != block:
            continue
        scratch.cursors[slots + step] += 1
        weight = np.uint64(scratch.weights[slots + step] * 2**16 + 1)
        postings = index.postings[index.segment_starts[segment] : index.segment_starts[segment + 1]]
        for position in range(len(postings)):
            posting = postings[position]
            scratch.sums[np.uint16(posting)] += np.uint16((posting * weight >> np.uint64(32)) + np.uint64(1))
        read += len(postings)
    return read


@routine
def _nominate(
    tails: NDArray[np.uint8],
    base: int,
    first: int,
    last: int,
    left_out: float,
    needed: float,
    scratch: Scratch,
) -> int:
    """List the entries in `first:last` that may reach `needed`; return how many."""
    factor, limit = np.uint16(math.ceil(left_out * UNIT / 255)), np.uint16(max(needed * UNIT, 1.0))
    count = 0
    for at in range((first - base) // LANES * LANES, last - base, LANES):
        lanes = reaching(scratch.sums, at, tails, base + at, factor, limit)
        while lanes:
            entry = base + at + lowest_bit(lanes)
            scratch.candidates[count] = entry
            count += first <= entry < last
            lanes &= lanes - np.uint64(1)
    return count


@routine
def _upper_bound(vectors: Vectors, row: int, table: NDArray[np.float32]) -> float:
    """The probe's product with a row, or more: terms may collide in the table, and counts are not damped."""
    total = 0.0
    for position in range(vectors.offsets[row], vectors.offsets[row + 1]):
        at = np.uint64(position)
        total += table[vectors.terms[at] & (TABLE_SIZE - 1)] * np.float32(vectors.counts[at])
    return total / math.sqrt(vectors.norms[row])


@kernel
def search_blocked(
    index: BlockedIndex,
    vectors: Vectors,
    entries: Entries,
    marks: Marks,
    queries: Vectors,
    probes: Probes,
    heaps: Heaps,
    scratch: Scratch,
) -> None:
    """Fill the heaps. All probes visit a block while it is in the cache."""
    for probe in range(len(probes.rows)):
        _start_probe(index, queries, probes, probe, scratch)
    read = scored = 0
    for base in range(0, len(entries.rows), 1 << index.block_bits):
        for probe in range(len(probes.rows)):
            if heaps.cancelled[0]:
                return
            first = max(probes.firsts[probe], base)
            last = min(probes.lasts[probe], base + (1 << index.block_bits))
            query, slots = probes.rows[probe], scratch.starts[probe]
            terms = queries.terms[queries.offsets[query] : queries.offsets[query + 1]]
            needed = bar(heaps, probes, probe) * SLACK
            if first >= last or not len(terms) or scratch.onwards[slots] < needed:
                continue

            # The bar only rises, so a term that is left out once needs its cursor no more.
            kept = len(terms)
            while scratch.onwards[slots + kept - 1] < _LEFT_OUT * needed:
                kept -= 1
            added = _accumulate(index, terms[:kept], slots, base >> index.block_bits, scratch)
            if not added:
                continue
            read += added
            level, left_out = 0, 0.0
            if kept < len(terms):
                left_out = scratch.onwards[slots + kept]
                while level + 1 < len(index.cutoffs) and index.cutoffs[level + 1] <= terms[kept]:
                    level += 1
            count = _nominate(index.tails[level], base, first, last, left_out, needed, scratch)
            scratch.sums[:] = 0

            for step in range(len(terms)):
                weight = scratch.weights[slots + step] * queries.idf[terms[step]]
                scratch.table[terms[step] & (TABLE_SIZE - 1)] += weight
            for entry in scratch.candidates[:count]:
                row = entries.rows[entry]
                if _upper_bound(vectors, row, scratch.table) * entries.priors[entry] >= needed:
                    offer(heaps, probes, probe, entries, marks, entry, cosine(queries, query, vectors, row))
                    needed = bar(heaps, probes, probe) * SLACK
            scored += count
            for term in terms:
                scratch.table[term & (TABLE_SIZE - 1)] = 0
    for probe in range(len(probes.rows)):
        sort_heap(heaps, probe)
    heaps.work[POSTINGS_READ] += read
    heaps.work[PAIRS_SCORED] += scored
