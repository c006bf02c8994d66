"""What the learned matcher gives at any threshold, and when its result needs a second look."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from whirl.columns.arrays import Floats, Ints
from whirl.linkage.matcher import Matcher
from whirl.linkage.review.truth import Quality
from whirl.logical.plan import ALLOWANCE

# A result hangs on the threshold if this much more or less would change so large a share of its pairs.
_REACH, _MUCH, _FEWEST_PAIRS = 0.2, 0.25, 5


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Each step has a score, and adds so many `pairs` at a threshold under it. It leaves `fewer` groups."""

    scores: Floats
    pairs: Floats
    fewer: Ints

    @classmethod
    def of_groups(cls, matcher: Matcher) -> Self:
        of_rows = matcher.nodes.of_rows[0]
        sizes = np.bincount(of_rows[of_rows >= 0], minlength=len(matcher.nodes))
        merges, copied = matcher.dendrogram.merges(sizes), np.flatnonzero(sizes > 1)
        scores = np.append(merges.scores, matcher.copies[copied])
        pairs = np.append(merges.pairs, sizes[copied] * (sizes[copied] - 1) / 2)
        fewer = np.append(np.ones(len(merges.scores), np.int64), sizes[copied] - 1)
        return cls(scores, pairs, fewer)

    @classmethod
    def of_pairs(cls, scores: Floats) -> Self:
        return cls(scores, np.ones(len(scores)), np.zeros(len(scores), np.int64))

    def passing(self, threshold: float) -> Floats:
        return np.asarray(self.scores + ALLOWANCE >= threshold, np.float64)

    def matched(self, threshold: float) -> int:
        return int(self.passing(threshold) @ self.pairs)

    def doubts(self, matcher: Matcher, threshold: float) -> list[str]:
        """Notices. Those who have given answers know of `--ask`."""
        low, high = max(threshold - _REACH, threshold / 2), min(threshold + _REACH, (1 + threshold) / 2)
        most, least, advice = (
            self.matched(low),
            self.matched(high),
            "a few answers would settle it: try --ask 20",
        )
        if len(matcher.labels.same) or matcher.model.correction is not None or most < _FEWEST_PAIRS:
            return []
        if matcher.scores.overturned > _MUCH:
            return [f"this table is unlike those that the matcher knows, and its passes disagree; {advice}"]
        if most - least > _MUCH * most:
            counts = f"{most:,} pairs match at {low:.2g}, and {least:,} at {high:.2g}"
            return [f"the result hangs on the threshold: {counts}; {advice}"]
        return []

    def qualities(self, thresholds: Sequence[float], quality_at: Callable[[float], Quality]) -> list[Quality]:
        """`quality_at` takes the least score that passes. Thresholds that no score parts share a call."""
        steps, known = np.searchsorted(np.sort(self.scores + ALLOWANCE), thresholds).tolist(), {}
        for step, threshold in zip(steps, thresholds, strict=True):
            if step not in known:
                known[step] = quality_at(max(threshold - ALLOWANCE, ALLOWANCE))
        return [known[step] for step in steps]
