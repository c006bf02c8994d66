"""Reads dates that are written in a given format, and advises on which format to give."""

import datetime
import re
from collections.abc import Callable

from whirl.columns.arrays import Ints
from whirl.columns.column import Column
from whirl.columns.times import moments_by
from whirl.errors import WhirlError, quoted
from whirl.expressions.dates import dates, day_of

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
