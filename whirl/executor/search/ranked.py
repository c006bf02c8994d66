"""The last step under `top k … by`, as in an as-of join: only a derivation's first k partners can be kept.

Items are put in the order of `by`, and an index lists the first few that pass the order tests. A derivation
that the step's checks leave with fewer than k is searched again, wider.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from whirl.columns.arrays import Ints, all_ones, best_first, rank_in_run, run_starts, sort_order
from whirl.executor.context import ClauseContext
from whirl.executor.cuts import sort_key
from whirl.executor.search.filters import FilterLink
from whirl.executor.search.links import ALL
from whirl.executor.search.steps import ORIGIN
from whirl.expressions.comparisons import JoinCondition
from whirl.expressions.derivations import Derivations
from whirl.kernels.search.scores import round_scores
from whirl.planner.plan import Step
from whirl.support import runtime

WIDENING = 8
_PLACE = ORIGIN - 1


def rankings_of(context: ClauseContext, step: Step, items: Derivations) -> list["Ranking"]:
    """Each pair belongs to one of them. There are several if `by` starts with a difference."""
    cut, atoms = context.clause.cut, step.source.atoms
    terms = map(context.compiler.value, cut.by)
    keys = [
        sort_key(term, key, ascends)(items)
        for term, key, ascends in zip(terms, cut.by, cut.ascending, strict=True)
        if term.atoms and term.atoms <= atoms
    ]
    if (difference := context.difference_across(atoms)) is None:
        return [Ranking(context, step, items, keys)]
    rankings, way = [], 1 if cut.ascending[0] else -1
    for test, ranks, is_exact in difference.sides(atoms):
        first = way * ranks.over(items)
        rankings.append(
            Ranking(context, step, items, [first, *keys] if is_exact else [first], [test], is_exact)
        )
    return rankings


class Ranking:
    """The pairs that pass the `tests`. `is_exact` says that items which tie in the `keys` tie under `by`."""

    def __init__(
        self,
        context: ClauseContext,
        step: Step,
        items: Derivations,
        keys: Sequence[Ints],
        tests: Sequence[JoinCondition] = (),
        is_exact: bool = True,
    ) -> None:
        self._context, self._step, self._work = context, step, context.work[step]
        self._k, self._threshold = context.clause.cut.count or 0, context.clause.cut.threshold
        self._is_exact = is_exact and not (step.checks.similarities or step.checks.factors)
        self._is_even = bool((items.scores == items.scores[:1]).all())
        with self._work.timed():
            self._order = sort_order([*keys, best_first(round_scores(items.scores))])
            self._items, self._keys = items.take(self._order), keys
            self._link = FilterLink(context, step, self._items, np.ones(len(items)), tests)

    def is_exact_for(self, batch: Derivations) -> bool:
        """Whether ties, too, come in the cut's order. Rounding may reorder products of unlike scores."""
        return self._is_exact and (self._is_even or all_ones(batch.scores))

    def best(self, batch: Derivations) -> Iterator[Derivations]:
        """Each derivation's k best extensions, and no others if it is exact."""
        run, is_exact = runtime.current(), self.is_exact_for(batch)
        ties = None if is_exact else self._ties
        pending = [(batch, self._k if is_exact else self._k + 1)]
        while pending:
            run.check_time()
            batch, width = pending.pop()
            width = min(width, len(self._items) + 1)
            if len(batch) > (size := max(run.tuning.batch_rows // width, 1)):
                pending += [(batch.take(part), width) for part in reversed(runtime.slices(len(batch), size))]
                continue
            with self._work.timed():
                found, unsure = self._attempt(batch, width, ties)
            self._work.rows += len(found)
            yield found
            if len(unsure):
                pending.append((batch.take(unsure), width * WIDENING))

    @cached_property
    def _ties(self) -> Ints:
        """A number for each item, which rises where the keys change."""
        keys = [key[self._order] for key in self._keys] or [np.zeros(len(self._order), np.int64)]
        return run_starts(keys).cumsum()

    def _attempt(self, batch: Derivations, width: int, ties: Ints | None) -> tuple[Derivations, Ints]:
        """The extensions of the derivations for which this width is enough, and the places of the others."""
        lists = self._link.hits(batch, np.zeros(len(batch)), width, ALL, None)
        parents = np.arange(len(batch)).repeat(lists.counts)
        found = batch.take(parents).beside(self._items, lists.items)
        found.tags |= {ORIGIN: parents, _PLACE: lists.items}
        found = self._context.check(found, self._step.checks, self._work)
        found = replace(found, scores=round_scores(found.scores))
        found = found.where(found.scores >= self._threshold if self._threshold else found.scores > 0)
        sure = parents = found.tags[ORIGIN]
        if ties is not None:
            # An item that was not listed may beat those that tie with the last that was.
            lasts = lists.items[(lists.starts + lists.counts - 1)[parents]]
            sure = parents[ties[found.tags[_PLACE]] < ties[lasts]]
        is_unsure = (lists.counts == width) & (np.bincount(sure, minlength=len(batch)) < self._k)
        is_kept = ~is_unsure[parents]
        if ties is None and width > self._k:
            is_kept &= rank_in_run(parents) < self._k
        return found.where(is_kept), np.flatnonzero(is_unsure)
