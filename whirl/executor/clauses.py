"""Plans and runs a view's clauses, projects their derivations on its head, and ranks the rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from whirl.columns.arrays import Floats, Ints, all_ones, best_first, group, is_sorted, sort_order
from whirl.columns.column import Column, concatenate
from whirl.columns.keys import is_key, keys_of
from whirl.columns.relation import Relation
from whirl.errors import describe
from whirl.executor.atoms import noisy_or
from whirl.executor.context import ClauseContext
from whirl.executor.cuts import Collector, best_groups
from whirl.executor.lookup_joins import looked_up
from whirl.executor.search.beam import JoinSearch
from whirl.expressions.aggregates import Aggregation
from whirl.expressions.compiler import Condition
from whirl.expressions.derivations import Derivations
from whirl.expressions.terms import Whole
from whirl.logical.plan import Cell, Clause, has_aggregate
from whirl.planner.joins import Planner
from whirl.planner.plan import Checks, Join
from whirl.support import allocators, runtime
from whirl.support.memory import require_room

_MANY = 2**16
_ONE_ROW_IN = 8
_SAMPLED_SHARE_OF_BATCH = 32


@dataclass(frozen=True)
class HeadRows:
    """A row of the head for each derivation, or for each group of them, which `groups` then tells."""

    columns: list[Column]
    scores: Floats
    derivations: Derivations
    groups: Ints | None = None


class ClauseRun:
    def __init__(self, context: ClauseContext) -> None:
        self.context, self.clause = context, context.clause
        self._collector = Collector(context, self.clause.cut)
        # Compiled first, so that a fault in the head shows before the work is done.
        self._outputs = [
            context.compiler.value(output) for output in self.clause.outputs if not has_aggregate(output)
        ]
        self.plan = self._choose_plan()
        self.notices = list(self.clause.notices)

    def _choose_plan(self) -> Join:
        context, agenda = self.context, self.context.agenda()
        planner = Planner(self.clause, agenda, context)
        if (similarity := planner.searched_similarity()) is not None:
            return planner.search(context.scan(0, Checks()), similarity)
        scans = [context.scan(atom, agenda.take(frozenset([atom]))) for atom in range(len(self.clause.atoms))]
        return planner.join(scans, self._collector.grouped_atoms)

    def derive(self) -> Derivations:
        """The derivations that the cut keeps, in no set order."""
        cut, steps = self.clause.cut, self.plan.steps
        if (
            cut.count is None
            and not cut.threshold
            and not any(s.checks or s.keys or s.indexed or s.similarity is not None for s in steps)
        ):
            # The size of a plain cross product is known beforehand.
            require_room(int(self.plan.estimate), len(self.clause.atoms) + 1, 1.0, self.clause.span)
        if self.plan.is_lookup:
            self._collector.add(looked_up(self.context, self.plan), 1.0)
        else:
            JoinSearch(self.context, self.plan, self._collector).run()
        found = self._collector.finish()
        self.context.work["cut"].rows = len(found)
        if self.clause.cut.is_default and self._collector.was_reached:
            self.notices.append(default_notice(self.clause))
        return found

    def ranked(self, found: Derivations) -> Derivations:
        """Best first. Rows mostly come in order already, and then a stable sort by score is enough.

        `found` may be used up.
        """
        allocators.release_before(len(found))
        if len(found) > _MANY and is_sorted(found.row_order[:1]):
            was_in_order = is_sorted(found.row_order)
            if self.clause.cut.by or not all_ones(found.scores):
                found = found.reordered(sort_order(self._collector.ranking(found)[: -len(found.rows)]))
            if was_in_order:
                return found
        keys = self._collector.ranking(found)
        return found if is_sorted(keys) else found.take(sort_order(keys))

    @property
    def rows_are_distinct(self) -> bool:
        """Whether the head shows enough to tell any two derivations apart."""
        shown = {(output.atom, output.column) for output in self.clause.outputs if isinstance(output, Cell)}
        return not self.clause.aggregates and all(
            all((place, column) in shown for column in atom.columns)
            or any(
                is_key(self.context.compiler.value(Cell(atom.span, place, column)).values)
                for where, column in shown
                if where == place
            )
            for place, atom in enumerate(self.clause.atoms)
        )

    def all_head_rows(self) -> HeadRows:
        """In row order."""
        return self.head_rows(in_row_order(self.derive()))

    def head_rows(self, found: Derivations) -> HeadRows:
        if not self.clause.aggregates:
            return HeadRows([term.over(found) for term in self._outputs], found.scores, found)
        aggregation = Aggregation(self.context.compiler, self.clause.outputs, found, self._copies(found))
        columns, labels = aggregation.columns, aggregation.groups.labels
        if self.clause.group_cut is None:
            return HeadRows(columns, np.ones(aggregation.count), found, labels)
        kept = best_groups(aggregation, self.clause.group_cut)
        self.context.work["groups"].rows = aggregation.count
        places = np.full(aggregation.count, -1)
        places[kept] = np.arange(len(kept))
        labels, is_kept = places[labels], places[labels] >= 0
        columns = [column.take(kept) for column in columns]
        return HeadRows(columns, np.ones(len(kept)), found.where(is_kept), labels[is_kept])

    def _copies(self, found: Derivations) -> Ints | None:
        """The combinations of rows behind each derivation, or None for one each.

        They are Python's integers, if their sum may need those.
        """
        factors = [
            distinct.copies[found.rows[atom]]
            for atom, distinct in enumerate(self.context.distinct)
            if distinct.copies is not None
        ]
        if not factors:
            return None
        most = len(found) * math.prod(int(factor.max(initial=1)) for factor in factors)
        copies: Ints = np.ones(len(found), np.int64 if most < 2**63 else object)
        for factor in factors:
            copies *= factor
        return copies


def in_row_order(found: Derivations) -> Derivations:
    return found if is_sorted(found.row_order) else found.take(sort_order(found.row_order))


def default_notice(clause: Clause) -> str:
    cut = clause.cut.text
    return describe(
        f"{clause.span.place}: the default cut `{cut}` was reached, so weaker matches may be left out",
        hint=f"end the clause with `{cut}` to say so yourself, or with another number, or `top all`",
    )


def project(
    name: str, names: Sequence[str], runs: Sequence[ClauseRun], facts: Relation | None = None
) -> Relation:
    is_alone = len(runs) == 1 and facts is None
    follows_cut = (
        is_alone
        and not runs[0].clause.aggregates
        and (bool(runs[0].clause.cut.by) or runs[0].rows_are_distinct)
    )
    parts = [] if facts is None else [HeadRows(list(facts.columns), facts.scores, Derivations(facts.scores))]
    for run in runs:
        found = run.derive()
        runtime.current().report("ranking")
        with run.context.work["project"].timed():
            found = run.ranked(found) if follows_cut else in_row_order(found)
            parts.append(run.head_rows(found))
    if follows_cut and runs[0].rows_are_distinct:
        return Relation.of(name, names, parts[0].columns, parts[0].scores)

    with runs[-1].context.work["project"].timed():
        columns = [concatenate(pieces) for pieces in zip(*(part.columns for part in parts), strict=True)]
        scores = np.concatenate([part.scores for part in parts])
        groups = group([keys_of(column) for column in columns], len(scores))
        combined = noisy_or(groups, scores)
        order = np.arange(len(groups.firsts))
        if not follows_cut:
            order = sort_order([best_first(combined.scores), best_first(combined.evidence)])
        rows = groups.firsts[order]
        return Relation.of(name, names, [column.take(rows) for column in columns], combined.scores[order])


def with_floor(clause: Clause, sizes: list[int], context_of: Callable[[Clause], ClauseContext]) -> Clause:
    """A global `top k` with a `min` from a sample, so that it gets the index and kernel of a threshold.

    The k-th best of some derivations is at most that of all.
    """
    cut, least_size = clause.cut, runtime.current().tuning.batch_rows // _SAMPLED_SHARE_OF_BATCH
    joins_large = any(
        sum(sizes[atom] > least_size for atom in pair.atoms) == 2 for pair in clause.similarities
    )
    if cut.count is None or cut.per or cut.by or not joins_large:
        return clause
    context = context_of(clause)
    for atom, size in enumerate(sizes):
        if size > least_size:
            context.conditions.append(Condition(Whole(np.arange(size) % _ONE_ROW_IN == 0, atom)))
    scores = ClauseRun(context).derive().scores
    return (
        replace(clause, cut=replace(cut, threshold=float(scores.min())))
        if len(scores) == cut.count
        else clause
    )
