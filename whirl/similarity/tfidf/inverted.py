"""Answers requests from postings. It holds plain arrays only, so a worker can do the same for a shard."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from whirl.columns.arrays import Floats, Ints
from whirl.kernels.search.ordered_index import NOT_PACKED, OrderedIndex, PackedRows
from whirl.kernels.search.top_k import Probes, SecondCosine
from whirl.similarity.entries import marks_of
from whirl.similarity.protocols import Hits, Request, Weight
from whirl.similarity.tfidf.postings import InvertedIndex, build_index, sketches_of
from whirl.similarity.tfidf.searcher import NO_SECOND, Horizons, Searcher, packed_rows
from whirl.similarity.tfidf.sides import VectorSide
from whirl.similarity.tfidf.weights import WeightedTexts
from whirl.support import runtime
from whirl.support.runtime import Strategy

# A probe gains about as much from packed rows as it takes to pack this many.
_PACKED_PER_PROBE = 64


class TextRows(NamedTuple):
    """One of `texts` for each item or probe."""

    texts: WeightedTexts
    rows: Ints

    @classmethod
    def of(cls, side: VectorSide, rows: Ints) -> Self:
        return cls(side.texts, side.at(rows))

    @property
    def identities(self) -> Ints:
        """Equal for texts that score alike against any other."""
        return np.where(self.texts.present[self.rows], self.texts.twins[self.rows], -1)

    def take(self, places: Ints | slice) -> "TextRows":
        return TextRows(self.texts, self.rows[places])


@dataclass(frozen=True, eq=False)
class TextItems:
    """`Items` as vectors. `second` holds the texts of the second similarity."""

    first: TextRows
    priors: Floats
    keys: Ints | None
    marks: Ints | None
    second: TextRows | None
    strategy: Strategy
    threshold: float

    def postings(self) -> InvertedIndex:
        variants = None if self.second is None else self.second.identities
        return build_index(*self.first, self.priors, self.keys, self.strategy, self.threshold, variants)

    def same_as(self, other: "TextItems") -> bool:
        def parts(items: TextItems) -> list[object]:
            return [*items.first, items.priors, items.keys, items.marks, *(items.second or (None, None))]

        return (self.strategy, self.threshold) == (other.strategy, other.threshold) and all(
            mine is theirs or (isinstance(mine, np.ndarray) and np.array_equal(mine, np.asarray(theirs)))
            for mine, theirs in zip(parts(self), parts(other), strict=True)
        )


class TextProbes(NamedTuple):
    """A request's probes as vectors, and how the second similarity scores."""

    first: TextRows
    second: TextRows | None = None
    second_weight: Weight | None = None
    second_threshold: float = 0.0


class PostingSearch:
    def __init__(self, index: InvertedIndex, marks: Ints | None, second: TextRows | None) -> None:
        self.index = index
        self.marks = marks_of(index.entries, marks)
        self._horizons = Horizons(index, self.marks)
        self.second, self._packed, self._asked = NO_SECOND, NOT_PACKED, 0
        if second is not None:
            texts, rows = second.take(index.entries.items[index.entries.starts[:-1]])
            sketches = sketches_of(texts, rows, np.ones(len(rows)))
            self.second = NO_SECOND._replace(
                vectors=texts.vectors, present=texts.present, rows=rows, sketches=sketches
            )

    def search(self, request: Request, probes: TextProbes) -> Hits:
        key_starts, (texts, rows) = self.index.key_starts, probes.first
        is_held = (request.keys >= 0) & (request.keys < len(key_starts) - 1)
        keys = np.where(is_held, request.keys, 0)
        seconds = keys if probes.second is None else probes.second.rows
        firsts, lasts = key_starts[keys], key_starts[keys + is_held]
        asked = Probes(rows, firsts, lasts, request.floors, request.lows, request.highs, seconds)
        second, packed = self._second(probes), self._packed_after(len(rows))
        searcher = Searcher(
            self.index, texts, request.threshold, self.marks, second, request.work, packed, self._horizons
        )
        return searcher.search(asked, request.k, request.limit, request.advance)

    def _packed_after(self, probes: int) -> PackedRows:
        """They are made once enough probes have come, for short texts alone, with no wide signatures."""
        self._asked += probes
        enough = max(len(self.index.entries.rows) // _PACKED_PER_PROBE, runtime.current().tuning.chunk_probes)
        postings = self.index.postings
        is_plain = isinstance(postings, OrderedIndex) and not len(postings.wide) and self.second is NO_SECOND
        if is_plain and self._packed is NOT_PACKED and self._asked >= enough:
            self._packed = packed_rows(self.index, self.marks)
        return self._packed

    def _second(self, probes: TextProbes) -> SecondCosine:
        if probes.second is None:
            return NO_SECOND
        texts, weight = probes.second.texts, probes.second_weight
        second = self.second._replace(
            queries=texts.vectors, queries_present=texts.present, threshold=probes.second_threshold
        )
        if weight is None:
            return second
        return second._replace(unrelated=weight.unrelated, weight=weight.share, missing=weight.missing)
