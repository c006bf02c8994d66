"""The link of a step that a similarity drives: partners share a term, and an inverted index finds them."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from whirl.columns.arrays import Floats, Ints, group
from whirl.columns.memo import Memo
from whirl.executor.context import Context
from whirl.executor.search.finders import Built, Cells, Finder, Items, LocalFinder, Questions, Spreader
from whirl.executor.search.links import ALL, Advance, Keys
from whirl.executor.spaces import Side
from whirl.expressions.derivations import Derivations
from whirl.planner.plan import Scan, Step
from whirl.similarity.tfidf.postings import Index
from whirl.similarity.tfidf.searcher import Neighbours
from whirl.support import runtime


class TextLink:
    """Only partners with a cosine of at least `least` are found."""

    def __init__(
        self, context: Context, step: Step, items: Derivations, priors: Floats, least: float
    ) -> None:
        assert step.similarity is not None
        atoms = step.source.atoms
        self._step, self._items, self._work = step, items, context.work[step]
        self._priors, self._least = priors, least
        self._asking, self._indexed = context.spaces[step.similarity].towards(atoms)
        self._keys = _ItemKeys(Keys(context, step, items)) if step.keys else None
        self._order = None if step.order is None else context.pairing(step.order).towards(atoms)
        self._second = None if step.companion is None else context.spaces[step.companion]
        is_cosine = context.clause.similarities[step.similarity].weight is None
        self._reach = self._reach_for(max(least, context.clause.cut.least * is_cosine))
        self._memo = self._memo_in(context)
        self._finder = self._choose_finder()
        self.ceiling = self._finder.greatest_prior
        self.is_even = self._second is None and self._finder.least_prior >= self.ceiling

    def _reach_for(self, least: float) -> float:
        """An index for a threshold is much smaller, but serves no lower one. Tenths keep them few."""
        is_pruned = self._step.strategy == "ordered" and self._asking.atom is not None
        return max(math.floor(10 * least + 1e-4) / 10 - 2e-5, 0.0) if is_pruned else 0.0

    def _memo_in(self, context: Context) -> Memo | None:
        """Only the index of a whole relation is kept for later queries."""
        source = self._step.source
        if not isinstance(source, Scan) or source.atom is None or source.checks:
            return None
        return context.distinct[source.atom].memo if self._priors is self._items.scores else None

    def _choose_finder(self) -> Finder:
        spreader: Spreader | None = runtime.current().spreader
        elsewhere = spreader and spreader(self._describe(), self._asking.atom is not None, self._keep)
        return elsewhere or LocalFinder(self._index(), self._marks(), self._second_cells())

    def _describe(self) -> Items:
        assert self._step.strategy is not None
        return Items(
            cells=_cells(self._indexed, self._items),
            priors=self._priors,
            keys=self._keys.of_items if self._keys else None,
            marks=self._marks(),
            second=self._second_cells(),
            strategy=self._step.strategy,
            reach=self._reach,
        )

    @property
    def _memo_key(self) -> tuple[object, ...]:
        indexed, block_bits = self._indexed, runtime.current().tuning.block_bits
        return indexed.texts, id(indexed.places), self._step.strategy, self._reach, block_bits

    def _index(self) -> Index:
        def compute() -> Index:
            runtime.current().report("indexing")
            return self._describe().index()

        def build() -> Index:
            if self._memo is None or self._indexed.name is None:
                return compute()
            # On a shelf, arrays can be part of a key.
            keys, second = self._keys and self._keys.of_items, self._second_cells()
            key = (self._indexed.name, *self._memo_key[2:], keys, second and second.identities)
            return self._memo.shelved(key, compute, self._indexed.texts)

        if self._keys or self._second:
            return self._keep(None, replace(self._describe(), marks=None), build)
        return build() if self._memo is None else self._memo.get(self._memo_key, build)

    def _keep(self, owner: object, items: Items, build: Callable[[], Built]) -> Built:
        """Keys and marks are computed for each query, so no memo key can name them: they are compared."""
        if self._memo is None:
            return build()
        slot: list[tuple[Items, Any]] = self._memo.get(("latest", owner, *self._memo_key), list)
        kept = [built for held, built in slot[:] if held.same_as(items)]
        if not kept:
            slot.clear()
            kept = [build()]
            slot[:] = [(items, kept[0])]
        found: Built = kept[0]
        return found

    def _marks(self) -> Ints | None:
        """A missing mark must fall in every excluded range of `<` and `>`, and in none of `!=`."""
        if self._order is None:
            return None
        values = self._order.right.over(self._items)
        return np.where(values < 0, ALL, values) if ">" in self._order.sign else values

    def _second_cells(self) -> Cells | None:
        if self._second is None:
            return None
        return _cells(self._second.towards(self._step.source.atoms)[1], self._items)

    def neighbours(
        self, batch: Derivations, floors: Floats, k: int, limit: int, advance: Advance
    ) -> Neighbours:
        questions, labels = self._questions(batch, floors), None
        if self._order is None and len(batch) > 1:
            identity = [self._asking.texts.twins[questions.cells.rows], questions.keys]
            alike = group(
                [*identity, questions.second.identities] if questions.second else identity, len(batch)
            )
            if not alike.all_distinct:
                questions, labels = questions.take(alike.firsts), alike.labels
                np.minimum.at(questions.floors, labels, floors)
        work = np.zeros(2, np.int64)
        try:
            found = self._finder.search(questions, k, limit, advance, work)
        finally:
            postings, pairs = work.tolist()
            self._work.postings, self._work.pairs = self._work.postings + postings, self._work.pairs + pairs
        return (
            found
            if labels is None
            else found._replace(starts=found.starts[labels], counts=found.counts[labels])
        )

    def _questions(self, batch: Derivations, floors: Floats) -> Questions:
        keys = lows = highs = np.zeros(len(batch), np.int64)
        if self._keys is not None:
            keys = self._keys.of(batch)
        if self._order is not None:
            sign, marks = self._order.sign, self._order.left.over(batch)
            lows, highs = _excluded(sign, marks)
            keys = keys if sign == "!=" else np.where(marks < 0, -1, keys)
        questions = Questions(_cells(self._asking, batch), keys, floors, lows, highs, self._least)
        if self._second is None:
            return questions
        asking, similarity = self._second.towards(self._step.source.atoms)[0], self._second.similarity
        return replace(
            questions,
            second=_cells(asking, batch),
            second_weight=similarity.weight,
            second_least=similarity.least,
        )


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


def _cells(side: Side, batch: Derivations) -> Cells:
    return Cells(side.texts, side.over(batch))


def _excluded(sign: str, marks: Ints) -> tuple[Ints, Ints]:
    """The range of items' marks that fail `mark sign item`."""
    if sign == "!=":
        return np.maximum(marks, 0), marks
    if "<" in sign:
        return np.full(len(marks), -1), marks - (sign == "<=")
    return marks + (sign == ">="), np.full(len(marks), ALL)
