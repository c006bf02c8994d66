"""The result of `dedupe` or `join`, and the reasons for its lines."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from whirl.columns.arrays import Floats, Ints
from whirl.columns.relation import Relation, arrays_of
from whirl.database import Database
from whirl.errors import WhirlError, quoted
from whirl.explanations.structure import Branch, Derivation, Explanation, Tree
from whirl.linkage.entities.stable_ids import Changes
from whirl.linkage.review.evaluation import Quality
from whirl.result import Origin, Result
from whirl.similarity.tfidf.options import TermOptions
from whirl.support.memory import within_memory

# The positions of two output columns that were compared. Against "", a column is merely kept on screen.
Sides = tuple[int | str, int | str]
PairReason = Literal[
    "matched",
    "answered no",
    "not equal",
    "unique source",
    "blank",
    "never a candidate",
    "under the threshold",
    "cut by top",
    "partner taken",
    "other groups",
]


@dataclass(frozen=True)
class PairExplanation(Tree):
    """What became of a pair of rows: the first `reason` that stood in its way, which the `message` tells.

    `score` is what the pair has, or would have had, by itself. It was up against `needed`, the threshold or a
    rival's score, and missed that by `gap`. `cells` has the left and right text of each compared column.
    """

    left_id: str
    right_id: str
    reason: PairReason
    message: str
    score: float
    needed: float | None
    gap: float | None
    cells: dict[str, tuple[str | None, str | None]]
    evidence: list[str]

    def _outline(self) -> Branch:
        branches = [Branch(None, f"{self.reason}: {self.message}")]
        for name, texts in self.cells.items():
            one, other = ("a blank" if text is None else quoted(text) for text in texts)
            branches.append(Branch(None, f"{name}: {one} and {other}"))
        branches.append(
            Branch(self.score, "the pair by itself", [Branch(None, line) for line in self.evidence])
        )
        return Branch(None, f"{quoted(self.left_id)} and {quoted(self.right_id)}", branches)


class Matched(Result):
    """Rows in the input's order. `query` is the text of a program that gives the same matches.

    `summary` tells what the learned matcher took each column for, and what it learned of it. `quality` is
    by the `truth`, and `changes` are since the `previous` result. `reasons` gives a row's derivations.
    """

    summary = ""
    quality: Quality | None = None
    changes: Changes | None = None
    _finder: Callable[[object, int, float | None], Result] | None = None
    _explainer: Callable[[object, object], PairExplanation] | None = None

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

        super().__init__(relation, notices, origin=lambda: Origin(list, explain))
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

    @within_memory()
    def why_not(self, left: object, right: object) -> PairExplanation:  # type: ignore[override]
        """Why two rows were not matched. Each is given by its id, as in answers, or by a cell of its own."""
        if self._explainer is None:
            raise WhirlError("a result that was pickled has lost the tables that it came from")
        return self._explainer(left, right)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_reasons": None, "_finder": None, "_explainer": None}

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
        found = query_pair(self._database, self.body, self.left[line], self.right[line])
        if not len(found):
            return [Derivation(self.otherwise, 0.0)]
        clause = re.sub(r"\n +", " ", " ∧ ".join(self.body))
        return [replace(each, clause=clause) for each in found.why(0).derivations]

    @cached_property
    def _database(self) -> Database:
        """Made on demand, so that a result does not hold on to the indexes of its search."""
        return self.loaded()


def query_pair(database: Database, body: Sequence[str], left: int, right: int) -> Result:
    """For the rows at these positions, which the `body` calls `i` and `j`."""
    return database.query(f"?- {' ∧ '.join(body)} ∧ i = {left + 1} ∧ j = {right + 1} top all.")
