"""Orders rows by a column that says when each was written."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns.arrays import Floats, Ints, sort_order
from whirl.columns.arrow import holds
from whirl.columns.column import Column
from whirl.columns.numbers import read_numbers
from whirl.errors import WhirlError, quoted
from whirl.linkage.kinds.date import day_numbers, read_dates, seconds_of_day
from whirl.linkage.kinds.placeholders import is_placeholder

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
    # Without their times, the texts are few.
    days = Column(pc.replace_substring_regex(texts, r"[ T]\d\d?:\d\d.*", ""))
    return np.asarray(day_numbers(read_dates(days.distinct))[days.codes] * 86_400 + seconds_of_day(texts))
