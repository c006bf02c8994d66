"""Cells: None (missing), text, numbers and dates, and how one kind is read as another."""

import re
from datetime import date

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def cell(value):
    """Blank text and NaN are missing."""
    blank = isinstance(value, str) and not value.strip()
    return None if blank or value != value else value


def as_number(value):
    """The number that a value is or spells, else None."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    if not _NUMBER.fullmatch(text):
        return None
    return int(text) if text.lstrip("+-").isdigit() else float(text)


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
    return as_number(left), as_number(right)


def equal(left, right):
    if left is None or right is None:
        return False
    left, right = alike(left, right)
    return left == right


def highest_first(value):
    if value is None:
        return (1, 0)
    number = as_number(value)
    return (0, -(number if isinstance(number, int | float) else as_date(value).toordinal()))
