"""The cosine between two columns' vectors."""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.columns.column import Column
from whirl.columns.memo import lazy
from whirl.kernels.jit.compiler import prepare
from whirl.kernels.search.blocked import MOST_SHARED_TERMS
from whirl.kernels.search.scores import score_pairs
from whirl.similarity.protocols import LEFT, RIGHT, Cost, Evidence, Finder, Items, SearchIndex, Side, Space
from whirl.similarity.tfidf.index import CosineIndex
from whirl.similarity.tfidf.inverted import TextRows
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.postings import MANY_TIES
from whirl.similarity.tfidf.product import ProductSearch
from whirl.similarity.tfidf.sides import VectorSide, sides_of
from whirl.similarity.tfidf.weights import WeightedTexts
from whirl.support import runtime
from whirl.support.runtime import Strategy

_PAIRS_PER_TASK = 2**15
_SAMPLED_TERMS = 2**16
# Where the two cost the same, on company names and on stretches of English from 4 to 200 words.
_FEW_TERMS = 10
_MANY_ROWS, _TERMS_AMONG_MANY_ROWS = 100_000, 32
_HIGH_THRESHOLD, _TERMS_UNDER_THRESHOLD = 0.72, 64


@dataclass(eq=False)
class TermSpace:
    terms: TermOptions
    statistics: Column
    sides: tuple[VectorSide, VectorSide]

    def score(self, left: Ints, right: Ints) -> Floats:
        return cosines(*self._text_rows(LEFT, left), *self._text_rows(RIGHT, right))

    def present(self, side: Side, rows: Ints) -> Mask:
        return self.sides[side].texts.present[self.sides[side].at(rows)]

    def identities(self, side: Side, rows: Ints) -> Ints:
        return self._text_rows(side, rows).identities

    def estimate(self) -> Cost:
        return self._cost

    @lazy
    def _cost(self) -> Cost:
        small, large = sorted((side.texts for side in self.sides), key=lambda texts: len(texts.vectors.terms))
        if not len(small.vectors.terms):
            return Cost(0.0, 0.0, is_indexed=True)
        terms = small.vectors.terms[:: len(small.vectors.terms) // _SAMPLED_TERMS + 1]
        shares, masses = large.frequencies[terms] / len(large.present), large.vectors.idf[terms] ** 2
        closeness = float((shares * masses).sum() / (masses.sum() or 1))
        return Cost(
            float(shares.mean()) * small.mean_length, closeness, is_indexed=True, repeats=self._repeats()
        )

    def _repeats(self) -> float:
        if any(side.is_constant for side in self.sides):
            return 1.0
        counts = (np.bincount(side.texts.twins[side.texts.lengths > 0]) for side in self.sides)
        return max(float(np.square(each).sum() / max(each.sum(), 1)) for each in counts)

    def strategy(self, threshold: float, rows: float) -> str:
        """A constant counts for little, so that all searches of a column share one index."""
        columns = [side.texts for side in self.sides if not side.is_constant]
        longest = min(side.texts.longest for side in self.sides)
        shape = Shape(
            min(texts.mean_length for texts in columns), longest, max(texts.ties for texts in columns)
        )
        return f"{choose_strategy(shape, threshold, rows)} kernel"

    def carries(self, second: Space) -> bool:
        return isinstance(second, TermSpace)

    def index(self, items: Items) -> SearchIndex:
        if items.together:
            return ProductSearch(items, [cast(TermSpace, each.space).sides for each in items.together])
        second = items.second and items.second.space
        return CosineIndex(items, self.sides, second.sides if isinstance(second, TermSpace) else None)

    def finder(self, items: Items) -> Finder:
        return CosineIndex(items, self.sides, None).finder()

    def explain(self, left: int, right: int) -> Evidence:
        one, other = self._unit_vector(LEFT, left), self._unit_vector(RIGHT, right)
        spellings = self.sides[LEFT].texts.vocabulary.terms
        terms = [
            (spellings[term].as_py(), weight * other[term]) for term, weight in one.items() if term in other
        ]
        return Evidence(
            "" if terms else "no shared term", sorted(terms, key=lambda term: (-term[1], term[0]))
        )

    def describe(self) -> str:
        return f"{self.terms}, statistics of {self.statistics.label}"

    def _text_rows(self, side: Side, rows: Ints) -> TextRows:
        return TextRows.of(self.sides[side], rows)

    def _unit_vector(self, side: Side, row: int) -> dict[int, float]:
        texts, [place] = self._text_rows(side, np.array([row]))
        vectors = texts.vectors
        part = slice(vectors.offsets[place], vectors.offsets[place + 1])
        weights = vectors.weights(part) / (math.sqrt(vectors.norms[place]) or 1)
        return dict(zip(vectors.terms[part].tolist(), weights.tolist(), strict=True))


def space_of(terms: TermOptions, left: Column, right: Column, supplier: Column | None = None) -> TermSpace:
    return TermSpace(terms, *sides_of(terms, left, right, supplier))


def cosines(left: WeightedTexts, rows: Ints, right: WeightedTexts, others: Ints) -> Floats:
    scores = np.empty(len(rows))
    parts = runtime.slices(len(rows), _PAIRS_PER_TASK)
    if len(parts) > 1:
        prepare(score_pairs, left.vectors, rows, right.vectors, others, scores)
    runtime.current().run(
        lambda part: score_pairs(left.vectors, rows[part], right.vectors, others[part], scores[part]), parts
    )
    return scores


@dataclass(frozen=True, slots=True)
class Shape:
    """What two compared columns' texts are like."""

    terms_per_text: float
    longest_shared: int  # the most terms that two of them can have in common
    ties: int  # the most that differ, but weigh the same


def choose_strategy(shape: Shape, threshold: float, rows: float) -> Strategy:
    """Each kernel gives the same answer, and neither is always the faster.

    `ordered` reads fewer postings than `blocked`, but scores more rows. That pays if a handful of terms
    decide the score, or if the lists are long. It also passes over a run of tying rows in one step.
    """
    if shape.longest_shared > MOST_SHARED_TERMS:
        return "ordered"
    most_terms = _TERMS_AMONG_MANY_ROWS if rows >= _MANY_ROWS else _FEW_TERMS
    prunes_well = shape.terms_per_text <= (
        _TERMS_UNDER_THRESHOLD if threshold >= _HIGH_THRESHOLD else most_terms
    )
    return runtime.current().tuning.strategy or (
        "ordered" if prunes_well or shape.ties >= MANY_TIES else "blocked"
    )
