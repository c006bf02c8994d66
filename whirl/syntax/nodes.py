"""The syntax tree. It records what was written; no name is resolved yet."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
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


@dataclass(frozen=True, slots=True)
class Operation:
    """Arithmetic, a comparison, or `and`, `or`, `not`. A minus sign in front is `0 - x`."""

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
    """`top count per ... by ...`; `count` is None for `top all`."""

    span: Span
    count: Constant | Parameter | None
    per: tuple[Name, ...]
    by: Expression | None


@dataclass(frozen=True, slots=True)
class Rule:
    """A rule, or a query when it has no head."""

    span: Span
    head: Call | None
    body: tuple[Expression, ...]
    top: Top | None
    minimum: Constant | Parameter | None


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


Statement = Rule | Fact | Load | Save | Explain


def children(node: Expression) -> tuple[Expression, ...]:
    match node:
        case Call():
            return tuple(argument.value for argument in node.arguments)
        case Operation():
            return node.operands
        case Similarity():
            return (node.left, node.right)
    return ()


def conjuncts(node: Expression) -> tuple[Expression, ...]:
    return node.operands if isinstance(node, Operation) and node.operator == "and" else (node,)


def walk(node: Expression) -> Iterator[Expression]:
    """The node and all below it, in the order written."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        pending.extend(reversed(children(current)))


def names_in(*roots: Expression) -> list[Name]:
    return [node for root in roots for node in walk(root) if isinstance(node, Name)]
