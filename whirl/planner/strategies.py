"""Picks the kernel for a search. Each gives the same answer, and neither is always the faster."""

from whirl import runtime
from whirl.kernels.blocked import MOST_SHARED_TERMS
from whirl.runtime import Strategy

_FEW_TERMS = 8
_HIGH_THRESHOLD = 0.72
_SMALL_BLOCK = 500


def choose_strategy(
    terms_per_text: float, longest_shared: int, least: float, rows_per_key: float
) -> Strategy:
    """`ordered` reads few postings if a handful of terms decide the score, but each costs some 20 times more.

    `blocked` has a fixed cost for each block of rows that a probe visits, which small keys do not repay.
    """
    if longest_shared > MOST_SHARED_TERMS:
        return "ordered"
    prunes_well = terms_per_text <= _FEW_TERMS or (
        least >= _HIGH_THRESHOLD and terms_per_text <= 8 * _FEW_TERMS
    )
    is_small = rows_per_key < _SMALL_BLOCK
    return runtime.current().tuning.strategy or ("ordered" if prunes_well or is_small else "blocked")
