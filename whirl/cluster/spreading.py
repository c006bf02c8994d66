"""The client's side: turns an index into shards, and a request or a measure's own work into tasks."""

import math
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice, starmap
from typing import Any, TypeVar

import dask.config
from dask.utils import parse_bytes, parse_timedelta
from distributed import Client, Future

from whirl.cluster.collective import map_together
from whirl.cluster.copies import Copied, NotPortable, Parcel, packed, submitted
from whirl.cluster.faults import explained
from whirl.cluster.work import ShardHits, build_shard, hold, merge_hits, search_shard
from whirl.columns.arrays import offsets_of
from whirl.errors import WhirlError, quoted
from whirl.similarity.protocols import (
    BatchTooLarge,
    Collective,
    Divisible,
    Hits,
    Precomputed,
    Request,
    SearchIndex,
)
from whirl.similarity.scanning import gather_hits
from whirl.support import runtime
from whirl.support.runtime import Outcome, Task

# Tasks in flight for each thread of the cluster: enough to hide the round trips, and a bound on memory.
_TASKS_PER_THREAD = 4
# A task holds from one to this many of the kernel's chunks of probes.
_MOST_CHUNKS = 8
# In seconds. A wait outlasts the deadline by this much, so that it is the deadline that gets the blame.
_GRACE = 0.02

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Cluster:
    """A `Backend`, which also maps other work over its workers. It never closes its client."""

    client: Client

    def __call__(self, index: SearchIndex, is_join: bool) -> SearchIndex:
        """A search for one text is quicker here, unless its index is too large for that."""
        most = shard_size()
        if not isinstance(index, Divisible):
            return (
                _CopiedIndex(index, self.client) if is_join and not isinstance(index, Precomputed) else index
            )
        if not is_join and index.size() <= most:
            return index
        return ClusterIndex(index, index.keep((self, most), lambda: Shards(self.client, index, most)))

    def map(self, work: Callable[[Task], Outcome], tasks: Sequence[Task]) -> Iterator[Outcome]:
        client = self.client
        with explained(client):
            names, room = _workers(client)
            held = _submit(client, [], Parcel, packed(work))
            homes = (_home(names, 0, 1, turn) for turn in range(len(tasks)))
            futures = (
                _submit(client, home, Parcel.call, held, task)
                for home, task in zip(homes, tasks, strict=True)
            )
            yield from _outcomes(futures, room)

    def map_together(self, work: Collective, parts: Callable[[], Iterator[Any]], count: int) -> Iterator[Any]:
        with explained(self.client):
            yield from map_together(self.client, work, parts, count)


class ClusterIndex:
    """The shards may be an earlier query's. `index` knows this one's probes."""

    def __init__(self, index: Divisible, shards: "Shards") -> None:
        self._index, self._shards = index, shards
        self.least_prior, self.greatest_prior = shards.least_prior, shards.greatest_prior

    def search(self, request: Request) -> Hits:
        def parts() -> Iterator[tuple[slice, Hits]]:
            done = 0
            for lists in answers:
                if lists is None:
                    raise BatchTooLarge
                request.work[:] += lists.work
                hits = Hits(offsets_of(lists.counts)[:-1], lists.counts, lists.items, lists.similarities)
                yield slice(done, done := done + len(lists.counts)), hits

        with closing(self._shards.answers(replace(request, advance=None), self._index)) as answers:
            return gather_hits(request, parts())


class _CopiedIndex:
    """One that cannot travel is searched here."""

    def __init__(self, index: SearchIndex, client: Client) -> None:
        self._index, copied = index, Copied(index)
        self._copy: SearchIndex = ClusterIndex(copied, Shards(client, copied, shard_size()))
        self.least_prior, self.greatest_prior = index.least_prior, index.greatest_prior

    def search(self, request: Request) -> Hits:
        try:
            return self._copy.search(request)
        except NotPortable:
            self._copy = self._index
            return self._index.search(request)


class Shards:
    """The workers keep them for as long as this lives. It holds no index, since that would keep it alive."""

    def __init__(self, client: Client, index: Divisible, most_bytes: int) -> None:
        self._client, self._most_bytes = client, most_bytes
        self._shards: list[Future[Any]] = []
        priors = index.findable_priors()
        self.least_prior, self.greatest_prior = float(priors.min(initial=1)), float(priors.max(initial=0))

    def answers(self, request: Request, index: Divisible) -> Generator[ShardHits | None, None, None]:
        """For each run of probes in turn."""
        if not len(request):
            return
        with explained(self._client):
            names, room = _workers(self._client)
            shards = self._built(index, names)
            if not names:
                runtime.current().report("waiting for workers")

            def ask(turn: int, part: slice) -> Future[Any]:
                homes = [_home(names, number, len(shards), turn) for number in range(len(shards))]
                return self._ask(shards, homes, index.pack(request.take(part)))

            yield from _outcomes(starmap(ask, enumerate(_runs(len(request), room))), room)

    def _ask(self, shards: list[Future[Any]], homes: list[list[str]], request: Request) -> Future[Any]:
        seconds = runtime.current().seconds_left + _GRACE
        if len(shards) == 1:
            return _submit(self._client, homes[0], search_shard, shards[0], request, False, seconds)
        held = _submit(self._client, [], hold, request)
        parts = [
            _submit(self._client, home, search_shard, shard, held, True, seconds)
            for shard, home in zip(shards, homes, strict=True)
        ]
        return _submit(self._client, [], merge_hits, request.k, *parts)

    def _built(self, index: Divisible, workers: list[str]) -> list[Future[Any]]:
        # A restart of the cluster, or a failure, ends a future for good.
        if self._shards and not any(shard.status in ("cancelled", "error") for shard in self._shards):
            return self._shards
        run = runtime.current()
        run.report("indexing")
        parts = index.shards(_shard_count(index.size(), self._most_bytes, len(workers)))
        self._shards = [
            _submit(self._client, _home(workers, number, len(parts)), build_shard, part, run.tuning)
            for number, part in enumerate(parts)
        ]
        return self._shards


def _workers(client: Client) -> tuple[list[str], int]:
    """Their names, and how many tasks may be in flight."""
    threads = _in_time(lambda seconds: client.nthreads(callback_timeout=seconds))
    return sorted(threads), _TASKS_PER_THREAD * max(sum(threads.values()), 1)


def _submit(client: Client, home: list[str], task: Callable[..., object], *arguments: object) -> Future[Any]:
    wish = {"workers": home, "allow_other_workers": True} if home else {}
    return submitted(client, task, *arguments, **wish)


def _outcomes(futures: Iterator[Future[Any]], room: int) -> Iterator[Any]:
    """In order, drawing no more than `room` futures ahead. Dask drops the tasks whose futures are let go."""
    flying = deque(islice(futures, room))
    try:
        while flying:
            flying.extend(islice(futures, 1))
            yield _in_time(flying.popleft().result)
    finally:
        flying.clear()


def _in_time(wait: Callable[[float | None], _Value]) -> _Value:
    """`wait` takes a timeout in seconds, or None."""
    run = runtime.current()
    try:
        return wait(run.seconds_left + _GRACE if run.seconds_left < threading.TIMEOUT_MAX else None)
    except TimeoutError:
        run.check_time()
        raise


def _runs(count: int, room: int) -> list[slice]:
    least = runtime.current().tuning.chunk_probes
    return runtime.slices(count, min(max(math.ceil(count / (2 * room)), least), least * _MOST_CHUNKS))


def _shard_count(size: int, most: int, workers: int) -> int:
    """Where there are more shards than workers, each worker gets as many."""
    count = max(math.ceil(size / most), 1)
    return math.ceil(count / workers) * workers if 0 < workers < count else count


def _home(workers: list[str], shard: int, shards: int, turn: int = 0) -> list[str]:
    """The worker that a task should prefer, if there is any. Workers to spare take turns at a shard.

    With no preference, Dask would pile the tasks on the worker that built an index, or, once they
    are many, copy every shard to every worker.
    """
    own = workers[shard % len(workers) :: shards] if workers else []
    return [own[turn % len(own)]] if own else []


def shard_size() -> int:
    """In bytes. A larger index is split."""
    return int(_setting("shard-size", "1GiB", parse_bytes))


def connect_timeout() -> float:
    """In seconds. Dask's own is 30, which is long to wait for a mistyped address."""
    return _setting("connect-timeout", "5s", parse_timedelta)


def _setting(name: str, default: str, parse: Callable[[Any], Any]) -> float:
    """From Dask's configuration, which reads files and `DASK_WHIRL__...` variables."""
    given = dask.config.get(f"whirl.{name}", default)
    try:
        value = float(parse(str(given)))
    except (ValueError, LookupError):
        value = 0
    if not value > 0:
        raise WhirlError(
            f"Dask's setting `whirl.{name}` cannot be {quoted(str(given))}", hint=f"its default is {default}"
        )
    return value
