"""Stage 5: let the remaining contexts that are most like a category join it."""

import numpy as np

from whirl.columns.arrays import Floats, Mask

# 15% of a normal distribution lies more than this many deviations above the mean.
_THETA = 1.036


def assigned(similarities: Floats, theta: float = _THETA) -> Mask:
    """Whether each context (a row) joins each category: its best, if that reaches μ + θσ of all the bests."""
    joins = np.zeros(similarities.shape, np.bool_)
    if len(similarities):
        best = similarities.max(axis=1)
        rows = np.flatnonzero((best >= best.mean() + theta * best.std()) & (best > 0))
        joins[rows, similarities[rows].argmax(axis=1)] = True
    return joins
