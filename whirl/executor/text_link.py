"""The link of a step that a similarity drives: partners share a term, and an inverted index finds them."""

import math

import numpy as np

from whirl import runtime
from whirl.arrays import Floats, Ints, group
from whirl.executor.context import Context
from whirl.executor.links import ALL, Advance, Keys
from whirl.executor.spaces import Side, Space
from whirl.expressions.derivations import Derivations
from whirl.index.build import Index, build_index, sketches_of
from whirl.index.search import NO_COMPANION, NO_MARKS, Neighbours, Searcher, marks_for
from whirl.kernels.companion import Companion
from whirl.kernels.selection import Marks, Probes
from whirl.planner.plan import Scan, Step


class TextLink:
    """Only partners with a cosine of at least `least` are found."""

    def __init__(
        self, context: Context, step: Step, items: Derivations, priors: Floats, least: float
    ) -> None:
        assert step.similarity is not None
        atoms = step.source.atoms
        self._step, self._items, self._work = step, items, context.work[step]
        self._asking, self._indexed = context.spaces[step.similarity].towards(atoms)
        self._keys = Keys(context, step, items) if step.keys else None
        self._order = None if step.order is None else context.pairing(step.order).towards(atoms)
        second = None if step.companion is None else context.spaces[step.companion]
        self._second = None if second is None else second.towards(atoms)
        is_cosine = context.clause.similarities[step.similarity].weight is None
        index = self._index(context, priors, max(least, context.clause.cut.least * is_cosine))
        self.ceiling = index.greatest_prior
        self.is_even = second is None and index.least_prior >= index.greatest_prior
        companion = NO_COMPANION if second is None else self._companion(second, index)
        self._searcher = Searcher(index, self._asking.texts, least, self._marks(index), companion)

    def _index(self, context: Context, priors: Floats, least: float) -> Index:
        """The index of a whole relation is kept for later queries."""
        step, texts, source = self._step, self._indexed.texts, self._step.source
        # An index for a threshold is much smaller, but serves no lower one. Tenths keep their number down.
        is_pruned = step.strategy == "ordered" and self._asking.atom is not None
        reach = max(math.floor(10 * least + 1e-4) / 10 - 2e-5, 0.0) if is_pruned else 0.0

        def build() -> Index:
            assert step.strategy is not None
            runtime.current().report("indexing")
            keys = self._keys.table.keys if self._keys else None
            variants = _identities(self._second[1], self._items) if self._second else None
            rows = self._indexed.over(self._items)
            return build_index(texts, rows, priors, keys, step.strategy, reach, variants)

        is_plain = not (step.keys or self._second) and priors is self._items.scores
        if not (is_plain and isinstance(source, Scan) and source.atom is not None and not source.checks):
            return build()
        key = (texts, id(self._indexed.places), step.strategy, reach, runtime.current().tuning.block_bits)
        return context.distinct[source.atom].memo.get(key, build)

    def _marks(self, index: Index) -> Marks:
        """A missing mark must fall in every excluded range of `<` and `>`, and in none of `!=`."""
        if self._order is None or not len(index.entries.items):
            return NO_MARKS
        values = self._order.right.over(self._items)
        return marks_for(index, np.where(values < 0, ALL, values) if ">" in self._order.sign else values)

    def _companion(self, space: Space, index: Index) -> Companion:
        asking, indexed = space.towards(self._step.source.atoms)
        rows = indexed.over(self._items)[index.entries.items[index.entries.starts[:-1]]]
        weight = space.similarity.weight
        return Companion(
            queries=asking.texts.vectors,
            queries_present=asking.texts.present,
            vectors=indexed.texts.vectors,
            present=indexed.texts.present,
            rows=rows,
            sketches=sketches_of(indexed.texts, rows, np.ones(len(rows))),
            unrelated=0.0 if weight is None else 1 - weight,
            weight=1.0 if weight is None else weight,
            missing=0.0 if weight is None else 1 - weight / 2,
            least=space.similarity.least,
        )

    def neighbours(
        self, batch: Derivations, floors: Floats, k: int, limit: int, advance: Advance
    ) -> Neighbours:
        probes, labels = self._probes(batch, floors), None
        if self._order is None and len(batch) > 1:
            identity = [self._asking.texts.twins[probes.rows], probes.firsts, probes.lasts]
            alike = group(
                [*identity, _identities(self._second[0], batch)] if self._second else identity, len(batch)
            )
            if not alike.all_distinct:
                probes, labels = probes.take(alike.firsts), alike.labels
                np.minimum.at(probes.floors, labels, floors)
        try:
            found = self._searcher.search(probes, k, limit, advance)
        finally:
            postings, pairs = self._searcher.work.tolist()
            self._work.postings, self._work.pairs = self._work.postings + postings, self._work.pairs + pairs
            self._searcher.work[:] = 0
        return (
            found
            if labels is None
            else found._replace(starts=found.starts[labels], counts=found.counts[labels])
        )

    def _probes(self, batch: Derivations, floors: Floats) -> Probes:
        key_starts = self._searcher.index.key_starts
        firsts = lows = highs = seconds = np.zeros(len(batch), np.int64)
        lasts = firsts + key_starts[-1]
        if self._keys is not None:
            keys = self._keys.of(batch)
            is_held = (keys >= 0) & (keys < len(key_starts) - 1)
            keys = np.where(is_held, keys, 0)
            firsts, lasts = key_starts[keys], key_starts[keys + is_held]
        if self._order is not None:
            sign, marks = self._order.sign, self._order.left.over(batch)
            lows, highs = _excluded(sign, marks)
            lasts = lasts if sign == "!=" else np.where(marks < 0, firsts, lasts)
        if self._second is not None:
            seconds = self._second[0].over(batch)
        return Probes(self._asking.over(batch), firsts, lasts, floors, lows, highs, seconds)


def _identities(side: Side, batch: Derivations) -> Ints:
    """Equal for texts that score alike against any other."""
    rows = side.over(batch)
    return np.where(side.texts.present[rows], side.texts.twins[rows], -1)


def _excluded(sign: str, marks: Ints) -> tuple[Ints, Ints]:
    """The range of items' marks that fail `mark sign item`."""
    if sign == "!=":
        return np.maximum(marks, 0), marks
    if "<" in sign:
        return np.full(len(marks), -1), marks - (sign == "<=")
    return marks + (sign == ">="), np.full(len(marks), ALL)
