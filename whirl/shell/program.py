"""A program as the shell gets it, and what can be told of it before it runs."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from whirl.errors import Source, WhirlError
from whirl.formats.overwriting import refuse_to_overwrite
from whirl.logical.constants import Constants
from whirl.logical.plan import Value
from whirl.session.imports import read_source, with_imports
from whirl.syntax import nodes
from whirl.syntax.parser import parse


def expected_cells(text: str) -> list[tuple[int | str, Value]]:
    """A row, written as the arguments of a fact. Each value comes with its column's name or position."""
    hint = 'give constants, by column or by position: `name: "Acme", id: 7`, or `"Acme", _, 7`'
    try:
        statements = parse(Source(f"R({text})."))
    except WhirlError as error:
        raise WhirlError(f"cannot read this row: {error.message}", hint=hint) from None
    match statements:
        case [nodes.Fact(head=nodes.Call(arguments=arguments, rest=None))]:
            given = [(at, each) for at, each in enumerate(arguments) if not nodes.is_ignored(each.value)]
            cells = [
                (each.label.name if each.label else at, each.value.value)
                for at, each in given
                if isinstance(each.value, nodes.Constant)
            ]
            if len(cells) == len(given):
                return cells
    raise WhirlError("an expected row holds only constants", hint=hint)


@dataclass(frozen=True)
class Program:
    text: str
    params: Mapping[str, Value]
    path: str | None = None

    @classmethod
    def read(cls, file: str, params: Mapping[str, str]) -> Self:
        """The program in a file, or on standard input for `-`."""
        source = read_source(file)
        return cls(source.text, params, file if source.is_file else None)

    @cached_property
    def statements(self) -> list[nodes.Statement]:
        """With those that it imports."""
        return with_imports(parse(Source(self.text, self.path, True) if self.path else Source(self.text)))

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
        return os.path.expanduser(Constants(self.params).with_defaults(self.statements).path(statement.path))
