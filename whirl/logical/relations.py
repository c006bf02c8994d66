"""Tells which literals read a relation, and matches their arguments to its columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import Any

from whirl.columns.relation import find_column
from whirl.errors import WhirlError, closest, counted, suggestion
from whirl.logical.constants import Constants
from whirl.logical.functions import AGGREGATES, FUNCTIONS, TESTS
from whirl.logical.plan import CLUSTERS, FACTOR, RECORD, ROW, Clustering, Table
from whirl.syntax import nodes
from whirl.syntax.habits import instead_of

Schemas = Mapping[str, Sequence[str]]

BUILT_IN = ("components", "one_to_one")
COMPONENT_COLUMNS = ("node", "group")
RESERVED = (*BUILT_IN, *TESTS)
# What an expression can call with no `define`.
CALLABLE = frozenset([*FUNCTIONS, *AGGREGATES, *TESTS, FACTOR, RECORD])


def relation_literal(node: nodes.Expression) -> tuple[nodes.Call, bool] | None:
    """The call, and whether it is negated, if this literal of a body reads a relation."""
    negated = isinstance(node, nodes.Operation) and node.operator == "not"
    call = nodes.children(node)[0] if negated else node
    return (call, negated) if isinstance(call, nodes.Call) and call.function.name not in TESTS else None


def relations_named(call: nodes.Call) -> list[str]:
    """That a literal may read. Only the schemas tell whether `clusters` is built in."""
    if call.function.name in BUILT_IN:
        return [_pairs_named(call).name]
    if call.function.name != CLUSTERS:
        return [call.function.name]
    values = [each.value for at, each in enumerate(call.arguments) if at == 0 or _is_option(each)]
    return [CLUSTERS, *(value.name for value in values if isinstance(value, nodes.Name))]


def _is_option(argument: nodes.Argument) -> bool:
    return argument.label is not None and argument.label.name in Clustering._fields


def _pairs_named(call: nodes.Call) -> nodes.Name:
    if not call.arguments or call.arguments[0].label or not isinstance(call.arguments[0].value, nodes.Name):
        name = call.function.name
        raise WhirlError(f"`{name}` takes a relation's name first", call.span, f"write `{name}(R, a, b)`")
    return call.arguments[0].value


def columns_of(name: nodes.Name, schemas: Schemas) -> Sequence[str]:
    if name.name in schemas:
        return schemas[name.name]
    if name.name == FACTOR:
        hint = "`score(e)` stands alone in a body; for its opposite, write `score(1 - e)`"
        raise WhirlError("there is no relation `score`", name.span, hint)
    hint = suggestion(name.name, schemas, "relations") or f'load it: `load {name.name} from "file.csv".`'
    if not closest(name.name, schemas) and (match := closest(name.name, RESERVED)):
        hint = f"did you mean `{match}`?"
    if name.name.casefold() not in map(str.casefold, schemas):
        hint = (name.name.islower() and instead_of(name.name)) or hint
    raise WhirlError(f"there is no relation `{name.name}`", name.span, hint)


@dataclass(frozen=True, slots=True)
class Reading:
    """What stands in each column that a literal lists. Its `..` supplies the others, or they are ignored."""

    call: nodes.Call
    table: Table
    listed: list[tuple[int, nodes.Expression]]
    rest: list[tuple[int, str]]
    ignored: list[tuple[int, str]]


def read_literal(call: nodes.Call, schemas: Schemas, constants: Constants) -> Reading:
    title, arguments = call.function.name, call.arguments
    if title in BUILT_IN or (title == CLUSTERS and title not in schemas):
        table, arguments = Table(_pairs_named(call).name, title), arguments[1:]
        names = _pair_columns(call, _pairs_named(call), schemas)
        names = names if title == "one_to_one" else COMPONENT_COLUMNS
        if title == CLUSTERS:
            table = replace(table, clustering=_clustering(call, schemas, constants))
            arguments = tuple(filterfalse(_is_option, arguments))
    elif title in (*FUNCTIONS, *AGGREGATES) and title not in map(str.lower, schemas):
        # The call may stand for a named expression, whose function is written in another file.
        message = f"`{call.span.text.partition('(')[0].strip()}` gives a value, not a condition"
        raise WhirlError(message, call.span, "compare it, or bind it with `=`")
    else:
        table, names = Table(title), columns_of(call.function, schemas)
    _require_fit(call, table, names, arguments)
    listed = _by_column(title, names, arguments)
    others = [(column, name) for column, name in enumerate(names) if column not in listed]
    used = [(c, value) for c, value in listed.items() if not nodes.is_ignored(value)]
    return Reading(call, table, used, others if call.rest else [], [] if call.rest else others)


def _pair_columns(call: nodes.Call, relation: nodes.Name, schemas: Schemas) -> Sequence[str]:
    if len(names := columns_of(relation, schemas)) < 2:
        title, found = call.function.name, counted(len(names), "column")
        raise WhirlError(f"`{title}` needs pairs, but {relation.name} has {found}", call.span)
    return names


def _clustering(call: nodes.Call, schemas: Schemas, constants: Constants) -> Clustering:
    options: dict[str, Any] = {}
    for argument in call.arguments:
        label, value = argument.label, argument.value
        if label is None or argument.is_row or label.name in COMPONENT_COLUMNS:
            continue
        if not _is_option(argument):
            hint = suggestion(label.name, Clustering._fields, "options")
            raise WhirlError(f"`{CLUSTERS}` has no option `{label.name}`", label.span, hint)
        if label.name in options:
            raise WhirlError("this option is given twice", argument.span)
        if label.name == "threshold":
            if not isinstance(value, nodes.Constant | nodes.Parameter):
                raise WhirlError("`threshold` is a number from 0 to 1", value.span)
            options[label.name] = constants.share(value, "`threshold`")
        elif isinstance(value, nodes.Name):
            _pair_columns(call, value, schemas)
            options[label.name] = value.name
        else:
            raise WhirlError(f"`{label.name}` takes a relation's name, with no quotes", value.span)
    return Clustering(**options)


def _require_fit(
    call: nodes.Call, table: Table, names: Sequence[str], arguments: Sequence[nodes.Argument]
) -> None:
    """Arguments by position must account for every column, unless `..` takes the rest."""
    by_position = sum(argument.label is None for argument in arguments)
    by_name = sum(argument.label is not None and not argument.is_row for argument in arguments)
    is_whole = by_position + by_name == len(names)
    is_pair = table.via == "one_to_one" and by_position == 2
    is_partial = call.rest is not None or is_pair or (not by_position and bool(arguments))
    if by_position and by_name and call.rest is None and not is_whole:
        raise WhirlError(
            "these arguments mix positions and names",
            call.span,
            "label each, as in `name: n`, or list every column",
        )
    if by_position > len(names) or not (is_partial or is_whole):
        raise _wrong_count(call, table, names, by_position)


def _wrong_count(call: nodes.Call, table: Table, names: Sequence[str], count: int) -> WhirlError:
    title = call.function.name
    if table.via:
        pair = "a, b" if title == "one_to_one" else "node, group"
        also = f", or list all {len(names)} columns of {table.name}" if len(names) > 2 else ""
        message = f"`{title}` has the wrong number of arguments"
        return WhirlError(message, call.span, f"write `{title}({table.name}, {pair})`{also}")
    example = f"{title}({names[0]}: x)" if names and names[0].isidentifier() else f"{title}(..)"
    if meant := [name.name for name in nodes.names_in(call) if name.name in names]:
        example = f"{title}({', '.join(f'{name}: {name}' for name in meant)})"
    return WhirlError(
        f"{title} has {counted(len(names), 'column')} ({', '.join(names[:20])}), "
        f"but {counted(count, 'argument')} here",
        call.span,
        f"list every column, with `_` for those to ignore, or name the ones you need: `{example}`",
    )


def _by_column(
    title: str, names: Sequence[str], arguments: Sequence[nodes.Argument]
) -> dict[int, nodes.Expression]:
    listed: dict[int, nodes.Expression] = {}
    positions = iter(range(len(names)))
    for argument in arguments:
        column = (
            next(positions) if argument.label is None else _labelled(title, names, argument, argument.label)
        )
        if column in listed:
            raise WhirlError("this column is listed twice", argument.span)
        if not isinstance(argument.value, nodes.Name | nodes.Constant | nodes.Parameter):
            raise WhirlError(
                "a relation's argument is a variable or a constant",
                argument.value.span,
                f"put a variable here, and add `z = {argument.value.span.text}`",
            )
        listed[column] = argument.value
    return listed


def _labelled(relation: str, names: Sequence[str], argument: nodes.Argument, label: nodes.Name) -> int:
    try:
        return ROW if argument.is_row else find_column(relation, names, label.name)
    except WhirlError as error:
        raise error.at(label.span) from None
