"""Combines the scores of equal rows."""

import math
from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import Floats, Groups
from whirl.kernels.scores import ALMOST_ONE, round_scores

_CERTAIN = -math.log(1e-9)


class Combined(NamedTuple):
    """`evidence` is `-Σ log(1 - s)`. It still ranks the rows whose scores round to 1."""

    scores: Floats
    evidence: Floats


def noisy_or(groups: Groups, scores: Floats) -> Combined:
    count = len(groups.firsts)
    each = -np.log1p(-np.minimum(scores, ALMOST_ONE))
    evidence = np.bincount(groups.labels, each, count).astype(np.float64)
    combined = np.where(evidence >= _CERTAIN, 1.0, round_scores(-np.expm1(-evidence)))
    is_alone = np.bincount(groups.labels, minlength=count) == 1
    return Combined(np.where(is_alone, scores[groups.firsts], combined), round_scores(evidence))


def best_of(groups: Groups, scores: Floats) -> Floats:
    best = np.zeros(len(groups.firsts))
    np.maximum.at(best, groups.labels, scores)
    return best
