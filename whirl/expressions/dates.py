"""Arithmetic on dates and times, which are counted in microseconds."""

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Ints
from whirl.columns.column import Column
from whirl.columns.numbers import Numbers
from whirl.columns.times import MICROSECONDS_PER_DAY, read_moments

MONTHS_IN = {"years": 12, "months": 1}
SECONDS_IN = {"weeks": 604_800, "days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
UNITS = (*MONTHS_IN, *SECONDS_IN)

# Python, and so every result, holds the years 1 to 9999.
_FIRST_DAY, _END_DAY = -719_162, 2_932_897


def days_between(left: Numbers, right: Numbers) -> Column:
    valid, difference = left.valid & right.valid, left.values - right.values
    days = difference // MICROSECONDS_PER_DAY
    if ((days * MICROSECONDS_PER_DAY != difference) & valid).any():
        days = difference / MICROSECONDS_PER_DAY
    return Column(Numbers(days, valid).to_arrow())


def add_days(moments: Numbers, days: Numbers, direction: int, keeps_time: bool) -> Column:
    count = np.clip(days.floats() * direction, _FIRST_DAY - _END_DAY, _END_DAY - _FIRST_DAY)
    whole = np.floor(count)
    rest = np.rint((count - whole) * MICROSECONDS_PER_DAY).astype(np.int64)
    shift = whole.astype(np.int64) * MICROSECONDS_PER_DAY + rest
    return dates(Numbers(moments.values + shift, moments.valid & days.valid), keeps_time)


def day_of(column: Column) -> Column:
    return dates(as_shown(column), keeps_time=False)


def dates(moments: Numbers, keeps_time: bool) -> Column:
    days = moments.values // MICROSECONDS_PER_DAY
    valid = moments.valid & (days >= _FIRST_DAY) & (days < _END_DAY)
    if keeps_time:
        return Column(arrow.from_numpy(moments.values, valid).cast(pa.timestamp("us")))
    return Column(arrow.from_numpy(days.astype(np.int32), valid).cast(pa.date32()))


def as_shown(column: Column) -> Numbers:
    """A time that has a zone falls on the day that it shows, which may be another in UTC."""
    return read_moments(column.array, keeps_zone=False)


def whole_periods(start: Numbers, end: Numbers, unit: str) -> Column:
    difference = end.values - start.values
    periods = np.sign(difference) * (np.abs(difference) // (SECONDS_IN[unit] * 1_000_000))
    return Column(Numbers(periods, start.valid & end.valid).to_arrow())


def whole_months(start: Numbers, end: Numbers, unit: str) -> Column:
    """A month is over when its day and time come round again, as for a birthday."""
    first_month, first_rest = _in_months(np.minimum(start.values, end.values))
    last_month, last_rest = _in_months(np.maximum(start.values, end.values))
    periods = (last_month - first_month - (last_rest < first_rest)) // MONTHS_IN[unit]
    signed = np.where(end.values < start.values, -periods, periods)
    return Column(Numbers(signed, start.valid & end.valid).to_arrow())


def _in_months(moments: Ints) -> tuple[Ints, Ints]:
    """The months since 1970, and the microseconds since the month began."""
    months = moments.astype("datetime64[us]").astype("datetime64[M]")
    return months.astype(np.int64), moments - months.astype("datetime64[us]").astype(np.int64)
