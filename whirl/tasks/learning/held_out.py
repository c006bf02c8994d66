"""What a method says of training rows that it has not learned from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import Floats, Ints, sort_order
from whirl.tasks.learning.model import Model, Training
from whirl.tasks.learning.progress import within

_FOLDS = 5
# So many rows settle a few weights and thresholds, so a large training set pays for one fold only.
_ENOUGH_HELD_OUT, _LARGEST_FOLD = 1000, 3000


class HeldOut(NamedTuple):
    """Training rows, each with the `Model.scores` and `Model.fits` that it got while it was held out."""

    rows: Ints
    scores: Floats
    fits: Floats


def folds(training: Training, every_row: bool = False) -> Iterator[tuple[Ints, Ints]]:
    """The rows to learn from, and those to hold out. A class's only row is never held out."""
    labels = training.labels
    count = _FOLDS if every_row else max(_FOLDS, len(labels) // _LARGEST_FOLD)
    places = np.empty(len(labels), np.int64)
    places[sort_order([labels])] = np.arange(len(labels)) % count
    places[np.bincount(labels)[labels] == 1] = -1
    for fold in range(count):
        if not every_row and ((places >= 0) & (places < fold)).sum() >= _ENOUGH_HELD_OUT:
            break
        if (places == fold).any():
            yield np.flatnonzero(places != fold), np.flatnonzero(places == fold)


def held_out(model: Model, every_row: bool = False) -> HeldOut:
    """Without `every_row`, a sample. A model that held one out as it learned is not trained again."""
    training, learned = model.training, model.learned
    if "held_rows" in learned:
        known = HeldOut(learned["held_rows"], learned["held_scores"], learned["held_fits"])
        if not every_row or len(known.rows) == sum(len(held) for _, held in folds(training, every_row)):
            return known
    parts = [HeldOut(np.arange(0), np.zeros((0, training.classes)), np.zeros(0))]
    splits = list(folds(training, every_row))
    for done, (kept, held) in enumerate(splits):
        with within(slice(done, done + 1), len(splits), "holding examples out"):
            other, texts = type(model)(training.take(kept)), training.take(held).texts
            parts.append(HeldOut(held, other.scores(texts), other.fits(texts)))
    return HeldOut(*map(np.concatenate, zip(*parts, strict=True)))
