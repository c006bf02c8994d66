"""From a clause's kept derivations to the rows of its head, aggregated or not."""

from tests.oracle.expressions import is_call, is_constant
from tests.oracle.tables import COMPUTED
from tests.oracle.values import as_number
from whirl.syntax.nodes import Name, children, walk

AGGREGATES = ("count", "sum", "avg", "min", "max")


def _aggregates(node):
    return any(is_call(part, *AGGREGATES) for part in walk(node))


def has_aggregate(rule):
    return rule.head is not None and any(map(_aggregates, children(rule.head)))


def column_names(head):
    names = []
    for place, argument in enumerate(head.arguments, 1):
        if argument.label or isinstance(argument.value, Name):
            name = (argument.label or argument.value).name
        else:
            name = argument.value.function.name if is_call(argument.value, *AGGREGATES) else f"column{place}"
        candidates = [name, *(f"{name}_{number}" for number in range(2, place + 1))]
        names.append(next(candidate for candidate in candidates if candidate not in names))
    return names


def outputs(clause):
    """The name and the expression of each column."""
    head = clause.rule.head
    if head is None:
        return [(name, Name(clause.rule.span, name)) for name in clause.variables()]
    return list(zip(column_names(head), children(head), strict=True))


def sources(clause):
    """For each column, the stored columns that it copies."""
    columns = [clause.scope.column_of(node) for _, node in outputs(clause)]
    return [column.sources if column else frozenset([COMPUTED]) for column in columns]


def head_rows(clause, derivations):
    """A scored row for each derivation, or for each group of them."""
    scope, nodes = clause.scope, [node for _, node in outputs(clause)]
    if not has_aggregate(clause.rule):
        return [(tuple(scope.value(node, one.values) for node in nodes), one.score) for one in derivations]
    keys = [node for node in nodes if not _aggregates(node)]
    groups = {} if keys else {(): []}
    for one in sorted(derivations, key=lambda one: one.order):
        key = tuple(scope.value(node, one.values) for node in keys)
        groups.setdefault(key, []).extend([one.values] * one.copies)
    return [(tuple(_over(scope, node, group) for node in nodes), 1.0) for group in groups.values()]


def _over(scope, node, group):
    """The value of a head's expression for a group of assignments."""
    if is_constant(node):
        return scope.value(node, {})
    if not _aggregates(node):
        return scope.value(node, group[0])
    if not is_call(node, *AGGREGATES):
        return scope.apply(node, [_over(scope, child, group) for child in children(node)])
    if node.function.name == "count":
        return len(group)
    (operand,) = children(node)
    present = [value for values in group if (value := scope.value(operand, values)) is not None]
    if not present:
        return None
    if node.function.name in ("sum", "avg"):
        total = sum(map(as_number, present))
        return total if node.function.name == "sum" else total / len(present)
    choose = min if node.function.name == "min" else max
    return choose(present, key=as_number if scope.orders_by_number(operand) else None)
