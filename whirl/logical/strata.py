"""Orders views so that each comes after those it reads, and checks the recursive ones."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import filterfalse

from whirl.errors import Span, WhirlError, describe
from whirl.logical.plan import ROW, Absence, Clause, Table, has_aggregate
from whirl.logical.relations import relation_literal
from whirl.logical.views import View, relations_read
from whirl.syntax import nodes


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
        if atom.table.name in stratum and atom.table.via:
            raise refuse(
                f"{name} depends on itself through `{atom.table.via}`", atom.span, read=atom.table.name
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
    calls = [
        *([rule.head] if rule.head else []),
        *(found[0] for found in map(relation_literal, rule.body) if found),
    ]
    values = [
        *(part for call in calls for part in nodes.children(call)),
        *filterfalse(relation_literal, rule.body),
    ]
    for node in (node for value in values for node in nodes.walk(value)):
        if isinstance(node, nodes.Call) and node.function.name == "random":
            raise refuse("a recursive rule cannot hold `random`", node.span)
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
