"""`score(e)`: a literal whose score is a computed value."""

from typing import TypeGuard

from whirl.errors import WhirlError
from whirl.logical.plan import FACTOR, Apply
from whirl.logical.relations import Schemas
from whirl.logical.scope import Scope, applied
from whirl.syntax import nodes


def is_factor(node: nodes.Expression, schemas: Schemas) -> TypeGuard[nodes.Call]:
    """A relation of that name comes first, as it did before the word had a meaning."""
    return isinstance(node, nodes.Call) and node.function.name == FACTOR and FACTOR not in schemas


def bind_factor(node: nodes.Call, scope: Scope) -> Apply:
    if len(node.arguments) != 1 or node.rest or node.arguments[0].label:
        hint = "write `score(1 / (1 + days))`, say; or define the relation `score`, if one was meant"
        raise WhirlError("`score` takes one value, from 0 to 1", node.span, hint)
    return applied(node.span, FACTOR, [scope.operand(node.arguments[0].value)])
