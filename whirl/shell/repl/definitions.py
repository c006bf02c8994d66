"""The statements that made each relation, so that they can be extended and written out again."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from whirl.errors import without_passwords
from whirl.formats.paths import absolute
from whirl.logical.plan import Value
from whirl.logical.views import View, relations_read
from whirl.shell.program import Program
from whirl.syntax import nodes
from whirl.syntax.quoting import quote


@dataclass(frozen=True, slots=True)
class Loaded:
    """`file` is absolute; `options` is the statement's text after the path."""

    file: str
    options: str


@dataclass
class Definitions:
    loads: dict[str, Loaded] = field(default_factory=dict)
    clauses: dict[str, list[nodes.Rule | nodes.Fact]] = field(default_factory=dict)
    # Those that come from a database on disk, and that no statements would make again.
    stored: list[str] = field(default_factory=list)
    # They last, as later entries may be written to the same file.
    defaults: dict[str, nodes.Default] = field(default_factory=dict)

    def record(self, program: Program) -> None:
        """Take in a program that has run."""
        fresh = Definitions()
        for statement in program.statements:
            if isinstance(statement, nodes.Load):
                options = statement.span.source.text[statement.path.span.end : statement.span.end]
                file = absolute(program.file_of(statement))
                fresh.loads[statement.relation.name] = Loaded(file, options)
            elif isinstance(statement, nodes.Default):
                self.defaults[statement.parameter.name] = statement
            elif isinstance(statement, nodes.Rule | nodes.Fact) and statement.head:
                fresh.clauses.setdefault(statement.head.function.name, []).append(statement)
        for name in (*fresh.loads, *fresh.clauses):
            self.forget(name)
        self.loads |= fresh.loads
        self.clauses |= fresh.clauses

    def defaults_for(self, program: Program) -> dict[str, Value]:
        """The values of earlier defaults that the program uses, and does not give anew."""
        own = {each.parameter.name for each in program.statements if isinstance(each, nodes.Default)}
        wanted = {each.name for each in nodes.parameters_in(tuple(program.statements))} - own
        return {name: default.value.value for name, default in self.defaults.items() if name in wanted}

    def adopt(self, name: str, definition: object) -> None:
        """Take in what another session defined, or dropped if it is None."""
        self.forget(name)
        if isinstance(definition, View) and definition.facts is None and not definition.constants.params:
            self.clauses[name] = list(definition.rules)
        elif definition is not None:
            self.stored.append(name)

    def forget(self, name: str) -> None:
        self.stored = [other for other in self.stored if other != name]
        self.loads.pop(name, None)
        self.clauses.pop(name, None)

    @property
    def files(self) -> list[str]:
        return [loaded.file for loaded in self.loads.values()]

    def readers_of(self, name: str) -> list[str]:
        """The other views whose rules mention a relation."""
        return [
            view
            for view, clauses in self.clauses.items()
            if view != name
            and any(name in relations_read(rule) for rule in clauses if isinstance(rule, nodes.Rule))
        ]

    def text_of(self, name: str, folder: str = ".") -> str:
        """A relation's statements, as they must be written in a file in `folder`."""
        if name in self.stored:
            return f"# {name} comes from the database."
        if (loaded := self.loads.get(name)) is None:
            return "\n".join(f"{clause.span.text}." for clause in self.clauses[name])
        # A file within the working directory is likely to move with the program.
        is_near = Path(loaded.file).is_relative_to(Path.cwd())
        file = os.path.relpath(loaded.file, os.path.realpath(folder)) if is_near else loaded.file
        return f"load {name} from {quote(file)}{loaded.options}."

    def as_program(self, folder: str) -> str:
        loads = "\n".join(self.text_of(name, folder) for name in (*self.stored, *self.loads))
        defaults = "\n".join(f"{without_passwords(default.span.text)}." for default in self.defaults.values())
        return "\n\n".join(filter(None, [defaults, loads, *map(self.text_of, self.clauses)])) + "\n"
