"""The log-odds of compared pairs before any labels, and how a correction that labels taught changes them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from whirl.columns.arrays import Floats, Ints, find
from whirl.linkage.clustering.dendrogram import LEAST_MERGE, Dendrogram, cluster
from whirl.linkage.comparison import Comparisons
from whirl.linkage.records import Records
from whirl.linkage.scoring.correction import ODDS, Traits, traits_of
from whirl.linkage.scoring.weights import Weights
from whirl.linkage.tables import Matches
from whirl.support import runtime

LEAST_PROBABILITY = 1e-4
_PAIRS_PER_TASK = 2**16
_ANCHORS, _SAMPLE, _CLEAR = 30, 50_000, 3.0


@dataclass(frozen=True, eq=False)
class Scores:
    """The pairs at the places `open` may match. Meaning has added `shifts` to their log-odds."""

    records: Records
    weights: Weights
    comparisons: Comparisons
    logs: Floats
    open: Ints
    shifts: Floats | None = None

    def matches(self, correction: Floats | None = None) -> Matches:
        """A correction can revive any pair."""
        if correction is None:
            return Matches(self.comparisons.pairs.take(self.open), expit(self.logs[self.open]))
        logs = [
            traits_of(self.comparisons.take(part), self.logs[part]) @ correction
            for part in runtime.slices(len(self.logs), _PAIRS_PER_TASK)
        ]
        probabilities = expit(np.concatenate([np.empty(0), *logs]))
        return Matches(self.comparisons.pairs, probabilities).take(probabilities > LEAST_PROBABILITY)

    def examples(self, comparisons: Comparisons) -> Traits:
        """Any pairs, candidates or not, as a correction learns from them.

        In one table they have their groups' odds. A mean of honest odds for single pairs is too low, since
        a group knows more than any of its pairs, so a correction that made those honest would split groups.
        """
        keys, order = self._sorted
        places = find(keys, comparisons.pairs.keys(len(self.records)))
        logs = self.weights.log_odds(comparisons).astype(np.float64)
        logs[places >= 0] = self.logs[order[places[places >= 0]]]
        if not self.records.link_only:
            heights = self._dendrogram.score(*comparisons.pairs)
            grouped = logit(heights.clip(LEAST_MERGE, 1 - LEAST_PROBABILITY))
            logs = np.where(heights > 0, grouped, np.minimum(logs, grouped))
        return traits_of(comparisons, logs)

    @cached_property
    def anchors(self) -> Traits:
        """A few candidates that are clearly matches, and a few that are clearly none."""
        some = np.random.default_rng(0).permutation(len(self.logs))[:_SAMPLE]
        traits = self.examples(self.comparisons.take(some))
        return np.vstack([traits[sign * traits[:, ODDS] > _CLEAR][:_ANCHORS] for sign in (1, -1)])

    @cached_property
    def _dendrogram(self) -> Dendrogram:
        return cluster(self.matches(), len(self.records), self.records.exclusive)

    @cached_property
    def _sorted(self) -> tuple[Ints, Ints]:
        keys = self.comparisons.pairs.keys(len(self.records))
        order = np.argsort(keys)
        return keys[order], order
