"""Runs a batch of probes against an index, on threads."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from whirl.columns.arrays import Floats, Ints, end_to_end, offsets_of, sort_order
from whirl.columns.memo import lazy
from whirl.kernels.jit.compiler import prepare
from whirl.kernels.jit.simd import LANES, TILE
from whirl.kernels.search.blocked import BlockedScratch, search_blocked
from whirl.kernels.search.blocked_index import BlockedIndex
from whirl.kernels.search.ordered import search_ordered
from whirl.kernels.search.ordered_index import NOT_PACKED, PACKED_ROW, PackedRows, pack_rows
from whirl.kernels.search.scores import Vectors
from whirl.kernels.search.signatures import OrderedScratch
from whirl.kernels.search.sketches import NO_SKETCHES, TABLE_SIZE
from whirl.kernels.search.top_k import WAITING, Heaps, Marks, Probes, SecondCosine
from whirl.similarity.entries import heaps_for, in_order_of, with_growing_room
from whirl.similarity.protocols import BatchTooLarge, Hits
from whirl.similarity.tfidf.postings import InvertedIndex, aligned_zeros
from whirl.similarity.tfidf.weights import WeightedTexts
from whirl.support import runtime

_NO_INTS, _NO_WORDS, _NO_FLAGS = np.empty(0, np.int64), np.empty(0, np.uint32), np.empty(0, np.bool_)
_NO_TEXTS = Vectors.of(_NO_INTS, _NO_WORDS, _NO_WORDS, np.empty(0), np.empty(0))
NO_MARKS = Marks(_NO_INTS, _NO_INTS, _NO_INTS)
NO_SECOND = SecondCosine(
    _NO_TEXTS, _NO_FLAGS, _NO_TEXTS, _NO_FLAGS, _NO_INTS, NO_SKETCHES, 0.0, 1.0, 0.0, 0.0
)

_FIRST_ROOM, _WHOLE_ROOM = 128, 2048
_SLOTS_PER_TASK = 2**18
_MOST_WAITING = 32 + TILE
_CHUNKS_WORTH_SORTING, _SHORT_LISTS_PASSED = 16, 2


class Horizons:
    """Narrows a search under an order test, so that a self-join with `j < i` meets each pair once.

    Marks that rise with the rows, as their numbers do, exclude a whole stretch at one end of a key.
    """

    def __init__(self, index: InvertedIndex, marks: Marks) -> None:
        self._index, self._marks = index, marks

    def of(self, probes: Probes) -> tuple[Ints, Ints]:
        """Each probe's `firsts` and `lasts`, without such a stretch."""
        firsts, lasts, marks = probes.firsts, probes.lasts, self._marks
        if not len(marks.values) or not (probes.lows < probes.highs).any():
            return firsts, lasts
        if (takes_lesser := probes.highs >= marks.greatest.max()).any():
            stops = self._least_onwards.searchsorted(_within(firsts, probes.lows))
            lasts = np.where(takes_lesser, stops.clip(firsts, lasts), lasts)
        if (takes_greater := probes.lows <= marks.least.min()).any():
            starts = self._greatest_so_far.searchsorted(_within(firsts, probes.highs), "right")
            firsts = np.where(takes_greater, starts.clip(firsts, lasts), firsts)
        return firsts, lasts

    @lazy
    def _least_onwards(self) -> Ints:
        return np.minimum.accumulate(self._of_entries(np.minimum)[::-1])[::-1].copy()

    @lazy
    def _greatest_so_far(self) -> Ints:
        return np.maximum.accumulate(self._of_entries(np.maximum))

    def _of_entries(self, extreme: np.ufunc) -> Ints:
        edges, marks = (
            self._index.key_starts,
            extreme.reduceat(self._marks.values, self._index.entries.starts[:-1]),
        )
        return _within(edges[:-1].repeat(np.diff(edges)), marks)


def _within(key_starts: Ints, marks: Ints) -> Ints:
    """Numbers in the order of the keys, then of the marks. Those are ranks, but for a missing one's."""
    numbers: Ints = (key_starts << 32) + np.clip(marks + 1, 0, 2**32 - 1)
    return numbers


def packed_rows(index: InvertedIndex, marks: Marks) -> PackedRows:
    count = len(index.entries.rows)
    packed = aligned_zeros(count, PACKED_ROW)
    given = index.texts.vectors, index.entries, marks
    prepare(pack_rows, *given, 0, 0, packed)
    runtime.current().run(
        lambda part: pack_rows(*given, part.start, part.stop, packed), runtime.shares(count)
    )
    return packed


@dataclass
class Searcher:
    """Searches one index with rows of `queries`. `work` adds up postings read and pairs scored."""

    index: InvertedIndex
    queries: WeightedTexts
    threshold: float = 0.0
    marks: Marks = NO_MARKS
    second: SecondCosine = NO_SECOND
    work: Ints = field(default_factory=lambda: np.zeros(2, np.int64))
    packed: PackedRows = field(default_factory=lambda: NOT_PACKED)
    horizons: Horizons | None = None

    def search(
        self, probes: Probes, k: int, limit: int, advance: Callable[[float], None] | None = None
    ) -> Hits:
        """Each probe's k best items, at most `limit` in all. `advance` hears of the share that is done."""

        def search(full: Ints | None, room: int) -> Hits:
            if full is None:
                return self._search_alike_together(probes, room, limit, advance)
            return self._search_all(probes.take(full), room, limit, None)

        k = min(k, len(self.index.entries.items))
        return with_growing_room(k, k if k <= _WHOLE_ROOM else _FIRST_ROOM, search)

    def _search_alike_together(
        self, probes: Probes, k: int, limit: int, advance: Callable[[float], None] | None
    ) -> Hits:
        """Probes with the same first long list read the same memory, and take the same branches."""
        postings, vectors = self.index.postings, self.queries.vectors
        is_few = len(probes.rows) < _CHUNKS_WORTH_SORTING * runtime.current().tuning.chunk_probes
        if is_few or isinstance(postings, BlockedIndex) or not len(vectors.terms):
            return self._search_all(probes, k, limit, advance)
        places = vectors.offsets[probes.rows]
        for _ in range(_SHORT_LISTS_PASSED):
            terms = vectors.terms.take(places, mode="clip")
            places += postings.starts[terms + 1] - postings.starts[terms] <= k
        order = sort_order([vectors.terms.take(places, mode="clip")])
        return in_order_of(order, self._search_all(probes.take(order), k, limit, advance))

    def _search_all(
        self, probes: Probes, k: int, limit: int, advance: Callable[[float], None] | None
    ) -> Hits:
        run, count = runtime.current(), len(probes.rows)
        size = max(min(run.tuning.chunk_probes, _SLOTS_PER_TASK // k, max(-(-count // run.threads), 64)), 1)
        chunks = runtime.tapering(count, size) or [slice(0, 0)]

        def arguments(chunk: slice) -> tuple[Heaps, tuple[Any, ...]]:
            part = probes if len(chunks) == 1 else probes.take(chunk)
            heaps = heaps_for(len(part.rows), k, run, self.threshold, self.index.least_prior)
            index, texts = self.index, (self.index.texts.vectors, self.queries.vectors)
            return heaps, (
                *(index.postings, texts[0], index.entries, self.marks, self.second, texts[1]),
                *(part, heaps, self._scratch(part)),
            )

        def search_chunk(chunk: slice) -> tuple[Ints, Ints, Floats, Ints]:
            heaps, given = arguments(chunk)
            kernel(*given)
            filled = (np.arange(k) < heaps.sizes[:, None]).ravel()
            return heaps.sizes, heaps.items[filled], heaps.similarities[filled], heaps.work

        blocked = isinstance(self.index.postings, BlockedIndex)
        kernel: Callable[..., None] = search_blocked if blocked else search_ordered
        if len(chunks) > 1:
            prepare(kernel, *arguments(slice(0, 0))[1])
        parts: list[list[Any]] = []
        total = 0
        for chunk, (*part, work) in zip(chunks, run.map(search_chunk, chunks), strict=True):
            parts.append(part)
            self.work += work
            total += len(part[1])
            if total > limit and count > 1:
                raise BatchTooLarge
            if advance is not None and count:
                advance(chunk.stop / count)
        counts, items, similarities = (
            parts[0] if len(parts) == 1 else map(end_to_end, zip(*parts, strict=True))
        )
        return Hits(offsets_of(counts)[:-1], counts, items, similarities)

    def _scratch(self, probes: Probes) -> BlockedScratch | OrderedScratch:
        second_table = np.zeros(TABLE_SIZE, np.uint32) if len(self.second.rows) else _NO_WORDS
        firsts, lasts = self.horizons.of(probes) if self.horizons else (probes.firsts, probes.lasts)
        if not isinstance(self.index.postings, BlockedIndex):
            return OrderedScratch(
                firsts=firsts,
                lasts=lasts,
                onwards=np.empty(self.queries.longest),
                addends=np.empty(self.queries.longest),
                masses=np.empty(64, np.float32),
                wide_masses=np.empty(64, np.float32),
                masks=np.empty(64, np.uint32),
                waiting=np.empty(_MOST_WAITING, np.int64),
                entries=np.empty(_MOST_WAITING, np.int64),
                bounds=np.empty(_MOST_WAITING),
                second_table=second_table,
                packed=self.packed,
            )
        starts = offsets_of(self.queries.lengths[probes.rows])
        block = min(1 << self.index.postings.block_bits, -(-len(self.index.entries.rows) // LANES) * LANES)
        return BlockedScratch(
            firsts=firsts,
            lasts=lasts,
            starts=starts,
            kept=np.empty(len(probes.rows), np.int64),
            cursors=np.empty(starts[-1], np.int64),
            ends=np.empty(starts[-1], np.int64),
            weights=np.empty(starts[-1]),
            onwards=np.empty(starts[-1]),
            sums=np.zeros(block, np.uint16),
            held=np.empty(self.queries.longest + 1, np.int64),
            waiting=np.empty(WAITING, np.int64),
            bounds=np.empty(WAITING),
            candidates=np.empty(block + 1, np.int64),
            table=np.zeros(TABLE_SIZE, np.uint32),
            second_table=second_table,
        )
