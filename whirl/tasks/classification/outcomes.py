"""What a method made of the test rows of some trials."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.tasks.classification.calibration import LIKELY
from whirl.tasks.classification.measures import f1s_of_sets, macro_f1


class Ranking(NamedTuple):
    """Each text's best labels in a row, best first. Where it has fewer, the rest are -1 and score 0."""

    labels: Ints
    scores: Floats


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """For each trial: how many rows it learned from, and which it was tested on."""

    examples: list[int]
    rows: list[Ints]

    @property
    @abstractmethod
    def figures(self) -> dict[str, Floats]:
        """Each has a value for each trial. Methods are compared by the first."""

    @abstractmethod
    def decisions(self, classes: int) -> tuple[csr_array, csr_array, Floats]:
        """For all the test rows: their true and predicted labels by class, and how sure it was of each."""

    @property
    def merits(self) -> Floats:
        return next(iter(self.figures.values()))

    @property
    def accuracies(self) -> Floats:
        return self.figures["accuracy"]


@dataclass(frozen=True, eq=False)
class OneLabel(Outcome):
    truths: list[Ints]
    rankings: list[Ranking]

    @property
    def predictions(self) -> list[Ints]:
        return [ranking.labels[:, 0] for ranking in self.rankings]

    @property
    def ranking(self) -> Ranking:
        return Ranking(*map(np.concatenate, zip(*self.rankings, strict=True)))

    @cached_property
    def figures(self) -> dict[str, Floats]:
        return {
            "accuracy": np.array([np.mean(each) for each in map(np.equal, self.truths, self.predictions)]),
            "macro_f1": np.array(list(map(macro_f1, self.truths, self.predictions))),
        }

    def decisions(self, classes: int) -> tuple[csr_array, csr_array, Floats]:
        scores = self.ranking.scores[:, 0]
        marks, starts = np.ones(len(scores), np.bool_), np.arange(len(scores) + 1)
        truths, predictions = (
            csr_array((marks, np.concatenate(labels), starts), (len(scores), classes))
            for labels in (self.truths, self.predictions)
        )
        return truths, predictions, scores


@dataclass(frozen=True, eq=False)
class SeveralLabels(Outcome):
    """`truths` and `chances` are by row and class. A row is right only if all its labels are."""

    truths: list[Mask]
    chances: list[Floats]

    @cached_property
    def figures(self) -> dict[str, Floats]:
        trials = [
            (truth, chances >= LIKELY) for truth, chances in zip(self.truths, self.chances, strict=True)
        ]
        micro, macro = np.transpose([f1s_of_sets(*trial) for trial in trials])
        accuracies = np.array([np.equal(*trial).all(axis=1).mean() for trial in trials])
        return {"micro_f1": micro, "macro_f1": macro, "accuracy": accuracies}

    def decisions(self, classes: int) -> tuple[csr_array, csr_array, Floats]:
        chances = np.concatenate(self.chances)
        # A text of which nothing is known has only zeros.
        sureness = np.maximum(chances, 1 - chances).prod(axis=1) * chances.any(axis=1)
        return csr_array(np.concatenate(self.truths)), csr_array(chances >= LIKELY), sureness
