"""Carries out one input: first its definitions, then its outputs, and last its saves."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from whirl.catalog.catalog import Catalog
from whirl.columns import arrow
from whirl.columns.relation import Relation, relation_from
from whirl.errors import Source, WhirlError
from whirl.executor.explain import describe_plan
from whirl.executor.projection import project
from whirl.explanations.tracing import Tracer
from whirl.formats.options import ReadOptions
from whirl.formats.paths import STDIN
from whirl.formats.reading import read_table
from whirl.formats.writing import check_destination, refuse_to_overwrite, write_file
from whirl.logical.constants import Constants
from whirl.logical.plan import Clause, Table
from whirl.logical.relations import columns_of
from whirl.logical.views import View, gather, require_free_name
from whirl.result import Origin, Outputs, Result
from whirl.support import runtime
from whirl.syntax import nodes
from whirl.syntax.parser import parse


def load_relation(name: str, source: object, options: Mapping[str, object]) -> Relation:
    rest = {option: value for option, value in options.items() if option != "score"}
    score = options.get("score")
    runtime.current().report(f"reading {name}")
    if isinstance(source, Result) and not options:
        relation = source._relation
        if not np.isnan(relation.scores).any():
            return Relation.stored(
                name, relation.names, [column.array for column in relation.columns], relation.scores
            )
    if not isinstance(score, str | None):
        raise WhirlError("the option `score` names a column", hint='write `score="confidence"`')
    return relation_from(name, read_table(source, ReadOptions.of(rest)), score)


@dataclass
class Interpreter:
    """Paths are relative to `file`, the program's own. After `run`, `catalog` also holds its definitions."""

    catalog: Catalog
    constants: Constants
    file: Path | None = None
    allow_files: bool = True

    def run(self, source: Source) -> Outputs:
        statements = parse(source)
        for statement in () if self.allow_files else statements:
            if isinstance(statement, nodes.Load | nodes.Save):
                raise WhirlError("this database does not let programs read or write files", statement.span)
        definitions = self._definitions(statements)
        replaced = [name for name in definitions if name in self.catalog.definitions]
        self.catalog = self.catalog.changed(definitions)

        # Everything is checked before anything long is run.
        saves = [
            (save, self._destination(save, statements)) for save in statements if isinstance(save, nodes.Save)
        ]
        asked = [
            (statement, self._bind(statement.rule if isinstance(statement, nodes.Explain) else statement))
            for statement in statements
            if isinstance(statement, nodes.Explain)
            or (isinstance(statement, nodes.Rule) and not statement.head)
        ]
        results = [
            self._explain(clause, statement.analyze)
            if isinstance(statement, nodes.Explain)
            else self._answer(clause)
            for statement, clause in asked
        ]
        heads = [rule.head.function.name for rule in statements if isinstance(rule, nodes.Rule) and rule.head]
        if heads and not asked and not saves:
            results.append(self._view(heads[-1]))
        notices = [notice for result in results for notice in result.notices]
        notices += self.catalog.evaluate(save.relation.name for save, _ in saves)
        for save, path in saves:
            self._save(save, path)
        return Outputs(results, notices, definitions, replaced)

    def _definitions(self, statements: Sequence[nodes.Statement]) -> dict[str, Relation | View]:
        definitions = gather(statements, self.constants)
        for load in statements:
            if not isinstance(load, nodes.Load):
                continue
            name = load.relation.name
            require_free_name(name, load.relation.span)
            if name in definitions:
                hint = f"load it under another name, and add a rule that copies that into {name}"
                raise WhirlError(f"{name} is defined twice in this input", load.relation.span, hint)
            try:
                definitions[name] = load_relation(name, self._path(load.path), self._options(load.options))
            except WhirlError as error:
                raise error.at(load.span) from None
        return definitions

    def _path(self, node: nodes.Constant | nodes.Parameter) -> str:
        """A path that comes in a parameter is the caller's, so it is not relative to the program."""
        path = self.constants.text(node, "a path")
        if not path or "\0" in path:
            raise WhirlError("this is not a path", node.span)
        if self.file is None or path == STDIN or isinstance(node, nodes.Parameter):
            return path
        return os.path.join(self.file.parent, os.path.expanduser(path))

    def _options(self, given: Sequence[nodes.Option]) -> dict[str, object]:
        options: dict[str, object] = {}
        for option in given:
            name, value = option.name.name, option.value
            if name in options:
                raise WhirlError(f"the option `{name}` is given twice", option.name.span)
            if isinstance(value, nodes.Name):
                options[name] = value.name
            else:
                options[name] = True if value is None else self.constants.value(value)
        return options

    def _bind(self, rule: nodes.Rule) -> Clause:
        return self.catalog.binder.bind(rule, self.constants)

    def _answer(self, clause: Clause) -> Result:
        notices = self.catalog.evaluate(table.name for table in clause.tables)
        run = self.catalog.prepare(clause)
        relation = project("", clause.names, [run])
        origin = Origin(lambda: [clause], partial(self._tracer().answer, relation, clause))
        return Result(relation, [*notices, *run.notices], origin=origin)

    def _view(self, name: str) -> Result:
        notices = self.catalog.evaluate([name])
        origin = Origin(lambda: self.catalog.clauses([name])[name], partial(self._tracer().row, Table(name)))
        return Result(self.catalog.evaluated(name).relation, notices, origin=origin)

    def _tracer(self) -> Tracer:
        return Tracer(self.catalog, runtime.current().afresh())

    def _explain(self, clause: Clause, analyze: bool) -> Result:
        """The views that the clause reads are evaluated, since the plan depends on their rows."""
        notices = self.catalog.evaluate(table.name for table in clause.tables)
        run = self.catalog.prepare(clause)
        plan = describe_plan(run, len(project("", clause.names, [run])) if analyze else None)
        lines = plan.split("\n")
        relation = Relation.stored("", ["plan"], [arrow.from_strings(lines)], np.ones(len(lines)))
        return Result(relation, [*notices, *run.notices], plan)

    def _destination(self, save: nodes.Save, statements: Sequence[nodes.Statement]) -> str:
        columns_of(save.relation, self.catalog.schemas)
        path = self._path(save.path)
        loaded = [self._path(load.path) for load in statements if isinstance(load, nodes.Load)]
        try:
            check_destination(path)
            refuse_to_overwrite(path, [*loaded, self.file] if self.file else loaded)
        except WhirlError as error:
            raise error.at(save.path.span) from None
        return path

    def _save(self, save: nodes.Save, path: str) -> None:
        runtime.current().report(f"saving {save.relation.name}")
        try:
            write_file(
                self.catalog.evaluated(save.relation.name).relation.batches(runtime.current().threads), path
            )
        except WhirlError as error:
            raise error.at(save.span) from None
