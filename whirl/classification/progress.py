"""Turn the progress of a part of the work into that of the whole."""

from contextlib import AbstractContextManager
from dataclasses import replace

from whirl.support import runtime


def within(part: slice, total: int, stage: str | None = None) -> AbstractContextManager[None]:
    """While it lasts, the engine's matching moves through `part` of `total`.

    A part of many passes would move the bar back and forth. Given a `stage`, it stands at the part's start.
    """
    outer = runtime.current()

    def report(own_stage: str, done: int, own_total: int) -> None:
        if stage is not None and not own_stage.startswith("compiling"):
            outer.report(stage, part.start, total)
        elif own_stage == "matching" and own_total:
            outer.report(own_stage, part.start + (part.stop - part.start) * done // own_total, total)
        else:
            outer.report(own_stage, done, own_total)

    return replace(outer, progress=report).active()
