"""The rows of all sources as the later stages see them: normalised, with copies counted once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_array

from whirl.columns import arrow
from whirl.columns.arrays import (
    Bytes,
    Floats,
    Ints,
    Mask,
    Singles,
    gathered,
    group,
    offsets_of,
    run_starts,
    sort_order,
)
from whirl.columns.column import Column
from whirl.columns.memo import lazy
from whirl.errors import WhirlError
from whirl.kernels.search.vectors import Lists
from whirl.linkage.kinds.base import Kind, Sample
from whirl.linkage.kinds.placeholders import fillers_of, is_illegible, is_placeholder
from whirl.linkage.kinds.scripts import repaired
from whirl.linkage.kinds.values import Normalized, Values, encoded, hashes_of
from whirl.linkage.peers import ALONE, Peers
from whirl.linkage.tables import Pairs, printed
from whirl.similarity.tfidf.terms import split_at_spaces
from whirl.support import runtime
from whirl.support.runtime import Outcome

# A table is taken to be part of one with so many more records, of which only the usual is known.
IMAGINED_RECORDS = 200
PROFILED_ROWS, HASH_BITS = 100_000, 40
_MOST_UNIQUE, _RECORDS_PER_TASK, _CELLS_AT_ONCE = 63, 2**14, 2**20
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

    def __call__(self, texts: pa.Array) -> Cells:
        return Cells.stacked(
            [self._cells(texts[part]) for part in runtime.slices(max(len(texts), 1), _CELLS_AT_ONCE)]
        )

    def _cells(self, cells: pa.Array) -> Cells:
        if cells.null_count == len(cells):
            return Cells(cells[:0], np.full(len(cells), -1), _no_tags(len(cells)))
        distinct, codes = encoded(cells)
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
        texts, codes = encoded(cells.texts)
        values = Values(texts, kind.numbers(texts))
        if kind.splits == "values" and (arrow.bytes_of(texts)[0] == ord(" ")).any():
            values.words, values.vocabulary = split_at_spaces(texts)
        return cls(
            name,
            kind,
            np.append(codes, -1)[cells.places],
            cells.tags if cells.tags.any() else _no_tags(len(cells.tags)),
            values,
        )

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

    Where `peers` share a table, these records have ascending `numbers` in it. Some are this one's `own`,
    and the others are here only to be compared with them.
    """

    fields: list[Field]
    probes: int
    probing: int | None
    size: int
    of_rows: tuple[Ints, Ints] = (np.empty(0, np.int64), np.empty(0, np.int64))
    blocks: Ints | None = None
    exclusive: Ints | None = None
    conventions: Sequence[dict[int, Convention]] = ()
    peers: Peers = ALONE
    numbers: Ints | None = None
    own: slice = field(default_factory=lambda: slice(None))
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

    @property
    def total(self) -> int:
        """How many records the whole table has."""
        return len(self) if self.numbers is None else self.size - IMAGINED_RECORDS

    @property
    def target_side(self) -> int:
        return int(self.probing == 0)

    def map_fields(self, work: Callable[[int, Peers], Outcome]) -> list[Outcome]:
        """Threads share the fields of a large table."""
        places = range(len(self.fields))
        if self.total <= _RECORDS_PER_TASK:
            return [work(place, self.peers) for place in places]
        return list(self.peers.map(work, places))

    @lazy
    def value_counts(self) -> list[Singles]:
        return self.weighted_value_counts(None)

    def weighted_value_counts(self, weights: Floats | None) -> list[Singles]:
        """For each field, how many records have each value: in one table, or on the left and on the right.

        The last is no value. With `weights`, a record counts for so much.
        """
        sides = [slice(self.probes), slice(self.targets.start, None)][: 1 + self.link_only]

        def counts_of(place: int, peers: Peers) -> Singles:
            codes, values = self.fields[place].codes[self.own], self.fields[place].values
            found = np.zeros((len(sides), len(values) + 1), np.float32)
            for row, side in zip(found, sides[:: -1 if self.probing == 1 else 1], strict=True):
                given = None if weights is None else weights[self.own][side]
                row[:-1] = peers.totals(values.texts, np.bincount(codes[side] + 1, given, len(row))[1:])
            return found

        return self.map_fields(counts_of)

    def in_whole(self, places: Ints) -> Ints:
        return places if self.numbers is None else self.numbers[places]

    @property
    def bags(self) -> Lists:
        """Each record's words, of all its fields, in ascending order."""
        return self.bags_and_lengths[0]

    @lazy
    def bags_and_lengths(self) -> tuple[Lists, Bytes]:
        """Each word comes with the number of words in the shortest field that has it."""

        def bags_of(part: slice) -> tuple[Ints, NDArray[np.uint32], Bytes]:
            found = [np.empty(0, np.int64)]
            for each in (each for each in self.fields if each.has_words):
                records, words = each.values.words_of(each.codes[part])
                found.append((records << 32 | words) << 8 | np.bincount(records).clip(max=255)[records])
            keys = np.sort(np.concatenate(found))
            keys = keys[run_starts([keys >> 8])]
            counts = np.bincount(keys >> 40, minlength=part.stop - part.start)
            return counts, (keys >> 8).astype(np.uint32), keys.astype(np.uint8)

        parts = runtime.current().map(bags_of, runtime.slices(len(self), _RECORDS_PER_TASK) or [slice(0, 0)])
        counts, words, lengths = map(np.concatenate, zip(*parts, strict=True))
        return Lists(offsets_of(counts), words), lengths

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
    fields, conventions = read_fields(stack, known)
    sizes = np.bincount(stack.sources, minlength=1 + stack.link_only)
    probing = (int(sizes.argmin()) if probing is None else probing) if stack.link_only else None
    exclusive = exclusive_bits(stack.sources, stack.unique)
    records = distinct_records(fields, blocks_of(stack.exact), exclusive, probing, sizes[0])
    records.conventions = conventions
    return records


def read_fields(
    stack: Stack, known: Sequence[dict[int, Convention]] = ()
) -> tuple[list[Field], list[dict[int, Convention]]]:
    """With a value for each row."""
    run, sizes = runtime.current(), np.bincount(stack.sources, minlength=1 + stack.link_only)
    run.report("cleaning")
    _ = split_at_spaces(arrow.from_strings(["a"]))  # loads the kernels on this thread
    parts = enumerate(np.split(sort_order([stack.sources]), np.cumsum(sizes)[:-1]))
    by_source = {source: rows for source, rows in parts if len(rows) or not source}
    read = list(
        run.map(lambda at: _field(stack, at, by_source, known[at] if known else {}), range(len(stack.names)))
    )
    return [field for field, _ in read], [conventions for _, conventions in read]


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
    (rows, hashes), leaders = by_content(fields, np.flatnonzero(is_usable)), np.arange(len(exclusive))
    # Equal rows are one record, unless they are known to be different things, or are to be compared.
    apart = np.where(exclusive > 0, leaders, -1) if probing is None else (leaders >= left_rows) != probing
    keys = [apart, *(field.tags for field in fields if field.tags.any()), *(field.codes for field in fields)]
    opens = run_starts([hashes])
    alike = rows[~(opens & np.roll(opens, -1))]
    copies = group([each[alike].astype(np.int64) for each in (*keys, blocks) if each is not None], len(alike))
    leaders[alike] = alike[copies.firsts][copies.labels]
    firsts, of_rows = rows[leaders[rows] == rows], np.full(len(leaders), -1)
    if probing is not None:
        firsts = firsts[np.argsort(apart[firsts], kind="stable")]
    of_rows[firsts] = np.arange(len(firsts))
    of_rows = of_rows[leaders]
    for each in fields:
        each.codes, each.tags = gathered(each.codes, firsts), _taken(each.tags, firsts)
    if blocks is not None and (blocks < 0).any():
        fields = [Field.of(each.name, each.kind, each.cells.take(np.arange(len(firsts)))) for each in fields]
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
    own = [column.take(rows).texts for rows in by_source.values()] if len(by_source) > 1 else [column.texts]
    samples = {
        source: Column(Column(texts).take(sample_of(len(texts))).array)
        for source, texts in zip(by_source, own, strict=True)
        if source not in known
    }
    texts = {source: Sample(sample.distinct).texts for source, sample in samples.items()}
    pooled = known[0].pooled if known else Sample(pa.concat_arrays(list(texts.values()))).texts
    conventions = {
        source: known.get(source) or Convention(texts[source], pooled, fillers_of(samples[source]))
        for source in by_source
    }
    normalizers = [convention.normalizer(kind) for convention in conventions.values()]
    cells = Cells.stacked([normalizer(texts) for normalizer, texts in zip(normalizers, own, strict=True)])
    if len(by_source) > 1:
        order = sort_order([np.concatenate(list(by_source.values()))])
        cells = Cells(cells.texts, cells.places[order], cells.tags[order])
    return Field.of(stack.names[place], normalizers[0].kind, cells), conventions


def by_content(fields: Sequence[Field], rows: Ints) -> tuple[Ints, Ints]:
    """Sorted by hash, with their hashes. So no sample or tie depends on the order of rows or columns."""

    def hashes_in(field: Field) -> NDArray[np.uint64]:
        return np.append(hashes_of(field.values.texts), np.uint64(0))[field.codes]

    hashes = np.asarray(sum(runtime.current().map(hashes_in, fields))).view(np.int64)[rows] >> 64 - HASH_BITS
    order = sort_order([hashes])
    return rows[order], hashes[order]


def sample_of(count: int) -> Ints:
    """Of so many rows, those that show what a column holds."""
    if count <= PROFILED_ROWS:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, PROFILED_ROWS, replace=False, shuffle=False))


def exclusive_bits(sources: Ints, unique: Sequence[int]) -> Ints:
    """For each row, the bit of its source if that is unique."""
    if len(unique) > _MOST_UNIQUE:
        raise WhirlError(f"at most {_MOST_UNIQUE} sources can be `unique`")
    bits = np.zeros(max([sources.max(initial=0), *unique]) + 1, np.int64)
    bits[list(unique)] = 1 << np.arange(len(unique))
    return bits[sources]


def _no_tags(count: int) -> Ints:
    return _FIRST if count == 1 else np.broadcast_to(np.int64(0), count)


def _taken(tags: Ints, places: Ints) -> Ints:
    """Most fields have no tags, and those take no memory."""
    return tags[places] if tags.any() else tags[: len(places)]
