"""The client's side: turns an index into shards, and a request into tasks."""

import math
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from distributed import Client, Future

from whirl.cluster.faults import explained
from whirl.cluster.settings import shard_size
from whirl.cluster.work import Lists, build_shard, hold, merge_lists, search_shard
from whirl.columns.arrays import offsets_of
from whirl.similarity.protocols import Divisible, Index
from whirl.similarity.requests import BatchTooLarge, Hits, Request
from whirl.similarity.scanning import gather_hits
from whirl.support import runtime

# Tasks in flight for each thread of the cluster: enough to hide the round trips, and a bound on memory.
_TASKS_PER_THREAD = 4
# A task holds from one to this many of the kernel's chunks of probes.
_MOST_CHUNKS = 8
# In seconds. A wait outlasts the deadline by this much, so that it is the deadline that gets the blame.
_GRACE = 0.02

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Cluster:
    """A `Backend`. It never closes its client."""

    client: Client

    def __call__(self, index: Index, is_join: bool) -> Index:
        """A search for one text is quicker here, unless its index is too large for that."""
        most = shard_size()
        if not isinstance(index, Divisible) or (not is_join and index.size() <= most):
            return index
        return ClusterIndex(index, index.keep((self, most), lambda: Shards(self.client, index, most)))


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


class Shards:
    """The workers keep them for as long as this lives. It holds no index, since that would keep it alive."""

    def __init__(self, client: Client, index: Divisible, most_bytes: int) -> None:
        self._client, self._most_bytes = client, most_bytes
        self._shards: list[Future[Any]] = []
        priors = index.findable_priors()
        self.least_prior, self.greatest_prior = float(priors.min(initial=1)), float(priors.max(initial=0))

    def answers(self, request: Request, index: Divisible) -> Generator[Lists | None, None, None]:
        """For each run of probes in turn. Dask drops the tasks whose futures are let go."""
        if not len(request):
            return
        flying: deque[Future[Any]] = deque()
        try:
            with explained(self._client):
                workers = _in_time(lambda seconds: self._client.nthreads(callback_timeout=seconds))
                names, room = sorted(workers), _TASKS_PER_THREAD * max(sum(workers.values()), 1)
                shards = self._built(index, names)
                if not workers:
                    runtime.current().report("waiting for workers")
                for turn, part in enumerate(_runs(len(request), room)):
                    homes = [_home(names, number, len(shards), turn) for number in range(len(shards))]
                    flying.append(self._ask(shards, homes, index.pack(request.take(part))))
                    if len(flying) > room:
                        yield _in_time(flying.popleft().result)
                while flying:
                    yield _in_time(flying.popleft().result)
        finally:
            flying.clear()

    def _ask(self, shards: list[Future[Any]], homes: list[list[str]], request: Request) -> Future[Any]:
        seconds = runtime.current().seconds_left + _GRACE
        if len(shards) == 1:
            return self._submit(homes[0], search_shard, shards[0], request, False, seconds)
        held = self._submit([], hold, request)
        parts = [
            self._submit(home, search_shard, shard, held, True, seconds)
            for shard, home in zip(shards, homes, strict=True)
        ]
        return self._submit([], merge_lists, request.k, *parts)

    def _built(self, index: Divisible, workers: list[str]) -> list[Future[Any]]:
        """A shard's items go inside its task. Scattered data would be lost with the worker that held it."""
        # A restart of the cluster, or a failure, ends a future for good.
        if self._shards and not any(shard.status in ("cancelled", "error") for shard in self._shards):
            return self._shards
        run = runtime.current()
        run.report("indexing")
        parts = index.shards(_shard_count(index.size(), self._most_bytes, len(workers)))
        self._shards = [
            self._submit(_home(workers, number, len(parts)), build_shard, part, run.tuning)
            for number, part in enumerate(parts)
        ]
        return self._shards

    def _submit(self, home: list[str], task: Callable[..., object], *arguments: object) -> Future[Any]:
        wish = {"workers": home, "allow_other_workers": True} if home else {}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(task, *arguments, pure=False, **wish)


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
