"""The engine's answers to the questions that the methods ask: which texts are near, and how near."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask, sort_order
from whirl.database import Database
from whirl.jobs.programs import Answer, answers, positions
from whirl.support import runtime
from whirl.tasks.learning.corpus import extended
from whirl.tasks.learning.model import Training
from whirl.tasks.learning.programs import Programs
from whirl.tasks.learning.progress import within

_BATCH_PAIRS, _FEWEST_ROWS = 2**22, 2**10


class Matches(NamedTuple):
    """Texts, in order, each with its training rows, best first. `bridges` are background rows, or -1."""

    rows: Ints
    examples: Ints
    bridges: Ints
    scores: Floats

    def take(self, kept: Mask) -> "Matches":
        return Matches(self.rows[kept], self.examples[kept], self.bridges[kept], self.scores[kept])


class Matcher:
    """Runs programs over a training set and its background, whose indexes serve every batch of texts."""

    def __init__(self, training: Training) -> None:
        self._training = training
        self.programs = Programs(training.k)

    def ask(self, texts: pa.Array, program: str) -> Answer:
        """The rows of the program's output: in the texts' order, and then in the engine's."""
        return ask(self._database, texts, program, self._training.k)

    def direct(self, texts: pa.Array) -> Matches:
        rows, (examples,), scores = self.ask(texts, self.programs.direct("Near(i, j)"))
        return Matches(rows, positions(examples), np.full(len(rows), -1), scores)

    def bridged(self, texts: pa.Array) -> Matches:
        rows, (examples, bridges), scores = self.ask(texts, self.programs.bridged("Near(i, j, n)"))
        return Matches(rows, positions(examples), positions(bridges), scores)

    @cached_property
    def _database(self) -> Database:
        labels = arrow.from_numpy(self._training.labels)
        return extended(self._training.background.database, "Train", text=self._training.texts, label=labels)


def ask(database: Database, texts: pa.Array, program: str, k: int) -> Answer:
    """Run a program on the texts as `Test(text)`, in batches that bound the memory for `k` matches each."""
    parts = list(_in_batches(database, texts, program, max(_BATCH_PAIRS // k, _FEWEST_ROWS)))
    return Answer(
        np.concatenate([part.rows for part in parts]),
        [pa.concat_arrays(pieces) for pieces in zip(*(part.columns for part in parts), strict=True)],
        np.concatenate([part.scores for part in parts]),
    )


def _in_batches(database: Database, texts: pa.Array, program: str, size: int) -> Iterator[Answer]:
    for batch in runtime.slices(len(texts), size) or [slice(0, 0)]:
        with within(batch, len(texts)):
            rows, columns, scores = answers(extended(database, "Test", text=texts[batch]), program)[0]
        order = sort_order([rows])
        ordered = [column.take(arrow.from_numpy(order)) for column in columns]
        yield Answer(rows[order] + batch.start, ordered, scores[order])
