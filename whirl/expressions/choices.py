"""`if` and `coalesce`: each row takes the value of one of several branches.

The branches are first brought to one kind, so that the result's kind never depends on which are taken.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Mask
from whirl.columns.column import Column, cast
from whirl.columns.numbers import Numbers, comparable
from whirl.columns.times import MICROSECONDS_PER_DAY
from whirl.expressions.dates import dates
from whirl.expressions.operands import Operand
from whirl.expressions.terms import PerBatch, Term, Whole, lift, origins


def choose(condition: Term[Mask], branches: Sequence[Operand]) -> Term[Column]:
    terms = _of_one_kind(branches)
    return _picking(lift(_either, [condition, *terms]), terms)


def coalesce(branches: Sequence[Operand]) -> Term[Column]:
    terms = _of_one_kind(branches)
    return _picking(lift(_first_present, terms), terms)


def _picking(result: Term[Column], branches: Sequence[Term[Column]]) -> Term[Column]:
    if isinstance(result, PerBatch):
        result.picks_from = tuple(dict.fromkeys(term for branch in branches for term in origins(branch)))
    return result


def _first_present(*columns: Column) -> Column:
    result = columns[-1]
    for column in columns[-2::-1]:
        result = _either(column.present, column, result)
    return result


def _either(holds: Mask, one: Column, other: Column) -> Column:
    if one.type != other.type:
        # Only numbers differ by now, as a computed one takes the type that its values need.
        first, second = one.numbers, other.numbers
        values = np.where(holds, *comparable(first, second))
        valid = np.where(holds, first.valid, second.valid)
        return Column(Numbers(values, valid).to_arrow())
    (rows,) = np.broadcast_shapes(holds.shape, len(one), len(other))
    sides = (side.array if len(side) == rows else side.array[0] for side in (one, other))
    return Column(pc.if_else(arrow.from_numpy(np.broadcast_to(holds, rows)), *sides))


def _of_one_kind(branches: Sequence[Operand]) -> list[Term[Column]]:
    """Text gives way to a number or a date beside it, unless it is `text(x)` or a word in quotes."""
    telling = [branch for branch in branches if not _is_blank(branch.term)] or list(branches)
    types = {branch.term.values.type for branch in telling}
    if len(types) == 1:
        return [_as_type(branch.term, *types) for branch in branches]
    columns = (branch.term.values for branch in telling)
    kinds = {"number" if pa.types.is_boolean(column.type) else column.kind for column in columns} - {"text"}
    if types == {pa.bool_(), arrow.TEXT}:
        # Truth values are 1 and 0 beside a number, but words beside a text.
        kinds.clear()
    if kinds == {"number"} and all(_gives_way(branch, "number") for branch in telling):
        return [lift(lambda numbers: Column(numbers.to_arrow()), [_numbers(branch)]) for branch in branches]
    if kinds == {"date"} and all(_gives_way(branch, "date") for branch in telling):
        as_dates = partial(dates, keeps_time=any(_has_times(branch.term) for branch in telling))
        return [lift(as_dates, [branch.moments()]) for branch in branches]
    return [branch.texts() for branch in branches]


def _numbers(branch: Operand) -> Term[Numbers]:
    return branch.numbers(f"`text({branch.span.text})` makes every choice a text")


def _is_blank(term: Term[Column]) -> bool:
    """The type of `null`, or of a column that holds nothing, is an accident. A computed one's is not."""
    if not isinstance(term, Whole) or term.values.present.any():
        return False
    return term.atom is None or term.values.label is not None


def _as_type(term: Term[Column], kind: pa.DataType) -> Term[Column]:
    return term if term.values.type == kind else lift(lambda column: Column(cast(column, kind)), [term])


def _gives_way(branch: Operand, kind: str) -> bool:
    if branch.term.values.kind != "text":
        return True
    constants = [term.values for term in origins(branch.term) if not term.atoms]
    return not branch.stays_text and all(
        ((column.numbers if kind == "number" else column.moments).valid == column.present).all()
        for column in constants
    )


def _has_times(term: Term[Column]) -> bool:
    if term.values.kind == "date":
        return bool(pa.types.is_timestamp(term.values.type))
    return any((origin.values.moments.values % MICROSECONDS_PER_DAY).any() for origin in origins(term))
