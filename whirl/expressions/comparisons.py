"""Compares two sides that are of one kind. A missing value fails every comparison but `!=`."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask, dense_ranks, find, ordinals, run_starts
from whirl.columns.column import Column
from whirl.columns.keys import shared_keys
from whirl.columns.numbers import Numbers, comparable, concatenated
from whirl.expressions.strings import broadcast
from whirl.expressions.terms import Whole
from whirl.logical.functions import COMPARISONS

Side = TypeVar("Side", Column, Numbers)

_SPARSE, _SAMPLE = 64, 64
# Indexes hold ranks in 32 bits.
_WIDEST_RANKS = 2**30
_SIGNS: dict[str, tuple[Callable[[Any, Any], Any], str]] = {
    "=": (operator.eq, "equal"),
    "<": (operator.lt, "less"),
    "<=": (operator.le, "less_equal"),
    ">": (operator.gt, "greater"),
    ">=": (operator.ge, "greater_equal"),
}


def compare(sign: str, left: Side, right: Side) -> Mask:
    if sign == "!=":
        return ~compare("=", left, right)
    if isinstance(left, Column):
        return arrow.to_numpy(pc.call_function(_SIGNS[sign][1], broadcast(left, right)))
    holds: Mask = _SIGNS[sign][0](*comparable(left, right))
    return holds & left.valid & right.valid


def compare_codes(sign: str, left: Ints, right: Ints) -> Mask:
    if sign == "!=":
        return ~compare_codes("=", left, right)
    holds: Mask = _SIGNS[sign][0](left, right)
    return holds & (left >= 0) & (right >= 0)


def shared_codes(left: Side, right: Side) -> tuple[Ints, Ints]:
    """Small numbers that are equal across the sides where the values are. -1 equals nothing."""
    if isinstance(left, Numbers):
        both = number_ranks(concatenated(left, right), 2 * (len(left) + len(right)))
        return both[: len(left)], both[len(left) :]
    if keys := shared_keys(left, right):
        return keys
    if left.base is right.base:
        return left.codes, right.codes
    if len(left.base) > len(right.base):
        return shared_codes(right, left)[::-1]
    return _codes_in(left, right.base), right.codes


def _codes_in(small: Column, large: Column) -> Ints:
    def translate() -> Ints:
        if small.rows is not None:
            return _codes_in(small.base, large)[small.rows]
        return np.append(arrow.places_in(small.distinct, large.distinct), -1)[small.codes]

    return small.memo.get(("codes in", large.serial), translate)


def shared_ranks(left: Side, right: Side) -> tuple[Ints, Ints]:
    """Numbers that are ordered across the sides as the values are. A missing value has -1."""
    if isinstance(left, Column):
        both = text_ranks(Column(pa.concat_arrays([left.texts, right.texts])))
    else:
        both = number_ranks(concatenated(left, right))
    return both[: len(left)], both[len(left) :]


def text_ranks(column: Column) -> Ints:
    ranks = arrow.to_numpy(pc.rank(column.texts, tiebreaker="dense")).astype(np.int64)
    return np.where(column.present, ranks, -1)


def number_ranks(numbers: Numbers, widest: int = _WIDEST_RANKS) -> Ints:
    """Numbers from 0 to `widest` that are ordered as these are, and -1 for a missing one."""
    values = numbers.values
    if values.dtype == np.int64 and (steps := _steps_from_least(numbers, widest)) is not None:
        ranks = steps
    elif values.dtype == object:
        ranks = np.unique(values, return_inverse=True)[1]
    else:
        ranks = dense_ranks(values if values.dtype == np.int64 else ordinals(values + 0.0))
    return np.where(numbers.valid, ranks, -1)


def _steps_from_least(numbers: Numbers, widest: int) -> Ints | None:
    """Saves a sort, if the integers lie near each other, or on a grid, as days and seconds do."""
    present = numbers.values if numbers.valid.all() else numbers.values[numbers.valid]
    if not len(present) or (span := int(present.max()) - int(least := present.min())) >= 2**63:
        return None
    offsets: Ints = numbers.values - least
    if span <= widest:
        return offsets
    step = int(np.gcd.reduce(present[:_SAMPLE] - least, initial=span))
    if span // step > widest:
        return None
    steps = offsets // step
    return None if ((steps * step != offsets) & numbers.valid).any() else steps


class KeyTable:
    """Numbers the distinct tuples of codes in some rows. A tuple that holds -1 has the key -1."""

    def __init__(self, codes: Sequence[Ints], rows: int) -> None:
        self.keys: Ints = codes[0] if codes else np.zeros(rows, np.int64)
        self._first_count = int(self.keys.max(initial=-1)) + 1
        self._levels: list[tuple[int, Ints]] = []
        # A few rows with high codes are numbered afresh, so that no table is as long as the codes' range.
        self._is_sparse = len(codes) == 1 and self._first_count > _SPARSE * (rows + _SPARSE)
        for column in self._columns(codes):
            radix = int(column.max(initial=-1)) + 1
            pairs = self._paired(self.keys, column, radix)
            known = np.sort(pairs[pairs >= 0])
            self._levels.append((radix, known[run_starts([known])]))
            self.keys = find(self._levels[-1][1], pairs)
        self.count = len(self._levels[-1][1]) if self._levels else self._first_count

    def look_up(self, codes: Sequence[Ints], rows: int) -> Ints:
        """The keys of other rows: each is below `count`, or -1."""
        keys = codes[0] if codes else np.zeros(rows, np.int64)
        keys = np.where(keys < self._first_count, keys, -1)
        for column, (radix, known) in zip(self._columns(codes), self._levels, strict=True):
            keys = find(known, self._paired(keys, column, radix))
        return keys

    def _columns(self, codes: Sequence[Ints]) -> Sequence[Ints]:
        """Those that are paired with the first."""
        return [np.zeros_like(codes[0])] if self._is_sparse else codes[1:]

    def sizes(self) -> Ints:
        """The rows that each key has; the last entry, for -1, is 0."""
        return np.bincount(self.keys[self.keys >= 0], minlength=self.count + 1)

    @staticmethod
    def _paired(keys: Ints, codes: Ints, radix: int) -> Ints:
        return np.where((keys >= 0) & (codes >= 0) & (codes < radix), keys * radix + codes, -1)


@dataclass(frozen=True)
class JoinCondition:
    """A comparison between two atoms, as codes, which a join can apply before any pair is formed."""

    sign: str
    left: Whole[Ints]
    right: Whole[Ints]

    def towards(self, atoms: frozenset[int]) -> "JoinCondition":
        """Written so that the right side reads one of these atoms."""
        return (
            self if self.right.atom in atoms else JoinCondition(COMPARISONS[self.sign], self.right, self.left)
        )


@dataclass(frozen=True)
class Containment:
    text: Whole[Column]
    part: Whole[Column]
