"""A table's records as bags of weighted terms.

The terms are their words, their whole values, their fields two at a time and, in a table that is small
enough, the 3-grams of their words. Each is known by a hash, which is the same on every peer.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csc_array, csr_array, eye_array, get_index_dtype

from whirl.columns.arrays import Floats, Ints, offsets_of
from whirl.kernels.jit.compiler import prepare
from whirl.kernels.search.blocking import Hashes, Sparse, add_keys, keep_shared, pack_holders, unpack_holders
from whirl.linkage.kinds.values import keys_of
from whirl.linkage.peers import Peers, scrambled
from whirl.linkage.records import Field, Records
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.terms import tokenise
from whirl.support import runtime

_MOST_WORDS_FOR_GRAMS = 5e5
_COMBINED_FIELDS, _FEW_FIELDS, _GLANCE = 6, 3, 10_000
# A field of more words than this is scaled down, so that a description does not drown a name.
_USUAL_WORDS = 8
_GRAM_WEIGHT, _COMBINED_WEIGHT = 0.45, 0.5

# Each record's code, and each code's hash. The last is 0, for no key.
Keys = tuple[Ints, Hashes]
# Makes the terms of one kind: their hashes, and a list of records for each.
Maker = Callable[[], tuple[Ints, Sparse]]

_NO_LISTS = Sparse(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))


class Postings(NamedTuple):
    """For each term that several records have: how many do in the whole table, and which of these do.

    The `lists` have each record's weight for the term, times its IDF, over the length of its vector.
    """

    hashes: Ints
    frequencies: Ints
    lists: Sparse


def postings_of(records: Records) -> Postings:
    count = records.total

    def shared(kind: tuple[Maker, bool], peers: Peers) -> tuple[Ints, Ints, Sparse, Floats]:
        make, is_counted = kind
        (hashes, lists), squares = make(), np.zeros(len(records) * is_counted)
        frequencies = peers.totals(hashes, np.diff(lists.starts))
        starts = lists.starts[: keep_shared(lists, frequencies, count, squares) + 1]
        lists = Sparse(starts.copy(), lists.columns[: starts[-1]].copy(), lists.weights[: starts[-1]].copy())
        kept = np.flatnonzero(frequencies > 1)
        return hashes.take(kept), frequencies.take(kept), lists, squares

    prepare(keep_shared, _NO_LISTS, _NO_LISTS.starts, 0, np.empty(0))
    kinds, squares = [], np.zeros(len(records))
    for *kind, own in records.peers.map(shared, list(_kinds_of_term(records))):
        kinds.append(kind)
        squares[: len(own)] += own
    hashes, frequencies, parts = map(list, zip(*kinds, strict=True))
    del kinds
    scales = (1 / np.sqrt(squares.clip(1e-6))).astype(np.float32)
    ends = offsets_of(np.array([len(part.columns) for part in parts]))
    starts = offsets_of(np.concatenate([np.diff(part.starts) for part in parts]))
    lists = Sparse(starts, np.empty(ends[-1], np.int32), np.empty(ends[-1], np.float32))

    def fill(at: int) -> None:
        whole, own, parts[at] = slice(ends[at], ends[at + 1]), parts[at], None
        lists.columns[whole] = own.columns
        np.multiply(own.weights, scales[own.columns], lists.weights[whole])

    runtime.current().run(fill, range(len(parts)))
    # One text may be a term of several kinds.
    distinct = [own + number for number, own in enumerate(hashes)]
    return Postings(np.concatenate(distinct), np.concatenate(frequencies, dtype=np.int64), lists)


def sparse_of(matrix: csr_array | csc_array) -> Sparse:
    return Sparse(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data)


def _kinds_of_term(records: Records) -> Iterator[tuple[Maker, bool]]:
    """Each with whether it counts towards a record's length. The others are a bonus."""
    peers, (bags, lengths) = records.peers, records.bags_and_lengths
    by_key = partial(_by_key, records, records.total.bit_length())

    def whole(field: Field, weight: float) -> tuple[Ints, Sparse]:
        return by_key([(field.codes, _hashes(keys_of(field.values.texts)))], weight)

    def words() -> csr_array:
        weights = np.sqrt(np.float32(_USUAL_WORDS) / lengths.clip(_USUAL_WORDS))
        starts = bags.offsets.astype(get_index_dtype(maxval=len(weights)))
        return csr_array((weights, bags.values.view(np.int32), starts), (len(records), len(records.words)))

    yield lambda: _by_part(records, words(), records.words), True
    if 0 < peers.sum(len(lengths)) <= _MOST_WORDS_FOR_GRAMS:
        yield partial(_by_part, records, *_grams(words(), records.words)), True
    keys, is_broad = [], len(records.fields) <= _FEW_FIELDS
    for field in records.fields:
        is_long = False
        if field.has_words:
            assert field.values.words is not None
            counts = np.append(np.diff(field.values.words.offsets), 0)[field.codes]
            filled, count = peers.sum(np.array([np.count_nonzero(counts), counts.sum()]))
            if count > filled:
                yield partial(whole, field, _COMBINED_WEIGHT), False
            is_long = count > 2 * filled
        elif field.kind.splits == "values" and peers.sum(int(field.values.words is not None)):
            yield partial(_by_value, records, field), True
        else:
            yield partial(whole, field, 1), True
        found = field.kind.blocking_keys(field.values, is_broad and (is_long or not field.has_words))
        keys += [[(field.codes, _hashes(own)) for own in found]] if found else []
    keys.sort(key=lambda own: -len(np.unique(peers.head(own[0][1][own[0][0][:_GLANCE]], _GLANCE))))
    # With few fields, two that agree may not be enough, and three are affordable.
    sizes = (2, 3) if is_broad else (2,)
    for chosen in (chosen for size in sizes for chosen in combinations(keys[:_COMBINED_FIELDS], size)):
        ways = list(product(*chosen))
        for way in ways:
            yield partial(by_key, way, _COMBINED_WEIGHT / len(ways) ** 0.25), False


def _hashes(keys: Ints) -> Hashes:
    return scrambled(np.append(keys, -1))


def _by_value(records: Records, field: Field) -> tuple[Ints, Sparse]:
    """A peer may have no cell of several values, though others do."""
    if field.values.vocabulary is not None:
        return _by_part(records, field.word_matrix(), field.values.vocabulary)
    each = eye_array(len(field.values) + 1, len(field.values), dtype=np.float32, format="csr")
    return _by_part(records, each[field.codes], field.values.texts)


def _by_key(records: Records, bits: int, keys: Sequence[Keys], weight: float) -> tuple[Ints, Sparse]:
    """A term for each record that has all the keys. Its hash makes room for the record, in so many `bits`."""
    words = np.zeros(len(records), np.uint64) if records.blocks is None else scrambled(records.blocks)
    is_given = np.ones(len(records), np.bool_)
    for codes, hashes in keys:
        add_keys(codes, hashes, words, is_given)
    words = words[: pack_holders(words, is_given, bits)]
    words.sort()
    lists = Sparse(
        np.empty(len(words) + 1, np.int64),
        np.empty(len(words), np.int32),
        np.full(len(words), weight, np.float32),
    )
    count = unpack_holders(words, bits, lists)
    return words[:count].view(np.int64), lists._replace(starts=lists.starts[: count + 1])


def _by_part(records: Records, matrix: csr_array, parts: pa.Array) -> tuple[Ints, Sparse]:
    """The matrix has a column for each of the `parts`. The same part in two blocks becomes two terms."""
    hashes = keys_of(parts)
    if records.blocks is not None:
        blocks = records.blocks.repeat(np.diff(matrix.indptr))
        hashes, columns = np.unique(hashes[matrix.indices] ^ blocks, return_inverse=True)
        matrix = csr_array((matrix.data, columns, matrix.indptr), (len(records), len(hashes)))
    return hashes, sparse_of(matrix.tocsc())


def _grams(words: csr_array, vocabulary: pa.Array) -> tuple[csr_array, pa.Array]:
    tokens = tokenise(vocabulary, TermOptions(gram=3, stem=None))
    spelled, grams = (
        csr_array((np.ones(len(values)), values.astype(np.int32), offsets), (len(offsets) - 1, width))
        for (offsets, values), width in (
            (tokens.rows, len(tokens.words.offsets) - 1),
            (tokens.words, len(tokens.terms)),
        )
    )
    found = words @ (spelled @ grams)
    found.data = (np.minimum(found.data, 1) * _GRAM_WEIGHT).astype(np.float32)
    return found, tokens.terms
