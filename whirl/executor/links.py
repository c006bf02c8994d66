"""Finds, for each partial derivation, its best partners among a step's items.

An item is a row of the step's source. It is worth its similarity times its prior: the most that it,
and all that hangs from it, can add to a score. Lists are best first, and equal worths go by item.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from whirl import runtime
from whirl.arrays import Floats, Ints, best_first, group, offsets_of, ranges, rank_in_run, sort_order
from whirl.executor.context import Context, Work
from whirl.expressions.comparisons import KeyTable
from whirl.expressions.derivations import Derivations
from whirl.index.build import Index, build_index
from whirl.index.search import NO_MARKS, BatchTooLarge, Neighbours, Searcher, marks_for
from whirl.kernels.scores import round_scores
from whirl.kernels.selection import Probes
from whirl.planner.plan import Scan, Step

ALL = 2**62
BELOW = 1 - 1e-8  # makes a bound safe against the rounding of scores

Advance = Callable[[float], None] | None


class Link(Protocol):
    def neighbours(
        self, batch: Derivations, floors: Floats, k: int, limit: int, advance: Advance
    ) -> Neighbours:
        """Each derivation's k best items that reach its floor. Over `limit` may raise BatchTooLarge."""


class Keys:
    """The equalities of a step, as one key for each item and for each derivation."""

    def __init__(self, context: Context, step: Step, items: Derivations) -> None:
        self._pairings = [context.pairing(index).towards(step.source.atoms) for index in step.keys]
        self.table = KeyTable([pairing.right.over(items) for pairing in self._pairings], len(items))

    def of(self, batch: Derivations) -> Ints:
        return self.table.look_up([pairing.left.over(batch) for pairing in self._pairings], len(batch))


class KeyLink:
    """Every item with the right key is a partner."""

    def __init__(self, keys: Keys, priors: Floats) -> None:
        self._keys = keys
        items = np.flatnonzero((keys.table.keys >= 0) & (priors > 0))
        is_even = not len(items) or priors[items].min() == priors[items].max()
        worths = round_scores(priors[items[:1] if is_even else items])
        self._worths, ranks = np.unique(-worths, return_inverse=True)
        # One sorted number for key and worth lets a binary search find where each list ends.
        places = keys.table.keys[items] * (len(self._worths) + 1) + ranks
        order = sort_order([places])
        self._items, self._places = items[order], places[order]
        self._starts = offsets_of(np.bincount(keys.table.keys[items], minlength=keys.table.count + 1))
        self._similarities = np.ones(len(items))

    def neighbours(
        self, batch: Derivations, floors: Floats, k: int, limit: int, advance: Advance
    ) -> Neighbours:
        keys = self._keys.of(batch)
        keys = np.where(keys < 0, self._keys.table.count, keys)
        starts, ends = self._starts[keys], self._starts[keys + 1]
        if floors.any():
            good_enough = np.searchsorted(self._worths, -floors, "right")
            ends = np.searchsorted(self._places, keys * (len(self._worths) + 1) + good_enough)
        return Neighbours(starts, np.minimum(ends - starts, k), self._items, self._similarities)


class TextLink:
    """Partners share a term, and are found in an inverted index."""

    def __init__(
        self, context: Context, step: Step, items: Derivations, priors: Floats, least: float, work: Work
    ) -> None:
        assert step.similarity is not None
        self._asking, indexed = context.spaces[step.similarity].towards(step.source.atoms)
        self._keys = Keys(context, step, items) if step.keys else None
        self._order = None if step.order is None else context.pairing(step.order).towards(step.source.atoms)
        self._work = work

        def build(reach: float) -> Index:
            assert step.strategy is not None
            runtime.current().report("indexing")
            keys = self._keys.table.keys if self._keys else None
            return build_index(indexed.texts, indexed.over(items), priors, keys, step.strategy, reach)

        # An index for a threshold leaves out postings. It is much smaller, but serves no lower threshold.
        reach = np.floor(10 * max(least, context.clause.cut.least * BELOW) + 1e-4) / 10 - 2e-5
        reach = (
            max(float(reach), 0.0) if step.strategy == "ordered" and self._asking.atom is not None else 0.0
        )
        source = step.source
        if (
            isinstance(source, Scan)
            and source.atom is not None
            and not (source.checks or step.keys)
            and priors is items.scores
        ):
            key = (
                indexed.texts,
                id(indexed.places),
                step.strategy,
                reach,
                runtime.current().tuning.block_bits,
            )
            index = context.distinct[source.atom].memo.get(key, lambda: build(reach))
        else:
            index = build(reach)
        marks = NO_MARKS
        if self._order is not None and len(index.entries.items):
            values = self._order.right.over(items)
            marks = marks_for(index, np.where(values < 0, ALL, values) if ">" in self._order.sign else values)
        self._searcher = Searcher(index, self._asking.texts, least, marks)

    def neighbours(
        self, batch: Derivations, floors: Floats, k: int, limit: int, advance: Advance
    ) -> Neighbours:
        probes, labels = self._probes(batch, floors), None
        if self._order is None and len(batch) > 1:
            alike = group([self._asking.texts.twins[probes.rows], probes.firsts, probes.lasts], len(batch))
            if not alike.all_distinct:
                probes, labels = probes.take(alike.firsts), alike.labels
                np.minimum.at(probes.floors, labels, floors)
        try:
            found = self._searcher.search(probes, k, limit, advance)
        finally:
            self._work.postings, self._work.pairs = (
                self._searcher.work[0],
                self._work.pairs + self._searcher.work[1],
            )
            self._searcher.work[1] = 0
        return (
            found
            if labels is None
            else found._replace(starts=found.starts[labels], counts=found.counts[labels])
        )

    def _probes(self, batch: Derivations, floors: Floats) -> Probes:
        key_starts = self._searcher.index.key_starts
        firsts = lows = highs = np.zeros(len(batch), np.int64)
        lasts = firsts + key_starts[-1]
        if self._keys is not None:
            keys = self._keys.of(batch)
            is_held = (keys >= 0) & (keys < len(key_starts) - 1)
            keys = np.where(is_held, keys, 0)
            firsts, lasts = key_starts[keys], key_starts[keys + is_held]
        if self._order is not None:
            sign, marks = self._order.sign, self._order.left.over(batch)
            if sign == "!=":
                lows, highs = np.maximum(marks, 0), marks
            else:
                lasts = np.where(marks < 0, firsts, lasts)
                lows, highs = (
                    (lows - 1, marks - (sign == "<="))
                    if "<" in sign
                    else (marks + (sign == ">="), highs + ALL)
                )
        return Probes(self._asking.over(batch), firsts, lasts, floors, lows, highs)


class WeightedLink:
    """Under `weight=`, items that share no term, or are missing, score too. The first few of them will do.

    That holds only among equal priors, so every item is given the highest.
    """

    def __init__(self, context: Context, step: Step, items: Derivations, priors: Floats, work: Work) -> None:
        assert step.similarity is not None
        self._space, self._prior = context.spaces[step.similarity], float(priors.max(initial=0)) or 1.0
        self._asking, self._indexed = self._space.towards(step.source.atoms)
        self._texts = self._indexed.over(items)
        usable, keys = (priors > 0).astype(np.float64), Keys(context, step, items)
        self._similar = TextLink(context, step, items, usable, 0.0, work)
        self._any = KeyLink(keys, usable)
        self._missing = KeyLink(keys, usable * ~self._indexed.texts.present[self._texts])

    def neighbours(
        self, batch: Derivations, floors: Floats, k: int, limit: int, advance: Advance
    ) -> Neighbours:
        weight, asked = self._space.similarity.weight or 0.0, self._asking.over(batch)
        needed = np.maximum(floors / self._prior, self._space.similarity.least) * BELOW
        unrelated = np.where(self._asking.texts.present[asked], 1 - weight, 1 - weight / 2)
        lists = [
            self._similar.neighbours(
                batch, np.maximum(needed - 1 + weight, 0) / max(weight, 1e-9), k, limit, advance
            ),
            self._any.neighbours(
                batch, np.where((needed <= unrelated) & (unrelated > 0), 0.0, 2.0), k, limit, None
            ),
            self._missing.neighbours(batch, np.where(needed <= 1 - weight / 2, 0.0, 2.0), k, limit, None),
        ]
        if len(batch) > 1 and sum(found.counts.sum() for found in lists) > 3 * limit:
            raise BatchTooLarge
        owners = np.concatenate([np.arange(len(batch)).repeat(found.counts) for found in lists])
        items = np.concatenate([found.items[ranges(found.starts, found.counts)] for found in lists])
        distinct = group([owners, items], len(items)).firsts
        owners, items = owners[distinct], items[distinct]
        scores = self._space.scores_of(self._asking, asked[owners], self._indexed, self._texts[items])
        order = sort_order([owners, best_first(scores), items])
        order = order[(rank_in_run(owners[order]) < k) & (scores[order] > 0)]
        counts = np.bincount(owners[order], minlength=len(batch))
        return Neighbours(offsets_of(counts)[:-1], counts, items[order], scores[order])


@dataclass(frozen=True)
class Linked:
    """A link, and the priors by which it ranks."""

    link: Link
    priors: Floats


def link_for(context: Context, step: Step, items: Derivations, priors: Floats) -> Linked:
    if step.similarity is None:
        return Linked(KeyLink(Keys(context, step, items), priors), priors)
    similarity, work = context.clause.similarities[step.similarity], context.work[step]
    if similarity.weight is None:
        return Linked(TextLink(context, step, items, priors, similarity.least, work), priors)
    return Linked(
        WeightedLink(context, step, items, priors, work), np.full(len(priors), priors.max(initial=0))
    )
