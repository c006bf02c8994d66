"""Runs one step of a join: extends partial derivations by their partners."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whirl.columns.arrays import Floats, Ints, gathered, ranges, run_starts
from whirl.executor.context import ClauseContext
from whirl.executor.search.filters import FilterLink
from whirl.executor.search.links import ALL, BELOW, IndexLink, KeyLink, Keys, Link, WeightedLink
from whirl.expressions.derivations import Derivations
from whirl.kernels.relational.rank_join import Streams, merge_streams
from whirl.kernels.search.scores import round_scores
from whirl.planner.plan import ROOT, Step
from whirl.similarity.protocols import Advance, BatchTooLarge, Hits
from whirl.support import runtime

# The tag ORIGIN is a derivation's place in the batch of roots. A step's number, or ROOT, tags its item.
ORIGIN = ROOT - 1

_LISTS_KEPT = 16


@dataclass(frozen=True)
class Frontier:
    """Where a step stopped, for each root that had more extensions than the width allowed.

    Every derivation that was not reached scores below `bounds`, or as much and comes after `rows`.
    """

    origins: Ints
    bounds: Floats
    rows: dict[int, Ints]


def _link_for(context: ClauseContext, step: Step, items: Derivations, priors: Floats) -> tuple[Link, Floats]:
    """A link, and the priors by which it ranks."""
    if step.indexed:
        return FilterLink(context, step, items, priors), priors
    if step.similarity is None:
        return KeyLink(Keys(context, step, items), priors), priors
    similarity = context.clause.similarities[step.similarity]
    if similarity.weight is None or step.together:
        return IndexLink(context, step, items, priors), priors
    link = WeightedLink(context, step, items, priors, similarity.weight)
    return link, priors if (priors == link.ceiling).all() else np.full(len(priors), link.ceiling)


class Extender:
    """A step with its items, indexed by `priors`."""

    def __init__(
        self, context: ClauseContext, step: Step, items: Derivations, priors: Floats, tag: int | None
    ) -> None:
        self._context, self.step, self.items, self._tag = context, step, items, tag
        self._work = context.work[step]
        with self._work.timed():
            self._link, self._priors = _link_for(context, step, items, priors)
        self.is_even = self._link.is_even
        self.ranks_by_prior = self._priors is priors
        self._ahead: tuple[Hits, int] | None = None
        self._promises = np.empty(0)

    @cached_property
    def _item_rows(self) -> Ints:
        return self._matrix(self.items)

    @cached_property
    def _kernel_priors(self) -> Floats:
        """A long relation's scores may be one number that is broadcast, which a kernel cannot take."""
        return np.require(self._priors, np.float64, ["C", "W"])

    def look_ahead(self, parents: Derivations, width: int, floor: float) -> Floats:
        """The most that this step can add to each row of its parent. Small lists are kept."""
        run = runtime.current()
        k = width if len(parents) * width <= _LISTS_KEPT * run.tuning.batch_rows else 1
        with self._work.timed():
            floors = np.full(len(parents), floor * BELOW)
            found = self._link.hits(
                parents,
                floors,
                k,
                ALL,
                lambda share: run.report("looking ahead", int(share * len(parents)), len(parents)),
            )
        self._ahead, self._promises = (found, k), np.zeros(len(parents))
        best = found.starts[found.counts > 0]
        self._promises[found.counts > 0] = found.similarities[best] * self._priors[found.items[best]]
        if not self.is_even:
            self._promises = np.minimum(self._promises / BELOW, 1.0)
        return self._promises

    def promise(self, batch: Derivations) -> Floats | float:
        """The most that this step can multiply each derivation's score by."""
        return (
            self._link.ceiling if self.step.parent is None else self._promises[batch.tags[self.step.parent]]
        )

    def extend(
        self,
        batch: Derivations,
        bases: Floats,
        floors: Floats,
        width: int | None,
        advance: Advance = None,
        frontiers: list[Frontier] | None = None,
    ) -> Derivations:
        """Each root's `width` best extensions, or else all. `bases` bounds the rest of each score."""
        with self._work.timed():
            lists = self._lists(batch, bases, floors, width or ALL, advance)
            if width is not None and not (opens := run_starts([batch.tags[ORIGIN]])).all():
                parents, places = self._merge(batch, bases, lists, np.flatnonzero(opens), width)
            elif len(batch) > 1 and lists.counts.sum() > runtime.current().tuning.batch_rows:
                raise BatchTooLarge
            else:
                parents = np.arange(len(batch)).repeat(lists.counts)
                places = ranges(lists.starts, lists.counts)
            items, similarities = gathered(lists.items, places), np.broadcast_to(1.0, len(places))
            if self.step.similarity is not None:
                similarities = gathered(lists.similarities, places)
            extended = self._joined(batch.take(parents), items, similarities)
            if frontiers is not None:
                counts = np.bincount(extended.tags[ORIGIN])
                origins = np.flatnonzero(counts == width)
                last = counts.cumsum()[origins] - 1
                bounds = round_scores(bases[parents[last]] * (similarities[last] * self._priors[items[last]]))
                if not self.is_even:
                    bounds[np.isin(origins, batch.tags[ORIGIN][bases != 1])] /= BELOW
                frontiers.append(
                    Frontier(origins, bounds, {atom: rows[last] for atom, rows in extended.rows.items()})
                )
            extended = self._context.check(extended, self.step.checks, self._work)
        self._work.rows += len(extended)
        return extended

    def _lists(self, batch: Derivations, bases: Floats, floors: Floats, k: int, advance: Advance) -> Hits:
        if self._ahead is not None and self.step.parent is not None and k <= self._ahead[1]:
            found, parents = self._ahead[0], batch.tags[self.step.parent]
            counts = np.where(bases > 0, np.minimum(found.counts[parents], k), 0)
            return found._replace(starts=found.starts[parents], counts=counts)
        if floors.any() or not bases.all():
            # Where nothing scales a worth, it is the score itself, and the floor applies to the last digit.
            scaled = np.divide(floors * BELOW, bases, out=np.full(len(bases), 2.0), where=bases > floors / 2)
            floors = np.where(bases == 1, floors, scaled)
        return self._link.hits(batch, floors, k, runtime.current().tuning.batch_rows, advance)

    def _merge(
        self, batch: Derivations, bases: Floats, lists: Hits, firsts: Ints, width: int
    ) -> tuple[Ints, Ints]:
        streams = Streams(
            bases=bases,
            cursors=lists.starts.copy(),
            ends=lists.starts + lists.counts,
            rows=self._matrix(batch),
            items=lists.items,
            similarities=lists.similarities,
            priors=self._kernel_priors,
            item_rows=self._item_rows,
            heads=np.empty(len(batch)),
        )
        room = int(np.minimum(np.add.reduceat(lists.counts, firsts), width).sum())
        parents, places = np.empty(room, np.int64), np.empty(room, np.int64)
        merge_streams(
            streams, np.append(firsts, len(batch)), width, np.empty(len(batch), np.int64), parents, places
        )
        return parents, places

    def _matrix(self, batch: Derivations) -> Ints:
        matrix = np.zeros((len(batch), len(self._context.clause.atoms)), np.int64)
        for atom, rows in batch.rows.items():
            matrix[:, atom] = rows
        return matrix

    def _joined(self, batch: Derivations, items: Ints, similarities: Floats) -> Derivations:
        batch = batch.beside(self.items, items, similarities)
        for index in self.step.together or (self.step.similarity, self.step.second):
            if index is not None and self._context.clause.similarities[index].is_named:
                is_alone = self.step.second is None and not self.step.together
                batch.similarities[index] = (
                    similarities if is_alone else self._context.scorers[index].scores(batch)
                )
        if self._tag is not None:
            batch.tags[self._tag] = items
        return batch
