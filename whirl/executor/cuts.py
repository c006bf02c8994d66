"""Gathers a clause's derivations, and keeps those that its cut asks for."""

from collections.abc import Callable
from typing import Any

import numpy as np

from whirl.columns.arrays import Ints, all_ones, best_first, group, rank_in_run, run_starts, sort_order
from whirl.columns.column import Column
from whirl.columns.keys import keys_of
from whirl.executor.context import ClauseContext
from whirl.expressions.aggregates import Aggregation
from whirl.expressions.comparisons import number_ranks, text_ranks
from whirl.expressions.compiler import stays_text
from whirl.expressions.derivations import Derivations
from whirl.expressions.readings import as_ranking, as_texts
from whirl.expressions.terms import Term, Whole
from whirl.logical.plan import Cut, Expression
from whirl.support import runtime
from whirl.support.memory import require_room

Ranker = Callable[[Derivations], Ints]


class Collector:
    """Cuts as it goes, so that memory follows what is kept. `floor` is the least score still of use."""

    def __init__(self, context: ClauseContext, cut: Cut) -> None:
        self._context, self._cut = context, cut
        self._per = [context.compiler.value(key) for key in cut.per]
        self._by = _sort_keys(context.compiler.value, cut)
        self._settled: list[Derivations] = []
        self._open: list[Derivations] = []
        self._held = self._open_rows = self._open_after_cut = 0
        self.keeps_all = cut.count is None
        self.is_global = cut.count is not None and not cut.per and not cut.by
        self.floor = cut.threshold
        self.was_reached = False

    @property
    def grouped_atoms(self) -> frozenset[int] | None:
        """The atoms whose rows decide a derivation's group, if rows alone do."""
        if any(term.similarities for term in self._per):
            return None
        return frozenset[int]().union(*(term.atoms for term in self._per))

    def separates(self, roots: Derivations) -> bool:
        """Whether each of these rows is a group of its own."""
        return group(self._group_keys(roots), len(roots)).all_distinct

    def add(self, batch: Derivations, share_done: float, is_settled: bool = False) -> None:
        """A settled batch holds whole groups that are already cut."""
        batch.tags = {}
        if self.floor > 1 or not all_ones(batch.scores):
            batch = batch.where(batch.scores >= self.floor if self.floor else batch.scores > 0)
        self._held += len(batch)
        if is_settled or self._cut.count is None:
            self._settled.append(batch)
        else:
            self._open.append(batch)
            self._open_rows += len(batch)
            patience = self._cut.count if self.is_global else runtime.current().tuning.batch_rows
            if self._open_rows >= max(patience, 2 * self._open_after_cut):
                self._apply_cut()
        held = self._held - self._open_rows + self._open_after_cut
        require_room(
            held, len(batch.rows) + len(batch.similarities) + 1, share_done, self._context.clause.span
        )

    def finish(self) -> Derivations:
        if self._open_rows > self._open_after_cut:
            self._apply_cut()
        parts, self._settled, self._open = [*self._settled, *self._open], [], []
        return Derivations.concatenate(parts)

    def ranking(self, batch: Derivations) -> list[Ints]:
        """The sort keys that put the best derivation first."""
        by_score = [] if all_ones(batch.scores) else [best_first(batch.scores)]
        return [*(key(batch) for key in self._by), *by_score, *batch.row_order]

    def _group_keys(self, batch: Derivations) -> list[Ints]:
        return [keys_of(term.over(batch)) for term in self._per]

    def _apply_cut(self) -> None:
        batch, count = Derivations.concatenate(self._open), self._cut.count or 0
        with self._context.work["cut"].timed():
            keys = self._group_keys(batch)
            order = sort_order([*keys, *self.ranking(batch)])
            labels = (
                run_starts([key[order] for key in keys]).cumsum() if keys else np.zeros(len(order), np.int64)
            )
            ranks = rank_in_run(labels)
            kept = batch.take(order[ranks < count])
        self.was_reached |= bool((ranks == count - 1).any())
        if self.is_global and len(kept) == count:
            self.floor = float(kept.scores[-1])
        self._held -= len(batch) - len(kept)
        self._open, self._open_rows, self._open_after_cut = [kept], len(kept), len(kept)


def _ranker(term: Term[Column], key: Expression) -> Ranker:
    """Gives each derivation the rank of its value, or -1 if that is missing."""
    ranked: Term[Any] = as_texts(term) if stays_text(key) else as_ranking(term, key.span)
    if not isinstance(ranked.values, Column):
        return lambda batch: number_ranks(ranked.over(batch))
    if isinstance(ranked, Whole):
        return Whole(text_ranks(ranked.values), ranked.atom).over
    return lambda batch: text_ranks(ranked.over(batch))


def sort_key(term: Term[Column], key: Expression, ascends: bool) -> Ranker:
    """Missing values come last in either direction."""
    ranker = _ranker(term, key)

    def directed(batch: Derivations) -> Ints:
        ranks = ranker(batch)
        return np.where(ranks < 0, ranks.max(initial=0) + 1, ranks) if ascends else -ranks

    return directed


def _sort_keys(value: Callable[[Expression], Term[Column]], cut: Cut) -> list[Ranker]:
    return [sort_key(value(key), key, ascends) for key, ascends in zip(cut.by, cut.ascending, strict=True)]


def best_groups(aggregation: Aggregation, cut: Cut) -> Ints:
    """The groups that a cut keeps, best first. Of two that tie, the one that was derived first wins."""
    groups = aggregation.each_group
    order = sort_order([key(groups) for key in _sort_keys(aggregation.value, cut)])
    if cut.count is None:
        return order
    labels = group([aggregation.value(key).over(groups).codes[order] for key in cut.per], len(order)).labels
    together = sort_order([labels])
    return order[np.sort(together[rank_in_run(labels[together]) < cut.count])]
