"""Completes a string with the values of the column that it is compared with."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import pyarrow.compute as pc

from whirl.columns.column import Column
from whirl.columns.relation import find_column
from whirl.errors import WhirlError
from whirl.shell.repl.tokens import Token, open_brackets

Columns = Mapping[str, Sequence[str]]
Place = tuple[str, int]  # a relation and one of its columns

# This runs at each key press, so it reads no more than the start of a long column.
_MOST_ROWS, _ROWS_AT_ONCE = 500_000, 20_000
_MOST_VALUES, _LONGEST_VALUE = 50, 200


def values_starting(column: Column, start: str) -> list[str]:
    """Some different values that begin so, in any case, and can be typed on one line."""
    found: set[str] = set()
    for first in range(0, min(len(column), _MOST_ROWS), _ROWS_AT_ONCE):
        texts = Column(column.slice(first, first + _ROWS_AT_ONCE)).texts
        fitting = pc.unique(texts.filter(pc.starts_with(texts, start, ignore_case=True)))
        found.update(
            value
            for value in fitting[:_MOST_VALUES].to_pylist()
            if len(value) <= _LONGEST_VALUE and value.isprintable()
        )
        if len(found) >= _MOST_VALUES:
            break
    return sorted(found, key=lambda value: (value.casefold(), value))[:_MOST_VALUES]


def compared_column(tokens: list[Token], relations: Columns) -> Place | None:
    """The column that a constant would meet, if it came after these tokens of a statement."""
    arrows = [at for at, token in enumerate(tokens) if token.kind in ("QUERY", "IF")]
    if not arrows:
        return None
    body = [*tokens[arrows[-1] :], constant := Token("STRING", "", -1)]
    places = dict(_arguments(body, relations))
    if constant in places:
        return places[constant]
    variable = _variable_compared(body[:-1])
    return next((place for token, place in places.items() if token.text == variable), None)


def _variable_compared(tokens: list[Token]) -> str | None:
    """The `x` of `x =`, `x ~`, `x ~[chars]` or `contains(x,`."""
    if tokens[-1].kind == "CLOSE_OPTIONS" and (brackets := open_brackets(tokens[:-1])):
        tokens = tokens[: brackets[-1]]
    match tokens[-4:]:
        case [*_, Token("NAME", name, _), Token("COMPARE" | "SIMILAR", _, _)] if not _in_options(tokens):
            return name
        case [Token(_, "contains", _), Token("OPEN", _, _), Token("NAME", name, _), Token("_COMMA", _, _)]:
            return name
    return None


def _in_options(tokens: list[Token]) -> bool:
    return any(tokens[at].kind == "OPEN_OPTIONS" for at in open_brackets(tokens))


def _arguments(tokens: list[Token], relations: Columns) -> Iterator[tuple[Token, Place]]:
    """What stands in each column of the relation literals. `..` gives a variable for every column."""
    relation, position, label = "", 0, None
    for before, token in pairwise(tokens):
        if token.kind in ("OPEN", "CLOSE"):
            is_literal = token.kind == "OPEN" and before.text in relations
            relation, position = before.text if is_literal else "", 0
        elif not relation:
            continue
        elif token.kind == "_COLON":
            label = before
        elif token.kind == "_COMMA":
            position += label is None
        elif token.kind == "REST":
            yield from (
                (Token("NAME", name, 0), (relation, at)) for at, name in enumerate(relations[relation])
            )
        elif token.kind in ("NAME", "STRING"):
            column = position if label is None else _labelled(relations[relation], label)
            if column < len(relations[relation]):
                yield token, (relation, column)
        if token.kind in ("OPEN", "_COMMA"):
            label = None


def _labelled(names: Sequence[str], label: Token) -> int:
    """Past the last column, if it names none."""
    quote = label.text[0]
    name = label.text[1:-1].replace(quote * 2, quote) if label.kind == "STRING" else label.text
    try:
        return find_column("", names, name)
    except WhirlError:
        return len(names)
