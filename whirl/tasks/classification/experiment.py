"""Train and test methods on the same trials."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, group
from whirl.tasks.classification.measures import macro_f1
from whirl.tasks.classification.methods import METHODS
from whirl.tasks.classification.trials import Size, Trial
from whirl.tasks.learning.corpus import Corpus
from whirl.tasks.learning.model import Training
from whirl.tasks.learning.progress import within
from whirl.tasks.learning.tables import NO_TEXTS


class Contender(NamedTuple):
    method: str
    has_background: bool

    def __str__(self) -> str:
        is_optional = METHODS[self.method].background == "optional"
        return f"{self.method} + background" if is_optional and self.has_background else self.method


@dataclass(frozen=True, eq=False)
class Outcome:
    """For each trial: how many rows it learned from, and its test rows' true and predicted labels."""

    examples: list[int]
    truths: list[Ints]
    predictions: list[Ints]

    @cached_property
    def accuracies(self) -> Floats:
        return np.array(
            [np.mean(one == other) for one, other in zip(self.truths, self.predictions, strict=True)]
        )

    @cached_property
    def macro_f1s(self) -> Floats:
        return np.array(list(map(macro_f1, self.truths, self.predictions)))


Outcomes = dict[Size, dict[Contender, Outcome]]


class Experiment:
    """The trials point at rows of `texts` and `labels`."""

    def __init__(
        self, texts: pa.Array, labels: Ints, trials: Sequence[Trial], background: pa.Array, k: int = 30
    ) -> None:
        self._texts, self._labels, self._trials, self._k = texts, labels, trials, k
        used = np.unique(np.concatenate([rows for trial in trials for rows in trial]))
        self._backgrounds = {
            True: Corpus(background, texts.take(arrow.from_numpy(used))),
            False: Corpus(NO_TEXTS),
        }

    def run(self, sizes: Sequence[Size], contenders: Sequence[Contender]) -> Outcomes:
        outcomes: Outcomes = {size: {} for size in sizes}
        steps = [(size, contender) for size in sizes for contender in contenders]
        for done, (size, contender) in enumerate(steps):
            with within(slice(done, done + 1), len(steps), f"{contender} at {size}"):
                outcomes[size][contender] = self.outcome(size, contender)
        return outcomes

    def outcome(self, size: Size, contender: Contender) -> Outcome:
        trials = [Trial(np.sort(size.of(train, self._labels)), test) for train, test in self._trials]
        # Draws that all take every training row are one trial.
        distinct = {(trial.train.tobytes(), trial.test.tobytes()): trial for trial in trials}.values()
        return Outcome(
            [len(trial.train) for trial in distinct],
            [self._labels[trial.test] for trial in distinct],
            [self._predict(contender, trial) for trial in distinct],
        )

    def _predict(self, contender: Contender, trial: Trial) -> Ints:
        train, test = (self._texts.take(arrow.from_numpy(rows)) for rows in trial)
        known = self._labels[trial.train]
        labels, firsts = group([known], len(known))
        training = Training(train, labels, self._backgrounds[contender.has_background], self._k)
        predicted: Ints = known[firsts][METHODS[contender.method].train(training).vote(test, 1).labels]
        return predicted


def first_words(texts: pa.Array, count: int) -> pa.Array:
    """White space parts the words."""
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(texts))
    return pc.binary_join(pc.list_slice(words, 0, min(count, 2**30)), arrow.scalar(" "))
