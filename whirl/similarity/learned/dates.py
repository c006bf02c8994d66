"""Reads dates however they are spelled, as the number YYYYMMDD. One that no calendar has is kept: a typo."""

import datetime
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints
from whirl.similarity.learned.patterns import holds, numbers_in

_TIME = r"(?:[ T].*)?$"
_YEAR_FIRST = rf"^(?P<a>\d{{4}})[-/.年] ?(?P<b>\d\d?)[-/.月] ?(?P<c>\d\d?)日?{_TIME}"
_SOLID = rf"^(?P<a>[12]\d{{3}})(?P<b>\d\d)(?P<c>\d\d){_TIME}"
_YEAR_LAST = rf"^(?P<a>\d\d?)[-/. ] ?(?P<b>\d\d?)[-/. ] ?(?P<c>\d{{4}}|\d\d){_TIME}"
_MONTH_NAME = r"(?i)(^|[^a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\d\d"
_LONGEST = 40
# A year of two digits is in the century before this one.
_PIVOT = 2030


def read_dates(texts: pa.Array) -> Ints:
    """0 where a text is no date. Whether the day or the month comes first is as the other texts have it."""
    texts, dates = pc.utf8_trim_whitespace(texts), np.zeros(len(texts), np.int64)
    for pattern in (_YEAR_FIRST, _SOLID):
        rows, year, month, day = numbers_in(texts, pattern)
        dates[rows] = year * 10_000 + month * 100 + day
    rows, first, second, year = numbers_in(texts, _YEAR_LAST)
    is_day_first = (first > 12) | ((second <= 12) & ((first > 12).sum() >= (second > 12).sum()))
    dates[rows] = _in_full(year) * 10_000 + np.where(is_day_first, second * 100 + first, first * 100 + second)
    is_named = holds(texts, _MONTH_NAME)
    rows = np.flatnonzero((dates == 0) & is_named & (arrow.to_numpy(pc.binary_length(texts)) <= _LONGEST))
    dates[rows] = _by_name(texts.take(arrow.from_numpy(rows)).to_pylist())
    return dates


def day_numbers(dates: Ints) -> Floats:
    """Days from 1970; NaN for a date that no calendar has."""
    year, month, day = dates // 10_000, dates // 100 % 100, dates % 100
    firsts = ((year - 1970) * 12 + month - 1).astype("datetime64[M]").astype("datetime64[D]")
    is_real = (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return np.where(is_real, firsts.astype(np.int64) + day - 1, np.nan)


def _in_full(years: Ints) -> Ints:
    return np.where(years < 100, _PIVOT - 100 + (years - _PIVOT) % 100, years)


def _by_name(texts: list[str]) -> list[int]:
    if not texts:
        return []
    from dateutil import parser

    class Pivoted(parser.parserinfo):  # type: ignore[misc]
        def convertyear(self, year: int, century_specified: bool = False) -> int:
            """The library's own depends on today's date."""
            return year if century_specified else int(_in_full(np.array([year]))[0])

    reader, default = parser.parser(Pivoted(dayfirst=True)), datetime.datetime(1, 1, 1)

    def read(text: str) -> int:
        try:
            day = reader.parse(text, default=default, ignoretz=True)
        except (ValueError, OverflowError):
            return 0
        return int(f"{day.year}{day:%m%d}") if day.year > 1 else 0

    with warnings.catch_warnings(action="ignore"):
        return [read(text) for text in texts]
