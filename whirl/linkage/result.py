"""The result of `dedupe` or `join`, and the reasons for its lines."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from whirl.columns.arrays import Floats, Ints
from whirl.columns.relation import Relation, arrays_of
from whirl.database import Database
from whirl.errors import WhirlError
from whirl.explanations.structure import Derivation, Explanation
from whirl.linkage.entities.stable_ids import Changes
from whirl.linkage.review.evaluation import Quality
from whirl.result import Origin, Result
from whirl.similarity.tfidf.options import TermOptions

# The positions of two output columns that were compared. Against "", a column is merely kept on screen.
Sides = tuple[int | str, int | str]


class Matched(Result):
    """Rows in the input's order. `query` is the text of a program that gives the same matches.

    `summary` tells what the learned matcher took each column for, and what it learned of it. `quality` is
    by the `truth`, and `changes` are since the `previous` result. `reasons` gives a row's derivations.
    """

    summary = ""
    quality: Quality | None = None
    changes: Changes | None = None
    _finder: Callable[[object, int, float | None], Result] | None = None

    def __init__(
        self,
        table: pa.Table,
        scores: Floats,
        notices: Iterable[str],
        query: str,
        sides: Sequence[Sides],
        reasons: Callable[[int], list[Derivation]],
    ) -> None:
        relation = Relation.stored("", table.column_names, arrays_of(table), scores)

        def explain(row: int) -> Explanation:
            *cells, score = next(relation.take(np.array([row])).tuples())
            values = dict(zip(relation.names, cells, strict=True))
            return Explanation("", row + 1, values, score or 0.0, "noisy-or", lambda: reasons(row))

        super().__init__(relation, notices, origin=Origin(list, explain))
        self.query, self._sides, self._reasons = query, sides, reasons

    def lookup(self, record: Mapping[str, object], *, top: int = 1, min: float | None = None) -> Result:
        """The best rows for a new record, by what the matcher has learned. The first call builds an index.

        After `dedupe` they are rows of the table, with their `group`. After `join` they are right rows, and
        the record has the left table's columns. `min` is by default that of the task.
        """
        if self._finder is None:
            raise WhirlError(
                "only the learned matcher can look a record up, and not after pickling",
                hint="pass learn=True",
            )
        return self._finder(record, top, min)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_reasons": None, "_finder": None}

    @property
    def _table(self) -> pa.Table:
        return pa.Table.from_arrays([column.array for column in self._relation.columns], self._relation.names)

    @property
    def _scores(self) -> Floats:
        return self._relation.scores

    @property
    def _compared(self) -> list[tuple[int | str, int | str, TermOptions]]:
        """A narrow screen keeps these columns, and marks their shared words. Mixed terms will do for that."""
        return [(one, other, TermOptions(mixed=True)) for one, other in self._sides]


@dataclass(frozen=True, eq=False)
class Reasons:
    """`body` scores row `i` against row `j`, and line n is about the positions `left[n]` and `right[n]`.

    `otherwise` says why a line has no score, or one of 0; it may also have -1 in `right`.
    """

    loaded: Callable[[], Database]
    body: list[str]
    left: Ints
    right: Ints
    otherwise: str

    def __call__(self, line: int) -> list[Derivation]:
        rows = [f"i = {self.left[line] + 1}", f"j = {self.right[line] + 1}"]
        found = self._database.query(f"?- {' ∧ '.join([*self.body, *rows])} top all.")
        if not len(found):
            return [Derivation(self.otherwise, 0.0)]
        clause = re.sub(r"\n +", " ", " ∧ ".join(self.body))
        return [replace(each, clause=clause) for each in found.why(0).derivations]

    @cached_property
    def _database(self) -> Database:
        """Made on demand, so that a result does not hold on to the indexes of its search."""
        return self.loaded()
