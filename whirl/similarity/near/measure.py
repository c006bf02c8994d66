"""Reads the distance that `near` is given, and fits it to two columns."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.columns.column import Column
from whirl.columns.numbers import Numbers
from whirl.columns.times import MICROSECONDS_PER_DAY
from whirl.kernels.search.nearness import Points, Window, score_points
from whirl.similarity.near.index import LineIndex
from whirl.similarity.protocols import (
    LEFT,
    RIGHT,
    Cost,
    Evidence,
    Items,
    OperandKind,
    Options,
    Side,
    opposite,
)
from whirl.similarity.scanning import PairSpace

_DISTANCE = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*(%|[a-z]*)\s*", re.IGNORECASE | re.ASCII)
_MICROSECONDS = {
    "second": 10**6,
    "minute": 60 * 10**6,
    "hour": 3600 * 10**6,
    "day": MICROSECONDS_PER_DAY,
    "week": 7 * MICROSECONDS_PER_DAY,
}
_FORMS = 'write `near=5` or `near="2%"` for numbers, and `near="7 days"` for dates'


@dataclass(frozen=True)
class Near:
    """`unit` is "" for plain numbers, "%", or a unit of time in the singular."""

    distance: float
    unit: str

    name: ClassVar[str] = "near"
    version: ClassVar[int] = 1
    options: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def of(cls, options: Options) -> Self:
        if (given := options.value("near")) is None or not (found := _DISTANCE.fullmatch(str(given))):
            raise options.error("near", "`near` takes the distance at which the score falls to 0", _FORMS)
        distance, unit = float(found[1]), found[2].lower().removesuffix("s") or found[2]
        if unit not in ("", "%", *_MICROSECONDS):
            hint = f"the units are %, {', '.join(f'{name}s' for name in _MICROSECONDS)}"
            if unit in ("month", "year"):
                hint = f'{unit}s differ in length, so give days: `near="30 days"`'
            raise options.error("near", f"`near` has no unit `{found[2]}`", hint)
        if not distance:
            raise options.error("near", "`near` takes a distance above 0", "for equal values, write `=`")
        if distance == math.inf:
            raise options.error("near", "this distance is too large")
        if unit == "%" and distance > 100:
            raise options.error("near", "`near` takes at most 100%, since that is of the larger number")
        return cls(distance, unit)

    @property
    def operand_kind(self) -> OperandKind:
        return "date" if self.unit in _MICROSECONDS else "number"

    @property
    def window(self) -> Window:
        if self.unit == "%":
            return Window(0.0, self.distance / 100)
        return Window(self.distance * _MICROSECONDS.get(self.unit, 1), 0.0)

    def space(self, left: Column, right: Column, **passed: Any) -> "NearSpace":
        return NearSpace(self, left, right)

    def spelled(self, amount: float) -> str:
        if self.unit in _MICROSECONDS:
            return f"{amount:.9g} {self.unit}{'s' * (amount != 1)}"
        return f"{amount:.9g}{self.unit}"

    def __str__(self) -> str:
        return f'near="{self.spelled(self.distance)}"' if self.unit else f"near={self.spelled(self.distance)}"


@dataclass(eq=False)
class NearSpace(PairSpace):
    measure: Near

    # Scores are cheap, and a narrow window needs many pairs to be seen at all.
    sampled_pairs: ClassVar[int] = 2**13

    @cached_property
    def _sides(self) -> list[tuple[Points, Mask]]:
        return [_points(column, self.measure.operand_kind) for column in (self.left, self.right)]

    def score(self, left: Ints, right: Ints) -> Floats:
        (mine, has_left), (theirs, has_right) = self._sides
        scores = np.empty(len(left))
        score_points(mine, left, theirs, right, self.measure.window, scores)
        scores[~(has_left[left] & has_right[right])] = 0
        return scores

    def present(self, side: Side, rows: Ints) -> Mask:
        return self._sides[side][1][rows]

    def estimate(self) -> Cost:
        cost = super().estimate()
        return Cost(cost.overlap, cost.closeness, is_indexed=True)

    def strategy(self, threshold: float, rows: float) -> str:
        return "sorted index"

    def index(self, items: Items) -> LineIndex:
        name = ("line", self.measure.operand_kind, self.column(items.side).serial)
        sides = self._sides[items.side], self._sides[opposite(items.side)]
        return LineIndex(items, name, *sides, self.measure.window)

    def explain(self, left: int, right: int) -> Evidence:
        measure, one, other = self.measure, self._sides[LEFT][0], self._sides[RIGHT][0]
        gap = abs(one.values[left] - other.values[right] + (one.rests[left] - other.rests[right]))
        if not gap:
            return Evidence("equal")
        unit = max(abs(one.values[left]), abs(other.values[right])) / 100 if measure.unit == "%" else 1
        apart = float(f"{gap / _MICROSECONDS.get(measure.unit, unit):.6g}")
        return Evidence(f"{measure.spelled(apart)} apart, out of {measure.spelled(measure.distance)}")


def _points(column: Column, kind: OperandKind) -> tuple[Points, Mask]:
    return column.memo.get(
        ("points", kind), lambda: _as_points(column.moments if kind == "date" else column.numbers)
    )


def _as_points(numbers: Numbers) -> tuple[Points, Mask]:
    """An infinite number is near nothing, and counts as missing."""
    values = numbers.floats()
    present = numbers.valid & np.isfinite(values)
    values, rests = np.where(present, values, 0.0) + 0.0, np.zeros(len(values))
    if numbers.values.dtype != np.float64 and len(long := np.flatnonzero(np.abs(values) >= 2**53)):
        exact = np.frompyfunc(int, 1, 1)
        rests[long] = exact(numbers.values[long]) - exact(values[long])
    return Points(values, rests), present
