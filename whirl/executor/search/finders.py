"""What a text link asks of whatever does its searching, and the finder that does it in this process.

Items and questions are plain arrays, with nothing of the clause in them, so they can be sent elsewhere.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from whirl.columns.arrays import Floats, Ints
from whirl.executor.search.links import Advance
from whirl.kernels.companion import Companion
from whirl.kernels.selection import Probes
from whirl.similarity.tfidf.postings import Index, build_index, sketches_of
from whirl.similarity.tfidf.searcher import NO_COMPANION, NO_MARKS, Neighbours, Searcher, marks_for
from whirl.similarity.tfidf.weights import WeightedTexts
from whirl.support.runtime import Strategy

Built = TypeVar("Built")


class Cells(NamedTuple):
    """One of `texts` for each item or question."""

    texts: WeightedTexts
    rows: Ints

    @property
    def identities(self) -> Ints:
        """Equal for texts that score alike against any other."""
        return np.where(self.texts.present[self.rows], self.texts.twins[self.rows], -1)

    def take(self, places: Ints | slice) -> "Cells":
        return Cells(self.texts, self.rows[places])


@dataclass(frozen=True, eq=False)
class Items:
    """What is searched, for similarities of at least `reach`. `second` holds the companion's texts."""

    cells: Cells
    priors: Floats
    keys: Ints | None
    marks: Ints | None
    second: Cells | None
    strategy: Strategy
    reach: float

    def index(self) -> Index:
        variants = None if self.second is None else self.second.identities
        return build_index(*self.cells, self.priors, self.keys, self.strategy, self.reach, variants)

    def same_as(self, other: "Items") -> bool:
        def parts(items: Items) -> list[object]:
            return [*items.cells, items.priors, items.keys, items.marks, *(items.second or (None, None))]

        return (self.strategy, self.reach) == (other.strategy, other.reach) and all(
            mine is theirs or (isinstance(mine, np.ndarray) and np.array_equal(mine, np.asarray(theirs)))
            for mine, theirs in zip(parts(self), parts(other), strict=True)
        )


@dataclass(frozen=True, eq=False)
class Questions:
    """Each wants items of its key that reach its floor, with marks outside `lows..highs`.

    A key of -1 finds nothing; items without keys all have 0. The similarity must reach `least`, and the
    companion, of weight `second_weight`, must reach `second_least`.
    """

    cells: Cells
    keys: Ints
    floors: Floats
    lows: Ints
    highs: Ints
    least: float
    second: Cells | None = None
    second_weight: float | None = None
    second_least: float = 0.0

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, places: Ints | slice) -> "Questions":
        return replace(
            self,
            cells=self.cells.take(places),
            keys=self.keys[places],
            floors=self.floors[places],
            lows=self.lows[places],
            highs=self.highs[places],
            second=None if self.second is None else self.second.take(places),
        )


class Finder(Protocol):
    """The priors are the extremes among the items that can be found."""

    least_prior: float
    greatest_prior: float

    def search(self, questions: Questions, k: int, limit: int, advance: Advance, work: Ints) -> Neighbours:
        """As `Searcher.search`. It adds to `work` the postings read and the pairs scored."""


class Keeper(Protocol):
    def __call__(self, owner: object, items: Items, build: Callable[[], Built]) -> Built:
        """What was last built for this owner, if that was from the same items; or else `build()`."""


class Spreader(Protocol):
    """The type of `Runtime.spreader`: it takes searches out of this process."""

    def __call__(self, items: Items, is_join: bool, keep: Keeper) -> Finder | None:
        """None leaves the search here."""


class LocalFinder:
    def __init__(self, index: Index, marks: Ints | None, second: Cells | None) -> None:
        self.index = index
        self.least_prior, self.greatest_prior = index.least_prior, index.greatest_prior
        self.marks = NO_MARKS if marks is None or not len(index.entries.items) else marks_for(index, marks)
        self.companion = NO_COMPANION
        if second is not None:
            texts, rows = second.take(index.entries.items[index.entries.starts[:-1]])
            sketches = sketches_of(texts, rows, np.ones(len(rows)))
            self.companion = NO_COMPANION._replace(
                vectors=texts.vectors, present=texts.present, rows=rows, sketches=sketches
            )

    def search(self, questions: Questions, k: int, limit: int, advance: Advance, work: Ints) -> Neighbours:
        key_starts, (texts, rows) = self.index.key_starts, questions.cells
        is_held = (questions.keys >= 0) & (questions.keys < len(key_starts) - 1)
        keys = np.where(is_held, questions.keys, 0)
        seconds = keys if questions.second is None else questions.second.rows
        firsts, lasts = key_starts[keys], key_starts[keys + is_held]
        probes = Probes(rows, firsts, lasts, questions.floors, questions.lows, questions.highs, seconds)
        searcher = Searcher(self.index, texts, questions.least, self.marks, self._companion(questions), work)
        return searcher.search(probes, k, limit, advance)

    def _companion(self, questions: Questions) -> Companion:
        if questions.second is None:
            return NO_COMPANION
        weight = questions.second_weight
        return self.companion._replace(
            queries=questions.second.texts.vectors,
            queries_present=questions.second.texts.present,
            unrelated=0.0 if weight is None else 1 - weight,
            weight=1.0 if weight is None else weight,
            missing=0.0 if weight is None else 1 - weight / 2,
            least=questions.second_least,
        )
