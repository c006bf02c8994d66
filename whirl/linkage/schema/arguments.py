"""Finds the columns that arguments such as `on` name, and checks that their cells can serve."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from whirl.columns import arrow
from whirl.columns.arrays import Mask
from whirl.columns.column import Column, Kind
from whirl.columns.relation import arrays_of
from whirl.errors import WhirlError, quoted
from whirl.expressions.readings import NUMBER_WITH_COMMA
from whirl.jobs.inputs import Input
from whirl.linkage.schema.sources import Stacked
from whirl.linkage.settings import Columns
from whirl.similarity.protocols import OperandKind

_CHECKED_ROWS = 2**16
# For each kind of value: which cells beside it are ambiguous, and what mends them.
_AMBIGUOUS: dict[Kind, tuple[Callable[[Column], Mask], str]] = {
    "date": (
        lambda column: ~column.moments.valid,
        "write dates as 2024-01-31, and leave an unknown one blank",
    ),
    "number": (
        lambda column: arrow.holds(column.texts, NUMBER_WITH_COMMA),
        "write numbers as 1500.5, with a decimal point and no mark between thousands",
    ),
}


class Pairing(NamedTuple):
    """The positions of a left and a right column."""

    left: int
    right: int


def exact_pairings(exact: Columns, left: Input, right: Input) -> list[Pairing]:
    equal = pairings_of(exact, left, right, "exact")
    for one, other in equal:
        _refuse_ambiguous(left, one, beside=right.column(other))
        _refuse_ambiguous(right, other, beside=left.column(one))
    return equal


def _refuse_ambiguous(table: Input, place: int, beside: Column) -> None:
    """01/02/2024 could be either of two days, and 1,500 either of two numbers: neither is guessed."""
    if beside.kind in _AMBIGUOUS:
        _refuse(table, place, f"equal {beside.kind}s", *_AMBIGUOUS[beside.kind])


def require_kind(table: Input, place: int, kind: OperandKind) -> None:
    find, hint = _AMBIGUOUS[kind]
    if kind == "number":
        find, hint = (lambda column: ~column.numbers.valid), f"{hint}; for dates, give a unit: near=7days"
    _refuse(table, place, f"hold {kind}s", find, hint)


def _refuse(table: Input, place: int, duty: str, find: Callable[[Column], Mask], hint: str) -> None:
    for number, batch in enumerate(table.batches(_CHECKED_ROWS)):
        column = Column(arrays_of(batch)[place])
        if len(wrong := np.flatnonzero(column.present & find(column))):
            row, cell = number * _CHECKED_ROWS + wrong[0] + 1, column.texts[int(wrong[0])].as_py()
            raise WhirlError(
                f"the column {quoted(table.names[place])} of {table.title} must {duty}, "
                f"but its row {row} holds {quoted(cell)}",
                hint=hint,
            )


def pairings_of(columns: Columns, left: Input, right: Input, argument: str) -> list[Pairing]:
    given: object = columns.items() if isinstance(columns, Mapping) else columns
    pairings = []
    for entry in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        match entry:
            # `stack` has made one column of each pair.
            case str() if isinstance(left, Stacked) and "=" in entry and not left.has(entry):
                names = (entry.partition("=")[0],) * 2
            case (str(one), str()) if isinstance(left, Stacked):
                names = one, one
            case str():
                names = _split(entry, left, right)
            case (str(one), str(other)):
                names = one, other
            case _:
                raise WhirlError(f"`{argument}` takes names of columns, as text, not {entry!r}")
        pairing = Pairing(left.find(names[0]), right.find(names[1]))
        if left is right and pairing.left != pairing.right:
            raise WhirlError(f"`{argument}` takes one column at a time, which is compared with itself")
        if pairing in pairings:
            raise WhirlError(f"`{argument}` names the column {quoted(names[0])} twice")
        pairings.append(pairing)
    return pairings


def _split(text: str, left: Input, right: Input) -> tuple[str, str]:
    """`COL` or `LEFT=RIGHT`. A name may itself hold `=`, so the tables' headers decide."""
    cuts = [(text[:at], text[at + 1 :]) for at, character in enumerate(text) if character == "="]
    best = max([*cuts, (text, text)], key=lambda names: left.has(names[0]) + right.has(names[1]))
    if left.has(text) and right.has(text):
        return text, text
    if not left.has(text) and "," in text and all(left.has(part.split("=")[0]) for part in text.split(",")):
        raise WhirlError(
            f"{quoted(text)} names several columns",
            hint="give each its own --on or --exact; in Python, a list",
        )
    if not cuts and left.has(text):
        try:
            right.find(text)
        except WhirlError as error:
            hint = f"if it has another name there, write `{text}=NAME`; {error.hint}"
            raise WhirlError(error.message, hint=hint) from None
    return best
