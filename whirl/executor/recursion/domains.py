"""Numbers the cells that recursive views can hold, so that rows can be tuples of integers."""

from collections.abc import Mapping, Sequence

import numpy as np

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, gathered, group
from whirl.columns.column import Column, cast, column_of, concatenate
from whirl.executor.context import Tables
from whirl.expressions.comparisons import shared_codes
from whirl.expressions.compiler import column_in
from whirl.logical.plan import Cell, Clause, Literal
from whirl.logical.views import View

Place = tuple[str, int]  # a view and one of its columns
ScoredRows = tuple[Sequence[Column], Floats]


class Domain:
    """All the cells that a recursive view's column can hold. A value is the first cell equal to it."""

    def __init__(self, sources: Sequence[Column]) -> None:
        bases = {source.base for source in sources}
        self.cells = bases.pop() if len(bases) == 1 else concatenate(sources or [column_of([])])
        self.converts = any(source.type != self.cells.type and source.present.any() for source in sources)
        self._translations: dict[Column, tuple[Ints, Ints]] = {}

    @property
    def extent(self) -> range | None:
        """Where its values lie."""
        return range(len(self.cells))

    def values_of(self, column: Column) -> Ints:
        base = column.base
        if base.type != self.cells.type and not column.present.any():
            # It had no say in the type, so its base's other cells may not fit that.
            return np.flatnonzero(~self.cells.present)[:1].repeat(len(column))
        if base not in self._translations:
            own = base if base.type == self.cells.type else Column(cast(base, self.cells.type))
            codes, known = shared_codes(own, self.cells)
            # Where the cells are translated, one that the base lacks must not pass for a missing one.
            rows = np.flatnonzero((known >= 0) | ~self.cells.present)
            # The last entry is for a missing cell. Other cells that no row has may get any value.
            firsts = np.full(max(codes.max(initial=0), known.max(initial=0)) + 2, len(known))
            np.minimum.at(firsts, known if len(rows) == len(known) else known[rows], rows)
            self._translations[base] = codes, firsts
        codes, firsts = self._translations[base]
        return gathered(firsts, codes if column.rows is None else gathered(codes, column.rows))


class OpenDomain(Domain):
    """The cells of a column that a recursive rule computes. They are added as they come.

    A cell of another type widens the type of all, as in any view, and each keeps its value.
    """

    def __init__(self) -> None:
        super().__init__(())

    @property
    def extent(self) -> None:
        return None

    def values_of(self, column: Column) -> Ints:
        if not len(column):
            return np.empty(0, np.int64)
        if column.base is self.cells:
            return column.in_base(np.arange(len(column)))
        # Its base may be far longer, and hold cells that no row has.
        own, known = Column(column.array), len(self.cells)
        groups = group([own.codes], len(own))
        both = concatenate([self.cells, own.take(groups.firsts)])
        places = arrow.places_in(both.hashable[known:], both.hashable[:known])
        new = np.flatnonzero(places < 0)
        places[new] = known + np.arange(len(new))
        if len(new) or both.type != self.cells.type:
            self.cells = Column(both.take(np.concatenate([np.arange(known), known + new])).array)
        return places[groups.labels]


def domains_of(
    views: Mapping[str, View],
    seeds: Mapping[str, Sequence[ScoredRows]],
    recursive: Sequence[tuple[str, Clause]],
    tables: Tables,
) -> dict[Place, Domain]:
    sources, computed = _sources(views, seeds, recursive, tables), computed_places(recursive)
    domains: dict[Place, Domain] = {place: OpenDomain() for place in computed}
    closed = [place for place in sources if place not in computed]
    for place in sorted(closed, key=lambda place: len(sources[place])):
        # A cell may arrive through a narrower domain that changed its type, as from a date to a time.
        converted = [
            domain.cells
            for other, domain in domains.items()
            if domain.converts and sources[other].keys() < sources[place].keys()
        ]
        domains[place] = Domain([*sources[place], *converted])
    return domains


def computed_places(recursive: Sequence[tuple[str, Clause]]) -> set[Place]:
    """The columns that a recursive rule computes, and those that copy them."""
    outputs = [
        ((name, at), clause, output) for name, clause in recursive for at, output in enumerate(clause.outputs)
    ]
    computed = {place for place, _, output in outputs if not isinstance(output, Cell | Literal)}
    while (
        copies := {
            place
            for place, clause, output in outputs
            if isinstance(output, Cell) and (clause.atoms[output.atom].table.name, output.column) in computed
        }
        - computed
    ):
        computed |= copies
    return computed


def _sources(
    views: Mapping[str, View],
    seeds: Mapping[str, Sequence[ScoredRows]],
    recursive: Sequence[tuple[str, Clause]],
    tables: Tables,
) -> dict[Place, dict[Column, None]]:
    """The columns that can be copied to each place, in the order in which they can reach it."""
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
