"""What may be typed next. It depends only on the text before the cursor, and on known names and values."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from itertools import pairwise
from typing import NamedTuple

import Stemmer

from whirl.columns.relation import find_column
from whirl.errors import WhirlError
from whirl.formats.options import ReadOptions
from whirl.logical.functions import AGGREGATES, FUNCTIONS, TESTS
from whirl.logical.plan import CLUSTERS, Clustering
from whirl.logical.relations import BUILT_IN
from whirl.shell.repl.commands import COMMANDS
from whirl.shell.repl.entries import ENDS_A_VALUE, OPEN_STRING, Token, open_brackets, parts_of, tokens_of
from whirl.shell.repl.workspace import label
from whirl.similarity import registry

# Given a relation, a column's position and the start of a text: some values that start so.
Values = Callable[[str, int, str], Sequence[str]]
_Choices = dict[str, str]

_WORD_END = re.compile(r"@?\w*\Z")
_COMMAND_START = re.compile(r"^[ \t]*(\.\w*)\Z", re.MULTILINE)
_LOAD_OPTIONS = (*(field.name for field in fields(ReadOptions)), "score")
_RELATION_OPTIONS = ("synonyms", "evidence", "answers", "unique", "must_link", "cannot_link")
_OPTION_VALUES = {
    "stem": ["none", *Stemmer.algorithms()],
    "near": ["5", '"2%"', '"7 days"'],
    "separator": ["comma", "semicolon", "tab", "pipe", "space", "none"],
    "header": ["true", "false"],
    "encoding": ['"utf-8"', '"utf-16"', '"windows-1252"'],
}
_KEYWORDS_AFTER = {"TOP": ["all"], "EXPLAIN": ["analyze"], "LOAD": [], "FROM": [], "TO": [], "_AS": []}
Columns = Mapping[str, Sequence[str]]
Place = tuple[str, int]  # a relation and one of its columns


class Suggestion(NamedTuple):
    """`text` takes the place of the last `replaces` characters."""

    text: str
    replaces: int
    note: str


def suggestions(
    before: str,
    relations: Columns,
    values: Values = lambda *_: (),
    named: Columns | None = None,
    answer: Sequence[str] = (),
) -> list[Suggestion]:
    """`named` has the named expressions, each with its arguments. `answer` has the last result's columns.

    >>> [found.text for found in suggestions("?- Firm(id: i, n", {"Firm": ["id", "name"]})]
    ['name: ']
    """
    if command := _COMMAND_START.search(before):
        return _starting(command[1], {name: entry.summary for name, entry in COMMANDS.items()})
    part = [None, *parts_of(before)][-1]
    if part is None or part.start + len(part.text) < len(before):
        return _in_input("", relations, values, named or {})
    if part.is_whirl:
        return _in_input(part.text, relations, values, named or {})
    argument = COMMANDS[part.command].argument.strip("[]") if part.command in COMMANDS else ""
    if part.command == ".why":
        labels = _words((f"{label(column)}: " for column in answer), "column")
        return _starting(
            re.split(r"^not +|, *", part.text)[-1],
            labels if part.text.startswith("not ") else {"not ": "a missing row"},
        )
    if argument == "FILE":
        return _paths(part.text)
    words = (
        [*relations, *(named or ())] if argument == "R" else argument.split("|") if "|" in argument else ()
    )
    return _starting(part.text, dict.fromkeys(words, ""))


def _in_input(text: str, relations: Columns, values: Values, named: Columns) -> list[Suggestion]:
    tokens = tokens_of(text)
    if "#" in text[tokens[-1].end if tokens else 0 :].rpartition("\n")[2]:
        return []
    if tokens and tokens[-1].kind == OPEN_STRING:
        typed, earlier = tokens[-1].text, tokens[:-1]
        if earlier and earlier[-1].kind in ("FROM", "TO", "IMPORT"):
            return _paths(typed[1:], closing=typed[0])
    else:
        typed = _WORD_END.search(text[-200:]).group()  # type: ignore[union-attr]
        earlier = [token for token in tokens if token.end <= len(text) - len(typed)]
    periods = [position for position, token in enumerate(earlier) if token.kind == "_PERIOD"]
    statement = earlier[periods[-1] + 1 :] if periods else earlier
    found = _starting(typed, _choices(statement, relations, named))
    if typed.startswith(("'", '"')) and (place := compared_column(statement, relations)):
        quote, note = typed[0], relations[place[0]][place[1]]
        cells = values(*place, typed[1:].replace(quote * 2, quote))
        found += [
            Suggestion(quote + cell.replace(quote, quote * 2) + quote, len(typed), note) for cell in cells
        ]
    return found


def _choices(tokens: list[Token], relations: Columns, named: Columns) -> _Choices:
    """What may follow these tokens of one statement, each with a note."""
    literals = {f"{name}(": ", ".join(columns) for name, columns in relations.items()}
    if not tokens:
        return _words(["load", "save", "explain", "import", "define", "default"], "keyword") | literals
    last, brackets = tokens[-1], open_brackets(tokens)
    variables = _words(_variables(tokens, relations), "variable")
    own = {f"{name}(": ", ".join(arguments) for name, arguments in named.items()}
    functions = own | _words((f"{name}(" for name in (*FUNCTIONS, *TESTS)), "function")
    aggregates = _words((f"{name}(" for name in AGGREGATES), "aggregate")
    if brackets and tokens[brackets[-1]].kind == "OPEN_OPTIONS":
        return _options(tokens, brackets[-1], variables, relations)
    if brackets and brackets[-1] and (owner := tokens[brackets[-1] - 1]).kind == "NAME":
        if owner.text in (*BUILT_IN, *{CLUSTERS} - relations.keys()) and last.kind == "OPEN":
            return _words(relations, "relation")
        if owner.text == "count" and last.kind == "OPEN" and "count" not in relations:
            return {"distinct ": "keyword"}
        if last.kind in ENDS_A_VALUE:
            return {}
        if not any(token.kind in ("QUERY", "IF", "DEFINE") for token in tokens):
            return aggregates | own | _words((f"{name}(" for name in FUNCTIONS), "function")
        if owner.text == CLUSTERS and CLUSTERS not in relations:
            return _in_clusters(tokens[brackets[-1] :], variables, relations)
        if owner.text not in relations:
            return variables | functions
        columns = _labels(relations[owner.text], tokens[brackets[-1] :])
        return variables if last.kind == "_COLON" else columns | variables
    if last.kind in _KEYWORDS_AFTER:
        return _words(_KEYWORDS_AFTER[last.kind], "keyword")
    if last.kind == "SAVE":
        return _words(relations, "relation")
    if tokens[0].kind in ("LOAD", "SAVE"):
        return _words(["from" if tokens[0].kind == "LOAD" else "to"], "keyword") if len(tokens) == 2 else {}
    has_cut = any(token.kind == "TOP" for token in tokens)
    has_keys = has_cut and any(token.kind == "BY" for token in tokens)
    if last.kind in (*ENDS_A_VALUE, "DIRECTION"):
        in_cut = ["asc", "desc", "min"] if has_keys else ["per", "by", "min"]
        return _words(in_cut if has_cut else ["and", "or", "as", "in (", "not in (", "top", "min"], "keyword")
    if has_keys:
        return variables | functions | (aggregates if tokens[0].kind != "QUERY" else {})
    if has_cut:
        return variables | _words((token.text for token in tokens if token.text in relations), "relation")
    if last.kind in ("SIMILAR", "CLOSE_OPTIONS"):
        return variables
    if last.kind in ("COMPARE", "PLUS", "MINUS", "TIMES"):
        return variables | functions
    built_in = _words(
        (f"{name}(" for name in (*BUILT_IN, CLUSTERS, "score", "split") if name not in relations), "literal"
    )
    return variables | literals | functions | built_in | {"not": "keyword"}


def _options(tokens: list[Token], opening: int, variables: _Choices, relations: Columns) -> _Choices:
    if tokens[-1].kind == "COMPARE":
        named = {"idf": variables} | dict.fromkeys(_RELATION_OPTIONS, _words(relations, "relation"))
        return named.get(name := tokens[-2].text, _words(_OPTION_VALUES.get(name, ()), ""))
    given = [token.text for before, token in pairwise(tokens[opening:]) if before.kind != "COMPARE"]
    if tokens[opening - 1].kind != "SIMILAR":
        return _words((f"{name}=" for name in _LOAD_OPTIONS if name not in given), "option")
    chosen = next((name for name in given if name in registry.names()), None)
    options = (*registry.measure_named(chosen or registry.DEFAULT).options, *registry.SHARED_OPTIONS)
    spelled = (f"{name}=" if name in _OPTION_VALUES else name for name in registry.names())
    measures = _words(() if chosen else spelled, "measure")
    return measures | _words((f"{name}=" for name in options if name not in given), "option")


def _in_clusters(arguments: list[Token], variables: _Choices, relations: Columns) -> _Choices:
    if arguments[-1].kind == "_COLON":
        if (name := arguments[-2].text) in _RELATION_OPTIONS:
            return _words(relations, "relation")
        return {} if name == "threshold" else variables
    used = {token.text for token in arguments}
    return _words((f"{name}: " for name in Clustering._fields if name not in used), "option") | variables


def _labels(columns: Sequence[str], arguments: list[Token]) -> _Choices:
    used = {token.text for token, after in pairwise(arguments) if after.kind == "_COLON"}
    choices = _words((f"{name}: " for name in map(label, columns) if name not in used), "column")
    return (
        choices | {"..": "all other columns"} | ({} if "@row" in used else {"@row: ": "the row's position"})
    )


def _variables(tokens: list[Token], relations: Columns) -> Iterable[str]:
    owner, in_options = "", False
    for token, after in pairwise([*tokens, Token("", "", 0)]):
        if token.kind in ("OPEN_OPTIONS", "CLOSE_OPTIONS"):
            in_options = token.kind == "OPEN_OPTIONS"
        elif after.kind == "OPEN":
            owner = token.text
        elif token.kind == "REST":
            yield from filter(str.isidentifier, relations.get(owner, ()))
        elif token.kind == "NAME" and not in_options and token.text not in ("_", *relations):
            yield token.text


def _paths(typed: str, closing: str = "") -> list[Suggestion]:
    folder, name = os.path.split(typed)
    try:
        with os.scandir(os.path.expanduser(folder) or ".") as entries:
            found = [
                entry.name + (os.sep if entry.is_dir() else closing)
                for entry in entries
                if entry.name.isprintable() and (name.startswith(".") or not entry.name.startswith("."))
            ]
    except (OSError, ValueError):
        return []
    return _starting(name, _words(sorted(found), ""))


def _words(words: Iterable[str], note: str) -> _Choices:
    return dict.fromkeys(words, note)


def _starting(typed: str, choices: _Choices) -> list[Suggestion]:
    """The choices that begin as typed, in any case. A label's opening quote need not be typed."""
    folded = typed.casefold()
    return [
        Suggestion(text, len(typed), note)
        for text, note in choices.items()
        if text != typed and any(form.casefold().startswith(folded) for form in (text, text.lstrip('"')))
    ]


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
    """The `x` of `x =`, `x ~`, `x ~[chars]`, `x in (` or `contains(x,`."""
    if (brackets := open_brackets(tokens)) and tokens[brackets[-1] - 1].kind == "IN":
        return next(token.text for token in reversed(tokens[: brackets[-1] - 1]) if token.kind != "NOT")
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
