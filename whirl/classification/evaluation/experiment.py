"""Train and test methods on the same trials: which rows each learns from, and which it is tested on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array
from sklearn.metrics import f1_score

from whirl.classification.features.matrices import one_hot
from whirl.classification.inputs.tables import Labeled
from whirl.classification.inputs.training import Corpus, Settings, Training
from whirl.classification.learners.base import LIKELY, Votes
from whirl.classification.methods import METHODS, trained
from whirl.classification.progress import within
from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask, group, offsets_of, rank_in_run, sort_order
from whirl.errors import WhirlError, counted, printable, quoted

# `auto` on all the rows judges their labels too, for which it keeps this many of each row's best.
RANKED = 20


class Trial(NamedTuple):
    """A smaller training set is taken from the start of `train`, so each size includes those below it."""

    train: Ints
    test: Ints


class Size(NamedTuple):
    """A percentage of the training rows, or a number of rows for each class."""

    amount: float
    per_class: bool = False

    def of(self, rows: Ints, labels: Ints) -> Ints:
        if not self.per_class:
            return rows[: max(int(len(rows) * self.amount / 100), 1)]
        order = sort_order([labels[rows]])
        return rows[np.sort(order[rank_in_run(labels[rows][order]) < self.amount])]

    def __str__(self) -> str:
        return f"{self.amount:g} a class" if self.per_class else f"{self.amount:g}%"


WHOLE = Size(100)


class TrialRows(NamedTuple):
    """The labeled rows, then any test rows. `labels`, `names` and `sets` are as in `Labeled`."""

    texts: pa.Array
    labels: Ints
    names: pa.Array
    sets: Mask | None
    trials: list[Trial]
    notices: Sequence[str] = ()


def into_folds(labeled: Labeled, folds: int, seed: int | None) -> TrialRows:
    labels, sets, title, notices = labeled.labels, labeled.sets, labeled.column.title, []
    if len(labels) < folds:
        raise WhirlError(
            f"{title} has {counted(len(labels), 'labeled row')}, too few for {folds} folds",
            hint="label more rows, or ask for fewer folds",
        )
    if len(lone := np.flatnonzero((np.bincount(labels) if sets is None else sets.sum(axis=0)) == 1)):
        notices.append(
            f"{title} has {counted(len(lone), 'label')} with one row, which no fold can get right, "
            f"such as {quoted(labeled.names[int(lone[0])].as_py())}"
        )
    return TrialRows(
        labeled.texts, labels, labeled.names, sets, cross_validation(labels, folds, seed), notices
    )


def with_test(train: Labeled, test: Labeled, draws: int, seed: int | None) -> TrialRows:
    names, known = pc.unique(pa.concat_arrays([train.names, test.names])), len(train.names)
    numbers, first_test = arrow.to_numpy(pc.index_in(test.names, names)), len(train.labels)
    if train.sets is None:
        labels, sets = np.concatenate([train.labels, numbers[test.labels]]), None
        unseen = np.count_nonzero(labels >= known)
    else:
        labels = np.concatenate([train.labels, test.labels])
        sets = np.zeros((len(labels), len(names)), np.bool_)
        sets[:first_test, :known], sets[first_test:, numbers] = train.sets, test.sets
        unseen = np.count_nonzero(sets[:, known:].any(axis=1))
    notices = test.notices
    if unseen:
        notices.append(
            f"{test.column.title} has {counted(int(unseen), 'row')} with a label that {train.column.title} "
            f"lacks, such as {quoted(names[known].as_py())}; they count as errors"
        )
    trials = fixed_split(first_test, len(test.labels), draws, seed)
    return TrialRows(pa.concat_arrays([train.texts, test.texts]), labels, names, sets, trials, notices)


def cross_validation(labels: Ints, folds: int, seed: int | None) -> list[Trial]:
    """Each class is dealt evenly to the folds. With no seed, row i is in fold i mod `folds`."""
    order, fold_of = _order(len(labels), seed, 0), np.arange(len(labels)) % folds
    if seed is not None:
        fold_of[sort_order([labels[order]])] = fold_of.copy()
    return [Trial(order[fold_of != fold], order[fold_of == fold]) for fold in range(folds)]


def fixed_split(train_rows: int, test_rows: int, draws: int, seed: int | None) -> list[Trial]:
    """The test rows follow the training rows, which each draw takes in another order."""
    test = train_rows + np.arange(test_rows)
    return [Trial(_order(train_rows, seed, draw), test) for draw in range(1 if seed is None else draws)]


def _order(rows: int, seed: int | None, draw: int) -> Ints:
    return np.arange(rows) if seed is None else np.random.default_rng([seed, draw]).permutation(rows)


class Contender(NamedTuple):
    """With a `part`, it has only that one of several backgrounds."""

    method: str
    has_background: bool
    part: str | None = None
    has_meaning: bool = False

    def __str__(self) -> str:
        is_optional = METHODS[self.method].background == "optional"
        named = self.part or ("background" if is_optional and self.has_background else None)
        return " + ".join(filter(None, [self.method, named, "meaning" if self.has_meaning else None]))


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a method made of the test rows. For each trial: how many `examples` it had, and its test `rows`.

    `truths` and `votes` are about those of all the trials, one after another.
    """

    examples: list[int]
    rows: list[Ints]
    truths: csr_array
    votes: Votes
    is_multi_label: bool

    @cached_property
    def predictions(self) -> csr_array:
        """By row and class, as `truths` are."""
        given = self.votes.take(self.votes.scores >= LIKELY) if self.is_multi_label else self.votes.best(1)
        return csr_array((np.ones(len(given.rows), np.bool_), (given.rows, given.labels)), self.truths.shape)

    @cached_property
    def is_right(self) -> Mask:
        """A row is right only if all its labels are."""
        return np.asarray((self.truths != self.predictions).sum(axis=1) == 0)

    @cached_property
    def confidence(self) -> Floats:
        """How sure it was of each row's labels, all together."""
        if not self.is_multi_label:
            return self.votes.best(1).scores
        probabilities = self.votes.table(*self.truths.shape)
        return np.asarray(
            np.maximum(probabilities, 1 - probabilities).prod(axis=1) * probabilities.any(axis=1)
        )

    @cached_property
    def figures(self) -> dict[str, Floats]:
        """Each has a value for each trial. Methods are compared by the first."""
        parts = [slice(*ends) for ends in pairwise(offsets_of(np.array(list(map(len, self.rows)))))]
        accuracy = np.array([self.is_right[part].mean() for part in parts])
        macro = np.array([_f1(self.truths[part], self.predictions[part], "macro") for part in parts])
        if not self.is_multi_label:
            return {"accuracy": accuracy, "macro_f1": macro}
        micro = np.array([_f1(self.truths[part], self.predictions[part], "micro") for part in parts])
        return {"micro_f1": micro, "macro_f1": macro, "accuracy": accuracy}

    @property
    def merits(self) -> Floats:
        return next(iter(self.figures.values()))


OutcomesBySize = dict[Size, dict[Contender, Outcome]]


@dataclass(eq=False)
class Experiment:
    """`backgrounds` has the whole under None, and any parts by name. `settings` have `k` and `meaning`."""

    rows: TrialRows
    backgrounds: Mapping[str | None, Corpus]
    settings: Settings
    _outcomes: dict[tuple[Size, Contender], Outcome] = field(default_factory=dict, init=False)

    def run(self, sizes: Sequence[Size], contenders: Sequence[Contender]) -> OutcomesBySize:
        steps = [(size, contender) for size in sizes for contender in contenders]
        for done, (size, contender) in enumerate(steps):
            with within(slice(done, done + 1), len(steps), f"{printable(str(contender))} at {size}"):
                self.outcome(size, contender)
        return {
            size: {contender: self.outcome(size, contender) for contender in contenders} for size in sizes
        }

    def outcome(self, size: Size, contender: Contender) -> Outcome:
        if (size, contender) not in self._outcomes:
            self._outcomes[size, contender] = self._tried(size, contender)
        return self._outcomes[size, contender]

    def _tried(self, size: Size, contender: Contender) -> Outcome:
        labels, sets, class_count = self.rows.labels, self.rows.sets, len(self.rows.names)
        drawn = [Trial(np.sort(size.of(train, labels)), test) for train, test in self.rows.trials]
        # Draws that all take every training row are one trial.
        trials = {(trial.train.tobytes(), trial.test.tobytes()): trial for trial in drawn}.values()
        top = (
            class_count if sets is not None else RANKED if (size, contender.method) == (WHOLE, "auto") else 1
        )
        tested, parts = [trial.test for trial in trials], []
        for trial, start in zip(trials, offsets_of(np.array(list(map(len, tested)))), strict=False):
            votes = self._votes(contender, trial, top)
            parts.append(votes._replace(rows=votes.rows + start))
        rows = np.concatenate(tested)
        truths = (
            one_hot(labels[rows], class_count).astype(np.bool_) if sets is None else csr_array(sets[rows])
        )
        return Outcome(
            [len(each.train) for each in trials], tested, truths, Votes.merged(parts), sets is not None
        )

    def _votes(self, contender: Contender, trial: Trial, top: int) -> Votes:
        """The learner knows only the classes that its examples have, and numbers them in its own way."""
        texts, names, sets = self.rows.texts, self.rows.names, self.rows.sets
        labels = self.rows.labels[trial.train]
        if sets is None:
            numbers, firsts = group([labels], len(labels))
            classes, labels = labels[firsts], numbers
        else:
            classes = np.flatnonzero(sets[trial.train].any(axis=0))
            sets = sets[trial.train][:, classes]
        if not len(classes):
            return Votes.of(np.zeros((0, 1)), top, contender.method)
        training = Training(
            Settings(contender.method, self.settings.k, contender.has_meaning and self.settings.meaning),
            names.take(arrow.from_numpy(classes)),
            texts.take(arrow.from_numpy(trial.train)),
            labels,
            self.backgrounds[contender.part] if contender.has_background else Corpus(),
            sets,
        )
        votes = trained(training).vote(texts.take(arrow.from_numpy(trial.test)), top)
        return votes._replace(labels=classes[votes.labels])


def _f1(truths: csr_array, predictions: csr_array, average: str) -> float:
    """Over the classes that occur in either. Where none does, it is 1."""
    occurring = np.flatnonzero((truths + predictions).sum(axis=0))
    if len(occurring) < 2:
        # scikit-learn would take a single column for the labels of two classes.
        truths, predictions = (each.sum(axis=1) for each in (truths, predictions))
        return float(f1_score(truths, predictions, zero_division=1))
    return float(f1_score(truths[:, occurring], predictions[:, occurring], average=average))


def first_words(texts: pa.Array, count: int) -> pa.Array:
    """White space parts the words."""
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(texts))
    return pc.binary_join(pc.list_slice(words, 0, min(count, 2**30)), arrow.scalar(" "))
