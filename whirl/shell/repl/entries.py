"""Tell when an entry is complete, and cut it into commands and inputs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from whirl.errors import Source, WhirlError
from whirl.shell.repl.tokens import OPEN_STRING, open_brackets, tokens_of
from whirl.syntax.parser import parse

_COMMAND = re.compile(r"^[ \t]*(\.[A-Za-z]\w*)[ \t]*(.*)", re.MULTILINE)
# The one command whose argument is WHIRL, and so may run over several lines.
ALSO = ".also"
_WANT_MORE = {
    *("_AND", "_OR", "_COMMA", "NOT", "QUERY", "IF", "_SCORED", "_AS"),
    *("SIMILAR", "COMPARE", "PLUS", "MINUS", "TIMES", "CLOSE_OPTIONS"),
    *("TOP", "PER", "BY", "MIN", "LOAD", "FROM", "SAVE", "TO", "EXPLAIN", "ANALYZE"),
}


class Piece(NamedTuple):
    """A command and its argument; or, with no command, an input. `text` begins at `start` in the entry."""

    command: str | None
    text: str
    start: int

    @property
    def is_whirl(self) -> bool:
        return self.command in (None, ALSO)


def pieces_of(entry: str) -> Iterator[Piece]:
    """A command starts a line. All the lines between two commands are one input.

    >>> [piece[:2] for piece in pieces_of(".timer on\\nA(1).\\nA(2).")]
    [('.timer', 'on'), (None, 'A(1).\\nA(2).')]
    """
    command, start = None, 0
    for found in _COMMAND.finditer(entry):
        before = entry[start : found.start()]
        if before and any(token.kind == OPEN_STRING for token in tokens_of(before)[-1:]):
            continue
        if command or before.strip():
            yield Piece(command, before, start)
        if found[1] == ALSO:
            command, start = ALSO, found.start(2)
        else:
            yield Piece(found[1], found[2], found.start(2))
            command, start = None, found.end() + 1
    if command or entry[start:].strip():
        yield Piece(command, entry[start:], start)


def is_complete(entry: str) -> bool:
    """Whether Enter should run the entry. A faulty one is complete, so that its error shows.

    An empty last line ends any entry, so that there is always a way out.
    """
    pieces = list(pieces_of(entry))
    if not pieces or not pieces[-1].is_whirl or not entry.rpartition("\n")[2].strip():
        return True
    tokens = tokens_of(pieces[-1].text)
    if not tokens or tokens[-1].kind == "_PERIOD":
        return True
    if tokens[-1].kind == OPEN_STRING or open_brackets(tokens):
        return False
    return tokens[-1].kind not in _WANT_MORE or _parses(pieces[-1].text)


def _parses(text: str) -> bool:
    """`]` may end a `load`, and a word such as `by` may be a variable."""
    try:
        parse(Source(text))
    except WhirlError:
        return False
    return True
