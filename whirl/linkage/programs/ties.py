"""What `JoinRules` gives under the formula, but faster: ties are searched only where there may be one."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import (
    Floats,
    Groups,
    Ints,
    Mask,
    best_first,
    group,
    offsets_of,
    rank_in_run,
    run_starts,
    sort_order,
)
from whirl.columns.column import Column
from whirl.columns.relation import arrays_of
from whirl.database import Database
from whirl.jobs.programs import answers, positions
from whirl.kernels.relational.graphs import match_with_copies
from whirl.linkage.programs.formula import Formula
from whirl.linkage.programs.join_rules import NEAR, JoinRules
from whirl.linkage.schema.arguments import Pairing
from whirl.logical.plan import ALLOWANCE

_BLANK, _UNKNOWN = -1, -2
Codes = dict[Pairing, Ints]


class RowPairs(NamedTuple):
    """Positions of rows. `factors` has a row for each pair, with the scores of its several columns."""

    left: Ints
    right: Ints
    scores: Floats
    factors: Floats

    def take(self, which: Ints | Mask) -> "RowPairs":
        return RowPairs(self.left[which], self.right[which], self.scores[which], self.factors[which])


class Search:
    """The right table stays in `database`, so one index of it serves each batch of left rows in turn."""

    def __init__(self, formula: Formula, rules: JoinRules, database: Database) -> None:
        self._formula, self._rules, self._database = formula, rules, database
        self._right = formula.schema.right

    def of(self, left: pa.Table) -> RowPairs:
        """In the order of the left rows, and each row's best first."""
        near = self._search(left, [NEAR])
        doubtful = self._doubtful(left, near)
        if not len(doubtful):
            return near.take(sort_order([near.left]))
        same = self._search(left.take(arrow.from_numpy(doubtful)), list(self._rules.tiers)[:-1])
        pairs = _together([near, same._replace(left=doubtful[same.left])])
        pairs = pairs.take(group([pairs.left, pairs.right], len(pairs.left)).firsts)
        ranking = [pairs.left, best_first(pairs.scores), self._tiers(left, pairs), pairs.right]
        pairs = pairs.take(sort_order(ranking))
        return pairs.take(rank_in_run(pairs.left) < self._rules.count)

    def one_to_one(self, left: pa.Table, offered: RowPairs) -> RowPairs:
        """Best first, then by tier and by row, each left row takes a right row that is still free."""
        keys, copies = [best_first(offered.scores), self._tiers(left, offered), offered.left], self.copies
        order = sort_order(keys)
        runs = np.append(np.flatnonzero(run_starts([key[order] for key in keys])), len(order))
        bounds, members = offsets_of(np.bincount(copies.labels)), sort_order([copies.labels])
        edges, partners = np.full(len(left), -1), np.full(len(left), -1)
        sources, sets = offered.left[order], copies.labels[offered.right[order]]
        match_with_copies(runs, sources, sets, members, bounds[:-1].copy(), bounds[1:], edges, partners)
        return offered.take(order[edges[edges >= 0]])._replace(right=partners[edges >= 0])

    @cached_property
    def copies(self) -> Groups:
        """Sets of right rows that no left row tells apart. Each is one candidate, so n take n pairs."""
        keys = [Column(self._right.column(place).texts).codes for place in set(self._formula.columns(1))]
        scores = [] if self._right.stored is None else [self._right.stored.scores.view(np.int64)]
        return group([*keys, *scores], self._right.count)

    def _tiers(self, left: pa.Table, pairs: RowPairs) -> Ints:
        """The place of the first tier that each pair belongs to."""
        codes = self._codes(left)
        places: Ints = np.argmax(
            [self._identical(codes, columns, pairs) for columns in self._rules.tiers.values()], axis=0
        )
        return places

    def _search(self, left: pa.Table, tiers: list[str]) -> RowPairs:
        self._database.load("Left", left)
        program = "\n".join(f"{self._rules.search(tier)}\n?- {self._rules.pair(tier)}." for tier in tiers)
        parts = []
        for rows, (partners, *columns), scores in answers(self._database, program):
            factors = np.array([arrow.to_numpy(column) for column in columns]).reshape(
                len(columns), len(rows)
            )
            parts.append(RowPairs(rows, positions(partners), scores, factors.T))
        return _together(parts)

    def _doubtful(self, left: pa.Table, near: RowPairs) -> Ints:
        """The left rows that have an identical right row, and another partner that could tie with it."""
        stored = self._right.stored
        least = math.prod(1 - (weight or 0) for weight in self._formula.weights.values())
        least *= 1 if stored is None else stored.scores.min(initial=1)
        high = near.take(near.scores >= least - ALLOWANCE)
        is_doubtful = np.zeros(len(left), np.bool_)
        if len(high.left):
            codes = self._codes(left)
            for columns in filter(None, self._rules.tiers.values()):
                rows = np.unique(high.left[~self._identical(codes, columns, high)])
                is_doubtful[rows[self._have_identical(codes, columns, rows)]] = True
        return np.flatnonzero(is_doubtful)

    def _identical(self, codes: Codes, columns: list[Pairing], pairs: RowPairs) -> Mask:
        """Two blanks are identical only as part of a whole row."""
        holds = np.ones(len(pairs.left), np.bool_)
        for column in columns:
            ours = codes[column][pairs.left]
            holds &= (ours == self._texts[column].codes[pairs.right]) & (
                (ours != _BLANK) | (len(columns) > 1)
            )
        return holds

    def _have_identical(self, codes: Codes, columns: list[Pairing], rows: Ints) -> Mask:
        first = columns[0]
        theirs = np.flatnonzero(np.isin(self._texts[first].codes, codes[first][rows]))
        keys = [np.concatenate([self._texts[each].codes[theirs], codes[each][rows]]) for each in columns]
        labels, firsts = group(keys, len(theirs) + len(rows))
        found: Mask = firsts[labels[len(theirs) :]] < len(theirs)
        return found

    @cached_property
    def _texts(self) -> dict[Pairing, Column]:
        return {pairing: Column(self._right.column(pairing.right).texts) for pairing in self._formula.weights}

    def _codes(self, left: pa.Table) -> Codes:
        """For each compared cell, the code of its text in the right table."""
        cells, codes = arrays_of(left), {}
        for pairing, theirs in self._texts.items():
            ours = Column(Column(cells[pairing.left]).texts)
            places = arrow.places_in(ours.distinct, theirs.distinct)
            codes[pairing] = np.append(np.where(places < 0, _UNKNOWN, places), _BLANK)[ours.codes]
        return codes


def _together(parts: list[RowPairs]) -> RowPairs:
    return parts[0] if len(parts) == 1 else RowPairs(*map(np.concatenate, zip(*parts, strict=True)))
