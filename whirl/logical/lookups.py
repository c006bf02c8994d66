"""Recognises a *lookup*: a clause that only searches one column for one text."""

from dataclasses import dataclass

from whirl.logical.plan import ROW, Cell, Clause, Literal


@dataclass(frozen=True, slots=True)
class Lookup:
    """Its answer is the best hits of one index, as they come. Lookups with the same `key` share a finder.

    `clause` may have been bound with another text. Rows that agree on `distinct` count once.
    """

    clause: Clause
    table: str
    column: int
    distinct: tuple[int, ...]
    outputs: tuple[int, ...]
    key: tuple[object, ...]


def lookup_in(clause: Clause) -> Lookup | None:
    if len(clause.atoms) != 1 or len(clause.similarities) != 1 or clause.conditions:
        return None
    [atom], [similarity], cut = clause.atoms, clause.similarities, clause.cut
    cells = [side for side in (similarity.left, similarity.right) if isinstance(side, Cell)]
    outputs = tuple(output.column for output in clause.outputs if isinstance(output, Cell))
    if (
        [cell.column != ROW for cell in cells] != [True]
        or not any(isinstance(side, Literal) for side in (similarity.left, similarity.right))
        or similarity.weight is not None
        or any(passed is not cells[0] for _, passed in similarity.passed)
        or atom.table.via
        or cut.per
        or cut.by
        or clause.group_cut
        or len(outputs) < len(clause.outputs)
        or not (ROW in outputs or set(atom.columns) <= set(outputs))
    ):
        return None
    key = (similarity.measure, frozenset(atom.columns), max(similarity.threshold, cut.threshold))
    return Lookup(clause, atom.table.name, cells[0].column, atom.columns, outputs, key)


def searched_text(clause: Clause) -> str | None:
    """The constant of the first similarity, if it is a text."""
    sides = clause.similarities[0].left, clause.similarities[0].right
    return next(
        (side.value for side in sides if isinstance(side, Literal) and isinstance(side.value, str)), None
    )
