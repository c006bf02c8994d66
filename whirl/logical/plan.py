"""The logical plan: clauses in which every variable is replaced by what it stands for.

Each node's `span` is what was written, for messages and printed plans.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal as Choice
from typing import NamedTuple

from whirl.columns.numbers import Number
from whirl.errors import Span
from whirl.similarity.protocols import Measure, Weight

ROW = -1
# The function that makes one side of a similarity from several values.
RECORD = "record"
ALLOWANCE = 1e-6
DEFAULT_COUNT = 30
# The function of a condition that also multiplies the score by its operand.
FACTOR = "score"

# A relation may have either name, and then hides the built-in.
SPLIT, CLUSTERS = "split", "clusters"

Value = str | Number | None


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
    """A relation by name, or what a built-in such as `components` makes of it."""

    name: str
    via: str | None = None
    split: Split | None = None
    clustering: Clustering | None = None

    @property
    def links(self) -> list[Table]:
        """The relations that constrain its clusters."""
        return [Table(name) for name in (self.clustering[1:] if self.clustering else ()) if name]


class Clustering(NamedTuple):
    threshold: float = 0.5
    must_link: str | None = None
    cannot_link: str | None = None


@dataclass(frozen=True, slots=True)
class Split:
    """`text` reads the one atom whose table is `source`, or none. Its parts each get a row."""

    source: Table
    text: Expression
    separator: str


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
class SimilarityLiteral:
    """Each side reads at most one atom. `threshold` is the lowest score that passes.

    `passed` has what the measure's options name: columns and relations. `is_named` says that `as` binds
    the score.
    """

    span: Span
    left: Expression
    right: Expression
    measure: Measure
    passed: tuple[tuple[str, Expression | Table], ...]
    weight: Weight | None
    threshold: float
    is_named: bool
    written_threshold: float

    @property
    def atoms(self) -> frozenset[int]:
        return atoms_read(self.left) | atoms_read(self.right)

    @property
    def compares_columns(self) -> bool:
        return bool(atoms_read(self.left) and atoms_read(self.right))


@dataclass(frozen=True, slots=True)
class Cut:
    """`count` is None to keep everything. `text` is the cut as a user would write it.

    `ascending` has the direction of each key of `by`.
    """

    count: int | None = None
    per: tuple[Expression, ...] = ()
    by: tuple[Expression, ...] = ()
    threshold: float = 0.0
    text: str = ""
    is_default: bool = False
    ascending: tuple[bool, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Clause:
    """`cut` chooses among the derivations, and `group_cut` among the groups that are then formed."""

    span: Span
    names: tuple[str, ...]
    outputs: tuple[Expression, ...]
    atoms: tuple[Atom, ...]
    conditions: tuple[Expression | Absence, ...]
    similarities: tuple[SimilarityLiteral, ...]
    cut: Cut
    notices: tuple[str, ...]
    group_cut: Cut | None = None

    @property
    def aggregates(self) -> bool:
        return self.group_cut is not None or any(map(has_aggregate, self.outputs))

    @property
    def tables(self) -> list[Table]:
        absences = [condition for condition in self.conditions if isinstance(condition, Absence)]
        passed = [to for each in self.similarities for _, to in each.passed if isinstance(to, Table)]
        read = [*(atom.table for atom in self.atoms), *(absence.table for absence in absences)]
        return [*read, *(link for table in read for link in table.links), *passed]

    @property
    def parts(self) -> list[Expression]:
        """Every node of its head, conditions and cuts."""
        roots = list(self.outputs)
        for condition in self.conditions:
            roots += (
                [value for _, value in condition.values] if isinstance(condition, Absence) else [condition]
            )
        for cut in filter(None, (self.cut, self.group_cut)):
            roots += [*cut.per, *cut.by]
        return parts(*roots)

    def reads_position(self, atom: int) -> bool:
        """By `@row`, `random` or `split`."""
        cells = (part for part in self.parts if isinstance(part, Cell))
        return any((cell.atom, cell.column) == (atom, ROW) for cell in cells)


def is_score(expression: Expression) -> bool:
    return isinstance(expression, ScoreOf) or (
        isinstance(expression, Apply) and expression.function == FACTOR
    )


def has_aggregate(expression: Expression) -> bool:
    return isinstance(expression, Apply) and expression.aggregates


def parts(*roots: Expression) -> list[Expression]:
    """The nodes and all below them. A shared node is visited once."""
    seen, waiting = dict[Expression, None](), list(roots)
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen[node] = None
            waiting += node.operands if isinstance(node, Apply) else ()
    return list(seen)


def leaves(expression: Expression) -> set[Expression]:
    """The cells, constants and scores that it is computed from."""
    return {node for node in parts(expression) if not isinstance(node, Apply)}


def atoms_read(expression: Expression) -> frozenset[int]:
    """The atoms whose cells it reads."""
    if isinstance(expression, Apply):
        return frozenset(leaf.atom for leaf in leaves(expression) if isinstance(leaf, Cell))
    return frozenset((expression.atom,) if isinstance(expression, Cell) else ())


def structure_of(expression: Expression) -> Hashable:
    """Equal for expressions that compute the same of one relation. A shared node is described once."""
    numbers: dict[Hashable, int] = {}
    seen: dict[Expression, int] = {}

    def number(node: Expression) -> int:
        if node not in seen:
            if isinstance(node, Apply):
                shape: Hashable = (node.function, *map(number, node.operands))
            else:
                shape = node.column if isinstance(node, Cell) else repr(getattr(node, "value", node))
            seen[node] = numbers.setdefault(shape, len(numbers))
        return seen[node]

    number(expression)
    return tuple(numbers)
