"""RapidFuzz's two ways to score many texts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Jaro

from whirl.columns.arrays import Floats, Ints, Mask, Singles
from whirl.kernels.search.scores import round_scores

# Winkler's bonus starts above 0.7, but RapidFuzz's rounding may give it to a Jaro score of exactly that.
# The score is then one of these, by the length of the common prefix.
_BONUS_FROM, _RAISED_TIES = 0.7, (0.73, 0.76, 0.79, 0.82)
_NOISE, _SINGLE_NOISE = 1e-14, 1e-6


@dataclass(frozen=True)
class Metric:
    """One pair on its own costs about as much as `pair_cost` cells of a matrix."""

    scorer: Callable[..., Any]
    is_jaro: bool
    pair_cost: int

    def of_pairs(self, left: list[str], right: list[str]) -> Floats:
        """The definition of the score."""
        scores = process.cpdist(left, right, scorer=self.scorer, dtype=np.float64)
        if self.is_jaro:
            pairs = _suspects(scores)
            scores[pairs[_are_ties(left, pairs, right, pairs)]] = _BONUS_FROM
        return round_scores(scores)

    def matrix(self, left: list[str], right: list[str], floor: float) -> Singles:
        """Close enough to nominate pairs. It may have 0 for what is under the floor."""
        found: Singles = process.cdist(left, right, scorer=self.scorer, score_cutoff=floor, dtype=np.float32)
        if self.is_jaro:
            rows, columns = np.divmod(_suspects(found.ravel()), len(right))
            are_ties = _are_ties(left, rows, right, columns)
            found[rows[are_ties], columns[are_ties]] = _BONUS_FROM
        return found


def _suspects(scores: Floats | Singles) -> Ints:
    high = np.flatnonzero(scores > _BONUS_FROM)
    return high[(np.abs(scores[high, None] - _RAISED_TIES) < _SINGLE_NOISE).any(1)]


def _are_ties(left: list[str], rows: Ints, right: list[str], columns: Ints) -> Mask:
    ones, others = [left[row] for row in rows], [right[column] for column in columns]
    plain: Floats = process.cpdist(ones, others, scorer=Jaro.similarity, dtype=np.float64)
    return np.abs(plain - _BONUS_FROM) < _NOISE
