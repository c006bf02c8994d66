"""Runs the commonest recursive clause with no plan: fresh rows that one equality leads to a table's rows."""

import numpy as np

from whirl.columns.arrays import Ints, gathered, offsets_of, ranges, sort_order
from whirl.columns.relation import Relation
from whirl.executor.clauses import HeadRows, in_row_order
from whirl.executor.context import Context, Tables, Work, compiled
from whirl.expressions.comparisons import shared_codes
from whirl.expressions.derivations import Derivations
from whirl.kernels.scores import round_scores
from whirl.logical.plan import Apply, Cell, Expression
from whirl.planner.plan import Checks
from whirl.similarity.scanning import bounded_runs
from whirl.support import runtime
from whirl.support.memory import require_room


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
    """`cell`, of the fresh rows, equals `key`, of the table. `link` is that condition."""

    def __init__(self, context: Context, tables: Tables, link: int, cell: Cell, key: Expression) -> None:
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

    def run(self, fresh: Relation) -> HeadRows | None:
        """None if the fresh rows' cells are no longer those that were coded, as computed ones may be."""
        asking, driver, clause = fresh.columns[self._cell.column], self._cell.atom, self._clause
        if asking.base is not self._base:
            return None
        way = -1 if driver else 1
        compiler = self._compiler.over([fresh, self._relation][::way], [fresh.scores, self._scores][::way])
        self._compiler = compiler
        filters = [compiled(compiler, test, self._tables).holds for test in self._filters]
        outputs = [compiler.value(output) for output in clause.outputs]
        starts, counts = self._index.find(self._codes[asking.rows])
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


def walk_of(context: Context, driver: int, tables: Tables) -> Walk | None:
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
