"""Derives only the part of a recursive view that a clause's constants select."""

from collections.abc import Sequence

from whirl.columns.arrays import all_ones
from whirl.columns.relation import Relation
from whirl.executor.context import Tables
from whirl.executor.recursion import fixed_point
from whirl.logical.goals import goal_of
from whirl.logical.plan import Cell, Clause
from whirl.logical.views import View


def can_wait(clauses: Sequence[Clause]) -> bool:
    """Whether a recursive view may be left until it is read, since deriving it gives no notice."""
    return not any(clause.notices or clause.cut.is_default for clause in clauses)


def seeded(
    reader: Clause, atom: int, view: View, clauses: Sequence[Clause], tables: Tables
) -> Relation | None:
    """The view's rows that can pass the atom's filters, or None if only the whole view will do."""
    goal = goal_of(reader, atom, clauses, view.facts is None and _has_plain_edges(view, clauses, tables))
    if goal is None:
        return None
    return fixed_point({view.name: view}, {view.name: goal.clauses}, tables, goal).relations[view.name]


def _has_plain_edges(view: View, clauses: Sequence[Clause], tables: Tables) -> bool:
    """The first rows are copied from columns of one type, and all score 1."""
    base = min(clauses, key=lambda clause: len(clause.atoms))
    if len(base.atoms) != 1 or base.atoms[0].table.name == view.name:
        return False
    edges = tables(base.atoms[0].table)
    copied = [cell.column for cell in base.outputs if isinstance(cell, Cell) and cell.column >= 0]
    types = {edges.columns[column].type for column in copied}
    return len(copied) == len(base.outputs) and len(types) == 1 and all_ones(edges.scores)
