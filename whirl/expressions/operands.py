"""What an operator or a function is given: a term, and where it was written, for messages."""

from dataclasses import dataclass

from whirl.columns.column import Column
from whirl.columns.numbers import Numbers
from whirl.errors import Span, WhirlError
from whirl.expressions.readings import as_moments, as_numbers, as_texts
from whirl.expressions.terms import Term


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
