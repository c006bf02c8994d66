"""The page about an evaluation of classifiers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from whirl.formats.paths import StrPath
from whirl.reports.page import write_page


class Curve(NamedTuple):
    """A method's figure at each training size."""

    name: str
    values: Sequence[float]


class ClassFigures(NamedTuple):
    label: str
    rows: int
    predicted: int
    precision: float | None
    recall: float | None
    f1: float


class Confusion(NamedTuple):
    label: str
    predicted: str
    rows: int
    share: float
    examples: Sequence[str | None]


class Coverage(NamedTuple):
    """The rows that score at least `least`."""

    rows: int
    coverage: float
    accuracy: float
    least: float


class Suspect(NamedTuple):
    place: str
    text: str | None
    label: str
    suggested: str | None
    chance: float


@dataclass(frozen=True)
class EvaluationReport:
    """A list may be only the start of a longer one, whose length is beside it.

    `glossary` says what the parts of the curves' names are, and `naming` what names a suspect's row.
    """

    title: str
    headline: str
    notices: Sequence[str]
    measure: str
    is_multi_label: bool
    sizes: Sequence[str]
    curves: Sequence[Curve]
    glossary: Mapping[str, str]
    verdicts: Sequence[str]
    classes: Sequence[ClassFigures]
    all_classes: int
    confusions: Sequence[Confusion]
    all_confusions: int
    coverage: Sequence[Coverage]
    naming: str
    suspects: Sequence[Suspect]
    all_suspects: int


class Scale(NamedTuple):
    """A chart's upright axis, in whole percent."""

    ticks: range

    @classmethod
    def around(cls, shares: Sequence[float]) -> "Scale":
        low, high = 100 * min(shares), 100 * max(shares)
        step = next(step for step in (1, 2, 5, 10, 20) if high - low <= 5 * step)
        top = max(math.ceil(high / step), 1)
        return cls(range(step * min(math.floor(low / step), top - 1), step * top + 1, step))

    def depth(self, share: float) -> float:
        """In percent of the chart's height, from its top."""
        return round(100 * (self.ticks[-1] - 100 * share) / (self.ticks[-1] - self.ticks[0]), 2)


def write_evaluation_report(report: EvaluationReport, path: StrPath) -> None:
    write_page(
        "evaluation",
        ["evaluation"],
        path,
        report=report,
        data=[point._asdict() for point in report.coverage],
        curve_scale=Scale.around([value for curve in report.curves for value in curve.values]),
        coverage_scale=Scale.around([point.accuracy for point in report.coverage]),
    )
