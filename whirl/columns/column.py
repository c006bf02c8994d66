"""An immutable column of cells, and the ways in which it can be read."""

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask
from whirl.columns.memo import COLUMNS, Memo, lazy
from whirl.columns.numbers import EXACT_IN_FLOAT, Number, Numbers, concatenated, read_numbers
from whirl.columns.printing import printed
from whirl.columns.times import read_moments

Kind = Literal["text", "number", "date", "duration", "other"]

_GLANCE = 1024
_serials = itertools.count()


class Label(NamedTuple):
    relation: str
    column: str

    def __str__(self) -> str:
        return f"{self.relation}.{self.column}" if self.relation else self.column


class Column:
    """Cells of its own, or the `rows` of a `base` that has its own. Null is missing.

    A view's column is the second kind, so it shares the base's codes and term vectors, and its
    strings are only copied for output.
    """

    def __init__(
        self, cells: "pa.Array | Column", rows: Ints | None = None, label: Label | None = None
    ) -> None:
        self.rows = rows
        self.label = label
        self.is_stored = False
        self.serial = next(_serials)
        self._base = cells if isinstance(cells, Column) else None
        if self._base is None:
            self.array = cells

    @classmethod
    def stored(cls, array: pa.Array, label: Label) -> "Column":
        column = cls(array, label=label)
        column.is_stored = True
        return column

    def __len__(self) -> int:
        return len(self.array if self.rows is None else self.rows)

    @property
    def base(self) -> "Column":
        return self if self._base is None else self._base

    @property
    def type(self) -> pa.DataType:
        return self.base.array.type

    @property
    def kind(self) -> Kind:
        kind = self.type
        if kind == arrow.TEXT:
            return "text"
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            return "number"
        if pa.types.is_duration(kind):
            return "duration"
        return "date" if pa.types.is_date(kind) or pa.types.is_timestamp(kind) else "other"

    def take(self, rows: Ints) -> "Column":
        return Column(self.base, self.in_base(rows), self.label)

    def in_base(self, rows: Ints) -> Ints:
        return rows if self.rows is None else self.rows[rows]

    def labelled(self, label: Label) -> "Column":
        return Column(self.array, label=label) if self.rows is None else Column(self.base, self.rows, label)

    def slice(self, start: int, stop: int) -> pa.Array:
        if self.rows is None:
            return self.array[start:stop]
        return self.base.array.take(arrow.from_numpy(self.rows[start:stop]))

    def bytes_at(self, rows: Ints) -> Ints:
        """The sizes of some cells of text."""
        offsets, places = arrow.bytes_of(self.base.array)[1], self.in_base(rows)
        return offsets[places + 1] - offsets[places]

    @lazy
    def longest_in_bytes(self) -> int:
        return int(pc.max(pc.binary_length(self.array)).as_py() or 0) if self.kind == "text" else 0

    @lazy
    def memo(self) -> Memo:
        return Memo()

    @lazy
    def array(self) -> pa.Array:
        return self.slice(0, len(self))

    @lazy
    def present(self) -> Mask:
        return arrow.validity(self.array) if self.rows is None else self.base.present[self.rows]

    @lazy
    def texts(self) -> pa.Array:
        if self.type == arrow.TEXT:
            return self.array
        if pa.types.is_floating(self.type):
            return _float_texts(self.array)
        try:
            return printed(self.array)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return arrow.from_strings(
                [None if cell is None else str(cell) for cell in self.array.to_pylist()]
            )

    @lazy
    def characters(self) -> int:
        return self.memo.stored(
            COLUMNS, "characters", lambda: int(pc.sum(pc.utf8_length(self.texts)).as_py() or 0)
        )

    @lazy
    def numbers(self) -> Numbers:
        if self.rows is not None and len(self.rows) >= len(self.base):
            return self.base.numbers.take(self.rows)
        return read_numbers(self.array)

    @lazy
    def moments(self) -> Numbers:
        return read_moments(self.array)

    @property
    def hashable(self) -> pa.Array:
        """The cells, in a form that has the same bytes wherever they are equal: 0.0 and -0.0 have not."""
        if pa.types.is_floating(self.type):
            return pc.add(self.array, arrow.scalar(0.0).cast(self.type))
        return self.texts if self.kind == "other" else self.array

    @lazy
    def codes(self) -> Ints:
        """Equal cells have equal codes, from 0; a missing cell has -1."""
        return self._encoded[0] if self.rows is None else self.base.codes[self.rows]

    @property
    def distinct(self) -> pa.Array:
        """The value of each code."""
        return self.base._encoded[1]

    @lazy
    def is_key(self) -> bool:
        """No two cells are the same."""
        if self.rows is None:
            return len(self.distinct) + min(self.array.null_count, 1) == len(self)
        return len(self.rows) <= len(self.base) and bool(np.bincount(self.codes + 1).max(initial=0) <= 1)

    @lazy
    def _encoded(self) -> tuple[Ints, pa.Array]:
        return self.memo.stored(COLUMNS, "codes", self._encode)

    def _encode(self) -> tuple[Ints, pa.Array]:
        if self.kind == "text" and _ascend(self.array[:_GLANCE]) and _ascend(self.array):
            return np.arange(len(self)), self.array
        encoded = pc.dictionary_encode(self.hashable)
        codes = arrow.to_numpy(encoded.indices).astype(np.int64)
        if self.array.null_count:
            codes[~self.present] = -1
        return codes, encoded.dictionary


def _ascend(texts: pa.Array) -> bool:
    """By length, then by letters, as serial numbers do. Such texts differ, with no need to hash them."""
    if texts.null_count or len(texts) < _GLANCE:
        return False
    growth = np.diff(arrow.bytes_of(texts)[1], 2)
    is_later = arrow.to_numpy(pc.greater(texts[1:], texts[:-1]))
    return bool(((growth > 0) | ((growth == 0) & is_later)).all())


def _float_texts(floats: pa.Array) -> pa.Array:
    """Whole numbers keep their digits. A frame holds ids as floats where some are missing."""
    values = arrow.to_numpy(floats)
    is_whole = (np.abs(values) <= EXACT_IN_FLOAT) & (values == np.trunc(values)) & arrow.validity(floats)
    integers = arrow.from_numpy(np.where(is_whole, values, 0).astype(np.int64), is_whole)
    return pc.coalesce(integers.cast(arrow.TEXT), printed(arrow.keep(floats, ~is_whole)))


def column_of(values: Sequence[str | Number | None]) -> Column:
    """A column of constants: numbers if none of them is text."""
    present = [value for value in values if value is not None]
    if not present or any(isinstance(value, str) for value in present):
        return Column(arrow.from_strings([None if value is None else str(value) for value in values]))
    return Column(Numbers.of([value for value in values if not isinstance(value, str)]).to_arrow())


def concatenate(columns: Sequence[Column]) -> Column:
    """One after another. Where their kinds differ, all become text."""
    first = columns[0]
    if len(columns) == 1:
        return first
    if all(column.base is first.base for column in columns):
        rows = [column.in_base(np.arange(len(column))) for column in columns]
        return Column(first.base, np.concatenate(rows), first.label)
    filled = [column for column in columns if column.present.any()] or [first]
    kind = _common_type(filled)
    return Column(pa.concat_arrays([cast(column, kind) for column in columns]))


def cast(column: Column, kind: pa.DataType) -> pa.Array:
    if not column.present.any():
        return pa.nulls(len(column), kind)
    if kind == arrow.TEXT:
        return column.texts
    # Arrow's own casts between floats and decimals change the last digits.
    if column.kind == "number" and kind == pa.float64():
        return arrow.from_numpy(column.numbers.floats(), column.present)
    if column.kind == "number" and pa.types.is_decimal(kind) and not pa.types.is_decimal(column.type):
        fits = np.abs(column.numbers.floats()) < 10.0 ** (kind.precision - kind.scale)
        return arrow.keep(column.texts, fits).cast(kind, safe=False)
    return column.array.cast(kind, safe=False)


def _common_type(columns: Sequence[Column]) -> pa.DataType:
    types, kinds = {column.type for column in columns}, {column.kind for column in columns}
    if len(types) == 1:
        return types.pop()
    if kinds == {"date"}:
        return pa.timestamp("us")
    if kinds == {"duration"}:
        return pa.duration("us")
    if kinds == {"number"}:
        numbers = [column.numbers for column in columns]
        if all(part.values.dtype == np.int64 for part in numbers):
            return pa.int64()
        if any(map(pa.types.is_decimal, types)) and not all(part.are_integers for part in numbers):
            return concatenated(*numbers).to_arrow().type
        if all(part.values.dtype == np.float64 or part.magnitude <= EXACT_IN_FLOAT for part in numbers):
            return pa.float64()
    return arrow.TEXT


class ConstantColumn(Column):
    """A constant, as one row. Its array is made only if it is read: a search for a text needs none."""

    def __init__(self, value: str | Number | None) -> None:
        super().__init__(None)
        self.value = value
        del self.array

    def __len__(self) -> int:
        return 1

    @cached_property
    def array(self) -> pa.Array:
        return column_of([self.value]).array

    @property
    def text(self) -> str | None:
        return self.value if isinstance(self.value, str | None) else self.texts[0].as_py()

    @classmethod
    def holding(cls, column: Column) -> "ConstantColumn":
        """Of a computed constant, which may be a date."""
        constant = cls(column.texts[0].as_py())
        constant.array = column.array
        return constant


class RecordColumn(Column):
    """Several columns as one side of a similarity.

    A measure may read its `parts`. To one that does not, it is their texts, with spaces between.
    """

    def __init__(self, names: Sequence[str], parts: Sequence[Column], label: Label | None = None) -> None:
        super().__init__(None, label=label)
        self.names, self.parts = list(names), list(parts)
        del self.array

    def __len__(self) -> int:
        return len(self.parts[0])

    @cached_property
    def array(self) -> pa.Array:
        texts = (pc.fill_null(part.texts, arrow.scalar("")) for part in self.parts)
        joined = pc.utf8_trim_whitespace(pc.binary_join_element_wise(*texts, arrow.scalar(" ")))
        return arrow.keep(joined, arrow.to_numpy(pc.binary_length(joined)) > 0)
