"""The link of a step whose only similarities have a `weight`."""

import numpy as np

from whirl.columns.arrays import Floats, best_first, group, offsets_of, ranges, rank_in_run, sort_order
from whirl.executor.context import Context
from whirl.executor.search.links import BELOW, Advance, KeyLink, Keys
from whirl.executor.search.text_link import TextLink
from whirl.expressions.derivations import Derivations
from whirl.planner.plan import Step
from whirl.similarity.tfidf.searcher import BatchTooLarge, Neighbours


class WeightedLink:
    """Under `weight=`, items that share no term, or are missing, score too. The first few of them will do.

    That holds only among equal priors, so every item is given the highest.
    """

    def __init__(self, context: Context, step: Step, items: Derivations, priors: Floats) -> None:
        assert step.similarity is not None
        self._space = context.spaces[step.similarity]
        self.ceiling, self.is_even = float(priors.max(initial=0)), True
        self._asking, self._indexed = self._space.towards(step.source.atoms)
        self._texts = self._indexed.over(items)
        usable, keys = (priors > 0).astype(np.float64), Keys(context, step, items)
        self._similar = TextLink(context, step, items, usable, 0.0)
        self._any = KeyLink(keys, usable)
        self._missing = KeyLink(keys, usable * ~self._indexed.texts.present[self._texts])

    def neighbours(
        self, batch: Derivations, floors: Floats, k: int, limit: int, advance: Advance
    ) -> Neighbours:
        weight, asked = self._space.similarity.weight or 0.0, self._asking.over(batch)
        needed = np.maximum(floors / (self.ceiling or 1), self._space.similarity.least) * BELOW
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
