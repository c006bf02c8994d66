"""Searches a column that has had rows appended, with the index of its earlier rows.

An append changes every weight, but by little, so the earlier cosine bounds the new one. The index nominates
the earlier rows, and they and the appended rows are then scored by the new statistics.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, best_first, find, ranges
from whirl.kernels.compiler import prepare
from whirl.kernels.scores import SLACK, Vectors, score_pairs
from whirl.similarity.finding import Found, Wish
from whirl.similarity.tfidf.probe import Probe, counts_of, probe_from
from whirl.similarity.tfidf.weights import Vocabulary, WeightedTexts

# Beyond these, a new index costs less than the searches would.
_MOST_APPENDED_TERMS, _MOST_NOMINATED = 2**13, 2**13
_FIRST_WIDENING = 3
_NONE = np.empty(0, np.int64)


class _Terms(NamedTuple):
    """Each occurrence of a term in a row."""

    rows: Ints = _NONE
    terms: Ints = _NONE
    counts: Ints = _NONE


class _Changed(NamedTuple):
    """The terms of the appended rows, ascending, with their new statistics."""

    terms: Ints
    frequencies: Ints
    idf: Floats


@dataclass(frozen=True, eq=False)
class GrownFinder:
    """A `Finder`. `now` is the earlier vocabulary with the new number of documents.

    `numbers` has the terms of the appended rows; new ones follow the vocabulary's. No earlier row's norm
    has fallen below the share `shrinkage` of what it was.
    """

    earlier: WeightedTexts
    search: Callable[[Probe, Wish], Found | None]
    now: Vocabulary
    size: int
    later: _Terms = field(default_factory=_Terms)
    numbers: dict[str, int] = field(default_factory=dict)
    changed: _Changed = field(default_factory=lambda: _Changed(_NONE, _NONE, np.empty(0)))
    shrinkage: float = 1.0

    def grown(self, texts: Sequence[str | None]) -> "GrownFinder | None":
        vocabulary, numbers = self.earlier.vocabulary, dict(self.numbers)
        known, added = len(vocabulary.terms), list[tuple[int, int, int]]()
        for row, text in enumerate(texts, self.size):
            counts = counts_of(text or "", vocabulary)
            if len(self.later.terms) + len(added) + len(counts) > _MOST_APPENDED_TERMS:
                return None
            for (term, count), number in zip(
                counts.items(), vocabulary.numbers_of(list(counts)), strict=True
            ):
                added.append(
                    (row, numbers.setdefault(term, known + len(numbers) if number < 0 else number), count)
                )
        later = _Terms(*np.hstack([self.later, np.array(added, np.int64).reshape(-1, 3).T]))
        now = replace(self.now, documents=self.now.documents + sum(text is not None for text in texts))
        terms, frequencies = np.unique(later.terms, return_counts=True)
        old = terms[terms < known]
        frequencies[: len(old)] += vocabulary.frequencies[old]
        idf = now.idf_of(arrow.from_strings(sorted(numbers, key=numbers.__getitem__)), frequencies)
        shrinkage = float((idf[: len(old)] / vocabulary.idf[old]).min(initial=1))
        # So that the next search does not wait for it.
        prepare(score_pairs, self.earlier.vectors, _NONE, self.earlier.vectors, _NONE, idf)
        changed = _Changed(terms, frequencies, idf)
        return GrownFinder(
            self.earlier, self.search, now, self.size + len(texts), later, numbers, changed, shrinkage
        )

    def find_all(self, texts: Sequence[str], wish: Wish) -> list[Found | None]:
        return [self.find(text, wish) for text in texts]

    def find(self, text: str, wish: Wish) -> Found | None:
        counts = counts_of(text, self.now)
        if not counts:
            return Found([], [])
        before, probe, gain = self._probes(counts)
        least = floor = max(wish.threshold, wish.floor, math.ulp(0))
        for width in (_FIRST_WIDENING * wish.k, _MOST_NOMINATED):
            if (nominated := self.search(before, Wish(width, 0.0, floor / gain))) is None:
                break
            rows, scores = self._scored(probe, np.array(nominated.rows, np.int64))
            order = np.lexsort([rows, best_first(scores)])
            order = order[scores[order] >= least]
            earlier = np.flatnonzero(rows[order] < len(self.earlier.present))
            if len(earlier) >= wish.k:
                order = order[: earlier[wish.k - 1] + 1]
                floor = float(scores[order[-1]])
            if len(nominated.rows) < width or nominated.worths[-1] * gain < floor:
                return Found(rows[order].tolist(), scores[order].tolist())
        return None

    def _probes(self, counts: dict[str, int]) -> tuple[Probe, Probe, float]:
        """By the earlier statistics and by the new; and the most by which a row's score has multiplied."""
        vocabulary, earlier_idf = self.earlier.vocabulary, self.earlier.vocabulary.idf.item
        were = vocabulary.numbers_of(list(counts))
        numbers = list(map(self.numbers.get, counts, were))
        idf = dict(zip(numbers, self._statistics(np.array(numbers))[1].tolist(), strict=True))
        before, probe = (
            probe_from(counts, were, earlier_idf, vocabulary),
            probe_from(counts, numbers, idf.__getitem__, self.now),
        )
        growth = max((idf[term] / earlier_idf(term) for term in before.terms), default=1.0)
        return before, probe, growth**2 * math.sqrt(before.norm / probe.norm) / self.shrinkage / SLACK

    def _statistics(self, terms: Ints) -> tuple[Ints, Floats]:
        """The new frequency and idf of each."""
        old = np.minimum(np.maximum(terms, 0), len(self.now.terms) - 1)
        frequencies = self.now.frequencies[old]
        idf = self.now.idf_of(self.now.terms.take(arrow.from_numpy(old)), frequencies)
        places = find(self.changed.terms, terms)
        changed = np.flatnonzero(places >= 0)
        frequencies[changed], idf[changed] = (
            self.changed.frequencies[places[changed]],
            self.changed.idf[places[changed]],
        )
        return frequencies, idf

    def _scored(self, probe: Probe, earlier: Ints) -> tuple[Ints, Floats]:
        """These rows and the appended ones that share a term with the probe; and the score of each."""
        vectors, lengths, later = self.earlier.vectors, self.earlier.lengths[earlier], self.later
        places, asked = ranges(vectors.offsets[earlier], lengths), np.array(probe.terms, np.int64)
        kept = find(later.rows[find(asked, later.terms) >= 0], later.rows) >= 0
        owners = np.concatenate([np.full(len(asked), -1), earlier.repeat(lengths), later.rows[kept]])
        terms = np.concatenate([asked, vectors.terms[places], later.terms[kept]])
        counts = np.concatenate(
            [np.array(probe.counts, np.int64), vectors.counts[places], later.counts[kept]]
        )
        if len(owners) == len(asked):
            return _NONE, np.empty(0)
        rows, few = _vectors(_Terms(owners, terms, counts), *self._statistics(terms))
        few.norms[0], scores = probe.norm, np.empty(len(rows) - 1)
        score_pairs(few, np.zeros(len(scores), np.int64), few, np.arange(1, len(rows)), scores)
        return rows[1:], scores


def _vectors(given: _Terms, frequencies: Ints, idf: Floats) -> tuple[Ints, Vectors]:
    """The rows, ascending, and their vectors. Terms are numbered afresh, from rare to frequent."""
    ranks = frequencies << 32 | given.terms
    numbers, numbered_idf = np.sort(ranks).searchsorted(ranks), np.empty(len(idf))
    numbered_idf[numbers] = idf
    order = np.lexsort([numbers, given.rows])
    rows, idf, counts = given.rows[order], idf[order], given.counts[order]
    offsets = np.flatnonzero(np.concatenate([[True], rows[1:] != rows[:-1], [True]]))
    damped = 1 + np.log(counts)
    norms = np.bincount(rows[offsets[:-1]].searchsorted(rows), idf * idf * (damped * damped)).astype(
        np.float64
    )
    return rows[offsets[:-1]], Vectors.of(
        offsets, numbers[order].astype(np.uint32), counts.astype(np.uint32), norms, numbered_idf
    )
