"""Runs a recursive clause round after round, at a cost that follows the fresh rows and not the tables."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from whirl.columns.arrays import ranges, run_starts
from whirl.columns.relation import Relation
from whirl.executor.clauses import ClauseRun, HeadRows
from whirl.executor.context import Context, Tables
from whirl.executor.walks import RowsByCode, Walk, walk_of
from whirl.expressions.pairings import Pairing
from whirl.logical.plan import Clause

# A table is narrowed if it has this many times the rows that look into it.
_WORTH_NARROWING = 8


class Rounds:
    """The atom `driver` reads the fresh rows. The atoms that read no view of the `cycle` never change."""

    def __init__(self, clause: Clause, driver: int, tables: Tables, cycle: Collection[str]) -> None:
        self.clause, self.driver, self._tables, self._cycle = clause, driver, tables, cycle
        self._fixed = {place for place, atom in enumerate(clause.atoms) if atom.table.name not in cycle}
        self._last: Context | None = None
        self._walk: Walk | None = None
        self._indexes: dict[int, RowsByCode] = {}

    def run(self, relations: list[Relation]) -> HeadRows:
        """The derivations come in row order."""
        fresh, is_first = relations[self.driver], self._last is None
        if self._walk and (head := self._walk.run(fresh)):
            return head
        self._last = context = Context(self.clause, relations, self._tables, self._cycle, self._last)
        self._walk = walk_of(context, self.driver, self._tables) if is_first and self._fixed else None
        if self._walk:
            return self.run(relations)
        self._narrow_tables(context)
        return ClauseRun(context).all_head_rows()

    def _narrow_tables(self, context: Context) -> None:
        reached, waiting = {self.driver}, [self.driver]
        while waiting:
            source = waiting.pop()
            for index, condition in enumerate(context.conditions):
                others = condition.holds.atoms - reached
                if (
                    (pairing := condition.pairing)
                    and pairing.sign == "="
                    and source in condition.holds.atoms
                    and others & self._fixed
                    and self._narrow(context, index, pairing.towards(others))
                ):
                    reached |= others
                    waiting += others

    def _narrow(self, context: Context, condition: int, pairing: Pairing) -> bool:
        """Leave the right side only the rows that some row of the left can join."""
        source, target = (min(side.atoms) for side in (pairing.left, pairing.right))
        asking, offered = context.distinct[source].rows, context.distinct[target]
        if len(offered.rows) < _WORTH_NARROWING * len(asking):
            return False
        if condition not in self._indexes or self._indexes[condition].codes is not pairing.right.values:
            self._indexes[condition] = RowsByCode(pairing.right.values, offered.rows)
        index, wanted = self._indexes[condition], np.sort(pairing.left.values[asking])
        rows = index.rows[ranges(*index.find(wanted[run_starts([wanted])]))]
        context.distinct[target] = replace(offered, rows=np.sort(rows))
        return True
