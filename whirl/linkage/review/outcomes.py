"""What the learned matcher gives at any threshold, and how much of it is likely to be wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from whirl.columns.arrays import Floats, Ints
from whirl.linkage.matcher import Matcher
from whirl.linkage.review.truth import Quality
from whirl.logical.plan import ALLOWANCE


class Expected(NamedTuple):
    """By their scores: of the `pairs` matched, so many are `wrong`, and so many more are `missed`."""

    pairs: int
    wrong: float
    missed: float

    def __str__(self) -> str:
        return (
            f"expect about {self.wrong:,.0f} wrong and {self.missed:,.0f} missed, for {self.pairs:,} matched"
        )


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Each step has a score, and adds so many `pairs` at a threshold under it. It leaves `fewer` groups.

    `chances` are that its pairs are right.
    """

    scores: Floats
    pairs: Floats
    fewer: Ints
    chances: Floats

    @classmethod
    def of_groups(cls, matcher: Matcher) -> Self:
        """A merge scores its pairs' mean, but they are right or wrong together: its odds count twice."""
        of_rows = matcher.nodes.of_rows[0]
        sizes = np.bincount(of_rows[of_rows >= 0], minlength=len(matcher.nodes))
        merges, copied = matcher.dendrogram.merges(sizes), np.flatnonzero(sizes > 1)
        scores = np.append(merges.scores, matcher.copies[copied])
        pairs = np.append(merges.pairs, sizes[copied] * (sizes[copied] - 1) / 2)
        fewer = np.append(np.ones(len(merges.scores), np.int64), sizes[copied] - 1)
        return cls(scores, pairs, fewer, scores**2 / (scores**2 + (1 - scores) ** 2))

    @classmethod
    def of_pairs(cls, scores: Floats) -> Self:
        return cls(scores, np.ones(len(scores)), np.zeros(len(scores), np.int64), scores)

    def passing(self, threshold: float) -> Floats:
        return np.asarray(self.scores + ALLOWANCE >= threshold, np.float64)

    def expected(self, threshold: float) -> Expected:
        kept, true = self.passing(threshold), self.pairs * self.chances
        return Expected(int(kept @ self.pairs), float(kept @ (self.pairs - true)), float((1 - kept) @ true))

    def qualities(self, thresholds: Sequence[float], quality_at: Callable[[float], Quality]) -> list[Quality]:
        """`quality_at` takes the least score that passes. Thresholds that no score parts share a call."""
        steps, known = np.searchsorted(np.sort(self.scores + ALLOWANCE), thresholds).tolist(), {}
        for step, threshold in zip(steps, thresholds, strict=True):
            if step not in known:
                known[step] = quality_at(max(threshold - ALLOWANCE, ALLOWANCE))
        return [known[step] for step in steps]
