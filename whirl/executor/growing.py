"""The rows that a recursive view has so far."""

from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import Ints, Mask, best_first, sort_order
from whirl.columns.relation import Relation
from whirl.executor.domains import Domain, OpenDomain, ScoredRows
from whirl.kernels.tuples import Tuples, absorb, fill_slots
from whirl.logical.views import View

_FIRST_ROOM = 16


class Added(NamedTuple):
    """Rows of a view, and where each first stood among the rows that were derived."""

    rows: Ints
    places: Ints


class Growing:
    """A view's rows so far, in order of discovery. A round costs what it derives, however many are known."""

    def __init__(self, view: View, domains: list[Domain]) -> None:
        self._view, self._domains = view, domains
        self._known, self.count = _room_for(_FIRST_ROOM, len(domains)), 0

    def relation(self, rows: Ints) -> Relation:
        known = self._known
        columns = [domain.cells.take(known.values[:, at][rows]) for at, domain in enumerate(self._domains)]
        relation = Relation.of(self._view.name, self._view.names, columns, known.scores[rows])
        relation.is_set = True
        return relation

    def absorb(self, parts: list[ScoredRows], round_number: int) -> Added:
        """Take in derived rows; return those that are new or score higher than before."""
        if not parts:
            return Added(np.empty(0, np.int64), np.empty(0, np.int64))
        scores = np.concatenate([scores for _, scores in parts])
        values, rows = np.empty((len(scores), len(self._domains)), np.int64), np.empty(len(scores), np.int64)
        for place, domain in enumerate(self._domains):
            np.concatenate([domain.values_of(columns[place]) for columns, _ in parts], out=values[:, place])
        done = 0
        while done < len(scores):
            taken, self.count = absorb(
                self._known, self.count, values[done:], scores[done:], round_number, rows[done:]
            )
            if (done := done + taken) < len(scores):
                self._grow()
        places = np.flatnonzero(rows >= 0)
        places = places[self._known.rounds[rows[places]] == round_number]
        return Added(rows[places], places)

    def finish(self) -> tuple[Relation, Ints]:
        """The rows, and the round in which each got its score."""
        order = sort_order([best_first(self._known.scores[: self.count])])
        return self.relation(order), self._known.rounds[order].astype(np.int64)

    def agree_in_copies(self, rows: Ints, others: Ints) -> Mask:
        """Whether two rows differ in computed columns at most."""
        agree = np.ones(len(rows), np.bool_)
        for domain, values in zip(self._domains, self._known.values.T, strict=True):
            if not isinstance(domain, OpenDomain):
                agree &= values[rows] == values[others]
        return agree

    def _grow(self) -> None:
        old, self._known = self._known, _room_for(2 * self.count, len(self._domains))
        new, kept = self._known, slice(self.count)
        new.values[kept], new.scores[kept], new.rounds[kept], new.visits[kept] = old[:-1]
        fill_slots(self._known, self.count)


def _room_for(rows: int, width: int) -> Tuples:
    rounds, visits = np.empty(rows, np.int32), np.empty(rows, np.int32)
    slots = np.full(2 * rows, -1, np.int32 if rows < 2**31 else np.int64)
    return Tuples(np.empty((rows, width), np.int64), np.empty(rows), rounds, visits, slots)
