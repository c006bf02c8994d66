"""The grammar's tokens of a text that is still being typed."""

from typing import NamedTuple

from lark import UnexpectedCharacters

from whirl.syntax.parser import grammar

# Two kinds that the grammar lacks.
OPEN_STRING, STRAY = "OPEN_STRING", "STRAY"
_OPENING, _CLOSING = ("OPEN", "OPEN_OPTIONS"), ("CLOSE", "CLOSE_OPTIONS")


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
