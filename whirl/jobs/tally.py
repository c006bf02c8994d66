"""Counts scores by tenths, for a summary that takes the same memory however many there are."""

from dataclasses import dataclass, field

import numpy as np

from whirl.columns.arrays import Floats, Ints
from whirl.logical.plan import ALLOWANCE


@dataclass(eq=False)
class Tally:
    """`counts[t]` scores would pass a `min` of t tenths, but not of the next tenth."""

    counts: Ints = field(default_factory=lambda: np.zeros(11, np.int64))

    def add(self, scores: Floats) -> None:
        self.counts += np.bincount(((scores + ALLOWANCE) * 10).astype(np.int64), minlength=len(self.counts))

    @property
    def total(self) -> int:
        return int(self.counts.sum())
