"""The rows that a recursive view has so far, as integers. A round costs only what it brings."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints, Mask, best_first, sort_order, table_places
from whirl.columns.relation import Relation
from whirl.executor.recursion.domains import Domain, OpenDomain, ScoredRows
from whirl.kernels.relational.tuples import Tuples, absorb, fill_slots
from whirl.logical.views import View
from whirl.support import runtime

_FIRST_ROOM = 16
_PLACES_PER_BATCH_ROW = 16


class Added(NamedTuple):
    """Rows of a view, and where each first stood among the rows that were derived."""

    rows: Ints
    places: Ints


class RowSet:
    """The first `count` rows of the arrays are filled. A row got its score in the round `rounds[row]`."""

    def __init__(self, width: int) -> None:
        self.count = 0
        self.values: Ints = np.empty((_FIRST_ROOM, width), np.int64)
        self.scores: Floats = np.zeros(_FIRST_ROOM)
        self.rounds = np.empty(_FIRST_ROOM, np.int32)

    def absorb(self, columns: Sequence[Ints], scores: Floats, now: int) -> Added:
        """Take in a round's rows; return those that are new or score higher than before."""
        raise NotImplementedError

    def _make_room(self, rows: int) -> None:
        def longer(array: NDArray[Any]) -> NDArray[Any]:
            room = np.zeros((rows, *array.shape[1:]), array.dtype)
            room[: self.count] = array[: self.count]
            return room

        self.values, self.scores, self.rounds = longer(self.values), longer(self.scores), longer(self.rounds)


class HashedRows(RowSet):
    def __init__(self, width: int) -> None:
        super().__init__(width)
        self._known = self._hashed(np.empty(0, np.int32))

    def absorb(self, columns: Sequence[Ints], scores: Floats, now: int) -> Added:
        values, rows, done = np.stack(columns, 1), np.empty(len(scores), np.int64), 0
        while done < len(scores):
            taken, self.count = absorb(
                self._known, self.count, values[done:], scores[done:], now, rows[done:]
            )
            if (done := done + taken) < len(scores):
                self._make_room(2 * self.count)
                self._known = self._hashed(self._known.visits)
                fill_slots(self._known, self.count)
        places = np.flatnonzero(rows >= 0)
        places = places[self.rounds[rows[places]] == now]
        return Added(rows[places], places)

    def _hashed(self, earlier_visits: NDArray[np.int32]) -> Tuples:
        room = len(self.scores)
        visits, slots = (
            np.empty(room, np.int32),
            np.full(2 * room, -1, np.int32 if room < 2**31 else np.int64),
        )
        visits[: self.count] = earlier_visits
        return Tuples(self.values, self.scores, self.rounds, visits, slots)


class TabledRows(RowSet):
    """Each combination of values has a place in a table, which holds its row plus one."""

    def __init__(self, extents: Sequence[range]) -> None:
        super().__init__(len(extents))
        self._extents, self._table = extents, np.zeros(math.prod(map(len, extents)), np.int32)

    def absorb(self, columns: Sequence[Ints], scores: Floats, now: int) -> Added:
        slots = table_places(columns, self._extents)
        rows = self._table[slots].astype(np.int64) - 1
        is_fresh = rows < 0
        if len(better := np.flatnonzero(~is_fresh & (scores > self.scores[rows]))):
            self.rounds[rows[better]] = now
            is_fresh |= self.rounds[rows] == now
        fresh = np.flatnonzero(is_fresh)
        places = fresh[self._firsts(slots[fresh])]
        added = rows[places]
        is_new = added < 0
        added[is_new] = self._append([column[places[is_new]] for column in columns], now)
        self._table[slots[places]] = added + 1
        np.maximum.at(self.scores, self._table[slots[fresh]] - 1, scores[fresh])
        return Added(added, places)

    def _firsts(self, slots: Ints) -> Ints:
        """Where each of the slots first occurs. What they held is lost."""
        turns = np.arange(-len(slots), 0, dtype=np.int32)
        np.minimum.at(self._table, slots, turns)
        return np.flatnonzero(self._table[slots] == turns)

    def _append(self, columns: Sequence[Ints], now: int) -> Ints:
        new = slice(self.count, self.count + len(columns[0]))
        if new.stop > len(self.scores):
            self._make_room(2 * new.stop)
        for place, column in enumerate(columns):
            self.values[new, place] = column
        self.rounds[new], self.count = now, new.stop
        return np.arange(new.start, new.stop)


def row_set_for(extents: Sequence[range | None]) -> RowSet:
    """Each column's values lie in its extent, if it has one. A table is faster, and needs no Numba."""
    known = [extent for extent in extents if extent is not None]
    room = _PLACES_PER_BATCH_ROW * runtime.current().tuning.batch_rows
    fits = len(known) == len(extents) and math.prod(map(len, known)) <= room
    return TabledRows(known) if fits else HashedRows(len(extents))


class GrowingView:
    """A view's rows so far, in order of discovery. `extents` bound its columns' values, where known."""

    def __init__(self, view: View, domains: list[Domain], extents: list[range | None]) -> None:
        # The one row of a view with no columns is kept as a zero.
        self._view, self._domains, self._known = view, domains, row_set_for(extents or [range(1)])

    @property
    def count(self) -> int:
        return self._known.count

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
        values = [
            np.concatenate([domain.values_of(columns[place]) for columns, _ in parts])
            for place, domain in enumerate(self._domains)
        ]
        return self._known.absorb(values or [np.zeros(len(scores), np.int64)], scores, round_number)

    def finish(self) -> tuple[Relation, Ints]:
        """The rows, and the round in which each got its score."""
        order = sort_order([best_first(self._known.scores[: self.count])])
        return self.relation(order), self._known.rounds[order].astype(np.int64)

    def agree_in_copies(self, rows: Ints, others: Ints) -> Mask:
        """Whether two rows differ in computed columns at most."""
        agree = np.ones(len(rows), np.bool_)
        for at, domain in enumerate(self._domains):
            if not isinstance(domain, OpenDomain):
                values = self._known.values[:, at]
                agree &= values[rows] == values[others]
        return agree
