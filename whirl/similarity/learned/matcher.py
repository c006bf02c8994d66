"""A matcher fitted to its tables: the probability of every pair of rows, and the reasons for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from whirl.columns.arrays import Floats, Ints, find
from whirl.columns.column import Column
from whirl.kernels.scores import round_scores
from whirl.similarity.learned.candidates import Pairs
from whirl.similarity.learned.comparing import Comparer
from whirl.similarity.learned.evidence import Weights
from whirl.similarity.learned.judges import Judge, judge_for
from whirl.similarity.learned.kinds import Kind
from whirl.similarity.learned.learning import Learner
from whirl.similarity.learned.levels import EQUAL
from whirl.similarity.learned.linkage import Linkage, link
from whirl.similarity.learned.records import Records, records_of


@dataclass(eq=False)
class Matcher:
    """`keys` name the pairs of records that have `probabilities`, in ascending order."""

    comparer: Comparer
    weights: Weights
    keys: Ints
    probabilities: Floats

    @classmethod
    def of(cls, learner: Learner, judge: Judge | None) -> "Matcher":
        pairs, probabilities = learner.verdicts(judge)
        keys = pairs.keys(learner.records.count)
        order = np.argsort(keys)
        return cls(learner.comparer, learner.weights, keys[order], probabilities[order])

    @property
    def records(self) -> Records:
        return self.comparer.records

    @property
    def pairs(self) -> Pairs:
        return Pairs.of(self.keys, self.records.count)

    def score(self, left: Ints, right: Ints) -> Floats:
        """Of rows. Within one table, it is the score of their groups."""
        ones, others = self.records.of_rows[0][left], self.records.of_rows[1][right]
        scores, known = np.zeros(len(left)), np.flatnonzero((ones >= 0) & (others >= 0))
        ones, others = ones[known], others[known]
        if self.records.is_one_table:
            copies = np.where(left[known] == right[known], 1.0, self.copies[ones])
            scores[known] = np.where(ones == others, copies, self.linkage.score(ones, others))
        else:
            scores[known] = self.alone(Pairs(ones, others))
        return round_scores(scores)

    def alone(self, pairs: Pairs) -> Floats:
        """The probability of each pair of records, before any are grouped."""
        places = find(self.keys, pairs.keys(self.records.count))
        return np.where(places < 0, 0, self.probabilities[places] if len(self.keys) else 0)

    @cached_property
    def linkage(self) -> Linkage:
        return link(self.pairs, self.probabilities, self.records.count)

    @cached_property
    def copies(self) -> Floats:
        """For each record, that two rows which have it are one thing: surely, unless it is mostly blank."""
        records = self.records
        own, usual = np.zeros(records.count), 0.0
        for weights in self.weights.fields:
            is_given = weights.field.codes >= 0
            worth = max(weights.worths[EQUAL], 0.1)
            own, usual = own + worth * is_given, usual + worth * is_given.sum() / max(records.count, 1)
        probabilities = expit(np.maximum(own - np.log(records.size), 20 * (own / max(usual, 1e-9) - 0.6)))
        return np.asarray(np.maximum(probabilities, self.linkage.closest))


def fit(names: Sequence[str], kinds: Sequence[Kind], tables: Sequence[Sequence[Column]]) -> Matcher:
    learner = Learner(records_of(names, kinds, tables))
    return Matcher.of(learner, None if learner.shape == "fields" else judge_for(learner.shape))
