"""The logical plan: clauses in which every variable is replaced by what it stands for.

Each node's `span` is what was written, for messages and printed plans.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal as Choice

from whirl.errors import Span
from whirl.similarity.tfidf.options import TermOptions

ROW = -1
ALLOWANCE = 1e-6
DEFAULT_COUNT = 30

Value = str | int | float | None


@dataclass(frozen=True, slots=True, eq=False)
class Cell:
    """A column of an atom's row; the column ROW is the row's position."""

    span: Span
    atom: int
    column: int


@dataclass(frozen=True, slots=True, eq=False)
class Literal:
    span: Span
    value: Value


@dataclass(frozen=True, slots=True, eq=False)
class ScoreOf:
    span: Span
    kind: Choice["atom", "similarity"]
    index: int


@dataclass(frozen=True, slots=True, eq=False)
class Apply:
    """An operator, function, test or aggregate. Nodes may be shared; `depth` is the longest way down."""

    span: Span
    function: str
    operands: tuple[Expression, ...]
    depth: int = 1
    aggregates: bool = False


Expression = Cell | Literal | ScoreOf | Apply


@dataclass(frozen=True, slots=True)
class Table:
    """A relation by name, or what `components` or `one_to_one` makes of it."""

    name: str
    via: str | None = None


NO_TABLE = Table("")


@dataclass(frozen=True, slots=True)
class Atom:
    """A relation literal. Its constants and repeated variables are among the clause's conditions."""

    span: Span
    table: Table
    columns: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Absence:
    """`not R(...)`: no row has these values in these columns."""

    span: Span
    table: Table
    values: tuple[tuple[int, Expression], ...]


@dataclass(frozen=True, slots=True)
class Similarity:
    """`least` is the lowest score that passes. `is_named` says that `as` binds the score."""

    span: Span
    left: Cell | Literal
    right: Cell | Literal
    terms: TermOptions
    statistics: Cell | None
    weight: float | None
    least: float
    is_named: bool

    @property
    def atoms(self) -> frozenset[int]:
        return frozenset(side.atom for side in (self.left, self.right) if isinstance(side, Cell))


@dataclass(frozen=True, slots=True)
class Cut:
    """`count` is None to keep everything. `text` is the cut as a user would write it."""

    count: int | None = None
    per: tuple[Expression, ...] = ()
    by: Expression | None = None
    least: float = 0.0
    text: str = ""
    is_default: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Clause:
    span: Span
    names: tuple[str, ...]
    outputs: tuple[Expression, ...]
    atoms: tuple[Atom, ...]
    conditions: tuple[Expression | Absence, ...]
    similarities: tuple[Similarity, ...]
    cut: Cut
    notices: tuple[str, ...]

    @property
    def aggregates(self) -> bool:
        return any(map(has_aggregate, self.outputs))

    @property
    def tables(self) -> list[Table]:
        absences = [condition for condition in self.conditions if isinstance(condition, Absence)]
        return [*(atom.table for atom in self.atoms), *(absence.table for absence in absences)]


def has_aggregate(expression: Expression) -> bool:
    return isinstance(expression, Apply) and expression.aggregates
