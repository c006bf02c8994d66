"""A column's distinct texts, with case, accents and spacing folded away."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Ints
from whirl.columns.column import Column, ConstantColumn
from whirl.kernels.strings.bit_parallel import Utf8
from whirl.kernels.strings.count_filter import find_odd
from whirl.similarity.folding import normalise

_OTHER_SPACE = re.compile(r"[^\S\n ]")
_FEW = 16


@dataclass(eq=False)
class FoldedTexts:
    """Row r of a column has the text `codes[r]`. That is -1 if it is missing, or if nothing is left of it."""

    codes: Ints
    distinct: pa.Array

    @cached_property
    def utf8(self) -> Utf8:
        return Utf8(*arrow.bytes_of(self.distinct))

    def strings(self, codes: Ints) -> list[str]:
        """Strings are made for the whole column only if many are asked for."""
        if len(codes) * _FEW < len(self.distinct) and "_strings" not in vars(self):
            return list(self.distinct.take(arrow.from_numpy(codes)).to_pylist())
        return list(self._strings[codes].tolist())

    @cached_property
    def _strings(self) -> NDArray[Any]:
        return np.fromiter(self.distinct.to_pylist(), object, len(self.distinct))


def folded(column: Column) -> FoldedTexts:
    """A view that has few of its base's rows folds only those."""
    if isinstance(column, ConstantColumn):
        text = " ".join(normalise(column.text or "").split())
        return FoldedTexts(np.array([0 if text else -1]), arrow.from_strings([text]))

    def compute() -> FoldedTexts:
        if column.rows is not None and len(column) >= len(column.base):
            whole = folded(column.base)
            return FoldedTexts(whole.codes[column.rows], whole.distinct)
        own = column if column.rows is None else Column(column.array)
        if own.kind == "text":
            texts = Column(_fold(own.array))
            return FoldedTexts(texts.codes, texts.distinct)
        texts = Column(_fold(Column(own.distinct).texts))
        return FoldedTexts(np.append(texts.codes, -1)[own.codes], texts.distinct)

    return column.memo.get("folded texts", compute)


def _fold(texts: pa.Array) -> pa.Array:
    lower, is_odd = pc.ascii_lower(texts), _odd(texts)
    if is_odd.true_count:
        # No rule of folding looks across white space, so only the distinct odd chunks need it.
        split = pc.split_pattern(lower.filter(is_odd), " ")
        chunks, needs_folding = split.values, _odd(split.values)
        odd = pc.dictionary_encode(chunks.filter(needs_folding))
        if len(odd):
            joined = "\n".join(pc.replace_substring(odd.dictionary, "\n", " ").to_pylist())
            plain = arrow.from_strings(_OTHER_SPACE.sub(" ", normalise(joined)).split("\n"))
            chunks = pc.replace_with_mask(chunks, needs_folding, plain.take(odd.indices))
        whole = pc.binary_join(type(split).from_arrays(split.offsets, chunks), arrow.from_strings([" "])[0])
        spaced = pc.ascii_trim(pc.replace_substring_regex(whole, "  +", " "), " ")
        lower = pc.replace_with_mask(lower, is_odd, spaced)
    return arrow.keep(lower, np.diff(arrow.bytes_of(lower)[1]) > 0)


def _odd(texts: pa.Array) -> pa.Array:
    """Which texts lower case alone does not fold."""
    is_odd = np.empty(len(texts), np.bool_)
    find_odd(Utf8(*arrow.bytes_of(texts)), is_odd)
    return arrow.from_numpy(is_odd & arrow.validity(texts))
