"""Finds a program's errors without reading its data.

The columns of a file are not known, so a loaded relation is taken to have those that the program names.
"""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise

import numpy as np

from whirl.catalog.catalog import Catalog, Definition
from whirl.columns.column import column_of
from whirl.columns.relation import Relation
from whirl.errors import Source, Span, WhirlError, counted, describe
from whirl.expressions.compiler import Compiler
from whirl.formats.options import ReadOptions
from whirl.formats.overwriting import refuse_to_overwrite
from whirl.formats.paths import STDIN, files_matching, is_address, is_pattern, shown
from whirl.formats.reading import reader_for
from whirl.formats.writing import check_destination
from whirl.logical.clauses import bind_rule
from whirl.logical.constants import Constants
from whirl.logical.expansion import check_expression
from whirl.logical.functions import AGGREGATES, CONDITIONS, CONNECTIVES
from whirl.logical.plan import (
    FACTOR,
    RECORD,
    Apply,
    Cell,
    Clause,
    Expression,
    Literal,
    has_aggregate,
    leaves,
    parts,
)
from whirl.logical.relations import BUILT_IN, columns_of, relation_literal
from whirl.logical.scope import COMPUTE_IN_A_VIEW
from whirl.logical.views import check_recursive, gather, strata
from whirl.session.imports import read_source, with_imports
from whirl.session.interpreter import load_options, require_loadable
from whirl.syntax import nodes
from whirl.syntax.parser import parse

# Strings and comments are matched only to be passed over.
_LAST_PERIOD = re.compile(r"""\"[^"]*"|'[^']*'|#.*|(?<!\.)(\.)(?=[ \t]*(#.*)?$)""", re.MULTILINE)

# Enough for any built-in or option that takes a relation's name.
_LEAST_COLUMNS = "column1", "column2", "column3"


class _Unset(str):
    """Stands for a parameter that has no value yet. "1" serves as a text, a count and a share."""


class Check:
    """`catalog` has what is defined already, and `loaded` the relations that the caller will load."""

    def __init__(self, file: str, constants: Constants, catalog: Catalog, loaded: Collection[str]) -> None:
        self._errors: dict[object, WhirlError] = {}
        self._unset: set[str] = set()
        self.notices: list[str] = []
        statements = self._parsed(file)
        # What a statement with a syntax error defines is not known, so nothing else can be trusted.
        if not self._errors:
            self._constants = self._with_stand_ins(constants, statements)
            self._check(statements, catalog, loaded)

    @property
    def errors(self) -> list[WhirlError]:
        """By file and line."""
        return sorted(
            self._errors.values(),
            key=lambda error: (error.span.source.name, error.span.line) if error.span else ("", 0),
        )

    @contextmanager
    def _noting(self, span: Span | None = None) -> Iterator[None]:
        try:
            yield
        except WhirlError as error:
            placed = error.at(span) if span else error
            if placed.span is None or placed.span.text not in self._unset:
                self._errors.setdefault(placed.span.place if placed.span else placed.message, placed)

    def _parsed(self, file: str) -> list[nodes.Statement]:
        own: list[nodes.Statement] = []
        with self._noting():
            own += parse(read_source(file))
        for statement in own:
            with self._noting():
                with_imports([statement] if isinstance(statement, nodes.Import) else [])
        # The parser stops at its first error, so such a file is parsed again in pieces.
        for faulty in {error.span.source for error in self._errors.values() if error.span}:
            for piece in _pieces(faulty):
                with self._noting():
                    parse(piece)
        return [] if self._errors else with_imports(own)

    def _with_stand_ins(self, constants: Constants, statements: Sequence[nodes.Statement]) -> Constants:
        with self._noting():
            constants = constants.with_defaults(statements)
        self.notices += constants.misspellings(statements)
        for node in nodes.parameters_in(tuple(statements)):
            if node.name not in constants.params:
                self.notices.append(describe(f"a run needs --param {node.name}=...", node.span))
                constants = replace(constants, params={**constants.params, node.name: _Unset("1")})
                self._unset.add(node.span.text)
        return constants

    def _check(
        self, statements: Sequence[nodes.Statement], catalog: Catalog, loaded: Collection[str]
    ) -> None:
        by_name: dict[str, list[nodes.Statement]] = {}
        for statement in statements:
            if isinstance(statement, nodes.Rule | nodes.Fact) and statement.head:
                by_name.setdefault(statement.head.function.name, []).append(statement)
        defined: dict[str, Definition] = {}
        for own in by_name.values():
            with self._noting():
                found = gather(own, self._constants)
                # Finding what a view reads can fail too.
                Catalog().restored(found)
                defined |= found
        names = set(by_name)
        inputs = list({each.span.source.name for each in statements if each.span.source.is_file})
        for load in (each for each in statements if isinstance(each, nodes.Load)):
            with self._noting(load.span):
                require_loadable(load, names)
                names.add(load.relation.name)
                inputs.append(self._constants.path(load.path))
                self._check_load(load)

        # A relation whose definition failed is taken on trust too, so that one error is told once.
        guess = _GuessedColumns({*loaded, *names} - defined.keys(), catalog.restored(defined))
        written = (each.rule if isinstance(each, nodes.Explain) else each for each in statements)
        rules = [(rule, guess.labelled(rule)) for rule in written if isinstance(rule, nodes.Rule)]
        self._errors |= {error.span and error.span.place: error for error in guess.errors}
        catalog = catalog.restored({**defined, **guess.relations()})
        stratum_of = {name: stratum for stratum in strata(defined, catalog.views) for name in stratum}
        for rule, labelled in rules:
            with self._noting():
                self._check_rule(rule, labelled, catalog, stratum_of)
        for save in (each for each in statements if isinstance(each, nodes.Save)):
            with self._noting(save.path.span):
                columns_of(save.relation, catalog.schemas)
                # A server would have to be asked.
                if not is_address(path := self._constants.path(save.path)):
                    check_destination(path)
                    refuse_to_overwrite(path, inputs, label=None)

    def _check_load(self, load: nodes.Load) -> None:
        options = load_options(load, self._constants)
        options.pop("score", None)
        given = ReadOptions.of(
            {name: value for name, value in options.items() if not isinstance(value, _Unset)}
        )
        if isinstance(path := self._constants.path(load.path), _Unset):
            return
        file = os.path.expanduser(path)
        files = list(map(str, files_matching(file))) if is_pattern(file) else [file]
        if path != STDIN and not is_address(path) and not any(map(os.path.exists, files)):
            self.notices.append(describe(f"there is no file {shown(path)} yet", load.path.span))
        for reader in map(reader_for, files):
            given.refuse_all_but(reader.options, reader.kind)

    def _check_rule(
        self, rule: nodes.Rule, labelled: nodes.Rule, catalog: Catalog, stratum_of: dict[str, list[str]]
    ) -> None:
        name = rule.head.function.name if rule.head else ""
        is_kept = name in stratum_of and any(rule is own for own in catalog.views[name].rules)
        if isinstance(rule, nodes.Define):
            if is_kept:
                check_expression(catalog.views[name], catalog.named)
            return
        try:
            clause = bind_rule(labelled, catalog.schemas, self._constants, catalog.named)
        except WhirlError as error:
            # Which of two `..` brings a variable is only a guess.
            if error.hint == COMPUTE_IN_A_VIEW and len(_with_rest(rule)) - len(_with_rest(labelled)) > 1:
                return
            raise
        if is_kept:
            clause = check_recursive(name, rule, clause, stratum_of[name], catalog.views)
        self.notices += clause.notices
        self._check_constants(clause)

    def _check_constants(self, clause: Clause) -> None:
        """Patterns, formats and units. Each call is made on an empty column, which can be of any kind."""
        compiler = Compiler([Relation("", ("",), (column_of([]),), np.ones(0))], (), ())
        sides = (side for each in clause.similarities for side in (each.left, each.right))
        texts = (table.split.text for table in clause.tables if table.split)
        for call in dict.fromkeys([*clause.parts, *parts(*sides, *texts)]):
            if not isinstance(call, Apply) or call.function in (
                *AGGREGATES,
                *CONNECTIVES,
                FACTOR,
                RECORD,
                "if",
            ):
                continue
            if any(isinstance(leaf, Literal) and isinstance(leaf.value, _Unset) for leaf in leaves(call)):
                continue
            operands = (each if _is_constant(each) else Cell(each.span, 0, 0) for each in call.operands)
            with self._noting():
                (compiler.condition if call.function in CONDITIONS else compiler.value)(
                    replace(call, operands=tuple(operands))
                )


class _GuessedColumns:
    """Writes each literal of an `unread` relation with labels only, and gathers those as its columns."""

    def __init__(self, unread: set[str], catalog: Catalog) -> None:
        self._known = {name: names for name, names in catalog.schemas.items() if name not in unread}
        self._columns = {name: dict.fromkeys(_LEAST_COLUMNS) for name in unread}
        self._by_position: dict[str, tuple[int, Span]] = {}
        self.errors: list[WhirlError] = []

    def relations(self) -> dict[str, Relation]:
        return {
            name: Relation(name, tuple(columns), (), np.ones(0)) for name, columns in self._columns.items()
        }

    def labelled(self, rule: nodes.Rule) -> nodes.Rule:
        unbound, body = self._unbound(rule), list[nodes.Expression]()
        for node in rule.body:
            if found := relation_literal(node):
                call = self._labelled(found[0], found[1], unbound)
                node = replace(node, operands=(call,)) if isinstance(node, nodes.Operation) else call
            body.append(node)
        return replace(rule, body=tuple(body))

    def _unbound(self, rule: nodes.Rule) -> list[str]:
        """The variables that only the `..` of an unread relation could bring."""
        calls = [node for node in rule.body if isinstance(node, nodes.Call)]
        read = [call for call in calls if call.function.name in (*self._known, *self._columns, *BUILT_IN)]
        bound = {"_", *(name.name for name in nodes.names_in(*read)), *(call.function.name for call in read)}
        bound.update(name for call in read if call.rest for name in self._known.get(call.function.name, ()))
        names = nodes.names_in(
            *rule.expressions[: len(rule.expressions) - len(rule.top.by if rule.top else ())]
        )
        labels = [each.label.name for each in rule.head.arguments if each.label] if rule.head else []
        if rule.top:
            names += [name for name in nodes.names_in(*rule.top.per, *rule.top.by) if name.name not in labels]
        for node in rule.body:
            if isinstance(node, nodes.Call | nodes.Similarity) and node.score:
                bound.add(node.score.name)
            if isinstance(node, nodes.Similarity):
                names += nodes.names_in(*(option.value for option in node.options if option.value))
        return list(dict.fromkeys(name.name for name in names if name.name not in bound))

    def _labelled(self, call: nodes.Call, is_negated: bool, unbound: list[str]) -> nodes.Call:
        """The first `..` takes all that is `unbound`."""
        first = nodes.children(call)[:1] if call.function.name == "one_to_one" else ()
        relation = next((node.name for node in first if isinstance(node, nodes.Name)), call.function.name)
        if (columns := self._columns.get(relation)) is None or not (call.arguments or call.rest):
            return call
        if not first and not call.rest and not any(each.label and not each.is_row for each in call.arguments):
            self._require_one_width(call)
        positions = (f"column{number}" for number in range(1, len(call.arguments) + 1))
        arguments = [
            each if each.label else replace(each, label=nodes.Name(each.span, next(positions)))
            for each in call.arguments[len(first) :]
        ]
        if (rest := call.rest) and not is_negated:
            arguments += [
                nodes.Argument(rest, nodes.Name(rest, f"..{name}"), nodes.Name(rest, name))
                for name in ("_", *unbound)
            ]
            unbound.clear()
        columns |= {each.label.name: None for each in arguments if each.label and not each.is_row}
        return replace(
            call, arguments=(*call.arguments[: len(first)], *arguments), rest=rest if is_negated else None
        )

    def _require_one_width(self, call: nodes.Call) -> None:
        if count := sum(not each.is_row for each in call.arguments):
            width, span = self._by_position.setdefault(call.function.name, (count, call.span))
            if count != width:
                message = (
                    f"{call.function.name} has {counted(count, 'argument')} here, but {width} at {span.place}"
                )
                self.errors.append(
                    WhirlError(message, call.span, "list every column, or name those that you need")
                )


def _pieces(source: Source) -> Iterator[Source]:
    """The stretches between periods that end a line, each at its own line numbers."""
    ends = [found.end() for found in _LAST_PERIOD.finditer(source.text) if found[1]]
    for start, end in pairwise([0, *ends, len(source.text)]):
        yield replace(source, text="\n" * source.text.count("\n", 0, start) + source.text[start:end])


def _with_rest(rule: nodes.Rule) -> list[nodes.Call]:
    return [node for node in rule.body if isinstance(node, nodes.Call) and node.rest]


def _is_constant(expression: Expression) -> bool:
    return not has_aggregate(expression) and all(isinstance(leaf, Literal) for leaf in leaves(expression))
