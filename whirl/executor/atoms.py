"""The rows that a relation literal offers."""

from dataclasses import dataclass

import numpy as np

from whirl.columns.arrays import Floats, Ints, group
from whirl.columns.memo import COLUMNS, Memo
from whirl.columns.relation import Relation
from whirl.executor.noisy_or import best_of, noisy_or
from whirl.expressions.compiler import column_in
from whirl.expressions.derivations import Derivations
from whirl.logical.plan import ROW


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
        return Derivations(self.scores if self.copies is None else self.scores[self.rows], {atom: self.rows})


def distinct_rows(relation: Relation, columns: tuple[int, ...], takes_best: bool) -> DistinctRows:
    """Equal rows combine by noisy-or, or, inside a recursion, as the best of them."""

    def whole() -> DistinctRows:
        memo = relation.memo.within("every row")
        return DistinctRows(np.arange(len(relation)), relation.scores, None, None, memo)

    def collapse() -> tuple[Ints, Floats, Ints, Ints] | None:
        cells = [column_in(relation, column) for column in sorted(columns)]
        if any(column.is_key for column in cells):
            return None
        groups = group([column.codes for column in cells], len(relation))
        if groups.all_distinct:
            return None
        scores = best_of(groups, relation.scores) if takes_best else noisy_or(groups, relation.scores).scores
        copies = np.bincount(groups.labels)
        return groups.firsts, scores[groups.labels], copies[groups.labels], groups.labels

    def find() -> DistinctRows:
        if ROW in columns or (collapsed := relation.memo.stored(COLUMNS, key, collapse)) is None:
            return relation.memo.get("every row", whole)
        return DistinctRows(*collapsed, relation.memo.within(key))

    key = (frozenset(columns), takes_best)
    return relation.memo.get(key, find)
