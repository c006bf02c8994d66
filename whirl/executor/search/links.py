"""Finds, for each partial derivation, its best partners among a step's items.

An item is a row of the step's source. It is worth its similarity times its prior: the most that it,
and all that hangs from it, can add to a score. Lists are best first, and equal worths go by item.
"""

from typing import Protocol

import numpy as np

from whirl.columns.arrays import Floats, Ints, best_first, group, offsets_of, ranges, rank_in_run, sort_order
from whirl.columns.memo import Memo
from whirl.executor.context import ClauseContext
from whirl.executor.scorers import BoundSimilarity
from whirl.expressions.comparisons import KeyTable
from whirl.expressions.derivations import Derivations
from whirl.kernels.search.scores import round_scores
from whirl.planner.plan import Scan, Step
from whirl.similarity.protocols import (
    RIGHT,
    Advance,
    Backend,
    BatchTooLarge,
    Hits,
    Items,
    Request,
    Second,
    Side,
    Weight,
    opposite,
)
from whirl.support import runtime

ALL = 2**62
BELOW = 1 - 1e-8  # makes a bound safe against the rounding of scores


class Link(Protocol):
    """`ceiling` is the greatest prior. If `is_even`, there is no other, so scaling a list keeps its order."""

    ceiling: float
    is_even: bool

    def hits(self, batch: Derivations, floors: Floats, k: int, limit: int, advance: Advance) -> Hits:
        """Each derivation's k best items that reach its floor. Over `limit` may raise BatchTooLarge."""


class Keys:
    """The equalities of a step, as one key for each item and for each derivation."""

    def __init__(self, context: ClauseContext, step: Step, items: Derivations) -> None:
        self._pairings = [context.pairing(index).towards(step.source.atoms) for index in step.keys]
        self.table = KeyTable([pairing.right.over(items) for pairing in self._pairings], len(items))

    def of(self, batch: Derivations) -> Ints:
        return self.table.look_up([pairing.left.over(batch) for pairing in self._pairings], len(batch))


class KeyLink:
    """Every item with the right key is a partner."""

    def __init__(self, keys: Keys, priors: Floats) -> None:
        self._keys = keys
        items = np.flatnonzero((keys.table.keys >= 0) & (priors > 0))
        self.ceiling = float(priors[items].max(initial=0))
        self.is_even = bool((priors[items] == self.ceiling).all())
        worths = round_scores(priors[items[:1] if self.is_even else items])
        self._worths, ranks = np.unique(-worths, return_inverse=True)
        # One sorted number for key and worth lets a binary search find where each list ends.
        places = keys.table.keys[items] * (len(self._worths) + 1) + ranks
        order = sort_order([places])
        self._items, self._places = items[order], places[order]
        self._starts = offsets_of(np.bincount(keys.table.keys[items], minlength=keys.table.count + 1))
        self._similarities = np.ones(len(items))

    def hits(self, batch: Derivations, floors: Floats, k: int, limit: int, advance: Advance) -> Hits:
        keys = self._keys.of(batch)
        keys = np.where(keys < 0, self._keys.table.count, keys)
        starts, ends = self._starts[keys], self._starts[keys + 1]
        if floors.any():
            good_enough = np.searchsorted(self._worths, -floors, "right")
            ends = np.searchsorted(self._places, keys * (len(self._worths) + 1) + good_enough)
        return Hits(starts, np.minimum(ends - starts, k), self._items, self._similarities)


class IndexLink:
    """A measure's index finds the partners.

    It ranks by the measure's own score. So a literal with a `weight` keeps its threshold to itself.
    """

    def __init__(self, context: ClauseContext, step: Step, items: Derivations, priors: Floats) -> None:
        assert step.similarity is not None
        atoms, self._work = step.source.atoms, context.work[step]
        self._scorer = scorer = context.scorers[step.similarity]
        self._second = None if step.second is None else context.scorers[step.second]
        self._together = [context.scorers[index] for index in step.together]
        self._atoms, side = atoms, scorer.side_in(atoms)
        self._probing = opposite(side)
        self._keys = _ItemKeys(Keys(context, step, items)) if step.keys else None
        self._order = None if step.order is None else context.pairing(step.order).towards(atoms)
        is_plain = scorer.similarity.weight is None and not step.together
        self._threshold = scorer.similarity.threshold * is_plain
        self._index = scorer.space.index(
            Items(
                side=side,
                rows=scorer.rows(side, items),
                priors=priors,
                keys=self._keys.of_items if self._keys else None,
                marks=self._marks(items),
                threshold=max(self._threshold, context.clause.cut.threshold * is_plain),
                strategy=step.strategy,
                second=self._carried(self._second, items) if self._second else None,
                together=tuple(self._carried(each, items) for each in self._together),
                memo=_memo_of(context, step) if priors is items.scores else None,
            )
        )
        backend: Backend | None = runtime.current().backend
        if backend is not None:
            self._index = backend(self._index, scorer.atoms[self._probing] is not None)
        self.ceiling = self._index.greatest_prior
        self.is_even = not (self._second or self._together) and self._index.least_prior >= self.ceiling

    def _marks(self, items: Derivations) -> Ints | None:
        """A missing mark must fall in every excluded range of `<` and `>`, and in none of `!=`."""
        if self._order is None:
            return None
        values = self._order.right.over(items)
        return np.where(values < 0, ALL, values) if ">" in self._order.sign else values

    def _carried(self, scorer: BoundSimilarity, items: Derivations) -> Second:
        side, similarity = scorer.side_in(self._atoms), scorer.similarity
        return Second(scorer.space, side, scorer.rows(side, items), similarity.weight, similarity.threshold)

    def hits(self, batch: Derivations, floors: Floats, k: int, limit: int, advance: Advance) -> Hits:
        request, labels = self._request(batch, floors, k, limit, advance), None
        if self._order is None and len(batch) > 1:
            alike = group(self._identities(request), len(batch))
            if not alike.all_distinct:
                request, labels = request.take(alike.firsts), alike.labels
                np.minimum.at(request.floors, labels, floors)
        try:
            found = self._index.search(request)
        finally:
            postings, pairs = request.work.tolist()
            self._work.postings, self._work.pairs = self._work.postings + postings, self._work.pairs + pairs
        return (
            found
            if labels is None
            else found._replace(starts=found.starts[labels], counts=found.counts[labels])
        )

    def _identities(self, request: Request) -> list[Ints]:
        """Probes that agree on these have the same hits."""
        identities = [self._scorer.space.identities(self._probing, request.rows), request.keys]
        if self._second is not None and request.second_rows is not None:
            identities.append(
                self._second.space.identities(self._probing_side(self._second), request.second_rows)
            )
        if self._together and request.second_rows is not None:
            for scorer, rows in zip(self._together, request.second_rows.T, strict=True):
                identities.append(scorer.space.identities(self._probing_side(scorer), rows))
        return identities

    def _probing_side(self, scorer: BoundSimilarity) -> Side:
        return opposite(scorer.side_in(self._atoms))

    def _request(self, batch: Derivations, floors: Floats, k: int, limit: int, advance: Advance) -> Request:
        keys = lows = highs = np.zeros(len(batch), np.int64)
        if self._keys is not None:
            keys = self._keys.of(batch)
        if self._order is not None:
            sign, marks = self._order.sign, self._order.left.over(batch)
            lows, highs = _excluded(sign, marks)
            keys = keys if sign == "!=" else np.where(marks < 0, -1, keys)
        rows, second = self._scorer.rows(self._probing, batch), self._second
        second_rows = None if second is None else second.rows(self._probing_side(second), batch)
        if self._together:
            second_rows = np.column_stack(
                [each.rows(self._probing_side(each), batch) for each in self._together]
            )
        return Request(rows, keys, floors, lows, highs, self._threshold, k, limit, second_rows, advance)


def _memo_of(context: ClauseContext, step: Step) -> Memo | None:
    """Only the index of a whole relation is kept for later queries."""
    source = step.source
    if not isinstance(source, Scan) or source.atom is None or source.checks:
        return None
    return context.distinct[source.atom].memo


class _ItemKeys:
    """Keys numbered in the order of the items, so that an index does not depend on the side that asks."""

    def __init__(self, keys: Keys) -> None:
        self._keys, codes = keys, keys.table.keys
        distinct = codes[group([codes], len(codes)).firsts]
        distinct = distinct[distinct >= 0]
        self._numbers = np.full(keys.table.count + 1, -1)
        self._numbers[distinct] = np.arange(len(distinct))
        self.of_items: Ints = self._numbers[codes]

    def of(self, batch: Derivations) -> Ints:
        return self._numbers[self._keys.of(batch)]


def _excluded(sign: str, marks: Ints) -> tuple[Ints, Ints]:
    """The range of items' marks that fail `mark sign item`."""
    if sign == "!=":
        return np.maximum(marks, 0), marks
    if "<" in sign:
        return np.full(len(marks), -1), marks - (sign == "<=")
    return marks + (sign == ">="), np.full(len(marks), ALL)


class WeightedLink:
    """Under `weight=`, items that are unrelated, or are missing, score too. The first few of them will do.

    That holds only among equal priors, so every item is given the highest.
    """

    def __init__(
        self, context: ClauseContext, step: Step, items: Derivations, priors: Floats, weight: Weight
    ) -> None:
        assert step.similarity is not None
        self._scorer, self._weight = context.scorers[step.similarity], weight
        self.ceiling, self.is_even = float(priors.max(initial=0)), True
        self._side = self._scorer.side_in(step.source.atoms)
        self._rows = self._scorer.rows(self._side, items)
        usable, keys = (priors > 0).astype(np.float64), Keys(context, step, items)
        self._similar = IndexLink(context, step, items, usable)
        self._any = KeyLink(keys, usable)
        self._missing = KeyLink(keys, usable * ~self._scorer.space.present(self._side, self._rows))

    def hits(self, batch: Derivations, floors: Floats, k: int, limit: int, advance: Advance) -> Hits:
        scorer, weight, probing = self._scorer, self._weight, opposite(self._side)
        probes = scorer.rows(probing, batch)
        floors = np.maximum(floors / (self.ceiling or 1), scorer.similarity.threshold) * BELOW
        unrelated = np.where(scorer.space.present(probing, probes), weight.unrelated, weight.missing)
        lists = [
            self._similar.hits(batch, weight.invert(floors), k, limit, advance),
            self._any.hits(
                batch, np.where((floors <= unrelated) & (unrelated > 0), 0.0, 2.0), k, limit, None
            ),
            self._missing.hits(batch, np.where(floors <= weight.missing, 0.0, 2.0), k, limit, None),
        ]
        if len(batch) > 1 and sum(found.counts.sum() for found in lists) > 3 * limit:
            raise BatchTooLarge
        owners = np.concatenate([np.arange(len(batch)).repeat(found.counts) for found in lists])
        items = np.concatenate([found.items[ranges(found.starts, found.counts)] for found in lists])
        distinct = group([owners, items], len(items)).firsts
        owners, items = owners[distinct], items[distinct]
        pairs = probes[owners], self._rows[items]
        scores = scorer.scores_of(*(pairs if self._side == RIGHT else pairs[::-1]))
        order = sort_order([owners, best_first(scores), items])
        order = order[(rank_in_run(owners[order]) < k) & (scores[order] > 0)]
        counts = np.bincount(owners[order], minlength=len(batch))
        return Hits(offsets_of(counts)[:-1], counts, items[order], scores[order])
