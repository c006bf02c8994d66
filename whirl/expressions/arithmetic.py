"""Arithmetic on numbers. What has no result, as a division by 0, is missing."""

import decimal
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints
from whirl.columns.column import Column
from whirl.columns.numbers import UNROUNDED, Numbers
from whirl.errors import WhirlError
from whirl.expressions.fixed_point import FixedPoint, are_long
from whirl.support.memory import LONGEST_INTEGER

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
}
_MOST_DIGITS = 300


def calculate(sign: str, left: Numbers, right: Numbers) -> Column:
    if sign in "/%":
        right = Numbers(np.where(right.values == 0, 1, right.values), right.valid & (right.values != 0))
    on_values = _on_integers if left.are_integers and right.are_integers else _on_decimals
    with np.errstate(all="ignore"), decimal.localcontext(UNROUNDED):
        return Column(Numbers(on_values(sign, left, right), left.valid & right.valid).to_arrow())


def _on_integers(sign: str, left: Numbers, right: Numbers) -> NDArray[Any]:
    one, other = left.values, right.values
    if sign == "/":
        one, other = left.floats(), right.floats()
    elif sign != "%" and _OPERATORS["*" if sign == "*" else "+"](left.magnitude, right.magnitude) >= 2**63:
        if max(left.magnitude, right.magnitude) >= 10**LONGEST_INTEGER:
            raise WhirlError(f"arithmetic takes integers of at most {LONGEST_INTEGER:,} digits")
        one, other = left.objects(), right.objects()
    return np.asarray(_OPERATORS[sign](one, other))


def _on_decimals(sign: str, left: Numbers, right: Numbers) -> NDArray[Any]:
    apply, one, other = _OPERATORS[sign], FixedPoint.of(left), FixedPoint.of(right)
    floating = apply(left.floats(), right.floats())
    if sign == "*":
        result = FixedPoint(one.units * other.units, one.places + other.places)
    else:
        places = np.maximum(one.places, other.places)
        first, second = one.units_at(places), other.units_at(places)
        units = np.where(np.isfinite(first + second), apply(first, second), np.nan)
        if sign == "/":
            return np.where(np.isnan(units), floating, units)
        result = FixedPoint(units, places)
    if not result.needs_objects((left, one), (right, other)):
        return result.floats(floating)
    operands = left.objects(), right.objects()
    exact: NDArray[Any] = apply(*operands)
    if sign == "%":
        # A Decimal's remainder has the sign of the dividend.
        return np.where(exact * operands[1] < 0, exact + operands[1], exact)
    return exact


def absolute(numbers: Numbers) -> Column:
    is_too_low = numbers.are_integers and numbers.magnitude >= 2**63
    with decimal.localcontext(UNROUNDED):
        values = np.abs(numbers.objects() if is_too_low else numbers.values)
    return Column(Numbers(values, numbers.valid).to_arrow())


def round_half_away(numbers: Numbers, digits: Numbers | None = None) -> Column:
    """The result is an integer where no decimals are asked for and it fits one."""
    if digits is None:
        digits = Numbers(np.zeros(1, np.int64), np.ones(1, np.bool_))
    valid = numbers.valid & digits.valid
    places = np.clip(digits.floats(), -_MOST_DIGITS, _MOST_DIGITS).astype(np.int64)
    if numbers.are_integers and (places >= 0).all():
        return Column(Numbers(np.broadcast_to(numbers.values, valid.shape), valid).to_arrow())
    if are_long(numbers):
        rounded = np.frompyfunc(_round_object, 2, 1)(numbers.objects(), places.astype(object))
        return Column(Numbers(rounded, valid).to_arrow())
    with np.errstate(all="ignore"):
        result = FixedPoint.of(numbers).rounded(places).floats(_round_floats(numbers.floats(), places))
    is_whole = len(places) == 1 and places[0] <= 0 and np.abs(result).max(initial=0) < 2**63
    return Column(Numbers(result.astype(np.int64) if is_whole else result, valid).to_arrow())


def _round_object(value: int | decimal.Decimal, places: int) -> int | decimal.Decimal:
    rounded = UNROUNDED.quantize(value, decimal.Decimal(f"1e{-places}"))
    return int(rounded) if places <= 0 else rounded


def _round_floats(values: Floats, places: Ints) -> Floats:
    scale = 10.0 ** np.abs(places)
    scaled = np.where(places >= 0, np.abs(values) * scale, np.abs(values) / scale)
    # Floating point may leave a result a hair below the half that it is on paper.
    whole = np.floor(scaled + np.minimum(scaled * 2**-51, 2**-10) + 0.5)
    rounded = np.copysign(np.where(places >= 0, whole / scale, whole * scale), values)
    return np.where(scaled < 2**52, rounded, values)
