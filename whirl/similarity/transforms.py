"""Monotone maps of a score. Each has an inverse, so that a floor can pass through it to an index."""

from dataclasses import dataclass

import numpy as np

from whirl.columns.arrays import Floats, Mask
from whirl.kernels.search.scores import round_scores


@dataclass(frozen=True, slots=True)
class Weight:
    """`weight=`: a similarity decides only this `share` of the score, and so cannot rule a row out."""

    share: float

    @property
    def unrelated(self) -> float:
        """The score where the similarity is 0."""
        return 1 - self.share

    @property
    def missing(self) -> float:
        return 1 - self.share / 2

    def apply(self, similarities: Floats, present: Mask) -> Floats:
        return round_scores(np.where(present, self.unrelated + self.share * similarities, self.missing))

    def invert(self, floors: Floats) -> Floats:
        """The least similarity at which two present values reach each floor."""
        return np.maximum(floors - self.unrelated, 0) / max(self.share, 1e-9)

    def formula(self, similarity: str | None) -> str:
        """In words, given a name for the similarity, or None if a value is missing."""
        if similarity is None:
            return f"1 − {self.share:g} / 2, as a text is missing"
        return f"1 − {self.share:g} + {self.share:g} × {similarity}"
