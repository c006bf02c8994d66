"""What every method is given, and what it gives back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints, Mask, rank_in_run
from whirl.support import runtime
from whirl.tasks.learning.corpus import Corpus
from whirl.tasks.learning.progress import within

MAJORITY = "majority"
Learned = dict[str, NDArray[Any]]

_BATCH_ROWS, _BATCH_CELLS = 2**13, 2**22


@dataclass(frozen=True, eq=False)
class Training:
    """Labels are numbered from 0 in order of first appearance, so a tie goes to the earlier one.

    A text may be missing. `background` may be empty, and has no missing text.
    """

    texts: pa.Array
    labels: Ints
    background: Corpus
    k: int

    @cached_property
    def sizes(self) -> Ints:
        """How many rows each class has."""
        return np.bincount(self.labels)

    @property
    def classes(self) -> int:
        return len(self.sizes)


class Votes(NamedTuple):
    """Labels for texts: in the texts' order, each text's best first. `sources` name the step that decided.

    Every text has at least one. Where nothing speaks for any label it is the majority's, with a score of 0.
    """

    rows: Ints
    labels: Ints
    scores: Floats
    sources: NDArray[np.str_]

    def take(self, which: Ints | Mask) -> "Votes":
        return Votes(self.rows[which], self.labels[which], self.scores[which], self.sources[which])

    def best(self, top: int) -> "Votes":
        return self.take(rank_in_run(self.rows) < top)

    def completed(self, count: int, training: Training) -> "Votes":
        """With the majority's label for those of `count` texts that have no vote."""
        silent = np.flatnonzero(np.bincount(self.rows, minlength=count) == 0)
        guesses = Votes(
            silent,
            np.full(len(silent), training.sizes.argmax()),
            np.zeros(len(silent)),
            np.full(len(silent), MAJORITY),
        )
        return Votes.merged([self, guesses])

    @staticmethod
    def merged(parts: "list[Votes]") -> "Votes":
        votes = Votes(*map(np.concatenate, zip(*parts, strict=True)))
        return votes.take(np.argsort(votes.rows, kind="stable"))


class Model(ABC):
    """A method, trained. A text's votes never depend on the other texts of its batch."""

    name: ClassVar[str]

    def __init__(self, training: Training, learned: Learned | None = None) -> None:
        self.training = training
        self.learned = self.learn() if learned is None else learned

    @classmethod
    def suited_to(cls, training: Training) -> type["Model"]:
        """This method, or one that stands in for it on this training set."""
        return cls

    def learn(self) -> Learned:
        """All that is costly to work out again, as plain arrays: a pickle holds these and the texts."""
        return {}

    @abstractmethod
    def vote(self, texts: pa.Array, top: int) -> Votes:
        """Each text's `top` best labels."""

    @abstractmethod
    def why(self, texts: pa.Array, votes: Votes) -> list[str]:
        """The evidence for each vote, in a line."""


class ScoringModel(Model):
    """A method that scores every class for every text."""

    @abstractmethod
    def scores(self, texts: pa.Array) -> Floats:
        """A row for each text and a column for each class, from 0 to 1. Zeros where nothing is known."""

    def vote(self, texts: pa.Array, top: int) -> Votes:
        parts = []
        for batch in self.batches(len(texts)):
            with within(batch, len(texts), "classifying"):
                scores = self.scores(texts[batch])
            order = np.argsort(-scores, axis=1, kind="stable")[:, :top]
            best = np.take_along_axis(scores, order, axis=1)
            rows, ranks = np.nonzero(best)
            sources = np.full(len(rows), self.name)
            parts.append(Votes(rows + batch.start, order[rows, ranks], best[rows, ranks], sources))
            runtime.current().report("classifying", batch.stop, len(texts))
        return Votes.merged(parts).completed(len(texts), self.training)

    def batches(self, count: int) -> list[slice]:
        size = max(min(_BATCH_ROWS, _BATCH_CELLS // self.training.classes), 1)
        return runtime.slices(count, size) or [slice(0, 0)]
