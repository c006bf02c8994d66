"""Weighs terms by one column's statistics, and turns texts into vectors."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask, group, offsets_of, sort_order
from whirl.kernels.jit.compiler import prepare
from whirl.kernels.search.scores import Vectors
from whirl.kernels.search.vectors import Lists, count_rows, fill_vectors, find_twins, hash_rows
from whirl.similarity.tfidf import mixed
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.terms import Tokens, tokenise
from whirl.support import allocators, runtime
from whirl.support.runtime import shares

_ROWS_PER_TASK = 2**16
_SAMPLED_ROWS = 4096
_SEARCHES_BY_PASS = 16


@dataclass(eq=False)
class Vocabulary:
    """Terms from rare to frequent, with their document frequencies among `documents` texts."""

    options: TermOptions
    terms: pa.Array
    frequencies: Ints
    documents: int
    searches: int = 0

    @cached_property
    def idf(self) -> Floats:
        return self.idf_of(self.terms, self.frequencies)

    def idf_of(self, terms: pa.Array, frequencies: Ints) -> Floats:
        """What one occurrence of each term weighs."""
        idf: Floats = np.log((self.documents + 1) / np.maximum(frequencies, 1))
        return idf**mixed.IDF_POWER * mixed.emphases(terms) if self.options.mixed else idf

    def idf_of_unknown(self, term: str) -> float:
        idf = math.log(self.documents + 1)
        return math.pow(idf, mixed.IDF_POWER) * mixed.emphasis_of(term) if self.options.mixed else idf

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(zip(self.terms.to_pylist(), range(len(self.terms)), strict=True))

    def numbers_of(self, terms: list[str]) -> list[int]:
        """`find`, for a search. A dict costs many passes over the terms, so early searches do without."""
        self.searches += 1
        if self.searches <= _SEARCHES_BY_PASS:
            return list(self.find(arrow.from_strings(terms)).tolist())
        return [self.numbers.get(term, -1) for term in terms]

    def find(self, terms: pa.Array) -> Ints:
        """Each term's number, or -1."""
        return arrow.places_in(terms, self.terms)

    def including(self, texts: pa.Array) -> "Vocabulary":
        """The same statistics, with numbers for the terms that only these texts have."""
        terms = tokenise(texts, self.options).terms
        new = terms.filter(arrow.from_numpy(self.find(terms) < 0))
        frequencies = np.concatenate([np.zeros(len(new), np.int64), self.frequencies])
        return Vocabulary(self.options, pa.concat_arrays([new, self.terms]), frequencies, self.documents)


@dataclass(eq=False)
class WeightedTexts:
    """A column as vectors. `present` is false where a cell is missing."""

    vocabulary: Vocabulary
    vectors: Vectors
    present: Mask

    @cached_property
    def lengths(self) -> Ints:
        return self.vectors.offsets[1:] - self.vectors.offsets[:-1]

    @property
    def mean_length(self) -> float:
        return len(self.vectors.terms) / max(len(self.present), 1)

    @cached_property
    def longest(self) -> int:
        return int(self.lengths.max(initial=0))

    @cached_property
    def frequencies(self) -> Ints:
        """How many of these texts hold each term."""
        return np.bincount(self.vectors.terms, minlength=len(self.vectors.idf))

    @cached_property
    def ties(self) -> int:
        """About how many texts, at most, have the same norm without being twins. Such texts tend to tie."""
        step = len(self.present) // _SAMPLED_ROWS + 1
        rows = np.arange(0, len(self.present), step)
        rows = rows[self.lengths[rows] > 0]
        norms, rarest = (
            self.vectors.norms[rows].view(np.int64),
            self.vectors.terms[self.vectors.offsets[rows]],
        )
        # Twins have the same rarest term, and so count once.
        counts = np.unique(norms[group([norms, rarest], len(rows)).firsts], return_counts=True)[1]
        return (int(counts.max(initial=1)) - 1) * step

    @cached_property
    def twins(self) -> Ints:
        """For each text, the first that has the same vector."""
        twins = np.zeros(len(self.present), np.int64)
        if len(twins) > 1:
            hashes = np.empty(len(twins), np.uint64)
            prepare(hash_rows, self.vectors, 0, hashes)
            runtime.current().run(
                lambda part: hash_rows(self.vectors, part.start, hashes[part]), shares(len(twins))
            )
            find_twins(self.vectors, hashes, np.zeros(2 << len(twins).bit_length(), np.uint32), twins)
        return twins


def learn(texts: pa.Array, options: TermOptions, tokens: Tokens | None = None) -> WeightedTexts:
    """Weigh a column by its own statistics. `tokens` are its own, if they are at hand."""
    tokens = tokens or tokenise(texts, options)
    frequencies, lengths = _count(tokens)
    order = sort_order([frequencies])
    terms = tokens.terms.take(arrow.from_numpy(order))
    vocabulary = Vocabulary(options, terms, frequencies[order], len(texts) - texts.null_count)
    numbers = np.empty_like(order)
    numbers[order] = np.arange(len(order))
    vectors = _vectors(tokens, numbers, lengths, vocabulary.idf)
    weighted = WeightedTexts(vocabulary, vectors, arrow.validity(texts))
    weighted.frequencies = vocabulary.frequencies
    return weighted


def weigh(texts: pa.Array, vocabulary: Vocabulary, tokens: Tokens | None = None) -> WeightedTexts:
    """Weigh a column by another's statistics. Unknown terms match nothing, but lengthen their vector."""
    tokens = tokens or tokenise(texts, vocabulary.options)
    numbers = vocabulary.find(tokens.terms)
    known, unknown = len(vocabulary.terms), np.flatnonzero(numbers < 0)
    numbers[unknown] = known + np.arange(len(unknown))
    unknown_idf = vocabulary.idf_of(tokens.terms.take(arrow.from_numpy(unknown)), np.zeros_like(unknown))
    idf = np.concatenate([vocabulary.idf, unknown_idf])
    full = _vectors(tokens, numbers, _count(tokens)[1], idf)
    kept = full.terms < known
    offsets = offsets_of(kept)[full.offsets]
    vectors = Vectors.of(offsets, full.terms[kept], full.counts[kept], full.norms, vocabulary.idf)
    return WeightedTexts(vocabulary, vectors, arrow.validity(texts))


def document_frequencies(tokens: Tokens, is_counted: Mask) -> Ints:
    """How many of some rows have each term."""
    lengths = np.diff(tokens.rows.offsets)
    rows = Lists(offsets_of(lengths[is_counted]), tokens.rows.values[is_counted.repeat(lengths)])
    return _count(tokens._replace(rows=rows))[0]


def _count(tokens: Tokens) -> tuple[Ints, Ints]:
    lengths = np.empty(len(tokens.rows.offsets) - 1, np.int64)

    def count(part: slice) -> Ints:
        rows = Lists(tokens.rows.offsets[part.start : part.stop + 1], tokens.rows.values)
        frequencies = np.zeros(len(tokens.terms), np.int64)
        count_rows(rows, tokens.words, np.full(len(tokens.terms), -1), frequencies, lengths[part])
        return frequencies

    prepare(count_rows, tokens.rows, tokens.words, lengths, lengths, lengths)
    return np.sum(list(runtime.current().map(count, shares(len(lengths)))), axis=0), lengths


def _vectors(tokens: Tokens, numbers: Ints, lengths: Ints, idf: Floats) -> Vectors:
    offsets = offsets_of(lengths)
    allocators.release_before(int(offsets[-1]))
    terms, norms = np.empty(offsets[-1], np.uint32), np.empty(len(lengths))
    words = Lists(tokens.words.offsets, numbers.astype(np.uint32)[tokens.words.values])

    def filled(kind: type) -> Vectors | None:
        vectors = Vectors.of(offsets, terms, np.empty(len(terms), kind), norms, idf)

        def fill(rows: slice) -> bool:
            tally, distinct = np.zeros(len(idf), np.uint32), np.empty(lengths[rows].max() + 1, np.uint32)
            return fill_vectors(tokens.rows, words, rows.start, rows.stop, tally, distinct, vectors)

        prepare(fill_vectors, tokens.rows, words, 0, 0, terms, terms, vectors)
        fits = list(runtime.current().map(fill, runtime.slices(len(lengths), _ROWS_PER_TASK)))
        return vectors if all(fits) else None

    vectors = filled(np.uint8) or filled(np.uint32)
    assert vectors is not None
    return vectors
