"""Learns which words a match may lack, such as `department`, and which tell things apart, such as `women`."""

from copy import copy

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints
from whirl.linkage.tables import Pairs

# How many pairs it takes to outweigh what is usual for a word.
_USUAL_PAIRS = 3
_MOST_PAIRS = 100_000


class Omissions:
    """`words` has each record's, in one field. It learns from the `probabilities` of some `pairs`."""

    def __init__(self, words: scipy.sparse.csr_array, pairs: Pairs, probabilities: Floats) -> None:
        step = len(probabilities) // _MOST_PAIRS + 1
        self._words, self._own = words, 1 / step
        lost, kept = self._lost_and_kept(pairs.take(slice(None, None, step)))
        probabilities = probabilities[::step]
        self._in_matches, self._in_others, self._kept = (
            probabilities @ lost,
            (1 - probabilities) @ lost,
            probabilities @ kept,
        )
        self._usually_lost = (self._in_matches.sum() + 1) / (self._in_matches.sum() + self._kept.sum() + 3)
        self._usually_matches = (self._in_matches.sum() + 1) / (lost.nnz + 3)

    def for_others(self, words: scipy.sparse.csr_array, numbers: Ints) -> "Omissions":
        """For other records, whose words have these `numbers` here, or -1. Their pairs taught nothing."""
        other = copy(self)
        other._words, other._own = words, 0
        other._in_matches, other._in_others, other._kept = (
            np.where(numbers < 0, 0, counts[numbers])
            for counts in (self._in_matches, self._in_others, self._kept)
        )
        return other

    def _lost_and_kept(self, pairs: Pairs) -> tuple[scipy.sparse.csr_array, scipy.sparse.csr_array]:
        one, other = self._words[pairs.ones], self._words[pairs.others]
        return abs(one - other), one.multiply(other)

    def of(self, pairs: Pairs, probabilities: Floats) -> list[NDArray[np.floating]]:
        """Of the words that only one record has: how often a match lacks them, and a lack is a match.

        Each comes as the least among the words, and as their sum.
        """
        lost = self._lost_and_kept(pairs)[0].tocoo()
        owners, words = lost.row, lost.col
        # What the pair itself added is taken away.
        in_matches = (self._in_matches[words] - self._own * probabilities[owners]).clip(0)
        in_others = (self._in_others[words] - self._own * (1 - probabilities[owners])).clip(0)
        found: list[NDArray[np.floating]] = []
        for rest, usual in ((self._kept[words], self._usually_lost), (in_others, self._usually_matches)):
            logs = np.log((in_matches + _USUAL_PAIRS * usual) / (in_matches + rest + _USUAL_PAIRS) / usual)
            least = np.full(len(probabilities), 3, np.float32)
            np.minimum.at(least, owners, logs.astype(np.float32))
            found += [least / 3, np.arcsinh(np.bincount(owners, logs, len(probabilities))) / 2]
        return found
