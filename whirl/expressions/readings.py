"""Reads a term as numbers, dates, durations or texts, and refuses one that cannot be read so."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from whirl.columns import arrow
from whirl.columns.column import Column
from whirl.columns.numbers import Numbers
from whirl.columns.times import read_durations
from whirl.errors import Span, WhirlError, quoted
from whirl.expressions.dates import likely_format
from whirl.expressions.terms import PerBatch, Term, Whole, lift, origins

NUMBER_WITH_COMMA = r"^\s*[+-]?[\d.]*,[\d.,]*\d\s*$"
_SAMPLE = 64
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def as_numbers(term: Term[Column], span: Span, otherwise: str = "") -> Term[Numbers]:
    """`otherwise` is what to advise a user who did not mean numbers."""
    otherwise = otherwise or f"`text({span.text})` compares as text"
    hint = f"`number({span.text})` is missing for such cells; {otherwise}"
    _require(term, "number", span, hint)
    return lift(lambda column: column.numbers, [term])


def as_moments(term: Term[Column], span: Span) -> Term[Numbers]:
    require_dates(term, span)
    return lift(lambda column: column.moments, [term])


def require_dates(term: Term[Column], span: Span) -> None:
    _require(term, "date", span, _give_format(span))


def _give_format(span: Span, form: str = "%d/%m/%Y") -> str:
    return f'give the format, as in `date({span.text}, "{form}")`'


def as_durations(term: Term[Column]) -> Term[Numbers]:
    return lift(lambda column: read_durations(column.array), [term])


def as_texts(term: Term[Column]) -> Term[Column]:
    return term if term.values.kind == "text" else lift(lambda column: Column(column.texts), [term])


def is_all_missing(term: Term[Column]) -> bool:
    return isinstance(term, Whole) and bool(term.atoms) and not term.values.present.any()


def spells_numbers(term: Term[Column], span: Span) -> bool:
    """Whether a text column is ordered by number: if all its cells are numbers, and not if none is."""
    columns = [origin.values for origin in origins(term) if isinstance(origin, Whole) and term.atoms]
    if not any(column.kind == "text" and column.numbers.valid.any() for column in columns):
        return False
    as_numbers(term, span)
    return True


def spells_dates(term: Term[Column]) -> bool:
    """Whether it is text that starts as ISO dates do. Reading it tells if all its cells are."""
    columns = (origin.values for origin in origins(term) if origin.values.kind == "text")
    firsts = (column.take(np.flatnonzero(column.present)[:_SAMPLE]) for column in columns)
    return any(_ISO_DAY.match(cell.strip()) for first in firsts for cell in first.texts.to_pylist())


def as_ranking(term: Term[Column], span: Span) -> Term[Any]:
    """What `by` orders: numbers, which may count time, or else texts that spell no numbers or dates."""
    column = term.values
    texts = [origin.values for origin in origins(term) if origin.values.kind == "text"]
    has_numbers = any(cells.numbers.valid.any() for cells in texts)
    if not has_numbers and any(
        Column(cells.array.drop_null()[:_SAMPLE]).moments.valid.any() for cells in texts
    ):
        return as_moments(term, span)
    if column.kind == "date":
        return as_moments(term, span)
    if column.kind == "duration":
        return as_durations(term)
    if column.kind == "text" and not has_numbers and not any(map(_needs_a_format, texts)):
        return term
    return as_numbers(term, span, f"`text({span.text})` orders as text")


def _needs_a_format(texts: Column) -> bool:
    """Dates such as 1/3/2024, and numbers such as 1,5, would come out wrong in the order of texts."""
    first = Column(texts.array.drop_null()[:_SAMPLE])
    rows = np.flatnonzero(arrow.holds(first.texts, r"\d"))
    return len(rows) > 0 and bool(
        arrow.holds(first.texts, NUMBER_WITH_COMMA).any() or likely_format(first, rows)
    )


def _require(term: Term[Column], kind: Literal["number", "date"], span: Span, hint: str) -> None:
    column = term.values
    if column.kind == kind:
        return
    if isinstance(term, PerBatch) and term.picks_from:
        for origin in term.picks_from:
            _require(origin, kind, span, hint)
        return
    if isinstance(term, PerBatch):
        raise WhirlError(f"this is computed as {column.kind}, but a {kind} is needed", span, hint)
    read = column.numbers if kind == "number" else column.moments
    if not len(wrong := np.flatnonzero(column.present & ~read.valid)):
        return
    cell = column.texts[int(wrong[0])].as_py()
    if kind == "number" and column.kind == "text" and _ISO_DAY.match(cell):
        hint = f"to read it as a date, write `date({span.text})`"
    elif term.atom is None:
        hint = 'write a date as "2024-03-01"' if kind == "date" else ""
    elif column.kind == "text" and (form := likely_format(column, wrong)):
        hint = _give_format(span, form) if kind == "date" else f"if it is a date, {_give_format(span, form)}"
    elif kind == "number" and re.search(NUMBER_WITH_COMMA, cell):
        hint = f'for a decimal comma, write `replace({span.text}, ",", ".")`; for thousands, replace it by ""'
    if term.atom is None:
        raise WhirlError(f"{quoted(cell)} is not a {kind}", span, hint or None)
    where = f"row {wrong[0] + 1} of {column.label}" if column.label else f"row {wrong[0] + 1}"
    raise WhirlError(f"a {kind} is needed, but {where} holds {quoted(cell)}", span, hint)


@dataclass(frozen=True)
class Operand:
    """`stays_text` marks `text(x)`, which does not give way to a number or a date beside it."""

    term: Term[Column]
    span: Span
    stays_text: bool

    def numbers(self, otherwise: str = "") -> Term[Numbers]:
        return as_numbers(self.term, self.span, otherwise)

    def moments(self) -> Term[Numbers]:
        return as_moments(self.term, self.span)

    def texts(self) -> Term[Column]:
        return as_texts(self.term)

    def constant(self, what: str, hint: str | None = None) -> str:
        if self.term.atoms or not self.term.values.present.all():
            raise WhirlError(f"{what} is a constant text", self.span, hint)
        return str(self.term.values.texts[0].as_py())
