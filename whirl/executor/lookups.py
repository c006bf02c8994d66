"""Answers a lookup with no plan: its finder is kept with the column, even when rows are appended."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import group
from whirl.columns.column import Column
from whirl.columns.picked import PickedColumn, PickedRows, reader_of
from whirl.columns.relation import Relation
from whirl.executor.clauses import ClauseRun, default_notice
from whirl.logical.plan import ROW
from whirl.logical.prepared import LookupQuery
from whirl.similarity.protocols import Findable, Finder, Found, Items, TopK
from whirl.support import runtime

# A lookup that wants more hits than this is left to the ordinary search, if it turns out to have them.
_MOST_HITS = 2048
_MOST_APPENDED = 2**13
# A result that is kept keeps the rows of this many alive.
_READ_TOGETHER = 256


@dataclass(eq=False)
class KeptFinder:
    """What a column keeps for lookups. `indexed` rows are in the finder's index, and the rest were appended.

    It holds no column: such a cycle would keep a replaced relation in memory until the collector ran.
    """

    finder: Finder
    indexed: int
    sources: dict[tuple[int, ...], list[PickedColumn | None]] = field(default_factory=dict)

    def grown(self, relation: Relation, column: Column, start: int) -> "KeptFinder | None":
        """For the relation with the rows from `start` on appended."""
        if len(column) - self.indexed > _MOST_APPENDED or (relation.scores[start:] < 1).any():
            return None
        finder = self.finder.grown(column.array[start:].to_pylist())
        return KeptFinder(finder, self.indexed) if finder else None


class IndexLookup(NamedTuple):
    lookup: LookupQuery
    relation: Relation
    kept: KeptFinder

    def rows(self, text: str) -> PickedRows | None:
        return self._picked(self.kept.finder.find(text, _wish_of(self.lookup)))

    def rows_of_all(self, texts: Sequence[str]) -> list[PickedRows | None]:
        picks = list(map(self._picked, self.kept.finder.find_all(texts, _wish_of(self.lookup))))
        found = [pick for pick in picks if pick is not None]
        for part in runtime.slices(len(found), _READ_TOGETHER):
            PickedRows.read_together(found[part])
        return picks

    def _picked(self, found: Found | None) -> PickedRows | None:
        lookup, relation, kept = self
        count = lookup.clause.cut.count
        if found is None or (len(found.rows) >= _MOST_HITS and (count is None or count > _MOST_HITS)):
            return None
        if (sources := kept.sources.get(lookup.outputs)) is None:
            sources = kept.sources[lookup.outputs] = [
                None if place == ROW else PickedColumn(place, reader_of(relation.columns[place]))
                for place in lookup.outputs
            ]
        if kept.indexed < len(relation):
            rows, worths = self._distinct(found)
            found = Found(rows[:count], worths[:count])
        return PickedRows(lookup.clause.names, relation, sources, *found)

    def _distinct(self, found: Found) -> Found:
        """An appended row may repeat an earlier one. It then ties with that, and follows it."""
        ties = zip(found.rows[1:], found.worths[1:], found.worths, strict=False)
        if ROW in self.lookup.distinct or not any(
            row >= self.kept.indexed and own == last for row, own, last in ties
        ):
            return found
        rows = np.array(found.rows)
        codes = [
            Column(self.relation.columns[place].take(rows).array).codes for place in self.lookup.distinct
        ]
        firsts = group(codes, len(rows)).firsts
        return Found(rows[firsts].tolist(), np.array(found.worths)[firsts].tolist())


def _wish_of(lookup: LookupQuery) -> TopK:
    clause = lookup.clause
    return TopK(
        min(clause.cut.count or _MOST_HITS, _MOST_HITS),
        clause.similarities[0].threshold,
        clause.cut.threshold,
    )


def notices_of(lookup: LookupQuery, rows: Relation) -> Sequence[str]:
    clause = lookup.clause
    is_cut = clause.cut.is_default and len(rows) == clause.cut.count
    return [*clause.notices, default_notice(clause)] if is_cut else clause.notices


def index_lookup_for(lookup: LookupQuery, relation: Relation) -> IndexLookup | None:
    kept = relation.columns[lookup.column].memo.kept_on_append.get(lookup.key)
    return None if kept is None else IndexLookup(lookup, relation, kept)


def keep_finder(lookup: LookupQuery, run: ClauseRun) -> None:
    """After an ordinary search, whose index it shares."""
    context, [step] = run.context, run.plan.steps
    [scorer], [relation], rows = context.scorers, context.relations, context.scanned[0]
    index_lookup = index_lookup_for(lookup, relation)
    if (index_lookup is None or index_lookup.kept.indexed < len(relation)) and isinstance(
        scorer.space, Findable
    ):
        side, memo = scorer.side_in(step.source.atoms), context.distinct[0].memo
        finder = scorer.space.finder(
            Items(side, rows.rows[0], rows.scores, strategy=step.strategy, memo=memo)
        )
        relation.columns[lookup.column].memo.keep_on_append(lookup.key, KeptFinder(finder, len(relation)))
