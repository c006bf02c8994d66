"""Text that is still being typed: its tokens, commands and colours, and whether it is complete."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lark import UnexpectedCharacters
from rich.text import Text

from whirl.errors import Source, WhirlError, printable
from whirl.syntax.parser import grammar, parse

# Two kinds that the grammar lacks.
OPEN_STRING, STRAY = "OPEN_STRING", "STRAY"
ENDS_A_VALUE = ("NAME", "CLOSE", "STRING", "NUMBER", "PARAMETER", "NULL", "ALL")
_OPENING, _CLOSING = ("OPEN", "OPEN_OPTIONS"), ("CLOSE", "CLOSE_OPTIONS")
_COMMAND = re.compile(r"^[ \t]*(\.[A-Za-z]\w*)[ \t]*(.*)", re.MULTILINE)
# The one command whose argument is WHIRL, and so may run over several lines.
ALSO = ".also"
_WANT_MORE = {
    *("_AND", "_OR", "_COMMA", "NOT", "QUERY", "IF", "_SCORED", "_AS"),
    *("SIMILAR", "COMPARE", "PLUS", "MINUS", "TIMES", "CLOSE_OPTIONS"),
    *("TOP", "PER", "BY", "MIN", "LOAD", "FROM", "SAVE", "TO", "EXPLAIN", "ANALYZE"),
}
# The terminal's own colours, which suit both dark and light backgrounds.
COLOURS = {
    "keyword": "magenta",
    "operator": "magenta",
    "relation": "blue",
    "label": "cyan",
    "string": "green",
    "number": "yellow",
    "comment": "bright_black",
    "stray": "red",
}
_KINDS = {
    "keyword": "LOAD SAVE EXPLAIN TOP MIN NULL _AS ALL ANALYZE BY DISTINCT FROM PER TO "
    "DIRECTION IMPORT DEFINE DEFAULT",
    "operator": "_AND _OR NOT IN SIMILAR QUERY IF COMPARE _SCORED",
    "label": "LABEL ROW REST",
    "string": f"STRING {OPEN_STRING}",
    "number": "NUMBER PARAMETER",
    "stray": STRAY,
}
_ROLES = {kind: role for role, kinds in _KINDS.items() for kind in kinds.split()}


class Token(NamedTuple):
    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokens_of(text: str) -> list[Token]:
    """Never fails. Only spaces and comments lie between the tokens.

    >>> [token.kind for token in tokens_of('R(to) ; "ab')]
    ['NAME', 'OPEN', 'NAME', 'CLOSE', 'STRAY', 'OPEN_STRING']
    """
    tokens: list[Token] = []
    start = depth = 0
    while True:
        try:
            for token in grammar().lex(text[start:]):
                depth = max(depth + (token.type in _OPENING) - (token.type in _CLOSING), 0)
                kind = "NAME" if _is_variable(token.type, tokens, depth) else token.type
                tokens.append(Token(kind, str(token), start + (token.start_pos or 0)))
            return tokens
        except UnexpectedCharacters as error:
            start += error.pos_in_stream or 0
            if text[start] in "\"'":
                # The lexer took the first half of a doubled quote for the string's end.
                if tokens and tokens[-1].end == start and tokens[-1].text[0] == text[start]:
                    start = tokens.pop().start
                return [*tokens, Token(OPEN_STRING, text[start:], start)]
            tokens.append(Token(STRAY, text[start], start))
            start += 1


def _is_variable(kind: str, earlier: list[Token], depth: int) -> bool:
    """Some words are keywords only where one is expected."""
    if kind in ("FROM", "TO"):
        return len(earlier) < 2 or earlier[-2].kind not in ("LOAD", "SAVE")
    if kind == "CHOICE":
        return True
    if kind in ("IN", "DIRECTION"):
        operand = next((token.kind for token in reversed(earlier) if token.kind != "NOT"), "")
        return operand not in ENDS_A_VALUE
    if kind == "DISTINCT":
        return [token.text for token in earlier[-2:]] != ["count", "("]
    return kind in ("ALL", "ANALYZE", "BY", "PER") and depth > 0


def open_brackets(tokens: list[Token]) -> list[int]:
    """The positions of the brackets that are not closed, outermost first."""
    opened = []
    for position, token in enumerate(tokens):
        if token.kind in _OPENING:
            opened.append(position)
        elif token.kind in _CLOSING and opened:
            opened.pop()
    return opened


class EntryPart(NamedTuple):
    """A command and its argument; or, with no command, an input. `text` begins at `start` in the entry."""

    command: str | None
    text: str
    start: int

    @property
    def is_whirl(self) -> bool:
        return self.command in (None, ALSO)


def parts_of(entry: str) -> Iterator[EntryPart]:
    """A command starts a line. All the lines between two commands are one input.

    >>> [part[:2] for part in parts_of(".timer on\\nA(1).\\nA(2).")]
    [('.timer', 'on'), (None, 'A(1).\\nA(2).')]
    """
    command, start = None, 0
    for found in _COMMAND.finditer(entry):
        before = entry[start : found.start()]
        if before and any(token.kind == OPEN_STRING for token in tokens_of(before)[-1:]):
            continue
        if command or before.strip():
            yield EntryPart(command, before, start)
        if found[1] == ALSO:
            command, start = ALSO, found.start(2)
        else:
            yield EntryPart(found[1], found[2], found.start(2))
            command, start = None, found.end() + 1
    if command or entry[start:].strip():
        yield EntryPart(command, entry[start:], start)


def is_complete(entry: str) -> bool:
    """Whether Enter should run the entry. A faulty one is complete, so that its error shows.

    An empty last line ends any entry, so that there is always a way out.
    """
    parts = list(parts_of(entry))
    if not parts or not parts[-1].is_whirl or not entry.rpartition("\n")[2].strip():
        return True
    tokens = tokens_of(parts[-1].text)
    if not tokens or tokens[-1].kind == "_PERIOD":
        return True
    if tokens[-1].kind == OPEN_STRING or open_brackets(tokens):
        return False
    return tokens[-1].kind not in _WANT_MORE or _parses(parts[-1].text)


def _parses(text: str) -> bool:
    """`]` may end a `load`, and a word such as `by` may be a variable."""
    try:
        parse(Source(text))
    except WhirlError:
        return False
    return True


def coloured(entry: str) -> Iterator[tuple[str, str]]:
    """The whole entry, as pairs of a role and a stretch of text. Plain text has the role ""."""
    done = 0
    for role, start, end in _spans(entry):
        yield "", entry[done:start]
        yield role, entry[start:end]
        done = end
    yield "", entry[done:]


def as_text(entry: str) -> Text:
    """An entry for printing."""
    text = Text()
    for role, part in coloured(entry):
        text.append("\n".join(map(printable, part.expandtabs(4).split("\n"))), COLOURS.get(role))
    return text


def _spans(entry: str) -> Iterator[tuple[str, int, int]]:
    for part in parts_of(entry):
        if part.command:
            start = entry.rindex(part.command, 0, part.start)
            yield "keyword", start, start + len(part.command)
        if part.is_whirl:
            for role, start, end in _input_spans(part.text):
                yield role, part.start + start, part.start + end


def _input_spans(text: str) -> Iterator[tuple[str, int, int]]:
    tokens, done = tokens_of(text), 0
    kinds = ["", *(token.kind for token in tokens), ""]
    for before, token, after in zip(kinds, tokens, kinds[2:], strict=False):
        if text[done : token.start].strip():
            yield "comment", done, token.start
        if token.kind == "NAME" and (after == "OPEN" or before in ("LOAD", "SAVE")):
            yield "relation", token.start, token.end
        elif token.kind == "STRING" and after == "_COLON":
            yield "label", token.start, token.end
        elif token.kind in _ROLES:
            yield _ROLES[token.kind], token.start, token.end
        done = token.end
    if text[done:].strip():
        yield "comment", done, len(text)
