"""References and serial numbers."""

from collections.abc import Mapping

import pyarrow as pa

from whirl.columns.arrays import Mask
from whirl.linkage.kinds.base import POSSIBLE, Kind, Level, Sample, alphanumeric, null_where
from whirl.linkage.kinds.patterns import replaced
from whirl.linkage.kinds.values import Normalized, ValuePairs


class Code(Kind):
    name = "code"
    levels = (*Kind.levels, Level("neighbours", "neighbouring numbers", 0.15, 0.03, 0, conflict=True))

    def detect(self, header: str, sample: Sample) -> float:
        return POSSIBLE

    def normalize(self, texts: pa.Array) -> Normalized:
        # A spreadsheet writes a whole number as 12.0, and drops leading zeros.
        codes = alphanumeric(replaced(replaced(texts, r"^(\d+)\.0$", r"\1"), r"(^|\D)0+(\d)", r"\1\2"))
        return Normalized(null_where(codes, r"^[0 -]{4,}$|^[9 -]{6,}$", texts))

    def compare(self, pairs: ValuePairs) -> Mapping[str, Mask]:
        found = super().compare(pairs)
        distance, prefix, _, shorter = pairs.edits
        ends_differ = (prefix + 2 >= shorter) & (distance <= 2) & (shorter > 3)
        return {"neighbours": ends_differ & ~found["equal"] & ~found["contained"], **found}
