"""Learns without labels: believes what the evidence says, and weighs the evidence by what is believed."""

from functools import cached_property
from typing import Literal

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from scipy.special import expit, logit

from whirl.columns.arrays import Floats, Ints, Mask, best_first, find, rank_in_run, sort_order
from whirl.similarity.learned.candidates import Pairs, candidates, distinct_keys
from whirl.similarity.learned.comparing import Compared, Comparer
from whirl.similarity.learned.evidence import Beliefs, Samples, learn_weights
from whirl.similarity.learned.features import Describer
from whirl.similarity.learned.judges import Judge
from whirl.similarity.learned.records import Records
from whirl.support import runtime

# What decides. In `fields`, the evidence alone does; each other shape has a judge:
#   few     too few records to learn from
#   texts   one table, whose main field is free text;  tables  two tables of several fields
#   list    one table that is mostly one text;         lists   two such tables
Shape = Literal["fields", "few", "texts", "tables", "list", "lists"]

_ROUNDS = 3
_FEW_RECORDS, _MOSTLY = 60, 0.7
# A pair is not judged if its log-odds and its cosine are both under these.
_HOPELESS_ODDS, _HOPELESS_COSINE = -5.0, 0.3
_FORGOTTEN_ODDS = -13.0
_FRIENDS = 8
_COSINE_SLOPE, _EVEN_COSINE, _SURE = 14, 0.65, 30
_LEAST_BELIEF = 1e-4
_USUAL_PROBES, _SHARE_SLOPE = 10, 0.6


class Learner:
    """Once made, it has `weights`, and `beliefs` about the `compared` pairs."""

    odds: NDArray[np.float32]

    def __init__(self, records: Records) -> None:
        self.records, self.comparer = records, Comparer(records)
        self.samples = Samples.of(self.comparer)
        self.weights = learn_weights(records, self.samples, None)
        self.shape = self._shape()
        pairs, neighbours = candidates(records, self.shape == "lists")
        self._crowding = self.comparer.crowding(neighbours)
        self.compared = self.comparer.compare(pairs, "comparing", self.shape != "fields")
        self._weigh()
        if self.shape == "fields":
            kept = np.flatnonzero(self.odds > _FORGOTTEN_ODDS)
            self.compared, self.odds = self.compared.take(kept), self.odds[kept]
        rounds = 1 if self.shape in ("list", "lists") else _ROUNDS
        for done in range(rounds):
            runtime.current().report("learning", done, rounds)
            beliefs = self._believe()
            self.weights = learn_weights(records, self.samples, beliefs)
            if records.is_one_table:
                self._compare_friends(beliefs)
            self._weigh()
        self.beliefs = self._believe()

    def _shape(self) -> Shape:
        records, main = self.records, self.comparer.main
        potentials = {each.field: each.potential for each in self.weights.fields}
        is_text = main is not None and main.kind.role == "what"
        if main is not None and is_text and potentials[main] >= _MOSTLY * sum(potentials.values()):
            return "list" if records.is_one_table else "lists"
        if records.count < _FEW_RECORDS:
            return "few"
        if not records.is_one_table:
            return "tables"
        return "texts" if is_text else "fields"

    def _weigh(self) -> None:
        self.odds = self.weights.log_odds(self.compared)

    def _believe(self) -> Beliefs:
        """By the evidence; or, where one field has nearly all of it, by that field's cosine."""
        records, pairs, logs = self.records, self.compared.pairs, self.odds
        if self.shape in ("list", "lists"):
            logs = _by_cosine(self.compared)
        odds = rivals = np.exp(logs.astype(np.float64).clip(-_SURE, _SURE))
        if not records.is_one_table:
            # A record's candidates compete for it.
            rivals = np.maximum(*(np.bincount(side, odds, records.count)[side] for side in pairs))
        return Beliefs(self.compared, odds / (1 + rivals), records.count)

    def _compare_friends(self, beliefs: Beliefs) -> None:
        count = self.records.count
        near = _friends_of_friends(beliefs, count)
        known = find(near, self.compared.pairs.keys(count))
        new = Pairs.of(np.delete(near, known[known >= 0]), count)
        self.compared = self.compared.followed_by(self.comparer.compare(new, None, self.shape != "fields"))

    @cached_property
    def describer(self) -> Describer:
        return Describer(self.comparer, self.weights, self.odds, self.beliefs, self._crowding)

    @cached_property
    def hopeful(self) -> Ints:
        """The pairs that a judge looks at. Between two tables, each record's best are among them."""
        standings, pairs = self.describer.standings, self.compared.pairs

        def leads(name: str, slack: float) -> Mask:
            own = standings[name]
            best = np.minimum(own.best[pairs.ones] - slack, own.best[pairs.others])
            return np.asarray((own.values >= best) & (own.values > own.worst))

        is_alike = standings["cosine"].values > _HOPELESS_COSINE
        is_open = (self.odds > _HOPELESS_ODDS) | (is_alike & (leads("cosine", 0.15) | (self.shape == "list")))
        if not self.records.is_one_table:
            is_open |= leads("cosine", 0.2) if self.shape == "lists" else leads("odds", 1)
        return np.flatnonzero(is_open)

    def first_logs(self, places: Ints) -> Floats:
        """The log-odds that a judge corrects."""
        if self.shape != "lists":
            return np.asarray(
                logit(self.beliefs.probabilities[places].clip(_LEAST_BELIEF, 1 - _LEAST_BELIEF))
            )
        # Where few records have a clear partner, a vague one is more likely to be chance.
        share = (self.beliefs.matches + _USUAL_PROBES / 2) / (self.records.probes + _USUAL_PROBES)
        logs: Floats = _by_cosine(self.compared.take(places)) + _SHARE_SLOPE * logit(
            np.clip(share, 0.02, 0.7)
        )
        return logs

    def verdicts(self, judge: Judge | None) -> tuple[Pairs, Floats]:
        """The pairs that may match, and their probabilities."""
        if judge is None:
            likely = np.flatnonzero(self.beliefs.probabilities > _LEAST_BELIEF)
            return self.compared.pairs.take(likely), self.beliefs.probabilities[likely]
        logs = self.first_logs(self.hopeful) + judge.corrections(self.describer, self.hopeful)
        return self.compared.pairs.take(self.hopeful), expit(logs)


def _by_cosine(compared: Compared) -> NDArray[np.float32]:
    return np.asarray(_COSINE_SLOPE * (compared.words("cosine") - _EVEN_COSINE))


def _friends_of_friends(beliefs: Beliefs, count: int) -> Ints:
    """The pairs that a third record would join. Once compared, those that disagree keep it from that."""
    likely = np.flatnonzero(beliefs.probabilities > 0.3)
    ones, others = beliefs.compared.pairs.take(likely)
    ones, others = np.concatenate([ones, others]), np.concatenate([others, ones])
    order = sort_order([ones, best_first(np.tile(beliefs.probabilities[likely], 2)), others])
    order = order[rank_in_run(ones[order]) < _FRIENDS]
    friends = scipy.sparse.csr_array(
        (np.ones(len(order), np.float32), (ones[order], others[order])), (count, count)
    )
    found = (friends @ friends + friends.T @ friends).tocoo()
    pairs = Pairs(found.row.astype(np.int64), found.col.astype(np.int64))
    return distinct_keys(pairs.keys(count)[found.row != found.col])
