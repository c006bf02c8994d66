"""Runs a recursive clause round after round, at a cost that follows the fresh rows and not the tables."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from whirl.columns.arrays import Ints, gathered, offsets_of, ranges, run_starts, sort_order
from whirl.columns.relation import Relation
from whirl.executor.atoms import only_repeated
from whirl.executor.clauses import ClauseRun, HeadRows, in_row_order
from whirl.executor.context import ClauseContext, Tables, Work, compiled
from whirl.expressions.comparisons import JoinCondition, shared_codes
from whirl.expressions.derivations import Derivations
from whirl.kernels.search.scores import round_scores
from whirl.logical.plan import Apply, Cell, Clause, Expression
from whirl.planner.plan import Checks
from whirl.similarity.scanning import bounded_runs
from whirl.support import runtime
from whirl.support.memory import require_room

# A table is narrowed if it has this many times the rows that look into it.
_WORTH_NARROWING = 8


class Rounds:
    """The atom `driver` reads the fresh rows. The atoms that read no view of the `cycle` never change."""

    def __init__(self, clause: Clause, driver: int, tables: Tables, cycle: Collection[str]) -> None:
        self.clause, self.driver, self._tables, self._cycle = clause, driver, tables, cycle
        self._fixed = {place for place, atom in enumerate(clause.atoms) if atom.table.name not in cycle}
        self._last: ClauseContext | None = None
        self._walk: Walk | None = None
        self._indexes: dict[int, RowsByCode] = {}

    def run(self, relations: list[Relation]) -> HeadRows:
        """The derivations come in row order."""
        if self._last is None and self._fixed:
            self._start_walk(relations, only_repeated(self.clause, relations, self._fixed))
        if self._walk and (head := self._walk.run(relations[self.driver])):
            return head
        if self._walk and self._walk.spare_reads < 0:
            self._start_walk(relations, [])
            return self.run(relations)
        earlier, self._walk = self._last, None
        self._last = context = ClauseContext(self.clause, relations, self._tables, self._cycle, earlier)
        self._narrow_tables(context)
        return ClauseRun(context).all_head_rows()

    def _start_walk(self, relations: list[Relation], uncollapsed: list[int]) -> None:
        self._last = ClauseContext(
            self.clause, relations, self._tables, self._cycle, self._last, (), uncollapsed
        )
        self._walk = walk_of(self._last, self.driver, self._tables)

    def _narrow_tables(self, context: ClauseContext) -> None:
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

    def _narrow(self, context: ClauseContext, condition: int, pairing: JoinCondition) -> bool:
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


class RowsByCode:
    """Some rows of a relation, in the order of their codes. `codes` has those of all its rows."""

    def __init__(self, codes: Ints, rows: Ints) -> None:
        self.codes, own = codes, gathered(codes, rows) + 1
        self.rows, self._starts = gathered(rows, sort_order([own])), offsets_of(np.bincount(own, minlength=1))

    def find(self, codes: Ints) -> tuple[Ints, Ints]:
        """Where the rows with each code start, and their number. -1 has none."""
        starts = self._starts.take(codes + 1, mode="clip")
        return starts, np.where(codes < 0, 0, self._starts.take(codes + 2, mode="clip") - starts)


class Walk:
    """Runs the commonest recursive clause with no plan: one equality leads from fresh rows to a table's.

    `cell`, of the fresh rows, equals `key`, of the table. `link` is that condition.
    """

    def __init__(
        self, context: ClauseContext, tables: Tables, link: int, cell: Cell, key: Expression
    ) -> None:
        self._clause, self._compiler, self._tables, self._cell = (
            context.clause,
            context.compiler,
            tables,
            cell,
        )
        self._table = table = 1 - cell.atom
        self._relation, self._scores = context.relations[table], context.distinct[table].scores
        own = tuple(index for index, found in enumerate(context.conditions) if found.holds.atoms <= {table})
        self._filters = [test for at, test in enumerate(self._clause.conditions) if at not in (link, *own)]
        rows = context.check(context.distinct[table].derivations(table), Checks(own), Work()).rows[table]
        self._base = context.compiler.value(cell).values.base
        self._codes, codes = shared_codes(self._base, context.compiler.value(key).values)
        self._index = RowsByCode(codes, rows)
        # Finding the table's equal rows pays only once the rounds have read more rows than it has.
        self.spare_reads = len(rows) if table in context.uncollapsed else math.inf

    def run(self, fresh: Relation) -> HeadRows | None:
        """None if it is out of spare reads, or the fresh rows' cells, being computed, are not those coded."""
        asking, driver, clause = fresh.columns[self._cell.column], self._cell.atom, self._clause
        if asking.base is not self._base:
            return None
        way = -1 if driver else 1
        compiler = self._compiler.over([fresh, self._relation][::way], [fresh.scores, self._scores][::way])
        self._compiler = compiler
        filters = [compiled(compiler, test, self._tables).holds for test in self._filters]
        outputs = [compiler.value(output) for output in clause.outputs]
        starts, counts = self._index.find(self._codes[asking.rows])
        self.spare_reads -= int(counts.sum())
        if self.spare_reads < 0:
            return None
        parts, held = [], 0
        for part in bounded_runs(counts):
            runtime.current().check_time()
            parents = np.arange(part.start, part.stop).repeat(counts[part])
            rows = self._index.rows[ranges(starts[part], counts[part])]
            scores = round_scores(fresh.scores[parents] * self._scores[rows])
            batch = Derivations(scores, {driver: parents, self._table: rows})
            batch = batch.where(scores >= clause.cut.threshold if clause.cut.threshold else scores > 0)
            for holds in filters:
                batch = batch.where(holds.over(batch))
            parts.append(batch)
            require_room(held := held + len(batch), 3, 0.0, clause.span)
        found = Derivations.concatenate(parts)
        found = in_row_order(found) if driver else found
        return HeadRows([term.over(found) for term in outputs], found.scores, found)


def walk_of(context: ClauseContext, driver: int, tables: Tables) -> Walk | None:
    """The other atom must be the same in every round."""
    clause, conditions = context.clause, context.conditions
    links = [at for at, found in enumerate(conditions) if found.pairing and found.pairing.sign == "="]
    if len(clause.atoms) != 2 or len(links) != 1 or any(found.factor for found in conditions):
        return None
    link = clause.conditions[links[0]]
    assert isinstance(link, Apply)
    cell, key = sorted(link.operands, key=lambda side: driver not in context.compiler.value(side).atoms)
    has_one_type = context.compiler.value(cell).values.type == context.compiler.value(key).values.type
    reads_all = len(clause.atoms[driver].columns) == len(context.relations[driver].columns)
    return (
        Walk(context, tables, links[0], cell, key)
        if isinstance(cell, Cell) and has_one_type and reads_all
        else None
    )
