"""Runs a join, finding either each root's best derivations or all that reach a floor.

The first is a beam search that proves itself right: a root is done when its k-th derivation beats
every frontier, and is searched again, wider, when it does not.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from whirl.columns.arrays import (
    Floats,
    Ints,
    Mask,
    all_ones,
    best_first,
    is_sorted,
    precedes,
    rank_in_run,
    sort_order,
)
from whirl.errors import Span
from whirl.executor.context import ClauseContext
from whirl.executor.cuts import Collector
from whirl.executor.search.ranked import WIDENING, Ranking, rankings_of
from whirl.executor.search.steps import ORIGIN, Extender, Frontier
from whirl.expressions.derivations import Derivations
from whirl.kernels.search.scores import round_scores
from whirl.logical.plan import Cut
from whirl.planner.plan import ROOT, Join, Scan
from whirl.similarity.protocols import Advance, BatchTooLarge
from whirl.support import memory, runtime

_SPLIT = 4
_FIRST_BATCH = 1024
_STREAMED_ROOTS = 2**17
_SAMPLES = (16, 64, 256, 1024)
# No more than one root in so many is searched twice.
_ONE_IN = 16
# The chance that the floor of a sample lies above the truth.
_RISK = 1e-9


def rows_of(context: ClauseContext, source: Scan | Join) -> Derivations:
    """A source's derivations, in row order."""
    if isinstance(source, Join):
        collector = Collector(context, Cut())
        JoinSearch(context, source, collector, is_last=False).run()
        found = collector.finish()
        return found.take(sort_order(found.row_order))
    if source.atom is None:
        return context.check(Derivations(np.ones(1)), source.checks, context.work[source])
    return context.scanned[source.atom]


class JoinSearch:
    """Scores are rounded only by the last join of a clause."""

    def __init__(
        self, context: ClauseContext, join: Join, collector: Collector, is_last: bool = True
    ) -> None:
        self._rankings: list[Ranking] = []
        if join.steps and (last := join.steps[-1]).is_ranked:
            self._rankings = rankings_of(context, last, rows_of(context, last.source))
            join, is_last = replace(join, steps=join.steps[:-1]), False
        self._context, self._join, self._collector, self._is_last = context, join, collector, is_last
        self._run = runtime.current()
        self._roots = rows_of(context, join.root)
        self._k = join.width or 0
        self._first_width = 2 * self._k + 2 if any(step.checks for step in join.steps) else self._k + 1
        self._steps = self._prepare(context)
        # One search with nothing after it ranks by the score itself, so its lists are the answer.
        self._is_direct = (
            len(join.steps) == 1
            and not join.steps[0].checks
            and (self._steps[0].is_even or all_ones(self._roots.scores))
            and self._steps[0].ranks_by_prior
        )
        self._first_width = self._k if self._is_direct else self._first_width
        is_cut_by_root = self._k or (len(self._rankings) == 1 and not join.steps)
        self._is_grouped = bool(is_cut_by_root) and collector.separates(self._roots)
        self._done, self._seems_to_fit = 0, False

    def _prepare(self, context: ClauseContext) -> list[Extender]:
        """Last step first, since each one's best scores become priors of its parent."""
        steps = self._join.steps
        sources = {ROOT: self._roots} | {
            place: rows_of(context, step.source) for place, step in enumerate(steps)
        }
        priors = {place: items.scores for place, items in sources.items()}
        extenders = []
        for place, step in reversed(list(enumerate(steps))):
            is_parent = any(later.parent == place for later in steps)
            extenders.append(
                Extender(context, step, sources[place], priors[place], place if is_parent else None)
            )
            if step.parent is not None:
                promises = extenders[-1].look_ahead(
                    sources[step.parent], self._first_width, self._collector.floor
                )
                priors[step.parent] = priors[step.parent] * promises
        return extenders[::-1]

    def run(self) -> None:
        count, tuning = len(self._roots), self._run.tuning
        is_beam = bool(self._k and self._steps)
        if self._collector.keeps_all and self._steps:
            self._size_up()
        largest = (
            max(tuning.batch_rows // self._first_width, 1)
            if is_beam
            else min(_STREAMED_ROOTS, tuning.batch_rows)
        )
        # A global cut starts small, to have a floor soon.
        size = min(_FIRST_BATCH, largest) if self._collector.is_global else largest
        start = 0
        while True:
            stop = min(start + size, count)
            roots = self._roots.take(slice(start, stop))
            roots.tags = {ROOT: np.arange(start, stop)}
            floors = np.full(len(roots), self._floor_for_later_roots())

            def advance(share: float, start: int = start, stop: int = stop) -> None:
                self._run.report("matching", start + int(share * (stop - start)), count)

            advance(0)
            if is_beam:
                self._widen(roots, floors, self._first_width, advance)
            else:
                self._stream(roots, floors, advance)
            if stop == count:
                return
            start, size = stop, min(size * _SPLIT, largest)

    def _size_up(self) -> None:
        """Refuse at once what cannot fit. The sample's work is left out of the counts of `explain`."""
        context, steps = self._context, self._join.steps
        named = [
            each for each in context.clause.similarities if each.is_named and each.atoms <= self._join.atoms
        ]
        columns = len(self._join.atoms) + len(named) + 1
        if len(self._roots) * math.prod(len(step.items) for step in self._steps) <= memory.room_for(columns):
            return

        def counts_of(places: Ints) -> Ints:
            roots, floor = self._roots.take(places), self._collector.floor
            roots.tags, counts = {ROOT: places}, np.zeros(len(places), np.int64)
            for batch in self._extended(roots, np.full(len(places), floor)):
                kept = batch.scores >= floor if floor else batch.scores > 0
                counts += np.bincount(batch.tags[ORIGIN][kept], minlength=len(places))
                if counts.sum() > memory.room_for(columns):
                    break
            return counts

        before = [replace(context.work[step]) for step in steps]
        self._seems_to_fit = _sample_fits(len(self._roots), counts_of, columns, context.clause.span)
        for step, work in zip(steps, before, strict=True):
            now = context.work[step]
            now.rows, now.postings, now.pairs = work.rows, work.postings, work.pairs
            now.candidates = work.candidates

    def _floor_for_later_roots(self) -> float:
        """Where the root's row decides ties, a later root must do better than the last derivation kept."""
        floor, atoms = self._collector.floor, self._join.root.atoms
        is_decisive = atoms == set(range(len(atoms)))
        return (
            math.nextafter(floor, 2)
            if is_decisive and self._collector.is_global and self._collector.was_reached
            else floor
        )

    def _bases(self, batch: Derivations, place: int) -> Floats:
        """Each score times the most that later steps can add, but for those in this step's priors."""
        bases = batch.scores
        for later in self._steps[place + 1 :]:
            if later.step.parent is None or later.step.parent < place:
                bases = bases * later.promise(batch)
        return bases

    def _deliver(self, batch: Derivations, is_settled: bool = False) -> None:
        if len(batch):
            self._done = max(self._done, int(batch.tags[ROOT][-1]) + 1)
        # The first roots may have far more partners than the rest, so a sample is believed before them.
        share_done = 0 if self._seems_to_fit else self._done / max(len(self._roots), 1)
        self._collector.add(batch, share_done, is_settled)

    def _stream(self, roots: Derivations, floors: Floats, advance: Advance = None) -> None:
        for batch in self._extended(roots, floors, advance):
            for ranking in self._rankings:
                is_settled = self._is_grouped and ranking.is_exact_for(batch)
                for found in ranking.best(batch):
                    self._deliver(found, is_settled)
            if not self._rankings:
                self._deliver(batch)

    def _extended(self, roots: Derivations, floors: Floats, advance: Advance = None) -> Iterator[Derivations]:
        """Depth first, splitting any batch that would grow too large."""
        roots.tags[ORIGIN] = np.arange(len(roots))
        pending = [(roots, 0)]
        while pending:
            batch, place = pending.pop()
            self._run.check_time()
            if place == len(self._steps):
                if self._is_last and not all_ones(batch.scores):
                    batch.scores = round_scores(batch.scores)
                yield batch
                continue
            own_floors = np.maximum(floors[batch.tags[ORIGIN]], self._collector.floor)
            try:
                first_try = advance if batch is roots else None
                extended = self._steps[place].extend(
                    batch, self._bases(batch, place), own_floors, None, first_try
                )
                pending.append((extended, place + 1))
            except BatchTooLarge:
                pending += [(batch.take(part), place) for part in reversed(list(_quarters(len(batch))))]
            if batch is not roots and advance is not None:
                self._run.report("matching", self._done, len(self._roots))

    def _widen(self, roots: Derivations, floors: Floats, width: int, advance: Advance = None) -> None:
        if width > self._run.tuning.widest_beam:
            return self._stream(roots, floors)
        try:
            found, frontiers = self._beam(roots, floors, width, advance)
        except BatchTooLarge:
            if len(roots) == 1:
                return self._stream(roots, floors)
            for part in _quarters(len(roots)):
                self._widen(roots.take(part), floors[part], width)
            return None
        origins = found.tags[ORIGIN]
        counts = np.bincount(origins, minlength=len(roots))
        kth = np.where(counts == self._k, counts.cumsum() - 1, -1)
        is_open = np.zeros(len(roots), np.bool_)
        for frontier in frontiers:
            is_open[frontier.origins[~_is_beaten(frontier, found, kth, floors)]] = True
        unsure = np.flatnonzero(is_open)
        if len(unsure):
            floors = np.maximum(floors, np.append(found.scores, 0.0)[kth])
            found = found.where(~is_open[origins])
        self._collector.was_reached |= self._is_grouped and bool((kth >= 0).any())
        self._deliver(found, self._is_grouped)
        width *= WIDENING
        for part in runtime.slices(len(unsure), max(self._run.tuning.batch_rows // width, 1)):
            again = unsure[part]
            self._widen(roots.take(again), np.maximum(floors[again], self._collector.floor), width)
        return None

    def _beam(
        self, roots: Derivations, floors: Floats, width: int, advance: Advance
    ) -> tuple[Derivations, list[Frontier]]:
        """Each root's k best among those that a beam of this width reaches."""
        self._run.check_time()
        batch, frontiers = roots, list[Frontier]()
        batch.tags[ORIGIN] = np.arange(len(roots))
        for place, step in enumerate(self._steps):
            own_floors = floors[batch.tags[ORIGIN]]
            bases, told = self._bases(batch, place), None if place else advance
            batch = step.extend(batch, bases, own_floors, width, told, None if self._is_direct else frontiers)
        batch.scores = round_scores(batch.scores)
        if floors.any():
            batch = batch.where(batch.scores >= floors[batch.tags[ORIGIN]])
        if self._is_direct:
            return batch, frontiers
        keys = [batch.tags[ORIGIN], best_first(batch.scores), *batch.row_order]
        if not is_sorted(keys):
            batch = batch.take(sort_order(keys))
        return batch.where(rank_in_run(batch.tags[ORIGIN]) < self._k), frontiers


def _quarters(count: int) -> Iterator[slice]:
    return iter(runtime.slices(count, -(-count // _SPLIT)))


def _is_beaten(frontier: Frontier, found: Derivations, kth: Ints, floors: Floats) -> Mask:
    """Whether nothing behind the frontier can displace a root's k-th derivation, or reach its floor."""
    beaten: Mask = frontier.bounds < floors[frontier.origins]
    full = np.flatnonzero(kth[frontier.origins] >= 0)
    last, atoms, unbound = kth[frontier.origins[full]], sorted(found.rows), np.full(len(full), -1)
    mine = [-found.scores[last].view(np.int64), *(found.rows[atom][last] for atom in atoms)]
    theirs = [frontier.rows[atom][full] if atom in frontier.rows else unbound for atom in atoms]
    beaten[full] |= precedes(mine, [-frontier.bounds[full].view(np.int64), *theirs])
    return beaten


def _sample_fits(roots: int, counts_of: Callable[[Ints], Ints], columns: int, span: Span) -> bool:
    """Refuses a join that surely does not. `counts_of` gives the derivations of some roots, each."""
    drawn = np.random.default_rng(0).choice(roots, min(roots, _SAMPLES[-1]), replace=False)
    room, counts = memory.room_for(columns), np.empty(0, np.int64)
    for size in _SAMPLES:
        if size * _ONE_IN > roots:
            break
        counts = np.append(counts, counts_of(np.sort(drawn[len(counts) : size])))
        if max(_floor_of_mean(counts) * roots, counts.sum()) > room:
            raise memory.too_many(f"about {counts.mean() * roots:,.0f}", span)
        if counts.sum() > room / _ONE_IN:
            return False
    return bool(len(counts) and counts.mean() * roots <= room)


def _floor_of_mean(counts: Ints) -> float:
    """A few heavy roots must not speak for all, so the heaviest count as 0.

    The Dvoretzky–Kiefer–Wolfowitz inequality says how many, whatever the distribution.
    """
    doubted = math.ceil(math.sqrt(len(counts) * -math.log(_RISK) / 2))
    return float(np.sort(counts)[:-doubted].sum() / len(counts))
