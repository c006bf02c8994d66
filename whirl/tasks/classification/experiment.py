"""Train and test methods on the same trials."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask, group, rank_in_run
from whirl.errors import printable
from whirl.tasks.classification.methods import METHODS
from whirl.tasks.classification.outcomes import OneLabel, Outcome, Ranking, SeveralLabels
from whirl.tasks.classification.trials import Size, Trial
from whirl.tasks.learning.corpus import Corpus
from whirl.tasks.learning.model import Model, Training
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
    has_meaning: bool = False

    def __str__(self) -> str:
        is_optional = METHODS[self.method].background == "optional"
        named = self.part or ("background" if is_optional and self.has_background else None)
        return " + ".join(filter(None, [self.method, named, "meaning" * self.has_meaning]))


Outcomes = dict[Size, dict[Contender, Outcome]]


class Experiment:
    """The trials point at rows of `texts` and `labels`. `parts` are those of the background, by name.

    `meaning`, `names` and `sets` are as in `Training`.
    """

    def __init__(
        self,
        texts: pa.Array,
        labels: Ints,
        trials: Sequence[Trial],
        background: pa.Array,
        k: int = 30,
        *,
        parts: Mapping[str, pa.Array] | None = None,
        meaning: object = False,
        names: pa.Array = None,
        sets: Mask | None = None,
    ) -> None:
        self.texts, self._labels, self._trials, self._k = texts, labels, trials, k
        self._meaning, self.names, self._sets = meaning, names, sets
        self._backgrounds = {
            name: Corpus(part) for name, part in [(None, background), *(parts or {}).items()]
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
        trials = [Trial(np.sort(size.of(train, self._labels)), test) for train, test in self._trials]
        # Draws that all take every training row are one trial.
        distinct = {(trial.train.tobytes(), trial.test.tobytes()): trial for trial in trials}.values()
        examples, rows = [len(trial.train) for trial in distinct], [trial.test for trial in distinct]
        if (sets := self._sets) is not None:
            chances = [self._chances(contender, trial, sets) for trial in distinct]
            return SeveralLabels(examples, rows, [sets[test] for test in rows], chances)
        top = _RANKED if (size, contender.method) == (WHOLE, "auto") else 1
        rankings = [self._ranking(contender, trial, top) for trial in distinct]
        return OneLabel(examples, rows, [self._labels[test] for test in rows], rankings)

    def _ranking(self, contender: Contender, trial: Trial, top: int) -> Ranking:
        known, test = self._labels[trial.train], self.texts.take(arrow.from_numpy(trial.test))
        labels, firsts = group([known], len(known))
        votes = self._trained(contender, trial.train, known[firsts], labels).vote(test, top)
        ranking = Ranking(np.full((len(test), top), -1), np.zeros((len(test), top)))
        places = votes.rows, rank_in_run(votes.rows)
        ranking.labels[places], ranking.scores[places] = known[firsts][votes.labels], votes.scores
        return ranking

    def _chances(self, contender: Contender, trial: Trial, sets: Mask) -> Floats:
        known, test = sets[trial.train], self.texts.take(arrow.from_numpy(trial.test))
        classes, chances = np.flatnonzero(known.any(axis=0)), np.zeros((len(test), sets.shape[1]))
        if len(classes):
            model = self._trained(
                contender, trial.train, classes, self._labels[trial.train], known[:, classes]
            )
            votes = model.vote(test, len(classes))
            chances[votes.rows, classes[votes.labels]] = votes.scores
        return chances

    def _trained(
        self, contender: Contender, rows: Ints, classes: Ints, labels: Ints, sets: Mask | None = None
    ) -> Model:
        """`labels` and `sets` are in terms of `classes`, which are those that the rows have."""
        training = Training(
            self.texts.take(arrow.from_numpy(rows)),
            labels,
            self._backgrounds[contender.part] if contender.has_background else self._no_background,
            self._k,
            contender.has_meaning and self._meaning,
            None if self.names is None else self.names.take(arrow.from_numpy(classes)),
            sets,
        )
        return METHODS[contender.method].train(training)


def first_words(texts: pa.Array, count: int) -> pa.Array:
    """White space parts the words."""
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(texts))
    return pc.binary_join(pc.list_slice(words, 0, min(count, 2**30)), arrow.scalar(" "))
