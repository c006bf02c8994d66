"""The rows of all sources as the later stages see them: normalised, with copies counted once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask, group, offsets_of, sort_order
from whirl.columns.column import Column
from whirl.errors import WhirlError
from whirl.kernels.search.vectors import Lists
from whirl.linkage.kinds.base import Kind, Sample
from whirl.linkage.kinds.placeholders import fillers_of, is_illegible, is_placeholder
from whirl.linkage.kinds.scripts import repaired
from whirl.linkage.kinds.values import Normalized, Values, hashes_of
from whirl.linkage.tables import Pairs, distinct_keys, printed
from whirl.similarity.tfidf.terms import split_at_spaces
from whirl.support import runtime

# A table is taken to be part of one with so many more records, of which only the usual is known.
IMAGINED_RECORDS = 200
_MOST_UNIQUE = 63
_FIRST = np.zeros(1, np.int64)


@dataclass(frozen=True, eq=False)
class Stack:
    """The sources' rows, one under another. Each field has a name, a kind and a column.

    `sources` numbers each row's source from 0; those that are `unique` hold no duplicates of their own.
    Rows match only if they are equal in the `exact` columns. With `link_only` there are two sources, the
    left and then the right, and only rows of different ones are compared.
    """

    names: Sequence[str]
    kinds: Sequence[Kind]
    columns: Sequence[Column]
    sources: Ints
    exact: Sequence[Column] = ()
    unique: Sequence[int] = ()
    link_only: bool = False


class Cells(NamedTuple):
    """Normalised cells. Each has a place among the `texts`, which may repeat or be null, or -1; and a tag."""

    texts: pa.Array
    places: Ints
    tags: Ints

    @classmethod
    def stacked(cls, parts: Sequence["Cells"]) -> "Cells":
        if len(parts) == 1:
            return parts[0]
        starts = accumulate((len(part.texts) for part in parts), initial=0)
        places = [part.places + at * (part.places >= 0) for part, at in zip(parts, starts, strict=False)]
        texts = pa.concat_arrays([part.texts for part in parts])
        return cls(texts, np.concatenate(places), np.concatenate([part.tags for part in parts]))

    def take(self, rows: Ints) -> "Cells":
        places = self.places[rows]
        texts = self.texts.take(arrow.from_numpy(places, places >= 0))
        return Cells(texts, np.arange(len(rows)), self.tags[rows])


class Normalizer(NamedTuple):
    """Reads one source's column: by its own conventions, and without the `fillers` that it has for blanks."""

    kind: Kind
    fillers: pa.Array

    def __call__(self, column: Column) -> Cells:
        # Looking for repeats does not pay in a lookup's one cell.
        distinct, codes = (column.texts, _FIRST) if len(column) == 1 else (column.distinct, column.codes)
        if distinct.null_count == len(distinct):
            return Cells(distinct[:0], np.full(len(codes), -1), _no_tags(len(codes)))
        legible = repaired(distinct)
        is_given = ~(is_placeholder(distinct) | is_illegible(legible))
        if len(self.fillers):
            is_given &= ~arrow.to_numpy(pc.is_in(distinct, self.fillers))
        if not is_given.all():
            legible = legible.filter(arrow.from_numpy(is_given))
            codes = np.append(np.where(is_given, np.cumsum(is_given) - 1, -1), -1)[codes]
        found = self.kind.normalize(legible)
        texts, tags = found if isinstance(found, Normalized) else (found.cast(arrow.TEXT), None)
        offsets = arrow.bytes_of(texts)[1]
        texts = arrow.keep(texts, offsets[1:] > offsets[:-1])
        return Cells(
            texts,
            codes,
            _no_tags(len(codes)) if tags is None or not tags.any() else np.append(tags, 0)[codes],
        )


class Convention(NamedTuple):
    """How one source writes a field: samples of its `own` texts and of all sources', and its fillers."""

    own: pa.Array
    pooled: pa.Array
    fillers: pa.Array

    def normalizer(self, kind: Kind) -> Normalizer:
        own, pooled = (Sample(texts, len(texts) + 1) for texts in (self.own, self.pooled))
        return Normalizer(kind.adapted(own, pooled), self.fillers)


@dataclass(eq=False)
class Field:
    """Record r has the value `codes[r]`, or -1, and the tag `tags[r]`."""

    name: str
    kind: Kind
    codes: Ints
    tags: Ints
    values: Values

    @classmethod
    def of(cls, name: str, kind: Kind, cells: Cells) -> "Field":
        encoded = cells.texts.dictionary_encode()
        texts, codes = encoded.dictionary, np.full(len(encoded) + 1, -1)
        np.copyto(codes[:-1], arrow.to_numpy(encoded.indices), where=arrow.validity(encoded.indices))
        values = Values(texts, kind.numbers(texts))
        if kind.splits == "values" and (arrow.bytes_of(texts)[0] == ord(" ")).any():
            values.words, values.vocabulary = split_at_spaces(texts)
        return cls(name, kind, codes[cells.places], cells.tags, values)

    @property
    def has_words(self) -> bool:
        return self.kind.splits == "words"

    @property
    def cells(self) -> Cells:
        return Cells(self.values.texts, self.codes, self.tags)

    def word_matrix(self) -> csr_array:
        """A row for each record, with 1 for each of its words."""
        assert self.values.words is not None and self.values.vocabulary is not None
        offsets, words = self.values.words
        # The last row is empty, for the code -1.
        starts = np.append(offsets, len(words)).astype(np.int32)
        shape = len(offsets), len(self.values.vocabulary)
        matrix = csr_array((np.ones(len(words), np.float32), words.astype(np.int32), starts), shape)
        matrix.sum_duplicates()
        matrix.data[:] = 1
        return matrix[self.codes]


@dataclass(eq=False)
class Records:
    """The first records are `probes`, which seek partners among the `targets`. In one table, all are both.

    Row r of the left or the right is the record `of_rows[side][r]`, or -1 if it is blank. Of two sources,
    the side `probing` has the probes. Records match only within their `blocks`. `exclusive` has a bit for
    each unique source. `size` is how many records a probe could match.
    Each field has its `conventions`, by source.
    """

    fields: list[Field]
    probes: int
    probing: int | None
    size: int
    of_rows: tuple[Ints, Ints] = (np.empty(0, np.int64), np.empty(0, np.int64))
    blocks: Ints | None = None
    exclusive: Ints | None = None
    conventions: Sequence[dict[int, Convention]] = ()
    words: pa.Array = field(init=False)

    def __post_init__(self) -> None:
        """All fields share one vocabulary, so that a word is known again in another column."""
        wordy = [field.values for field in self.fields if field.has_words]
        texts = pa.concat_arrays([arrow.from_strings([]), *(values.texts for values in wordy)])
        lists, self.words = split_at_spaces(texts)
        start = 0
        for values in wordy:
            offsets = lists.offsets[start : start + len(values) + 1]
            values.words = Lists(offsets - offsets[0], lists.values[offsets[0] : offsets[-1]].copy())
            values.vocabulary = self.words
            start += len(values)

    def __len__(self) -> int:
        return len(self.fields[0].codes)

    @property
    def link_only(self) -> bool:
        return self.probing is not None

    @property
    def targets(self) -> range:
        return range(self.probes if self.link_only else 0, len(self))

    def may_match(self, pairs: Pairs) -> Mask:
        """Whether each is within one block, and not within one unique source."""
        found = np.ones(len(pairs.ones), np.bool_)
        if self.blocks is not None:
            found &= self.blocks[pairs.ones] == self.blocks[pairs.others]
        if self.exclusive is not None:
            found &= self.exclusive[pairs.ones] & self.exclusive[pairs.others] == 0
        return found

    @cached_property
    def bags(self) -> Lists:
        """Each record's words, of all its fields, in ascending order."""
        found = (field.values.words_of(field.codes) for field in self.fields if field.has_words)
        keys = np.concatenate([np.empty(0, np.int64), *(records << 32 | words for records, words in found)])
        keys = distinct_keys(keys)
        return Lists(offsets_of(np.bincount(keys >> 32, minlength=len(self))), keys.astype(np.uint32))

    def to_arrow(self) -> pa.Table:
        records = np.arange(len(self))
        columns = [arrow.from_numpy(records), *(field.cells.take(records).texts for field in self.fields)]
        return pa.Table.from_arrays(columns, ["record", *(field.name for field in self.fields)])

    def __str__(self) -> str:
        return printed(self.to_arrow())


def normalize(
    stack: Stack, probing: int | None = None, known: Sequence[dict[int, Convention]] = ()
) -> Records:
    """Of two sources the smaller is `probing`, unless one is named. Some conventions may be `known`."""
    run, sources = runtime.current(), stack.sources
    run.report("cleaning")
    _ = split_at_spaces(arrow.from_strings(["a"]))  # loads the kernels on this thread
    sizes = np.bincount(sources, minlength=1 + stack.link_only)
    parts = enumerate(np.split(sort_order([sources]), np.cumsum(sizes)[:-1]))
    by_source = {source: rows for source, rows in parts if len(rows) or not source}
    read = list(
        run.map(lambda at: _field(stack, at, by_source, known[at] if known else {}), range(len(stack.names)))
    )
    probing = (int(sizes.argmin()) if probing is None else probing) if stack.link_only else None
    fields, exclusive = [field for field, _ in read], exclusive_bits(sources, stack.unique)
    records = distinct_records(fields, blocks_of(stack.exact), exclusive, probing, sizes[0])
    records.conventions = [conventions for _, conventions in read]
    return records


def distinct_records(
    fields: list[Field],
    blocks: Ints | None,
    exclusive: Ints,
    probing: int | None = None,
    left_rows: int = 0,
    size: int | None = None,
) -> Records:
    """The `fields` have a value for each row, and are left with one for each record."""
    is_usable = np.any([field.codes >= 0 for field in fields], 0) & (blocks is None or blocks >= 0)
    rows, everyone = _by_content(fields, np.flatnonzero(is_usable)), np.arange(len(exclusive))
    # Equal rows are one record, unless they are known to be different things, or are to be compared.
    if probing is None:
        apart = np.where(exclusive > 0, everyone, -1)
    else:
        apart = ((everyone >= left_rows) != probing).astype(np.int64)
        rows = rows[sort_order([apart[rows]])]
    keys = [apart, *(field.tags for field in fields if field.tags.any()), *(field.codes for field in fields)]
    copies = group([each[rows] for each in (*keys, blocks) if each is not None], len(rows))
    firsts, of_rows = rows[copies.firsts], np.full(len(everyone), -1)
    of_rows[rows] = copies.labels
    for each in fields:
        each.codes, each.tags = each.codes[firsts], _taken(each.tags, firsts)
    probes = len(firsts) if probing is None else int((apart[firsts] == 0).sum())
    return Records(
        fields,
        probes,
        probing,
        size or len(firsts) - probes * (probing is not None) + IMAGINED_RECORDS,
        (of_rows, of_rows) if probing is None else (of_rows[:left_rows], of_rows[left_rows:]),
        None if blocks is None else blocks[firsts],
        exclusive[firsts] if exclusive.any() else None,
    )


def blocks_of(exact: Sequence[Column]) -> Ints | None:
    """A hash of each row's cells, which is the same in any table; or -1 if one is blank."""
    if not exact:
        return None
    hashes = sum(hashes_of(column.texts) * np.uint64(2 * at + 1) for at, column in enumerate(exact))
    is_given = np.all([column.present for column in exact], 0)
    return np.where(is_given, np.asarray(hashes >> np.uint64(1)).view(np.int64), -1)


def _field(
    stack: Stack, place: int, by_source: Mapping[int, Ints], known: Mapping[int, Convention]
) -> tuple[Field, dict[int, Convention]]:
    """Each source is read by itself, since each may spell its dates, or its blanks, in its own way."""
    column, kind = stack.columns[place], stack.kinds[place]
    if len(by_source) > 1:
        columns = [Column(column.take(rows).texts) for rows in by_source.values()]
    else:
        columns = [column if column.rows is None and column.kind == "text" else Column(column.texts)]
    samples = [Sample(own.distinct).texts for own in columns]
    pooled = known[0].pooled if known else Sample(pa.concat_arrays(samples)).texts
    conventions = {
        source: known.get(source) or Convention(sample, pooled, fillers_of(own))
        for source, own, sample in zip(by_source, columns, samples, strict=True)
    }
    normalizers = [convention.normalizer(kind) for convention in conventions.values()]
    cells = Cells.stacked([normalizer(own) for normalizer, own in zip(normalizers, columns, strict=True)])
    if len(by_source) > 1:
        order = sort_order([np.concatenate(list(by_source.values()))])
        cells = Cells(cells.texts, cells.places[order], cells.tags[order])
    return Field.of(stack.names[place], normalizers[0].kind, cells), conventions


def _by_content(fields: Sequence[Field], rows: Ints) -> Ints:
    """In an order that does not depend on that of the rows or the columns, so that no sample or tie does."""
    hashes = sum(
        np.append(hashes_of(field.values.texts), np.uint64(0))[field.codes[rows]] for field in fields
    )
    return rows[sort_order([np.asarray(hashes, np.uint64).view(np.int64) >> 24])]


def exclusive_bits(sources: Ints, unique: Sequence[int]) -> Ints:
    """For each row, the bit of its source if that is unique."""
    if len(unique) > _MOST_UNIQUE:
        raise WhirlError(f"at most {_MOST_UNIQUE} sources can be `unique`")
    bits = np.zeros(max([sources.max(initial=0), *unique]) + 1, np.int64)
    bits[list(unique)] = 1 << np.arange(len(unique))
    return bits[sources]


def _no_tags(count: int) -> Ints:
    return _FIRST if count == 1 else np.broadcast_to(np.int64(0), count)


def _taken(tags: Ints, places: Ints | Mask) -> Ints:
    """Most fields have no tags, and those take no memory."""
    return tags[places] if tags.any() else tags[: len(places)]
