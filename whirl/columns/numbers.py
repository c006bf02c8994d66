"""Numbers as NumPy arrays, read from Arrow arrays of any kind and written back.

A float stands for the decimal that it prints as. No two decimals of up to 15 digits have the same float, so
those are compared, grouped and joined exactly as floats. Only longer ones need Python's objects.
"""

import decimal
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask

Number = int | float | Decimal

EXACT_IN_FLOAT = 2**53
DIGITS_IN_FLOAT = 15
# Money and rates have no more decimal places. A long number with more is likely a measurement or a quotient.
PLACES_IN_AMOUNT = 8
UNROUNDED = decimal.Context(decimal.MAX_PREC, decimal.ROUND_HALF_UP, decimal.MIN_EMIN, decimal.MAX_EMAX)

_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
_INTEGER = r"^[+-]?[0-9]+$"
_LONG_AND_WHOLE = r"^(-?[0-9]{16,})\.0+$"
_MANY_PLACES = rf"\.[0-9]{{{PLACES_IN_AMOUNT},}}[1-9]"
_DIGITS_IN_INTEGER, _DIGITS_IN_DECIMAL = 18, 38


@dataclass(frozen=True, eq=False)
class Numbers:
    """`values` is int64, float64, or Python's ints and Decimals where only those keep every digit."""

    values: NDArray[Any]
    valid: Mask

    @classmethod
    def of(cls, values: Sequence[Number | None]) -> "Numbers":
        cells, valid = [value or 0 for value in values], np.array([value is not None for value in values])
        fit_floats = all(isinstance(cell, float) or _is_small_integer(cell) for cell in cells)
        if fit_floats and any(isinstance(value, float) for value in values):
            return cls(np.array(cells, np.float64), valid)
        return cls(np.array([_exact(cell) for cell in cells], object), valid)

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
            values = np.where(np.abs(values) < 10**308, values, np.inf)
        return values.astype(np.float64)

    def objects(self) -> NDArray[np.object_]:
        """Ints and Decimals. Compute with them in the context `UNROUNDED`."""
        if self.values.dtype == np.float64:
            return np.array([_exact(value) for value in self.values.tolist()], object)
        return self.values.astype(object)

    def to_arrow(self) -> pa.Array:
        """In the plainest type that keeps every digit, or as floats if none does. Infinity is missing."""
        values = self.values
        if values.dtype == object:
            if not self.are_integers:
                if kind := self._decimal_type():
                    return self._texts().cast(kind)
                values = self.floats()
            elif self.magnitude < 2**63:
                values = values.astype(np.int64)
            elif self.magnitude < 10**_DIGITS_IN_DECIMAL:
                return self._texts().cast(pa.decimal128(_DIGITS_IN_DECIMAL, 0))
            else:
                return self._texts()
        if values.dtype == np.float64:
            return arrow.from_numpy(values + 0.0, self.valid & np.isfinite(values))
        return arrow.from_numpy(values, self.valid)

    def _decimal_type(self) -> pa.DataType | None:
        """None if floats will do, or if no decimal type is wide enough."""
        values = [UNROUNDED.normalize(value) for value in self.values[self.valid]]
        is_long = any(len(value.as_tuple().digits) > DIGITS_IN_FLOAT for value in values)
        if not (is_long and all(value.is_finite() for value in values)):
            return None
        places = max(0, *(-int(value.as_tuple().exponent) for value in values))
        whole_digits = max(0, *(value.adjusted() + 1 for value in values if value))
        fits = whole_digits + places <= _DIGITS_IN_DECIMAL
        return pa.decimal128(_DIGITS_IN_DECIMAL, places) if fits else None

    def _texts(self) -> pa.Array:
        cells = zip(self.values, self.valid, strict=True)
        return arrow.from_strings([f"{UNROUNDED.normalize(value):f}" if ok else None for value, ok in cells])


def _exact(value: Number) -> int | Decimal:
    return Decimal(repr(float(value))) if isinstance(value, float) else value


def _is_small_integer(value: Number) -> bool:
    return isinstance(value, int) and abs(value) <= EXACT_IN_FLOAT


def comparable(*parts: Numbers) -> list[NDArray[Any]]:
    """The values of each, in one type that holds them all exactly."""
    kinds = {part.values.dtype for part in parts}
    if len(kinds) == 1:
        return [part.values for part in parts]
    if np.dtype(object) in kinds or any(
        part.values.dtype == np.int64 and part.magnitude > EXACT_IN_FLOAT for part in parts
    ):
        return [part.objects() for part in parts]
    return [part.floats() for part in parts]


def concatenated(*parts: Numbers) -> Numbers:
    return Numbers(np.concatenate(comparable(*parts)), np.concatenate([part.valid for part in parts]))


def read_fraction(text: str) -> float | Decimal:
    """A constant that has a point or an exponent, as a cell with that text is read."""
    if len(text) <= DIGITS_IN_FLOAT:
        return float(text)
    value = _parse(arrow.from_strings([text])).values[0]
    return value if isinstance(value, Decimal) else float(text)


def read_numbers(array: pa.Array) -> Numbers:
    """A cell that is no number is not valid."""
    kind = array.type
    if pa.types.is_floating(kind):
        # Widened as it is, the single float 10.7 would be 10.699999809265137.
        floats = array if kind == pa.float64() else array.cast(arrow.TEXT).cast(pa.float64())
        return Numbers(arrow.to_numpy(floats), arrow.validity(array))
    if pa.types.is_boolean(kind) or (pa.types.is_integer(kind) and kind != pa.uint64()):
        return Numbers(arrow.to_numpy(array.cast(pa.int64())), arrow.validity(array))
    if pa.types.is_decimal(kind) and kind.scale > 0:
        # Warehouses keep long ids in decimals that have room for a fraction.
        texts = pc.replace_substring_regex(array.cast(arrow.TEXT), _LONG_AND_WHOLE, r"\1")
        return _parse(texts, are_decimals=True)
    if kind == arrow.TEXT or pa.types.is_decimal(kind) or kind == pa.uint64():
        return _parse(array.cast(arrow.TEXT), are_decimals=kind != arrow.TEXT)
    return Numbers(np.zeros(len(array), np.int64), np.zeros(len(array), np.bool_))


def _parse(texts: pa.Array, are_decimals: bool = False) -> Numbers:
    """`are_decimals` says that none of the texts was printed from a float."""
    whole = valid = arrow.to_numpy(pc.ascii_is_decimal(texts))
    if whole.sum() + texts.null_count < len(texts):
        texts = pc.utf8_trim_whitespace(texts)
        valid = arrow.holds(texts, _NUMBER)
        texts = pc.utf8_ltrim(arrow.keep(texts, valid), "+")
        whole = arrow.holds(texts, _INTEGER)
    lengths = arrow.to_numpy(pc.binary_length(texts))
    digits = lengths[whole].max(initial=0)
    if digits <= _DIGITS_IN_INTEGER and (whole == valid).all():
        return Numbers(arrow.to_numpy(texts.cast(pa.int64())), valid)
    floats = arrow.to_numpy(texts.cast(pa.float64()))
    valid = valid & (whole | np.isfinite(floats))
    long = texts.filter(arrow.from_numpy(valid & (lengths > DIGITS_IN_FLOAT)))
    if digits <= DIGITS_IN_FLOAT and _fit_floats(long, are_decimals):
        return Numbers(np.where(valid, floats, 0.0), valid)
    # What a float takes for 0 may have an exponent of any size.
    values, fractions = np.zeros(len(texts), object), valid & ~whole & (floats != 0)
    values[whole] = [int(Decimal(text)) for text in texts.filter(arrow.from_numpy(whole)).to_pylist()]
    values[fractions] = [Decimal(text) for text in texts.filter(arrow.from_numpy(fractions)).to_pylist()]
    return Numbers(values, valid)


def _fit_floats(texts: pa.Array, are_decimals: bool) -> bool:
    """Whether those with over 15 significant digits, if any, are floats that a program has printed."""
    if not are_decimals:
        texts = texts.filter(pc.invert(pc.match_substring(pc.ascii_lower(texts), "e")))
    digits = _significant_digits(texts)
    is_long = pc.greater(pc.binary_length(digits), arrow.scalar(DIGITS_IN_FLOAT))
    texts, digits = texts.filter(is_long), digits.filter(is_long)
    if are_decimals or not arrow.holds(texts, _MANY_PLACES).any():
        return not len(texts)
    return bool(digits.equals(_significant_digits(texts.cast(pa.float64()).cast(arrow.TEXT))))


def _significant_digits(texts: pa.Array) -> pa.Array:
    mantissas = pc.list_element(pc.split_pattern(pc.ascii_lower(texts), "e"), arrow.scalar(0))
    return pc.ascii_trim(pc.replace_substring(mantissas, ".", ""), "-0")
