"""Orders rows by a column that says when each was written."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, sort_order
from whirl.columns.arrow import holds
from whirl.columns.column import Column
from whirl.columns.numbers import read_numbers
from whirl.errors import WhirlError, quoted
from whirl.similarity.learned.cleaning import is_placeholder
from whirl.similarity.learned.dates import day_numbers, read_dates

_CLOCK = (
    r"(?i)[ T](?P<hours>\d\d?):(?P<minutes>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))? ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?:UTC|GMT)?(?:(?P<sign>[+-])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?\b)?"
)
# With dots, the day always comes first.
_EITHER_WAY = r"^(\d\d?)([-/])(\d\d?)([-/])"
_TELLING = r"^(1[3-9]|[23]\d)[-/]|^\d\d?[-/](1[3-9]|[23]\d)[-/]"
_NO_DATE = r"^0000-00-00"
_AS_ISO = "write dates as 2024-03-31, or 2024-03-31 17:45"


def moments_of(column: Column, groups: Ints, place: Callable[[int], str]) -> Floats:
    """Numbers that grow with time; -inf for no date. `place` names a row's cell, for an error."""
    if column.kind == "date":
        return np.where(column.present, column.moments.floats(), -np.inf)
    cells = Column(column.texts)
    texts = pc.utf8_trim_whitespace(cells.distinct)
    is_given = ~is_placeholder(texts) & ~holds(texts, _NO_DATE)

    def by_row(values: Floats) -> Floats:
        return np.append(np.where(is_given, values, -np.inf), -np.inf)[cells.codes]

    def fault(row: int, reason: str) -> WhirlError:
        return WhirlError(f"{place(row)} {quoted(cells.array[row].as_py())} {reason}", hint=_AS_ISO)

    # Years, versions, seconds since 1970 and a spreadsheet's day numbers are in order as they are.
    if not holds(texts, r"\d[-/:]\d").any() and (numbers := read_numbers(texts)).valid[is_given].all():
        return by_row(numbers.floats())
    moments = by_row(_seconds(texts))
    if np.isnan(moments).any():
        raise fault(int(np.isnan(moments).argmax()), "is not a date")
    if (is_open := holds(texts, _EITHER_WAY)).any() and not holds(texts, _TELLING).any():
        swapped = by_row(_seconds(pc.replace_substring_regex(texts, _EITHER_WAY, r"\3\2\1\4")))
        one, other = (sort_order([groups, ranks_of(each)]) for each in (moments, swapped))
        if (differs := one != other).any():
            rows = np.flatnonzero(
                np.append(is_open, False)[cells.codes] & (groups == groups[one[differs][0]])
            )
            raise fault(
                int(rows[0]), "could have the day or the month first, and which is newer depends on it"
            )
    return moments


def ranks_of(moments: Floats) -> Ints:
    """0 for the newest."""
    return np.unique(-moments, return_inverse=True)[1]


def _seconds(texts: pa.Array) -> Floats:
    """NaN for a text that is no date."""
    texts = pc.replace_substring(texts, ", ", " ")
    clock = pc.extract_regex(texts, _CLOCK)
    parts = dict(zip((field.name for field in clock.type), clock.flatten(), strict=True))

    def number(name: str) -> Floats:
        return arrow.to_numpy(arrow.keep(parts[name], holds(parts[name], ".")).cast(pa.float64()))

    hours = number("hours")
    hours = np.where(holds(parts["half"], "."), hours % 12 + 12 * holds(parts["half"], "[pP]"), hours)
    zone = (number("zone_hours") * 60 + number("zone_minutes")) * np.where(holds(parts["sign"], "-"), -1, 1)
    # Without their times, the texts are few.
    days = Column(pc.replace_substring_regex(texts, _CLOCK + "Z?", ""))
    midnights = day_numbers(read_dates(days.distinct))[days.codes] * 86_400
    seconds: Floats = midnights + (hours * 60 + number("minutes") - zone) * 60 + number("seconds")
    return seconds
