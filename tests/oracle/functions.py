"""Arithmetic, functions and tests on values that are not missing."""

import operator
import re
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal

from tests.oracle.values import as_date, as_number, as_text

_ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda left, right: left / right if right else None,
    "%": lambda left, right: left % right if right else None,
}


def arithmetic(sign, left, right):
    if isinstance(left, date) and isinstance(right, int):
        return _ARITHMETIC[sign](left, timedelta(days=right))
    if isinstance(left, int) and isinstance(right, date):
        return right + timedelta(days=left)
    if isinstance(left, date) or isinstance(right, date):
        return (as_date(left) - as_date(right)).days
    return _ARITHMETIC[sign](as_number(left), as_number(right))


def _round(value, digits=0):
    written = Decimal(f"{as_number(value):.15g}")
    return float(written.quantize(Decimal(10) ** -digits, ROUND_HALF_UP))


def _substr(text, start, length=None):
    return as_text(text)[start - 1 :][:length]


def _date(text, form="%Y-%m-%d"):
    try:
        return datetime.strptime(as_text(text), form).date()
    except ValueError:
        return None


FUNCTIONS = {
    "number": as_number,
    "text": as_text,
    "date": _date,
    "abs": lambda value: abs(as_number(value)),
    "round": _round,
    "lower": lambda text: as_text(text).lower(),
    "trim": lambda text: as_text(text).strip(),
    "length": lambda text: len(as_text(text)),
    "substr": _substr,
    "replace": lambda text, old, new: as_text(text).replace(old, new),
}
TESTS = {
    "contains": lambda text, part: as_text(part) in as_text(text),
    "matches": lambda text, pattern: re.search(pattern, as_text(text)) is not None,
}
