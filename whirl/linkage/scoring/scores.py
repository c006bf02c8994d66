"""The log-odds of compared pairs before any labels, and how a correction that labels taught changes them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, logit

from whirl.columns.arrays import Floats, Ints, find
from whirl.linkage.clustering.dendrogram import LEAST_MERGE, Dendrogram, cluster
from whirl.linkage.comparison import Comparisons
from whirl.linkage.records import Records
from whirl.linkage.scoring.correction import ODDS, Traits, traits_of
from whirl.linkage.scoring.evidence import PairEvidence
from whirl.linkage.scoring.network import LogOdds, Values
from whirl.linkage.scoring.scorer import Passes, Screen
from whirl.linkage.tables import Matches, Pairs
from whirl.support import runtime

if TYPE_CHECKING:
    from whirl.linkage.scoring.meaning import Meanings

LEAST_PROBABILITY = 1e-4
_PAIRS_PER_TASK = 2**16
_ANCHORS, _SAMPLE, _CLEAR = 30, 50_000, 3.0


@dataclass(frozen=True, eq=False)
class Scores:
    """The first pairs went through every pass, and have `terms`, and `shifts` that meaning has added.

    `overturned` is the share of the matches on which the last two passes disagree. Any `evidence` has
    been added to all the `logs`.
    """

    screen: Screen
    comparisons: Comparisons
    logs: Floats
    terms: LogOdds
    shifts: Floats
    meanings: "Meanings | None" = None
    overturned: float = 0.0
    evidence: PairEvidence | None = None

    @classmethod
    def of(cls, passes: Passes, meanings: "Meanings | None" = None, before: Values | None = None) -> "Scores":
        """`before` has the log-odds of the pass before the last."""
        kept, terms, rejected, low = passes.screened
        logs = terms.total.astype(np.float64)
        shifts = (
            np.zeros(len(logs))
            if meanings is None
            else meanings.shifts(passes.screen.comparer.records, kept, logs)
        )
        now, then = (own > 0 for own in ((logs, logs) if before is None else (logs[: len(before)], before)))
        comparisons = Comparisons.stacked([kept.without_measures(), rejected])
        peers = passes.screen.comparer.records.peers
        overturned = peers.sum(int((now != then).sum())) / max(peers.sum(int((now | then).sum())), 1)
        return cls(
            passes.screen, comparisons, np.append(logs + shifts, low), terms, shifts, meanings, overturned
        )

    @property
    def records(self) -> Records:
        return self.screen.comparer.records

    def with_evidence(self, given: Matches) -> "Scores":
        """`given` are pairs of rows. Those that were no candidates now are, and get the first pass."""
        records = self.records
        evidence = PairEvidence.learned(records, given, self.comparisons.pairs, self.logs)
        pairs = Pairs.of(evidence.keys, len(records))
        new = self.screen(pairs.take((self.places_of(pairs) < 0) & records.may_match(pairs)), np.inf)
        comparisons = Comparisons.stacked([self.comparisons, new.rejected])
        logs = np.append(self.logs, new.logs).astype(np.float64) + evidence.shifts(comparisons.pairs)
        return replace(self, comparisons=comparisons, logs=logs, evidence=evidence)

    def matches(self, correction: Floats | None = None) -> Matches:
        places, probabilities = self.possible(correction)
        return Matches(self.comparisons.pairs.take(places), probabilities)

    def possible(self, correction: Floats | None) -> tuple[Ints, Floats]:
        """The places of the pairs that have a chance, and their probabilities. A correction revives some."""
        logs = self.logs
        if correction is not None:
            parts = runtime.slices(len(logs), _PAIRS_PER_TASK)
            corrected = (
                traits_of(self.comparisons.take(part), self.logs[part]) @ correction for part in parts
            )
            logs = np.concatenate([np.empty(0), *corrected])
        places = np.flatnonzero(logs > logit(LEAST_PROBABILITY))
        return places, expit(logs[places])

    def places_of(self, pairs: Pairs) -> Ints:
        """Among those that were compared, or -1."""
        keys, order = self._sorted
        return np.append(order, -1)[find(keys, pairs.keys(len(self.records)))]

    def examples(self, pairs: Pairs) -> Traits:
        """Any pairs, candidates or not, as a correction learns from them.

        In one table they have their groups' odds, if those are higher. A group knows more than any of its
        pairs, so a correction that made single pairs honest would split groups. But it is applied to single
        pairs, so one that learned from lower odds than theirs would lift them twice.
        """
        places = self.places_of(pairs)
        known, new = np.flatnonzero(places >= 0), np.flatnonzero(places < 0)
        screened = self.screen(pairs.take(new), -np.inf)
        order = np.argsort(np.append(known, new))
        comparisons = Comparisons.stacked(
            [self.comparisons.take(places[known]), screened.kept.without_measures()]
        )
        logs = np.append(self.logs[places[known]], screened.terms.total)[order].astype(np.float64)
        if not self.records.link_only:
            heights = self._dendrogram.score(*pairs)
            grouped = logit(heights.clip(LEAST_MERGE, 1 - LEAST_PROBABILITY))
            logs = np.where(heights > 0, np.maximum(logs, grouped), logs)
        return traits_of(comparisons.take(order), logs)

    @cached_property
    def anchors(self) -> Traits:
        """A few candidates that are clearly matches, and a few that are clearly none."""
        some = np.random.default_rng(0).permutation(len(self.logs))[:_SAMPLE]
        traits = self.examples(self.comparisons.pairs.take(some))
        return np.vstack([traits[sign * traits[:, ODDS] > _CLEAR][:_ANCHORS] for sign in (1, -1)])

    @cached_property
    def _dendrogram(self) -> Dendrogram:
        return cluster(self.matches(), len(self.records), self.records.exclusive)

    @cached_property
    def _sorted(self) -> tuple[Ints, Ints]:
        keys = self.comparisons.pairs.keys(len(self.records))
        order = np.argsort(keys)
        return keys[order], order
