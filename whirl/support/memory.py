"""Stops a query whose answer cannot fit in memory, before the system does."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from whirl.errors import Span, WhirlError
from whirl.support import cgroups

# Sorting and projecting need the derivations about this many times over.
_COPIES = 3
# Once an answer has this share of the room, its growth so far is taken to predict its size.
_TELLING_SHARE = 1 / 16
_PREDICTION_MARGIN = 4
_SMALL = 2**24
LONGEST_CELL = 100_000_000
# In digits. Python refuses to convert much longer integers to text, or from it.
LONGEST_INTEGER = 4000


@cache
def memory_limit() -> float:
    """The bytes that this process may use: the machine's, its container's, or its own limit."""
    if not hasattr(os, "sysconf"):
        return float("inf")
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min(limit for limit in (*limits, *cgroups.memory_limits()) if limit > 0)


def room_for(columns: int) -> float:
    """How many derivations fit, each of so many numbers."""
    return max(memory_limit() / 2, _SMALL) / (columns * 8 * _COPIES)


def require_room(rows: int, columns: int, share_done: float, span: Span) -> None:
    """A `share_done` of 0 predicts nothing."""
    if rows * columns * 8 * _COPIES < _SMALL:
        return
    room = room_for(columns)
    is_heading_over = rows > _TELLING_SHARE * room and rows > _PREDICTION_MARGIN * room * share_done > 0
    if rows > room or is_heading_over:
        raise too_many(f"about {rows / share_done:,.0f}" if share_done else f"over {rows:,}", span)


def too_many(size: str, span: Span) -> WhirlError:
    return WhirlError(
        f"this would keep {size} derivations, more than fit in memory",
        span,
        "link its relations by `~` or a shared variable, raise a threshold, or cut it: `top 10 per x`",
    )


def out_of_memory() -> WhirlError:
    hint = "use fewer rows or columns; a query keeps fewer with `top` or a higher threshold"
    return WhirlError("out of memory", hint=hint)


@contextmanager
def within_memory() -> Iterator[None]:
    """Also a decorator. Arrow and NumPy each have a MemoryError of their own, which would mean little."""
    try:
        yield
    except MemoryError:
        raise out_of_memory() from None


def require_room_for_text(longest: float, total: float) -> None:
    """A few steps of `concat` or `replace` can double a text again and again, so its size is told first."""
    if longest > LONGEST_CELL:
        raise WhirlError(f"this would make a text of more than {LONGEST_CELL:,} bytes")
    if total > _SMALL and total * _COPIES > memory_limit() / 2:
        raise WhirlError("this would make more text than fits in memory")
