"""The page about a join or a dedupe, where doubtful pairs can be answered."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Literal, NamedTuple

from whirl.formats.paths import StrPath
from whirl.reports.differences import differences
from whirl.reports.page import write_page

THRESHOLDS = tuple(step / 100 for step in range(101))
_WORDS = {True: "yes", False: "no", None: "unsure"}


@dataclass(frozen=True)
class Figures:
    """The result at one threshold. Only a dedupe has `groups`; the last three, from 0 to 1, need a truth."""

    pairs: int
    groups: int | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None


class Level(NamedTuple):
    name: str
    bits: float
    among_matches: float
    among_others: float


class ColumnWorth(NamedTuple):
    name: str
    kind: str
    levels: Sequence[Level]


class Line(NamedTuple):
    """One column of a pair. `bits` is None where it is no evidence."""

    column: str
    left: str
    right: str
    level: str
    bits: float | None


class Pair(NamedTuple):
    """`terms` are the bits of its log-odds that belong to no column, and last the sum of all."""

    left_id: str
    right_id: str
    probability: float
    lines: Sequence[Line]
    terms: Mapping[str, float]


class Member(NamedTuple):
    id: str
    cells: Sequence[str]
    score: float


class Group(NamedTuple):
    """`members` are some of its rows, and `seam` is the pair where it would come apart first."""

    id: str
    size: int
    weakest: float
    members: Sequence[Member]
    seam: Pair


class Answer(NamedTuple):
    """`same` is None for a pair that somebody was unsure of."""

    left_id: str
    right_id: str
    same: bool | None


class Records(NamedTuple):
    """The cells that the download keeps beside an id. Each row has the id, and then a cell for each name."""

    names: Sequence[str] = ()
    rows: Sequence[Sequence[str | None]] = ()


@dataclass(frozen=True)
class MatchingReport:
    """`figures` has an entry for each of `THRESHOLDS`, and `histogram` counts scores in equal bins.

    `ignored` gives the reason for each column left out. `pairs` and `groups` are samples, in the order in
    which they are shown. `cell_names` head the cells of the groups' members. A `caveat` is about `columns`.
    """

    title: str
    headline: str
    task: Literal["join", "dedupe"]
    threshold: float
    figures: Sequence[Figures]
    histogram: Sequence[int]
    columns: Sequence[ColumnWorth]
    pairs: Sequence[Pair]
    ignored: Mapping[str, str] = field(default_factory=dict)
    groups: Sequence[Group] = ()
    cell_names: Sequence[str] = ()
    answers: Sequence[Answer] = ()
    caveat: str | None = None
    records: Sequence[Records] = (Records(), Records())

    @property
    def asked(self) -> list[Pair]:
        return [*self.pairs, *(group.seam for group in self.groups)]


def write_matching_report(report: MatchingReport, path: StrPath) -> None:
    asked = report.asked
    # Ids reach the script as JSON, since HTML cannot hold every character.
    data = {
        "isOneTable": report.task == "dedupe",
        "figures": [
            {name: float(value) for name, value in asdict(figures).items() if value is not None}
            for figures in report.figures
        ],
        "asked": [(pair.left_id, pair.right_id, float(pair.probability)) for pair in asked],
        "earlier": [(left, right, _WORDS[same]) for left, right, same in report.answers],
        "records": [side._asdict() for side in report.records],
    }
    # Ids may be mere row numbers, so the key under which a browser keeps answers covers the cells too.
    key = hashlib.sha256(json.dumps([data, asked], default=float).encode()).hexdigest()
    tallest = math.log1p(max([1, *report.histogram]))
    write_page(
        "matching",
        path,
        report=report,
        data=data | {"key": key},
        heights=[math.log1p(count) / tallest for count in report.histogram],
        best=_best_threshold(report),
        differences=differences,
    )


def _best_threshold(report: MatchingReport) -> float | None:
    """Of those above 0 with the best F1, the nearest to the one that was used."""
    ranked = [
        (figures.f1, -abs(threshold - report.threshold), threshold)
        for threshold, figures in zip(THRESHOLDS, report.figures, strict=True)
        if threshold and figures.f1 is not None
    ]
    return max(ranked)[-1] if ranked else None
