"""The nearest-neighbour baselines: `nn`'s neighbours, combined in other ways."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from whirl.columns.arrays import Floats, best_first, group, sort_order
from whirl.kernels.search.scores import round_scores
from whirl.tasks.learning.evidence import matched_examples
from whirl.tasks.learning.matches import Matcher, Matches
from whirl.tasks.learning.model import Model, Votes


class NeighbourModel(Model):
    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.training)

    @abstractmethod
    def shares(self, near: Matches) -> Floats:
        """What each neighbour adds to its label's score."""

    def vote(self, texts: pa.Array, top: int) -> Votes:
        """A tie goes to the label that has the nearer neighbour."""
        near = self.matcher.direct(texts)
        labels = self.training.labels[near.examples]
        pairs, firsts = group([near.rows, labels], len(labels))
        scores = round_scores(np.bincount(pairs, self.shares(near), len(firsts)).astype(np.float64))
        votes = Votes(near.rows[firsts], labels[firsts], scores, np.full(len(firsts), self.name))
        ranked = votes.take(sort_order([votes.rows, best_first(scores)]))
        return ranked.best(top).completed(len(texts), self.training.sizes)

    def why(self, texts: pa.Array, votes: Votes) -> list[str]:
        return matched_examples(self.training, votes, self.matcher.direct(texts))


class Nearest(NeighbourModel):
    name = "1nn"

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(replace(self.training, k=1))

    def shares(self, near: Matches) -> Floats:
        return near.scores


class Summed(NeighbourModel):
    name = "knn-sum"

    def shares(self, near: Matches) -> Floats:
        return near.scores / np.bincount(near.rows, near.scores)[near.rows]


class Counted(NeighbourModel):
    name = "knn-vote"

    def shares(self, near: Matches) -> Floats:
        return 1 / np.bincount(near.rows)[near.rows]
