"""Dates and times, counted in microseconds: their arithmetic, and the formats that they are written in."""

import datetime
import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Ints
from whirl.columns.column import Column
from whirl.columns.numbers import Numbers
from whirl.columns.times import MICROSECONDS_PER_DAY, moments_by, read_moments
from whirl.errors import WhirlError, quoted

MONTHS_IN = {"years": 12, "months": 1}
SECONDS_IN = {"weeks": 604_800, "days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
UNITS = (*MONTHS_IN, *SECONDS_IN)

# Python, and so every result, holds the years 1 to 9999.
_FIRST_DAY, _END_DAY = -719_162, 2_932_897
# Newer Pythons know more fields. So `strptime` gets only those that all know, and the rest are spelled out.
_FIELD = re.compile("%-?(.?)", re.DOTALL)
_TIME_FIELDS, _YEAR_FIELDS = set("HIMSfXc"), set("YyGxc")
_FIELDS = _TIME_FIELDS | _YEAR_FIELDS | set("aAbBdjmpuUVwWzZ%")
_SHORTHANDS = {
    "D": "%m/%d/%y",
    "F": "%Y-%m-%d",
    "R": "%H:%M",
    "T": "%H:%M:%S",
    "r": "%I:%M:%S %p",
    "e": "%d",
    "h": "%b",
    "k": "%H",
    "l": "%I",
    "P": "%p",
}
_UNSPACED_HOUR = re.compile(r"(?<=[^\s%])(?=%[HI])")
_SAMPLE = 50
_USUAL = [
    day + time
    for time in ("", " %H:%M", " %H:%M:%S", " %I:%M %p")
    for day in (
        *(sign.join(order) for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y")) for sign in "/.-"),
        *("%Y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y"),
        *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
    )
]
# How spreadsheets and SQL spell the fields, in lower case.
_FOREIGN_FIELDS = {
    "yyyy": "%Y",
    "yy": "%y",
    "mmmm": "%B",
    "month": "%B",
    "mmm": "%b",
    "mon": "%b",
    "mm": "%m",
    "dd": "%d",
    "hh24": "%H",
    "hh": "%H",
    "mi": "%M",
    "ss": "%S",
    "d": "%d",
    "m": "%m",
    "h": "%H",
}
_FOREIGN_FIELD = re.compile("%-?.|(?i:hh24|month|mon|mi|y+|m+|d+|h+|s+)")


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


def date(column: Column, form: str) -> Column:
    """A text that does not fit the format is missing."""
    if column.kind == "date":
        return day_of(column)
    if not _is_format(form):
        meant = _translated(form)
        hint = f"write {quoted(meant)}" if _is_format(meant) else 'write one like "%d/%m/%Y"'
        raise WhirlError(f"{quoted(form)} is not a date format", hint=hint)
    keeps_time = not _TIME_FIELDS.isdisjoint(_FIELD.findall(_spelled_out(form)))
    # Arrow's own strptime reads 31 February as a day in March.
    return dates(moments_by(column.texts, _reader(form), keeps_time), keeps_time)


def _spelled_out(form: str) -> str:
    return _FIELD.sub(lambda field: _SHORTHANDS.get(field[1], f"%{field[1]}"), form)


def _reader(form: str) -> Callable[[str], datetime.datetime]:
    """`strptime`, without what differs between Pythons."""
    form, start = _spelled_out(form), ""
    fields = _FIELD.findall(form)
    if _YEAR_FIELDS.isdisjoint(fields):
        # Newer ones want a year.
        form, start = f"%Y|{form}", "1900|"
    # Newer ones let a space pad the hour.
    spaced = _UNSPACED_HOUR.sub(" ", form)

    def read(text: str) -> datetime.datetime:
        try:
            moment = datetime.datetime.strptime(start + text, form)
        except ValueError:
            if spaced == form:
                raise
            moment = datetime.datetime.strptime(start + text, spaced)
        # Older ones take a week that a year lacks from the next year.
        if "G" in fields and f"{moment.isocalendar().year:04}" not in text:
            raise ValueError("no such week")
        return moment

    return read


def likely_format(column: Column, rows: Ints) -> str | None:
    """The usual format that fits the most of some cells. Day first, where they leave that open."""
    sample = Column(column.take(rows[:: max(len(rows) // _SAMPLE, 1)]).texts)
    fits = {form: int(date(sample, form).present.sum()) for form in _USUAL}
    best = max(fits, key=fits.__getitem__)
    return best if fits[best] else None


def _translated(form: str) -> str:
    """
    >>> _translated("dd/MM/yyyy HH:mm")
    '%d/%m/%Y %H:%M'
    """
    translated = _FOREIGN_FIELD.sub(lambda found: _FOREIGN_FIELDS.get(found[0].lower(), found[0]), form)
    return translated.replace(":%m", ":%M")


def _is_format(form: str) -> bool:
    form = _spelled_out(form)
    if not ("%" in form and _FIELDS.issuperset(_FIELD.findall(form))):
        return False
    try:
        _reader(form)(datetime.datetime(2001, 2, 3, tzinfo=datetime.UTC).strftime(form))
    except (ValueError, re.error):
        return False
    return True
