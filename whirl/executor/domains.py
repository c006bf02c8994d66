"""The cells that recursive views can hold. They are found first, so that rows can be tuples of integers."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints
from whirl.columns.column import Column, cast, column_of, concatenate
from whirl.executor.context import Tables
from whirl.expressions.compiler import column_in
from whirl.logical.plan import Cell, Clause, Literal
from whirl.logical.views import View

Place = tuple[str, int]  # a view and one of its columns
ScoredRows = tuple[Sequence[Column], Floats]


class Domain:
    """All the cells that a recursive view's column can hold. A value is the first cell equal to it."""

    def __init__(self, sources: Sequence[Column]) -> None:
        self.cells = concatenate(sources or [column_of([])])
        self.converts = any(source.type != self.cells.type and source.present.any() for source in sources)
        self._translations: dict[Column, Ints] = {}

    def values_of(self, column: Column) -> Ints:
        base = column.base
        if base.type != self.cells.type and not column.present.any():
            # It had no say in the type, so its base's other cells may not fit that.
            return np.flatnonzero(~self.cells.present)[:1].repeat(len(column))
        if base not in self._translations:
            found = pc.index_in(Column(cast(base, self.cells.type)).hashable, self.cells.hashable)
            self._translations[base] = arrow.to_numpy(found).astype(np.int64)
        return self._translations[base] if column.rows is None else self._translations[base][column.rows]


def domains_of(
    views: Mapping[str, View],
    seeds: Mapping[str, Sequence[ScoredRows]],
    recursive: Sequence[tuple[str, Clause]],
    tables: Tables,
) -> dict[Place, Domain]:
    sources = _sources(views, seeds, recursive, tables)
    domains: dict[Place, Domain] = {}
    for place in sorted(sources, key=lambda place: len(sources[place])):
        # A cell may arrive through a narrower domain that changed its type, as from a date to a time.
        converted = [
            domain.cells
            for other, domain in domains.items()
            if domain.converts and sources[other].keys() < sources[place].keys()
        ]
        domains[place] = Domain([*sources[place], *converted])
    return domains


def _sources(
    views: Mapping[str, View],
    seeds: Mapping[str, Sequence[ScoredRows]],
    recursive: Sequence[tuple[str, Clause]],
    tables: Tables,
) -> dict[Place, dict[Column, None]]:
    """A recursive head only copies, so the columns that can reach each place are known, and in what order."""
    sources = {
        (name, at): dict.fromkeys(columns[at] for columns, _ in seeds[name])
        for name, view in views.items()
        for at in range(len(view.names))
    }
    copies: list[tuple[Place, Place]] = []
    for name, clause in recursive:
        for at, output in enumerate(clause.outputs):
            if isinstance(output, Literal):
                sources[name, at][column_of([output.value])] = None
            elif isinstance(output, Cell) and (table := clause.atoms[output.atom].table).name in views:
                copies.append(((name, at), (table.name, output.column)))
            elif isinstance(output, Cell):
                sources[name, at][column_in(tables(table), output.column)] = None
    for _ in copies:
        for target, source in copies:
            sources[target] |= sources[source]
    return sources
