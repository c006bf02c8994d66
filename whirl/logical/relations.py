"""Tells which literals read a relation, and which relation that is."""

from collections.abc import Mapping, Sequence

from whirl.errors import WhirlError, closest, suggestion
from whirl.logical.functions import AGGREGATES, FUNCTIONS, TESTS
from whirl.logical.plan import FACTOR
from whirl.syntax import nodes
from whirl.syntax.habits import instead_of

Schemas = Mapping[str, Sequence[str]]

BUILT_IN = ("components", "one_to_one")
COMPONENT_COLUMNS = ("node", "group")
RESERVED = (*BUILT_IN, *TESTS)


def relation_literal(node: nodes.Expression) -> tuple[nodes.Call, bool] | None:
    """The call, and whether it is negated, if this literal of a body reads a relation."""
    negated = isinstance(node, nodes.Operation) and node.operator == "not"
    call = nodes.children(node)[0] if negated else node
    return (call, negated) if isinstance(call, nodes.Call) and call.function.name not in TESTS else None


def relation_named(call: nodes.Call) -> nodes.Name:
    if call.function.name not in BUILT_IN:
        return call.function
    if not call.arguments or call.arguments[0].label or not isinstance(call.arguments[0].value, nodes.Name):
        name = call.function.name
        raise WhirlError(f"`{name}` takes a relation's name first", call.span, f"write `{name}(R, a, b)`")
    return call.arguments[0].value


def columns_of(name: nodes.Name, schemas: Schemas) -> Sequence[str]:
    if name.name in schemas:
        return schemas[name.name]
    if name.name in (*FUNCTIONS, *AGGREGATES) and name.name not in map(str.lower, schemas):
        raise WhirlError(
            f"`{name.name}` gives a value, not a condition", name.span, "compare it, or bind it with `=`"
        )
    if name.name == FACTOR:
        hint = "`score(e)` stands alone in a body; for its opposite, write `score(1 - e)`"
        raise WhirlError("there is no relation `score`", name.span, hint)
    hint = suggestion(name.name, schemas, "relations") or f'load it: `load {name.name} from "file.csv".`'
    if not closest(name.name, schemas) and (match := closest(name.name, RESERVED)):
        hint = f"did you mean `{match}`?"
    if name.name.casefold() not in map(str.casefold, schemas):
        hint = (name.name.islower() and instead_of(name.name)) or hint
    raise WhirlError(f"there is no relation `{name.name}`", name.span, hint)
