"""The arithmetic of scores."""

import math

ALLOWANCE = 1e-6
ALMOST_ONE = 1 - 1e-9


def rounded(score):
    """Nine significant digits. The odd half keeps exact halves, which products often are, off the edge."""
    if score <= 0:
        return 0.0
    scale = 1e9
    while score * scale < 1e8:
        scale *= 10
    return math.floor(score * scale + 0.4999713) / scale


def doubt(scores):
    """The log of the chance that every one of the scores is wrong."""
    return math.fsum(math.log1p(-min(score, ALMOST_ONE)) for score in scores)


def noisy_or(scores):
    if len(scores) == 1:
        return scores[0]
    total = doubt(scores)
    return 1.0 if total <= math.log(1e-9) else rounded(-math.expm1(total))
