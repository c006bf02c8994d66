"""The nearest-neighbour baselines: `nn`'s neighbours, combined in other ways."""

from abc import abstractmethod
from functools import cached_property

import numpy as np
import pyarrow as pa

from whirl.classification.features.neighbours import Neighbours, NeighbourSearch
from whirl.classification.learners.base import Learner, Votes
from whirl.classification.learners.evidence import matched_examples
from whirl.columns.arrays import Floats, best_first, group, sort_order
from whirl.kernels.search.scores import round_scores


class NeighbourLearner(Learner):
    @cached_property
    def search(self) -> NeighbourSearch:
        return NeighbourSearch(self.training, self.training.settings.k)

    @abstractmethod
    def shares(self, near: Neighbours) -> Floats:
        """What each neighbour adds to its label's score."""

    def vote(self, texts: pa.Array, top: int) -> Votes:
        """A tie goes to the label that has the nearer neighbour."""
        near = self.search.direct(texts)
        labels = self.training.labels[near.examples]
        pairs, firsts = group([near.rows, labels], len(labels))
        scores = round_scores(np.bincount(pairs, self.shares(near), len(firsts)).astype(np.float64))
        votes = Votes(near.rows[firsts], labels[firsts], scores, np.full(len(firsts), self.name))
        ranked = votes.take(sort_order([votes.rows, best_first(scores)]))
        return ranked.best(top).completed(len(texts), self.sizes)

    def why(self, texts: pa.Array, votes: Votes) -> list[str]:
        return matched_examples(self.training, votes, self.search.direct(texts))


class NearestNeighbour(NeighbourLearner):
    name = "1nn"

    @cached_property
    def search(self) -> NeighbourSearch:
        return NeighbourSearch(self.training, 1)

    def shares(self, near: Neighbours) -> Floats:
        return near.scores


class SummedNeighbours(NeighbourLearner):
    name = "knn-sum"

    def shares(self, near: Neighbours) -> Floats:
        return near.scores / np.bincount(near.rows, near.scores)[near.rows]


class CountedNeighbours(NeighbourLearner):
    name = "knn-vote"

    def shares(self, near: Neighbours) -> Floats:
        return 1 / np.bincount(near.rows)[near.rows]
