"""Builds the two kinds of inverted index."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints, offsets_of
from whirl.kernels.jit.compiler import prepare
from whirl.kernels.jit.simd import LANES, TILE, WIDE_LANES
from whirl.kernels.search.blocked_index import BlockedIndex, count_segments, fill_blocks
from whirl.kernels.search.ordered_index import (
    POSTING,
    Drafts,
    OrderedIndex,
    Sorting,
    count_postings,
    draft_postings,
    sort_postings,
)
from whirl.kernels.search.sketches import Sketches, fill_sketches
from whirl.kernels.search.top_k import Entries
from whirl.similarity.entries import entries_of
from whirl.similarity.tfidf.weights import WeightedTexts
from whirl.support import allocators, runtime
from whirl.support.runtime import Strategy

_TAIL_LEVELS = 12
_SORTED_TOGETHER = 2**18
_LONG_ROW = 8
_LINE_BYTES = 64
MANY_TIES = 5000


@dataclass(frozen=True, eq=False)
class InvertedIndex:
    """Items, searchable by text. Key c's entries are `key_starts[c]:key_starts[c + 1]`."""

    texts: WeightedTexts
    entries: Entries
    key_starts: Ints
    least_prior: float
    greatest_prior: float
    postings: OrderedIndex | BlockedIndex


def build_index(
    texts: WeightedTexts,
    rows: Ints,
    priors: Floats,
    keys: Ints | None,
    strategy: Strategy,
    threshold: float = 0.0,
    variants: Ints | None = None,
) -> InvertedIndex:
    """Index items 0, 1, ..., whose texts are `rows`, for similarities of at least `threshold`.

    Items whose `variants` differ never share an entry.
    """
    values = np.where(texts.lengths[rows] > 0, texts.twins[rows], -1)
    entries, entry_keys = entries_of(values, priors, keys, *([] if variants is None else [variants]))
    entries = entries._replace(rows=rows[entries.items[entries.starts[:-1]]])
    key_starts = offsets_of(np.bincount(entry_keys, minlength=1))
    terms = int(texts.lengths[entries.rows].sum())
    allocators.release_before(terms)
    postings: OrderedIndex | BlockedIndex
    if strategy == "ordered":
        postings = _ordered(texts, entries, entry_keys, threshold, terms >= _LONG_ROW * len(entries.rows))
    else:
        postings = _blocked(texts, entries)
    return InvertedIndex(
        texts,
        entries,
        key_starts,
        float(entries.priors.min(initial=1)),
        float(entries.priors.max(initial=0)),
        postings,
    )


def _ordered(
    texts: WeightedTexts, entries: Entries, keys: Ints, threshold: float, is_long: bool
) -> OrderedIndex:
    run, parts, vectors = runtime.current(), runtime.shares(len(entries.rows)), texts.vectors
    # Each thread drafts its own entries, so it needs its own place in every term's list.
    cursors, threshold = np.zeros((len(parts), len(vectors.idf)), np.int64), float(threshold)
    prepare(count_postings, vectors, entries.rows, threshold, cursors[0])
    run.run(
        lambda at: count_postings(vectors, entries.rows[parts[at]], threshold, cursors[at]), range(len(parts))
    )
    starts = offsets_of(cursors.sum(0))
    cursors = cursors.cumsum(0) - cursors + starts[:-1]
    # Runs take most of a posting's room again, and long rows seldom tie.
    has_runs = not is_long or starts[-1] <= run.tuning.batch_rows or texts.ties >= MANY_TIES
    index = OrderedIndex(
        starts,
        aligned_zeros(starts[-1] + TILE, POSTING),  # the last tile is read whole
        np.zeros(starts[-1] // TILE + 1, np.float32),
        np.empty(starts[-1] * has_runs, np.uint32),
        aligned_zeros(len(entries.rows) * WIDE_LANES * is_long, np.dtype(np.uint32)),
    )
    drafts = Drafts(np.empty(len(entries.rows), np.uint16), np.empty(len(index.runs), np.uint64))

    def draft(at: int) -> None:
        draft_postings(
            vectors, entries, parts[at].start, parts[at].stop, threshold, cursors[at], drafts, index
        )

    prepare(draft_postings, vectors, entries, 0, 0, threshold, starts, drafts, index)
    run.run(draft, range(len(parts)))
    keys = keys if keys.any() else keys[:0]

    def room_for(count: int) -> Sorting:
        words, spare = np.empty((2, count), np.uint64)
        return Sorting(np.empty(count, POSTING), words, spare, np.empty(256, np.int64))

    def sort_lists(terms: tuple[int, int]) -> None:
        edges = starts[terms[0] : terms[1] + 1]
        sort_postings(index, drafts, edges, keys, room_for(np.diff(edges).max()))

    cuts = np.searchsorted(starts, [*range(0, starts[-1], _SORTED_TOGETHER), starts[-1]])
    prepare(sort_postings, index, drafts, starts, keys, room_for(0))
    run.run(sort_lists, list(pairwise(dict.fromkeys(cuts.tolist()))))
    return index


def aligned_zeros(count: int, kind: np.dtype[Any]) -> NDArray[Any]:
    """They start where a line of the cache does."""
    room = np.zeros(count * kind.itemsize + _LINE_BYTES, np.uint8)
    return np.ndarray(count, kind, room, -room.ctypes.data % _LINE_BYTES)


def _blocked(texts: WeightedTexts, entries: Entries) -> BlockedIndex:
    term_count, block_bits = len(texts.vectors.idf), runtime.current().tuning.block_bits
    run = runtime.current()
    parts = runtime.shares(len(entries.rows), 1 << block_bits)
    # Each thread fills its own blocks, so it needs its own place in every term's list.
    postings, segments = np.zeros((2, len(parts), term_count), np.int64)

    def count(part: int) -> None:
        first, last, seen = parts[part].start, parts[part].stop, np.full(term_count, -1)
        count_segments(texts.vectors, entries, first, last, block_bits, seen, postings[part], segments[part])

    prepare(count_segments, texts.vectors, entries, 0, 0, 0, entries.rows, entries.rows, entries.rows)
    run.run(count, range(len(parts)))
    posting_starts, term_starts = offsets_of(postings.sum(0)), offsets_of(segments.sum(0))
    # Each level leaves behind an equal share of the postings.
    cutoffs = np.searchsorted(
        posting_starts, np.linspace(0, posting_starts[-1], _TAIL_LEVELS, endpoint=False)
    )
    index = BlockedIndex(
        block_bits,
        term_starts,
        np.zeros(term_starts[-1] + 1, np.uint32),
        np.full(term_starts[-1] + 1, posting_starts[-1]),
        np.empty(posting_starts[-1], np.uint32),
        cutoffs,
        np.zeros((_TAIL_LEVELS, len(entries.rows) + LANES), np.uint8),
        sketches_of(texts, entries.rows, entries.priors),
    )

    def fill(part: int) -> None:
        places = (posting_starts[:-1] + postings[:part].sum(0), term_starts[:-1] + segments[:part].sum(0))
        fill_blocks(
            texts.vectors,
            entries,
            parts[part].start,
            parts[part].stop,
            np.full(term_count, -1),
            *places,
            index,
        )

    prepare(fill_blocks, texts.vectors, entries, 0, 0, entries.rows, entries.rows, entries.rows, index)
    run.run(fill, range(len(parts)))
    return index


def sketches_of(texts: WeightedTexts, rows: Ints, scales: Floats) -> Sketches:
    starts = offsets_of(texts.lengths[rows])
    sketches = Sketches(starts, np.empty(starts[-1], np.uint32))

    def fill(part: slice) -> None:
        fill_sketches(texts.vectors, rows[part], scales[part], sketches._replace(starts=starts[part.start :]))

    prepare(fill_sketches, texts.vectors, rows, scales, sketches)
    runtime.current().run(fill, runtime.shares(len(rows)))
    return sketches
