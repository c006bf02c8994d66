"""The result of a matching task."""

from collections.abc import Iterable

import pyarrow as pa

from whirl.arrays import Floats
from whirl.result import Result


class Matched(Result):
    """Rows in the input's order. `query` is the text of a program that gives the same matches."""

    query: str

    @classmethod
    def made_by(cls, query: str, table: pa.Table, scores: Floats, notices: Iterable[str] = ()) -> "Matched":
        matched = cls(Result.of(table, scores)._relation, notices)
        matched.query = query
        return matched
