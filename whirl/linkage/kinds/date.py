"""Dates, however they are spelled, as the number YYYYMMDD. One that no calendar has is kept: it is a typo."""

import datetime
import warnings
from collections.abc import Mapping
from itertools import product
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask
from whirl.linkage.kinds.base import NAMED, PROVEN, SUGGESTED, Kind, Level, Sample, grid_cells
from whirl.linkage.kinds.patterns import holds, numbers_in
from whirl.linkage.kinds.values import Normalized, ValuePairs, Values, keys_of

_TIME = r"(?:,?[ T].*)?$"
_YEAR_FIRST = rf"^(?P<a>\d{{4}})[-/.年] ?(?P<b>\d\d?)[-/.月] ?(?P<c>\d\d?)日?{_TIME}"
_SOLID = rf"^(?P<a>[12]\d{{3}})(?P<b>\d\d)(?P<c>\d\d){_TIME}"
_YEAR_LAST = rf"^(?P<a>\d\d?)[-/. ] ?(?P<b>\d\d?)[-/. ] ?(?P<c>\d{{4}}|\d\d){_TIME}"
_MONTH_NAME = r"(?i)(^|[^a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\d\d"
_CLOCK = (
    r"(?i)[ T](?P<hours>\d\d?):(?P<minutes>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))? ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?:UTC|GMT)?(?:(?P<sign>[+-])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?\b)?"
)
_PLACEHOLDERS = (10101, 17530101, 18991230, 18991231, 19000101, 19700101, 99990101, 99991231)
_LONGEST = 60
# A year of two digits is in the century before this one.
_PIVOT = 2030
_DAY, _MINUTE, _BLOCK_DAYS = 86_400, 60, 20
# The most days apart, what that is called, and the `m` and `u` of both its ways.
_SPANS = ((3, "3 days", 0.03, 3), (10, "10 days", 0.02, 7), (31, "a month", 0.01, 20))
# Between two sources it matters which date is the later: a payment follows its invoice.
_NEAR = list(product(_SPANS, ("before", "after"), (False, True)))


def _near_level(span: tuple[int, str, float, int], way: str, is_typo: bool) -> Level:
    days, name, m, u = span
    id = f"{name.replace(' ', '_')}_{way}"
    if is_typo:
        return Level(f"{id}_or_one_typo", f"{name} {way}, or one typo", 0.75, m * 2, u / 2)
    return Level(id, f"{name} {way}", 0.6 - days / 100, m / 2, u / 2)


class Date(Kind):
    """A time of day is its tag. An unknown month or day is 00."""

    name, role, identifies = "date", "when", False
    header = r"date|datum|fecha|\bdata\b|дата|日付|日期"
    chance, constancy, different = 0.0005, 0.75, 0.2
    levels = (
        Level("two_typos", "two typos", 0.4, 0.1, 200),
        Level("one_typo", "one typo", 0.75, 0.35, 20),
        Level("day_and_month_swapped", "day and month swapped", 0.9, 0.1, 1),
        *(_near_level(*near) for near in _NEAR),
        Level("contained", "one within the other", 0.8, 0.02, 20),
        Level("minutes_apart", "minutes apart", 0.8, 0.01, 0.1),
        Level("other_time", "another time of that day", 0.15, 0.005, 0, conflict=True),
    )
    is_day_first = True

    def detect(self, header: str, sample: Sample) -> float:
        is_named, dates = self.is_named(header), read_dates(sample.texts[:100])
        if not len(sample):
            return NAMED if is_named else 0
        is_spelled = ~holds(sample.texts[:100], r"^\d+$")
        is_partial = is_spelled & (dates % 100 == 0) & (dates // 100 % 100 <= 12)
        is_real = (dates > 1000_00_00) & (dates < 2200_00_00) & (np.isfinite(day_numbers(dates)) | is_partial)
        if (is_real & is_spelled).mean() > 0.7:
            return PROVEN
        if is_named and is_real.mean() > 0.4:
            return NAMED
        return SUGGESTED if is_real.mean() > 0.7 else 0

    def adapted(self, column: Sample, field: Sample) -> Self:
        _, first, second, _ = numbers_in(column.texts, _YEAR_LAST)
        return self.having(is_day_first=_is_day_first(first, second))

    def normalize(self, texts: pa.Array) -> Normalized:
        dates = read_dates(texts, self.is_day_first)
        if not dates.all():
            rows, years = numbers_in(texts, r"^(?P<year>[12]\d{3})$")
            dates[rows] = years * 10_000
            rows, years, months = numbers_in(texts, r"^(?P<year>[12]\d{3})[-/](?P<month>[01]?\d)$")
            dates[rows] = years * 10_000 + months * 100
        is_given = (dates > 0) & (dates[:, None] != _PLACEHOLDERS).all(1)
        return Normalized(arrow.from_numpy(dates, is_given).cast(arrow.TEXT), self._tags(texts))

    def _tags(self, texts: pa.Array) -> Ints | None:
        """Midnight is what an export adds to a bare date."""
        return seconds_of_day(texts).astype(np.int64) if holds(texts, r"\d:\d\d").any() else None

    def numbers(self, texts: pa.Array) -> Ints:
        return arrow.to_numpy(texts.cast(pa.int64()))

    def blocking_keys(self, values: Values, is_broad: bool) -> list[Ints]:
        assert values.numbers is not None
        return grid_cells(day_numbers(values.numbers) / _BLOCK_DAYS) if is_broad else [keys_of(values.texts)]

    def compare(self, pairs: ValuePairs) -> Mapping[str, Mask]:
        (one, other), distance = pairs.numbers, pairs.edits.distance
        days = day_numbers(other) - day_numbers(one)
        seconds = np.where(pairs.both_tagged, np.abs(days * _DAY + pairs.tags[1] - pairs.tags[0]), np.nan)
        (year, month, day), (_, vaguer_month, vaguer_day) = _parts(other), _parts(np.minimum(one, other))
        swapped = year * 10_000 + day * 100 + month
        is_contained = np.where(vaguer_month == 0, one // 10_000 == year, one // 100 == other // 100)
        found = {
            "equal": (seconds < _MINUTE) | (pairs.same_text & np.isnan(seconds)),
            "minutes_apart": seconds <= 10 * _MINUTE,
            "other_time": pairs.same_text,
            "contained": np.where(vaguer_day == 0, is_contained, one == other),
            # A wrong century counts as that slip does. Then they differ by whole millions.
            "day_and_month_swapped": (one == swapped)
            | ((one - other) // 1_000_000 * 1_000_000 == one - other),
        }
        is_after = (days > 0) & pairs.is_ordered
        # Most pairs are further apart.
        for span, way, is_typo in _NEAR if (np.abs(days) <= _SPANS[-1][0]).any() else ():
            found[_near_level(span, way, is_typo).id] = (
                (np.abs(days) <= span[0]) & (is_after == (way == "after")) & ((distance == 1) == is_typo)
            )
        return found | {"one_typo": distance == 1, "two_typos": distance == 2}


class BirthDate(Date):
    name = "birth_date"
    header = (
        r"\b(dob|born)\b|birth ?(date|day|dt)|date of birth|^birth$|geburts?(dat|tag)|geboorte|naissance"
        r"|nacimiento|nascimento|nascita|urodzenia|рождения|生年|出生"
    )
    chance, most_different = 0.0001, 0.03

    def detect(self, header: str, sample: Sample) -> float:
        return super().detect(header, sample) if self.is_named(header) else 0

    def _tags(self, texts: pa.Array) -> None:
        return None


def read_dates(texts: pa.Array, is_day_first: bool | None = None) -> Ints:
    """0 where a text is no date. By default, day or month comes first as most of the texts show."""
    texts, dates = pc.utf8_trim_whitespace(texts), np.zeros(len(texts), np.int64)
    for pattern in (_YEAR_FIRST, _SOLID):
        rows, year, month, day = numbers_in(texts, pattern)
        dates[rows] = year * 10_000 + month * 100 + day
        if len(rows) == len(texts):
            return dates
    rows, first, second, year = numbers_in(texts, _YEAR_LAST)
    usual = _is_day_first(first, second) if is_day_first is None else is_day_first
    has_day_first = (first > 12) | ((second <= 12) & usual)
    dates[rows] = _in_full(year) * 10_000 + np.where(
        has_day_first, second * 100 + first, first * 100 + second
    )
    is_named = holds(texts, _MONTH_NAME)
    rows = np.flatnonzero((dates == 0) & is_named & (arrow.to_numpy(pc.binary_length(texts)) <= _LONGEST))
    dates[rows] = _by_name(texts.take(arrow.from_numpy(rows)).to_pylist())
    return dates


def _parts(dates: Ints) -> tuple[Ints, Ints, Ints]:
    """Year, month and day. NumPy divides by a constant many times faster than it takes a remainder."""
    year, with_month = dates // 10_000, dates // 100
    return year, with_month - 100 * year, dates - 100 * with_month


def day_numbers(dates: Ints) -> Floats:
    """Days from 1970; NaN for a date that no calendar has."""
    year, month, day = _parts(dates)
    firsts = ((year - 1970) * 12 + month - 1).astype("datetime64[M]").astype("datetime64[D]")
    is_real = (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return np.where(is_real, firsts.astype(np.int64) + day - 1, np.nan)


def seconds_of_day(texts: pa.Array) -> Floats:
    """From the midnight of each text's date in UTC; 0 if it has no time."""
    clock = pc.extract_regex(texts, _CLOCK)
    parts = dict(zip((field.name for field in clock.type), clock.flatten(), strict=True))

    def number(name: str) -> Floats:
        return arrow.to_numpy(arrow.keep(parts[name], holds(parts[name], ".")).cast(pa.float64()))

    hours = number("hours")
    hours = np.where(holds(parts["half"], "."), hours % 12 + 12 * holds(parts["half"], "[pP]"), hours)
    zone = (number("zone_hours") * 60 + number("zone_minutes")) * np.where(holds(parts["sign"], "-"), -1, 1)
    return np.asarray((hours * 60 + number("minutes") - zone) * _MINUTE + number("seconds"))


def _is_day_first(first: Ints, second: Ints) -> bool:
    return bool((first > 12).sum() >= (second > 12).sum())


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
