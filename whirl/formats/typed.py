"""Make plain columns of typed values, whether Arrow's or Python's."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns.arrow import from_strings, to_list
from whirl.columns.printing import duration_text
from whirl.formats.columns import blanks_to_null, is_text, null_where
from whirl.formats.float_lists import float_list_texts, is_float_list
from whirl.formats.periods import frequency_of, interval_text, period_texts

_KEPT = (
    pa.types.is_boolean,
    pa.types.is_integer,
    pa.types.is_decimal,
    pa.types.is_date,
    pa.types.is_timestamp,
    pa.types.is_time,
    pa.types.is_duration,
)
_ARROW_KINDS = ({bool}, {int}, {float}, {int, float}, {date}, {datetime}, {time}, {timedelta}, {Decimal})
_NEVER_MISSING = {str, int, bool, date, datetime, type(None)}
_VECTORS = ({(1, "float32")}, {(1, "float64")})
_MOST_ZEROS = 100
_PANDAS_MISSING = ("NAType", "NaTType")


def plain_columns(table: pa.Table) -> list[pa.Array | pa.ChunkedArray]:
    return [
        period_texts(column, frequency) if (frequency := frequency_of(field)) else plain(column)
        for field, column in zip(table.schema, table.columns, strict=True)
    ]


def plain(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Numbers, truths and times stay. Anything else becomes text."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        text_values = is_text(kind.value_type) or pa.types.is_string_view(kind.value_type)
        values = pa.large_string() if text_values else kind.value_type
        return plain(column.cast(pa.dictionary(kind.index_type, values)).cast(values))
    if is_text(kind):
        return blanks_to_null(column)
    if pa.types.is_string_view(kind) or pa.types.is_null(kind):
        return blanks_to_null(column.cast(pa.large_string()))
    if pa.types.is_floating(kind):
        numbers = column.cast(pa.float32()) if pa.types.is_float16(kind) else column
        return null_where(pc.is_nan(numbers), numbers)
    if pa.types.is_decimal(kind) and kind.bit_width < 128:
        # Arrow cannot hash the narrow ones.
        return column.cast(pa.decimal128(kind.precision, kind.scale))
    if any(is_kept(kind) for is_kept in _KEPT):
        return column
    return float_list_texts(column) if is_float_list(kind) else column_of(to_list(column))


def column_of(values: Sequence[Any]) -> pa.Array:
    """Values of one type keep it, where Arrow can hold them all exactly. Any other column is text."""
    kinds = set(map(type, values))
    if kinds == {np.ndarray} and {(value.ndim, value.dtype.name) for value in values} in _VECTORS:
        return float_list_texts(pa.array(values)).combine_chunks()
    if not kinds <= _NEVER_MISSING:
        values = list(map(_native, values))
        kinds = set(map(type, values))
    kinds.discard(type(None))
    if kinds == {date, datetime}:
        values = [datetime.combine(value, time()) if type(value) is date else value for value in values]
        kinds = {datetime}
    if kinds in _ARROW_KINDS and _suits_arrow(values, kinds):
        try:
            return plain(pa.array(values))
        except (OverflowError, pa.ArrowInvalid, pa.ArrowTypeError):
            pass  # Too many digits for Arrow's types: text keeps them all.
    if kinds != {str}:
        values = [None if value is None else text_of(value) for value in values]
    return blanks_to_null(from_strings(values))


def witnesses(values: Sequence[Any]) -> list[Any]:
    """A few of these values, from JSON or SQLite, that make `column_of` choose the same type as all would."""
    integers = [value for value in values if type(value) is int]
    extremes = [min(integers), max(integers)] if integers else []
    return [*{type(value): value for value in values if value == value}.values(), *extremes]


def typed_batches(read: Callable[[], Iterable[Sequence[Mapping[Any, Any]]]]) -> Iterator[dict[Any, pa.Array]]:
    """Each batch's columns, with the keys and the types of all the records. That takes two readings."""
    seen: dict[Any, list[Any]] = {}
    for records in read():
        for key in _keys(records):
            seen[key] = witnesses([*seen.get(key, ()), *(record.get(key) for record in records)])
    for records in chain([[]], read()):
        yield {
            key: column_of([*known, *(record.get(key) for record in records)])[len(known) :]
            for key, known in seen.items()
        }


def _keys(records: Sequence[Mapping[Any, Any]]) -> list[Any]:
    return list(dict.fromkeys(key for record in records for key in record))


def record_columns(records: Sequence[Mapping[Any, Any]]) -> tuple[list[Any], Iterable[pa.Array]]:
    """The keys of all the records, in order of first appearance, and a column for each."""
    keys = _keys(records)
    return keys, (column_of([record.get(key) for record in records]) for key in keys)


def text_of(value: object) -> str:
    if isinstance(value, pa.MonthDayNano):
        return interval_text(*value)
    if isinstance(value, timedelta):
        return duration_text(value // timedelta(microseconds=1), 10**6)
    if type(value) is int:
        return str(Decimal(value))  # `str` refuses thousands of digits.
    if isinstance(value, Decimal) and abs(value.adjusted()) < _MOST_ZEROS:
        return f"{value:f}"
    if isinstance(value, bool | dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, skipkeys=True, default=_nested)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def _nested(value: object) -> object:
    native = _native(value)
    return text_of(value) if native is value else native


def _suits_arrow(values: Sequence[Any], kinds: set[type]) -> bool:
    """Its decimals are finite, and it would take a time without a zone for UTC beside one that has a zone."""
    if kinds == {Decimal}:
        return all(value.is_finite() for value in values if value)
    return kinds != {datetime} or len({value.tzinfo is None for value in values if value}) <= 1


def _native(value: Any) -> Any:
    """A value of NumPy or pandas as Python's own, and every kind of missing value as None."""
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if type(value).__name__ in _PANDAS_MISSING or (isinstance(value, float | Decimal) and value != value):
        return None
    to_datetime: Callable[[], datetime] | None = getattr(value, "to_pydatetime", None)
    return to_datetime() if to_datetime else value
