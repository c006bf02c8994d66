"""Gathers an input's rules and facts into definitions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whirl.columns.column import column_of
from whirl.columns.relation import Relation
from whirl.errors import Span, WhirlError, counted
from whirl.logical.constants import Constants, blank_to_missing
from whirl.logical.heads import column_names
from whirl.logical.plan import Value
from whirl.logical.relations import RESERVED, relation_literal, relation_named
from whirl.similarity.registry import PLAIN_OPTIONS
from whirl.syntax import nodes


@dataclass(frozen=True, eq=False)
class View:
    """Rules with one head, and any facts beside them. They are bound anew when what they read changes."""

    name: str
    names: tuple[str, ...]
    rules: tuple[nodes.Rule, ...]
    facts: Relation | None
    constants: Constants

    @cached_property
    def reads(self) -> list[str]:
        return list(dict.fromkeys(name for rule in self.rules for name in relations_read(rule)))


def relations_read(rule: nodes.Rule) -> list[str]:
    """Any name that is given to a measure may be a relation, as in `synonyms=Table`."""
    literals = [relation_named(found[0]).name for node in rule.body if (found := relation_literal(node))]
    return literals + [
        option.value.name
        for node in rule.body
        if isinstance(node, nodes.Similarity)
        for option in node.options
        if isinstance(option.value, nodes.Name) and option.name.name not in PLAIN_OPTIONS
    ]


def require_free_name(name: str, span: Span | None = None) -> None:
    if name in RESERVED:
        raise WhirlError(f"`{name}` is built in, so a relation cannot have that name", span)


def gather(statements: Iterable[nodes.Statement], constants: Constants) -> dict[str, View | Relation]:
    """A view for each head that has rules, and a stored relation for each that has only facts."""
    heads: dict[str, list[nodes.Call]] = {}
    rules: dict[str, list[nodes.Rule]] = {}
    facts: dict[str, list[nodes.Fact]] = {}
    for statement in statements:
        if isinstance(statement, nodes.Fact):
            facts.setdefault(statement.head.function.name, []).append(statement)
        elif isinstance(statement, nodes.Rule) and statement.head:
            rules.setdefault(statement.head.function.name, []).append(statement)
        else:
            continue
        if head := statement.head:
            _require_same_width(heads.setdefault(head.function.name, [head])[0], head)
    definitions: dict[str, View | Relation] = {}
    for name, (first,) in heads.items():
        require_free_name(name, first.function.span)
        stored = _facts_as_relation(name, facts[name], constants) if name in facts else None
        if name in rules:
            names = column_names(rules[name][0].head or first)
            definitions[name] = View(name, names, tuple(rules[name]), stored, constants)
        elif stored is not None:
            definitions[name] = stored
    return definitions


def _require_same_width(first: nodes.Call, head: nodes.Call) -> None:
    if len(head.arguments) != len(first.arguments):
        raise WhirlError(
            f"{head.function.name} has {counted(len(head.arguments), 'column')} here, "
            f"but {len(first.arguments)} on line {first.span.line}",
            head.span,
        )


def _facts_as_relation(name: str, facts: Sequence[nodes.Fact], constants: Constants) -> Relation:
    rows = [[_cell(node, constants) for node in nodes.children(fact.head)] for fact in facts]
    names = column_names(facts[0].head)
    for fact, row in zip(facts, rows, strict=True):
        if fact.head.rest or any(argument.label for argument in fact.head.arguments):
            _put_in_order(row, fact.head, names)
    scores = np.array([1.0 if fact.score is None else _score(fact.score, constants) for fact in facts])
    return Relation.stored(name, names, [column_of(cells).array for cells in zip(*rows, strict=True)], scores)


def _put_in_order(row: list[Value], head: nodes.Call, names: tuple[str, ...]) -> None:
    labels = column_names(head)
    if set(labels) == set(names):
        row[:] = [row[labels.index(name)] for name in names]
        return
    for argument, name in zip(head.arguments, names, strict=True):
        if argument.label and argument.label.name != name:
            raise WhirlError(
                f"the first fact of {head.function.name} names this column `{name}`", argument.label.span
            )


def _cell(node: nodes.Expression, constants: Constants) -> Value:
    if not isinstance(node, nodes.Constant | nodes.Parameter):
        raise WhirlError(
            "a fact holds only constants",
            node.span,
            "a text needs quotes; a query starts with `?-`; literals are joined with `∧`",
        )
    return blank_to_missing(constants.value(node))


def _score(node: nodes.Constant | nodes.Parameter, constants: Constants) -> float:
    if not (score := constants.share(node, "a fact's score")):
        raise WhirlError("a fact's score is above 0", node.span)
    return score
