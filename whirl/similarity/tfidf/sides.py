"""A compared column as vectors, weighed by the statistics of itself or of another."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Ints, offsets_of
from whirl.columns.column import Column, ConstantColumn
from whirl.kernels.search.vectors import Lists, flattened
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.probe import weigh_one
from whirl.similarity.tfidf.terms import Tokens, tokenise
from whirl.similarity.tfidf.weights import WeightedTexts, learn, weigh
from whirl.support import runtime


@dataclass(frozen=True, eq=False)
class VectorSide:
    """Row r of the column has the text `places[r]`, or r itself.

    `name` tells the texts from their relation's others in any process, if they are kept on disk.
    """

    texts: WeightedTexts
    places: Ints | None = None
    name: Hashable | None = None
    is_constant: bool = False

    def at(self, rows: Ints) -> Ints:
        return rows if self.places is None else self.places[rows]


def sides_of(
    options: TermOptions, left: Column, right: Column, supplier: Column | None
) -> tuple[Column, tuple[VectorSide, VectorSide]]:
    """The column whose statistics count, and both sides weighed by them."""
    columns = [column for column in (left, right) if not isinstance(column, ConstantColumn)]
    choices = list(dict.fromkeys(map(_counts_as, columns if supplier is None else [supplier])))
    statistics = (
        choices[0]
        if len(choices) == 1
        else min(choices, key=lambda column: (-column.characters, column.label))
    )
    learned = learned_from(statistics, options)
    vocabulary = learned.vocabulary
    if all(_counts_as(column) is not statistics for column in columns):
        # The sides may share terms that the statistics have never seen.
        larger = max(columns, key=len)
        key = ("vocabulary", statistics.serial, options)
        vocabulary = larger.memo.get(key, lambda: learned.vocabulary.including(larger.texts))

    def weighed(column: Column) -> WeightedTexts:
        def compute() -> WeightedTexts:
            # As when one file is loaded under two names.
            if vocabulary is learned.vocabulary and column.texts.equals(statistics.texts):
                return learned
            runtime.current().report(f"weighing {column.label}")
            return weigh(column.texts, vocabulary)

        return column.memo.get(vocabulary, compute)

    def side_of(column: Column) -> VectorSide:
        if isinstance(column, ConstantColumn):
            return VectorSide(weigh_one(column.text, vocabulary), is_constant=True)
        if column is statistics:
            return VectorSide(learned, name=column.memo.name_of(options))
        if column.base is statistics and vocabulary is learned.vocabulary:
            return VectorSide(learned, column.rows)
        if len(column) < len(column.base):
            return VectorSide(weighed(column))
        return VectorSide(weighed(column.base), column.rows)

    return statistics, (side_of(left), side_of(right))


def _counts_as(column: Column) -> Column:
    return column.base if column.base.is_stored else column


def learned_from(column: Column, options: TermOptions) -> WeightedTexts:
    def compute() -> WeightedTexts:
        runtime.current().report(f"weighing {column.label}")
        learned = learn(column.texts, options, _inherited_tokens(column, options))
        # The numbers of terms that are equally rare depend on the way here, and processes share a disk's.
        if column.is_stored and column.memo.name_of(options) is None:
            column.memo.keep_on_append(options, learned)
        # Every search asks for this, and so for the lengths. Once they are cached, they are stored too.
        _ = learned.longest
        return learned

    return column.memo.get(options, lambda: column.memo.stored(options.maker, options, compute))


def _inherited_tokens(column: Column, options: TermOptions) -> Tokens | None:
    """Whatever holds on to an index of the earlier rows is let go, before the new one takes as much again."""
    held = column.memo.kept_on_append
    if options not in held:
        return None
    column.memo.kept_on_append = {
        key: kept for key, kept in held.items() if isinstance(key, TermOptions) and key != options
    }
    return tokens_after(held[options], column.texts)


def tokens_after(earlier: WeightedTexts, texts: pa.Array) -> Tokens:
    """After an append. The first texts are those of `earlier`, whose terms are read off their vectors.

    Each term stands for a word of its own.
    """
    vocabulary, vectors = earlier.vocabulary, earlier.vectors
    later = tokenise(texts[len(earlier.present) :], vocabulary.options)
    numbers = vocabulary.find(later.terms)
    new = np.flatnonzero(numbers < 0)
    numbers[new] = len(vocabulary.terms) + np.arange(len(new))
    terms = pa.concat_arrays([vocabulary.terms, later.terms.take(arrow.from_numpy(new))])
    added = flattened(later.rows, later.words)
    offsets = offsets_of(vectors.counts)[vectors.offsets]
    rows = Lists(
        np.concatenate([offsets, offsets[-1] + added.offsets[1:]]),
        np.concatenate([vectors.terms.repeat(vectors.counts), numbers[added.values].astype(np.uint32)]),
    )
    return Tokens(rows, Lists(np.arange(len(terms) + 1), np.arange(len(terms), dtype=np.uint32)), terms)
