"""A table of scored rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints
from whirl.columns.column import Column, Label
from whirl.columns.memo import Memo
from whirl.errors import WhirlError, quoted, suggestion
from whirl.support import runtime

_BATCH_ROWS = 2**16


@dataclass(eq=False)
class Relation:
    """`is_set` says that its rows are known to differ from each other."""

    name: str
    names: tuple[str, ...]
    columns: tuple[Column, ...]
    scores: Floats
    memo: Memo = field(default_factory=Memo)
    is_set: bool = False

    @classmethod
    def of(cls, name: str, names: Sequence[str], columns: Sequence[Column], scores: Floats) -> "Relation":
        """A view's rows."""
        labelled = (column.labelled(Label(name, title)) for title, column in zip(names, columns, strict=True))
        return cls(name, tuple(names), tuple(labelled), scores)

    @classmethod
    def stored(
        cls, name: str, names: Sequence[str], arrays: Sequence[pa.Array], scores: Floats
    ) -> "Relation":
        columns = (
            Column.stored(array, Label(name, title)) for title, array in zip(names, arrays, strict=True)
        )
        return cls(name, tuple(names), tuple(columns), scores)

    def __len__(self) -> int:
        return len(self.scores)

    def take(self, rows: Ints) -> "Relation":
        return Relation(
            self.name, self.names, tuple(column.take(rows) for column in self.columns), self.scores[rows]
        )

    @cached_property
    def row_numbers(self) -> Column:
        column = Column(arrow.from_numpy(np.arange(1, len(self) + 1)), label=Label(self.name, "@row"))
        column.codes, column.is_key = np.arange(len(self)), True
        return column

    @property
    def score_name(self) -> str:
        name = "score"
        while name in self.names:
            name = "_" + name
        return name

    def tuples(self) -> Iterator[tuple[Any, ...]]:
        for start in range(0, len(self), _BATCH_ROWS):
            cells = [arrow.to_list(column.slice(start, start + _BATCH_ROWS)) for column in self.columns]
            scores = [
                None if math.isnan(score) else score
                for score in self.scores[start : start + _BATCH_ROWS].tolist()
            ]
            yield from zip(*cells, scores, strict=True)


def arrays_of(table: pa.Table) -> list[pa.Array]:
    """Each column in one piece, with text in the one type that the engine uses."""
    columns = (
        column.cast(arrow.TEXT) if column.type in (pa.string(), pa.null()) else column
        for column in table.columns
    )
    return [
        column.chunk(0)
        if column.num_chunks == 1
        else pa.concat_arrays([*column.chunks, pa.nulls(0, column.type)])
        for column in columns
    ]


def in_one_piece(table: pa.Table) -> pa.Table:
    return pa.Table.from_arrays(arrays_of(table), table.column_names)


def relation_from(name: str, table: pa.Table, score: str | None = None) -> Relation:
    """A stored relation. `score` names the column that holds the rows' scores."""
    names, arrays = table.column_names, arrays_of(table)
    if score is None:
        # Such scores take no memory, but a kernel needs them copied.
        is_long = len(table) >= runtime.current().tuning.batch_rows
        ones = np.broadcast_to(1.0, len(table)) if is_long else np.ones(len(table))
        return Relation.stored(name, names, arrays, ones)
    place = find_column(name, names, score)
    column = Column(arrays.pop(place))
    numbers = column.numbers
    wrong = np.flatnonzero(~numbers.valid | (numbers.values <= 0) | (numbers.values > 1))
    if len(wrong):
        cell = column.texts[int(wrong[0])].as_py()
        raise WhirlError(
            f"row {wrong[0] + 1} of {name} has {'no score' if cell is None else f'the score {quoted(cell)}'}",
            hint="a score is a number above 0 and at most 1",
        )
    return Relation.stored(
        name, names[:place] + names[place + 1 :], arrays, numbers.values.astype(np.float64)
    )


def find_column(relation: str, names: Sequence[str], wanted: str) -> int:
    """By the exact name, else ignoring case, spaces and underscores."""
    if wanted in names:
        return names.index(wanted)
    places = [place for place, name in enumerate(names) if loose_name(name) == loose_name(wanted)]
    if not places:
        raise WhirlError(f"{relation} has no column `{wanted}`", hint=suggestion(wanted, names, "columns"))
    if len(places) > 1:
        choices = " or ".join(quoted(names[place]) for place in places)
        raise WhirlError(f"`{wanted}` fits several columns of {relation}", hint=f"write {choices} exactly")
    return places[0]


def loose_name(name: str) -> str:
    return "".join(name.casefold().replace("_", "").split())
