"""Cuts items and questions down to what a worker needs: their own vectors, and no vocabulary."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from whirl.columns import arrow
from whirl.columns.arrays import Floats, offsets_of, ranges
from whirl.executor.search.finders import Cells, Items, Questions
from whirl.executor.spaces import mean_length
from whirl.kernels.scores import Vectors
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.weights import Vocabulary, WeightedTexts

# A vector's term and its posting in the larger kind of index; an item's offsets, norm, prior and entry.
_TERM_BYTES, _ITEM_BYTES = 32, 80


@dataclass(frozen=True, eq=False)
class Parcel:
    """The items from `first` on. Their weights are the whole column's, so every shard scores alike."""

    items: Items
    first: int


def index_size(items: Items) -> int:
    """About how many bytes the items take on a worker. It needs no pass over them."""
    terms = sum(mean_length(cells.texts) for cells in (items.cells, items.second) if cells is not None)
    return int(len(items.priors) * (_ITEM_BYTES + _TERM_BYTES * terms))


def even_parts(items: Items, count: int) -> list[slice]:
    """At most `count` runs of items, of about equal size. There is always one."""
    sizes = _ITEM_BYTES + _TERM_BYTES * items.cells.texts.lengths[items.cells.rows]
    ends = offsets_of(sizes)
    cuts = np.unique(np.searchsorted(ends, np.linspace(0, ends[-1], count + 1))).tolist()
    return [slice(start, stop) for start, stop in pairwise(cuts)] or [slice(0, 0)]


def pack_items(items: Items, part: slice) -> Parcel:
    def packed(cells: Cells) -> Cells:
        return _alone(cells.take(part), np.array(cells.texts.vectors.idf))

    own = replace(
        items,
        cells=packed(items.cells),
        priors=np.array(items.priors[part]),
        keys=None if items.keys is None else items.keys[part],
        marks=None if items.marks is None else items.marks[part],
        second=items.second and packed(items.second),
    )
    return Parcel(own, part.start)


def pack_questions(questions: Questions) -> Questions:
    """They travel without the terms' weights, which each shard has. `with_weights` puts those back."""
    second = questions.second and _alone(questions.second, np.empty(0))
    return replace(questions, cells=_alone(questions.cells, np.empty(0)), second=second)


def with_weights(questions: Questions, idf: Floats, second_idf: Floats) -> Questions:
    def weighed(cells: Cells, weights: Floats) -> Cells:
        return Cells(replace(cells.texts, vectors=cells.texts.vectors._replace(idf=weights)), cells.rows)

    second = questions.second and weighed(questions.second, second_idf)
    return replace(questions, cells=weighed(questions.cells, idf), second=second)


def _alone(cells: Cells, idf: Floats) -> Cells:
    texts, rows = cells
    whole, lengths = texts.vectors, texts.lengths[rows]
    is_run = len(rows) and (np.diff(rows) == 1).all()
    starts = whole.offsets[rows]
    places = slice(starts[0], starts[-1] + lengths[-1]) if is_run else ranges(starts, lengths)
    # A read-only array would stay so on the worker, and have every kernel compiled again for its type.
    terms, counts = (np.require(values[places], requirements="W") for values in (whole.terms, whole.counts))
    vectors = Vectors.of(offsets_of(lengths), terms, counts, whole.norms[rows], idf)
    no_vocabulary = Vocabulary(TermOptions(), arrow.from_strings([]), np.empty(0, np.int64), 0)
    return Cells(WeightedTexts(no_vocabulary, vectors, texts.present[rows]), np.arange(len(rows)))
