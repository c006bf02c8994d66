"""Finds, for each partial derivation, its best partners among a step's items.

An item is a row of the step's source. It is worth its similarity times its prior: the most that it,
and all that hangs from it, can add to a score. Lists are best first, and equal worths go by item.
"""

from typing import Protocol

import numpy as np

from whirl.columns.arrays import Floats, Ints, offsets_of, sort_order
from whirl.executor.context import Context
from whirl.expressions.comparisons import KeyTable
from whirl.expressions.derivations import Derivations
from whirl.kernels.scores import round_scores
from whirl.planner.plan import Step
from whirl.similarity.requests import Advance, Hits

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
