"""Finds the filters of a clause that can act on the first rows of a recursive view, before it recurses.

That keeps the rows, their scores and their order where every recursive rule passes the column on unchanged.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from whirl.logical.plan import FACTOR, Apply, Cell, Clause, Literal, leaves


@dataclass(frozen=True)
class Goal:
    """`filters` read nothing but this `column` of the `atom`. `clauses` make the view, and pass it on."""

    atom: int
    column: int
    filters: tuple[Apply, ...]
    clauses: Sequence[Clause]


def goal_of(reader: Clause, atom: int, clauses: Sequence[Clause], can_turn: bool) -> Goal | None:
    """`clauses` are those of the view that the atom reads. With `can_turn`, a closure may run either way."""
    table = reader.atoms[atom].table
    # Row numbers, and the counts behind a similarity, are those of the whole view.
    if table.via or reader.similarities or reader.reads_position(atom):
        return None
    filters: dict[int, list[Apply]] = {}
    for condition in reader.conditions:
        if isinstance(condition, Apply) and condition.function != FACTOR:
            read = [leaf for leaf in leaves(condition) if not isinstance(leaf, Literal)]
            places = {(leaf.atom, leaf.column) if isinstance(leaf, Cell) else (-1, -1) for leaf in read}
            if len(places) == 1 and (place := places.pop())[0] == atom:
                filters.setdefault(place[1], []).append(condition)
    ways = [clauses, *([turned] if can_turn and (turned := _turned(table.name, clauses)) else [])]
    goals = [
        Goal(atom, column, tuple(own), way)
        for way in ways
        for column, own in filters.items()
        if all(_passes_on(clause, table.name, column) for clause in way)
    ]
    return min(goals, key=lambda goal: all(test.function != "=" for test in goal.filters), default=None)


def _passes_on(clause: Clause, view: str, column: int) -> bool:
    own = [place for place, atom in enumerate(clause.atoms) if atom.table.name == view]
    output = clause.outputs[column]
    return not own or (isinstance(output, Cell) and own == [output.atom] and output.column == column)


def _turned(view: str, clauses: Sequence[Clause]) -> list[Clause] | None:
    """For the plain closure of a table: paths that grow at the other end.

    Both ways find a pair first by its shortest path, and of those by the earliest rows, so in one order.
    They multiply scores in opposite orders, though, which would show in the last digit.
    """
    if len(clauses) != 2 or any(len(clause.outputs) != 2 or clause.cut.threshold for clause in clauses):
        return None
    base, step = sorted(clauses, key=lambda clause: len(clause.atoms))
    if len(base.atoms) != 1 or base.conditions or len(step.atoms) != 2 or len(step.conditions) != 1:
        return None
    [link], edges = step.conditions, base.atoms[0].table
    if not isinstance(link, Apply) or link.function != "=" or edges.name == view:
        return None
    cells = [cell for cell in (*base.outputs, *step.outputs, *link.operands) if isinstance(cell, Cell)]
    if len(cells) < 6 or {atom.table for atom in step.atoms} != {edges, replace(edges, name=view, via=None)}:
        return None
    ends = [(0, 1) if atom.table.name == view else (cells[0].column, cells[1].column) for atom in step.atoms]
    first, last = cells[2].atom, 1 - cells[2].atom
    outer, inner = ([(cell.atom, cell.column) for cell in pair] for pair in (cells[2:4], cells[4:]))
    if outer != [(first, ends[first][0]), (last, ends[last][1])]:
        return None
    if set(inner) != {(first, ends[first][1]), (last, ends[last][0])}:
        return None

    # The two literals change places, so each atom takes the other's columns.
    def cell(atom: int, end: int) -> Cell:
        return Cell(link.span, atom, ends[1 - atom][end])

    outputs, meeting = (cell(first, 0), cell(last, 1)), (cell(first, 1), cell(last, 0))
    conditions = (replace(link, operands=meeting),)
    return [base, replace(step, atoms=step.atoms[::-1], outputs=outputs, conditions=conditions)]
