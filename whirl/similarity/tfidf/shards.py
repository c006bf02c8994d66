"""Cuts items and probes down to what a worker needs: their own vectors, and no vocabulary."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from whirl.columns import arrow
from whirl.columns.arrays import Floats, offsets_of, ranges
from whirl.kernels.search.scores import Vectors
from whirl.similarity.protocols import Hits, Request, Shard
from whirl.similarity.tfidf.inverted import PostingSearch, TextItems, TextProbes, TextRows
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.weights import Vocabulary, WeightedTexts

# A vector's term and its posting in the larger kind of index; an item's offsets, norm, prior and entry.
_TERM_BYTES, _ITEM_BYTES = 32, 80


class _ShardIndex:
    """Its weights are the whole column's, so every shard scores alike. Probes come without them."""

    def __init__(self, items: TextItems) -> None:
        self._search = PostingSearch(items.postings(), items.marks, items.second)
        self.least_prior, self.greatest_prior = (
            self._search.index.least_prior,
            self._search.index.greatest_prior,
        )

    def search(self, request: Request) -> Hits:
        def weighed(given: TextRows, idf: Floats) -> TextRows:
            return TextRows(replace(given.texts, vectors=given.texts.vectors._replace(idf=idf)), given.rows)

        probes: TextProbes = request.packed
        first = weighed(probes.first, self._search.index.texts.vectors.idf)
        second = probes.second and weighed(probes.second, self._search.second.vectors.idf)
        return self._search.search(request, probes._replace(first=first, second=second))


def index_size(items: TextItems) -> int:
    """About how many bytes the items take on a worker. It needs no pass over them."""
    terms = sum(given.texts.mean_length for given in (items.first, items.second) if given is not None)
    return int(len(items.priors) * (_ITEM_BYTES + _TERM_BYTES * terms))


def shards_of(items: TextItems, count: int) -> list[Shard]:
    """At most `count` runs of items, of about equal size."""
    ends = offsets_of(_ITEM_BYTES + _TERM_BYTES * items.first.texts.lengths[items.first.rows])
    cuts = np.unique(np.searchsorted(ends, np.linspace(0, ends[-1], count + 1))).tolist()
    return [_shard(items, part) for part in [slice(*cut) for cut in pairwise(cuts)] or [slice(0, 0)]]


def _shard(items: TextItems, part: slice) -> Shard:
    def own_rows(given: TextRows) -> TextRows:
        return _alone(given.take(part), np.array(given.texts.vectors.idf))

    own = replace(
        items,
        first=own_rows(items.first),
        priors=np.array(items.priors[part]),
        keys=None if items.keys is None else items.keys[part],
        marks=None if items.marks is None else items.marks[part],
        second=items.second and own_rows(items.second),
    )
    return Shard(part.start, own.priors, index_size(own), partial(_ShardIndex, own))


def packed(probes: TextProbes) -> TextProbes:
    second = probes.second and _alone(probes.second, np.empty(0))
    return probes._replace(first=_alone(probes.first, np.empty(0)), second=second)


def _alone(given: TextRows, idf: Floats) -> TextRows:
    texts, rows = given
    whole, lengths = texts.vectors, texts.lengths[rows]
    is_run = len(rows) and (np.diff(rows) == 1).all()
    starts = whole.offsets[rows]
    places = slice(starts[0], starts[-1] + lengths[-1]) if is_run else ranges(starts, lengths)
    # A read-only array would stay so on the worker, and have every kernel compiled again for its type.
    terms, counts = (np.require(values[places], requirements="W") for values in (whole.terms, whole.counts))
    vectors = Vectors.of(offsets_of(lengths), terms, counts, whole.norms[rows], idf)
    no_vocabulary = Vocabulary(TermOptions(), arrow.from_strings([]), np.empty(0, np.int64), 0)
    return TextRows(WeightedTexts(no_vocabulary, vectors, texts.present[rows]), np.arange(len(rows)))
