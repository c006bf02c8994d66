"""Arithmetic, functions and tests on values that are not missing."""

import operator
import re
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from math import asin, cos, dist, radians, sin

from tests.oracle.values import as_date, as_number, as_text, exact, is_short

_ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
}


def arithmetic(sign, left, right):
    if isinstance(left, date) and isinstance(right, int):
        return _ARITHMETIC[sign](left, timedelta(days=right))
    if isinstance(left, int) and isinstance(right, date):
        return right + timedelta(days=left)
    if isinstance(left, date) or isinstance(right, date) or as_number(left) is None:
        return (as_date(left) - as_date(right)).days
    if sign in "/%" and not as_number(right):
        return None
    return computed(_ARITHMETIC[sign], [left, right], is_quotient=sign == "/")


def computed(function, operands, is_quotient=False):
    """With fractions, unless an operand is a floating-point result, or the result has to be one."""
    numbers = [as_number(operand) for operand in operands]
    result, floating = function(*map(exact, numbers)), function(*map(float, numbers))
    if any(isinstance(number, float) and not is_short(number) for number in numbers):
        return floating
    if is_quotient:
        return float(result)
    if all(isinstance(number, int) for number in numbers):
        return int(result)
    with localcontext(prec=100):
        written = Decimal(result.numerator) / result.denominator
    if is_short(written):
        return float(written)
    is_amount = (result * 10**8).denominator == 1
    return written if is_amount or any(isinstance(number, Decimal) for number in numbers) else floating


def _round(value, digits=0):
    number = as_number(value)
    written = Decimal(f"{number:.15g}" if isinstance(number, float) else number)
    with localcontext(prec=100):
        return as_number(written.quantize(Decimal(f"1e{-digits}"), ROUND_HALF_UP))


def _substr(text, start, length=None):
    return as_text(text)[start - 1 :][:length]


def _date(text, form="%Y-%m-%d"):
    try:
        return datetime.strptime(as_text(text), form).date()
    except ValueError:
        return None


def _extract(text, pattern, group=None):
    found = re.search(pattern, as_text(text))
    return found and found[min(found.re.groups, 1) if group is None else group]


def _elapsed(start, end, unit):
    start, end = as_date(start), as_date(end)
    if end < start:
        return -_elapsed(end, start, unit)
    months = 0
    while (start.year * 12 + start.month + months + 1, start.day) <= (end.year * 12 + end.month, end.day):
        months += 1
    days = (end - start).days
    return {"years": months // 12, "months": months, "weeks": days // 7, "days": days, "hours": days * 24}[
        unit
    ]


def _distance(*degrees):
    """From the chord between the two points."""
    lat1, lon1, lat2, lon2 = (radians(as_number(value)) for value in degrees)
    if max(abs(lat1), abs(lat2)) > radians(90):
        return None
    points = [(cos(a) * cos(b), cos(a) * sin(b), sin(a)) for a, b in ((lat1, lon1), (lat2, lon2))]
    return round(2 * 6371.0088 * asin(dist(*points) / 2), 6)


def random(seed, *rows):
    state = 0
    for number in (seed, *rows):
        state = (state + (number + 1) * 0x9E3779B97F4A7C15) % 2**64
        state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        state = (state ^ state >> 27) * 0x94D049BB133111EB % 2**64
        state ^= state >> 31
    return (state >> 11) / 2**53


FUNCTIONS = {
    "digits": lambda text: "".join(str(int(char)) for char in as_text(text) if char.isdecimal()),
    "extract": _extract,
    "elapsed": _elapsed,
    "distance": _distance,
    "number": as_number,
    "text": as_text,
    "date": _date,
    "abs": lambda value: computed(abs, [value]),
    "round": _round,
    "lower": lambda text: as_text(text).lower(),
    "trim": lambda text: as_text(text).strip(),
    "length": lambda text: len(as_text(text)),
    "substr": _substr,
    "replace": lambda text, old, new: as_text(text).replace(old, new),
}


def split(text, separator):
    return [part.strip() for part in (as_text(text) or "").split(separator) if part.strip()]


TESTS = {
    "contains": lambda text, part: as_text(part) in as_text(text),
    "matches": lambda text, pattern: re.search(pattern, as_text(text)) is not None,
}
