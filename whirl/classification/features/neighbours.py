"""Which examples and background texts are near a text: the WHIRL programs, and the engine's answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from whirl.classification.inputs.training import Corpus, Training, extended
from whirl.classification.progress import within
from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask, offsets_of, sort_order
from whirl.database import Database
from whirl.jobs.programs import Answer, answers, positions, rule
from whirl.support import runtime

_BATCH_PAIRS, _FEWEST_ROWS = 2**22, 2**10
# More neighbours than any table has rows.
_ALL = 2**31


@dataclass(frozen=True)
class NeighbourRules:
    """The literals bind the texts `x`, `y` and `b`, their row numbers `i`, `j` and `n`, and `label`.

    Row numbers keep duplicates apart, so each votes. `idf=` keeps the test rows out of the statistics.
    """

    k: int
    test: str = "Test(@row: i, text: x)"
    train: str = "Train(@row: j, text: y, label: label)"
    background: str = "Background(@row: n, text: b)"

    def direct(self, head: str, *conditions: str, measure: str = "idf=y") -> str:
        return self.best(head, self.test, *conditions, self.train, f"x ~[{measure}] y")

    def bridged(self, head: str) -> str:
        return self.best(head, self.test, self.train, self.background, "x ~[idf=b] b", "y ~[idf=b] b")

    def best(self, head: str, *body: str) -> str:
        return rule(head, body, f"top {min(self.k, _ALL)} per i")


class Neighbours(NamedTuple):
    """Texts, in order, each with its examples, best first. `bridges` are background rows, or -1."""

    rows: Ints
    examples: Ints
    bridges: Ints
    scores: Floats

    def take(self, kept: Mask) -> "Neighbours":
        return Neighbours(self.rows[kept], self.examples[kept], self.bridges[kept], self.scores[kept])


class NeighbourSearch:
    """Runs programs over the examples and the background, whose indexes serve every batch of texts."""

    def __init__(self, training: Training, k: int) -> None:
        self._training, self.rules = training, NeighbourRules(k)

    def ask(self, texts: pa.Array, program: str) -> Answer:
        return _ask(self._database, texts, program, self.rules.k)

    def direct(self, texts: pa.Array, measure: str = "idf=y") -> Neighbours:
        rows, (examples,), scores = self.ask(texts, self.rules.direct("Near(i, j)", measure=measure))
        return Neighbours(rows, positions(examples), np.full(len(rows), -1), scores)

    def bridged(self, texts: pa.Array) -> Neighbours:
        rows, (examples, bridges), scores = self.ask(texts, self.rules.bridged("Near(i, j, n)"))
        return Neighbours(rows, positions(examples), positions(bridges), scores)

    @cached_property
    def _database(self) -> Database:
        labels = arrow.from_numpy(self._training.labels)
        return extended(self._training.background.database, "Train", text=self._training.texts, label=labels)


def nearest_background(texts: pa.Array, background: Corpus, measure: str, k: int) -> sparse.csr_array:
    """By text and background text: the similarities of each text to its `k` nearest."""
    rules = NeighbourRules(k)
    program = rules.best("Near(i, n)", rules.test, rules.background, f"x ~[{measure}] b")
    rows, (near,), scores = _ask(background.database, texts, program, k)
    offsets = offsets_of(np.bincount(rows, minlength=len(texts)))
    return sparse.csr_array((scores, positions(near), offsets), (len(texts), len(background)))


def _ask(database: Database, texts: pa.Array, program: str, k: int) -> Answer:
    """Run a program on the texts as `Test(text)`, in batches that bound the memory for `k` matches each.

    The output comes in the texts' order, and then in the engine's.
    """
    parts = []
    for batch in runtime.slices(len(texts), max(_BATCH_PAIRS // k, _FEWEST_ROWS)) or [slice(0, 0)]:
        with within(batch, len(texts)):
            rows, columns, scores = answers(extended(database, "Test", text=texts[batch]), program)[0]
        order = sort_order([rows])
        ordered = [column.take(arrow.from_numpy(order)) for column in columns]
        parts.append(Answer(rows[order] + batch.start, ordered, scores[order]))
    return Answer(
        np.concatenate([part.rows for part in parts]),
        [pa.concat_arrays(pieces) for pieces in zip(*(part.columns for part in parts), strict=True)],
        np.concatenate([part.scores for part in parts]),
    )
