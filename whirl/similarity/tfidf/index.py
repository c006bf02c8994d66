"""The index of a cosine: finds its postings in memory or on disk, or else builds them."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace

from whirl.columns.arrays import Floats
from whirl.columns.memo import lazy
from whirl.similarity.entries import findable
from whirl.similarity.protocols import Built, Hits, Items, Request, Shard, opposite
from whirl.similarity.tfidf import shards
from whirl.similarity.tfidf.finder import TextFinder
from whirl.similarity.tfidf.inverted import PostingSearch, TextItems, TextProbes, TextRows
from whirl.similarity.tfidf.postings import InvertedIndex
from whirl.similarity.tfidf.sides import VectorSide
from whirl.support import runtime
from whirl.support.runtime import Strategy

Sides = tuple[VectorSide, VectorSide]


class CosineIndex:
    """A `SearchIndex` that is `Divisible`. `second` has the sides of the items' second similarity."""

    def __init__(self, items: Items, sides: Sides, second: Sides | None) -> None:
        self._items, self._second = items, second
        self._indexed, self._probing = sides[items.side], sides[opposite(items.side)]
        self._strategy: Strategy = "ordered" if items.strategy.startswith("ordered") else "blocked"
        # Postings for a threshold are much fewer, but serve no lower one. Tenths keep the kinds few.
        is_pruned = self._strategy == "ordered" and not self._probing.is_constant
        self._threshold = max(math.floor(10 * items.threshold + 1e-4) / 10 - 2e-5, 0.0) if is_pruned else 0.0

    @property
    def least_prior(self) -> float:
        return self._search.index.least_prior

    @property
    def greatest_prior(self) -> float:
        return self._search.index.greatest_prior

    def search(self, request: Request) -> Hits:
        return self._search.search(request, self._probes(request))

    def finder(self) -> TextFinder:
        return TextFinder(self._search.index, self._items.rows, self._items.priors)

    def size(self) -> int:
        return shards.index_size(self._texts)

    def findable_priors(self) -> Floats:
        items, (texts, rows) = self._items, self._texts.first
        return items.priors[findable(texts.lengths[rows] > 0, items.priors, items.keys)]

    def shards(self, count: int) -> list[Shard]:
        return shards.shards_of(self._texts, count)

    def pack(self, request: Request) -> Request:
        return replace(request, packed=shards.packed(self._probes(request)))

    def keep(self, owner: Hashable, build: Callable[[], Built]) -> Built:
        return self._kept(owner, self._texts, build)

    @lazy
    def _search(self) -> PostingSearch:
        return PostingSearch(self._postings(), self._items.marks, self._second_texts)

    @lazy
    def _second_texts(self) -> TextRows | None:
        second = self._items.second
        return (
            None
            if second is None or self._second is None
            else TextRows.of(self._second[second.side], second.rows)
        )

    @lazy
    def _texts(self) -> TextItems:
        items = self._items
        first = TextRows.of(self._indexed, items.rows)
        return TextItems(
            first, items.priors, items.keys, items.marks, self._second_texts, self._strategy, self._threshold
        )

    def _probes(self, request: Request) -> TextProbes:
        first, second = TextRows.of(self._probing, request.rows), self._items.second
        if second is None or self._second is None or request.second_rows is None:
            return TextProbes(first)
        texts = TextRows.of(self._second[opposite(second.side)], request.second_rows)
        return TextProbes(first, texts, second.weight, second.threshold)

    @property
    def _memo_key(self) -> tuple[object, ...]:
        indexed, block_bits = self._indexed, runtime.current().tuning.block_bits
        return indexed.texts, id(indexed.places), self._strategy, self._threshold, block_bits

    def _postings(self) -> InvertedIndex:
        memo, keys, second = self._items.memo, self._items.keys, self._second_texts

        def compute() -> InvertedIndex:
            runtime.current().report("indexing")
            return self._texts.postings()

        def build() -> InvertedIndex:
            if memo is None or self._indexed.name is None:
                return compute()
            # On disk, arrays can be part of a key.
            key = (self._indexed.name, *self._memo_key[2:], keys, second and second.identities)
            texts = self._indexed.texts
            return memo.stored(texts.vocabulary.options.maker, key, compute, texts)

        if keys is not None or second is not None:
            return self._kept(None, replace(self._texts, marks=None), build)
        return build() if memo is None else memo.get(self._memo_key, build)

    def _kept(self, owner: Hashable, items: TextItems, build: Callable[[], Built]) -> Built:
        return self._items.latest((owner, *self._memo_key), items, TextItems.same_as, build)
