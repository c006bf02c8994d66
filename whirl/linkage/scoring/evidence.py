"""Scored pairs from elsewhere, such as people who are credited in one film, as one more field.

It has two levels, listed and not, and a pair is listed to the degree of its score. Their m and u come from
the probabilities that the other fields give, so the evidence cannot confirm itself.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from whirl.columns.arrays import Floats, Ints, Mask, find
from whirl.linkage.records import Records
from whirl.linkage.tables import Matches, Pairs

# u is that of the pairs with log-odds above this. Lookalikes share more than strangers do, such as a family.
_LOOKALIKE = -4.0


@dataclass(frozen=True, eq=False)
class PairEvidence:
    """The pairs of records with these `keys`, ascending, have the `scores`.

    A record that `is_known` is in some pair, if only with itself. For the others the field is blank.
    """

    keys: Ints
    scores: Floats
    is_known: Mask
    # The match weights of a pair that is listed, and of one that is not.
    weights: tuple[float, float] = (0, 0)

    @classmethod
    def learned(cls, records: Records, given: Matches, candidates: Pairs, logs: Floats) -> "PairEvidence":
        """`given` are pairs of rows. The `candidates` were found without them, and have these log-odds."""
        pairs = Pairs(records.of_rows[0][given.pairs.ones], records.of_rows[1][given.pairs.others])
        is_usable = (np.minimum(*pairs) >= 0) & (pairs.ones != pairs.others)
        usable, scores = Matches(pairs, given.probabilities).take(is_usable).distinct(len(records))
        is_known = np.isin(np.arange(len(records)), np.concatenate(pairs))
        found = cls(usable.keys(len(records)), scores, is_known)
        is_filled = found._is_filled(candidates)
        listed = found._listed(candidates.take(is_filled))
        return replace(found, weights=_match_weights(listed, logs[is_filled]))

    def shifts(self, pairs: Pairs) -> Floats:
        """What to add to their log-odds."""
        listed = self._listed(pairs)
        return np.asarray(
            (listed * self.weights[0] + (1 - listed) * self.weights[1]) * self._is_filled(pairs)
        )

    def _is_filled(self, pairs: Pairs) -> Mask:
        return self.is_known[pairs.ones] & self.is_known[pairs.others]

    def _listed(self, pairs: Pairs) -> Floats:
        return np.append(self.scores, 0)[find(self.keys, pairs.keys(len(self.is_known)))]


def _match_weights(listed: Floats, logs: Floats) -> tuple[float, float]:
    """Doubtful pairs count for little. One imagined pair keeps a few real ones from proving too much."""
    votes = expit(logs) ** 2, expit(-logs) ** 2 * expit(logs - _LOOKALIKE)
    m, u = ((own @ listed + 0.5) / (own.sum() + 1) for own in votes)
    return np.log(m / u), np.log((1 - m) / (1 - u))
