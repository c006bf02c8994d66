"""Gathers rules and facts into views, orders those in strata, and checks the recursive ones."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from whirl.columns.column import column_of
from whirl.columns.relation import Relation
from whirl.errors import Span, WhirlError, counted, describe
from whirl.logical.constants import Constants, blank_to_missing
from whirl.logical.heads import column_names
from whirl.logical.plan import ROW, Absence, Apply, Clause, Table, Value, has_aggregate
from whirl.logical.relations import BUILT_IN, CALLABLE, RESERVED, relation_literal, relations_named
from whirl.similarity.registry import PLAIN_OPTIONS
from whirl.syntax import nodes


@dataclass(frozen=True, eq=False)
class View:
    """Rules with one head, and any facts beside them. They are bound anew when what they read changes.

    A named expression is kept as a view too, whose one rule is its `define`. It has no rows.
    """

    name: str
    names: tuple[str, ...]
    rules: tuple[nodes.Rule, ...]
    facts: Relation | None
    constants: Constants

    @property
    def is_expression(self) -> bool:
        return isinstance(self.rules[0], nodes.Define)

    @cached_property
    def reads(self) -> list[str]:
        return list(dict.fromkeys(name for rule in self.rules for name in relations_read(rule)))


def relations_read(rule: nodes.Rule) -> list[str]:
    """Any name that is given to a measure may be a relation, as in `synonyms=Table`.

    Any call that is not built in may be of a named expression.
    """
    body = () if isinstance(rule, nodes.Define) else rule.body
    literals = [
        name for node in body if (found := relation_literal(node)) for name in relations_named(found[0])
    ]
    calls = (node.function.name for node in nodes.walk(*rule.expressions) if isinstance(node, nodes.Call))
    literals += [name for name in calls if name not in CALLABLE and name not in BUILT_IN]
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
            name = head.function.name
            if name in heads and any(
                isinstance(rule, nodes.Define) for rule in (*rules.get(name, ())[:1], statement)
            ):
                hint = "a named expression has one `define`, and shares its name with no relation"
                raise WhirlError(f"{name} is defined twice in this input", head.function.span, hint)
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
        place = (
            f"on line {first.span.line}"
            if first.span.source is head.span.source
            else f"at {first.span.place}"
        )
        raise WhirlError(
            f"{head.function.name} has {counted(len(head.arguments), 'column')} here, "
            f"but {len(first.arguments)} {place}",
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


def strata(wanted: Iterable[str], views: Mapping[str, View]) -> list[list[str]]:
    """The wanted views and all that they read, in groups that read each other (Tarjan's algorithm)."""
    order: dict[str, int] = {}
    low: dict[str, int] = {}
    open_views: list[str] = []
    found: list[list[str]] = []
    path: list[tuple[str | None, Iterator[str]]] = [(None, iter(wanted))]
    while path:
        name, reads = path[-1]
        read = next((read for read in reads if read in views and read not in order), None)
        if read is not None:
            order[read] = low[read] = len(order)
            open_views.append(read)
            path.append((read, iter(views[read].reads)))
            continue
        path.pop()
        if name is None:
            break
        low[name] = min([low[name], *(low[read] for read in views[name].reads if read in low)])
        if low[name] == order[name]:
            start = open_views.index(name)
            found.append(sorted(open_views[start:]))
            for closed in open_views[start:]:
                del low[closed]
            del open_views[start:]
    return found


def is_recursive(stratum: Sequence[str], views: Mapping[str, View]) -> bool:
    return len(stratum) > 1 or stratum[0] in views[stratum[0]].reads


def check_recursive(
    name: str, rule: nodes.Rule, clause: Clause, stratum: Sequence[str], views: Mapping[str, View]
) -> Clause:
    """Refuse a clause of a recursive view that would have no fixed point. It may gain a notice."""
    inside = [table.name for table in clause.tables if table.name in stratum]
    if not inside:
        return clause

    def refuse(
        what: str, span: Span, hint: str = "put that in another view", read: str = inside[0]
    ) -> WhirlError:
        return WhirlError(f"{what}: {' → '.join([name, *_way(read, name, views)])}", span, hint)

    for condition in clause.conditions:
        if isinstance(condition, Absence) and condition.table.name in stratum:
            hint = "a negated view must be complete first, so it cannot read the view that negates it"
            raise refuse(
                f"{name} depends on itself through `not`", condition.span, hint, condition.table.name
            )
    for atom in clause.atoms:
        for table in (atom.table, *atom.table.links) if atom.table.via else ():
            if table.name in stratum:
                raise refuse(
                    f"{name} depends on itself through `{atom.table.via}`", atom.span, read=table.name
                )
        if atom.table.name in stratum and ROW in atom.columns:
            raise refuse("a recursive view's rows have no position yet", atom.span)
    for node in rule.body:
        if isinstance(node, nodes.Call) and node.score and node.function.name in stratum:
            raise refuse("a recursive view's rows have no final score yet", node.score.span)
    for similarity in clause.similarities:
        for option, passed in similarity.passed:
            if isinstance(passed, Table) and passed.name in stratum:
                hint = f"{passed.name} must be complete first, so it cannot read the view that uses it"
                hint += "; give each round a view of its own" if option == "evidence" else ""
                raise refuse(
                    f"{name} depends on itself through `{option}`", similarity.span, hint, passed.name
                )
    if clause.similarities:
        raise refuse("a recursive rule cannot hold `~`", clause.similarities[0].span)
    if rule.top is not None:
        raise refuse("a recursive rule cannot hold `top`", rule.top.span)
    if aggregate := next(filter(has_aggregate, clause.outputs), None):
        hint = "let the recursion find every value, and aggregate them in another view"
        raise refuse("a recursive rule's head cannot hold an aggregate", aggregate.span, hint)
    for part in clause.parts:
        if isinstance(part, Apply) and part.function == "random":
            raise refuse("a recursive rule cannot hold `random`", part.span)
    if rule is views[stratum[0]].rules[0] and not any(_has_start(views[view], stratum) for view in stratum):
        hint = f"a definition replaces the earlier {name}: give all its rules in one input, or use a new name"
        notice = describe(f"{name} is made only from itself, so it has no rows", rule.span, hint)
        return replace(clause, notices=(*clause.notices, notice))
    return clause


def _has_start(view: View, stratum: Sequence[str]) -> bool:
    return view.facts is not None or any(set(relations_read(rule)).isdisjoint(stratum) for rule in view.rules)


def _way(start: str, goal: str, views: Mapping[str, View]) -> list[str]:
    """A shortest chain of views from `start` to `goal`, each read by the one before it."""
    ways, seen = [[start]], {start}
    for way in ways:
        if way[-1] == goal:
            return way
        fresh = [read for read in views[way[-1]].reads if read in views and read not in seen]
        seen.update(fresh)
        ways += [[*way, read] for read in fresh]
    return [goal]
