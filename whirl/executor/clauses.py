"""Plans one clause and runs it, up to the values of its head."""

import math
from dataclasses import dataclass

import numpy as np

from whirl.columns.arrays import Floats, Ints, is_sorted, sort_order
from whirl.columns.column import Column
from whirl.columns.keys import is_key
from whirl.errors import describe
from whirl.executor.context import Context
from whirl.executor.cuts import Collector, best_groups
from whirl.executor.lookup_joins import looked_up
from whirl.executor.search.beam import Search
from whirl.expressions.aggregates import Aggregation
from whirl.expressions.derivations import Derivations
from whirl.logical.plan import Cell, Clause, has_aggregate
from whirl.planner.joins import Planner
from whirl.planner.plan import Checks, Join
from whirl.support import allocators
from whirl.support.memory import require_room

_MANY = 2**16


@dataclass(frozen=True)
class HeadRows:
    """A row of the head for each derivation, or for each group of them, which `groups` then tells."""

    columns: list[Column]
    scores: Floats
    derivations: Derivations
    groups: Ints | None = None


class ClauseRun:
    def __init__(self, context: Context) -> None:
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
            Search(self.context, self.plan, self._collector).run()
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
        if len(found) > _MANY and len(found.rows) > 1 and is_sorted(found.row_order[:1]):
            found = found.reordered(sort_order(self._collector.ranking(found)[: -len(found.rows)]))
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
