"""Learns which words a match may lack, such as `department`, and which tell things apart, such as `women`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints
from whirl.linkage.records import Records
from whirl.linkage.tables import Pairs

# How many pairs it takes to outweigh what is usual for a word.
_USUAL_PAIRS = 3
_MOST_PAIRS = 100_000


@dataclass(frozen=True, eq=False)
class Omissions:
    """`words` has each record's, in one field. For each word, so many pairs lost it or kept it.

    Each pair that it is asked about has added `own` to those counts.
    """

    words: scipy.sparse.csr_array | None
    own: float
    in_matches: Floats
    in_others: Floats
    kept: Floats
    usually_lost: float
    usually_matches: float

    @classmethod
    def learned(
        cls, records: Records, words: scipy.sparse.csr_array, pairs: Pairs, probabilities: Floats
    ) -> Self:
        """The probabilities are `summable`."""
        peers = records.peers
        step = peers.sum(len(probabilities)) // _MOST_PAIRS + 1
        is_drawn = np.add(*map(records.in_whole, pairs)) % step == 0
        one, other = (words[side] for side in pairs.take(is_drawn))
        lost, drawn = abs(one - other), probabilities[is_drawn]
        counts = np.column_stack([drawn @ lost, (1 - drawn) @ lost, drawn @ one.multiply(other)])
        in_matches, in_others, kept = peers.sum(counts.sum(0))
        usually = (in_matches + 1) / (in_matches + kept + 3), (in_matches + 1) / (in_matches + in_others + 3)
        in_matches, in_others, kept = np.ascontiguousarray(peers.totals(records.words, counts).T)
        return cls(words, 1 / step, in_matches, in_others, kept, *usually)

    def for_others(self, words: scipy.sparse.csr_array, numbers: Ints) -> Self:
        """For other records, whose words have these `numbers` here, or -1. Their pairs taught nothing."""
        in_matches, in_others, kept = (
            np.where(numbers < 0, 0, counts[numbers] if len(counts) else 0)
            for counts in (self.in_matches, self.in_others, self.kept)
        )
        return replace(self, words=words, own=0, in_matches=in_matches, in_others=in_others, kept=kept)

    def of(self, pairs: Pairs, probabilities: Floats) -> list[NDArray[np.floating]]:
        """Of the words that only one record has: how often a match lacks them, and a lack is a match.

        Each comes as the least among the words, and as their sum.
        """
        assert self.words is not None
        lost = abs(self.words[pairs.ones] - self.words[pairs.others]).tocoo()
        owners, words = lost.row, lost.col
        # What the pair itself added is taken away.
        in_matches = (self.in_matches[words] - self.own * probabilities[owners]).clip(0)
        in_others = (self.in_others[words] - self.own * (1 - probabilities[owners])).clip(0)
        found: list[NDArray[np.floating]] = []
        for rest, usual in ((self.kept[words], self.usually_lost), (in_others, self.usually_matches)):
            logs = np.log((in_matches + _USUAL_PAIRS * usual) / (in_matches + rest + _USUAL_PAIRS) / usual)
            least = np.full(len(probabilities), 3, np.float32)
            np.minimum.at(least, owners, logs.astype(np.float32))
            found += [least / 3, np.arcsinh(np.bincount(owners, logs, len(probabilities))) / 2]
        return found
