"""The client's side: turns an index into shards, and a batch of questions into tasks."""

import math
import warnings
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from distributed import Client, Future

from whirl.cluster.faults import explained
from whirl.cluster.packing import even_parts, index_size, pack_items, pack_questions
from whirl.cluster.settings import shard_size
from whirl.cluster.work import Lists, build_shard, hold, merge_lists, search_shard
from whirl.columns.arrays import Ints, offsets_of
from whirl.executor.search.finders import Finder, Items, Keeper, Questions
from whirl.executor.search.links import Advance
from whirl.similarity.tfidf.postings import findable
from whirl.similarity.tfidf.searcher import BatchTooLarge, Neighbours
from whirl.support import runtime

# Tasks in flight for each thread of the cluster: enough to hide the round trips, and a bound on memory.
_TASKS_PER_THREAD = 4
# A task holds from one to this many of the kernel's chunks of probes.
_MOST_CHUNKS = 8


@dataclass(frozen=True)
class Cluster:
    """A `Spreader`. It never closes its client."""

    client: Client

    def __call__(self, items: Items, is_join: bool, keep: Keeper) -> Finder | None:
        """A search for one text is quicker here, unless its index is too large for that."""
        most = shard_size()
        if not is_join and index_size(items) <= most:
            return None
        return keep((self, most), items, lambda: ClusterFinder(self.client, items, most))


class ClusterFinder:
    """The workers keep its shards for as long as it lives."""

    def __init__(self, client: Client, items: Items, most_bytes: int) -> None:
        self._client, self._items, self._most_bytes = client, items, most_bytes
        self._shards: list[Future[Any]] = []
        priors = items.priors[findable(*items.cells, items.priors, items.keys)]
        self.least_prior, self.greatest_prior = float(priors.min(initial=1)), float(priors.max(initial=0))

    def search(self, questions: Questions, k: int, limit: int, advance: Advance, work: Ints) -> Neighbours:
        parts, done, total = [], 0, 0
        with closing(self._answers(questions, k, limit)) as answers:
            for lists in answers:
                if lists is None:
                    raise BatchTooLarge
                parts.append((lists.counts, lists.items, lists.similarities))
                work += lists.work
                done, total = done + len(lists.counts), total + len(lists.items)
                if total > limit and len(questions) > 1:
                    raise BatchTooLarge
                runtime.current().check_time()
                if advance is not None:
                    advance(done / len(questions))
        nothing = (np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        counts, items, similarities = map(np.concatenate, zip(nothing, *parts, strict=True))
        return Neighbours(offsets_of(counts)[:-1], counts, items, similarities)

    def _answers(self, questions: Questions, k: int, limit: int) -> Generator[Lists | None, None, None]:
        """For each run of questions in turn. Dask drops the tasks whose futures are let go."""
        if not len(questions):
            return
        flying: deque[Future[Any]] = deque()
        try:
            with explained(self._client):
                workers = self._client.nthreads()
                names, room = sorted(workers), _TASKS_PER_THREAD * max(sum(workers.values()), 1)
                shards = self._built(names)
                if not workers:
                    runtime.current().report("waiting for workers")
                for turn, part in enumerate(_runs(len(questions), room)):
                    homes = [_home(names, number, len(shards), turn) for number in range(len(shards))]
                    flying.append(self._ask(shards, homes, pack_questions(questions.take(part)), k, limit))
                    if len(flying) > room:
                        yield flying.popleft().result()
                while flying:
                    yield flying.popleft().result()
        finally:
            flying.clear()

    def _ask(
        self, shards: list[Future[Any]], homes: list[list[str]], questions: Questions, k: int, limit: int
    ) -> Future[Any]:
        if len(shards) == 1:
            return self._submit(homes[0], search_shard, shards[0], questions, k, limit, False)
        held = self._submit([], hold, questions)
        parts = [
            self._submit(home, search_shard, shard, held, k, limit, True)
            for shard, home in zip(shards, homes, strict=True)
        ]
        return self._submit([], merge_lists, k, *parts)

    def _built(self, workers: list[str]) -> list[Future[Any]]:
        """A shard's items go inside its task. Scattered data would be lost with the worker that held it."""
        # A restart of the cluster, or a failure, ends a future for good.
        if self._shards and not any(shard.status in ("cancelled", "error") for shard in self._shards):
            return self._shards
        run, items = runtime.current(), self._items
        run.report("indexing")
        parts = even_parts(items, _shard_count(index_size(items), self._most_bytes, len(workers)))
        self._shards = [
            self._submit(_home(workers, number, len(parts)), build_shard, pack_items(items, part), run.tuning)
            for number, part in enumerate(parts)
        ]
        return self._shards

    def _submit(self, home: list[str], task: Callable[..., object], *arguments: object) -> Future[Any]:
        wish = {"workers": home, "allow_other_workers": True} if home else {}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(task, *arguments, pure=False, **wish)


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
