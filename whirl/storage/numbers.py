"""Numbers as NumPy arrays, read from Arrow arrays of any kind and written back."""

import datetime
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from whirl import arrow
from whirl.arrays import Ints, Mask

MICROSECONDS_PER_DAY = 86_400_000_000
EXACT_IN_FLOAT = 2**53

_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
_INTEGER = r"^[+-]?[0-9]+$"
_DIGITS_IN_FLOAT, _DIGITS_IN_INTEGER, _DIGITS_IN_DECIMAL = 15, 18, 38


@dataclass(frozen=True, eq=False)
class Numbers:
    """`values` is int64, float64, or Python objects where only those keep long integers exact."""

    values: NDArray[Any]
    valid: Mask

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints) -> "Numbers":
        return Numbers(self.values[rows], self.valid[rows])

    @property
    def magnitude(self) -> Any:
        return max(
            abs(value)
            for value in np.array([self.values.min(initial=0), self.values.max(initial=0)]).tolist()
        )

    def to_arrow(self) -> pa.Array:
        """What is not finite is missing."""
        values = self.values
        if values.dtype == object:
            present = values[self.valid]
            if not all(isinstance(value, int) for value in present):
                values = np.array([float(Decimal(value)) for value in values])
            elif self.magnitude < 2**63:
                values = values.astype(np.int64)
            else:
                texts = arrow.from_strings(
                    [str(Decimal(v)) if ok else None for v, ok in zip(values, self.valid, strict=True)]
                )
                fits = self.magnitude < 10**_DIGITS_IN_DECIMAL
                return texts.cast(pa.decimal128(_DIGITS_IN_DECIMAL, 0)) if fits else texts
        if values.dtype == np.float64:
            return arrow.from_numpy(values + 0.0, self.valid & np.isfinite(values))
        return arrow.from_numpy(values, self.valid)


def comparable(left: Numbers, right: Numbers) -> tuple[NDArray[Any], NDArray[Any]]:
    """Both sides' values in a type that compares them exactly."""
    if left.values.dtype == right.values.dtype:
        return left.values, right.values
    if any(side.values.dtype != np.float64 and side.magnitude > EXACT_IN_FLOAT for side in (left, right)):
        return left.values.astype(object), right.values.astype(object)
    return left.values.astype(np.float64), right.values.astype(np.float64)


def read_numbers(array: pa.Array) -> Numbers:
    """A cell that is no number is not valid."""
    kind = array.type
    if pa.types.is_floating(kind):
        return Numbers(arrow.to_numpy(array.cast(pa.float64())), arrow.validity(array))
    if pa.types.is_boolean(kind) or (pa.types.is_integer(kind) and kind != pa.uint64()):
        return Numbers(arrow.to_numpy(array.cast(pa.int64())), arrow.validity(array))
    if kind == arrow.TEXT or pa.types.is_decimal(kind) or kind == pa.uint64():
        return _parse(array.cast(arrow.TEXT))
    return Numbers(np.zeros(len(array), np.int64), np.zeros(len(array), np.bool_))


def _parse(texts: pa.Array) -> Numbers:
    whole = valid = arrow.to_numpy(pc.ascii_is_decimal(texts))
    if whole.sum() + texts.null_count < len(texts):
        texts = pc.utf8_trim_whitespace(texts)
        valid = arrow.to_numpy(pc.match_substring_regex(texts, _NUMBER))
        texts = pc.utf8_ltrim(arrow.keep(texts, valid), "+")
        whole = arrow.to_numpy(pc.match_substring_regex(texts, _INTEGER))
    digits = arrow.to_numpy(pc.binary_length(texts))[whole].max(initial=0)
    if digits <= _DIGITS_IN_INTEGER and (whole == valid).all():
        return Numbers(arrow.to_numpy(texts.cast(pa.int64())), valid)
    floats = arrow.to_numpy(texts.cast(pa.float64()))
    valid = valid & (whole | np.isfinite(floats))
    values = np.where(valid, floats, 0.0)
    if digits > _DIGITS_IN_FLOAT:
        values = values.astype(object)
        values[~valid] = 0
        values[whole] = [int(Decimal(text)) for text in texts.filter(arrow.from_numpy(whole)).to_pylist()]
    return Numbers(values, valid)


def read_moments(array: pa.Array) -> Numbers:
    """Dates and times as microseconds since 1970. A cell that is neither, nor ISO text, is not valid."""
    if array.type == arrow.TEXT:
        return _parse_moments(array)
    if not (pa.types.is_date(array.type) or pa.types.is_timestamp(array.type)):
        return Numbers(np.zeros(len(array), np.int64), np.zeros(len(array), np.bool_))
    micros = array.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    return Numbers(arrow.to_numpy(micros), arrow.validity(array))


def _parse_moments(texts: pa.Array) -> Numbers:
    try:
        return read_moments(texts.cast(pa.timestamp("us")))
    except pa.ArrowInvalid:
        # Arrow refuses the whole column for one cell, or for a mix of zones; it does not say which cell.
        return moments_by(texts, datetime.datetime.fromisoformat)


def moments_by(texts: pa.Array, parse: Any) -> Numbers:
    """Apply `parse`, which gives a datetime or raises ValueError, to each distinct text."""

    def microseconds(text: str) -> int | None:
        try:
            moment = parse(text.strip())
        except ValueError:
            return None
        epoch = datetime.datetime(1970, 1, 1, tzinfo=moment.tzinfo and datetime.UTC)
        return int((moment - epoch) // datetime.timedelta(microseconds=1))

    encoded = pc.dictionary_encode(texts)
    found = [*map(microseconds, encoded.dictionary.to_pylist()), None]
    distinct = Numbers(
        np.array([value or 0 for value in found]), np.array([value is not None for value in found])
    )
    return distinct.take(np.where(arrow.validity(texts), arrow.to_numpy(encoded.indices), -1))
