"""The defaults for a measure that only scores pairs: a search that scores every candidate."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import ClassVar

import numpy as np

from whirl.columns.arrays import (
    Floats,
    Ints,
    Mask,
    all_ones,
    best_first,
    offsets_of,
    ranges,
    rank_in_run,
    run_starts,
    sort_order,
)
from whirl.columns.column import Column
from whirl.kernels.search.scores import round_scores
from whirl.kernels.search.top_k import PAIRS_SCORED
from whirl.similarity.entries import findable
from whirl.similarity.protocols import (
    RIGHT,
    BatchTooLarge,
    Cost,
    Evidence,
    Hits,
    Items,
    Measure,
    Request,
    SearchIndex,
    Side,
    Space,
)
from whirl.support import runtime

_PAIRS_SHARE_OF_BATCH = 4


@dataclass(eq=False)
class PairSpace:
    """A `Space` but for `score`. A subclass overrides what it can do better."""

    measure: Measure
    left: Column
    right: Column

    sampled_pairs: ClassVar[int] = 256

    def score(self, left: Ints, right: Ints) -> Floats:
        raise NotImplementedError

    def column(self, side: Side) -> Column:
        return self.right if side == RIGHT else self.left

    def present(self, side: Side, rows: Ints) -> Mask:
        return self.column(side).present[rows]

    def identities(self, side: Side, rows: Ints) -> Ints:
        return self.column(side).codes[rows]

    def estimate(self) -> Cost:
        scores = self.sampled_scores
        return Cost(float((scores > 0).mean()), float(scores.mean()), is_indexed=False)

    @cached_property
    def sampled_scores(self) -> Floats:
        """Of some random pairs, the same each time. There is at least one."""
        if not len(self.left) or not len(self.right):
            return np.zeros(1)
        draw, count = np.random.default_rng(0).integers, self.sampled_pairs
        return self.score(draw(len(self.left), size=count), draw(len(self.right), size=count))

    def strategy(self, threshold: float, rows: float) -> str:
        return "scan"

    def carries(self, second: Space) -> bool:
        return False

    def index(self, items: Items) -> SearchIndex:
        return ScanIndex(self, items)

    def explain(self, left: int, right: int) -> Evidence:
        return Evidence(str(self.measure))

    def describe(self) -> str:
        return str(self.measure)


class ScanIndex:
    """Every item with the probe's key is a candidate. A subclass narrows that in `candidates`."""

    def __init__(self, space: Space, items: Items) -> None:
        self.space, self.items = space, items
        self.keys = np.zeros(len(items.rows), np.int64) if items.keys is None else items.keys
        self.findable = findable(space.present(items.side, items.rows), items.priors, items.keys)
        self.least_prior = float(items.priors[self.findable].min(initial=1))
        self.greatest_prior = float(items.priors[self.findable].max(initial=0))

    @cached_property
    def _by_key(self) -> tuple[Ints, Ints]:
        members = self.findable[sort_order([self.keys[self.findable]])]
        return members, self.keys[members]

    def candidates(self, request: Request) -> tuple[Ints, Ints, Ints]:
        """Each probe's start and count in a list of findable items, and that list. It misses no hit."""
        members, keys = self._by_key
        starts = np.searchsorted(keys, request.keys)
        return starts, np.searchsorted(keys, request.keys, "right") - starts, members

    def search(self, request: Request) -> Hits:
        starts, counts, members = self.candidates(request)

        def parts() -> Iterator[tuple[slice, Hits]]:
            for part in bounded_runs(counts):
                owners = np.arange(part.stop - part.start).repeat(counts[part])
                yield part, self.best(request.take(part), owners, members[ranges(starts[part], counts[part])])

        return gather_hits(request, parts())

    def best(self, request: Request, owners: Ints, items: Ints) -> Hits:
        """The hits among these pairs of a probe and a findable item."""
        allowed = self.keys[items] == request.keys[owners]
        if (marks := self.items.marks) is not None:
            allowed &= (marks[items] < request.lows[owners]) | (marks[items] > request.highs[owners])
        owners, items = owners[allowed], items[allowed]
        probes, partners = request.rows[owners], self.items.rows[items]
        similarities = self.space.score(
            *((probes, partners) if self.items.side == RIGHT else (partners, probes))
        )
        request.work[PAIRS_SCORED] += len(items)
        return ranked_hits(request, owners, items, similarities, self.items.priors[items])


def ranked_hits(request: Request, owners: Ints, items: Ints, similarities: Floats, priors: Floats) -> Hits:
    """The best of these scored pairs of a probe and an item that it may take."""
    worths = similarities if all_ones(priors) else round_scores(similarities * priors)
    kept = np.flatnonzero(
        (similarities >= request.threshold) & (worths >= request.floors[owners]) & (worths > 0)
    )
    order = kept[sort_order([owners[kept], best_first(worths[kept]), items[kept]])]
    order = order[rank_in_run(owners[order]) < request.k]
    counts = np.bincount(owners[order], minlength=len(request))
    return Hits(offsets_of(counts)[:-1], counts, items[order], similarities[order])


def search_in_parts(request: Request, size: int, search: Callable[[slice], tuple[Hits, Ints]]) -> Hits:
    """Share runs of `size` probes among the threads. `search` gives a run's hits, and the work it took."""
    parts = runtime.slices(len(request), size)
    if len(parts) > 1:
        # Kernels are loaded on this thread, where the wait can be reported and interrupted.
        search(slice(0, 0))

    def counted(outcomes: Iterator[tuple[Hits, Ints]]) -> Iterator[tuple[slice, Hits]]:
        for part, (hits, work) in zip(parts, outcomes, strict=True):
            request.work[:] += work
            yield part, hits

    with closing(runtime.current().map(search, parts)) as outcomes:
        return gather_hits(request, counted(outcomes))


def bounded_runs(counts: Ints) -> list[slice]:
    """Runs of probes that have about as many pairs as may be held at once."""
    size = max(runtime.current().tuning.batch_rows // _PAIRS_SHARE_OF_BATCH, 1)
    firsts = np.flatnonzero(run_starts([offsets_of(counts)[:-1] // size])).tolist()
    return [slice(start, stop) for start, stop in pairwise([*firsts, len(counts)])]


def gather_hits(request: Request, parts: Iterator[tuple[slice, Hits]]) -> Hits:
    """The hits of a request, from those of runs of its probes. Each run's lists lie end to end."""
    found = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    total = 0
    for part, hits in parts:
        found.append((hits.counts, hits.items, hits.similarities))
        total += len(hits.items)
        if total > request.limit and len(request) > 1:
            raise BatchTooLarge
        runtime.current().check_time()
        if request.advance is not None:
            request.advance(part.stop / len(request))
    counts, items, similarities = map(np.concatenate, zip(*found, strict=True))
    return Hits(offsets_of(counts)[:-1], counts, items, similarities)
