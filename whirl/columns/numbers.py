"""Numbers as NumPy arrays, read from Arrow arrays of any kind and written back."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask

EXACT_IN_FLOAT = 2**53

_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
_INTEGER = r"^[+-]?[0-9]+$"
_LONG_AND_WHOLE = r"^(-?[0-9]{16,})\.0+$"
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
        extremes = np.array([self.values.min(initial=0), self.values.max(initial=0)], self.values.dtype)
        return max(map(abs, extremes.tolist()))

    @property
    def are_integers(self) -> bool:
        if self.values.dtype == object:
            return all(isinstance(value, int) for value in self.values[self.valid])
        return bool(self.values.dtype == np.int64)

    def floats(self) -> Floats:
        """An integer that is too long for a float becomes infinite, and so missing in any result."""
        values = self.values
        if values.dtype == object:
            values = np.where(np.abs(values) < 1e308, values, np.inf)
        return values.astype(np.float64)

    def to_arrow(self) -> pa.Array:
        """What is not finite is missing."""
        values = self.values
        if values.dtype == object:
            if not self.are_integers:
                values = self.floats()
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
    if pa.types.is_decimal(kind) and kind.scale > 0:
        # Warehouses keep long ids in decimals that have room for a fraction.
        return _parse(pc.replace_substring_regex(array.cast(arrow.TEXT), _LONG_AND_WHOLE, r"\1"))
    if kind == arrow.TEXT or pa.types.is_decimal(kind) or kind == pa.uint64():
        return _parse(array.cast(arrow.TEXT))
    return Numbers(np.zeros(len(array), np.int64), np.zeros(len(array), np.bool_))


def _parse(texts: pa.Array) -> Numbers:
    whole = valid = arrow.to_numpy(pc.ascii_is_decimal(texts))
    if whole.sum() + texts.null_count < len(texts):
        texts = pc.utf8_trim_whitespace(texts)
        valid = arrow.holds(texts, _NUMBER)
        texts = pc.utf8_ltrim(arrow.keep(texts, valid), "+")
        whole = arrow.holds(texts, _INTEGER)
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
