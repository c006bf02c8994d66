"""Adds rows to a stored relation, as if all had been loaded together."""

from contextlib import suppress

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.column import Column, concatenate
from whirl.columns.relation import Relation, find_column
from whirl.errors import WhirlError
from whirl.executor.lookups import KeptFinder
from whirl.formats.typed import column_of, text_of


def appended(relation: Relation, rows: Relation) -> Relation:
    """Columns are paired by name, in any order."""
    places = [find_column(relation.name, relation.names, name) for name in rows.names]
    for place, name in enumerate(relation.names):
        if (count := places.count(place)) != 1:
            raise WhirlError(
                f"the new rows have {'several columns for' if count else 'no column'} `{name}`",
                hint=f"give each column once, blank if need be: {', '.join(relation.names)}",
            )
    arrays = [
        _joined(column.array, rows.columns[places.index(place)].array)
        for place, column in enumerate(relation.columns)
    ]
    return Relation.stored(
        relation.name, relation.names, arrays, np.concatenate([relation.scores, rows.scores])
    )


def keep_on_append(earlier: Relation, relation: Relation) -> None:
    """Give a relation what can be kept of the work on its earlier rows. A change of type spoils that."""
    if any(old.type != new.type for old, new in zip(earlier.columns, relation.columns, strict=True)):
        return
    for old, new in zip(earlier.columns, relation.columns, strict=True):
        for key, kept in old.memo.kept_on_append.items() if new.kind == "text" else ():
            if isinstance(kept, KeptFinder):
                kept = kept.grown(relation, new, len(earlier))
            if kept is not None:
                new.memo.keep_on_append(key, kept)


def _joined(old: pa.Array, new: pa.Array) -> pa.Array:
    """In a type that holds every cell of both. A column with only missing cells has no say in it."""
    if new.null_count == len(new):
        new = pa.nulls(len(new), old.type)
    elif old.null_count == len(old):
        old = pa.nulls(len(old), new.type)
    if arrow.TEXT in (old.type, new.type):
        return pa.concat_arrays([_as_text(old), _as_text(new)])
    types = (old.type, new.type)
    if sum(map(pa.types.is_floating, types)) == sum(map(pa.types.is_decimal, types)) == 1:
        # Arrow's own cast would change the last digits of the decimals.
        return concatenate([Column(old), Column(new)]).array
    with suppress(pa.ArrowException):
        schemas = [pa.schema([("cells", part.type)]) for part in (old, new)]
        kind = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
        return pa.concat_arrays([old.cast(kind), new.cast(kind)])
    mixed = column_of(arrow.to_list(old) + arrow.to_list(new))
    return mixed.cast(arrow.TEXT) if mixed.type == pa.string() else mixed


def _as_text(cells: pa.Array) -> pa.Array:
    if cells.type == arrow.TEXT:
        return cells
    return arrow.from_strings([None if cell is None else text_of(cell) for cell in arrow.to_list(cells)])
