"""The vectors of a similarity's two sides, weighed by one column's statistics."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whirl.columns.arrays import Floats, Ints
from whirl.columns.column import Column, column_of
from whirl.expressions.compiler import Compiler
from whirl.expressions.derivations import Derivations
from whirl.kernels.compiler import prepare
from whirl.kernels.scores import round_scores, score_pairs
from whirl.logical.plan import Cell, Literal, Similarity
from whirl.planner.statistics import Affinity
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.weights import Vocabulary, WeightedTexts, learn, weigh, weigh_one
from whirl.support import runtime

_PAIRS_PER_TASK = 2**15
_SAMPLED_TERMS = 2**16


@dataclass(frozen=True, eq=False)
class Side:
    """Row r of the atom's relation has the text `places[r]`, or r itself. A constant has no atom.

    `name` tells the texts from the relation's others in any process, if they are kept on a shelf.
    """

    texts: WeightedTexts
    atom: int | None
    places: Ints | None = None
    name: Hashable | None = None

    def over(self, batch: Derivations) -> Ints:
        if self.atom is None:
            return np.zeros(len(batch), np.int64)
        return batch.rows[self.atom] if self.places is None else self.places[batch.rows[self.atom]]


@dataclass(eq=False)
class Space:
    similarity: Similarity
    statistics: Column
    left: Side
    right: Side

    def towards(self, atoms: frozenset[int]) -> tuple[Side, Side]:
        """The side that asks, and the side that reads one of these atoms."""
        return (self.left, self.right) if self.right.atom in atoms else (self.right, self.left)

    def scores(self, batch: Derivations) -> Floats:
        """The literal's score for each derivation: 0 where it fails."""
        return self.scores_of(self.left, self.left.over(batch), self.right, self.right.over(batch))

    def scores_of(self, one: Side, rows: Ints, other: Side, others: Ints) -> Floats:
        scores = cosines(one.texts, rows, other.texts, others)
        if (weight := self.similarity.weight) is not None:
            present = one.texts.present[rows] & other.texts.present[others]
            scores = round_scores(np.where(present, 1 - weight + weight * scores, 1 - weight / 2))
        if self.similarity.least:
            scores[scores < self.similarity.least] = 0
        return scores

    @cached_property
    def affinity(self) -> Affinity:
        small, large = sorted((self.left.texts, self.right.texts), key=lambda texts: len(texts.vectors.terms))
        if not len(small.vectors.terms):
            return Affinity(0.0, 0.0)
        terms = small.vectors.terms[:: len(small.vectors.terms) // _SAMPLED_TERMS + 1]
        shares, masses = large.frequencies[terms] / len(large.present), large.vectors.idf[terms] ** 2
        return Affinity(
            float(shares.mean()) * mean_length(small), float((shares * masses).sum() / (masses.sum() or 1))
        )


def mean_length(texts: WeightedTexts) -> float:
    return len(texts.vectors.terms) / max(len(texts.present), 1)


def cosines(left: WeightedTexts, rows: Ints, right: WeightedTexts, others: Ints) -> Floats:
    scores = np.empty(len(rows))
    parts = runtime.slices(len(rows), _PAIRS_PER_TASK)
    if len(parts) > 1:
        prepare(score_pairs, left.vectors, rows, right.vectors, others, scores)
    runtime.current().run(
        lambda part: score_pairs(left.vectors, rows[part], right.vectors, others[part], scores[part]), parts
    )
    return scores


def space_of(similarity: Similarity, compiler: Compiler) -> Space:
    sides = (similarity.left, similarity.right)
    columns = {side: compiler.value(side).values for side in sides if isinstance(side, Cell)}
    suppliers = [compiler.value(similarity.statistics).values] if similarity.statistics else columns.values()
    choices = list(dict.fromkeys(map(_counts_as, suppliers)))
    statistics = (
        choices[0]
        if len(choices) == 1
        else min(choices, key=lambda column: (-column.characters, column.label))
    )
    learned = learned_from(statistics, similarity.terms)
    vocabulary = learned.vocabulary
    if all(_counts_as(column) is not statistics for column in columns.values()):
        # The sides may share terms that the statistics have never seen.
        larger = max(columns.values(), key=len)
        key = ("vocabulary", statistics.serial, similarity.terms)
        vocabulary = larger.memo.get(key, lambda: learned.vocabulary.including(larger.texts))

    def side_of(side: Cell | Literal) -> Side:
        if isinstance(side, Literal):
            text = (
                side.value if isinstance(side.value, str | None) else column_of([side.value]).texts[0].as_py()
            )
            return Side(weigh_one(text, vocabulary), None)
        column = columns[side]
        if column is statistics:
            return Side(learned, side.atom, name=column.memo.name_of(similarity.terms))
        if column.base is statistics and vocabulary is learned.vocabulary:
            return Side(learned, side.atom, column.rows)
        if len(column) < len(column.base):
            return Side(_weighed(column, vocabulary), side.atom)
        return Side(_weighed(column.base, vocabulary), side.atom, column.rows)

    return Space(similarity, statistics, side_of(similarity.left), side_of(similarity.right))


def _counts_as(column: Column) -> Column:
    return column.base if column.base.is_stored else column


def learned_from(column: Column, options: TermOptions) -> WeightedTexts:
    def compute() -> WeightedTexts:
        runtime.current().report(f"weighing {column.label}")
        learned = learn(column.texts, options)
        # Every search asks for this, and so for the lengths. Once they are cached, a shelf keeps them too.
        _ = learned.longest
        return learned

    return column.memo.get(options, lambda: column.memo.shelved(options, compute))


def _weighed(column: Column, vocabulary: Vocabulary) -> WeightedTexts:
    def compute() -> WeightedTexts:
        runtime.current().report(f"weighing {column.label}")
        return weigh(column.texts, vocabulary)

    return column.memo.get(vocabulary, compute)
