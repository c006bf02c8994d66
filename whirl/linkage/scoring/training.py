"""Learns without labels, in rounds: the weights say which pairs match, and those pairs give new weights."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse

from whirl.columns.arrays import Ints, best_first, find, rank_in_run, sort_order
from whirl.linkage.comparison import UNKNOWN, Comparer, Comparisons
from whirl.linkage.records import Records
from whirl.linkage.scoring.estimation import Estimate, Estimator
from whirl.linkage.scoring.model import Model, Shape
from whirl.linkage.scoring.omissions import omissions_of
from whirl.linkage.scoring.scorer import Scorer, estimate_of
from whirl.linkage.scoring.scores import Scores
from whirl.linkage.scoring.trees import Trees
from whirl.linkage.scoring.weights import Weights
from whirl.linkage.tables import Pairs, distinct_keys
from whirl.support import runtime

_ROUNDS = 3
_FEW_RECORDS, _MOSTLY = 60, 0.7
_SET_ASIDE_ODDS = -13.0
_FRIENDS, _USUAL_PROBES = 8, 10


@dataclass(frozen=True, eq=False)
class Trained:
    """The rounds did without the pairs that were `set_aside`, but labels may yet speak for them."""

    model: Model
    scorer: Scorer
    comparisons: Comparisons
    set_aside: Comparisons

    def scores(self, trees: Trees | None = None) -> Scores:
        found, count = self.scorer.score(self.comparisons, trees), len(self.scorer.comparer.records)
        if not len(self.set_aside):
            return found
        # Some were compared again, as friends of friends.
        is_new = find(np.sort(found.comparisons.pairs.keys(count)), self.set_aside.pairs.keys(count)) < 0
        rest = self.set_aside.take(np.flatnonzero(is_new))
        logs = np.append(found.logs, np.full(len(rest), _SET_ASIDE_ODDS))
        return replace(found, comparisons=found.comparisons.followed_by(rest), logs=logs)


class Trainer:
    """It starts from what is usual for each kind. Given a model, it learns only how rare each value is."""

    def __init__(self, records: Records, model: Model | None = None) -> None:
        self._records, self._given = records, model
        self.comparer = Comparer(records, None if model is None else model.main)
        self._estimator = Estimator(self.comparer) if model is None else None
        nothing = self.comparer.compare(Pairs.of(np.empty(0, np.int64), 1))
        self._first = self._weights(0, Estimate(nothing, np.empty(0), len(records)))
        self.shape = self._shape() if model is None else model.shape

    def train(self, comparisons: Comparisons, neighbours: Pairs | None = None) -> Trained:
        """`neighbours` are the nearest pairs among the targets."""
        records, shape, weights = self._records, self.shape, self._first
        odds, rounds = weights.log_odds(comparisons), [weights.parameters]
        is_hopeless = (odds <= _SET_ASIDE_ODDS) & (shape == "fields")
        set_aside = comparisons.take(np.flatnonzero(is_hopeless))
        if is_hopeless.any():
            comparisons, odds = comparisons.take(np.flatnonzero(~is_hopeless)), odds[~is_hopeless]
        count = len(self._given.rounds) - 1 if self._given else 1 if shape in ("list", "lists") else _ROUNDS
        for done in range(count):
            runtime.current().report("learning", done, count)
            estimate = estimate_of(shape, records, comparisons, odds)
            weights = self._weights(done + 1, estimate)
            rounds.append(weights.parameters)
            if not records.link_only:
                comparisons = comparisons.followed_by(self._friends_compared(estimate))
            odds = weights.log_odds(comparisons)
        estimate, main = estimate_of(shape, records, comparisons, odds), self.comparer.main
        partnered = (estimate.matches + _USUAL_PROBES / 2) / (records.probes + _USUAL_PROBES)
        omissions = None if shape == "fields" else omissions_of(main, estimate)
        scorer = Scorer(self.comparer, weights, shape, self._crowding(neighbours), partnered, omissions)
        place = None if main is None else records.fields.index(main)
        return Trained(
            self._given or Model(shape, place, records.probing, rounds), scorer, comparisons, set_aside
        )

    def _weights(self, round: int, estimate: Estimate) -> Weights:
        if self._given is not None:
            return Weights.of(self._records, self._given.rounds[round], estimate.shares)
        assert self._estimator is not None
        return self._estimator.weights(estimate)

    def _shape(self) -> Shape:
        records, main = self._records, self.comparer.main
        potentials = {each.field: each.potential for each in self._first.fields}
        is_text = main is not None and main.kind.role == "what"
        if main is not None and is_text and potentials[main] >= _MOSTLY * sum(potentials.values()):
            return "lists" if records.link_only else "list"
        if len(records) < _FEW_RECORDS:
            return "few"
        if records.link_only:
            return "tables"
        return "texts" if is_text else "fields"

    def _crowding(self, neighbours: Pairs | None) -> np.typing.NDArray[np.float32]:
        """Each record's greatest cosine with one of its neighbours."""
        if neighbours is None or not len(neighbours.ones):
            return np.full(len(self._records), UNKNOWN, np.float32)
        nearest = np.zeros(len(self._records), np.float32)
        np.maximum.at(nearest, neighbours.ones, self.comparer.cosines(neighbours).astype(np.float32))
        return nearest

    def _friends_compared(self, estimate: Estimate) -> Comparisons:
        near, count = _friends_of_friends(estimate), len(self._records)
        known = find(near, estimate.comparisons.pairs.keys(count))
        return self.comparer.compare(
            Pairs.of(np.delete(near, known[known >= 0]), count), self.shape != "fields"
        )


def _friends_of_friends(estimate: Estimate) -> Ints:
    """The pairs that a third record would join. Once compared, those that disagree keep it from that."""
    likely, count = np.flatnonzero(estimate.probabilities > 0.3), estimate.count
    ones, others = estimate.comparisons.pairs.take(likely)
    ones, others = np.concatenate([ones, others]), np.concatenate([others, ones])
    order = sort_order([ones, best_first(np.tile(estimate.probabilities[likely], 2)), others])
    order = order[rank_in_run(ones[order]) < _FRIENDS]
    friends = scipy.sparse.csr_array(
        (np.ones(len(order), np.float32), (ones[order], others[order])), (count, count)
    )
    found = (friends @ friends + friends.T @ friends).tocoo()
    pairs = Pairs(found.row.astype(np.int64), found.col.astype(np.int64))
    return distinct_keys(pairs.keys(count)[found.row != found.col])
