"""A compared column as vectors: those of its texts, or those that its cells spell out."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints
from whirl.columns.column import Column
from whirl.columns.memo import Maker, Memo, Value
from whirl.errors import WhirlError, counted, quoted
from whirl.kernels.search.dense import Dense, dense_cosines, fill_norms
from whirl.similarity.meaning.encoders import Encoder, embed_distinct, unit_rows
from whirl.similarity.meaning.network import Vectors
from whirl.support import runtime

_MAKER = Maker("meaning", "1")
# A list column is loaded as text of this form. NumPy writes it with no commas.
_OPENS_A_VECTOR = r"^\s*\[\s*[-+]?[\d.]+([eE][-+]?\d+)?[\s,]+[-+]?[\d.]"
_CELLS_SAMPLED, _CELLS_AT_ONCE = 100, 2**10
_PAIRS_PER_TASK = 2**15


@dataclass(frozen=True, eq=False)
class Embedded:
    """Row r has the vector `codes[r]`, or none if that is -1.

    `memo` keeps what is derived from the vectors. It has a disk only if they are the same in every process.
    """

    codes: Ints
    dense: Dense
    memo: Memo

    @classmethod
    def of(cls, codes: Ints, values: Vectors, memo: Memo) -> "Embedded":
        """A vector of zeros is none."""
        dense = Dense(values, np.empty(len(values)))
        fill_norms(dense)
        return cls(np.where(dense.norms[codes] > 0, codes, -1), dense, memo)

    @property
    def width(self) -> int:
        return int(self.dense.values.shape[1])

    def cosines(self, rows: Ints, other: "Embedded", other_rows: Ints) -> Floats:
        mine, theirs, scores = self.codes[rows], other.codes[other_rows], np.zeros(len(rows))
        both = np.flatnonzero((mine >= 0) & (theirs >= 0))
        mine, theirs, found = mine[both], theirs[both], np.empty(len(both))

        def fill(part: slice) -> None:
            dense_cosines(self.dense, mine[part], other.dense, theirs[part], found[part])

        fill(slice(0, 0))  # loads the kernel on this thread
        runtime.current().run(fill, runtime.slices(len(both), _PAIRS_PER_TASK))
        scores[both] = found
        return scores

    def derived(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        return self.memo.stored(_MAKER, key, compute)


def holds_vectors(column: Column) -> bool:
    """Most of its first cells are lists of numbers."""

    def compute() -> bool:
        cells = column.take(np.flatnonzero(column.present)[:_CELLS_SAMPLED]).array
        return bool(2 * arrow.holds(cells, _OPENS_A_VECTOR).sum() > len(cells))

    return column.kind == "text" and column.memo.get("holds vectors", compute)


def embedded(column: Column, encoder: Encoder | None) -> Embedded:
    """With no encoder, the cells are vectors. A view shares its base's, unless it has fewer rows."""
    if column.rows is not None and len(column) >= len(column.base):
        whole = embedded(column.base, encoder)
        return Embedded(whole.codes[column.rows], whole.dense, whole.memo)
    return column.memo.get(("meaning", encoder), lambda: _embedded(column, encoder))


def _embedded(column: Column, encoder: Encoder | None) -> Embedded:
    def compute() -> tuple[Ints, Vectors]:
        texts = column if column.rows is None and column.kind == "text" else Column(column.texts)
        if encoder is None:
            return texts.codes, _spelled_out(texts.distinct)
        return texts.codes, embed_distinct(texts.distinct.to_pylist(), encoder)

    source = "cells" if encoder is None else encoder.fingerprint
    memo = Memo() if source is None else column.memo.within(("meaning", source))
    return Embedded.of(*memo.stored(_MAKER, "vectors", compute), memo)


def _spelled_out(cells: pa.Array) -> Vectors:
    """`[]` is missing."""
    vectors, width = np.zeros((len(cells) + 1, 0), np.float32), 0
    for part in runtime.slices(len(cells), _CELLS_AT_ONCE):
        runtime.current().report("reading vectors", part.start, len(cells))
        inner = pc.utf8_trim(pc.replace_substring(cells[part], ",", " "), "[] \t\r\n")
        given = np.flatnonzero(arrow.to_numpy(pc.binary_length(inner))) + part.start
        if not len(given):
            continue
        lists = pc.ascii_split_whitespace(inner.take(arrow.from_numpy(given - part.start)))
        try:
            numbers = arrow.to_numpy(lists.flatten().cast(pa.float64()))
        except pa.ArrowInvalid as error:
            number = str(error).partition("'")[2].rpartition("'")[0]
            raise WhirlError(f"a vector holds {quoted(number)}, which is not a number") from None
        widths = arrow.to_numpy(pc.list_value_length(lists))
        if not width:
            width = int(widths[0])
            vectors = np.zeros((len(cells) + 1, width), np.float32)
        if len(odd := np.flatnonzero(widths != width)):
            cell, size = cells[int(given[odd[0]])].as_py(), counted(int(widths[odd[0]]), "number")
            raise WhirlError(
                f"the vector {quoted(cell)} has {size}, but the first in its column has {width:,}"
            )
        vectors[given] = unit_rows(numbers.reshape(-1, width))
    return vectors
