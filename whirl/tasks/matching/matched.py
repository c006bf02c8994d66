"""The result of a matching task."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pyarrow as pa

from whirl.columns.arrays import Floats
from whirl.columns.relation import Relation, arrays_of
from whirl.explanations.structure import Derivation, Explanation
from whirl.result import Origin, Result
from whirl.similarity.tfidf.options import TermOptions

# The positions of two output columns that were compared. Against "", a column is merely kept on screen.
Sides = tuple[int | str, int | str]


class Matched(Result):
    """Rows in the input's order. `query` is the text of a program that gives the same matches.

    `summary` tells what the learned matcher took each column for, and what it learned of it.
    `reasons` gives the derivations of a row, from its position.
    """

    def __init__(
        self,
        table: pa.Table,
        scores: Floats,
        notices: Iterable[str],
        query: str,
        sides: Sequence[Sides],
        reasons: Callable[[int], list[Derivation]],
        summary: str = "",
    ) -> None:
        relation = Relation.stored("", table.column_names, arrays_of(table), scores)

        def explain(row: int) -> Explanation:
            *cells, score = next(relation.take(np.array([row])).tuples())
            values = dict(zip(relation.names, cells, strict=True))
            return Explanation("", row + 1, values, score or 0.0, "noisy-or", lambda: reasons(row))

        super().__init__(relation, notices, origin=Origin(list, explain))
        self.query, self.summary = query, summary
        self._sides = sides

    @property
    def _compared(self) -> list[tuple[int | str, int | str, TermOptions]]:
        """A narrow screen keeps these columns, and marks their shared words. Mixed terms will do for that."""
        return [(one, other, TermOptions(mixed=True)) for one, other in self._sides]
