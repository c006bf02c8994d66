"""A few rows of a relation, which can be read without the fixed cost of Arrow's calls."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Floats
from whirl.columns.column import Column, Label
from whirl.columns.memo import Memo, lazy
from whirl.columns.relation import Relation

Reader = Callable[[list[int]], list[Any]]


def reader_of(column: Column) -> Reader:
    """What gives the cells of some rows, as Python's values."""
    array, places = column.base.array, column.rows
    if places is not None:
        read = reader_of(column.base)
        return lambda rows: read(places[rows].tolist())
    if array.type == arrow.TEXT:
        data, ends = (part.data for part in arrow.bytes_of(array))
        return _with_nulls(
            column, lambda rows: [str(data[ends[row] : ends[row + 1]], "utf-8") for row in rows]
        )
    if array.type in (pa.int64(), pa.float64()) and not array.null_count:
        values = arrow.to_numpy(array).item
        return lambda rows: list(map(values, rows))
    return lambda rows: arrow.to_list(column.take(np.array(rows, np.int64)).array)


def _with_nulls(column: Column, read: Reader) -> Reader:
    if not column.array.null_count:
        return read
    present = column.present.item

    def read_present(rows: list[int]) -> list[Any]:
        cells = iter(read([row for row in rows if present(row)]))
        return [next(cells) if present(row) else None for row in rows]

    return read_present


class PickedRows(Relation):
    """The `rows` of some columns, each given with its reader. None stands for the rows' numbers, from 1."""

    def __init__(
        self,
        names: tuple[str, ...],
        sources: Sequence[tuple[Column, Reader] | None],
        rows: list[int],
        worths: list[float],
    ) -> None:
        self.name, self.names = "", names
        self._sources, self._rows, self._worths = sources, rows, worths

    def __len__(self) -> int:
        return len(self._rows)

    def tuples(self) -> Iterator[tuple[Any, ...]]:
        rows = self._rows
        cells = [source[1](rows) if source else [row + 1 for row in rows] for source in self._sources]
        return zip(*cells, self._worths, strict=True)

    @lazy
    def columns(self) -> tuple[Column, ...]:  # type: ignore[override]
        rows = np.array(self._rows, np.int64)
        picked = (
            source[0].take(rows) if source else Column(arrow.from_numpy(rows + 1)) for source in self._sources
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
