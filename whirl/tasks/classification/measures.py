"""How good predictions are, and whether a difference is more than chance."""

import math

import numpy as np
from scipy.special import stdtr

from whirl.columns.arrays import Floats, Ints, Mask


def macro_f1(truth: Ints, predicted: Ints) -> float:
    """The mean F1 of the classes that occur in either."""
    occurrences = np.bincount(np.concatenate([truth, predicted]))
    hits = np.bincount(truth[truth == predicted], minlength=len(occurrences))
    return float((2 * hits[occurrences > 0] / occurrences[occurrences > 0]).mean())


def f1s_of_sets(truth: Mask, predicted: Mask) -> tuple[float, float]:
    """Micro-F1 and macro-F1, from tables by row and class. Where no class occurs in either, they are 1."""
    occurrences, hits = truth.sum(axis=0) + predicted.sum(axis=0), (truth & predicted).sum(axis=0)
    if not (occurs := occurrences > 0).any():
        return 1.0, 1.0
    return float(2 * hits.sum() / occurrences.sum()), float((2 * hits[occurs] / occurrences[occurs]).mean())


def paired_p_value(one: Floats, other: Floats) -> float:
    """Of a two-sided paired t-test. NaN where the differences do not vary, so that it is not defined."""
    differences = one - other
    if np.ptp(differences) < 1e-12:
        return math.nan
    t = differences.mean() / differences.std(ddof=1) * math.sqrt(len(differences))
    return float(2 * stdtr(len(differences) - 1, -abs(t)))
