"""Words a parser's complaint for a person: what was found, and the likely mend."""

from lark import Lark, Token, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from whirl.errors import Source, Span, WhirlError, closest

RESERVED = frozenset(["and", "or", "not", "as", "top", "min", "load", "save", "explain", "null"])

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
}
# What to offer, most telling first. An entry stands for all the tokens that begin the same thing.
_EXPECTED = {
    "FROM": "`from`",
    "TO": "`to`",
    "OPEN": "`(`",
    "CLOSE": "`)`",
    "CLOSE_OPTIONS": "`]`",
    "_COMMA": "`,`",
    "_COLON": "`:`",
    "_SCORED": "`::`",
    "QUERY": "`?-`",
    "_PERIOD": "`.`",
}
_KEYWORDS = ("load", "save", "explain", "analyze", "from", "top", "per", "min", "all", "and", "not")


def syntax_error(error: UnexpectedInput, source: Source, grammar: Lark) -> WhirlError:
    if isinstance(error, UnexpectedCharacters):
        return _character_error(Span(source, error.pos_in_stream or 0, (error.pos_in_stream or 0) + 1))
    assert isinstance(error, UnexpectedToken)
    found = error.token
    at_end = found.type == "$END"
    before = list(grammar.lex(source.text if at_end else source.text[: found.start_pos]))
    if at_end:
        end = before[-1].end_pos or 0
        span, message = Span(source, end, end), "the input ends too early"
    else:
        span, message = _span(source, found), f"unexpected `{found[:40]}`"
    expected = set(error.expected)
    return _known_slip(source, before, found, expected) or WhirlError(message, span, _offer(expected))


def _span(source: Source, token: Token) -> Span:
    return Span(source, token.start_pos or 0, token.end_pos or 0)


def _character_error(span: Span) -> WhirlError:
    if span.text in "\"'":
        return WhirlError("this string is never closed", span, f"end it with {span.text}")
    hint = next((hint for characters, hint in _CHARACTER_HINTS.items() if span.text in characters), None)
    return WhirlError(f"unexpected character `{span.text}`", span, hint)


def _known_slip(source: Source, before: list[Token], found: Token, expected: set[str]) -> WhirlError | None:
    last = before[-1] if before else Token("START", "")
    unclosed = _unclosed_bracket(before)
    if found in RESERVED and ((last.type in ("OPEN", "_COMMA", "_COLON") and unclosed) or last == "as"):
        return WhirlError(
            f"`{found}` is a reserved word", _span(source, found), f"name the variable `{found}_` instead"
        )
    if unclosed and found.type in ("$END", "_PERIOD", "QUERY", "_AND", "TOP"):
        return WhirlError(f"this `{unclosed}` is never closed", _span(source, unclosed), _offer(expected))
    if found.type == "COMPARE" and last.type == "COMPARE":
        span = _span(source, last).through(_span(source, found))
        return WhirlError(f"unexpected `{span.text}`", span, "the comparisons are =, !=, <, <=, > and >=")
    if not unclosed and (slip := _misspelled_keyword(source, last, found, expected)):
        return slip
    if found.type in ("TOP", "MIN") and last.type in ("_AND", "_COMMA", "_PERIOD"):
        return WhirlError(
            f"unexpected `{found}`", _span(source, found), f"remove the `{last}` before the cut"
        )
    if found.type == "TOP" and len(before) > 1 and before[-2].type == "MIN":
        return WhirlError("`top` comes before `min`", _span(source, found))
    starts_statement = expected == {"OPEN"} and last.type == "NAME"
    after_head = "IF" in expected and last.type == "CLOSE"
    if (starts_statement or after_head) and found.type != "$END":
        return WhirlError(
            f"unexpected `{found[:40]}`",
            _span(source, found),
            "join literals with `∧`, start a query with `?-`, and end a fact with a period",
        )
    if after_head:
        return WhirlError(
            "the input ends too early",
            _span(source, last),
            "end a fact with a period, start a query with `?-`, and join literals with `∧`",
        )
    return None


def _misspelled_keyword(source: Source, last: Token, found: Token, expected: set[str]) -> WhirlError | None:
    # A stray word reads as the start of a statement, so the parser only stops at the token after it.
    word = last if expected == {"OPEN"} else found
    if word.type != "NAME" or len(word) < 3 or (keyword := closest(word, _KEYWORDS)) is None:
        return None
    return WhirlError(f"unexpected `{word}`", _span(source, word), f"did you mean `{keyword}`?")


def _unclosed_bracket(tokens: list[Token]) -> Token | None:
    opened = []
    for token in tokens:
        if token.type in ("OPEN", "OPEN_OPTIONS"):
            opened.append(token)
        elif token.type in ("CLOSE", "CLOSE_OPTIONS") and opened:
            opened.pop()
    return opened[-1] if opened else None


def _offer(expected: set[str]) -> str:
    if "LOAD" in expected and "CLOSE" not in expected:
        return "expected `∧`, a cut, or the start of a statement"
    if "NOT" in expected:
        return "expected a literal, such as `R(x)` or `x ~ y`"
    if "NUMBER" in expected and "CLOSE_OPTIONS" not in expected and "LOAD" not in expected:
        return "expected a variable or a constant" if "NAME" in expected else "expected a constant"
    if "NAME" in expected and "CLOSE" not in expected:
        return "expected a name"
    offers = [words for kind, words in _EXPECTED.items() if kind in expected]
    if "CLOSE" in expected:
        offers = ["`,`", "`)`"]
    return "expected " + " or ".join(offers[:3])
