"""Turns a rule into a clause, and refuses one that is unsafe."""

from collections.abc import Collection
from dataclasses import replace
from typing import TypeGuard

from whirl.errors import WhirlError, closest
from whirl.logical.advice import Advice
from whirl.logical.constants import Constants, Given
from whirl.logical.cuts import Variables, bind_cut, bind_group_cut
from whirl.logical.expansion import Named, expand
from whirl.logical.heads import bind_head, column_names
from whirl.logical.plan import (
    ALLOWANCE,
    FACTOR,
    NO_TABLE,
    ROW,
    SPLIT,
    Absence,
    Apply,
    Atom,
    Cell,
    Clause,
    Expression,
    Literal,
    ScoreOf,
    SimilarityLiteral,
    Split,
    Table,
    atoms_read,
)
from whirl.logical.relations import Reading, Schemas, read_literal, relation_literal
from whirl.logical.scope import Scope, applied, require_column
from whirl.logical.similarity import bind_similarity
from whirl.syntax import nodes


def bind_rule(rule: nodes.Rule, schemas: Schemas, constants: Constants, named: Named | None = None) -> Clause:
    return _Binder(expand(rule, named) if named else rule, schemas, constants, named or ()).clause()


def _require_brackets(rule: nodes.Rule) -> None:
    """`∧` binds tighter than `∨`, so a bare `∨` takes in the whole body."""
    match rule.body:
        case [nodes.Operation(operator="or", operands=operands) as body]:
            parts = [
                [part for part in nodes.conjuncts(operand) if relation_literal(part)] for operand in operands
            ]
            if any(parts) and not all(parts):
                hint = "put the alternatives in brackets, as in `R(x) ∧ (x = 1 ∨ x = 2)`"
                raise WhirlError("this `∨` splits the whole body in two", body.span, hint)


class _Binder:
    def __init__(
        self, rule: nodes.Rule, schemas: Schemas, constants: Constants, defined: Collection[str]
    ) -> None:
        self.rule, self.schemas = rule, schemas
        self.readings: list[Reading] = []
        self.negated: list[Reading] = []
        self.similar: list[nodes.Similarity] = []
        self.factors: list[nodes.Call] = []
        self.splits: list[nodes.Call] = []
        self.negated_splits: list[nodes.Call] = []
        self.filters: list[nodes.Expression] = []
        self.atoms: list[Atom] = []
        self.conditions: list[Expression | Absence] = []
        self.variables: list[Variables] = []
        for node in rule.body:
            if _is_factor(node, schemas):
                self.factors.append(node)
            elif (
                (found := relation_literal(node)) and found[0].function.name == SPLIT and SPLIT not in schemas
            ):
                (self.negated_splits if found[1] else self.splits).append(_checked_split(found[0]))
            elif found:
                (self.negated if found[1] else self.readings).append(
                    read_literal(found[0], schemas, constants)
                )
            elif isinstance(node, nodes.Similarity):
                self.similar.append(node)
            elif isinstance(node, nodes.Name) and node.name in schemas:
                raise WhirlError(
                    "a relation needs its arguments", node.span, f"`{node.name}(..)` reads every column"
                )
            else:
                self.filters.append(node)
        self.advice = Advice(rule, [(r.call, [name for _, name in r.ignored]) for r in self.readings])
        self.scope = Scope(constants, self.advice, len(self.readings) + len(self.splits), defined)

    def clause(self) -> Clause:
        rule, scope = self.rule, self.scope
        _require_brackets(rule)
        self._find_clashes()
        self.atoms += [self._atom(index, reading) for index, reading in enumerate(self.readings)]
        for index, reading in enumerate(self.readings):
            self._name_score(reading.call.score, ScoreOf(reading.call.span, "atom", index))
        for index, node in enumerate(self.similar):
            self._name_score(node.score, ScoreOf(node.span, "similarity", index))
        defined = list(iter(self._take_definition, None))
        while self._take_split() or self._take_factor():
            defined += iter(self._take_definition, None)
        similarities = [bind_similarity(node, scope, self.schemas) for node in self.similar]
        self.conditions += [*map(scope.condition, self.filters), *map(self._absence, self.negated)]
        for call in self.negated_splits:
            (table, row), part = self._split_table(call), call.arguments[2].value
            values = [] if nodes.is_ignored(part) else [(1, scope.operand(part))]
            self.conditions.append(Absence(call.span, table, ((0, row), *values)))
        if rule.head is None:
            names = self._in_order_of_appearance()
            outputs = tuple(scope.variables[name] for name in names)
        else:
            names, outputs = column_names(rule.head), bind_head(rule.head, scope)
        return Clause(
            span=rule.span,
            names=names,
            outputs=outputs,
            atoms=tuple(self.atoms) or (Atom(rule.span, NO_TABLE, ()),),
            conditions=tuple(self.conditions),
            similarities=tuple(_tightened(similarities, self.conditions)),
            cut=bind_cut(rule, scope, self.variables, similarities, outputs),
            group_cut=bind_group_cut(rule, scope, outputs),
            notices=tuple(self.advice.notices(scope.variables, defined)),
        )

    def _find_clashes(self) -> None:
        suppliers: dict[str, list[str]] = {}
        for reading in self.readings:
            for _, name in reading.rest:
                suppliers.setdefault(name, []).append(reading.call.function.name)
        self.scope.ambiguous = {name: found for name, found in suppliers.items() if len(found) > 1}

    def _atom(self, index: int, reading: Reading) -> Atom:
        scope, relation, span = self.scope, reading.call.function.name, reading.call.span
        slots = list(reading.listed)
        for column, name in reading.rest:
            if name in scope.ambiguous:
                repeats = sum(other.relation == relation for other in self.variables)
                name = (
                    f"{relation}_{repeats + 1}.{name}"
                    if f"{relation}.{name}" in scope.variables
                    else f"{relation}.{name}"
                )
            slots.append((column, nodes.Name(reading.call.rest or span, name)))
        for column, node in slots:
            cell = Cell(node.span, index, column)
            if isinstance(node, nodes.Name) and node.name not in scope.variables:
                scope.refuse_ambiguous(node)
                scope.variables[node.name] = cell
            else:
                self.conditions.append(applied(node.span, "=", (cell, scope.value(node))))
        self.variables.append(
            Variables(relation, [node.name for _, node in slots if isinstance(node, nodes.Name)])
        )
        return Atom(span, reading.table, tuple(column for column, _ in slots))

    def _take_split(self) -> bool:
        """Bind a `split`, if any is left: an atom of all the parts, joined to the rows that have them."""
        if not self.splits:
            return False
        scope, index = self.scope, len(self.atoms)
        call = min(self.splits, key=lambda call: self._must_wait(call.arguments[0].value))
        self.splits.remove(call)
        (table, row), part = self._split_table(call), call.arguments[2].value
        if atoms_read(row):
            self.conditions.append(applied(call.span, "=", (row, Cell(call.span, index, 0))))
        names = [part.name] if isinstance(part, nodes.Name) and not nodes.is_ignored(part) else []
        cell = Cell(part.span, index, 1)
        if names and names[0] not in (*scope.variables, *scope.ambiguous):
            scope.variables[names[0]] = cell
        elif not nodes.is_ignored(part):
            self.conditions.append(applied(part.span, "=", (cell, scope.value(part))))
        self.atoms.append(Atom(call.span, table, (0,) if nodes.is_ignored(part) else (0, 1)))
        self.variables.append(Variables(names[0] if names else SPLIT, names))
        return True

    def _split_table(self, call: nodes.Call) -> tuple[Table, Expression]:
        """The table of the parts, and the number of the row that is split."""
        written, between, _ = nodes.children(call)
        text = require_column(self.scope.operand(written), written.span, "the text of `split`")
        if not isinstance(between, Given) or not (
            separator := self.scope.constants.text(between, "a separator")
        ):
            raise WhirlError("a separator is a constant text of one character or more", between.span)
        atom = min(atoms_read(text), default=None)
        source = NO_TABLE if atom is None else self.atoms[atom].table
        row = Literal(call.span, 1) if atom is None else Cell(call.span, atom, ROW)
        return Table(source.name, SPLIT, Split(source, text, separator)), row

    def _must_wait(self, node: nodes.Expression) -> bool:
        return any(name.name not in self.scope.variables for name in nodes.names_in(node))

    def _name_score(self, name: nodes.Name | None, score: Expression) -> None:
        if name is None or name.name == "_":
            return
        if name.name in self.scope.variables or name.name in self.scope.ambiguous:
            raise WhirlError(f"`{name.name}` is already bound", name.span, "`as` takes a new variable")
        self.scope.variables[name.name] = score

    def _take_factor(self) -> bool:
        """Bind a `score(e)`, if any is left. One may read another's name, so it waits for that."""
        if not self.factors:
            return False
        node = min(self.factors, key=self._must_wait)
        self.factors.remove(node)
        self.conditions.append(factor := _bind_factor(node, self.scope))
        self._name_score(node.score, factor)
        return True

    def _take_definition(self) -> tuple[nodes.Name, nodes.Operation] | None:
        """Turn the first `z = e` with a new z and a known e from a filter into a definition."""
        known, later = self.scope.variables, [node.score.name for node in self.factors if node.score]
        later += [name.name for call in self.splits for name in nodes.names_in(call.arguments[2].value)]
        taken = (*known, *self.scope.ambiguous, *later, "_")
        for node in self.filters:
            if not (isinstance(node, nodes.Operation) and node.operator == "="):
                continue
            for new, value in (node.operands, node.operands[::-1]):
                if isinstance(new, nodes.Name) and new.name not in taken and not self._must_wait(value):
                    known[new.name] = self.scope.value(value)
                    self.filters.remove(node)
                    return new, node
        return None

    def _absence(self, reading: Reading) -> Absence:
        call = reading.call
        if call.rest or call.score:
            raise WhirlError("a negated relation binds nothing, so it takes no `..` or `as`", call.span)
        for node in nodes.names_in(*(node for _, node in reading.listed)):
            if node.name not in (*self.scope.variables, *self.scope.ambiguous):
                match = closest(node.name, self.scope.variables)
                raise WhirlError(
                    f"the variable `{node.name}` appears only under `not`",
                    node.span,
                    f"did you mean `{match}`?"
                    if match
                    else "bind it in another literal, or write `_` for any value",
                )
        return Absence(
            call.span, reading.table, tuple((c, self.scope.operand(node)) for c, node in reading.listed)
        )

    def _in_order_of_appearance(self) -> tuple[str, ...]:
        supplied = {id(r.call): atom.names for r, atom in zip(self.readings, self.variables, strict=False)}
        # By their place in the text, as a named expression may use its arguments in another order.
        names: list[tuple[int, str]] = []
        for node in self.rule.body:
            names += [(node.span.start, name) for name in supplied.get(id(node), ())]
            written = [] if id(node) in supplied else nodes.names_in(node)
            if isinstance(node, nodes.Call | nodes.Similarity) and node.score:
                written.append(node.score)
            names += [(name.span.start, name.name) for name in written]
        ordered = dict.fromkeys(name for _, name in sorted(names, key=lambda pair: pair[0]))
        return tuple(name for name in ordered if name in self.scope.variables)


def _tightened(
    similarities: list[SimilarityLiteral], conditions: list[Expression | Absence]
) -> list[SimilarityLiteral]:
    """`x ~ y as s ∧ s > 0.8` searches as fast as a threshold does. The condition still decides."""
    for condition in conditions:
        if not (isinstance(condition, Apply) and condition.function in (">", ">=")):
            continue
        match condition.operands:
            case (
                ScoreOf(kind="similarity", index=index),
                Literal(value=int() | float() as bound)
                | Apply(
                    function="-", operands=(Literal(value=int() | float() as bound), Literal(value=1e-6))
                ),
            ):
                threshold = max(similarities[index].threshold, min(max(bound, 0), 1) - ALLOWANCE)
                similarities[index] = replace(similarities[index], threshold=threshold)
    return similarities


def _checked_split(call: nodes.Call) -> nodes.Call:
    parts = nodes.children(call)
    if not call.is_plain or len(parts) != 3 or not isinstance(parts[2], nodes.Name | Given):
        hint = 'write `split(text, ";", part)`; or define the relation `split`, if one was meant'
        raise WhirlError("`split` takes a text, a separator and a variable", call.span, hint)
    return call


def _is_factor(node: nodes.Expression, schemas: Schemas) -> TypeGuard[nodes.Call]:
    """A relation of that name comes first, as it did before the word had a meaning."""
    return isinstance(node, nodes.Call) and node.function.name == FACTOR and FACTOR not in schemas


def _bind_factor(node: nodes.Call, scope: Scope) -> Apply:
    if len(node.arguments) != 1 or node.rest or node.arguments[0].label:
        hint = "write `score(1 / (1 + days))`, say; or define the relation `score`, if one was meant"
        raise WhirlError("`score` takes one value, from 0 to 1", node.span, hint)
    return applied(node.span, FACTOR, [scope.operand(node.arguments[0].value)])
