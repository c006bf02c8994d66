"""The rows that a relation literal offers, and how the scores of equal rows combine."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import Floats, Groups, Ints, all_ones, counted_up, group
from whirl.columns.keys import is_key, keys_of
from whirl.columns.memo import COLUMNS, Memo
from whirl.columns.relation import Relation
from whirl.expressions.compiler import column_in
from whirl.expressions.derivations import Derivations
from whirl.kernels.search.scores import ALMOST_ONE, round_scores
from whirl.logical.plan import ROW, Apply, Cell, Clause, ScoreOf

_MANY_ROWS = 2**16
_CERTAIN = -math.log(1e-9)


@dataclass(frozen=True, eq=False)
class DistinctRows:
    """Rows that agree on the literal's columns count once, as the first of them.

    `scores` and `copies` are by row of the relation, and `labels` gives each row's place in `rows`.
    The last two are None if no rows agree. `memo` keeps the indexes over these rows.
    """

    rows: Ints
    scores: Floats
    copies: Ints | None
    labels: Ints | None
    memo: Memo

    def derivations(self, atom: int) -> Derivations:
        is_whole = len(self.rows) == len(self.scores)
        return Derivations(self.scores if is_whole else self.scores[self.rows], {atom: self.rows})


def every_row(relation: Relation) -> DistinctRows:
    def whole() -> DistinctRows:
        memo = relation.memo.within("every row")
        return DistinctRows(counted_up(len(relation)), relation.scores, None, None, memo)

    return relation.memo.get("every row", whole)


def distinct_rows(relation: Relation, columns: tuple[int, ...], takes_best: bool) -> DistinctRows:
    """Equal rows combine by noisy-or, or, inside a recursion, as the best of them."""
    if ROW in columns or (relation.is_set and len(columns) == len(relation.columns)):
        return every_row(relation)

    def collapse() -> tuple[Ints, Floats, Ints, Ints] | None:
        cells = [column_in(relation, column) for column in sorted(columns)]
        if any(is_key(column) for column in cells):
            return None
        groups = group([keys_of(column) for column in cells], len(relation))
        if groups.all_distinct:
            return None
        scores = relation.scores
        if (scores != 1).any():
            scores = (best_of(groups, scores) if takes_best else noisy_or(groups, scores).scores)[
                groups.labels
            ]
        return groups.firsts, scores, np.bincount(groups.labels)[groups.labels], groups.labels

    def find() -> DistinctRows:
        if (collapsed := relation.memo.stored(COLUMNS, key, collapse)) is None:
            return every_row(relation)
        return DistinctRows(*collapsed, relation.memo.within(key))

    key = (frozenset(columns), takes_best)
    return relation.memo.get(key, find)


def counted_singly(clause: Clause, relations: Sequence[Relation]) -> int | None:
    """The large atom whose equal rows need not be found, since an aggregate would count them singly anyway.

    Nothing may tell them from one row, and no join may multiply them.
    """
    largest = max(range(len(relations)), key=lambda atom: len(relations[atom]))
    if len(relations[largest]) < _MANY_ROWS or not clause.aggregates or clause.similarities:
        return None
    reads_score = any(isinstance(part, ScoreOf) for part in clause.parts)
    if clause.cut.count is not None or clause.cut.threshold or reads_score or clause.reads_position(largest):
        return None
    equalities = [
        test.operands for test in clause.conditions if isinstance(test, Apply) and test.function == "="
    ]
    links = [pair[::way] for pair in equalities for way in (1, -1)]
    reached = {largest}
    for _ in relations[1:]:
        for known, key in links:
            if isinstance(known, Cell) and isinstance(key, Cell) and known.atom in reached:
                is_new = key.atom not in reached and is_key(column_in(relations[key.atom], key.column))
                reached |= {key.atom} if is_new else set()
    return largest if len(reached) == len(relations) else None


def only_repeated(clause: Clause, relations: Sequence[Relation], atoms: Iterable[int]) -> list[int]:
    """Of these atoms, those whose equal rows would only give the same derivations again."""
    if clause.cut.count is not None or clause.aggregates:
        return []
    return [atom for atom in atoms if all_ones(relations[atom].scores) and not clause.reads_position(atom)]


class Combined(NamedTuple):
    """`evidence` is `-Σ log(1 - s)`. It still ranks the rows whose scores round to 1."""

    scores: Floats
    evidence: Floats


def noisy_or(groups: Groups, scores: Floats) -> Combined:
    count = len(groups.firsts)
    each = -np.log1p(-np.minimum(scores, ALMOST_ONE))
    evidence = np.bincount(groups.labels, each, count).astype(np.float64)
    combined = np.where(evidence >= _CERTAIN, 1.0, round_scores(-np.expm1(-evidence)))
    is_alone = np.bincount(groups.labels, minlength=count) == 1
    return Combined(np.where(is_alone, scores[groups.firsts], combined), round_scores(evidence))


def best_of(groups: Groups, scores: Floats) -> Floats:
    best = np.zeros(len(groups.firsts))
    np.maximum.at(best, groups.labels, scores)
    return best
