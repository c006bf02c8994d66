"""Cells: None (missing), text, numbers and dates, and how one kind is read as another.

A number is an int, a float, which stands for the decimal that it prints as, or a Decimal of over 15 digits.
"""

import re
from datetime import date
from decimal import Decimal
from fractions import Fraction

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def cell(value):
    """Blank text and NaN are missing."""
    blank = isinstance(value, str) and not value.strip()
    return None if blank or value != value else value


def as_number(value):
    """The number that a value is or spells, else None."""
    if not isinstance(value, str | Decimal):
        return value
    text = str(value).strip()
    if not _NUMBER.fullmatch(text):
        return None
    if text.lstrip("+-").isdigit():
        return int(text)
    return float(text) if is_short(text) else Decimal(text)


def is_short(number):
    """Whether it has at most 15 significant digits."""
    return len("".join(map(str, Decimal(str(number)).as_tuple().digits)).strip("0")) <= 15


def exact(value):
    return Fraction(str(as_number(value)))


def as_text(value):
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None else str(value)


def as_date(value):
    return date.fromisoformat(value) if isinstance(value, str) else value


def alike(left, right):
    """Two values as one kind: text gives way to a date or a number beside it."""
    if isinstance(left, date) or isinstance(right, date):
        return as_date(left), as_date(right)
    if isinstance(left, str) and isinstance(right, str):
        return left, right
    return exact(left), exact(right)


def equal(left, right):
    if left is None or right is None:
        return False
    left, right = alike(left, right)
    return left == right


def in_order(items, top, value_of):
    """Sorted by the keys of `by`, the last first, with missing values at the end. ISO dates sort as text."""
    for key, ascends in reversed(list(zip(top.by, top.ascending, strict=True))):
        valued = [(value_of(key, item), item) for item in items]
        present = [(value, item) for value, item in valued if value is not None]
        is_text = getattr(getattr(key, "function", None), "name", "") == "text"
        read = exact if not is_text and all(_is_number(value) for value, _ in present) else as_text
        present.sort(key=lambda pair: read(pair[0]), reverse=not ascends)
        items = [item for _, item in present] + [item for value, item in valued if value is None]
    return items


def _is_number(value):
    return isinstance(as_number(value), int | float | Decimal)
