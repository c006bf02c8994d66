"""What every learner does, and the votes that it gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from whirl.classification.features.terms import Parameters
from whirl.classification.inputs.training import Training
from whirl.classification.progress import within
from whirl.columns.arrays import Floats, Ints, Mask, rank_in_run, sort_order
from whirl.support import runtime

MAJORITY = "majority"
# Where a text may have several labels, it gets those that are at least this likely.
LIKELY = 0.5

_BATCH_ROWS, _BATCH_CELLS = 2**13, 2**22
_FOLDS = 5
# So many rows settle a few weights and thresholds, so a large training set pays for one fold only.
_ENOUGH_HELD_OUT, _LARGEST_FOLD = 1000, 3000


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

    def table(self, count: int, class_count: int) -> Floats:
        """The scores, with a row for each of `count` texts and a column for each class."""
        scores = np.zeros((count, class_count))
        scores[self.rows, self.labels] = self.scores
        return scores

    def take(self, which: Ints | Mask) -> "Votes":
        return Votes(self.rows[which], self.labels[which], self.scores[which], self.sources[which])

    def best(self, top: int) -> "Votes":
        return self.take(rank_in_run(self.rows) < top)

    def completed(self, count: int, sizes: Ints) -> "Votes":
        """With the largest class for those of `count` texts that have no vote."""
        silent = np.flatnonzero(np.bincount(self.rows, minlength=count) == 0)
        labels, scores = np.full(len(silent), sizes.argmax()), np.zeros(len(silent))
        return Votes.merged([self, Votes(silent, labels, scores, np.full(len(silent), MAJORITY))])

    @staticmethod
    def merged(parts: "list[Votes]") -> "Votes":
        votes = Votes(*map(np.concatenate, zip(*parts, strict=True)))
        return votes.take(np.argsort(votes.rows, kind="stable"))


class HeldOut(NamedTuple):
    """Examples, each with the `Learner.scores` and `Learner.typicality` that it got while it was held out."""

    rows: Ints
    scores: Floats
    typicality: Floats


class Learner(ABC):
    """A method, trained. A text's votes never depend on the other texts of its batch."""

    name: ClassVar[str]
    # Whether its scores are already probabilities that held-out examples bore out.
    is_calibrated: ClassVar[bool] = False
    # The parts of `learned` that have a row for each text, and so are saved only with the texts.
    by_text: ClassVar[frozenset[str]] = frozenset()
    # What it has to tell the user of its training.
    notices: Sequence[str] = ()

    def __init__(self, training: Training, learned: Parameters | None = None) -> None:
        """It learns here, unless it is given what a saved model had `learned`."""
        self.training = training
        self.learned = self.learn() if learned is None else learned

    @classmethod
    def suited_to(cls, training: Training) -> type["Learner"]:
        """This learner, or one that stands in for it on this training set."""
        return cls

    @property
    def needs_texts(self) -> bool:
        """Whether it votes by the texts that it learned from."""
        return True

    @property
    def sizes(self) -> Ints:
        """How common each class is."""
        return self.training.sizes

    def learn(self) -> Parameters:
        """All that is costly to work out again."""
        return {}

    @abstractmethod
    def vote(self, texts: pa.Array, top: int) -> Votes:
        """Each text's `top` best labels."""

    @abstractmethod
    def why(self, texts: pa.Array, votes: Votes) -> list[str]:
        """The evidence for each vote, in a line."""

    def scores(self, texts: pa.Array) -> Floats:
        """A row for each text and a column for each class, from 0 to 1. Zeros where nothing is known."""
        return self.vote(texts, self.training.class_count).table(len(texts), self.training.class_count)

    def typicality(self, texts: pa.Array) -> Floats:
        """For each text, a number that is low if it fits no class."""
        return self.vote(texts, 1).scores

    def held_out(self) -> HeldOut:
        parts = [HeldOut(np.arange(0), np.zeros((0, self.training.class_count)), np.zeros(0))]
        splits = folds(self.training)
        for done, (kept, held) in enumerate(splits):
            with within(slice(done, done + 1), len(splits), "holding examples out"):
                other, texts = type(self)(self.training.take(kept)), self.training.take(held).texts
                parts.append(HeldOut(held, other.scores(texts), other.typicality(texts)))
        return HeldOut(*map(np.concatenate, zip(*parts, strict=True)))


class ScoringLearner(Learner):
    """A learner that scores every class for every text."""

    @property
    def source(self) -> str:
        return self.name

    @abstractmethod
    def scores(self, texts: pa.Array) -> Floats:
        """The votes follow from these."""

    def vote(self, texts: pa.Array, top: int) -> Votes:
        parts = []
        for batch in self.batches(len(texts)):
            with within(batch, len(texts), "classifying"):
                votes = Votes.of(self.scores(texts[batch]), top, self.source)
            parts.append(votes._replace(rows=votes.rows + batch.start))
            runtime.current().report("classifying", batch.stop, len(texts))
        return Votes.merged(parts).completed(len(texts), self.sizes)

    def batches(self, count: int) -> list[slice]:
        size = max(min(_BATCH_ROWS, _BATCH_CELLS // self.training.class_count), 1)
        return runtime.slices(count, size) or [slice(0, 0)]


def folds(training: Training) -> list[tuple[Ints, Ints]]:
    """The examples to learn from, and those to hold out. A class's only example is never held out."""
    labels = training.labels
    found: list[tuple[Ints, Ints]] = []
    count = max(_FOLDS, len(labels) // _LARGEST_FOLD)
    places = np.empty(len(labels), np.int64)
    places[sort_order([labels])] = np.arange(len(labels)) % count
    places[np.bincount(labels)[labels] == 1] = -1
    for fold in np.unique(places[places >= 0]):
        if sum(len(held) for _, held in found) < _ENOUGH_HELD_OUT:
            found.append((np.flatnonzero(places != fold), np.flatnonzero(places == fold)))
    return found
