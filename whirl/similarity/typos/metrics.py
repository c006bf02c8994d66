"""RapidFuzz's two ways to score many texts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from rapidfuzz import process

from whirl.columns.arrays import Floats
from whirl.kernels.letters import Singles
from whirl.kernels.scores import round_scores


@dataclass(frozen=True)
class Metric:
    """One pair on its own costs about as much as `pair_cost` cells of a matrix."""

    scorer: Callable[..., Any]
    is_jaro: bool
    pair_cost: int

    def of_pairs(self, left: list[str], right: list[str]) -> Floats:
        """The definition of the score."""
        return round_scores(process.cpdist(left, right, scorer=self.scorer, dtype=np.float64))

    def matrix(self, left: list[str], right: list[str], floor: float) -> Singles:
        """Close enough to nominate pairs. It may have 0 for what is under the floor."""
        found: Singles = process.cdist(left, right, scorer=self.scorer, score_cutoff=floor, dtype=np.float32)
        return found
