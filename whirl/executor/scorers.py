"""A similarity literal bound to its data: it scores derivations, whatever its measure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from whirl.columns.arrays import Floats, Ints
from whirl.columns.column import Column, ConstantColumn, Label, RecordColumn
from whirl.columns.relation import Relation
from whirl.errors import WhirlError
from whirl.expressions.compiler import Compiler
from whirl.expressions.derivations import Derivations
from whirl.expressions.readings import as_numbers, require_dates
from whirl.logical.plan import (
    RECORD,
    Apply,
    Cell,
    Expression,
    Literal,
    SimilarityLiteral,
    Table,
    atoms_read,
    structure_of,
)
from whirl.similarity.protocols import LEFT, RIGHT, OperandKind, Side, Space, Typed


@dataclass(frozen=True, eq=False)
class BoundSimilarity:
    """`atoms` has the atom that each side reads, or None for a constant."""

    similarity: SimilarityLiteral
    space: Space
    atoms: tuple[int | None, int | None]

    def side_in(self, atoms: frozenset[int]) -> Side:
        """The side that reads one of these atoms."""
        return RIGHT if self.atoms[RIGHT] in atoms else LEFT

    def rows(self, side: Side, batch: Derivations) -> Ints:
        atom = self.atoms[side]
        return np.zeros(len(batch), np.int64) if atom is None else batch.rows[atom]

    def scores(self, batch: Derivations) -> Floats:
        """The literal's score for each derivation: 0 where it fails."""
        return self.scores_of(self.rows(LEFT, batch), self.rows(RIGHT, batch))

    def scores_of(self, left: Ints, right: Ints) -> Floats:
        space, similarity = self.space, self.similarity
        scores = space.score(left, right)
        if similarity.weight is not None:
            scores = similarity.weight.apply(scores, space.present(LEFT, left) & space.present(RIGHT, right))
        if similarity.threshold:
            scores[scores < similarity.threshold] = 0
        return scores


def scorer_of(
    similarity: SimilarityLiteral,
    compiler: Compiler,
    relations: Sequence[Relation],
    tables: Callable[[Table], Relation],
) -> BoundSimilarity:
    def column(operand: Expression) -> Column:
        if isinstance(operand, Literal):
            return ConstantColumn(operand.value)
        if isinstance(operand, Cell):
            return compiler.value(operand).values
        if not (atoms := atoms_read(operand)):
            return ConstantColumn.holding(compiler.value(operand).values)
        relation = relations[min(atoms)]
        label = Label(relation.name, operand.span.in_one_line)
        # KeptFinder with the relation, so that later queries, and both sides of a self-join, share its index.
        return relation.memo.get(("operand", structure_of(operand)), lambda: computed(operand, label))

    def computed(operand: Expression, label: Label) -> Column:
        if not (isinstance(operand, Apply) and operand.function == RECORD):
            return Column(compiler.value(operand).values.array, label=label)
        labels, values = operand.operands[::2], operand.operands[1::2]
        parts = [compiler.value(value).values for value in values]
        names = [
            str(
                getattr(given, "value", None) or (part.label.column if part.label else value.span.in_one_line)
            )
            for given, value, part in zip(labels, values, parts, strict=True)
        ]
        return RecordColumn(names, parts, label)

    # `isinstance` with a protocol would cost a small search a twentieth of its time.
    if hasattr(similarity.measure, "operand_kind"):
        for operand in (similarity.left, similarity.right):
            _require_kind(cast(Typed, similarity.measure).operand_kind, operand, compiler)
    passed = {name: tables(to) if isinstance(to, Table) else column(to) for name, to in similarity.passed}
    try:
        space = similarity.measure.space(column(similarity.left), column(similarity.right), **passed)
    except WhirlError as error:
        raise error.at(similarity.span) from None
    left, right = (min(atoms_read(operand), default=None) for operand in (similarity.left, similarity.right))
    return BoundSimilarity(similarity, space, (left, right))


def _require_kind(kind: OperandKind, operand: Expression, compiler: Compiler) -> None:
    term, span = compiler.value(operand), operand.span
    first = term.values.take(np.flatnonzero(term.values.present)[:1])
    if kind == "date":
        if first.kind == "number" and len(first):
            raise WhirlError("a date is needed, but this is a number", span, "for numbers, give no unit")
        require_dates(term, span)
    elif not first.numbers.valid.all() and first.moments.valid.all():
        raise WhirlError("a number is needed, but this is a date", span, 'give a unit, as in `near="7 days"`')
    else:
        as_numbers(term, span, "`~[edit]` compares as text")
