"""Finds the order tests that arithmetic on two atoms implies: `abs(a - b) <= 3` needs `a <= b + 3`.

They are loose by more than rounding can make up, so the condition itself still decides.
A difference that `by` ranks implies an order too.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import Floats, Ints, Mask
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
# Numbers that are nearer than this share of the greatest may give one difference, once it is rounded.
_RESOLUTION = 1e-14
_GREATEST_SUBTRACTED = 10**30
_MINUS_ONE = Whole(Numbers(np.array([-1]), np.array([True])))


class _Addend(NamedTuple):
    factor: float
    term: Whole[Numbers]


_Sum = list[_Addend]
_Operands = Callable[[Expression], Operand]


@dataclass(frozen=True)
class Band:
    """Where the condition holds, none of the `sums` is above 0. Each reads both `atoms`."""

    atoms: tuple[int, int]
    sums: list[_Sum]

    def orders(self) -> list[JoinCondition]:
        (one, other), orders = self.atoms, []
        for addends in self.sums:
            mine, has_mine = _least([each for each in addends if each.term.atom != other])
            theirs, has_theirs = _least([each for each in addends if each.term.atom == other])
            left, right = shared_ranks(Numbers(mine, has_mine), Numbers(-theirs, has_theirs))
            orders.append(JoinCondition("<=", Whole(left, one), Whole(right, other)))
        return orders


def band_of(sign: str, left: Expression, right: Expression, operand: _Operands) -> Band | None:
    sides = operand(left), operand(right)
    atoms = sides[0].term.atoms | sides[1].term.atoms
    is_computed = any(
        not isinstance(side.term, Whole) and side.term.values.kind == "number" for side in sides
    )
    if len(atoms) != 2 or not is_computed or any(side.stays_text for side in sides):
        return None
    sums = [
        one + other
        for factor in {"<": (1,), ">": (-1,), "=": (1, -1), "!": ()}[sign[0]]
        for one in _bounds(left, factor, operand)
        for other in _bounds(right, -factor, operand)
        if {each.term.atom for each in one + other} >= atoms
    ]
    return Band((min(atoms), max(atoms)), sums) if sums else None


def _bounds(expression: Expression, factor: float, operand: _Operands, depth: int = 0) -> list[_Sum]:
    """Sums that are at most the expression times the factor, and whose terms are present if it is."""
    term = operand(expression).term
    if isinstance(term, Whole):
        return [[_Addend(factor, Whole(term.values.numbers, term.atom))]]
    if not isinstance(expression, Apply) or depth > _DEEPEST or term.values.kind != "number":
        return []
    name, operands = expression.function, expression.operands
    given = [*map(operand, operands)] if name in ("-", "elapsed") else []
    if name == "abs" and factor > 0:
        return [found for way in (factor, -factor) for found in _bounds(operands[0], way, operand, depth + 1)]
    if name == "-" and subtracts_dates(*given):
        return _difference(given[0].moments(), given[1].moments(), factor / MICROSECONDS_PER_DAY)
    if name == "elapsed" and (seconds := SECONDS_IN.get(unit_of_time(given[2]))):
        periods = _difference(given[1].moments(), given[0].moments(), factor / seconds / 1e6)
        return [[*found, _Addend(abs(factor), _MINUS_ONE)] for found in periods]
    if name not in ("+", "-"):
        return []
    rights = _bounds(operands[1], factor if name == "+" else -factor, operand, depth + 1)
    return [one + other for one in _bounds(operands[0], factor, operand, depth + 1) for other in rights]


def _difference(end: Term[Numbers], start: Term[Numbers], factor: float) -> list[_Sum]:
    if isinstance(end, Whole) and isinstance(start, Whole):
        return [[_Addend(factor, end), _Addend(-factor, start)]]
    return []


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


def _least(addends: _Sum) -> tuple[Floats, Mask]:
    """A little under each row's sum, and whether it has one. What floats cannot hold rules nothing out."""
    with np.errstate(all="ignore"):
        parts = [each.factor * each.term.values.floats() for each in addends]
        total = np.asarray(sum(part - _SLACK * np.abs(part) for part in parts))
    valid = np.all(np.broadcast_arrays(*(each.term.values.valid for each in addends)), 0)
    return np.where(np.isfinite(total), total, -np.inf), valid
