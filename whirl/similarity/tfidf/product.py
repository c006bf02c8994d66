"""The index of a product of several cosines between the same two rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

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
from whirl.similarity.entries import entries_of, heaps_for, probes_of
from whirl.similarity.protocols import opposite
from whirl.similarity.requests import Hits, Items, Request, Second
from whirl.similarity.scanning import search_in_parts
from whirl.similarity.tfidf.inverted import TextRows
from whirl.similarity.tfidf.searcher import NO_MARKS, marks_for
from whirl.similarity.tfidf.sides import VectorSide
from whirl.support import runtime

# A heap's room is set beforehand. Few probes need a large one, so only those that fill theirs get more.
_FIRST_ROOM, _ROOM_GROWTH, _SLOTS_PER_TASK = 128, 16, 2**18
# Heavy hitters that do not fit are searched without postings. Room costs nothing until it is written.
_LEAST_HOLDERS, _MOST_HITTERS, _ARENA_WORDS = 24, 32, 2**23


@dataclass(frozen=True, eq=False)
class _Built:
    index: ProductIndex
    entries: Entries
    keys: Ints


class ProductSearch:
    """An `Index` for `Items.together`. `sides` has the two sides of each of those."""

    def __init__(self, items: Items, sides: Sequence[tuple[VectorSide, VectorSide]]) -> None:
        indexed = [pair[each.side] for each, pair in zip(items.together, sides, strict=True)]
        self._probing = [pair[opposite(each.side)] for each, pair in zip(items.together, sides, strict=True)]
        fields = [TextRows.of(side, each.rows) for each, side in zip(items.together, indexed, strict=True)]
        name = ("product", *((side.texts, id(side.places)) for side in indexed))
        self._built = items.kept_for_keys(name, lambda: _build(items, fields))
        entries = self._built.entries
        self._marks = (
            NO_MARKS if items.marks is None or not len(entries.items) else marks_for(entries, items.marks)
        )
        self._factors = Factors(*np.array(list(map(_factor_of, items.together))).T.copy())
        self.least_prior = float(entries.priors.min(initial=1))
        self.greatest_prior = self._built.index.greatest_prior

    def search(self, request: Request) -> Hits:
        """Probes that share a text go one after another, and so find its entries in the cache."""
        assert request.second_rows is not None
        order = sort_order(
            [TextRows.of(self._probing[0], request.second_rows[:, 0]).identities, request.keys]
        )
        found, places = self._search(request.take(order), _FIRST_ROOM), np.argsort(order)
        return found._replace(starts=found.starts[places], counts=found.counts[places])

    def _search(self, request: Request, room: int) -> Hits:
        run, room = runtime.current(), max(min(room, request.k), 1)
        size = max(min(run.tuning.chunk_probes, _SLOTS_PER_TASK // room), 1)
        found = search_in_parts(request, size, lambda part: self._search_part(request.take(part), room, run))
        if room >= request.k or not len(full := np.flatnonzero(found.counts == room)):
            return found
        more = self._search(replace(request.take(full), advance=None), room * _ROOM_GROWTH)
        found.starts[full], found.counts[full] = more.starts + len(found.items), more.counts
        return Hits(
            *found[:2],
            np.concatenate([found.items, more.items]),
            np.concatenate([found.similarities, more.similarities]),
        )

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
        filled = ranges(np.arange(count) * k, heaps.sizes)
        starts = offsets_of(heaps.sizes)[:-1]
        return Hits(starts, heaps.sizes, heaps.items[filled], heaps.similarities[filled]), heaps.work


def _factor_of(similarity: Second) -> tuple[float, float, float, float]:
    if (weight := similarity.weight) is None:
        return 0.0, 1.0, 0.0, similarity.threshold
    return weight.unrelated, weight.share, weight.missing, similarity.threshold


def _build(items: Items, fields: Sequence[TextRows]) -> _Built:
    runtime.current().report("indexing")
    entries, keys = entries_of(items, group([field.identities for field in fields], len(items.rows)).labels)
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
