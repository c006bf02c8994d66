"""The link of a step whose only similarities have a `weight`."""

import numpy as np

from whirl.columns.arrays import Floats, best_first, group, offsets_of, ranges, rank_in_run, sort_order
from whirl.executor.context import Context
from whirl.executor.search.index_link import IndexLink
from whirl.executor.search.links import BELOW, KeyLink, Keys
from whirl.expressions.derivations import Derivations
from whirl.planner.plan import Step
from whirl.similarity.protocols import RIGHT, opposite
from whirl.similarity.requests import Advance, BatchTooLarge, Hits
from whirl.similarity.transforms import Weight


class WeightedLink:
    """Under `weight=`, items that are unrelated, or are missing, score too. The first few of them will do.

    That holds only among equal priors, so every item is given the highest.
    """

    def __init__(
        self, context: Context, step: Step, items: Derivations, priors: Floats, weight: Weight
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
