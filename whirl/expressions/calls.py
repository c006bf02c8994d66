"""Applies the language's functions, tests and arithmetic, reading each operand as the kind that it needs."""

from collections.abc import Callable, Sequence
from functools import partial

from whirl.columns.arrays import Mask
from whirl.columns.column import Column
from whirl.errors import WhirlError, quoted
from whirl.expressions import arithmetic, choices, date_formats, dates, patterns, places, sampling, strings
from whirl.expressions.operands import Operand
from whirl.expressions.readings import require_dates, spells_dates
from whirl.expressions.terms import Term, lift, origins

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
    "distance": places.distance,
    "random": sampling.random,
}


def value_of(name: str, operands: Sequence[Operand]) -> Term[Column]:
    if name in _ON_TEXT:
        return lift(_ON_TEXT[name], (operand.term for operand in operands))
    if name in _ON_NUMBERS:
        return lift(_ON_NUMBERS[name], (operand.numbers() for operand in operands))
    match name:
        case "coalesce":
            return choices.coalesce(operands)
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
    return lift(partial(date_formats.date, form=form.constant("a date's format")), [text.term])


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
