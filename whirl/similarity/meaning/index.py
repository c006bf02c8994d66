"""Exact search. Matrix products, a block at a time, rule out all but the few pairs that are then scored."""

from contextlib import nullcontext
from itertools import pairwise

import numpy as np

from whirl.columns.arrays import Ints, run_starts, sort_order
from whirl.kernels.search.dense import DenseSearch, offer_products, offer_stretches, sort_heaps
from whirl.kernels.search.top_k import Heaps, Probes
from whirl.similarity.entries import (
    best_hits,
    entries_of,
    heaps_for,
    hits_in,
    in_order_of,
    marks_of,
    probes_of,
)
from whirl.similarity.meaning.sides import Embedded
from whirl.similarity.protocols import Hits, Items, Request
from whirl.similarity.scanning import search_in_parts
from whirl.similarity.tfidf.searcher import NO_SECOND
from whirl.support import runtime
from whirl.support.blas import one_blas_thread

_SLOTS_PER_TASK = 2**20
# Limiting BLAS's threads takes about as long as this many products.
_FEW_PRODUCTS = 2**18


class DenseIndex:
    # A second pass costs as much as the first, so few probes should need one.
    first_room = 256

    def __init__(self, items: Items, indexed: Embedded, probing: Embedded) -> None:
        self._codes = probing.codes
        entries, self._keys = items.kept(
            ("entries", indexed.memo), lambda: entries_of(indexed.codes[items.rows], items.priors, items.keys)
        )
        self.least_prior = float(entries.priors.min(initial=1))
        self.greatest_prior = float(entries.priors.max(initial=0))
        marks = marks_of(entries, items.marks)
        # Twice the most that float32 can lose in a product of unit vectors, however it is summed.
        error = (indexed.width + 8) * float(np.finfo(np.float32).eps)
        self.given = DenseSearch(
            probing.dense, indexed.dense, entries, marks, NO_SECOND, self.greatest_prior, error
        )

    def search(self, request: Request) -> Hits:
        entries = self.given.entries
        is_large = len(request) > 1 and len(request) * len(entries.rows) > _FEW_PRODUCTS
        with one_blas_thread() if is_large else nullcontext():
            return best_hits(request, len(entries.items), self.first_room, self._search)

    def _search(self, request: Request, k: int) -> Hits:
        """Probes with one key share their products, and those with near marks skip the same blocks."""
        run, order = runtime.current(), sort_order([request.keys, request.highs, request.lows])
        request = request.take(order)
        codes = self._codes[request.rows]
        probes = probes_of(request, np.maximum(codes, 0), codes >= 0, self._keys)

        def search(part: slice) -> tuple[Hits, Ints]:
            heaps = heaps_for(part.stop - part.start, k, run, request.threshold)
            self.offer(probes.take(part), heaps, run.tuning)
            sort_heaps(heaps)
            return hits_in(heaps), heaps.work

        size = max(min(run.tuning.chunk_probes, _SLOTS_PER_TASK // k), 1)
        tasks = -(-len(request) // (size * run.threads)) * run.threads
        return in_order_of(order, search_in_parts(request, -(-len(request) // max(tasks, 1)) or 1, search))

    def offer(self, probes: Probes, heaps: Heaps, tuning: runtime.Tuning) -> None:
        """A key with few pairs is not worth a matrix."""
        is_scored = np.ones(len(probes.rows), np.bool_)
        firsts = np.flatnonzero(run_starts([probes.firsts]))
        bounds = np.append(firsts, len(probes.rows))
        # A probe with no value has no entries, but may stand among those that have.
        lasts = np.maximum.reduceat(probes.lasts, firsts)
        for at in np.flatnonzero(np.diff(bounds) * (lasts - probes.firsts[firsts]) > tuning.chunk_probes):
            alike = slice(int(bounds[at]), int(bounds[at + 1]))
            self._multiply(probes, heaps, alike, int(lasts[at]), tuning.batch_rows)
            is_scored[alike] = False
        offer_stretches(self.given, probes, heaps, np.flatnonzero(is_scored))
        # Loads the kernel, where a search has no probes.
        offer_products(self.given, probes, heaps, 0, 0, np.empty((0, 0), np.float32))

    def _multiply(self, probes: Probes, heaps: Heaps, alike: slice, last: int, cells: int) -> None:
        given, own = self.given, probes.take(alike)
        entries, vectors = given.entries, given.vectors.values
        queries = given.queries.values[own.rows]
        width = max(cells // max(queries.shape), 1)
        room = np.empty(len(queries) * min(width, last), np.float32)
        low, high = own.lows.max(), own.highs.min()
        for start, stop in pairwise([*range(own.firsts[0], last, width), last]):
            if heaps.cancelled[0]:
                return
            marks = given.marks.values[entries.starts[start] : entries.starts[stop]]
            if len(marks) and low <= marks.min() and marks.max() <= high:
                continue
            rows = entries.rows[start:stop]
            block = vectors[rows[0] : rows[-1] + 1] if (np.diff(rows) == 1).all() else vectors[rows]
            products = room[: len(queries) * len(block)].reshape(len(queries), -1)
            offer_products(
                given, probes, heaps, alike.start, start, np.matmul(queries, block.T, out=products)
            )
