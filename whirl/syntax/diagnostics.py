"""Words a parser's complaint for a person: a usual mistake, or what was found and what could stand there."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from lark import Lark, Token, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from whirl.errors import Source, Span, WhirlError, closest
from whirl.syntax.habits import INNER_WORDS, WORDS, instead_of

RESERVED = frozenset(["and", "or", "not", "as", "top", "min", "load", "save", "explain", "null"])

_KEYWORDS = (
    "load",
    "save",
    "explain",
    "analyze",
    "from",
    "top",
    "per",
    "min",
    "all",
    "and",
    "or",
    "not",
    "as",
)
_STRAY_WORDS = {
    "per": "`per` belongs to `top`, as in `top 3 per x by e`",
    "by": "`by` belongs to `top`, as in `top 3 per x by e`",
    "in": 'write `x in ("a", "b")`, or join with a relation of the values',
    "import": 'write `import "lib/towns.whirl"`; for data, `load R from "file.csv"`',
    "default": "write `default $k = 5`",
    **dict.fromkeys(("define", "def", "let", "function"), "write `define clean(x) = lower(trim(x))`"),
    **WORDS,
}
_STRUCTURE = "join literals with `∧`, start a query with `?-`, and end a fact with a period"
_FOREIGN_COMMENT = re.compile(r"//|/\*|--|%")
_OPERANDS = ("NAME", "NUMBER", "STRING", "DISTINCT")
_NONE = Token("START", "", 0, end_pos=0)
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


@dataclass(frozen=True)
class Stop:
    """Where the parser gave up: the tokens that it took, the one that it could not, and those it wanted."""

    source: Source
    before: list[Token]
    found: Token
    expected: frozenset[str]

    def back(self, steps: int) -> Token:
        return self.before[-steps] if steps <= len(self.before) else _NONE

    @property
    def last(self) -> Token:
        return self.back(1)

    @property
    def at_end(self) -> bool:
        return self.found.type == "$END"

    @cached_property
    def open_bracket(self) -> Token | None:
        opened = []
        for token in self.before:
            if token in ("(", "["):
                opened.append(token)
            elif token in (")", "]") and opened:
                opened.pop()
        return opened[-1] if opened else None

    @cached_property
    def callee(self) -> Token:
        """The name before the open bracket."""
        pairs = pairwise(self.before)
        name = next((name for name, after in pairs if after is self.open_bracket), _NONE)
        return name if name.type in ("NAME", "MIN") else _NONE

    def span(self, token: Token) -> Span:
        return Span(self.source, token.start_pos or 0, token.end_pos or 0)

    def unexpected(self, hint: str, *tokens: Token) -> WhirlError:
        """About these tokens, or else the one found."""
        if not tokens and self.at_end:
            end = self.span(self.last).end
            return WhirlError("the input ends too early", Span(self.source, end, end), hint)
        tokens = tokens or (self.found,)
        span = self.span(tokens[0]).through(self.span(tokens[-1]))
        return WhirlError(f"unexpected `{span.text[:40]}`", span, hint)


def _known_mistake(stop: Stop) -> WhirlError | None:
    checks = (
        _bare_percentage,
        _comment,
        _foreign_call,
        _foreign_word,
        _reserved_word,
        _operator,
        _cut,
        _sql_operator,
        _inside_brackets,
        _load_or_save,
        _stray_word,
        _statement,
    )
    return next(filter(None, (check(stop) for check in checks)), None)


def _bare_percentage(stop: Stop) -> WhirlError | None:
    if (stop.back(3), stop.back(2), stop.last.type, stop.found) != ("near", "=", "NUMBER", "%"):
        return None
    return stop.unexpected(f'a percentage needs quotes: `near="{stop.last}%"`')


def _comment(stop: Stop) -> WhirlError | None:
    first = stop.last if stop.last == "/" else stop.found
    found = _FOREIGN_COMMENT.match(stop.source.text, stop.span(first).start)
    if found is None or stop.at_end:
        return None
    return WhirlError(
        f"unexpected `{found[0]}`", Span(stop.source, *found.span()), "a comment starts with `#`"
    )


def _foreign_call(stop: Stop) -> WhirlError | None:
    """Arguments that no function here takes: a condition, `x as int`, `year from x`."""
    name, found = stop.callee, stop.found
    if found.type not in ("COMPARE", "NOT", "_AS", "FROM"):
        return None
    if name.lower() == "extract" and found == "from":
        return stop.unexpected(f"`extract` takes a pattern; {instead_of('year')}")
    if name.lower() == "if":
        return stop.unexpected("write `if` in lower case, right before its `(`", name)
    # A relation may have such a name, and then `=` is a mistake for a colon.
    if (hint := instead_of(name)) and not name.istitle():
        return stop.unexpected(hint, name)
    if name in ("sum", "count", "avg") and found.type == "COMPARE":
        return stop.unexpected("to count where a condition holds, write `sum(if(condition, 1, 0))`")
    return None


def _foreign_word(stop: Stop) -> WhirlError | None:
    """Each could be a variable, so it is a mistake only beside a word or value, with no sign between."""
    tokens = [*stop.before[-3:], stop.found]
    for one, other in pairwise(tokens):
        if one.type in _OPERANDS and other.type in _OPERANDS:
            for word in (one, other):
                if word.type != "STRING" and (hint := INNER_WORDS.get(word.lower())):
                    return stop.unexpected(hint, word)
    return None


def _reserved_word(stop: Stop) -> WhirlError | None:
    # `min` could begin an aggregate, so the parser only stops at the token after it.
    is_late = stop.last == "min" and stop.expected == {"OPEN"}
    word, previous = (stop.last, stop.back(2)) if is_late else (stop.found, stop.last)
    if word in RESERVED and ((previous in ("(", ",", ":") and stop.open_bracket) or previous == "as"):
        return WhirlError(
            f"`{word}` is a reserved word", stop.span(word), f"name the variable `{word}_` instead"
        )
    if is_late and previous.type in ("_AND", "_COMMA"):
        return stop.unexpected(f"remove the `{previous}` before the cut", word)
    return None


def _operator(stop: Stop) -> WhirlError | None:
    last, found = stop.last, stop.found
    if last == found == "&":
        return stop.unexpected("write `∧`, `,` or `and`", last, found)
    if found.type == "SIMILAR" and stop.back(2) == "=":
        return stop.unexpected("to name a similarity's score, write `x ~ y as s`")
    if found.type != "COMPARE":
        return None
    if last.type in ("COMPARE", "SIMILAR"):
        return stop.unexpected("the comparisons are =, !=, <, <=, >, >= and ~", last, found)
    if stop.back(2) == "as":
        return stop.unexpected("a threshold comes before `as`, as in `x ~ y >= 0.5 as s`")
    if stop.back(2).type == "COMPARE":
        return stop.unexpected("write each comparison by itself, as in `0 < n ∧ n < 5`")
    return None


def _cut(stop: Stop) -> WhirlError | None:
    last, found = stop.last, stop.found
    if last == "top":
        return stop.unexpected("`top` takes a number or `all`, as in `top 3 per x`")
    if found in ("top", "min") and last.type in ("_AND", "_COMMA", "_PERIOD"):
        return stop.unexpected(f"remove the `{last}` before the cut")
    if found == "top" and stop.back(2) == "min":
        return stop.unexpected("`top` comes before `min`")
    is_after_keys = found.type in ("COMPARE", "SIMILAR") and (stop.back(4), stop.back(2)) == ("by", ",")
    if is_after_keys or (found.type in ("_AND", "_COMMA") and stop.back(2) in ("top", "per", "by", "min")):
        return stop.unexpected("a cut ends the clause, so write it after all the literals")
    return None


def _inside_brackets(stop: Stop) -> WhirlError | None:
    last, found, bracket = stop.last, stop.found, stop.open_bracket
    if last.type == "STRING" and last[-2] == "\\" and last.end_pos == found.start_pos:
        return stop.unexpected(f"a backslash escapes nothing: to put {last[0]} in a string, write it twice")
    if bracket is None:
        return stop.unexpected("no bracket is open here") if found == ")" else None
    if (found == "*" and last in ("(", ",")) or (found == "." and last == ".."):
        return stop.unexpected("write `R(..)` for all the columns, and `count()` to count rows")
    if stop.at_end or found.type in ("_PERIOD", "QUERY", "_AND", "TOP"):
        closing = ")" if bracket == "(" else "]"
        return WhirlError(f"this `{bracket}` is never closed", stop.span(bracket), f"add its `{closing}`")
    if found == "=" and bracket == "(" and last.type == "NAME" and stop.back(2) in ("(", ","):
        return stop.unexpected(f"a column is named with a colon: `{last}: ...`")
    if found.type in ("LABEL", "_COLON") and last not in ("(", ",", "[") and stop.back(2) != ":":
        return stop.unexpected('a column name that is not one word needs quotes, as in `"Zip Code": z`')
    return None


def _load_or_save(stop: Stop) -> WhirlError | None:
    if stop.back(3) in ("load", "save") and stop.last in ("from", "to"):
        return stop.unexpected('a path needs quotes, as in "firms.csv"')
    if stop.last in ("load", "save"):
        return stop.unexpected('write `load R from "in.csv"` or `save R to "out.csv"`')
    if stop.found == "=" and "from" in (stop.back(3), stop.back(4)):
        return stop.unexpected(f"options go in square brackets: `[{stop.last}=...]`", stop.last)
    return None


def _sql_operator(stop: Stop) -> WhirlError | None:
    """These read as a variable or as the start of a fact, so the parser may stop well past them."""
    line = [token for token in (*stop.before, stop.found) if token.line == stop.last.line]
    for token in line:
        if token in ("AND", "OR", "NOT", "IN"):
            return stop.unexpected(f"keywords are in lower case: `{token.lower()}`", token)
    return None


def _stray_word(stop: Stop) -> WhirlError | None:
    if stop.open_bracket:
        return None
    # A stray word reads as the start of a statement, so the parser only stops at the token after it.
    is_late = stop.expected == {"OPEN"}
    word, owner, dot = stop.last if is_late else stop.found, stop.back(3), stop.back(2)
    if not word.isidentifier():
        return None
    if is_late and dot == "." and owner.type == "NAME" and (owner.end_pos or 0) + 1 == word.start_pos:
        return stop.unexpected(f"bind the column to a variable, as in `{owner}({word}: x)`", owner, word)
    if hint := _STRAY_WORDS.get(word.lower()):
        return stop.unexpected(hint, word)
    keyword = (
        word.lower() if word.lower() in _KEYWORDS else closest(word, _KEYWORDS) if len(word) > 2 else None
    )
    if keyword and keyword != word and abs(len(keyword) - len(word)) <= 1:
        return stop.unexpected(f"did you mean `{keyword}`?", word)
    return stop.unexpected(_STRUCTURE, word) if is_late else None


def _statement(stop: Stop) -> WhirlError | None:
    if stop.expected == {"_PERIOD"} and stop.found.type in ("QUERY", "IF"):
        return stop.unexpected("only a fact takes a score with `::`, and it ends with a period")
    if stop.last.type == "PARAMETER" and stop.found == "=" and stop.expected == {"_SCORED"}:
        return stop.unexpected(f"write `default {stop.last} = ...`, or put `∧` before a filter", stop.last)
    if stop.expected == {"_SCORED"}:
        has_similarity = any(token.type == "SIMILAR" for token in stop.before[-5:])
        hint = "options go in square brackets, as in `x ~[chars] y`" if has_similarity else _STRUCTURE
        return stop.unexpected(hint, stop.last)
    if "IF" in stop.expected and stop.last == ")" and stop.found == "=":
        return stop.unexpected("write `V(x) ?- R(x)` for a rule, and `define f(x) = ...` for an expression")
    if "IF" in stop.expected and stop.last == ")":
        return stop.unexpected("a rule is written `V(x) ?- R(x)`" if stop.found in ("<", ":") else _STRUCTURE)
    return None


def syntax_error(error: UnexpectedInput, source: Source, grammar: Lark) -> WhirlError:
    if isinstance(error, UnexpectedCharacters):
        return _character_error(Span(source, error.pos_in_stream or 0, (error.pos_in_stream or 0) + 1))
    assert isinstance(error, UnexpectedToken)
    found = error.token
    before = list(grammar.lex(source.text if found.type == "$END" else source.text[: found.start_pos]))
    stop = Stop(source, before, found, frozenset(error.expected))
    return _known_mistake(stop) or stop.unexpected(_offer(stop))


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
