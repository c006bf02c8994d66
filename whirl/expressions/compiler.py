"""Turns a clause's expressions into terms over its relations, checking their kinds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Mask
from whirl.columns.column import Column, RecordColumn, column_of
from whirl.columns.relation import Relation
from whirl.errors import WhirlError
from whirl.expressions.arithmetic import as_score
from whirl.expressions.bands import Band, band_of
from whirl.expressions.calls import choose, truth_of, value_of
from whirl.expressions.comparisons import (
    Containment,
    JoinCondition,
    KeyTable,
    compare,
    compare_codes,
    shared_codes,
    shared_ranks,
)
from whirl.expressions.readings import (
    Operand,
    as_durations,
    as_texts,
    is_all_missing,
    spells_numbers,
)
from whirl.expressions.terms import PerBatch, Term, Whole, lift
from whirl.logical.functions import COMPARISONS
from whirl.logical.plan import (
    FACTOR,
    NO_TABLE,
    RECORD,
    ROW,
    Absence,
    Apply,
    Cell,
    Expression,
    Literal,
    ScoreOf,
    SimilarityLiteral,
)
from whirl.support import runtime


@dataclass(frozen=True)
class Condition:
    holds: Term[Mask]
    pairing: JoinCondition | None = None
    factor: Term[Column] | None = None
    band: Band | None = None
    containment: Containment | None = None

    @cached_property
    def orders(self) -> list[JoinCondition]:
        """The order tests that it is, or that its band implies."""
        return [self.pairing] if self.pairing else self.band.orders() if self.band else []


def stays_text(expression: Expression) -> bool:
    return isinstance(expression, Apply) and expression.function == "text"


def column_in(relation: Relation, column: int) -> Column:
    return relation.row_numbers if column == ROW else relation.columns[column]


class Compiler:
    """`scores[a]` has the score of each row of atom a's relation. `known` holds the terms made so far."""

    def __init__(
        self,
        relations: Sequence[Relation],
        scores: Sequence[Floats],
        similarities: Sequence[SimilarityLiteral],
    ) -> None:
        self._relations, self._scores, self._similarities = relations, scores, similarities
        self.known: dict[Expression, Term[Column]] = {}

    def over(self, relations: Sequence[Relation], scores: Sequence[Floats]) -> "Compiler":
        """For other relations. It keeps the terms that read only those that are still the same."""
        same = {atom for atom, relation in enumerate(relations) if relation is self._relations[atom]}
        compiler = Compiler(relations, scores, self._similarities)
        compiler.known = {node: term for node, term in self.known.items() if term.atoms <= same}
        return compiler

    def value(self, expression: Expression) -> Term[Column]:
        if expression not in self.known:
            runtime.current().check_time()
            try:
                self.known[expression] = self._value(expression)
            except WhirlError as error:
                raise error.at(expression.span) from None
        return self.known[expression]

    def _value(self, expression: Expression) -> Term[Column]:
        match expression:
            case Cell(atom=atom, column=column):
                return Whole(column_in(self._relations[atom], column), atom)
            case Literal(value=value):
                return Whole(column_of([value]))
            case ScoreOf(kind="atom", index=atom):
                return Whole(Column(arrow.from_numpy(self._scores[atom])), atom)
            case ScoreOf(index=index):
                atoms, named = self._similarities[index].atoms, frozenset([index])
                return PerBatch(
                    lambda batch: Column(arrow.from_numpy(batch.similarities[index])), atoms, named
                )
        name, operands = expression.function, expression.operands
        if name == FACTOR:
            return lift(as_score, [self.operand(operands[0]).numbers("a missing score fails")])
        if name == RECORD:
            return lift(lambda *parts: Column(RecordColumn((), parts).array), map(self.value, operands[1::2]))
        if name == "if":
            return choose(self.condition(operands[0]).holds, [*map(self.operand, operands[1:])])
        return value_of(name, [*map(self.operand, operands)])

    def operand(self, expression: Expression) -> Operand:
        return Operand(self.value(expression), expression.span, stays_text(expression))

    def condition(self, expression: Expression) -> Condition:
        assert isinstance(expression, Apply)
        name, operands = expression.function, expression.operands
        if name == FACTOR:
            factor = self.value(expression)
            return Condition(lift(lambda column: column.present, [factor]), factor=factor)
        if name in COMPARISONS:
            return self._comparison(name, *operands)
        if name == "in":
            return self._membership(*operands)
        if name in ("and", "or", "not"):
            parts = [self.condition(operand).holds for operand in operands]
            join = np.logical_and if name == "and" else np.logical_or
            return Condition(lift(lambda *masks: ~masks[0] if name == "not" else reduce(join, masks), parts))
        try:
            holds = truth_of(name, [*map(self.operand, operands)])
        except WhirlError as error:
            raise error.at(expression.span) from None
        if name == "contains" and len(holds.atoms) == 2:
            text, part = (as_texts(self.value(operand)) for operand in operands)
            if isinstance(text, Whole) and isinstance(part, Whole):
                return Condition(holds, containment=Containment(text, part))
        return Condition(holds)

    def _membership(self, value: Expression, *constants: Expression) -> Condition:
        cells = column_of([each.value for each in constants if isinstance(each, Literal)])
        members = Relation("", ("",), (cells,), np.ones(len(cells)))
        try:
            absent = self.absence(Absence(value.span, NO_TABLE, ((0, value),)), members).holds
        except WhirlError:
            # A plain `=` points at the constant that does not fit.
            for constant in constants:
                self._alike("=", value, constant)
            raise
        return Condition(lift(np.logical_not, [absent]))

    def _comparison(self, sign: str, left: Expression, right: Expression) -> Condition:
        one, other = self._alike(sign, left, right)
        if isinstance(one, Whole) and isinstance(other, Whole) and len(one.atoms | other.atoms) == 2:
            codes = (shared_codes if sign in ("=", "!=") else shared_ranks)(one.values, other.values)
            pairing = JoinCondition(sign, Whole(codes[0], one.atom), Whole(codes[1], other.atom))
            return Condition(lift(partial(compare_codes, sign), [pairing.left, pairing.right]), pairing)
        holds = lift(partial(compare, sign), [one, other])
        return Condition(holds, band=band_of(sign, left, right, self.operand))

    def _alike(self, sign: str, *sides: Expression) -> list[Term[Any]]:
        """Both sides as one kind: text gives way to a date or a number beside it."""
        terms = [self.value(side) for side in sides]
        kinds = {term.values.kind for term in terms}
        if any(map(stays_text, sides)):
            return [as_texts(term) for term in terms]
        if len(kinds) > 1 and any(map(is_all_missing, terms)):
            # The type of such a column is an accident: pandas makes it floats.
            return [as_texts(term) for term in terms]
        if sign in ("=", "!="):
            # Two atoms' columns of one type join by their cached codes.
            atoms = {term.atom for term in terms if isinstance(term, Whole)} - {None}
            if len(atoms) == 2 and terms[0].values.type == terms[1].values.type:
                return list(terms)
        elif kinds == {"text"}:
            spelled = [spells_numbers(term, side.span) for term, side in zip(terms, sides, strict=True)]
            numeric = (
                ok or (not t.atoms and t.values.numbers.valid.all())
                for ok, t in zip(spelled, terms, strict=True)
            )
            if any(spelled) and all(numeric):
                kinds = {"number"}
        if kinds == {"duration"}:
            return [as_durations(term) for term in terms]
        if "date" in kinds:
            return [self.operand(side).moments() for side in sides]
        return [
            self.operand(side).numbers() if "number" in kinds else as_texts(self.value(side))
            for side in sides
        ]

    def absence(self, absence: Absence, relation: Relation) -> Condition:
        """No row of the relation has the values."""
        candidates = np.ones(len(relation), np.bool_)
        wanted, held = [], []
        for column, expression in absence.values:
            cell = Cell(expression.span, -1, column)
            self.known[cell] = Whole(column_in(relation, column), -1)
            mine, theirs = self._alike("=", expression, cell)
            if mine.atoms:
                wanted.append(mine)
                held.append(theirs.values)
            else:
                candidates &= compare("=", mine.values, theirs.values)
        rows = np.flatnonzero(candidates)

        def is_absent(*sides: Any) -> Mask:
            count = len(sides[0]) if sides else 1
            codes = [shared_codes(side, cells) for side, cells in zip(sides, held, strict=True)]
            table = KeyTable([theirs[rows] for _, theirs in codes], len(rows))
            absent: Mask = table.sizes()[table.look_up([mine for mine, _ in codes], count)] == 0
            return absent

        return Condition(lift(is_absent, wanted, copies_text=False))
