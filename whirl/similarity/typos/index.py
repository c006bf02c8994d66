"""Searches by letter counts, which rule out most texts for a small share of what a score costs.

A kernel aligns the rest and nominates the best. Where the counts rule out too few, `edit` sweeps the texts
with many probes at once. RapidFuzz's matrix does that for `jaro`, and for probes too long for a kernel.
"""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import Floats, Ints, sort_order
from whirl.kernels.jit.simd import PROBE_LANES
from whirl.kernels.search.scores import round_scores
from whirl.kernels.search.top_k import PAIRS_SCORED, Entries, Probes
from whirl.kernels.strings import count_filter
from whirl.kernels.strings.bit_parallel import ALPHABET, WIDTH, Pattern
from whirl.kernels.strings.count_filter import (
    GAVE_UP,
    LEAST_PRIOR,
    SLACK,
    TINY,
    Comparison,
    FilterScratch,
    Letters,
    MarkRanges,
    Nominees,
)
from whirl.kernels.strings.lcs_filter import STRETCH, Lanes, Swept, sweep
from whirl.similarity.entries import NO_MARK, entries_of, heaps_for, in_order_of, probes_of
from whirl.similarity.protocols import BatchTooLarge, Hits, Items, Request
from whirl.similarity.scanning import ranked_hits, search_in_parts
from whirl.similarity.typos.metrics import Metric
from whirl.similarity.typos.texts import FoldedTexts
from whirl.support import runtime

# Tuning's chunk of probes sets the scale of these, so that small tables can take every path.
_TASKS_PER_CHUNK, _CHUNKS_PER_TILE, _BUDGETS_PER_CHUNK = 4, 8, 16
# Bounding this many texts costs about as much as scoring a few.
_ENTRIES_PER_SEED = 2048
# A matrix is worth its setting up only for several probes, and beats aligning only most of its cells.
_FEW_PROBES, _MATRIX_SHARE = 8, 0.7
# Sweeping a text costs about as much as aligning it this many times, however many lanes are in use.
_SWEEP_COST = 1.5


class _Table(NamedTuple):
    """`marks` goes with `entries.items`."""

    entries: Entries
    keys: Ints
    letters: Letters
    marks: Ints
    mark_ranges: MarkRanges


class _Pairs(NamedTuple):
    """A similarity is NaN until RapidFuzz gives it. A kernel's edit distance is whole, and so the same."""

    owners: Ints
    entries: Ints
    similarities: Floats


class LetterIndex:
    def __init__(self, items: Items, indexed: FoldedTexts, probing: FoldedTexts, metric: Metric) -> None:
        self.indexed, self.probing, self.metric = indexed, probing, metric
        self.table = items.kept(("letters", indexed), lambda: _table_of(items, indexed))
        self.comparison = Comparison(indexed.utf8, self.table.entries.rows, probing.utf8, metric.is_jaro)
        self.least_prior = float(self.table.entries.priors.min(initial=1))
        self.greatest_prior = float(self.table.entries.priors.max(initial=0))

    def search(self, request: Request) -> Hits:
        run, codes = runtime.current(), self.probing.codes[request.rows]
        # Probes with one key share a matrix.
        order = sort_order([request.keys])
        request, codes = request.take(order), codes[order]
        probes = probes_of(request, np.maximum(codes, 0), codes >= 0, self.table.keys)
        # Where keys leave each probe only a few entries, a task takes more probes.
        widest = int((probes.lasts - probes.firsts).max(initial=0))
        usual = min(run.tuning.chunk_probes // _TASKS_PER_CHUNK, -(-len(request) // run.threads))
        size = max(usual, run.tuning.batch_rows // _TASKS_PER_CHUNK // max(widest, 1), 1)

        def search(part: slice) -> tuple[Hits, Ints]:
            task = _Task(self, request.take(part), run, np.zeros(2, np.int64))
            return task.hits(probes.take(part)), task.work

        if widest:
            found = search_in_parts(request, size, search)
        else:
            nothing = np.zeros(len(request), np.int64)
            found = Hits(nothing, nothing, nothing[:0], np.empty(0))
        return in_order_of(order, found)


@dataclass
class _Task:
    """A run of probes, on one thread. Their floors are loose here, and exact in the request."""

    index: LetterIndex
    request: Request
    run: runtime.Runtime
    work: Ints

    def hits(self, probes: Probes) -> Hits:
        implied = self.request.threshold * self.index.least_prior
        probes = probes._replace(floors=np.maximum(probes.floors, implied) * SLACK)
        nominated, counts = self._nominated(probes)
        is_swept = (counts == GAVE_UP) & (not self.index.metric.is_jaro)
        swept = self._swept(probes, np.flatnonzero(is_swept))
        found, total = [nominated], 0
        for pairs in chain(swept, self._from_matrices(probes, np.flatnonzero((counts < 0) & ~is_swept))):
            found.append(pairs)
            self._require_room(total := total + len(pairs.owners))
        return self._ranked(probes, _Pairs(*map(np.concatenate, zip(*found, strict=True))))

    def _nominated(self, probes: Probes) -> tuple[_Pairs, Ints]:
        """The pairs, and each probe's count of nominees, which is negative if it gave up."""
        index, table, request, run = self.index, self.index.table, self.request, self.run
        sizes = probes.lasts - probes.firsts
        count, widest = len(sizes), int(sizes.max(initial=0))
        k = request.k if request.k < widest else 0
        least_budget = (1 + k) * run.tuning.chunk_probes // _BUDGETS_PER_CHUNK
        budgets = np.minimum(np.maximum(sizes // index.metric.pair_cost, least_budget), sizes)
        room = run.tuning.batch_rows // _TASKS_PER_CHUNK // max(count, 1)
        total = int(np.maximum(budgets, np.minimum(sizes, room)).sum())
        found = Nominees(
            budgets=budgets,
            shares=self._shares(probes),
            room=room,
            counts=np.empty(count, np.int64),
            entries=np.empty(total, np.int64),
            worths=np.empty(total, np.float32),
            similarities=np.empty(total),
        )
        seeds = heaps_for(count, k and min(2 * k + widest // _ENTRIES_PER_SEED, widest), run)
        heaps = heaps_for(count, k, run, request.threshold)
        count_filter.nominate(
            table.letters, table.mark_ranges, index.comparison, probes, seeds, heaps, _scratch(), found
        )
        self.work += heaps.work
        owners = np.arange(count).repeat(np.maximum(found.counts, 0))
        kept = np.flatnonzero(found.worths[: len(owners)] >= probes.floors[owners])
        return _Pairs(owners[kept], found.entries[kept], found.similarities[kept]), found.counts

    def _shares(self, probes: Probes) -> Floats:
        """How much of its entries each probe may align, before it is cheaper to join those with its key."""
        if len(probes.rows) < 2:
            return np.ones(len(probes.rows))
        _, labels, alike = np.unique(probes.firsts, return_inverse=True, return_counts=True)
        if not self.index.metric.is_jaro:
            return _SWEEP_COST / np.minimum(alike[labels], PROBE_LANES)
        is_large = (alike[labels] >= _FEW_PROBES) & (probes.lasts - probes.firsts >= count_filter.BLOCK)
        return np.where(is_large, _MATRIX_SHARE, 1.0)

    def _swept(self, probes: Probes, wide: Ints) -> Iterator[_Pairs]:
        if not len(wide):
            return
        index, table, own, k = self.index, self.index.table, probes.take(wide), self.request.k
        k = k if k < (own.lasts - own.firsts).max() else 0
        heaps, lanes = heaps_for(len(wide), k, self.run, self.request.threshold), _lanes()
        room = 2 * lanes.candidates.size
        found = Swept(
            np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room), np.zeros(2, np.int64)
        )
        while found.cursor[0] < len(wide) and not self.run.cancelled[0]:
            count = sweep(
                table.letters, table.mark_ranges, index.comparison, own, heaps, _pattern(), lanes, found
            )
            probes.floors[wide] = own.floors
            owners, entries = wide[found.owners[:count]], found.entries[:count]
            similarities = found.similarities[:count]
            kept = np.flatnonzero(similarities * table.letters.priors[entries] >= probes.floors[owners])
            yield _Pairs(owners[kept], entries[kept], similarities[kept])
        self.work += heaps.work

    def _from_matrices(self, probes: Probes, wide: Ints) -> Iterator[_Pairs]:
        index, k, tile = self.index, self.request.k, _CHUNKS_PER_TILE * self.run.tuning.chunk_probes
        entries, can_cut = index.table.entries, index.least_prior > 2 * LEAST_PRIOR
        for owners in np.split(wide, np.flatnonzero(np.diff(probes.firsts[wide])) + 1) if len(wide) else ():
            own = probes.take(owners)
            first, last, texts = int(own.firsts[0]), int(own.lasts[0]), index.probing.strings(own.rows)
            heaps = heaps_for(len(owners), k, self.run) if can_cut and k < last - first else None
            for start in range(first, last, tile):
                self.run.check_time()
                if self.run.cancelled[0]:
                    return
                part = slice(start, min(start + tile, last))
                cutoff = min(max(own.floors.min() / index.greatest_prior, self.request.threshold * SLACK), 1)
                worths = index.metric.matrix(texts, index.indexed.strings(entries.rows[part]), cutoff * SLACK)
                self.work[PAIRS_SCORED] += worths.size
                if self.request.threshold and index.least_prior < 1:
                    worths[worths < self.request.threshold * SLACK] = 0
                if index.least_prior < 1:
                    worths *= index.table.letters.priors[part]
                if heaps is not None:
                    count_filter.keep_best_of(worths, start, index.table.mark_ranges, own, heaps)
                    kth = np.where(heaps.sizes == k, heaps.values[::k], 0) * SLACK
                    np.maximum(own.floors, kth, out=own.floors)
                places = np.flatnonzero(worths >= np.maximum(own.floors, TINY).astype(np.float32)[:, None])
                rows, columns = np.divmod(places, worths.shape[1])
                yield _Pairs(owners[rows], start + columns, np.full(len(places), np.nan))

    def _ranked(self, probes: Probes, pairs: _Pairs) -> Hits:
        index, table, request = self.index, self.index.table, self.request
        similarities, unscored = pairs.similarities, np.flatnonzero(np.isnan(pairs.similarities))
        if len(unscored):
            similarities[unscored] = index.metric.of_pairs(
                index.probing.strings(probes.rows[pairs.owners[unscored]]),
                index.indexed.strings(table.entries.rows[pairs.entries[unscored]]),
            )
        similarities = round_scores(similarities)
        self.work[PAIRS_SCORED] += len(unscored)
        kept = np.flatnonzero(
            similarities * table.entries.priors[pairs.entries] >= probes.floors[pairs.owners]
        )
        owners, chosen = pairs.owners[kept], pairs.entries[kept]
        counts = np.minimum(table.entries.starts[chosen + 1] - table.entries.starts[chosen], request.k)
        self._require_room(total := int(counts.sum()))
        items = np.empty(total, np.int64)
        excluded = probes.lows[owners], probes.highs[owners]
        count_filter.first_allowed(table.entries, table.marks, chosen, *excluded, counts, items)
        each = np.arange(len(kept)).repeat(counts)
        priors = table.entries.priors[chosen[each]]
        return ranked_hits(request, owners[each], items[: len(each)], similarities[kept[each]], priors)

    def _require_room(self, pairs: int) -> None:
        if pairs > self.request.limit and len(self.request) > 1:
            raise BatchTooLarge


class _Places(threading.local):
    """The kernel leaves this table clear, and clearing a new one would take longer than a small search."""

    def __init__(self) -> None:
        self.table = np.zeros(ALPHABET, np.uint64)


_PLACES = _Places()


def _pattern() -> Pattern:
    return Pattern(_PLACES.table, np.empty(WIDTH + 1, np.uint64))


def _lanes() -> Lanes:
    return Lanes(
        places=np.zeros(256 * PROBE_LANES, np.uint64),
        lengths=np.empty(PROBE_LANES, np.float32),
        floors=np.empty(PROBE_LANES, np.float32),
        candidates=np.empty((PROBE_LANES, STRETCH), np.int64),
        counts=np.empty(PROBE_LANES, np.int64),
    )


def _scratch() -> FilterScratch:
    counts, common = (np.empty(size, np.uint8) for size in (count_filter.KINDS, count_filter.BLOCK))
    return FilterScratch(
        counts,
        common,
        np.empty(count_filter.BLOCK, np.float32),
        np.empty(count_filter.BLOCK, np.int64),
        _pattern(),
    )


def _table_of(items: Items, texts: FoldedTexts) -> _Table:
    entries, keys = entries_of(texts.codes[items.rows], items.priors, items.keys)
    count = len(keys)
    priors = np.maximum(entries.priors, LEAST_PRIOR).astype(np.float32)
    counted = Letters(
        np.zeros((count_filter.KINDS, count), np.uint8),
        np.empty(count, np.float32),
        np.empty(count, np.uint32),
        priors,
    )
    count_filter.count_letters(texts.utf8, entries.rows, counted)
    marks = np.full(len(entries.items), NO_MARK) if items.marks is None else items.marks[entries.items]
    extremes = (extreme.reduceat(marks, entries.starts[:-1]) for extreme in (np.minimum, np.maximum))
    return _Table(entries, keys, counted, marks, MarkRanges(*extremes))
