"""Runs one function on several workers at once, each with its share of the input, and lets them talk.

What they hold between exchanges is in no task's result, so Dask cannot rebuild it. If a worker is lost,
all start again, as in Dask's own shuffle.
"""

import operator
import pickle
import threading
import time
import uuid
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any
from weakref import WeakValueDictionary

from distributed import Client, Future, Status, Worker, secede

from whirl.cluster.copies import packed, submitted
from whirl.errors import WhirlError
from whirl.similarity.protocols import Collective
from whirl.support import runtime

_ATTEMPTS = 3
# In seconds: between looks at the workers, and for the scheduler to notice that one is gone.
_PATIENCE = 0.5
_SLOWEST_TRANSFER = _LONGEST_PAUSE = 60


class _Lost(Exception):
    """A worker cannot be reached, or the client has called the attempt off."""


class Mailbox:
    """A Dask actor. Others call it, and the task on its own worker takes what they have put."""

    def __init__(self, name: str) -> None:
        self._letters, self._arrival, self._is_closed = dict[Hashable, bytes](), threading.Condition(), False
        _mailboxes[name] = self

    def put(self, key: Hashable, letter: bytes) -> None:
        with self._arrival:
            self._letters[key] = letter
            self._arrival.notify_all()

    def close(self) -> None:
        with self._arrival:
            self._letters, self._is_closed = {}, True
            self._arrival.notify_all()

    def take(self, run: runtime.Runtime, key: Hashable) -> Any:
        """It gives up when another thread of the run has failed."""
        with self._arrival:
            while key not in self._letters:
                if self._is_closed or run.cancelled[0]:
                    raise _Lost
                self._arrival.wait(_PATIENCE)
            letter = self._letters.pop(key)
        return pickle.loads(letter)


_mailboxes = WeakValueDictionary[str, Mailbox]()


def map_together(
    client: Client, work: Collective, parts: Callable[[], Iterator[Any]], count: int
) -> Iterator[Any]:
    """An outcome for each of so many parts, in order. The client holds one at a time."""
    done = 0
    for _ in range(_ATTEMPTS):
        try:
            for outcome in _attempt(client, work, parts(), count, done):
                done += 1
                yield outcome
            return
        except _Lost:
            time.sleep(_PATIENCE)
    raise WhirlError(
        f"a worker was lost {_ATTEMPTS} times over",
        hint="workers may lack memory: give them more, or add workers",
    )


def _attempt(
    client: Client, work: Collective, parts: Iterator[Any], count: int, skipped: int
) -> Iterator[Any]:
    run, job = runtime.current(), uuid.uuid4().hex
    while not (threads := client.nthreads()):
        run.report("waiting for workers")
        time.sleep(_PATIENCE)
    workers = sorted(threads)[:count]
    shares = [
        range(count * rank // len(workers), count * (rank + 1) // len(workers))
        for rank in range(len(workers))
    ]

    def submit(rank: int, task: Callable[..., Any], *arguments: Any, **options: Any) -> Future[Any]:
        return submitted(client, task, *arguments, workers=[workers[rank]], **options)

    def result_of(future: Future[Any], watched: Sequence[Future[Any]] = ()) -> Any:
        idle_since = time.monotonic()
        while True:
            awaited = next((each for each in watched if each.status == "error"), future)
            try:
                awaited.exception(_PATIENCE)
                return awaited.result(_SLOWEST_TRANSFER)
            except Exception as error:
                # Dask has no one error for a worker that is gone.
                if not client.nthreads().keys() >= set(workers):
                    raise _Lost from error
                if not isinstance(error, TimeoutError):
                    raise
            if not all(each.done() for each in watched):
                idle_since = time.monotonic()
            elif time.monotonic() > idle_since + _LONGEST_PAUSE and any(
                client.run(_is_paused, workers=workers).values()
            ):
                raise MemoryError

    names = [f"{job} {rank}" for rank in range(len(workers))]
    mailboxes = [submit(rank, Mailbox, name, actor=True) for rank, name in enumerate(names)]
    try:
        for rank, share in enumerate(shares):
            for number, part in zip(share, islice(parts, len(share)), strict=True):
                run.report("sending rows", number, count)
                result_of(submit(rank, _hand_over, names[rank], number, packed(part), mailboxes[rank]))
        run.report("matching on the workers")
        tasks = [
            submit(
                rank, _take_part, packed(work), names[rank], rank, mailboxes, share, threads[workers[rank]]
            )
            for rank, share in enumerate(shares)
        ]
        for rank, share in enumerate(shares):
            for number in share[max(skipped - share.start, 0) :]:
                yield result_of(submit(rank, operator.getitem, tasks[rank], number - share.start), tasks)
                run.report("writing", number + 1, count)
    finally:
        # Any fault here would hide the one that matters.
        with suppress(Exception):
            client.run(_call_off, names, on_error="ignore", callback_timeout=_PATIENCE)


def _is_paused(dask_worker: Worker) -> bool:
    """One that is short of memory starts no task, and cannot spill its mail."""
    return bool(dask_worker.status == Status.paused)


def _own(name: str) -> Mailbox:
    if (mailbox := _mailboxes.get(name)) is None:
        raise _Lost
    return mailbox


def _hand_over(name: str, number: int, letter: bytes, _: object) -> None:
    """The last argument makes it wait for the mailbox."""
    _own(name).put(number, letter)


def _call_off(names: list[str]) -> None:
    for mailbox in filter(None, map(_mailboxes.get, names)):
        mailbox.close()


def _take_part(
    work: bytes, name: str, rank: int, actors: list[Any], share: range, threads: int
) -> Sequence[Any]:
    # It often waits for the others, which must not keep their tasks from starting.
    secede()
    own, run = _own(name), runtime.Runtime(threads)

    def exchange(occasion: Hashable, parts: Sequence[Any]) -> list[Any]:
        others = (other for other in range(len(parts)) if other != rank)
        try:
            for receipt in [
                actors[other].put(f"{occasion} {rank}", packed(parts[other])) for other in others
            ]:
                receipt.result()
        except (OSError, RuntimeError) as error:
            raise _Lost from error
        return [
            parts[rank] if other == rank else own.take(run, f"{occasion} {other}")
            for other in range(len(parts))
        ]

    # An actor's handle finds its way at its first use, and only on a task's own thread.
    exchange("start", [None] * len(actors))
    with run.active():
        outcomes: Sequence[Any] = pickle.loads(work)(
            rank, len(actors), exchange, map(partial(own.take, run), share)
        )
        return outcomes
