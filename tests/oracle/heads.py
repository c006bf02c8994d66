"""From a clause's kept derivations to the rows of its head, aggregated or not."""

from collections import Counter
from statistics import median_high, median_low

from tests.oracle.expressions import is_call
from tests.oracle.functions import arithmetic, computed
from tests.oracle.tables import COMPUTED
from tests.oracle.values import exact, in_order
from whirl.syntax.nodes import Name, children, walk

AGGREGATES = ("count", "sum", "avg", "median", "min", "max", "count_distinct")


def _aggregates(node):
    return any(is_call(part, *AGGREGATES) for part in walk(node))


def has_aggregate(rule):
    by = rule.top.by if rule.top else ()
    return rule.head is not None and any(map(_aggregates, [*children(rule.head), *by]))


def labels(clause):
    """The head's columns that a cut can name, as no variable has their names."""
    return {name: node for name, node in outputs(clause) if name not in clause.variables()}


def ranks_groups(clause):
    by = clause.rule.top and clause.rule.top.by
    if not (by and has_aggregate(clause.rule)):
        return False
    return any(map(_aggregates, by)) or any(
        isinstance(part, Name) and part.name in labels(clause) for part in walk(*by)
    )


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
    rows = [(tuple(_over(scope, node, group) for node in nodes), group) for group in groups.values()]
    return [(row, 1.0) for row, _ in (_best_groups(clause, rows) if ranks_groups(clause) else rows)]


def _best_groups(clause, rows):
    top, scope, names = clause.rule.top, clause.scope, column_names(clause.rule.head)

    def value_of(key, pair):
        row, group = pair
        named = {name: value for name, value in zip(names, row, strict=True) if name in labels(clause)}
        return _over(scope, key, group, named)

    seen = Counter()
    for row, group in in_order(rows, top, value_of):
        key = tuple(row[names.index(n.name)] if n.name in names else group[0][n.name] for n in top.per)
        seen[key] += 1
        if top.count is None or seen[key] <= scope.constant(top.count):
            yield row, group


def _over(scope, node, group, named=()):
    """The value of a head's expression for a group of assignments."""
    totals = {part: _aggregate(scope, part, group) for part in walk(node) if is_call(part, *AGGREGATES)}
    return scope.value(node, {**(group[0] if group else {}), **totals, **dict(named)})


def _aggregate(scope, node, group):
    if node.function.name == "count":
        return len(group)
    (operand,) = children(node)
    present = [value for values in group if (value := scope.value(operand, values)) is not None]
    if node.function.name == "count_distinct":
        return len(set(present))
    if not present:
        return None
    if node.function.name == "median":
        middle = [pick(map(exact, present)) for pick in (median_low, median_high)]
        return float(sum(middle) / 2)
    if node.function.name in ("sum", "avg"):
        total = computed(lambda *numbers: sum(numbers), present)
        return total if node.function.name == "sum" else arithmetic("/", total, len(present))
    choose = min if node.function.name == "min" else max
    return choose(present, key=exact if scope.orders_by_number(operand) else None)
