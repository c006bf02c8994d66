"""The fitted scorer: match weights give first odds, which boosted trees correct in most shapes of table."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.linkage.comparison import Comparer, Comparisons
from whirl.linkage.records import Records
from whirl.linkage.scoring.estimation import Estimate
from whirl.linkage.scoring.features import PairFeatures
from whirl.linkage.scoring.model import Shape
from whirl.linkage.scoring.omissions import Omissions
from whirl.linkage.scoring.scores import LEAST_PROBABILITY, Scores
from whirl.linkage.scoring.trees import Trees, trees_for
from whirl.linkage.scoring.weights import Logs, Weights

if TYPE_CHECKING:
    from whirl.linkage.scoring.meaning import Meanings

# The trees do not see a pair if its log-odds and its cosine are both under these.
_HOPELESS_ODDS, _HOPELESS_COSINE = -5.0, 0.3
_COSINE_SLOPE, _EVEN_COSINE, _SURE = 14, 0.65, 30
_SHARE_SLOPE = 0.6


@dataclass(eq=False)
class Scorer:
    """`crowding` is each record's likeness to its nearest neighbour.

    `partnered` is the share of the probes that have a clear partner.
    """

    comparer: Comparer
    weights: Weights
    shape: Shape
    crowding: NDArray[np.float32]
    partnered: float
    omissions: Omissions | None
    meanings: "Meanings | None" = None

    def score(self, comparisons: Comparisons, trees: Trees | None = None) -> Scores:
        """By default with the trees that ship."""
        records, odds = self.comparer.records, self.weights.log_odds(comparisons)
        bare = comparisons.without_tokens()
        if self.shape == "fields":
            likely = np.flatnonzero(odds > logit(LEAST_PROBABILITY))
            return Scores(records, self.weights, bare, odds.astype(np.float64).clip(max=_SURE), likely)
        batch = Batch(self, comparisons, odds)
        logs, places = odds.astype(np.float64).clip(max=logit(LEAST_PROBABILITY)), batch.hopeful
        logs[places] = batch.first_logs(places) + (trees or trees_for(self.shape)).corrections(
            batch.features, places
        )
        shifts = None
        if self.meanings is not None:
            terms = comparisons.token_feature("cosine")[places] if self.shape in ("list", "lists") else None
            shifts = self.meanings.shifts(records, comparisons.pairs.take(places), logs[places], terms)
            logs[places] += shifts
        return Scores(records, self.weights, bare, logs, places, shifts)


class Batch:
    """Compared pairs that compete with each other, as the trees read them."""

    def __init__(self, scorer: Scorer, comparisons: Comparisons, odds: Logs) -> None:
        self._scorer, self._odds, self._records = scorer, odds, scorer.comparer.records
        self.estimate = estimate_of(scorer.shape, self._records, comparisons, odds)
        self.features = PairFeatures(
            scorer.comparer, scorer.weights, odds, self.estimate, scorer.crowding, scorer.omissions
        )

    @cached_property
    def hopeful(self) -> Ints:
        """The pairs that the trees look at. Between two sources, each record's best are among them."""
        ranks, pairs, shape = self.features.ranks, self.estimate.comparisons.pairs, self._scorer.shape

        def leads(name: str, slack: float) -> Mask:
            own = ranks[name]
            best = np.minimum(own.best[pairs.ones] - slack, own.best[pairs.others])
            return np.asarray((own.values >= best) & (own.values > own.worst))

        is_alike = ranks["cosine"].values > _HOPELESS_COSINE
        is_open = (self._odds > _HOPELESS_ODDS) | (is_alike & (leads("cosine", 0.15) | (shape == "list")))
        if self._records.link_only:
            is_open |= leads("cosine", 0.2) if shape == "lists" else leads("odds", 1)
        if (meanings := self._scorer.meanings) is not None:
            is_open |= np.isin(pairs.keys(len(self._records)), meanings.candidates)
        return np.flatnonzero(is_open)

    def first_logs(self, places: Ints) -> Floats:
        """The log-odds that the trees correct."""
        if self._scorer.shape != "lists":
            probabilities = self.estimate.probabilities[places]
            return np.asarray(logit(probabilities.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)))
        # Where few records have a clear partner, a vague one is more likely to be chance.
        shift = _SHARE_SLOPE * logit(np.clip(self._scorer.partnered, 0.02, 0.7))
        return np.asarray(_by_cosine(self.estimate.comparisons.take(places)) + shift)


def estimate_of(shape: Shape, records: Records, comparisons: Comparisons, odds: Logs) -> Estimate:
    """By the match weights; or, where one field has nearly all of those, by that field's cosine."""
    logs = _by_cosine(comparisons) if shape in ("list", "lists") else odds
    ratios = rivals = np.exp(logs.astype(np.float64).clip(-_SURE, _SURE))
    if records.link_only:
        # A record's candidates compete for it.
        rivals = np.maximum(*(np.bincount(side, ratios, len(records))[side] for side in comparisons.pairs))
    return Estimate(comparisons, ratios / (1 + rivals), len(records))


def _by_cosine(comparisons: Comparisons) -> Logs:
    return np.asarray(_COSINE_SLOPE * (comparisons.token_feature("cosine") - _EVEN_COSINE))
