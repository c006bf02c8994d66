"""The rows of an evaluation, and how they are parted into trials."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask
from whirl.errors import WhirlError, counted, quoted
from whirl.tasks.classification.trials import Trial, cross_validation, fixed_split
from whirl.tasks.learning.tables import Labeled


class Split(NamedTuple):
    """The labeled rows, then any test rows. `labels`, `names` and `sets` are as in `Labeled`."""

    texts: pa.Array
    labels: Ints
    names: pa.Array
    sets: Mask | None
    trials: list[Trial]
    notices: list[str]


def into_folds(labeled: Labeled, folds: int, seed: int | None) -> Split:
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
    return Split(labeled.texts, labels, labeled.names, sets, cross_validation(labels, folds, seed), notices)


def with_test(train: Labeled, test: Labeled, draws: int, seed: int | None) -> Split:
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
    return Split(pa.concat_arrays([train.texts, test.texts]), labels, names, sets, trials, notices)
