"""Short numbers: a year, a house number, a dose."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Mask
from whirl.linkage.kinds.base import MOST, POSSIBLE, Kind, Level, Sample
from whirl.linkage.kinds.code import Code
from whirl.linkage.kinds.patterns import LETTER, holds, replaced
from whirl.linkage.kinds.values import Normalized, ValuePairs

_DECIMAL = r"^\s*[-+−]?\d*[.,]\d+\s*$|^\s*[-−]\d+\s*$"
_TRAILING_ZEROS = r"\.0*$|(\.\d*[1-9])0+$"


class Number(Kind):
    name, role, identifies = "number", "when", False
    chance = 0.03
    levels = (*Kind.levels, Level("other_quantity", "another quantity", 0.15, 0.03, 0, conflict=True))

    def detect(self, header: str, sample: Sample) -> float:
        is_short = sample.share(rf"^\W?\d{{1,4}}([.,]\d{{1,2}}|{LETTER})?$") > MOST
        return 2 * POSSIBLE if is_short else 0

    def normalize(self, texts: pa.Array) -> Normalized:
        """A number with a fraction or a minus keeps it, and is tagged: it was measured, not counted."""
        decimals = replaced(replaced(texts, r"[\s+]", ""), "−", "-")
        decimals = replaced(replaced(decimals, r"^(-?)[.,]", r"\1 0."), r"^(-?) ?0*(\d+)[.,]?", r"\1\2.")
        decimals = replaced(decimals, _TRAILING_ZEROS, r"\1")
        is_measured = holds(texts, _DECIMAL) & holds(decimals, r"[-.]")
        numbers = pc.if_else(
            arrow.from_numpy(holds(texts, _DECIMAL)), decimals, Code().normalize(texts).texts
        )
        return Normalized(numbers, is_measured.astype(np.int64))

    def compare(self, pairs: ValuePairs) -> Mapping[str, Mask]:
        is_measured = (pairs.tags[0] | pairs.tags[1]) != 0
        return {"other_quantity": is_measured & ~pairs.same_text, **super().compare(pairs)}
