"""Reads single entities of a store, each by binary search."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whirl.columns.arrays import Ints, sort_order
from whirl.linkage.store.snapshot import Layers, Snapshot, numbers_in

Row = dict[str, Any]


class RowReader:
    """Gives a few rows as dicts. Cell by cell, that takes a tenth of the time of Arrow's `take`."""

    def __init__(self, layers: Layers) -> None:
        self._first_recent = len(layers.base)
        self._base, self._recent = (
            dict(zip(part.column_names, part.columns, strict=True)) for part in layers
        )

    def __getitem__(self, row: int) -> Row:
        columns, at = (
            (self._base, row) if row < self._first_recent else (self._recent, row - self._first_recent)
        )
        return {name: column[at].as_py() for name, column in columns.items()}


class _SortedColumn:
    """A column of numbers, which may come in layers."""

    def __init__(self, parts: Sequence[Ints]) -> None:
        numbers = np.concatenate(parts)
        self._order = sort_order([numbers])
        self._numbers = numbers[self._order]

    def rows_with(self, number: int) -> list[int]:
        start, end = self._numbers.searchsorted([number, number + 1])
        return list(self._order[start:end].tolist())


class EntityReader:
    """Making one sorts the store's columns of entity ids."""

    def __init__(self, snapshot: Snapshot) -> None:
        merged, changes = snapshot.layers("Merged"), snapshot.layers("Change")
        self._records, self._of_records = RowReader(snapshot.records), _SortedColumn([snapshot.entities])
        self._merged = RowReader(merged.select(snapshot.settings.columns))
        self._of_merged = _SortedColumn([numbers_in(part, "entity") for part in merged])
        self._changes = RowReader(changes)
        self._of_changes = [
            _SortedColumn([numbers_in(part, name) for part in changes]) for name in ("entity", "other")
        ]
        retired = snapshot.table("Successor")
        self._successors = numbers_in(retired, "successor")
        self._of_successors = _SortedColumn([numbers_in(retired, "entity")])
        self._times = [time.isoformat() for time in snapshot.table("Run")["time"].to_pylist()]

    def current(self, entity: int) -> int | None:
        """The entity, or its successor. It is `NO_ENTITY` if its records are gone, and None if unknown."""
        if self._of_records.rows_with(entity):
            return entity
        return next((int(self._successors[row]) for row in self._of_successors.rows_with(entity)), None)

    def merged(self, entity: int) -> Row:
        """Of a current entity. A recent row hides the base's."""
        return self._merged[self._of_merged.rows_with(entity)[-1]]

    def records(self, entity: int) -> list[Row]:
        return [self._records[row] for row in self._of_records.rows_with(entity)]

    def history(self, entity: int) -> list[Row]:
        """The changes that name it, oldest first, each with the time of its run."""
        rows = sorted({row for column in self._of_changes for row in column.rows_with(entity)})
        changes = (self._changes[row] for row in rows)
        return [change | {"time": self._times[change["run"] - 1]} for change in changes]
