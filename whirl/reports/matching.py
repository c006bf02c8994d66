"""The page about a join or a dedupe, where doubtful pairs can be answered."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from whirl.formats.paths import StrPath
from whirl.reports.differences import differences
from whirl.reports.page import write_page

THRESHOLDS = tuple(step / 100 for step in range(101))


class MatchWeight(NamedTuple):
    """Of one level of agreement. `m` is its share among matches, and `u` among other pairs."""

    level: str
    bits: float
    m: float
    u: float


class PairColumn(NamedTuple):
    """`bits` is None where the column is no evidence."""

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
    lines: Sequence[PairColumn]
    terms: Mapping[str, float]


class DoubtfulGroup(NamedTuple):
    """`members` has the id, cells and score of some rows. It would come apart first at the `weakest` pair."""

    id: str
    size: int
    members: Sequence[tuple[str, Sequence[str], float]]
    weakest: Pair


@dataclass(frozen=True)
class MatchingReport:
    """`figures` has those that are known at each of `THRESHOLDS`: pairs, groups, precision, recall and f1.

    `histogram` counts scores in equal bins. `columns` has each one's name, kind and weights, and `ignored`
    the reason for each that was left out. `pairs` and `groups` are samples, and `cell_names` head the cells
    of the groups' members. `answers` are those given so far: two ids, and yes, no or unsure. `records` has
    what the download keeps for either side: the `names` of some cells, and `rows` of an id and those.
    """

    title: str
    headline: str
    task: Literal["join", "dedupe"]
    threshold: float
    figures: Sequence[Mapping[str, float]]
    histogram: Sequence[int]
    columns: Sequence[tuple[str, str, Sequence[MatchWeight]]]
    pairs: Sequence[Pair]
    groups: Sequence[DoubtfulGroup]
    cell_names: Sequence[str]
    answers: Sequence[tuple[str, str, str]]
    records: Sequence[Mapping[str, object]]
    ignored: Mapping[str, str]
    caveat: str | None = None
    best_threshold: float | None = None


def write_matching_report(report: MatchingReport, path: StrPath) -> None:
    asked = [*report.pairs, *(group.weakest for group in report.groups)]
    # Ids reach the script as JSON, since HTML cannot hold every character.
    data = {
        "isOneTable": report.task == "dedupe",
        "figures": [{name: float(value) for name, value in own.items()} for own in report.figures],
        "asked": [(pair.left_id, pair.right_id, float(pair.probability)) for pair in asked],
        "earlier": report.answers,
        "records": report.records,
    }
    # Ids may be mere row numbers, so the key under which a browser keeps answers covers the cells too.
    data["key"] = hashlib.sha256(json.dumps([data, asked], default=float).encode()).hexdigest()
    tallest = math.log1p(max([1, *report.histogram]))
    heights = [math.log1p(count) / tallest for count in report.histogram]
    write_page("matching", path, report=report, data=data, heights=heights, differences=differences)
