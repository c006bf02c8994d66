"""Arithmetic on numbers and dates. What has no result, as a division by 0, is missing."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.column import Column
from whirl.columns.numbers import EXACT_IN_FLOAT, Numbers
from whirl.columns.times import MICROSECONDS_PER_DAY, read_moments
from whirl.errors import WhirlError
from whirl.support.memory import LONGEST_INTEGER

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
}
# Python, and so every result, holds the years 1 to 9999.
_FIRST_DAY, _END_DAY = -719_162, 2_932_897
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


def days_between(left: Numbers, right: Numbers) -> Column:
    valid, difference = left.valid & right.valid, left.values - right.values
    is_whole = not (difference[valid] % MICROSECONDS_PER_DAY).any()
    days = difference // MICROSECONDS_PER_DAY if is_whole else difference / MICROSECONDS_PER_DAY
    return Column(Numbers(days, valid).to_arrow())


def add_days(moments: Numbers, days: Numbers, direction: int, keeps_time: bool) -> Column:
    count = np.clip(days.floats() * direction, _FIRST_DAY - _END_DAY, _END_DAY - _FIRST_DAY)
    whole = np.floor(count)
    shift = whole.astype(np.int64) * MICROSECONDS_PER_DAY + ((count - whole) * MICROSECONDS_PER_DAY).astype(
        np.int64
    )
    return dates(Numbers(moments.values + shift, moments.valid & days.valid), keeps_time)


def day_of(column: Column) -> Column:
    """A time that has a zone falls on the day that it shows, which may be another in UTC."""
    return dates(read_moments(column.array, keeps_zone=False), keeps_time=False)


def dates(moments: Numbers, keeps_time: bool) -> Column:
    days = moments.values // MICROSECONDS_PER_DAY
    valid = moments.valid & (days >= _FIRST_DAY) & (days < _END_DAY)
    if keeps_time:
        return Column(arrow.from_numpy(moments.values, valid).cast(pa.timestamp("us")))
    return Column(arrow.from_numpy(days.astype(np.int32), valid).cast(pa.date32()))
