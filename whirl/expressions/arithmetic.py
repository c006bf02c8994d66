"""Arithmetic on numbers. What has no result, as a division by 0, is missing."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from whirl.columns.column import Column
from whirl.columns.numbers import EXACT_IN_FLOAT, Numbers
from whirl.errors import WhirlError
from whirl.support.memory import LONGEST_INTEGER

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
}
_MOST_DIGITS = 300
# Up to here, floats round an integer exactly, with room for the allowance that halves are given.
_ROUNDED_AS_FLOAT = EXACT_IN_FLOAT // 2**10


def calculate(sign: str, left: Numbers, right: Numbers) -> Column:
    valid = left.valid & right.valid
    one, other = left.values, right.values
    if sign == "/" or np.float64 in (one.dtype, other.dtype):
        one, other = left.floats(), right.floats()
    elif sign != "%" and _OPERATORS["*" if sign == "*" else "+"](left.magnitude, right.magnitude) >= 2**63:
        if max(left.magnitude, right.magnitude) >= 10**LONGEST_INTEGER:
            raise WhirlError(f"arithmetic takes integers of at most {LONGEST_INTEGER:,} digits")
        one, other = one.astype(object), other.astype(object)
    if sign in "/%":
        valid, other = valid & (other != 0), np.where(other == 0, 1, other)
    try:
        with np.errstate(all="ignore"):
            return Column(Numbers(_OPERATORS[sign](one, other), valid).to_arrow())
    except OverflowError:
        # A fraction met an integer that is too long for a float.
        return calculate(sign, Numbers(left.floats(), left.valid), right)


def absolute(numbers: Numbers) -> Column:
    values = numbers.values.astype(object) if numbers.magnitude >= 2**63 else numbers.values
    return Column(Numbers(np.abs(values), numbers.valid).to_arrow())


def round_half_away(numbers: Numbers, digits: Numbers | None = None) -> Column:
    """The result is an integer where no decimals are asked for and it fits one."""
    if digits is None:
        digits = Numbers(np.zeros(1, np.int64), np.ones(1, np.bool_))
    valid = numbers.valid & digits.valid
    places = np.clip(np.trunc(digits.floats()), -_MOST_DIGITS, _MOST_DIGITS)
    if numbers.are_integers and (places >= 0).all():
        return Column(Numbers(np.broadcast_to(numbers.values, valid.shape), valid).to_arrow())
    if numbers.are_integers and numbers.magnitude > _ROUNDED_AS_FLOAT:
        exact, units = numbers.values.astype(object), 10 ** np.maximum(-places, 0).astype(int).astype(object)
        nearest = (np.abs(exact) + units // 2) // units * units
        return Column(Numbers(np.where(exact < 0, -nearest, nearest), valid).to_arrow())
    values, scale = numbers.floats(), 10.0 ** np.abs(places)
    with np.errstate(all="ignore"):
        scaled = np.where(places >= 0, np.abs(values) * scale, np.abs(values) / scale)
        # 1.005 is stored a hair below itself, and is a half all the same.
        whole = np.floor(scaled + np.minimum(scaled * 2**-51, 2**-10) + 0.5)
        result = np.where(
            scaled < 2**52, np.copysign(np.where(places >= 0, whole / scale, whole * scale), values), values
        )
    is_whole = len(places) == 1 and places[0] <= 0 and np.abs(result).max(initial=0) < 2**63
    return Column(Numbers(result.astype(np.int64) if is_whole else result, valid).to_arrow())
