"""What every method is given, and what it gives back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from whirl.columns import arrow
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
    `meaning` is False, or the model that embeds texts. `names` are the classes as text, if they are known.
    Where a text may have any number of labels, `sets` has them, by row and class, and `labels` are all 0.
    """

    texts: pa.Array
    labels: Ints
    background: Corpus
    k: int
    meaning: Any = False
    names: pa.Array | None = None
    sets: Mask | None = None

    @cached_property
    def sizes(self) -> Ints:
        """How many rows each class has."""
        return np.bincount(self.labels) if self.sets is None else self.sets.sum(axis=0)

    @property
    def classes(self) -> int:
        return len(self.sizes)

    @property
    def members(self) -> Mask:
        """By row and class."""
        return self.labels[:, None] == np.arange(self.classes) if self.sets is None else self.sets

    def take(self, rows: Ints) -> "Training":
        texts, sets = self.texts.take(arrow.from_numpy(rows)), None if self.sets is None else self.sets[rows]
        return replace(self, texts=texts, labels=self.labels[rows], sets=sets)

    @property
    def has_texts(self) -> bool:
        return bool(self.texts.null_count < len(self.texts))

    def without_texts(self) -> "Training":
        """Every text is missing, the background's too. Of the labels, only the classes' sizes are left."""
        return replace(
            self,
            texts=pa.nulls(len(self.texts), arrow.TEXT),
            labels=np.sort(self.labels),
            background=Corpus(pa.nulls(len(self.background), arrow.TEXT)),
            sets=None if self.sets is None else np.sort(self.sets, axis=0),
        )


class Votes(NamedTuple):
    """Labels for texts: in the texts' order, each text's best first. `sources` name the step that decided.

    Every text has at least one. Where nothing speaks for any label it is the majority's, with a score of 0.
    """

    rows: Ints
    labels: Ints
    scores: Floats
    sources: NDArray[np.str_]

    @staticmethod
    def of(scores: Floats, top: int, source: str) -> "Votes":
        """From a row for each text and a column for each class. A score of 0 is no vote."""
        order = np.argsort(-scores, axis=1, kind="stable")[:, :top]
        best = np.take_along_axis(scores, order, axis=1)
        rows, ranks = np.nonzero(best)
        return Votes(rows, order[rows, ranks], best[rows, ranks], np.full(len(rows), source))

    def table(self, count: int, classes: int) -> Floats:
        """The scores, with a row for each of `count` texts and a column for each class."""
        scores = np.zeros((count, classes))
        scores[self.rows, self.labels] = self.scores
        return scores

    def take(self, which: Ints | Mask) -> "Votes":
        return Votes(self.rows[which], self.labels[which], self.scores[which], self.sources[which])

    def best(self, top: int) -> "Votes":
        return self.take(rank_in_run(self.rows) < top)

    def completed(self, count: int, sizes: Ints | Floats) -> "Votes":
        """With the largest class for those of `count` texts that have no vote."""
        silent = np.flatnonzero(np.bincount(self.rows, minlength=count) == 0)
        guesses = Votes(
            silent,
            np.full(len(silent), sizes.argmax()),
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
    # Whether its scores are already probabilities that held-out rows bore out.
    is_calibrated: ClassVar[bool] = False
    # The parts of `learned` that have a row for each text, and so are saved only with the texts.
    by_text: ClassVar[frozenset[str]] = frozenset()

    def __init__(self, training: Training, learned: Learned | None = None) -> None:
        self.training = training
        self.learned = self.learn() if learned is None else learned

    @classmethod
    def suited_to(cls, training: Training) -> type["Model"]:
        """This method, or one that stands in for it on this training set."""
        return cls

    @property
    def needs_texts(self) -> bool:
        """Whether it votes by the texts that it learned from, or by a vector for each."""
        return True

    def learn(self) -> Learned:
        """All that is costly to work out again, as plain arrays, which a saved model holds."""
        return {}

    @abstractmethod
    def vote(self, texts: pa.Array, top: int) -> Votes:
        """Each text's `top` best labels."""

    @abstractmethod
    def why(self, texts: pa.Array, votes: Votes) -> list[str]:
        """The evidence for each vote, in a line."""

    def scores(self, texts: pa.Array) -> Floats:
        """A row for each text and a column for each class, from 0 to 1. Zeros where nothing is known."""
        return self.vote(texts, self.training.classes).table(len(texts), self.training.classes)

    def fits(self, texts: pa.Array) -> Floats:
        """For each text, a number that is low if it fits no class."""
        return self.vote(texts, 1).scores


class ScoringModel(Model):
    """A method that scores every class for every text."""

    @abstractmethod
    def scores(self, texts: pa.Array) -> Floats:
        """The votes follow from these."""

    def vote(self, texts: pa.Array, top: int) -> Votes:
        parts = []
        for batch in self.batches(len(texts)):
            with within(batch, len(texts), "classifying"):
                scores = self.scores(texts[batch])
            votes = Votes.of(scores, top, self.name)
            parts.append(votes._replace(rows=votes.rows + batch.start))
            runtime.current().report("classifying", batch.stop, len(texts))
        return Votes.merged(parts).completed(len(texts), self.training.sizes)

    def batches(self, count: int) -> list[slice]:
        size = max(min(_BATCH_ROWS, _BATCH_CELLS // self.training.classes), 1)
        return runtime.slices(count, size) or [slice(0, 0)]
