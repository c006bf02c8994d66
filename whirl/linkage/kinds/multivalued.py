"""Kinds of which one cell may hold several values, in any order."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Mask, offsets_of, run_starts, sort_order
from whirl.linkage.kinds.base import Kind, Level
from whirl.linkage.kinds.patterns import holds, joined, replaced
from whirl.linkage.kinds.values import Normalized, ValuePairs


class MultiValued(Kind):
    """A cell becomes its distinct values in order, with spaces between them."""

    splits = "values"
    levels = (*Kind.levels, Level("overlap", "one of several is shared", 0.9, 0.05, 0.5))
    # The end of one value, as the first group, and what parts it from the next.
    boundary: str

    def normalize_each(self, texts: pa.Array) -> pa.Array:
        """Single values. They come out with no spaces."""
        raise NotImplementedError

    def normalize(self, texts: pa.Array) -> Normalized:
        if not holds(texts, self.boundary).any():
            return Normalized(self.normalize_each(texts))
        lists = pc.split_pattern(replaced(texts, self.boundary, "\\1\x1f"), "\x1f")
        values = self.normalize_each(lists.flatten())
        given = np.flatnonzero(arrow.to_numpy(pc.binary_length(values)))
        cells, values = (
            arrow.to_numpy(pc.list_parent_indices(lists))[given],
            values.take(arrow.from_numpy(given)),
        )
        shared = np.flatnonzero(np.bincount(cells)[cells] > 1)
        ranks = np.zeros(len(cells), np.int64)
        ranks[shared] = arrow.to_numpy(pc.rank(values.take(arrow.from_numpy(shared)), tiebreaker="dense"))
        order = sort_order([cells, ranks])
        order = order[run_starts([cells[order], ranks[order]])]
        offsets = offsets_of(np.bincount(cells[order], minlength=len(texts)))
        return Normalized(joined(values.take(arrow.from_numpy(order)), offsets))

    def compare(self, pairs: ValuePairs) -> Mapping[str, Mask]:
        found = super().compare(pairs)
        if pairs.values.words is None:
            return found
        return {"overlap": pairs.share_a_word & ~pairs.same_text, **found}
