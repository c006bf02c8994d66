"""Narrows a search under an order test, so that a self-join with `j < i` meets each pair once."""

import numpy as np

from whirl.columns.arrays import Ints
from whirl.columns.memo import lazy
from whirl.kernels.search.top_k import Marks, Probes
from whirl.similarity.tfidf.postings import InvertedIndex


class Horizons:
    """Marks that rise with the rows, as their numbers do, exclude a whole stretch at one end of a key."""

    def __init__(self, index: InvertedIndex, marks: Marks) -> None:
        self._index, self._marks = index, marks

    def of(self, probes: Probes) -> tuple[Ints, Ints]:
        """Each probe's `firsts` and `lasts`, without such a stretch."""
        firsts, lasts, marks = probes.firsts, probes.lasts, self._marks
        if not len(marks.values) or not (probes.lows < probes.highs).any():
            return firsts, lasts
        if (takes_lesser := probes.highs >= marks.greatest.max()).any():
            stops = self._least_onwards.searchsorted(_within(firsts, probes.lows))
            lasts = np.where(takes_lesser, stops.clip(firsts, lasts), lasts)
        if (takes_greater := probes.lows <= marks.least.min()).any():
            starts = self._greatest_so_far.searchsorted(_within(firsts, probes.highs), "right")
            firsts = np.where(takes_greater, starts.clip(firsts, lasts), firsts)
        return firsts, lasts

    @lazy
    def _least_onwards(self) -> Ints:
        return np.minimum.accumulate(self._of_entries(np.minimum)[::-1])[::-1].copy()

    @lazy
    def _greatest_so_far(self) -> Ints:
        return np.maximum.accumulate(self._of_entries(np.maximum))

    def _of_entries(self, extreme: np.ufunc) -> Ints:
        edges, marks = (
            self._index.key_starts,
            extreme.reduceat(self._marks.values, self._index.entries.starts[:-1]),
        )
        return _within(edges[:-1].repeat(np.diff(edges)), marks)


def _within(key_starts: Ints, marks: Ints) -> Ints:
    """Numbers in the order of the keys, then of the marks. Those are ranks, but for a missing one's."""
    numbers: Ints = (key_starts << 32) + np.clip(marks + 1, 0, 2**32 - 1)
    return numbers
