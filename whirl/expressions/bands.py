"""Finds the order tests that arithmetic on two atoms implies: `abs(a - b) <= 3` needs `a <= b + 3`.

On whole numbers and days they decide it. Otherwise they are loose by more than rounding can make up.
A difference that `by` ranks implies an order too.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import Ints
from whirl.columns.numbers import Numbers
from whirl.columns.times import MICROSECONDS_PER_DAY
from whirl.expressions.calls import subtracts_dates, unit_of_time
from whirl.expressions.comparisons import JoinCondition, shared_ranks
from whirl.expressions.dates import SECONDS_IN
from whirl.expressions.readings import Operand
from whirl.expressions.terms import Term, Whole
from whirl.logical.plan import Apply, Expression

_DEEPEST = 3
_SLACK = 1e-12
# Sums of shorter integers are exact, whatever kind of number holds them on the way.
_TOO_LONG = 10**13
# Numbers that are nearer than this share of the greatest may give one difference, once it is rounded.
_RESOLUTION = 1e-14
_GREATEST_SUBTRACTED = 10**30
_MINUS_ONE = Whole(Numbers(np.array([-1]), np.array([True])))


class _Addend(NamedTuple):
    """`sign * term / unit`."""

    sign: int
    term: Whole[Numbers]
    unit: int = 1

    @property
    def is_whole(self) -> bool:
        values = self.term.values.values
        is_small = values.dtype == np.int64 and self.term.values.magnitude < _TOO_LONG * self.unit
        return is_small and (self.unit == 1 or not (values % self.unit)[self.term.values.valid].any())


_Sum = list[_Addend]
_Operands = Callable[[Expression], Operand]


@dataclass(frozen=True)
class Band:
    """Where the condition holds, no sum is above 0. Each reads both `atoms`.

    If it `is_exact`, the condition is just that each sum has the `sign` to 0.
    """

    atoms: tuple[int, int]
    sums: list[_Sum]
    sign: str
    is_exact: bool

    def orders(self) -> list[JoinCondition]:
        (one, other), orders = self.atoms, []
        for addends in self.sums:
            mine = _least([each for each in addends if each.term.atom != other], self.is_exact)
            theirs = _least([each for each in addends if each.term.atom == other], self.is_exact)
            left, right = shared_ranks(mine, Numbers(-theirs.values, theirs.valid))
            orders.append(JoinCondition(self.sign, Whole(left, one), Whole(right, other)))
        return orders


def band_of(sign: str, left: Expression, right: Expression, operand: _Operands) -> Band | None:
    sides = operand(left), operand(right)
    atoms = sides[0].term.atoms | sides[1].term.atoms
    is_computed = any(
        not isinstance(side.term, Whole) and side.term.values.kind == "number" for side in sides
    )
    if len(atoms) != 2 or not is_computed or any(side.stays_text for side in sides):
        return None
    bounds = [
        total
        for way in {"<": (1,), ">": (-1,), "=": (1, -1), "!": ()}[sign[0]]
        for total in _added(_bounds(left, way, operand), _bounds(right, -way, operand))
    ]
    sums = [total for total in bounds if total and {each.term.atom for each in total} >= atoms]
    is_exact = len(sums) == len(bounds) and all(each.is_whole for total in sums for each in total)
    strict = "<" if is_exact and "=" not in sign else "<="
    return Band((min(atoms), max(atoms)), sums, strict, is_exact) if sums else None


def _bounds(expression: Expression, way: int, operand: _Operands, depth: int = 0) -> list[_Sum | None]:
    """Sums whose greatest is the expression times `way`, and whose terms are present if it is.

    None stands for a sum that is not known.
    """
    term = operand(expression).term
    if isinstance(term, Whole):
        return [[_Addend(way, Whole(term.values.numbers, term.atom))]]
    if not isinstance(expression, Apply) or depth > _DEEPEST or term.values.kind != "number":
        return [None]
    name, operands = expression.function, expression.operands
    given = [*map(operand, operands)] if name in ("-", "elapsed") else []
    if name == "abs" and way > 0:
        return [found for each in (1, -1) for found in _bounds(operands[0], each, operand, depth + 1)]
    if name == "-" and subtracts_dates(*given):
        return _periods(given[0].moments(), given[1].moments(), way, MICROSECONDS_PER_DAY)
    if name == "elapsed" and (seconds := SECONDS_IN.get(unit_of_time(given[2]))):
        periods = _periods(given[1].moments(), given[0].moments(), way, seconds * 10**6)
        return [*_added(periods, [[_Addend(1, _MINUS_ONE)]]), None]
    if name not in ("+", "-"):
        return [None]
    rights = _bounds(operands[1], way if name == "+" else -way, operand, depth + 1)
    return _added(_bounds(operands[0], way, operand, depth + 1), rights)


def _added(ones: list[_Sum | None], others: list[_Sum | None]) -> list[_Sum | None]:
    return [one and other and one + other for one in ones for other in others]


def _periods(end: Term[Numbers], start: Term[Numbers], way: int, unit: int) -> list[_Sum | None]:
    if isinstance(end, Whole) and isinstance(start, Whole):
        return [[_Addend(way, end, unit), _Addend(-way, start, unit)]]
    return [None]


def _least(addends: _Sum, is_exact: bool) -> Numbers:
    """Each row's sum, or else a little under it. What floats cannot hold rules nothing out."""
    valid = np.all(np.broadcast_arrays(*(each.term.values.valid for each in addends)), 0)
    if is_exact:
        return Numbers(
            np.asarray(sum(each.sign * each.term.values.values // each.unit for each in addends)), valid
        )
    with np.errstate(all="ignore"):
        parts = [each.sign / each.unit * each.term.values.floats() for each in addends]
        total = np.asarray(sum(part - _SLACK * np.abs(part) for part in parts))
    return Numbers(np.where(np.isfinite(total), total, -np.inf), valid)


@dataclass(frozen=True)
class Difference:
    """`left - right`, or its `abs`, where each side reads one atom."""

    left: Whole[Numbers]
    right: Whole[Numbers]
    is_absolute: bool

    def sides(self, atoms: frozenset[int]) -> Iterator[tuple[JoinCondition, Whole[Ints], bool]]:
        """Tests that part all pairs, and in each part the ranks of the atoms' rows by their difference.

        The ranks are exact, or else some that are equal stand for differences that may not be.
        """
        is_left = self.left.atom in atoms
        probe, item = (self.right, self.left) if is_left else (self.left, self.right)

        def test(sign: str, left: Ints, right: Ints) -> JoinCondition:
            return JoinCondition(sign, Whole(left, probe.atom), Whole(right, item.atom))

        values, rows = item.values.floats(), np.flatnonzero(item.values.valid)
        order, ranks = rows[np.argsort(values[rows])], np.zeros(len(values), np.int64)
        least = _RESOLUTION * float(max(probe.values.magnitude, item.values.magnitude))
        ranks[order[1:]] = (np.diff(values[order]) > least).cumsum()
        shared = shared_ranks(probe.values, item.values)
        is_exact = not (np.diff(shared[1][order]) != 0)[np.diff(ranks[order]) == 0].any()
        way = 1 if is_left else -1
        yield test(">=", *shared), Whole(ranks * (-1 if self.is_absolute else way), item.atom), is_exact
        yield test("<", *shared), Whole(ranks * (1 if self.is_absolute else way), item.atom), is_exact
        if not (probe.values.valid.all() and item.values.valid.all()):
            is_missing = test("<=", probe.values.valid.astype(np.int64), 1 - item.values.valid)
            yield is_missing, Whole(np.zeros_like(ranks), item.atom), True


def difference_of(expression: Expression, operand: _Operands) -> Difference | None:
    inner = (
        expression.operands[0]
        if isinstance(expression, Apply) and expression.function == "abs"
        else expression
    )
    if not isinstance(inner, Apply) or inner.function != "-" or operand(inner).term.values.kind != "number":
        return None
    sides = [*map(operand, inner.operands)]
    left, right = (side.moments() if subtracts_dates(*sides) else side.numbers() for side in sides)
    if not (isinstance(left, Whole) and isinstance(right, Whole)):
        return None
    is_bounded = max(left.values.magnitude, right.values.magnitude) < _GREATEST_SUBTRACTED
    return Difference(left, right, inner is not expression) if is_bounded else None
