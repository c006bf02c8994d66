"""The tasks that workers run. Each depends on its arguments alone, so Dask may run it again anywhere."""

import time
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from whirl.columns.arrays import Floats, Ints, ranges, rank_in_run, sort_order
from whirl.errors import WhirlError
from whirl.kernels.search.scores import round_scores
from whirl.similarity.protocols import BatchTooLarge, Request, SearchIndex, Shard
from whirl.support.runtime import Runtime, Tuning

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class BuiltShard:
    """An index of the items from `first` on."""

    index: SearchIndex
    priors: Floats
    first: int
    size: int

    def __sizeof__(self) -> int:
        """Dask weighs this against the time of a task before it moves one."""
        return self.size


@dataclass(frozen=True, eq=False)
class ShardHits:
    """Each probe's `counts` items, best first, one list after another. `worths` is what ranks them."""

    counts: Ints
    items: Ints
    similarities: Floats
    worths: Floats | None
    work: Ints

    def __sizeof__(self) -> int:
        return self.counts.nbytes + 3 * self.items.nbytes


def build_shard(shard: Shard, tuning: Tuning) -> BuiltShard:
    with Runtime(tuning=tuning).active():
        return BuiltShard(shard.build(), shard.priors, shard.first, shard.size)


def hold(value: Value) -> Value:
    """Makes a task of a value, so that it is sent once for all the tasks that read it."""
    return value


def search_shard(shard: BuiltShard, request: Request, is_part: bool, seconds: float) -> ShardHits | None:
    """None if there are too many hits. Only a part of the answer needs worths, to be merged by.

    Dask cannot stop a running task, so it stops itself after `seconds`, when the client no longer waits.
    """
    work, run = np.zeros(2, np.int64), Runtime(deadline=time.monotonic() + seconds)
    try:
        with run.active():
            found = shard.index.search(replace(request, work=work))
    except BatchTooLarge:
        return None
    except WhirlError:
        if run.seconds_left:
            raise
        return None
    places = ranges(found.starts, found.counts)
    items, similarities, worths = found.items[places], found.similarities[places], None
    if is_part:
        # To the last bit, what `offer` ranks by.
        priors = shard.priors[items]
        is_unscaled = (priors == 1) & (request.second_rows is None)
        worths = np.where(is_unscaled, similarities, round_scores(similarities * priors))
    return ShardHits(found.counts, items + shard.first, similarities, worths, work)


def merge_hits(k: int, *given: ShardHits | None) -> ShardHits | None:
    """The k best of each probe's lists. Shards come in item order, so a stable sort settles the ties."""
    parts = [part for part in given if part is not None]
    if len(parts) < len(given):
        return None
    probes = np.arange(len(parts[0].counts))
    owners = np.concatenate([probes.repeat(part.counts) for part in parts])
    worths = np.concatenate([np.asarray(part.worths) for part in parts])
    order = sort_order([owners, -worths.view(np.int64)])
    order = order[rank_in_run(owners[order]) < k]
    return ShardHits(
        np.bincount(owners[order], minlength=len(probes)),
        np.concatenate([part.items for part in parts])[order],
        np.concatenate([part.similarities for part in parts])[order],
        None,
        np.sum([part.work for part in parts], axis=0),
    )
