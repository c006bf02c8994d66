"""The rows that a recursive view has so far."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Ints, Mask, best_first, find, group, sort_order
from whirl.columns.relation import Relation
from whirl.executor.domains import Domain, OpenDomain, ScoredRows
from whirl.executor.noisy_or import best_of
from whirl.logical.views import View


class Added(NamedTuple):
    """Rows of a view, and where each first stood among the rows that were derived."""

    rows: Ints
    places: Ints


class Growing:
    """A view's rows so far, in order of discovery. `rounds` tells when each got its present score.

    They are looked up in sorted runs, each at least twice as long as the next, so a round costs
    what it adds, however many rounds there are.
    """

    def __init__(self, view: View, domains: list[Domain]) -> None:
        self._view, self._domains = view, domains
        self._values = np.empty((len(domains), 0), np.int64)
        self._scores, self._rounds = np.empty(0), np.empty(0, np.int64)
        self._runs: list[tuple[NDArray[Any], Ints]] = []
        self._sizes = [domain.capacity for domain in domains]
        self.count = 0

    def relation(self, rows: Ints) -> Relation:
        columns = [
            domain.cells.take(values[rows])
            for domain, values in zip(self._domains, self._values, strict=True)
        ]
        return Relation.of(self._view.name, self._view.names, columns, self._scores[rows])

    def absorb(self, parts: list[ScoredRows], round_number: int) -> Added:
        """Take in derived rows; return those that are new or score higher than before."""
        if not parts:
            return Added(np.empty(0, np.int64), np.empty(0, np.int64))
        scores = np.concatenate([scores for _, scores in parts])
        values = np.empty((len(self._domains), len(scores)), np.int64)
        for place, domain in enumerate(self._domains):
            values[place] = np.concatenate([domain.values_of(columns[place]) for columns, _ in parts])
        groups = group(list(values), len(scores))
        values, scores = values[:, groups.firsts], best_of(groups, scores)
        self._follow_domains()
        keys, rows = _keys(values, self._sizes), np.full(len(scores), -1)
        for known, their_rows in self._runs:
            found = find(known, keys)
            rows[found >= 0] = their_rows[found[found >= 0]]
        new = np.flatnonzero(rows < 0)
        rows[new] = self._append(values[:, new], keys[new])
        is_better = scores > self._scores[rows]
        better: Ints = rows[is_better]
        self._scores[better], self._rounds[better] = scores[is_better], round_number
        return Added(better, groups.firsts[is_better])

    def finish(self) -> tuple[Relation, Ints]:
        order = sort_order([best_first(self._scores[: self.count])])
        return self.relation(order), self._rounds[order]

    def agree_in_copies(self, rows: Ints, others: Ints) -> Mask:
        """Whether two rows differ in computed columns at most."""
        agree = np.ones(len(rows), np.bool_)
        for domain, values in zip(self._domains, self._values, strict=True):
            if not isinstance(domain, OpenDomain):
                agree &= values[rows] == values[others]
        return agree

    def _follow_domains(self) -> None:
        sizes = [domain.capacity for domain in self._domains]
        if sizes != self._sizes and self.count:
            keys = _keys(self._values[:, : self.count], sizes)
            order = np.argsort(keys, kind="stable")
            self._runs = [(keys[order], order)]
        self._sizes = sizes

    def _append(self, values: Ints, keys: NDArray[Any]) -> Ints:
        rows = np.arange(self.count, self.count + len(keys))
        self.count += len(keys)
        if self.count > len(self._scores):
            more = (0, 2 * self.count - len(self._scores))
            self._values = np.pad(self._values, ((0, 0), more))
            self._scores, self._rounds = np.pad(self._scores, more), np.pad(self._rounds, more)
        self._values[:, rows] = values
        run = (keys, rows)
        while self._runs and len(self._runs[-1][0]) < 2 * len(run[0]):
            older = self._runs.pop()
            run = (np.concatenate([older[0], run[0]]), np.concatenate([older[1], run[1]]))
        if len(keys):
            order = np.argsort(run[0], kind="stable")
            self._runs.append((run[0][order], run[1][order]))
        return rows


def _keys(values: Ints, sizes: Sequence[int]) -> NDArray[Any]:
    if not sizes:
        return np.zeros(values.shape[1], np.int64)
    if math.prod(sizes) < 2**63:
        return np.asarray(np.ravel_multi_index(tuple(values), sizes))
    return np.ascontiguousarray(values.T).view(f"S{8 * len(sizes)}").ravel()
