"""The rows that a recursive view has so far."""

import numpy as np

from whirl.columns.arrays import Ints, Mask, best_first, sort_order
from whirl.columns.relation import Relation
from whirl.executor.domains import Domain, OpenDomain, ScoredRows
from whirl.executor.row_sets import Added, row_set_for
from whirl.logical.views import View


class Growing:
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
