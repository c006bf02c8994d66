"""The index of the `blocked` strategy, and the kernels that fill it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Ints
from whirl.kernels.jit.compiler import kernel
from whirl.kernels.search.scores import Vectors, weight_at
from whirl.kernels.search.sketches import Sketches, fixed_point
from whirl.kernels.search.top_k import Entries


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
    sketches: Sketches


@kernel
def count_segments(
    vectors: Vectors,
    entries: Entries,
    first: int,
    last: int,
    block_bits: int,
    last_block: Ints,
    postings: Ints,
    segments: Ints,
) -> None:
    """Count each term's postings and segments in some entries. `last_block` starts at -1."""
    for entry in range(first, last):
        row, block = entries.rows[entry], entry >> block_bits
        for term in vectors.terms[vectors.offsets[row] : vectors.offsets[row + 1]]:
            postings[term] += 1
            segments[term] += last_block[term] != block
            last_block[term] = block


@kernel
def fill_blocks(
    vectors: Vectors,
    entries: Entries,
    first: int,
    last: int,
    last_block: Ints,
    next_posting: Ints,
    next_segment: Ints,
    index: BlockedIndex,
) -> None:
    for entry in range(first, last):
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
            index.postings[next_posting[term]] = fixed_point(weight) << 16 | place
            next_posting[term] += 1
        for lower in range(level + 1):
            index.tails[lower, entry] = min(math.ceil(255 * math.sqrt(tail)), 255)
