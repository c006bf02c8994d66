"""Reads a program's file, and those that it imports."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from whirl.errors import Source, WhirlError
from whirl.formats.paths import STDIN, is_address, shown
from whirl.logical.constants import Constants
from whirl.syntax import nodes
from whirl.syntax.parser import parse

_DEEPEST = 50


def read_source(file: str) -> Source:
    """The program in a file, or on standard input for `-`."""
    try:
        data = sys.stdin.buffer.read() if file == STDIN else Path(file).read_bytes()
        text = data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise WhirlError(f"cannot read {shown(file)}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise WhirlError(
            f"{shown(file)}, line {line}: this is not UTF-8 text", hint="save it as UTF-8"
        ) from None
    return Source(text) if file == STDIN else Source(text, file, is_file=True)


def with_imports(statements: Sequence[nodes.Statement]) -> list[nodes.Statement]:
    """What the imported files define, each file once, and then the statements themselves."""
    own = [statement.span.source.name for statement in statements[:1] if statement.span.source.is_file]
    return [*_imported(statements, own, set()), *statements]


def _imported(
    statements: Sequence[nodes.Statement], way: list[str], seen: set[str]
) -> Iterator[nodes.Statement]:
    """`way` has the files through which these statements were reached."""
    for statement in statements:
        if not isinstance(statement, nodes.Import):
            continue
        if is_address(written := Constants({}).path(statement.path)):
            raise WhirlError(
                "`import` takes the path of a program", statement.span, "read a table with `load`"
            )
        file = str(Path(os.path.expanduser(written)))
        real, earlier = os.path.realpath(file), [os.path.realpath(other) for other in way]
        if real in earlier:
            circle = " → ".join([*way[earlier.index(real) :], file])
            hint = "move what both need to a file that imports neither"
            raise WhirlError(f"these files import each other: {circle}", statement.span, hint)
        if real in seen:
            continue
        seen.add(real)
        if len(way) > _DEEPEST:
            raise WhirlError(f"imports may nest at most {_DEEPEST} deep", statement.span)
        if file == STDIN or not os.path.isfile(file):
            raise WhirlError(f"there is no file {shown(file)}", statement.path.span)
        try:
            inner = parse(read_source(file))
        except WhirlError as error:
            raise error.at(statement.path.span) from None
        yield from _imported(inner, [*way, file], seen)
        yield from filter(_defines, inner)


def _defines(statement: nodes.Statement) -> bool:
    if isinstance(statement, nodes.Rule):
        return statement.head is not None
    return isinstance(statement, nodes.Fact | nodes.Load | nodes.Default)
