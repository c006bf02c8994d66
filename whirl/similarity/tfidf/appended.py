"""Searches a column that has had rows appended, with the index of its earlier rows.

An append changes every weight, but by little, so the earlier cosine bounds the new one. The index nominates
the earlier rows, and they and the appended rows are then scored by the new statistics.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Groups, Ints, group
from whirl.kernels.jit.compiler import prepare
from whirl.kernels.search.scores import SLACK, Vectors, rescore
from whirl.similarity.protocols import Found, TopK
from whirl.similarity.tfidf.probe import Probe, counts_of, probe_from, vectors_of
from whirl.similarity.tfidf.weights import Vocabulary, WeightedTexts

# Beyond these, a new index costs less than the searches would.
_MOST_APPENDED_TERMS, _MOST_NOMINATED = 2**13, 2**13
# A search here costs as much extra as indexing this many terms. The smallest index costs so many searches.
_TERMS_PER_SEARCH, _LEAST_SEARCHES = 256, 64
_FIRST_WIDENING = 3


Search = Callable[[Probe, TopK], Found | None]


class _Earlier(NamedTuple):
    """The indexed texts, and the search of their index. Terms of one of the `kinds` weigh alike."""

    texts: WeightedTexts
    search: Search
    kinds: Groups


class _Later(NamedTuple):
    """The appended rows, without norms. `numbers` has their terms, and new ones follow the vocabulary's.

    `documents` counts the earlier texts too.
    """

    vectors: Vectors
    numbers: dict[str, int]
    documents: int

    def extended(self, texts: Sequence[str | None], vocabulary: Vocabulary) -> "_Later | None":
        held, numbers, added = self.vectors, dict(self.numbers), []
        fresh = itertools.count(max(len(vocabulary.terms), max(numbers.values(), default=0) + 1))
        room = _MOST_APPENDED_TERMS - len(held.terms)
        for text in texts:
            counts = counts_of(text or "", vocabulary)
            if (room := room - len(counts)) < 0:
                return None
            for term, number in zip(counts, vocabulary.numbers_of(list(counts)), strict=True):
                if term not in numbers:
                    numbers[term] = next(fresh) if number < 0 else number
            added.append(probe_from(counts, [numbers[term] for term in counts], lambda _: 0.0, vocabulary))
        more = vectors_of(added, held.idf)
        offsets = np.concatenate([held.offsets[:-1], more.offsets + len(held.terms)])
        terms, repeats = np.append(held.terms, more.terms), np.append(held.counts, more.counts)
        documents = self.documents + sum(text is not None for text in texts)
        return _Later(
            Vectors.of(offsets, terms, repeats, np.zeros(len(offsets) - 1), held.idf), numbers, documents
        )


class GrownFinder:
    """A `Finder`. The append pays for the new weights, so that searches need not."""

    def __init__(self, earlier: _Earlier, later: _Later) -> None:
        before, (kinds, firsts), (vectors, numbers, documents) = (
            earlier.texts.vocabulary,
            earlier.kinds,
            later,
        )
        self._earlier, self._later = earlier, later
        self._indexed, self._appended = len(earlier.texts.present), np.arange(len(vectors.norms))
        self._now = now = replace(before, documents=documents)
        changed, frequencies = np.unique(vectors.terms, return_counts=True)
        known = changed[changed < len(kinds)]
        frequencies[: len(known)] += before.frequencies[known]
        self._idf = np.empty(len(kinds) + len(changed) - len(known))
        of_kinds = now.idf_of(before.terms.take(arrow.from_numpy(firsts)), before.frequencies[firsts])
        of_kinds.take(kinds, out=self._idf[: len(kinds)], mode="clip")
        self._idf[changed] = now.idf_of(
            arrow.from_strings(sorted(numbers, key=numbers.__getitem__)), frequencies
        )
        # No earlier row's norm has fallen below this share of what it was.
        self._shrinkage = float((self._idf[known] / before.idf[known]).min(initial=1))
        self._searches = itertools.count()
        self._most_searches = _LEAST_SEARCHES + len(earlier.texts.vectors.terms) // _TERMS_PER_SEARCH
        # So that the next search does not wait for it.
        prepare(rescore, vectors, vectors, self._appended, self._idf)

    def grown(self, texts: Sequence[str | None]) -> "GrownFinder | None":
        later = self._later.extended(texts, self._earlier.texts.vocabulary)
        return None if later is None else GrownFinder(self._earlier, later)

    def find_all(self, texts: Sequence[str], wanted: TopK) -> list[Found | None]:
        return [self.find(text, wanted) for text in texts]

    def find(self, text: str, wanted: TopK) -> Found | None:
        """It declines once the searches since the last append would have paid for a new index."""
        if next(self._searches) >= self._most_searches:
            return None
        if not (counts := counts_of(text, self._now)):
            return Found([], [])
        before, probe, gain = self._probes(counts)
        floor = max(wanted.threshold, wanted.floor, math.ulp(0))
        for width in (_FIRST_WIDENING * wanted.k, _MOST_NOMINATED):
            if (nominated := self._earlier.search(before, TopK(width, 0.0, floor / gain))) is None:
                break
            rows = np.array(nominated.rows, np.int64)
            scores = _scores(probe, self._earlier.texts.vectors, rows)
            if len(rows) >= wanted.k:
                floor = max(floor, np.sort(scores).item(-wanted.k))
            if len(rows) < width or nominated.worths[-1] * gain < floor:
                rows = np.concatenate([rows, self._appended + self._indexed])
                scores = np.concatenate([scores, _scores(probe, self._later.vectors, self._appended)])
                is_kept = scores >= floor
                rows, scores = rows[is_kept], scores[is_kept]
                order = np.lexsort([rows, -scores])
                return Found(rows[order].tolist(), scores[order].tolist())
        return None

    def _probes(self, counts: dict[str, int]) -> tuple[Probe, Vectors, float]:
        """By the earlier statistics and by the new; and the most by which a row's score has multiplied."""
        vocabulary, idf = self._earlier.texts.vocabulary, self._idf.item
        numbers, earlier_idf = vocabulary.numbers_of(list(counts)), vocabulary.idf.item
        before = probe_from(counts, numbers, earlier_idf, vocabulary)
        probe = probe_from(counts, list(map(self._later.numbers.get, counts, numbers)), idf, self._now)
        growth = max((idf(term) / earlier_idf(term) for term in before.terms), default=1.0)
        gain = growth**2 * math.sqrt(before.norm / probe.norm) / self._shrinkage / SLACK
        return before, vectors_of([probe], self._idf), gain


def first_grown(texts: WeightedTexts, search: Search, more: Sequence[str | None]) -> GrownFinder | None:
    """For indexed texts, with `more` appended."""
    vocabulary = texts.vocabulary
    kinds = group([vocabulary.frequencies, vocabulary.idf.view(np.int64)], len(vocabulary.terms))
    later = _Later(vectors_of([], vocabulary.idf), {}, vocabulary.documents).extended(more, vocabulary)
    return None if later is None else GrownFinder(_Earlier(texts, search, kinds), later)


def _scores(probe: Vectors, vectors: Vectors, rows: Ints) -> Floats:
    scores = np.empty(len(rows))
    rescore(probe, vectors, rows, scores)
    return scores
