"""Turn the progress of a part of the work into that of the whole."""

from contextlib import AbstractContextManager
from dataclasses import replace

from whirl import runtime


def within(part: slice, total: int, stage: str | None = None) -> AbstractContextManager[None]:
    """While it lasts, reports move through `part` of `total`. `stage` replaces the names that they give."""
    outer = runtime.current()

    def report(own_stage: str, done: int, own_total: int) -> None:
        # Several passes over one part would move the bar back, so a named stage moves only between parts.
        through = (part.stop - part.start) * done // own_total if own_total and stage is None else 0
        outer.report(stage or own_stage, part.start + through, total)

    return replace(outer, progress=report).active()
