"""The page about a join or a dedupe, where rows are looked up and pairs are answered.

Its script draws the pairs and the groups. A row is known there by its position in its table.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from whirl.formats.paths import StrPath
from whirl.reports.page import write_page

THRESHOLDS = tuple(step / 100 for step in range(101))
_SCRIPTS = ("rows", "differences", "answers", "threshold", "pairs", "groups", "search", "review", "keys")

RowPair = Sequence[int]


class MatchWeight(NamedTuple):
    """Of one level of agreement. `m` is its share among matches, and `u` among other pairs."""

    level: str
    bits: float
    m: float
    u: float


class HeldRows(NamedTuple):
    """Those rows of a table that the page holds, by column. A download adds the cells of the `kept` ones."""

    title: str
    names: Sequence[str]
    kept: Sequence[int]
    positions: Sequence[int]
    ids: Sequence[str]
    columns: Sequence[Sequence[str | None]]


class ComparedLine(NamedTuple):
    """The `columns` of either table that stand side by side. Those that are no evidence have no `levels`."""

    columns: tuple[list[int], list[int]]
    levels: Sequence[str]


class HeldPairs(NamedTuple):
    """By column. `levels` and `bits` have a list for each compared line, and `terms` the other bits.

    `flags` say of each pair whether it `hasBlank`, `isCopy`, `isUnseen` by blocking, or `isOutdone`.
    """

    rows: Sequence[RowPair]
    scores: Sequence[float]
    levels: Sequence[Sequence[int]]
    bits: Sequence[Sequence[float]]
    terms: Mapping[str, Sequence[float]]
    flags: Mapping[str, Sequence[int]]


class HeldGroups(NamedTuple):
    """Whole groups. `members` pairs each row with its representative; `names` and `scores` are the output's.

    A group would come apart first at its `weakest` pair, and of those so many, from the first, are in
    `doubt`. Its `nearest` pair has one of its rows, and the likeliest row outside it.
    """

    members: Sequence[RowPair]
    names: Sequence[str]
    scores: Sequence[float | None]
    weakest: Sequence[RowPair]
    doubt: int
    nearest: Sequence[RowPair]


class Contents(NamedTuple):
    """A dedupe has one of the `tables`, and a join two and no `groups`. `digest` is of all their cells.

    `doubtful` and `answers` name rows of the `pairs`. An answer is yes, no or unsure.
    """

    digest: str
    tables: Sequence[HeldRows]
    lines: Sequence[ComparedLine]
    pairs: HeldPairs
    groups: HeldGroups
    doubtful: Sequence[RowPair]
    answers: Sequence[tuple[RowPair, str]]


@dataclass(frozen=True)
class MatchingReport:
    """`figures` has, by name, those that are known at each of `THRESHOLDS`.

    `histogram` counts scores in equal bins. `columns` has each one's name, kind and weights, and `ignored`
    the reason for each that was left out. `limit` says what a page can hold, if that is not every row.
    """

    title: str
    headline: str
    threshold: float
    figures: Sequence[Mapping[str, float]]
    histogram: Sequence[int]
    columns: Sequence[tuple[str, str, Sequence[MatchWeight]]]
    ignored: Mapping[str, str]
    contents: Contents
    limit: str | None = None
    caveat: str | None = None
    best_threshold: float | None = None


def write_matching_report(report: MatchingReport, path: StrPath) -> None:
    contents = report.contents
    data = contents._asdict() | {
        "tables": [table._asdict() for table in contents.tables],
        "lines": [line._asdict() for line in contents.lines],
        "pairs": contents.pairs._asdict(),
        "groups": contents.groups._asdict(),
        "figures": report.figures,
        "isWhole": report.limit is None,
    }
    tallest = math.log1p(max([1, *report.histogram]))
    heights = [math.log1p(count) / tallest for count in report.histogram]
    scripts = [f"matching/{name}" for name in _SCRIPTS]
    write_page("matching", scripts, path, report=report, data=data, heights=heights)
