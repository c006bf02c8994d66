"""Bring Arrow columns to the plain form that the engine stores."""

from collections.abc import Iterable
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from whirl.errors import WhirlError


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def blanks_to_null(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    empty = pc.invert(pc.binary_length(texts).cast(pa.bool_()))
    return null_where(pc.or_(empty, pc.utf8_is_space(texts)), texts)


def null_where(mask: pa.ChunkedArray, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Given a null scalar, Arrow 22 garbles a slice of texts."""
    return pc.if_else(mask, pa.nulls(len(column), column.type), column) if pc.any(mask).as_py() else column


def without_empty_rows(table: pa.Table) -> pa.Table:
    if not all(column.null_count for column in table.columns):
        return table
    return table.filter(reduce(pc.or_, map(pc.is_valid, table.columns)))


def table_of(names: Iterable[object], columns: Iterable[pa.Array], what: str) -> pa.Table:
    """A table from a source whose names are data's own: gaps and repeats among them are filled in."""
    given = [str(name) if str(name).strip() else f"column{number}" for number, name in enumerate(names, 1)]
    if not given:
        raise WhirlError(f"{what} is empty: it has no columns")
    reserved, distinct = set(given), dict[str, None]()
    for name in given:
        candidate, copy = name, 1
        while candidate in distinct or (copy > 1 and candidate in reserved):
            copy += 1
            candidate = f"{name}_{copy}"
        distinct[candidate] = None
    return pa.Table.from_arrays(list(columns), list(distinct))
