"""The result of a matching task."""

from collections.abc import Iterable, Sequence

import pyarrow as pa

from whirl.columns.arrays import Floats
from whirl.columns.relation import Relation, arrays_of
from whirl.result import Result
from whirl.similarity.tfidf.options import TermOptions

# The positions of two output columns that were compared. Against "", a column is merely kept on screen.
Sides = tuple[int | str, int | str]


class Matched(Result):
    """Rows in the input's order. `query` is the text of a program that gives the same matches."""

    def __init__(
        self, table: pa.Table, scores: Floats, notices: Iterable[str], query: str, sides: Sequence[Sides]
    ) -> None:
        super().__init__(Relation.stored("", table.column_names, arrays_of(table), scores), notices)
        self.query = query
        self._sides = sides

    @property
    def _compared(self) -> list[tuple[int | str, int | str, TermOptions]]:
        """A narrow screen keeps these columns, and marks their shared words. Mixed terms will do for that."""
        return [(one, other, TermOptions(mixed=True)) for one, other in self._sides]
