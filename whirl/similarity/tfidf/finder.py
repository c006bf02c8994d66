"""Searches postings for one text in microseconds: the kernel's arguments are made once, and refilled."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints
from whirl.kernels.jit.compiler import direct
from whirl.kernels.search.blocked import BlockedScratch, search_blocked
from whirl.kernels.search.ordered import search_ordered
from whirl.kernels.search.scores import round_scores
from whirl.kernels.search.top_k import Probes
from whirl.similarity.entries import heaps_for
from whirl.similarity.protocols import Finder, Found, TopK
from whirl.similarity.tfidf.appended import first_grown
from whirl.similarity.tfidf.postings import InvertedIndex
from whirl.similarity.tfidf.probe import Probe, probe_of, texts_of
from whirl.similarity.tfidf.searcher import NO_MARKS, NO_SECOND, Searcher
from whirl.similarity.tfidf.weights import weigh
from whirl.support import runtime

# Searchers have room for texts of so many known terms.
_MOST_TERMS = 1024
_NO_LIMIT = 2**62
# Texts are weighed faster as a column, once that pays for its fixed cost and its pass over the vocabulary.
_FEWEST_IN_COLUMN, _TERMS_PASSED_PER_TEXT = 100, 500


@dataclass(eq=False)
class TextFinder:
    """A `Finder`. Item i of the index is the row `rows[i]`, with the prior `priors[i]`."""

    index: InvertedIndex
    rows: Ints
    priors: Floats
    # A thread takes one for a search, and puts it back after, so there are as many as ever searched at once.
    _idle: list["_ReadySearcher"] = field(default_factory=list)

    def find(self, text: str, wanted: TopK) -> Found | None:
        return self.search(probe_of(text, self.index.texts.vocabulary), wanted)

    def search(self, probe: Probe, wanted: TopK) -> Found | None:
        if len(probe.terms) > _MOST_TERMS:
            return None
        try:
            ready = self._idle.pop()
        except IndexError:
            ready = _ReadySearcher(self.index)
        items, worths = ready.search_one(probe, wanted)
        found = Found(self.rows[items].tolist(), worths)
        self._idle.append(ready)
        return found

    def find_all(self, texts: Sequence[str], wanted: TopK) -> list[Found | None]:
        vocabulary, entries = self.index.texts.vocabulary, self.index.entries
        if len(texts) < _FEWEST_IN_COLUMN + len(vocabulary.terms) // _TERMS_PASSED_PER_TEXT:
            queries = texts_of([probe_of(text, vocabulary) for text in texts], vocabulary)
        else:
            queries = weigh(arrow.from_strings(list(texts)), vocabulary)
        if queries.longest > _MOST_TERMS:
            return [self.find(text, wanted) for text in texts]
        searcher = Searcher(self.index, queries, wanted.threshold)
        hits = searcher.search(_probes(len(texts), len(entries.rows), wanted.floor), wanted.k, _NO_LIMIT)
        rows = self.rows[hits.items].tolist()
        worths = round_scores(hits.similarities * self.priors[hits.items]).tolist()
        parts = map(slice, hits.starts.tolist(), (hits.starts + hits.counts).tolist())
        return [Found(rows[part], worths[part]) for part in parts]

    def grown(self, texts: Sequence[str | None]) -> Finder | None:
        is_plain = self.index.least_prior == self.index.greatest_prior == 1
        return first_grown(self.index.texts, self.search, texts) if is_plain else None


def _probes(count: int, entries: int, floor: float) -> Probes:
    zeros = np.zeros(count, np.int64)
    return Probes(np.arange(count), zeros, zeros + entries, np.full(count, floor), zeros, zeros, zeros)


class _ReadySearcher(Searcher):
    """The arguments for one probe. Kernels leave their scratch as they found it."""

    def __init__(self, index: InvertedIndex) -> None:
        longest = Probe([0] * _MOST_TERMS, [1] * _MOST_TERMS, 1.0)
        super().__init__(index, texts_of([longest], index.texts.vocabulary))
        self._probes = _probes(1, len(index.entries.rows), 0.0)
        self._room = self._scratch(self._probes)
        self._set_up(TopK(1, 0.0, 0.0))
        kernel = search_blocked if isinstance(self._room, BlockedScratch) else search_ordered
        self._kernel = direct(kernel, *self._arguments)

    def search_one(self, probe: Probe, wanted: TopK) -> tuple[Ints, list[float]]:
        if wanted != self._wanted:
            self._set_up(wanted)
        queries, heaps, count = self.queries.vectors, self._hits, len(probe.terms)
        queries.terms[:count], queries.large_counts[:count] = probe.terms, probe.counts
        queries.offsets[1], queries.norms[0], heaps.sizes[0] = count, probe.norm, 0
        if isinstance(self._room, BlockedScratch):
            self._room.starts[1] = count
        self._kernel(*self._arguments)
        size = heaps.sizes.item()
        return heaps.items[:size], heaps.values[:size].tolist()

    def _set_up(self, wanted: TopK) -> None:
        index, self._wanted = self.index, wanted
        self.threshold, self._probes.floors[0] = float(wanted.threshold), wanted.floor
        self._hits = heaps_for(1, wanted.k, runtime.Runtime(), self.threshold, index.least_prior)
        self._arguments = (
            *(index.postings, index.texts.vectors, index.entries, NO_MARKS, NO_SECOND),
            *(self.queries.vectors, self._probes, self._hits, self._room),
        )
