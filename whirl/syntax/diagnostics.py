"""Words a parser's complaint for a person: what was found, and what could stand there."""

from lark import Lark, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from whirl.errors import Source, Span, WhirlError
from whirl.syntax.slips import Stop, known_slip

_CHARACTER_HINTS = {
    "“”‘’„«»`": "write a string between straight quotes, \" or '",
    ";": "end a statement with a period",
    "|": "write `∨` or `or`",
    "!": "write `!=` to compare, and `not` to negate",
    "^": "write `∧`, `,` or `and`",
    "?": "a query starts with `?-`",
    "@": "the row's position is `@row: i`",
    "$": "a parameter is `$name`",
    "≥≤≠": "write `>=`, `<=` or `!=`",
    "≈≃∽": "write `~`",
}
_EXPECTED = {
    "FROM": "`from`",
    "TO": "`to`",
    "OPEN": "`(`",
    "_COLON": "`:`",
    "_SCORED": "`::`",
    "QUERY": "`?-`",
    "_PERIOD": "`.`",
}


def syntax_error(error: UnexpectedInput, source: Source, grammar: Lark) -> WhirlError:
    if isinstance(error, UnexpectedCharacters):
        return _character_error(Span(source, error.pos_in_stream or 0, (error.pos_in_stream or 0) + 1))
    assert isinstance(error, UnexpectedToken)
    found = error.token
    before = list(grammar.lex(source.text if found.type == "$END" else source.text[: found.start_pos]))
    stop = Stop(source, before, found, frozenset(error.expected))
    return known_slip(stop) or stop.unexpected(_offer(stop))


def _character_error(span: Span) -> WhirlError:
    if span.text in "\"'":
        return WhirlError("this string is never closed", span, f"end it with {span.text}")
    hint = next((hint for characters, hint in _CHARACTER_HINTS.items() if span.text in characters), None)
    return WhirlError(f"unexpected character `{span.text}`", span, hint)


def _offer(stop: Stop) -> str:
    """The parser's table merges states, so it may expect a `)` where no bracket is open."""
    expected, bracket = stop.expected, stop.open_bracket
    if not stop.before or (stop.last == "." and "LOAD" in expected):
        return 'expected a statement, such as `?- R(x)` or `load R from "file.csv"`'
    if "NOT" in expected:
        return "expected a literal, such as `R(x)` or `x ~ y`"
    if "LOAD" in expected and bracket is None:
        return "expected `∧`, a cut, or the start of a statement"
    if "LOAD" not in expected and (bracket != "[" or stop.last == "="):
        if "NUMBER" in expected:
            return "expected a variable or a constant" if "NAME" in expected else "expected a constant"
        if "NAME" in expected:
            return "expected a name"
    if bracket is not None:
        return "expected `,` or `)`" if bracket == "(" else "expected an option, or `]`"
    return "expected " + " or ".join(words for kind, words in _EXPECTED.items() if kind in expected)
