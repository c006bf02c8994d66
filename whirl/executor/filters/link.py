"""The link of a step that has no similarity, and whose partners an index of a filter finds."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from whirl.columns.arrays import Floats, Ints, best_first, gathered, offsets_of, rank_in_run, sort_order
from whirl.executor.context import Context
from whirl.executor.filters.parts import PartIndex
from whirl.executor.filters.ranges import RangeIndex
from whirl.executor.search.links import ALL, Keys
from whirl.expressions.derivations import Derivations
from whirl.kernels.scores import round_scores
from whirl.planner.plan import Step
from whirl.similarity.requests import Advance, BatchTooLarge, Hits
from whirl.support import runtime


class FilterIndex(Protocol):
    def pairs(self, batch: Derivations, keys: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Derivations and items that have the same key, and may pass. No pair comes twice, or is missed."""


class FilterLink:
    """Where its index only nominates, the filter is still among the step's checks."""

    def __init__(self, context: Context, step: Step, items: Derivations, priors: Floats) -> None:
        self._keys, self._work = Keys(context, step, items), context.work[step]
        keys, atoms = np.where(priors > 0, self._keys.table.keys, -1), step.source.atoms
        self.ceiling = float(priors[keys >= 0].max(initial=0))
        self.is_even = bool((priors[keys >= 0] == self.ceiling).all())
        self._worths = round_scores(priors)
        self._best = float(round_scores(np.array([self.ceiling]))[0])
        conditions = [context.conditions[index] for index in step.indexed]
        self._index: FilterIndex = (
            PartIndex(conditions[0].containment, items, keys)
            if conditions[0].containment
            else RangeIndex(
                [each.towards(atoms) for found in conditions for each in found.orders], items, keys
            )
        )

    def hits(self, batch: Derivations, floors: Floats, k: int, limit: int, advance: Advance) -> Hits:
        keys, run = np.where(floors <= self._best, self._keys.of(batch), -1), runtime.current()
        parts, held, room = [(keys[:0], keys[:0])], 0, run.tuning.batch_rows
        for owners, items in self._index.pairs(batch, keys):
            run.check_time()
            self._work.candidates += len(items)
            is_worthy = self._worths[items] >= floors[owners] if floors.any() else slice(None)
            parts.append((owners[is_worthy], items[is_worthy]))
            if (held := held + len(parts[-1][1])) > room:
                parts = [self._ranked(parts, k)] if k < ALL else parts
                held = sum(len(items) for _, items in parts)
                if held > limit and len(batch) > 1:
                    raise BatchTooLarge
                room = max(room, 2 * held) if k < ALL else room
        owners, items = self._ranked(parts, k)
        counts = np.bincount(owners, minlength=len(batch))
        return Hits(offsets_of(counts)[:-1], counts, items, np.ones(len(items)))

    def _ranked(self, parts: list[tuple[Ints, Ints]], k: int) -> tuple[Ints, Ints]:
        """Each derivation's k best."""
        owners, items = map(np.concatenate, zip(*parts, strict=True))
        order = sort_order(
            [owners, items] if self.is_even else [owners, best_first(self._worths[items]), items]
        )
        if k < ALL:
            order = order[rank_in_run(owners[order]) < k]
        return gathered(owners, order), gathered(items, order)
