"""Hand a table to pandas or Polars, which WHIRL does not install."""

from importlib import import_module
from types import ModuleType
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns.numbers import EXACT_IN_FLOAT
from whirl.errors import WhirlError


def to_pandas(table: pa.Table) -> Any:
    """pandas makes floats of integers where some are missing. Those too long for that stay integers."""
    pandas = _library("pandas")
    try:
        frame = table.to_pandas()
    except (ValueError, OverflowError) as error:
        raise WhirlError(f"pandas cannot hold this result: {error}", hint="`to_arrow()` can") from None
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_integer(column.type) and column.null_count and _magnitude(column) > EXACT_IN_FLOAT:
            nullable = {pa.int64(): pandas.Int64Dtype(), pa.uint64(): pandas.UInt64Dtype()}
            frame[name] = column.to_pandas(types_mapper=nullable.get).array
    return frame


def to_polars(table: pa.Table) -> Any:
    return _library("polars").DataFrame(table)


def _magnitude(integers: pa.ChunkedArray) -> int:
    return max(abs(int(extreme or 0)) for extreme in pc.min_max(integers).as_py().values())


class _MissingLibrary(WhirlError, ModuleNotFoundError):
    """Callers catch either."""


def _library(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        hint = f"`pip install {name}`, or use `to_arrow()`"
        raise _MissingLibrary(f"`to_{name}()` needs {name}, which is not installed", hint=hint) from None
