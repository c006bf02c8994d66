"""A `top` that ranks by an aggregate. It chooses among the head's groups, and not among derivations."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from whirl.errors import WhirlError, suggestion
from whirl.logical.functions import AGGREGATES
from whirl.logical.heads import column_names, require_grouped
from whirl.logical.plan import Cut, Expression, has_aggregate
from whirl.logical.scope import Scope
from whirl.syntax import nodes


def with_columns(
    rule: nodes.Rule, scope: Scope, outputs: Sequence[Expression], taken: Collection[str] = ()
) -> Scope:
    """The scope of a cut, which may also name the head's columns. The body's names come first."""
    columns = zip(column_names(rule.head), outputs, strict=True) if rule.head else ()
    labels = {name: output for name, output in columns if name not in taken}
    return replace(scope, variables=labels | scope.variables)


def ranks_groups(rule: nodes.Rule, scope: Scope, outputs: Sequence[Expression]) -> bool:
    if rule.head is None or rule.top is None or rule.top.by is None:
        return False
    labels = set(column_names(rule.head)).difference(scope.variables)
    return any(
        (isinstance(node, nodes.Call) and node.function.name in AGGREGATES)
        or (isinstance(node, nodes.Name) and node.name in labels and any(map(has_aggregate, outputs)))
        for node in nodes.walk(rule.top.by)
    )


def bind_group_cut(rule: nodes.Rule, scope: Scope, outputs: Sequence[Expression]) -> Cut | None:
    head, top = rule.head, rule.top
    if head is None or top is None or top.by is None or not ranks_groups(rule, scope, outputs):
        return None
    keys = [node.name for node in nodes.children(head) if isinstance(node, nodes.Name)]
    columns = {name: scope.variables[name] for name in keys} | dict(
        zip(column_names(head), outputs, strict=True)
    )
    by = with_columns(rule, scope, outputs).operand(top.by, in_head=True)
    require_grouped(top.by, {*keys, *(columns.keys() - scope.variables.keys())})
    for name in top.per:
        if name.name not in columns:
            message = f"this cut chooses among groups, and `{name.name}` is not a column of theirs"
            raise WhirlError(message, name.span, suggestion(name.name, columns, "columns"))
    count = None if top.count is None else scope.constants.count(top.count, "`top`")
    return Cut(count, tuple(columns[name.name] for name in top.per), by, text=top.span.text)
