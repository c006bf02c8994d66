"""Learns without labels: believes what the evidence says, and weighs the evidence by what is believed."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse

from whirl.columns.arrays import Ints, best_first, find, rank_in_run, sort_order
from whirl.similarity.learned.assessment import Assessment, Shape, believe, setting_of
from whirl.similarity.learned.candidates import Pairs, candidates, distinct_keys
from whirl.similarity.learned.comparing import Comparer
from whirl.similarity.learned.evidence import Beliefs, Samples, Weights, learn_weights
from whirl.similarity.learned.judges import Judge
from whirl.similarity.learned.model import Model
from whirl.similarity.learned.records import Field, Records
from whirl.similarity.learned.verdicts import Verdicts
from whirl.support import runtime

if TYPE_CHECKING:
    from whirl.similarity.learned.meanings import Meanings

# Embeds the main field, if meaning can tell anything of it.
Meaning = Callable[[Field | None], "Meanings | None"]

_ROUNDS = 3
_FEW_RECORDS, _MOSTLY = 60, 0.7
_FORGOTTEN_ODDS = -13.0
_FRIENDS = 8


class Learner:
    """Once made, it has an `assessment` of the candidates, and a `model`. Given one, it learns nothing."""

    def __init__(self, records: Records, model: Model | None = None, meaning: Meaning | None = None) -> None:
        self.records, self._comparer, self.given = records, Comparer(records), model
        if model is None:
            self._samples = Samples.of(self._comparer)
        else:
            self._comparer.main = None if model.main is None else records.fields[model.main]
        weights = self._weights(0, None)
        self.shape = shape = self._shape(weights) if model is None else model.shape
        pairs, neighbours = candidates(records, shape == "lists")
        meanings = None if meaning is None or shape == "fields" else meaning(self._comparer.main)
        if meanings is not None:
            keys = np.append(pairs.keys(records.count), meanings.nominated)
            pairs = Pairs.of(distinct_keys(keys), records.count)
        crowding = self._comparer.crowding(neighbours)
        self._compared = self._comparer.compare(pairs, "comparing", shape != "fields")
        odds = weights.log_odds(self._compared)
        # The rounds do without these, but answers may yet speak for them.
        is_forgotten = (odds <= _FORGOTTEN_ODDS) & (shape == "fields")
        self._forgotten = self._compared.take(np.flatnonzero(is_forgotten))
        if is_forgotten.any():
            self._compared, odds = self._compared.take(np.flatnonzero(~is_forgotten)), odds[~is_forgotten]
        count = len(model.rounds) - 1 if model else 1 if shape in ("list", "lists") else _ROUNDS
        rates = [weights.rates]
        for done in range(count):
            runtime.current().report("learning", done, count)
            beliefs = believe(shape, self._comparer, self._compared, odds)
            weights = self._weights(done + 1, beliefs)
            rates.append(weights.rates)
            if records.is_one_table:
                self._compare_friends(beliefs)
            odds = weights.log_odds(self._compared)
        beliefs = believe(shape, self._comparer, self._compared, odds)
        setting = setting_of(self._comparer, weights, shape, crowding, beliefs)
        self.assessment = Assessment(replace(setting, meanings=meanings), odds, beliefs)
        main = None if self._comparer.main is None else records.fields.index(self._comparer.main)
        self.model = model or Model(shape, main, records.probing, rates)

    def verdicts(self, judge: Judge | None) -> Verdicts:
        found = self.assessment.verdicts(judge)
        if not len(self._forgotten):
            return found
        count = self.records.count
        # Some were compared again, as friends of friends.
        rest = self._forgotten.take(
            np.flatnonzero(
                find(np.sort(found.compared.pairs.keys(count)), self._forgotten.pairs.keys(count)) < 0
            )
        )
        logs = np.append(found.logs, np.full(len(rest), _FORGOTTEN_ODDS))
        return replace(found, compared=found.compared.followed_by(rest), logs=logs)

    def _weights(self, round: int, beliefs: Beliefs | None) -> Weights:
        if self.given is None:
            return learn_weights(self.records, self._samples, beliefs)
        return Weights.of(self.records, self.given.rounds[round], beliefs)

    def _shape(self, weights: Weights) -> Shape:
        records, main = self.records, self._comparer.main
        potentials = {each.field: each.potential for each in weights.fields}
        is_text = main is not None and main.kind.role == "what"
        if main is not None and is_text and potentials[main] >= _MOSTLY * sum(potentials.values()):
            return "list" if records.is_one_table else "lists"
        if records.count < _FEW_RECORDS:
            return "few"
        if not records.is_one_table:
            return "tables"
        return "texts" if is_text else "fields"

    def _compare_friends(self, beliefs: Beliefs) -> None:
        count = self.records.count
        near = _friends_of_friends(beliefs, count)
        known = find(near, self._compared.pairs.keys(count))
        new = Pairs.of(np.delete(near, known[known >= 0]), count)
        self._compared = self._compared.followed_by(self._comparer.compare(new, None, self.shape != "fields"))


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
