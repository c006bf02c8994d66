"""Read tables that are in memory already. Their libraries are never imported here."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from whirl.errors import WhirlError, quoted
from whirl.formats.columns import is_text, table_of
from whirl.formats.notices import Notice
from whirl.formats.options import ReadOptions
from whirl.formats.typed import column_of, plain, plain_columns, record_columns

_Columns = tuple[Iterable[Any], Iterable[pa.Array]]


def read(source: Any, options: ReadOptions, notices: list[Notice]) -> pa.Table:
    try:
        names, columns = _columns(source)
        return table_of(names, map(_owned, columns), "the table")
    except UnicodeError:
        raise WhirlError("the table holds text that is not valid Unicode") from None
    except pa.ArrowException as error:
        raise WhirlError(f"cannot read this {type(source).__name__}: {error}") from None


def _owned(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Numbers and times may be a view of a NumPy array, which its owner can still change."""
    if is_text(column.type) or not len(column):
        return column
    return pa.concat_arrays(column.chunks if isinstance(column, pa.ChunkedArray) else [column])


def _columns(source: Any) -> _Columns:
    if _is(source, "pandas", "Series") or _is(source, "polars", "Series"):
        source = source.to_frame()
    if _is(source, "pandas", "DataFrame"):
        return _of_pandas(source)
    if _is(source, "polars", "LazyFrame"):
        source = source.collect()
    if _is(source, "polars", "DataFrame"):
        return source.columns, map(_of_polars, source.get_columns())
    if _is(source, "duckdb", "DuckDBPyConnection"):
        # DuckDB has renamed this method, and warns of the old name.
        source = source.to_arrow_table() if hasattr(source, "to_arrow_table") else source.fetch_arrow_table()
    if hasattr(source, "__arrow_c_stream__"):
        table = pa.RecordBatchReader.from_stream(source).read_all()
        return table.column_names, plain_columns(table)
    if isinstance(source, Mapping):
        return _of_lists(source)
    if isinstance(source, Sequence) and all(isinstance(row, Mapping) for row in source):
        return record_columns(source)
    raise WhirlError(
        f"cannot load this {type(source).__name__} as a table",
        hint="give a path, a pandas, Polars, Arrow or DuckDB table, a dict of lists or a list of dicts",
    )


def _is(value: object, library: str, kind: str) -> bool:
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], kind))


def _of_pandas(frame: Any) -> _Columns:
    index = frame.index
    names, columns = [], []
    counts_rows = index.dtype.kind in "iu" and index.equals(sys.modules["pandas"].RangeIndex(len(index)))
    if any(name is not None for name in index.names) or not (counts_rows or index.empty):
        for level, name in enumerate(index.names):
            values = index.get_level_values(level)
            if name is not None and name in frame.columns and values.tolist() == list(frame[name]):
                continue  # `set_index(drop=False)` left the same column in place.
            names.append(_free("index" if name is None else name, frame.columns))
            columns.append(values)
    names += [" ".join(map(str, name)).strip() if isinstance(name, tuple) else name for name in frame.columns]
    columns += [column for _, column in frame.items()]
    return names, map(_of_series, columns)


def _free(name: object, taken: Iterable[object]) -> str:
    """The index gives way, so that a column keeps its own name."""
    return f"{name}_2" if name in set(taken) else str(name)


def _of_series(series: Any) -> pa.Array:
    kind = series.dtype
    if type(kind).__name__ in ("StringDtype", "ArrowDtype") or (
        kind.kind in "biufmM" and "Sparse" not in str(kind)
    ):
        return plain(pa.array(series, from_pandas=True))
    return column_of(series.tolist())


def _of_polars(series: Any) -> pa.Array:
    # Arrow has no such types.
    if str(series.dtype) in ("Int128", "UInt128", "Object"):
        return column_of(series.to_list())
    return plain(pa.chunked_array(series))


def _of_lists(lists: Mapping[Any, Any]) -> _Columns:
    for name, values in lists.items():
        if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
            raise WhirlError(f"the column {quoted(str(name))} must be a list, not a {type(values).__name__}")
    columns = {name: _of_list(values) for name, values in lists.items()}
    if len(set(map(len, columns.values()))) > 1:
        lengths = ", ".join(f"{name} has {len(column):,}" for name, column in columns.items())
        raise WhirlError(f"the columns differ in length: {lengths}")
    return columns, columns.values()


def _of_list(values: Iterable[Any]) -> pa.Array:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return plain(values)
    return _of_series(values) if _is(values, "pandas", "Series") else column_of(list(values))
