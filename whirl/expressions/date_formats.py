"""Reads dates that are written in a given format, and advises on which format to give."""

import datetime
import re

from whirl.columns.arrays import Ints
from whirl.columns.column import Column
from whirl.columns.times import moments_by
from whirl.errors import WhirlError, quoted
from whirl.expressions.dates import dates, day_of

_TIME_OF_DAY = re.compile("%[HIMSfXc]")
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
# How spreadsheets, SQL and C spell the fields, in lower case.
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
    "%f": "%Y-%m-%d",
    "%t": "%H:%M:%S",
    "%e": "%d",
    "%-d": "%d",
    "%-m": "%m",
}
_FOREIGN_FIELD = re.compile("%F|%T|%e|%-[dm]|%.|(?i:hh24|month|mon|mi|y+|m+|d+|h+|s+)")


def date(column: Column, form: str) -> Column:
    """A text that does not fit the format is missing."""
    if column.kind == "date":
        return day_of(column)
    if not _is_format(form):
        meant = _translated(form)
        hint = f"write {quoted(meant)}" if _is_format(meant) else 'write one like "%d/%m/%Y"'
        raise WhirlError(f"{quoted(form)} is not a date format", hint=hint)
    keeps_time = bool(_TIME_OF_DAY.search(form))
    # Arrow's own strptime reads 31 February as a day in March.
    moments = moments_by(column.texts, lambda cell: datetime.datetime.strptime(cell, form), keeps_time)
    return dates(moments, keeps_time)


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

    def field(found: re.Match[str]) -> str:
        return found[0] if found[0] == "%f" else _FOREIGN_FIELDS.get(found[0].lower(), found[0])

    return _FOREIGN_FIELD.sub(field, form).replace(":%m", ":%M")


def _is_format(form: str) -> bool:
    try:
        datetime.datetime.strptime(datetime.datetime(2001, 2, 3, tzinfo=datetime.UTC).strftime(form), form)
    except (ValueError, re.error):
        return False
    return "%" in form
