"""Nominates the pairs of a text and a part for `contains`. The items may be either."""

from collections.abc import Iterator

import numpy as np

from whirl.columns.arrays import Ints, offsets_of, ranges
from whirl.columns.column import Column
from whirl.expressions.derivations import Derivations
from whirl.expressions.pairings import Containment
from whirl.expressions.patterns import cells_of
from whirl.kernels.anchors import WIDEST, Anchors, choose_anchors, find_anchors
from whirl.similarity.scanning import bounded_runs
from whirl.support import runtime

# Nearly every place in a text then finds its bucket empty.
_SPARE_BUCKET_BITS, _MOST_BUCKET_BITS = 5, 22


class PartIndex:
    """The parts are indexed and the texts are read, so items that are texts are read for each batch."""

    def __init__(self, test: Containment, items: Derivations, keys: Ints) -> None:
        self._test, self._items, self._keys = test, items, keys
        self._parts = _Parts(test.part.over(items), keys) if test.part.atom in items.rows else None

    def pairs(self, batch: Derivations, keys: Ints) -> Iterator[tuple[Ints, Ints]]:
        if self._parts is not None:
            yield from self._parts.within(self._test.text.over(batch), keys)
            return
        parts = _Parts(self._test.part.over(batch), keys)
        for items, owners in parts.within(self._test.text.over(self._items), self._keys):
            yield owners, items


class _Parts:
    def __init__(self, parts: Column, keys: Ints) -> None:
        rows = np.flatnonzero(parts.present & (keys >= 0))
        sizes, hashes = parts.bytes_at(rows), np.empty(len(rows), np.uint64)
        counts = np.zeros(2 * int(sizes.sum()) + 1, np.uint8)
        choose_anchors(cells_of(parts.take(rows), len(rows)), keys[rows], counts, hashes)
        order = np.argsort(hashes)
        distinct, copies = np.unique(hashes, return_counts=True)
        self._keys, self._members, self._starts = keys, rows[order], offsets_of(copies)
        bits = len(distinct).bit_length()
        bits = max(min(bits + _SPARE_BUCKET_BITS, _MOST_BUCKET_BITS), bits)
        shift = np.uint64(64 - bits)
        starts = offsets_of(np.bincount((distinct >> shift).view(np.int64), minlength=1 << bits))
        self._anchors = Anchors(distinct, starts.astype(np.int32), shift, np.unique(sizes.clip(max=WIDEST)))

    def within(self, texts: Column, keys: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Places of texts, and of the parts with their key that they may contain."""
        run, rows = runtime.current(), np.flatnonzero(texts.present & (keys >= 0))
        cells, keys = cells_of(texts.take(rows), len(rows)), keys[rows]
        seen, done = np.full(len(self._anchors.hashes), -1), 0
        while done < len(rows):
            owners, found = np.empty((2, run.tuning.batch_rows + len(seen)), np.int64)
            done, count = find_anchors(cells, keys, done, self._anchors, seen, run.cancelled, owners, found)
            run.check_time()
            starts = self._starts[found[:count]]
            copies = self._starts[found[:count] + 1] - starts
            for part in bounded_runs(copies):
                readers, parts = (
                    owners[part].repeat(copies[part]),
                    self._members[ranges(starts[part], copies[part])],
                )
                has_key = keys[readers] == self._keys[parts]
                yield rows[readers[has_key]], parts[has_key]
