"""Picks the kernel for a search. Each gives the same answer, and neither is always the faster."""

from dataclasses import dataclass

from whirl.kernels.search.blocked import MOST_SHARED_TERMS
from whirl.support import runtime
from whirl.support.runtime import Strategy

# Where the two cost the same, on company names and on stretches of English from 4 to 200 words.
_FEW_TERMS = 10
_HIGH_THRESHOLD, _TERMS_UNDER_THRESHOLD = 0.72, 64
_MANY_TIES = 5000


@dataclass(frozen=True, slots=True)
class Shape:
    """What two compared columns' texts are like."""

    terms_per_text: float
    longest_shared: int  # the most terms that two of them can have in common
    ties: int  # the most that differ, but weigh the same


def choose_strategy(shape: Shape, threshold: float) -> Strategy:
    """A posting costs `ordered` some 20 times what it costs `blocked`, so it must read far fewer.

    It does if a handful of terms decide the score. It also passes over a run of tying rows in one step.
    """
    if shape.longest_shared > MOST_SHARED_TERMS:
        return "ordered"
    prunes_well = shape.terms_per_text <= (
        _TERMS_UNDER_THRESHOLD if threshold >= _HIGH_THRESHOLD else _FEW_TERMS
    )
    return runtime.current().tuning.strategy or (
        "ordered" if prunes_well or shape.ties >= _MANY_TIES else "blocked"
    )
