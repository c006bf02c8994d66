"""Parses an input with the Lark grammar."""

import gc
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path

from lark import Lark, Token, UnexpectedInput
from lark.lark import PostLex

from whirl.errors import Source, Span, WhirlError
from whirl.support.cache import cache_folder
from whirl.syntax import nodes
from whirl.syntax.builder import Builder, current_source
from whirl.syntax.diagnostics import RESERVED, syntax_error

MAX_NESTING = 100
MAX_LITERALS = 200
MAX_CHARACTERS = 20_000_000
_REMEMBERED_LENGTH = 10_000
_NAME = re.compile(r"[^\W\d]\w*")


class _RelationNamedIn(PostLex):
    """A clause needs no period, so `in(` on the line after its last `)` starts a statement."""

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        last = Token("START", "")
        for token in stream:
            if token.type == "IN" and last.type == "CLOSE" and last.line != token.line:
                token.type = "NAME"
            yield (last := token)


@cache
def grammar() -> Lark:
    # A wheel carries the grammar beside this file; a checkout keeps it at the top level.
    packaged = Path(__file__).with_name("whirl.lark")
    path = packaged if packaged.exists() else Path(__file__).parents[2] / "grammar" / "whirl.lark"
    folder, text = cache_folder(), path.read_text(encoding="utf-8")
    # Two installed versions would otherwise take turns at rebuilding one file.
    name = f"parser-{sys.implementation.cache_tag}-{zlib.crc32(text.encode()):08x}"
    return Lark(
        text,
        parser="lalr",
        lexer="basic",
        postlex=_RelationNamedIn(),
        transformer=Builder(),
        cache=str(folder / name) if folder else False,
    )


def parse(source: Source) -> tuple[nodes.Statement, ...]:
    """The statements of an input. A service repeats its queries, so short ones are remembered."""
    if len(source.text) < _REMEMBERED_LENGTH:
        return _parse_remembered(source)
    if len(source.text) > MAX_CHARACTERS:
        hint = "put the facts in a file, and `load` it"
        raise WhirlError(f"a program may have at most {MAX_CHARACTERS:,} characters", hint=hint)
    # A syntax tree has no cycles, and looking for them in a growing one takes as long as parsing.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return _parse(source)
    finally:
        if was_collecting:
            gc.enable()


def is_name(text: str) -> bool:
    """Whether a program can refer to a relation by this name."""
    return _NAME.fullmatch(text) is not None and text not in RESERVED


def _parse(source: Source) -> tuple[nodes.Statement, ...]:
    try:
        source.text.encode()
    except UnicodeEncodeError as error:
        raise WhirlError("this is not valid Unicode text", Span(source, error.start, error.end)) from None
    previous = current_source.set(source)
    try:
        statements: tuple[nodes.Statement, ...] = grammar().parse(source.text)  # type: ignore[assignment]
    except UnexpectedInput as error:
        raise syntax_error(error, source, grammar()) from None
    finally:
        current_source.reset(previous)
    for statement in statements:
        _check_size(statement.rule if isinstance(statement, nodes.Explain) else statement)
    return statements


_parse_remembered = lru_cache(maxsize=256)(_parse)


def _check_size(statement: nodes.Statement) -> None:
    """Later stages recurse over expressions and literals, so both are bounded here."""
    if not isinstance(statement, nodes.Rule):
        return
    if len(statement.body) > MAX_LITERALS:
        raise WhirlError(
            f"a clause may hold at most {MAX_LITERALS} literals",
            statement.body[MAX_LITERALS].span,
            "move some of them into a view",
        )
    if deepest := too_deep(statement.expressions):
        raise WhirlError(f"an expression may nest at most {MAX_NESTING} deep", deepest[0].span)


def too_deep(level: Sequence[nodes.Expression]) -> Sequence[nodes.Expression]:
    for _ in range(MAX_NESTING):
        level = [child for node in level for child in nodes.children(node)]
    return level
