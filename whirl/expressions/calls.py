"""Applies the language's functions, tests and arithmetic, reading each operand as the kind that it needs."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Mask
from whirl.columns.column import Column, cast
from whirl.columns.numbers import Numbers, comparable
from whirl.columns.times import MICROSECONDS_PER_DAY
from whirl.errors import WhirlError, quoted
from whirl.expressions import arithmetic, dates, patterns, strings
from whirl.expressions.readings import Operand, require_dates, spells_dates
from whirl.expressions.terms import PerBatch, Term, Whole, lift, origins

_ON_TEXT: dict[str, Callable[..., Column]] = {
    "text": strings.text,
    "lower": strings.lower,
    "trim": strings.trim,
    "length": strings.length,
    "digits": strings.digits,
    "concat": strings.concat,
    "replace": strings.replace,
    "number": lambda column: Column(column.numbers.to_arrow()),
}
_ON_NUMBERS: dict[str, Callable[..., Column]] = {
    "abs": arithmetic.absolute,
    "round": arithmetic.round_half_away,
    "distance": arithmetic.distance,
    "random": arithmetic.random,
}


def value_of(name: str, operands: Sequence[Operand]) -> Term[Column]:
    if name in _ON_TEXT:
        return lift(_ON_TEXT[name], (operand.term for operand in operands))
    if name in _ON_NUMBERS:
        return lift(_ON_NUMBERS[name], (operand.numbers() for operand in operands))
    match name:
        case "coalesce":
            return _coalesce(operands)
        case "substr":
            return lift(strings.substr, [operands[0].term, *(part.numbers() for part in operands[1:])])
        case "extract":
            return _extract(*operands)
        case "date":
            return _date(*operands)
        case "elapsed":
            return _elapsed(*operands)
    return _arithmetic(name, *operands)


def truth_of(name: str, operands: Sequence[Operand]) -> Term[Mask]:
    if name == "missing":
        return lift(lambda column: ~column.present, [operands[0].term])
    if name == "contains":
        return lift(patterns.contains, (operand.texts() for operand in operands), copies_text=False)
    try:
        pattern = patterns.for_every_script(operands[1].constant("a pattern"))
    except WhirlError as error:
        raise error.at(operands[1].span) from None
    return lift(partial(patterns.matches, pattern=pattern), [operands[0].term])


def _extract(text: Operand, pattern: Operand, group: Operand | None = None) -> Term[Column]:
    number = None if group is None else int(group.constant("a group"))
    try:
        capturing = patterns.capturing(pattern.constant("a pattern"), number)
    except WhirlError as error:
        raise error.at(pattern.span) from None
    return lift(partial(patterns.extract, pattern=capturing), [text.term])


def _date(text: Operand, form: Operand | None = None) -> Term[Column]:
    if form is None:
        require_dates(text.term, text.span)
        return lift(dates.day_of, [text.term])
    return lift(partial(dates.date, form=form.constant("a date's format")), [text.term])


def unit_of_time(unit: Operand) -> str:
    hint = f'write `elapsed(start, end, "days")`, with one of {", ".join(dates.UNITS)}'
    written = unit.constant("a unit", hint)
    name = written.lower().removesuffix("s") + "s"
    if name not in dates.UNITS:
        raise WhirlError(f"{quoted(written)} is not a unit of time", unit.span, hint)
    return name


def _elapsed(start: Operand, end: Operand, unit: Operand) -> Term[Column]:
    if (name := unit_of_time(unit)) not in dates.MONTHS_IN:
        return lift(partial(dates.whole_periods, unit=name), [start.moments(), end.moments()])
    for side in (start, end):
        require_dates(side.term, side.span)
    shown = [lift(dates.as_shown, [side.term]) for side in (start, end)]
    return lift(partial(dates.whole_months, unit=name), shown)


def _arithmetic(sign: str, left: Operand, right: Operand) -> Term[Column]:
    one, other = left.term.values, right.term.values
    if sign == "-" and subtracts_dates(left, right):
        return lift(dates.days_between, [left.moments(), right.moments()])
    if "date" not in (one.kind, other.kind):
        otherwise = "`concat(a, b)` joins texts" if sign == "+" else ""
        return lift(partial(arithmetic.calculate, sign), [left.numbers(otherwise), right.numbers(otherwise)])
    if sign == "+" and other.kind == "date":
        left, right, one, other = right, left, other, one
    if sign not in "+-" or other.kind == "date":
        raise WhirlError("a date can only gain or lose days, or be subtracted from a date")
    shift = partial(dates.add_days, direction=int(f"{sign}1"), keeps_time=one.type.bit_width > 32)
    return lift(shift, [left.moments(), right.numbers()])


def subtracts_dates(left: Operand, right: Operand) -> bool:
    """Whether `left - right` is the days between them."""
    if "date" not in (left.term.values.kind, right.term.values.kind):
        return _are_written_dates(left, right)
    return right.term.values.kind != "number" and not _holds_numbers(right)


def _holds_numbers(operand: Operand) -> bool:
    return any(term.values.numbers.valid.any() for term in origins(operand.term))


def _are_written_dates(*sides: Operand) -> bool:
    """ISO text on both sides. One may hold nothing, and then has any type."""
    return any(spells_dates(side.term) for side in sides) and not any(map(_holds_numbers, sides))


def choose(condition: Term[Mask], branches: Sequence[Operand]) -> Term[Column]:
    terms = _of_one_kind(branches)
    return _picking(lift(_either, [condition, *terms]), terms)


def _coalesce(branches: Sequence[Operand]) -> Term[Column]:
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
    """The branches of `if` or `coalesce`, so that the result's kind never depends on which are taken.

    Text gives way to a number or a date beside it, unless it is `text(x)` or a word in quotes.
    """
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
        as_dates = partial(dates.dates, keeps_time=any(_has_times(branch.term) for branch in telling))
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
