"""Train and test methods on the same trials."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, group, rank_in_run
from whirl.errors import printable
from whirl.tasks.classification.measures import macro_f1
from whirl.tasks.classification.methods import METHODS
from whirl.tasks.classification.trials import Size, Trial
from whirl.tasks.learning.corpus import Corpus
from whirl.tasks.learning.model import Training
from whirl.tasks.learning.progress import within
from whirl.tasks.learning.tables import NO_TEXTS

WHOLE = Size(100)
# `auto` on all the rows judges their labels too, for which it keeps this many of each row's best.
_RANKED = 20


class Contender(NamedTuple):
    """With a `part`, it has only that one of several backgrounds."""

    method: str
    has_background: bool
    part: str | None = None

    def __str__(self) -> str:
        is_optional = METHODS[self.method].background == "optional"
        named = self.part or ("background" if is_optional and self.has_background else None)
        return " + ".join(filter(None, [self.method, named]))


class Ranking(NamedTuple):
    """Each text's best labels in a row, best first. Where it has fewer, the rest are -1 and score 0."""

    labels: Ints
    scores: Floats


@dataclass(frozen=True, eq=False)
class Outcome:
    """For each trial: how many rows it learned from, and its test rows with their true and likely labels."""

    examples: list[int]
    rows: list[Ints]
    truths: list[Ints]
    rankings: list[Ranking]

    @property
    def predictions(self) -> list[Ints]:
        return [ranking.labels[:, 0] for ranking in self.rankings]

    @cached_property
    def accuracies(self) -> Floats:
        return np.array(
            [np.mean(one == other) for one, other in zip(self.truths, self.predictions, strict=True)]
        )

    @cached_property
    def macro_f1s(self) -> Floats:
        return np.array(list(map(macro_f1, self.truths, self.predictions)))

    def pooled(self) -> tuple[Ints, Ranking]:
        """The test rows of all the trials, and their ranking."""
        return np.concatenate(self.rows), Ranking(*map(np.concatenate, zip(*self.rankings, strict=True)))


Outcomes = dict[Size, dict[Contender, Outcome]]


class Experiment:
    """The trials point at rows of `texts` and `labels`. `parts` are those of the background, by name."""

    def __init__(
        self,
        texts: pa.Array,
        labels: Ints,
        trials: Sequence[Trial],
        background: pa.Array,
        k: int = 30,
        parts: Mapping[str, pa.Array] | None = None,
    ) -> None:
        self.texts, self.labels, self._trials, self._k = texts, labels, trials, k
        used = np.unique(np.concatenate([rows for trial in trials for rows in trial]))
        expected = texts.take(arrow.from_numpy(used))
        self._backgrounds = {
            name: Corpus(part, expected) for name, part in [(None, background), *(parts or {}).items()]
        }
        self._no_background = Corpus(NO_TEXTS)
        self._outcomes: dict[tuple[Size, Contender], Outcome] = {}

    def on(self, trials: Sequence[Trial]) -> "Experiment":
        """Other trials of the same rows. They share what has been worked out from the backgrounds."""
        other = copy(self)
        other._trials, other._outcomes = trials, {}
        return other

    def run(self, sizes: Sequence[Size], contenders: Sequence[Contender]) -> Outcomes:
        outcomes: Outcomes = {size: {} for size in sizes}
        steps = [(size, contender) for size in sizes for contender in contenders]
        for done, step in enumerate(steps):
            size, contender = step
            if step not in self._outcomes:
                with within(slice(done, done + 1), len(steps), f"{printable(str(contender))} at {size}"):
                    self._outcomes[step] = self.outcome(size, contender)
            outcomes[size][contender] = self._outcomes[step]
        return outcomes

    def outcome(self, size: Size, contender: Contender) -> Outcome:
        trials = [Trial(np.sort(size.of(train, self.labels)), test) for train, test in self._trials]
        # Draws that all take every training row are one trial.
        distinct = {(trial.train.tobytes(), trial.test.tobytes()): trial for trial in trials}.values()
        top = _RANKED if (size, contender.method) == (WHOLE, "auto") else 1
        return Outcome(
            [len(trial.train) for trial in distinct],
            [trial.test for trial in distinct],
            [self.labels[trial.test] for trial in distinct],
            [self._rank(contender, trial, top) for trial in distinct],
        )

    def _rank(self, contender: Contender, trial: Trial, top: int) -> Ranking:
        train, test = (self.texts.take(arrow.from_numpy(rows)) for rows in trial)
        known = self.labels[trial.train]
        labels, firsts = group([known], len(known))
        background = self._backgrounds[contender.part] if contender.has_background else self._no_background
        votes = METHODS[contender.method].train(Training(train, labels, background, self._k)).vote(test, top)
        ranking = Ranking(np.full((len(test), top), -1), np.zeros((len(test), top)))
        places = votes.rows, rank_in_run(votes.rows)
        ranking.labels[places], ranking.scores[places] = known[firsts][votes.labels], votes.scores
        return ranking


def first_words(texts: pa.Array, count: int) -> pa.Array:
    """White space parts the words."""
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(texts))
    return pc.binary_join(pc.list_slice(words, 0, min(count, 2**30)), arrow.scalar(" "))
