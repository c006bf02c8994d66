"""Runs a measure's own tasks on the back end, or on this process's threads if there is none."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, cast

from whirl.support import runtime
from whirl.support.runtime import Outcome, Task


class Mapper(Protocol):
    """What the runtime and a back end both do. A back end sends `work` once, with all that it holds."""

    def map(self, work: Callable[[Task], Outcome], tasks: Sequence[Task]) -> Iterator[Outcome]: ...


def map_anywhere(work: Callable[[Task], Outcome], tasks: Sequence[Task]) -> Iterator[Outcome]:
    """The tasks' outcomes, in order. `work` may run on a copy of itself, so it must return all it does."""
    run = runtime.current()
    return (run if run.backend is None or len(tasks) < 2 else cast(Mapper, run.backend)).map(work, tasks)
