"""A rule's head: the names of the view's columns, and their values."""

from whirl.errors import WhirlError
from whirl.logical.functions import AGGREGATES
from whirl.logical.plan import Expression, has_aggregate
from whirl.logical.scope import Scope
from whirl.syntax import nodes


def column_names(head: nodes.Call) -> tuple[str, ...]:
    if head.rest:
        raise WhirlError("a head lists its columns; `..` is for a body", head.rest)
    names: list[str] = []
    for place, argument in enumerate(head.arguments, 1):
        if argument.is_row:
            raise WhirlError(
                "`@row` is for a body", argument.span, "bind it there, and put its variable here"
            )
        if argument.label and argument.label.name in names:
            raise WhirlError(f"two columns are named `{argument.label.name}`", argument.label.span)
        match argument.label or argument.value:
            case nodes.Name(name=name):
                pass
            case nodes.Call(function=nodes.Name(name=name)) if name in AGGREGATES:
                pass
            case _:
                name = f"column{place}"
        candidates = (name, *(f"{name}_{number}" for number in range(2, place + 1)))
        names.append(next(candidate for candidate in candidates if candidate not in names))
    return tuple(names)


def bind_head(head: nodes.Call, scope: Scope) -> tuple[Expression, ...]:
    written = nodes.children(head)
    outputs = tuple(scope.value(node, in_head=True) for node in written)
    keys = {node.name for node in written if isinstance(node, nodes.Name)}
    for node, output in zip(written, outputs, strict=True):
        if has_aggregate(output):
            require_grouped(node, keys)
    return outputs


def require_grouped(node: nodes.Expression, keys: set[str]) -> None:
    if isinstance(node, nodes.Name) and node.name not in keys:
        raise WhirlError(
            f"`{node.name}` has several values in a group",
            node.span,
            "make it a column of the head, or put it inside an aggregate",
        )
    if isinstance(node, nodes.Call) and node.function.name == "random":
        hint = "to sample groups, aggregate in a view and sample that"
        raise WhirlError("`random` has several values in a group", node.span, hint)
    if not (isinstance(node, nodes.Call) and node.function.name in AGGREGATES):
        for child in nodes.children(node):
            require_grouped(child, keys)
