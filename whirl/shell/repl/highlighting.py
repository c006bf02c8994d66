"""Colour an entry by its tokens."""

from collections.abc import Iterator

from rich.text import Text

from whirl.errors import printable
from whirl.shell.repl.entries import pieces_of
from whirl.shell.repl.tokens import OPEN_STRING, STRAY, tokens_of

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
    "keyword": "LOAD SAVE EXPLAIN TOP MIN NULL _AS ALL ANALYZE BY DISTINCT FROM PER TO",
    "operator": "_AND _OR NOT SIMILAR QUERY IF COMPARE _SCORED",
    "label": "LABEL ROW REST",
    "string": f"STRING {OPEN_STRING}",
    "number": "NUMBER PARAMETER",
    "stray": STRAY,
}
_ROLES = {kind: role for role, kinds in _KINDS.items() for kind in kinds.split()}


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
    for piece in pieces_of(entry):
        if piece.command:
            start = entry.rindex(piece.command, 0, piece.start)
            yield "keyword", start, start + len(piece.command)
        if piece.is_whirl:
            for role, start, end in _input_spans(piece.text):
                yield role, piece.start + start, piece.start + end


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
