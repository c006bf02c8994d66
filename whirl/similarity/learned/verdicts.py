"""What a matcher holds of its candidates without any answers, and how a correction changes that."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from whirl.columns.arrays import Floats, Ints, find
from whirl.similarity.learned.candidates import Pairs
from whirl.similarity.learned.comparing import Compared
from whirl.similarity.learned.evidence import Weights
from whirl.similarity.learned.linkage import LEAST_MERGE, Linkage, link
from whirl.similarity.learned.records import Records
from whirl.similarity.learned.teaching import ODDS, Traits, traits_of
from whirl.support import runtime

LEAST_BELIEF = 1e-4
_PAIRS_PER_TASK = 2**16
_ANCHORS, _SAMPLE, _CLEAR = 30, 50_000, 3.0


@dataclass(frozen=True, eq=False)
class Verdicts:
    """The log-odds of all the pairs that were compared. Those at the places `open` may match."""

    records: Records
    weights: Weights
    compared: Compared
    logs: Floats
    open: Ints
    shifts: Floats | None = None  # what meaning has added to the log-odds of those

    def corrected(self, correction: Floats | None) -> tuple[Pairs, Floats]:
        """The pairs that may match, and their probabilities. A correction can revive any pair."""
        if correction is None:
            return self.compared.pairs.take(self.open), expit(self.logs[self.open])
        logs = [
            traits_of(self.weights, self.compared.take(part), self.logs[part]) @ correction
            for part in runtime.slices(len(self.logs), _PAIRS_PER_TASK)
        ]
        probabilities = expit(np.concatenate([np.empty(0), *logs]))
        likely = np.flatnonzero(probabilities > LEAST_BELIEF)
        return self.compared.pairs.take(likely), probabilities[likely]

    def examples(self, compared: Compared) -> Traits:
        """Any pairs, candidates or not, as a correction learns from them.

        In one table they have their groups' odds. A mean of honest odds for single pairs is too low, since
        a group knows more than any of its pairs, so a correction that made those honest would split groups.
        """
        keys, order = self._sorted
        places = find(keys, compared.pairs.keys(self.records.count))
        logs = self.weights.log_odds(compared).astype(np.float64)
        logs[places >= 0] = self.logs[order[places[places >= 0]]]
        if self.records.is_one_table:
            scores = self._linkage.score(*compared.pairs)
            grouped = logit(scores.clip(LEAST_MERGE, 1 - LEAST_BELIEF))
            logs = np.where(scores > 0, grouped, np.minimum(logs, grouped))
        return traits_of(self.weights, compared, logs)

    @cached_property
    def anchors(self) -> Traits:
        """A few candidates that are clearly matches, and a few that are clearly none."""
        traits = self.examples(
            self.compared.take(np.random.default_rng(0).permutation(len(self.logs))[:_SAMPLE])
        )
        return np.vstack([traits[sign * traits[:, ODDS] > _CLEAR][:_ANCHORS] for sign in (1, -1)])

    @cached_property
    def _linkage(self) -> Linkage:
        return link(*self.corrected(None), self.records.count)

    @cached_property
    def _sorted(self) -> tuple[Ints, Ints]:
        keys = self.compared.pairs.keys(self.records.count)
        order = np.argsort(keys)
        return keys[order], order
