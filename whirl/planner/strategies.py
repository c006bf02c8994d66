"""Picks the kernel for a search. Each gives the same answer, and neither is always the faster."""

from whirl.kernels.blocked import MOST_SHARED_TERMS
from whirl.planner.statistics import Shape
from whirl.support import runtime
from whirl.support.runtime import Strategy

# Where the two cost the same, on company names and on stretches of English from 4 to 200 words.
_FEW_TERMS = 10
_HIGH_THRESHOLD, _TERMS_UNDER_THRESHOLD = 0.72, 64
_MANY_TIES = 5000


def choose_strategy(shape: Shape, least: float) -> Strategy:
    """A posting costs `ordered` some 20 times what it costs `blocked`, so it must read far fewer.

    It does if a handful of terms decide the score. It also passes over a run of tying rows in one step.
    """
    if shape.longest_shared > MOST_SHARED_TERMS:
        return "ordered"
    prunes_well = shape.terms_per_text <= (_TERMS_UNDER_THRESHOLD if least >= _HIGH_THRESHOLD else _FEW_TERMS)
    return runtime.current().tuning.strategy or (
        "ordered" if prunes_well or shape.ties >= _MANY_TIES else "blocked"
    )
