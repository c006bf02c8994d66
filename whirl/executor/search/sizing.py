"""Tells from a sample of a join's roots whether all its derivations would fit in memory."""

import math
from collections.abc import Callable

import numpy as np

from whirl.columns.arrays import Ints
from whirl.errors import Span
from whirl.support import memory

_SAMPLES = (16, 64, 256, 1024)
# No more than one root in so many is searched twice.
_ONE_IN = 16
# The chance that the floor of a sample lies above the truth.
_RISK = 1e-9


def seems_to_fit(roots: int, counts_of: Callable[[Ints], Ints], columns: int, span: Span) -> bool:
    """Refuses a join that surely does not. `counts_of` gives the derivations of some roots, each."""
    drawn = np.random.default_rng(0).choice(roots, min(roots, _SAMPLES[-1]), replace=False)
    room, counts = memory.room_for(columns), np.empty(0, np.int64)
    for size in _SAMPLES:
        if size * _ONE_IN > roots:
            break
        counts = np.append(counts, counts_of(np.sort(drawn[len(counts) : size])))
        if max(_floor_of_mean(counts) * roots, counts.sum()) > room:
            raise memory.too_many(f"about {counts.mean() * roots:,.0f}", span)
        if counts.sum() > room / _ONE_IN:
            return False
    return bool(len(counts) and counts.mean() * roots <= room)


def _floor_of_mean(counts: Ints) -> float:
    """A few heavy roots must not speak for all, so the heaviest count as 0.

    The Dvoretzky–Kiefer–Wolfowitz inequality says how many, whatever the distribution.
    """
    doubted = math.ceil(math.sqrt(len(counts) * -math.log(_RISK) / 2))
    return float(np.sort(counts)[:-doubted].sum() / len(counts))
