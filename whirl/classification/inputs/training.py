"""What every learner is given."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from whirl.classification.inputs.titles import Titles
from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask
from whirl.database import Database
from whirl.support import runtime

_Derived = TypeVar("_Derived")

NO_TEXTS = pa.nulls(0, arrow.TEXT)


@dataclass(frozen=True)
class Settings:
    """How to learn. `meaning` is False, or the model that embeds texts."""

    method: str = "auto"
    k: int = 30
    meaning: Any = False
    # A model from before format 3 learns again with only the base learners that it had.
    is_early_stack: bool = False
    # For `paper`.
    stop_words: frozenset[str] | None = None
    number_tokens: bool = False
    select: int | None = None


class Corpus:
    """Unlabeled texts. The learners of an evaluation share one, so it is weighed and indexed once."""

    def __init__(self, texts: pa.Array = NO_TEXTS) -> None:
        self.texts = texts
        self._derived: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.texts)

    def derived(self, make: Callable[["Corpus"], _Derived]) -> _Derived:
        """`make(self)`, computed once."""
        if make not in self._derived:
            self._derived[make] = make(self)
        found: _Derived = self._derived[make]
        return found

    @cached_property
    def database(self) -> Database:
        """It holds the texts as `Background(text)`."""
        return extended(Database(), "Background", text=self.texts)


@dataclass(frozen=True, eq=False)
class Training:
    """The examples, the background and the titles. Any of them may be empty; an example's text, missing.

    `labels` point at `names`, the classes as text, and a tie goes to the earlier one.
    Where a text may have any number of labels, `sets` has them, by row and class, and `labels` are all 0.
    """

    settings: Settings
    names: pa.Array
    texts: pa.Array
    labels: Ints
    background: Corpus
    sets: Mask | None = None
    titles: Titles | None = None

    @property
    def class_count(self) -> int:
        return len(self.names)

    @cached_property
    def sizes(self) -> Ints:
        """How many examples each class has."""
        return (
            np.bincount(self.labels, None, self.class_count) if self.sets is None else self.sets.sum(axis=0)
        )

    @property
    def indicators(self) -> Mask:
        """The label indicator matrix: by example and class."""
        return self.labels[:, None] == np.arange(self.class_count) if self.sets is None else self.sets

    @property
    def all_texts(self) -> pa.Array:
        return pa.concat_arrays([self.texts, self.background.texts])

    @property
    def has_texts(self) -> bool:
        return any(texts.null_count < len(texts) for texts in (self.texts, self.background.texts))

    def take(self, rows: Ints) -> "Training":
        texts, sets = self.texts.take(arrow.from_numpy(rows)), None if self.sets is None else self.sets[rows]
        return replace(self, texts=texts, labels=self.labels[rows], sets=sets)

    def without_texts(self) -> "Training":
        """Every text is missing, and every title blank. Of the labels, only the classes' sizes are left."""
        return replace(
            self,
            texts=pa.nulls(len(self.texts), arrow.TEXT),
            labels=np.sort(self.labels),
            background=Corpus(pa.nulls(len(self.background), arrow.TEXT)),
            sets=None if self.sets is None else np.sort(self.sets, axis=0),
            titles=self.titles and Titles(self.titles.labels, [""] * self.class_count),
        )


def extended(database: Database, relation: str, **columns: pa.Array) -> Database:
    """A database with one more relation. It shares the indexes of the first, which stays as it was."""
    running = runtime.current()
    copy = Database(threads=running.threads, progress=running.progress)
    copy._catalog = database._catalog
    copy.load(relation, pa.Table.from_arrays(list(columns.values()), list(columns)))
    return copy
