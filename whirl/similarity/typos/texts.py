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
from whirl.columns.column import Column
from whirl.columns.constant import ConstantColumn
from whirl.kernels.bit_scores import Utf8
from whirl.similarity.folding import normalise

# Whatever lower case alone does not fold.
_NOT_PLAIN = "[^ -~]|`|^ | $|  "
_SPACES = re.compile(r"[^\S\n]+")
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
        texts = Column(_fold(Column(own.distinct).texts))
        return FoldedTexts(np.append(texts.codes, -1)[own.codes], texts.distinct)

    return column.memo.get("folded texts", compute)


def _fold(texts: pa.Array) -> pa.Array:
    lower, is_odd = pc.ascii_lower(texts), pc.match_substring_regex(texts, _NOT_PLAIN)
    if odd := pc.replace_substring(texts.filter(is_odd), "\n", " ").to_pylist():
        # No rule of folding looks across white space, so all are folded as one text.
        plain = arrow.from_strings(_SPACES.sub(" ", normalise("\n".join(odd))).split("\n"))
        lower = pc.replace_with_mask(lower, is_odd, pc.ascii_trim(plain, " "))
    return arrow.keep(lower, arrow.to_numpy(pc.binary_length(lower)) > 0)
