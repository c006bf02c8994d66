"""What a running query may use: threads, a progress callback, and the engine's tuning."""

import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from whirl.errors import WhirlError
from whirl.support import cgroups

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

Progress = Callable[[str, int, int], None]
Strategy = Literal["ordered", "blocked"]

# Each share needs arrays of its own, so many small ones cost more than they save.
_MOST_SHARES, _CHUNKS_PER_SHARE = 8, 4
_TAPER = 4
PART = 2**17


@dataclass(frozen=True)
class Tuning:
    """Settings that change the work and never the answer. Tests shrink them to reach every path."""

    strategy: Strategy | None = None
    batch_rows: int = 2**20
    widest_beam: int = 2**15
    widest_sweep: int = 64
    block_bits: int = 15
    chunk_probes: int = 1024


def available_cores() -> int:
    """A container sees all of its host's cores, but threads beyond its quota only wait for each other."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, _quota()))


@cache
def _quota() -> float:
    return min(cgroups.core_limits(), default=math.inf)


@dataclass
class Runtime:
    """One input's resources. Kernels poll `cancelled`, since they cannot see Ctrl-C themselves."""

    threads: int = 1
    progress: Progress | None = None
    tuning: Tuning = Tuning()
    # Takes searches out of this process: a `whirl.similarity.protocols.Backend`.
    backend: Any = None
    deadline: float = math.inf
    # Whether a program may name a model's folder, or have one downloaded.
    allow_files: bool = True
    cancelled: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(1, np.uint8))

    def report(self, stage: str, done: int = 0, total: int = 0) -> None:
        self.check_time()
        if self.progress is not None:
            self.progress(stage, done, total)

    def afresh(self) -> "Runtime":
        """The same resources, for later work with no deadline."""
        return Runtime(self.threads, self.progress, self.tuning, self.backend, allow_files=self.allow_files)

    @property
    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0)

    def check_time(self) -> None:
        if time.monotonic() >= self.deadline:
            raise WhirlError("the query ran out of time", hint="give it a longer `timeout`, or a tighter cut")

    @contextmanager
    def active(self) -> Iterator[None]:
        """Make this the runtime that `current()` returns on this thread."""
        previous, alarm = _current.set(self), None
        if (seconds := self.deadline - time.monotonic()) < threading.TIMEOUT_MAX:
            alarm = threading.Timer(seconds, self._expire)
            alarm.start()
        try:
            yield
        finally:
            _current.reset(previous)
            if alarm is not None:
                alarm.cancel()

    def _expire(self) -> None:
        """The deadline goes first, so that nothing that a cancelled kernel wrote is ever used."""
        self.deadline = -math.inf
        self.cancelled[0] = 1

    def map(self, work: Callable[[Task], Outcome], tasks: Sequence[Task]) -> Generator[Outcome, None, None]:
        """The tasks' outcomes, in order. The calling thread only waits, so it can be interrupted."""
        is_worth_a_pool = self.threads > 1 or threading.current_thread() is threading.main_thread()
        pool = ThreadPoolExecutor(self.threads) if len(tasks) > 1 and is_worth_a_pool else None
        try:
            for outcome in pool.map(work, tasks) if pool else map(work, tasks):
                self.check_time()
                yield outcome
        except BaseException:
            self.cancelled[0] = 1
            raise
        finally:
            if pool:
                pool.shutdown(cancel_futures=True)
            self.cancelled[0] = self.deadline == -math.inf

    def stream(
        self, work: Callable[[Task], Outcome], tasks: Iterable[Task]
    ) -> Generator[Outcome, None, None]:
        """`map` for short tasks that are too many to hold. The calling thread draws them as needed."""
        if self.threads == 1:
            yield from map(work, tasks)
            return
        with ThreadPoolExecutor(most := min(self.threads, _MOST_SHARES)) as pool:
            coming = deque[Future[Outcome]]()
            for task in tasks:
                coming.append(pool.submit(work, task))
                if len(coming) > most:
                    yield coming.popleft().result()
            while coming:
                yield coming.popleft().result()

    def run(self, work: Callable[[Task], object], tasks: Sequence[Task]) -> None:
        for _ in self.map(work, tasks):
            pass


_current: ContextVar[Runtime] = ContextVar("runtime")


def current() -> Runtime:
    return _current.get(None) or Runtime()


def slices(count: int, size: int, first: int = 0) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(first, count, size)]


def tapering(count: int, size: int) -> list[slice]:
    """`slices` for slow work. The last ones are smaller, so that the threads end together."""
    threads = current().threads
    whole = max(count - threads * size, 0) // size * size
    if threads == 1 or not whole:
        return slices(count, size)
    return slices(whole, size) + slices(count, max(size // _TAPER, 1), whole)


def in_parts(work: Callable[[slice], Outcome], count: int) -> list[Outcome]:
    """For NumPy's work on long arrays: it is shared among threads, and its temporaries stay in the cache."""
    return [work(slice(0, count))] if count <= PART else list(current().map(work, slices(count, PART)))


def shares(count: int, unit: int = 1) -> list[slice]:
    """A part for each thread, in whole units, if there is enough to share. There is always one."""
    run = current()
    size = max(-(-count // min(run.threads, _MOST_SHARES)), run.tuning.chunk_probes * _CHUNKS_PER_SHARE)
    return slices(count, -(-size // unit) * unit) or [slice(0, 0)]


def parallel_map(work: Callable[[Task], Outcome], tasks: Sequence[Task]) -> Iterator[Outcome]:
    """`Runtime.map`, on the back end if there is one.

    That sends `work` once, with all that it holds, and runs copies of it. So it must return all that it does.
    """
    run = current()
    mapper = run if run.backend is None or len(tasks) < 2 else run.backend
    outcomes: Iterator[Outcome] = mapper.map(work, tasks)
    return outcomes
