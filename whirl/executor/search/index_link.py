"""The link of a step that a similarity drives: its measure's index finds the partners."""

import numpy as np

from whirl.columns.arrays import Floats, Ints, group
from whirl.columns.memo import Memo
from whirl.executor.context import Context
from whirl.executor.scorers import Scorer
from whirl.executor.search.links import ALL, Keys
from whirl.expressions.derivations import Derivations
from whirl.planner.plan import Scan, Step
from whirl.similarity.protocols import Backend, Side, opposite
from whirl.similarity.requests import Advance, Hits, Items, Request, Second
from whirl.support import runtime


class IndexLink:
    """It ranks by the measure's own score. So a literal with a `weight` keeps its threshold to itself."""

    def __init__(self, context: Context, step: Step, items: Derivations, priors: Floats) -> None:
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

    def _carried(self, scorer: Scorer, items: Derivations) -> Second:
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

    def _probing_side(self, scorer: Scorer) -> Side:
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


def _memo_of(context: Context, step: Step) -> Memo | None:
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
