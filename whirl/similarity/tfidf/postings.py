"""Builds the two kinds of inverted index."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints, offsets_of, sort_order
from whirl.kernels.jit.compiler import prepare
from whirl.kernels.jit.simd import LANES
from whirl.kernels.search.blocked_index import BlockedIndex, count_segments, fill_blocks
from whirl.kernels.search.ordered_index import POSTING, Drafts, OrderedIndex, draft_postings, place_postings
from whirl.kernels.search.sketches import NO_SKETCHES, Sketches, fill_sketches
from whirl.kernels.search.top_k import Entries
from whirl.similarity.entries import entries_of
from whirl.similarity.tfidf.weights import WeightedTexts
from whirl.support import allocators, runtime
from whirl.support.runtime import Strategy

_TAIL_LEVELS = 12
_SORTED_TOGETHER = 2**15
_TERMS_WORTH_A_SKETCH = 8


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
        lists = _ordered_lists(texts, entries, entry_keys, threshold)
        is_long = terms >= _TERMS_WORTH_A_SKETCH * len(entries.rows)
        sketches = sketches_of(texts, entries.rows, entries.priors) if is_long else NO_SKETCHES
        postings = OrderedIndex(*lists, sketches)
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


def _ordered_lists(
    texts: WeightedTexts, entries: Entries, keys: Ints, threshold: float
) -> tuple[Ints, NDArray[Any]]:
    """Apart from the sketches, so that the hashes are freed before those are made."""
    run, parts = runtime.current(), runtime.shares(len(entries.rows))
    # Each thread drafts its own entries, so it needs its own place in every term's list.
    cursors = np.zeros((len(parts), len(texts.vectors.idf)), np.int64)
    drafts = Drafts(np.empty(0, POSTING), np.empty(0, np.uint64))

    def draft(part: int) -> None:
        first, last = parts[part].start, parts[part].stop
        draft_postings(texts.vectors, entries, first, last, float(threshold), cursors[part], drafts)

    prepare(draft_postings, texts.vectors, entries, 0, 0, 0.0, cursors[0], drafts)
    run.run(draft, range(len(parts)))
    starts = offsets_of(cursors.sum(0))
    cursors = cursors.cumsum(0) - cursors + starts[:-1]
    drafts = Drafts(np.empty(starts[-1], POSTING), np.empty(starts[-1], np.uint64))
    run.run(draft, range(len(parts)))
    has_keys = keys.any()

    def sort_lists(terms: tuple[int, int]) -> None:
        edges = starts[terms[0] : terms[1] + 1]
        postings, hashes = drafts.postings[edges[0] : edges[-1]], drafts.hashes[edges[0] : edges[-1]]
        lists = np.arange(len(edges) - 1).repeat(np.diff(edges))
        order = sort_order([lists, *([keys[postings["entry"]]] if has_keys else []), postings["run"]])
        unsorted = postings.view(np.uint8).copy().view(POSTING)
        place_postings(Drafts(unsorted, hashes), order, postings)

    cuts = np.searchsorted(starts, [*range(0, starts[-1], _SORTED_TOGETHER), starts[-1]])
    prepare(place_postings, drafts, starts, drafts.postings)
    run.run(sort_lists, list(pairwise(dict.fromkeys(cuts.tolist()))))
    return starts, drafts.postings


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
