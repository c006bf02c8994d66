"""A program as the command line gets it, and what can be told of it before it runs."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from whirl.errors import Source, WhirlError
from whirl.formats.paths import STDIN, shown


@dataclass(frozen=True, slots=True)
class Effects:
    """The files that a program reads and saves, and how many queries it holds."""

    loads: list[str]
    saves: list[str]
    queries: int


@dataclass(frozen=True, slots=True)
class Program:
    text: str
    path: str | None = None

    @classmethod
    def read(cls, file: str) -> Self:
        """The program in a file, or on standard input for `-`."""
        data = sys.stdin.buffer.read() if file == STDIN else Path(file).read_bytes()
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise WhirlError(
                f"{shown(file)}, line {line}: this is not UTF-8 text", hint="save it as UTF-8"
            ) from None
        return cls(text.replace("\r\n", "\n").replace("\r", "\n"), None if file == STDIN else file)

    def effects(self, params: Mapping[str, str]) -> Effects:
        from whirl.syntax import nodes
        from whirl.syntax.parser import parse

        statements = parse(Source(self.text, self.path) if self.path else Source(self.text))
        folder = Path(self.path or "").parent

        def paths(kind: type[nodes.Load | nodes.Save]) -> list[str]:
            given = [statement.path for statement in statements if isinstance(statement, kind)]
            names = [
                path.value if isinstance(path, nodes.Constant) else params.get(path.name) for path in given
            ]
            return [
                name if name == STDIN or name.startswith("~") else str(folder / name)
                for name in names
                if isinstance(name, str)
            ]

        queries = sum(
            isinstance(statement, nodes.Rule) and statement.head is None for statement in statements
        )
        return Effects(paths(nodes.Load), paths(nodes.Save), queries)
