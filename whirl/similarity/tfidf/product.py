"""The index of a product of several cosines between the same two rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whirl.columns.arrays import Floats, Ints, group, offsets_of, ranges, run_starts, sort_order
from whirl.kernels.search.product import search_products
from whirl.kernels.search.product_index import (
    FIELD,
    Asked,
    Factors,
    HeavyHitters,
    ProductIndex,
    ProductScratch,
    fill_postings,
)
from whirl.kernels.search.scores import Vectors
from whirl.kernels.search.sketches import TABLE_SIZE, Sketches, fill_sketches
from whirl.kernels.search.top_k import Entries
from whirl.similarity.entries import (
    best_hits,
    entries_of,
    heaps_for,
    hits_in,
    in_order_of,
    marks_of,
    probes_of,
)
from whirl.similarity.protocols import Hits, Items, Request, Second, opposite
from whirl.similarity.scanning import search_in_parts
from whirl.similarity.tfidf.inverted import TextRows
from whirl.similarity.tfidf.sides import VectorSide
from whirl.support import runtime

_FIRST_ROOM, _SLOTS_PER_TASK = 128, 2**18
# Heavy hitters that do not fit are searched without postings. Room costs nothing until it is written.
_LEAST_HOLDERS, _MOST_HITTERS, _ARENA_WORDS = 24, 32, 2**23


@dataclass(frozen=True, eq=False)
class _Built:
    index: ProductIndex
    entries: Entries
    keys: Ints


class ProductSearch:
    """A `SearchIndex` for `Items.together`. `sides` has the two sides of each of those."""

    def __init__(self, items: Items, sides: Sequence[tuple[VectorSide, VectorSide]]) -> None:
        indexed = [pair[each.side] for each, pair in zip(items.together, sides, strict=True)]
        self._probing = [pair[opposite(each.side)] for each, pair in zip(items.together, sides, strict=True)]
        fields = [TextRows.of(side, each.rows) for each, side in zip(items.together, indexed, strict=True)]
        name = ("product", *((side.texts, id(side.places)) for side in indexed))
        self._built = items.latest(
            (*name, items.keys is None), items.keys, np.array_equal, lambda: _build(items, fields)
        )
        entries = self._built.entries
        self._marks = marks_of(entries, items.marks)
        self._factors = Factors(*np.array(list(map(_factor_of, items.together))).T.copy())
        self.least_prior = float(entries.priors.min(initial=1))
        self.greatest_prior = self._built.index.greatest_prior

    def search(self, request: Request) -> Hits:
        """Probes that share a text go one after another, and so find its entries in the cache."""
        assert request.second_rows is not None
        order = sort_order(
            [TextRows.of(self._probing[0], request.second_rows[:, 0]).identities, request.keys]
        )
        items = len(self._built.entries.items)
        return in_order_of(order, best_hits(request.take(order), items, _FIRST_ROOM, self._search))

    def _search(self, request: Request, k: int) -> Hits:
        run = runtime.current()
        size = max(min(run.tuning.chunk_probes, _SLOTS_PER_TASK // k), 1)
        return search_in_parts(request, size, lambda part: self._search_part(request.take(part), k, run))

    def _search_part(self, request: Request, k: int, run: runtime.Runtime) -> tuple[Hits, Ints]:
        assert request.second_rows is not None
        index, entries = self._built.index, self._built.entries
        count, width = len(request), len(self._probing)
        fields = [
            TextRows.of(side, rows) for side, rows in zip(self._probing, request.second_rows.T, strict=True)
        ]
        present = np.concatenate([texts.present[rows] for texts, rows in fields])
        runs = run_starts([fields[0].identities, request.keys]).cumsum()
        asked = Asked(
            _stacked(fields, index.values.idf), present, request.keys, runs.searchsorted(runs, "right")
        )
        probes = probes_of(request, np.arange(count), np.ones(count, np.bool_), self._built.keys)
        scratch = ProductScratch(
            fields=np.empty(width, FIELD),
            tables=np.zeros((width, TABLE_SIZE), np.uint32),
            waiting=np.empty(len(index.present), np.int64),
            seen_values=np.zeros(len(index.present), np.uint32),
            seen_entries=np.zeros(len(entries.rows), np.uint32),
        )
        hitters = HeavyHitters(
            least=_LEAST_HOLDERS,
            places=np.empty((_MOST_HITTERS, width), np.int64),
            arena=np.empty(_ARENA_WORDS, np.uint32),
            used=np.zeros(2, np.int64),
            reach=np.empty(len(entries.rows), np.float32),
            sums=np.empty(len(entries.rows), np.float32),
        )
        heaps = heaps_for(count, k, run)
        search_products(index, entries, self._marks, self._factors, asked, probes, heaps, hitters, scratch)
        return hits_in(heaps), heaps.work


def _factor_of(similarity: Second) -> tuple[float, float, float, float]:
    if (weight := similarity.weight) is None:
        return 0.0, 1.0, 0.0, similarity.threshold
    return weight.unrelated, weight.share, weight.missing, similarity.threshold


def _build(items: Items, fields: Sequence[TextRows]) -> _Built:
    runtime.current().report("indexing")
    labels = group([field.identities for field in fields], len(items.rows)).labels
    entries, keys = entries_of(labels, items.priors, items.keys)
    firsts, key_count = entries.items[entries.starts[:-1]], int(keys.max(initial=0)) + 1
    held = np.empty((len(firsts), len(fields)), np.uint32)
    key_starts = np.empty((len(fields), key_count + 1), np.int64)
    holders, holder_starts, values, count = np.empty(held.shape[::-1], np.uint32), [], [], 0
    for place, field in enumerate(field.take(firsts) for field in fields):
        identities = field.identities
        holders[place] = order = sort_order([keys, identities])
        opens = run_starts([keys[order], identities[order]])
        held[order, place] = count + opens.cumsum() - 1
        key_starts[place] = count + np.searchsorted(keys[order[opens]], np.arange(key_count + 1))
        holder_starts.append(place * len(firsts) + np.flatnonzero(opens))
        values.append(field.take(order[opens]))
        count += len(values[-1].rows)
    vectors = _stacked(values, np.concatenate([field.texts.vectors.idf for field in fields]))
    sketches = Sketches(vectors.offsets, np.empty(len(vectors.terms), np.uint32))
    fill_sketches(vectors, np.arange(count), np.ones(count), sketches)
    term_starts = offsets_of(np.bincount(vectors.terms, minlength=len(vectors.idf)))
    postings = np.empty(len(vectors.terms), np.uint32)
    fill_postings(vectors, term_starts.copy(), postings)
    index = ProductIndex(
        values=vectors,
        present=np.concatenate([texts.present[rows] for texts, rows in values]),
        sketches=sketches,
        key_starts=key_starts,
        term_starts=term_starts,
        postings=postings,
        holder_starts=np.concatenate([*holder_starts, [holders.size]]),
        holders=holders.ravel(),
        held=held,
        greatest_prior=float(entries.priors.max(initial=0)),
    )
    return _Built(index, entries, keys)


def _stacked(fields: Sequence[TextRows], idf: Floats) -> Vectors:
    """One field's texts after another's, and likewise their terms."""
    parts, first_term = [], 0
    for texts, rows in fields:
        vectors, lengths = texts.vectors, texts.lengths[rows]
        places = ranges(vectors.offsets[rows], lengths)
        terms = vectors.terms[places] + np.uint32(first_term)
        parts.append((lengths, terms, vectors.counts[places], vectors.norms[rows]))
        first_term += len(vectors.idf)
    lengths, terms, counts, norms = map(np.concatenate, zip(*parts, strict=True))
    return Vectors.of(offsets_of(lengths), terms, counts, norms, idf)
