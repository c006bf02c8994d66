"""The syntax tree. It records what was written; no name is resolved yet."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from decimal import Decimal

from whirl.errors import Span


@dataclass(frozen=True, slots=True)
class Name:
    span: Span
    name: str


@dataclass(frozen=True, slots=True)
class Constant:
    span: Span
    value: str | int | float | Decimal | None


@dataclass(frozen=True, slots=True)
class Parameter:
    span: Span
    name: str


@dataclass(frozen=True, slots=True)
class Argument:
    """`value`, `label: value`, or `@row: value` (then `is_row` is set)."""

    span: Span
    label: Name | None
    value: Expression
    is_row: bool = False


@dataclass(frozen=True, slots=True)
class Call:
    """A relation, a test, a function or an aggregate. `rest` is where `..` stands."""

    span: Span
    function: Name
    arguments: tuple[Argument, ...]
    rest: Span | None = None
    score: Name | None = None

    @property
    def is_plain(self) -> bool:
        """It has no label, `..` or `as`."""
        return not (self.rest or self.score or any(argument.label for argument in self.arguments))


@dataclass(frozen=True, slots=True)
class Operation:
    """Arithmetic, a comparison, `in`, `and`, `or` or `not`. A minus sign in front is `0 - x`."""

    span: Span
    operator: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Option:
    name: Name
    value: Name | Constant | Parameter | None


@dataclass(frozen=True, slots=True)
class Similarity:
    span: Span
    left: Expression
    right: Expression
    options: tuple[Option, ...]
    threshold: Constant | Parameter | None
    strict: bool
    score: Name | None


Expression = Name | Constant | Parameter | Call | Operation | Similarity


@dataclass(frozen=True, slots=True)
class Top:
    """`top count per ... by ...`; `count` is None for `top all`. `ascending` goes with the keys of `by`."""

    span: Span
    count: Constant | Parameter | None
    per: tuple[Name, ...]
    by: tuple[Expression, ...]
    ascending: tuple[bool, ...]


@dataclass(frozen=True, slots=True)
class Rule:
    """A rule, or a query when it has no head."""

    span: Span
    head: Call | None
    body: tuple[Expression, ...]
    top: Top | None
    minimum: Constant | Parameter | None

    @property
    def expressions(self) -> tuple[Expression, ...]:
        """The head's arguments, the literals, and the keys of `by`."""
        return (*(children(self.head) if self.head else ()), *self.body, *(self.top.by if self.top else ()))


@dataclass(frozen=True, slots=True)
class Define(Rule):
    """A named expression: its body is that one expression. It is kept, stored and replaced as a rule is."""


@dataclass(frozen=True, slots=True)
class Default:
    span: Span
    parameter: Parameter
    value: Constant


@dataclass(frozen=True, slots=True)
class Import:
    span: Span
    path: Constant


@dataclass(frozen=True, slots=True)
class Fact:
    span: Span
    head: Call
    score: Constant | Parameter | None


@dataclass(frozen=True, slots=True)
class Load:
    span: Span
    relation: Name
    path: Constant | Parameter
    options: tuple[Option, ...]


@dataclass(frozen=True, slots=True)
class Save:
    span: Span
    relation: Name
    path: Constant | Parameter


@dataclass(frozen=True, slots=True)
class Explain:
    span: Span
    rule: Rule
    analyze: bool


Statement = Rule | Fact | Load | Save | Explain | Import | Default


def children(node: Expression) -> tuple[Expression, ...]:
    match node:
        case Call():
            return tuple(argument.value for argument in node.arguments)
        case Operation():
            return node.operands
        case Similarity():
            return (node.left, node.right)
    return ()


def is_ignored(node: Expression) -> bool:
    return isinstance(node, Name) and node.name == "_"


def conjuncts(node: Expression) -> tuple[Expression, ...]:
    return node.operands if isinstance(node, Operation) and node.operator == "and" else (node,)


def walk(*roots: Expression) -> Iterator[Expression]:
    """The nodes and all below them, in the order written."""
    pending = list(reversed(roots))
    while pending:
        current = pending.pop()
        yield current
        pending.extend(reversed(children(current)))


def names_in(*roots: Expression) -> list[Name]:
    return [node for node in walk(*roots) if isinstance(node, Name)]


def parameters_in(node: object) -> Iterator[Parameter]:
    if isinstance(node, Parameter):
        yield node
    elif isinstance(node, tuple):
        for part in node:
            yield from parameters_in(part)
    elif is_dataclass(node) and not isinstance(node, Span):
        for field in fields(node):
            yield from parameters_in(getattr(node, field.name))
