"""Stops a recursion that computes new values for ever. One that only copies values always ends."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from whirl.columns.arrays import Ints
from whirl.errors import WhirlError
from whirl.executor.context import Tables
from whirl.executor.recursion.domains import computed_places
from whirl.executor.recursion.row_sets import Added, GrowingView
from whirl.logical.plan import Absence, Apply, Cell, Clause, Expression, leaves

# For some derived rows: the view that each came from, and the place of its parent among that view's new rows.
Parents = tuple[str, Ints]

# Beyond one round for each row that the rules read, which is enough for any walk without a cycle.
_SPARE_ROUNDS = 10_000
# A cycle may add up to nothing, so an unbounded total that has met one still gets this long to settle.
_ROUNDS_TO_SETTLE, _ROWS_TO_SETTLE = 100, 1_000_000
_ACCUMULATING = ("+", "-", "*", "concat")


class TerminationCheck:
    """`value` is the column of `view` to blame. `is_unbounded` says that nothing tests what it adds up."""

    def __init__(self, view: str, value: Apply, is_unbounded: bool, most_rounds: int) -> None:
        self._view, self._value = view, value
        self._is_unbounded, self._most_rounds = is_unbounded, most_rounds
        self._rounds, self._has_cycle = 0, False
        self._ancestors: dict[str, Ints] = {}

    def check(
        self,
        growing: Mapping[str, GrowingView],
        added: Mapping[str, Added],
        parents: Mapping[str, list[Parents]],
    ) -> None:
        """Called after each round that added rows, with the parents of all that it derived."""
        if self._is_unbounded and not self._has_cycle:
            self._look_for_cycle(growing, added, parents)
        self._rounds += 1
        count = sum(rows.count for rows in growing.values())
        if self._has_cycle and (self._rounds > _ROUNDS_TO_SETTLE or count > _ROWS_TO_SETTLE):
            raise self.error("never ends: it goes round a cycle, and this value changes each time")
        if self._rounds > self._most_rounds:
            raise self.error(f"still gets new rows after {self._most_rounds:,} rounds")

    def _look_for_cycle(
        self,
        growing: Mapping[str, GrowingView],
        added: Mapping[str, Added],
        parents: Mapping[str, list[Parents]],
    ) -> None:
        """Brent's method: each new row is compared with its ancestor in the last round that was a power of 2.

        An ancestor is numbered by its row and its view together.
        """
        ancestors, is_power = {}, self._rounds & (self._rounds - 1) == 0
        for number, (name, view) in enumerate(growing.items()):
            rows, places = added[name]
            ancestors[name] = rows * len(growing) + number
            if not (self._rounds and len(rows)):
                continue
            older = np.concatenate([self._ancestors[read][at] for read, at in parents[name]])[places]
            is_own = older % len(growing) == number
            self._has_cycle |= bool(view.agree_in_copies(rows[is_own], older[is_own] // len(growing)).any())
            if not is_power:
                ancestors[name] = older
        self._ancestors = ancestors

    def error(self, what: str) -> WhirlError:
        hint = "bound the value with a filter in the recursive rule, such as `n < 10`"
        return WhirlError(f"{self._view} {what}", self._value.span, hint)


def termination_check(
    recursive: Sequence[tuple[str, Clause]], views: Collection[str], tables: Tables
) -> TerminationCheck | None:
    """None if no value is computed from a computed one."""
    computed = computed_places(recursive)

    def reads_computed(clause: Clause, root: Expression | Absence) -> bool:
        values = [value for _, value in root.values] if isinstance(root, Absence) else [root]
        cells = (leaf for value in values for leaf in leaves(value) if isinstance(leaf, Cell))
        return any((clause.atoms[cell.atom].table.name, cell.column) in computed for cell in cells)

    carried = [
        (name, output)
        for name, clause in recursive
        for output in clause.outputs
        if isinstance(output, Apply) and reads_computed(clause, output)
    ]
    if not carried:
        return None
    totals = [(name, output) for name, output in carried if output.function in _ACCUMULATING]
    is_bounded = any(
        clause.cut.threshold or any(reads_computed(clause, condition) for condition in clause.conditions)
        for _, clause in recursive
    )
    read = {atom.table for _, clause in recursive for atom in clause.atoms if atom.table.name not in views}
    most_rounds = _SPARE_ROUNDS + sum(len(tables(table)) for table in read)
    return TerminationCheck(*(totals or carried)[0], bool(totals) and not is_bounded, most_rounds)
