"""Answers a lookup with no plan: its finder is kept with the column, even when rows are appended."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from whirl.columns.arrays import group
from whirl.columns.column import Column
from whirl.columns.picked import PickedRows, Reader, reader_of
from whirl.columns.relation import Relation
from whirl.executor.clauses import ClauseRun, _default_notice
from whirl.logical.lookups import Lookup
from whirl.logical.plan import ROW
from whirl.similarity.finding import Findable, Finder, Found, Wish
from whirl.similarity.requests import Items

# A lookup that wants more hits than this is left to the ordinary search, if it turns out to have them.
_MOST_HITS = 2048
_MOST_APPENDED = 2**13


@dataclass(eq=False)
class Seeker:
    """`indexed` rows are in the finder's index, and those after them were appended."""

    finder: Finder
    columns: tuple[Column, ...]
    indexed: int
    _sources: dict[tuple[int, ...], list[tuple[Column, Reader] | None]] = field(default_factory=dict)

    def rows(self, lookup: Lookup, text: str) -> PickedRows | None:
        return self._picked(lookup, self.finder.find(text, _wish_of(lookup)))

    def rows_of_all(self, lookup: Lookup, texts: Sequence[str]) -> list[PickedRows | None]:
        return [self._picked(lookup, found) for found in self.finder.find_all(texts, _wish_of(lookup))]

    def grown(self, relation: Relation, column: Column, start: int) -> "Seeker | None":
        """For the relation with the rows from `start` on appended."""
        if len(column) - self.indexed > _MOST_APPENDED or (relation.scores[start:] < 1).any():
            return None
        finder = self.finder.grown(column.array[start:].to_pylist())
        return Seeker(finder, relation.columns, self.indexed) if finder else None

    def _picked(self, lookup: Lookup, found: Found | None) -> PickedRows | None:
        count = lookup.clause.cut.count
        if found is None or (len(found.rows) >= _MOST_HITS and (count is None or count > _MOST_HITS)):
            return None
        if (sources := self._sources.get(lookup.outputs)) is None:
            columns = (None if place == ROW else self.columns[place] for place in lookup.outputs)
            sources = [None if column is None else (column, reader_of(column)) for column in columns]
            self._sources[lookup.outputs] = sources
        if found.rows and max(found.rows) >= self.indexed:
            rows, worths = self._distinct(lookup, found)
            found = Found(rows[:count], worths[:count])
        return PickedRows(lookup.clause.names, sources, *found)

    def _distinct(self, lookup: Lookup, found: Found) -> Found:
        """An appended row may repeat an earlier one. It then ties with that, and follows it."""
        if ROW in lookup.distinct or len(set(found.worths)) == len(found.worths):
            return found
        rows = np.array(found.rows)
        codes = [Column(self.columns[place].take(rows).array).codes for place in lookup.distinct]
        firsts = group(codes, len(rows)).firsts
        return Found(rows[firsts].tolist(), np.array(found.worths)[firsts].tolist())


def _wish_of(lookup: Lookup) -> Wish:
    clause = lookup.clause
    return Wish(
        min(clause.cut.count or _MOST_HITS, _MOST_HITS),
        clause.similarities[0].threshold,
        clause.cut.threshold,
    )


def notices_of(lookup: Lookup, rows: Relation) -> Sequence[str]:
    clause = lookup.clause
    is_cut = clause.cut.is_default and len(rows) == clause.cut.count
    return [*clause.notices, _default_notice(clause)] if is_cut else clause.notices


def seeker_for(lookup: Lookup, relation: Relation) -> Seeker | None:
    seeker: Seeker | None = relation.columns[lookup.column].memo.heirlooms.get(lookup.key)
    return seeker


def keep_seeker(lookup: Lookup, run: ClauseRun) -> None:
    """After an ordinary search, whose index it shares."""
    context, [step] = run.context, run.plan.steps
    [scorer], [relation], rows = context.scorers, context.relations, context.scanned[0]
    kept = seeker_for(lookup, relation)
    if (kept is None or kept.indexed < len(relation)) and isinstance(scorer.space, Findable):
        side, memo = scorer.side_in(step.source.atoms), context.distinct[0].memo
        finder = scorer.space.finder(
            Items(side, rows.rows[0], rows.scores, strategy=step.strategy, memo=memo)
        )
        relation.columns[lookup.column].memo.bequeath(
            lookup.key, Seeker(finder, relation.columns, len(relation))
        )
