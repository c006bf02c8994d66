"""The rows of one or two tables as the matcher sees them: cleaned, and with copies counted once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Ints, group
from whirl.columns.column import Column
from whirl.kernels.agreement import Lexicon, Spellings
from whirl.kernels.vectors import Lists
from whirl.similarity.learned.cleaning import Cleaned, clean
from whirl.similarity.learned.kinds import Kind
from whirl.similarity.learned.lexicon import IMAGINED_RECORDS, lexicon_of, spellings_of
from whirl.similarity.tfidf.terms import split_at_spaces
from whirl.support import runtime


@dataclass(eq=False)
class Field:
    """Record r has the value `codes[r]` among `values`, or -1. A field of words has them in `words`."""

    name: str
    kind: Kind
    codes: Ints
    values: pa.Array
    numbers: NDArray[Any] | None
    words: Lists | None = None

    @cached_property
    def spellings(self) -> Spellings:
        return spellings_of(self.values)

    @cached_property
    def dates(self) -> Ints:
        """Each value of a date as YYYYMMDD, and one more for the code -1."""
        return np.append(arrow.to_numpy(self.values.cast(pa.int64())), 0)


@dataclass(eq=False)
class Records:
    """Row r of side s is the record `of_rows[s][r]`, or -1 if it is all blank.

    Of two tables, the records of the side `probing` come first, and are the `probes`. In one table, all are.
    Records match only within their `blocks`. `bags` has each record's words, of all its fields, in ascending
    order. `size` is how many records a probe could match.
    """

    fields: list[Field]
    of_rows: tuple[Ints, Ints]
    count: int
    probes: int
    probing: int | None
    size: int
    blocks: Ints | None
    words: pa.Array
    lexicon: Lexicon
    bags: Lists

    @property
    def is_one_table(self) -> bool:
        return self.probing is None


def records_of(
    names: Sequence[str],
    kinds: Sequence[Kind],
    tables: Sequence[Sequence[Column]],
    probing: int | None = None,
) -> Records:
    """`tables` has one or two, each with a column for every name. By default the smaller probes."""
    runtime.current().report("cleaning")
    order = sorted(range(len(tables)), key=lambda side: (side != probing, len(tables[side][0])))
    sizes = [len(tables[side][0]) for side in order]
    columns = [[tables[side][place] for side in order] for place in range(len(names))]
    _ = split_at_spaces(arrow.from_strings(["a"]))  # loads the kernels on this thread
    fields = list(
        runtime.current().map(lambda at: _field(names[at], kinds[at], columns[at]), range(len(names)))
    )
    keys = [field.codes for field in fields if field.kind.comparison == "block"]
    fields = [field for field in fields if field.kind.comparison != "block"]
    is_usable = np.any([field.codes >= 0 for field in fields], 0) & np.all([key >= 0 for key in keys], 0)
    usable, sides = np.flatnonzero(is_usable), np.arange(len(sizes)).repeat(sizes)
    copies = group(
        [codes[usable] for codes in (sides, *keys, *(field.codes for field in fields))], len(usable)
    )
    firsts, of_rows = usable[copies.firsts], np.full(len(sides), -1)
    of_rows[usable] = copies.labels
    for field in fields:
        field.codes = field.codes[firsts]
    by_side = dict(zip(order, np.split(of_rows, sizes[:-1]), strict=True))
    blocks = group([key[firsts] for key in keys], len(firsts)).labels if keys else None
    words = _number_words(fields)
    bags = _bags(fields, len(firsts), len(words))
    lexicon = lexicon_of(
        words,
        np.bincount(bags.values, minlength=len(words)),
        len(firsts),
        {field.kind.name for field in fields},
    )
    probes, is_one = int((sides[firsts] == 0).sum()), len(tables) == 1
    return Records(
        fields,
        (by_side[0], by_side[len(tables) - 1]),
        len(firsts),
        probes,
        None if is_one else order[0],
        len(firsts) - (0 if is_one else probes) + IMAGINED_RECORDS,
        blocks,
        words,
        lexicon,
        bags,
    )


def _field(name: str, kind: Kind, columns: Sequence[Column]) -> Field:
    """Each column is cleaned by itself, since each may spell its dates in its own way."""
    parts: list[Cleaned] = []
    places, start = [], 0
    for column in columns:
        source = column if column.rows is None and column.kind == "text" else Column(column.texts)
        parts.append(clean(source.distinct, kind))
        places.append(np.where(source.codes < 0, -1, source.codes + start))
        start += len(source.distinct)
    cleaned = Column(pa.concat_arrays([part.texts for part in parts]))
    numbers = None
    if parts[0].numbers is not None:
        given = np.concatenate([np.asarray(part.numbers) for part in parts])
        # One more, so that a code of -1 finds something.
        numbers = np.full(len(cleaned.distinct) + 1, np.nan, given.dtype)
        numbers[cleaned.codes[cleaned.present]] = given[cleaned.present]
    return Field(name, kind, np.append(cleaned.codes, -1)[np.concatenate(places)], cleaned.distinct, numbers)


def _number_words(fields: Sequence[Field]) -> pa.Array:
    """All fields share the numbers, so that a word is known again in another column."""
    wordy = [field for field in fields if field.kind.comparison == "words"]
    lists, words = split_at_spaces(
        pa.concat_arrays([arrow.from_strings([]), *(field.values for field in wordy)])
    )
    start = 0
    for field in wordy:
        offsets = lists.offsets[start : start + len(field.values) + 1]
        field.words = Lists(offsets - offsets[0], lists.values[offsets[0] : offsets[-1]].copy())
        start += len(field.values)
    return words


def word_matrix(field: Field, words: int) -> scipy.sparse.csr_array:
    """A row for each record, with 1 for each word that it has in this field."""
    assert field.words is not None
    offsets, values = field.words
    parts = (
        np.ones(len(values), np.float32),
        values.astype(np.int32),
        np.append(offsets, len(values)).astype(np.int32),
    )
    matrix = scipy.sparse.csr_array(parts, (len(offsets), words))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix[field.codes]


def _bags(fields: Sequence[Field], count: int, words: int) -> Lists:
    matrix = scipy.sparse.csr_array((count, words), dtype=np.float32)
    for field in fields:
        if field.words is not None:
            matrix += word_matrix(field, words)
    matrix.sort_indices()
    return Lists(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32))
