"""A few rows of a relation, which can be read without the fixed cost of Arrow's calls."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Floats
from whirl.columns.column import Column, Label
from whirl.columns.memo import Memo, lazy
from whirl.columns.relation import Relation

Reader = Callable[[list[int]], list[Any]]


def reader_of(column: Column) -> Reader:
    """What gives some rows' cells, as Python's values. It holds arrays only, so the column may keep it."""
    read, places = _reader_of(column.base.array), column.rows
    return read if places is None else lambda rows: read(places[rows].tolist())


def _reader_of(array: pa.Array) -> Reader:
    if array.type in (pa.int64(), pa.float64()) and not array.null_count:
        number_at = arrow.to_numpy(array).item
        return lambda rows: list(map(number_at, rows))
    if array.type != arrow.TEXT:
        return lambda rows: arrow.to_list(array.take(arrow.from_numpy(np.array(rows, np.int64))))
    data, ends = (part.data for part in arrow.bytes_of(array))
    if not array.null_count:
        return lambda rows: [data[ends[row] : ends[row + 1]].tobytes().decode() for row in rows]
    is_present = arrow.validity(array).item
    return lambda rows: [
        data[ends[row] : ends[row + 1]].tobytes().decode() if is_present(row) else None for row in rows
    ]


class PickedColumn(NamedTuple):
    """A column's place in its relation, and its reader."""

    place: int
    read: Reader


class PickedRows(Relation):
    """The `rows` of some columns of `whole`. A source of None stands for the rows' numbers, from 1."""

    # What gives the tuples of several picks, and where this one's start.
    _together: tuple[Callable[[], list[tuple[Any, ...]]], int] | None = None

    def __init__(
        self,
        names: tuple[str, ...],
        whole: Relation,
        sources: Sequence[PickedColumn | None],
        rows: list[int],
        worths: list[float],
    ) -> None:
        self.name, self.names = "", names
        self._whole, self._sources, self._rows, self._worths = whole, sources, rows, worths

    @staticmethod
    def read_together(picks: Sequence["PickedRows"]) -> None:
        """The first to be read will read all, in a few of Arrow's calls. They have the same columns."""
        whole, sources = picks[0]._whole, picks[0]._sources
        columns = [source and whole.columns[source.place] for source in sources]
        # A date that Python cannot hold must fail only the pick that has it.
        if any(column is not None and column.kind not in ("text", "number") for column in columns):
            return
        lists, worths = [pick._rows for pick in picks], [pick._worths for pick in picks]

        @cache
        def tuples() -> list[tuple[Any, ...]]:
            rows = np.fromiter(chain.from_iterable(lists), np.int64)
            cells = [
                (rows + 1).tolist() if column is None else arrow.to_list(column.take(rows).array)
                for column in columns
            ]
            return list(zip(*cells, chain.from_iterable(worths), strict=True))

        for pick, start in zip(picks, accumulate(map(len, lists), initial=0), strict=False):
            pick._together = tuples, start

    def __len__(self) -> int:
        return len(self._rows)

    def tuples(self) -> Iterator[tuple[Any, ...]]:
        rows = self._rows
        if self._together:
            tuples, start = self._together
            return iter(tuples()[start : start + len(rows)])
        cells = [source.read(rows) if source else [row + 1 for row in rows] for source in self._sources]
        return zip(*cells, self._worths, strict=True)

    @lazy
    def columns(self) -> tuple[Column, ...]:  # type: ignore[override]
        rows = np.array(self._rows, np.int64)
        picked = (
            self._whole.columns[source.place].take(rows) if source else Column(arrow.from_numpy(rows + 1))
            for source in self._sources
        )
        return tuple(
            column.labelled(Label("", name)) for column, name in zip(picked, self.names, strict=True)
        )

    @lazy
    def scores(self) -> Floats:  # type: ignore[override]
        return np.array(self._worths, np.float64)

    @lazy
    def memo(self) -> Memo:  # type: ignore[override]
        return Memo()
