"""A program as the shell gets it, and what can be told of it before it runs."""

import os
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from whirl.errors import Source, WhirlError
from whirl.formats.overwriting import refuse_to_overwrite
from whirl.formats.paths import STDIN, shown
from whirl.syntax import nodes
from whirl.syntax.parser import parse


@dataclass(frozen=True)
class Program:
    text: str
    params: Mapping[str, str]
    path: str | None = None

    @classmethod
    def read(cls, file: str, params: Mapping[str, str]) -> Self:
        """The program in a file, or on standard input for `-`."""
        try:
            data = sys.stdin.buffer.read() if file == STDIN else Path(file).read_bytes()
            text = data.decode("utf-8-sig")
        except OSError as error:
            raise WhirlError(f"cannot read {shown(file)}: {error.strerror}") from None
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise WhirlError(
                f"{shown(file)}, line {line}: this is not UTF-8 text", hint="save it as UTF-8"
            ) from None
        return cls(text.replace("\r\n", "\n").replace("\r", "\n"), params, None if file == STDIN else file)

    @cached_property
    def statements(self) -> tuple[nodes.Statement, ...]:
        return parse(Source(self.text, self.path) if self.path else Source(self.text))

    @property
    def queries(self) -> int:
        return sum(isinstance(rule, nodes.Rule) and rule.head is None for rule in self.statements)

    @property
    def defines(self) -> bool:
        return any(
            isinstance(statement, nodes.Load) or getattr(statement, "head", None)
            for statement in self.statements
        )

    @property
    def loaded_files(self) -> list[str]:
        return [self.file_of(load) for load in self.statements if isinstance(load, nodes.Load)]

    def protect(self, inputs: Collection[str]) -> None:
        """Refuse to `save` over any of these, which are read outside the program."""
        for save in self.statements:
            if isinstance(save, nodes.Save):
                try:
                    refuse_to_overwrite(self.file_of(save), inputs, label=None)
                except WhirlError as error:
                    raise error.at(save.path.span) from None

    def file_of(self, statement: nodes.Load | nodes.Save) -> str:
        if isinstance(statement.path, nodes.Parameter):
            return os.path.expanduser(self.params.get(statement.path.name, ""))
        name = os.path.expanduser(str(statement.path.value))
        return name if name == STDIN else os.path.join(os.path.dirname(self.path or ""), name)
