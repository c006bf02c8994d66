"""Pairs of rows side by side, for a person to judge."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints
from whirl.jobs.sheets import as_no_formula
from whirl.linkage.entities.ids import SIDES, BothIds, RowIds
from whirl.linkage.review.answers import COLUMNS
from whirl.linkage.schema.fields import FieldMapping


class Question(NamedTuple):
    """Each line has a column's name, its left text and its right text."""

    left_id: str
    right_id: str
    probability: float
    lines: Sequence[tuple[str, str, str]]


def questions_table(
    ids: BothIds, pairs: tuple[Ints, Ints], columns: Sequence[FieldMapping], guard: bool = True
) -> pa.Table:
    """An answers table to fill in. Only CSV and TSV need the `guard`, which keeps text from being run."""
    cells = [
        side.written(rows) if guard else side.texts.take(arrow.from_numpy(rows))
        for side, rows in zip(ids, pairs, strict=True)
    ]
    table = dict(zip(COLUMNS, [*cells, pa.nulls(len(pairs[0]), arrow.TEXT)], strict=True))
    for field in shown_columns(ids, columns):
        for title, side, rows, places in zip(SIDES, ids, pairs, field, strict=True):
            for at in places:
                values = side.table.column(at).take(rows).array
                if guard and values.type == arrow.TEXT:
                    values = as_no_formula(values)
                table[f"{title}.{side.table.names[at]}"] = values
    return pa.Table.from_arrays(list(table.values()), list(table))


def kept_cells(ids: RowIds, side: str, rows: Ints) -> dict[str, pa.Array]:
    """What an answer keeps of its rows, by the names of its columns. Ids that can change need this."""
    columns = ids.other_columns if ids.is_serial else {}
    return {f"{side}.{name}": ids.table.column(at).take(rows).texts for name, at in columns.items()}


def questions_of(
    ids: BothIds, pairs: tuple[Ints, Ints], probabilities: Floats, columns: Sequence[FieldMapping]
) -> list[Question]:
    """The same, for the terminal."""
    fields = []
    for field in shown_columns(ids, columns):
        sides = list(zip(ids, pairs, field, strict=True))
        names = (" + ".join(side.table.names[at] for at in places) for side, _, places in sides if places)
        fields.append((" / ".join(dict.fromkeys(names)), _texts(*sides[0]), _texts(*sides[1])))
    return [
        Question(
            ids[0].texts[int(left)].as_py(),
            ids[1].texts[int(right)].as_py(),
            float(probability),
            [(name, one[at], other[at]) for name, one, other in fields],
        )
        for at, (left, right, probability) in enumerate(zip(*pairs, probabilities, strict=True))
    ]


def shown_columns(ids: BothIds, columns: Sequence[FieldMapping]) -> list[tuple[list[int], list[int]]]:
    """The compared columns, then all others but the ids. Namesakes stand together."""
    fields = [(field.left, field.right) for field in columns]
    left, right = (
        {
            name: [at]
            for at, name in enumerate(side.table.names)
            if at != side.column and not any(at in field[place] for field in fields)
        }
        for place, side in enumerate(ids)
    )
    return fields + [(left.get(name, []), right.get(name, [])) for name in left | right]


def _texts(ids: RowIds, rows: Ints, places: list[int]) -> list[str]:
    parts = [ids.table.column(at).take(rows).texts.to_pylist() for at in places]
    return [" ".join(filter(None, (part[row] for part in parts))) for row in range(len(rows))]
