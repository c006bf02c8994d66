"""The processes that share one job, and the collective operations by which they pool what they know.

Each holds part of the records and runs the same code, so all make the same calls in the same order. For a
process that is alone, every operation gives back what it was given.
"""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask, group, offsets_of, sort_order
from whirl.linkage.kinds.values import hashes_of
from whirl.similarity.protocols import Exchange
from whirl.support import runtime
from whirl.support.runtime import Outcome, Task

Value = TypeVar("Value")
Array: TypeAlias = NDArray[Any] | pa.Array

_GRAIN = 2.0**-24


@dataclass(eq=False)
class Peers:
    """This one has a `rank` among so many. One that is alone needs no way to `send`."""

    rank: int = 0
    count: int = 1
    send: Exchange | None = None
    branch: tuple[int, ...] = ()
    turn: int = 0

    def exchange(self, parts: Sequence[Value]) -> list[Value]:
        """Gives each peer its part, and returns theirs for this one."""
        if self.send is None:
            return list(parts)
        self.turn += 1
        return self.send((*self.branch, self.turn), parts)

    def map(self, work: Callable[[Task, "Peers"], Outcome], tasks: Sequence[Task]) -> Iterator[Outcome]:
        """`Runtime.map`, for work that has exchanges of its own."""
        self.turn += self.send is not None
        branches = [replace(self, branch=(*self.branch, self.turn, at), turn=0) for at in range(len(tasks))]
        return runtime.current().map(lambda at: work(tasks[at], branches[at]), range(len(tasks)))

    def gather(self, value: Value) -> list[Value]:
        return self.exchange([value] * self.count)

    def sum(self, value: Value) -> Value:
        """Of a number or an array. Fractions must be `summable`."""
        return functools.reduce(operator.add, self.gather(value))

    def before(self, count: int) -> int:
        """The sum over the earlier peers."""
        return sum(self.gather(count)[: self.rank])

    def joined(self, values: Array) -> Any:
        return _joined(self.gather(values))

    def head(self, values: Array, count: int) -> Any:
        """The first of all the peers' values."""
        return self.joined(values[: max(count - self.before(len(values)), 0)])

    def spaced(self, values: Array, count: int) -> Any:
        """At most so many of all the peers' values, evenly spaced."""
        sizes = self.gather(len(values))
        step = sum(sizes) // count + 1
        return self.joined(values[-sum(sizes[: self.rank]) % step :: step])

    def shuffle(self, homes: Ints, columns: Sequence[Array]) -> list[Any]:
        """Sends each row of some arrays to the peer that is its home. They come in the peers' order."""
        if self.send is None:
            return list(columns)
        parts = self.exchange([[taken(each, rows) for each in columns] for rows in self._by_home(homes)])
        return [_joined(each) for each in zip(*parts, strict=True)]

    def totals(self, keys: Ints | pa.Array, values: NDArray[Any], reduce: np.ufunc = np.add) -> NDArray[Any]:
        """For each key, a number or a text: its value, reduced over all the peers that have it."""
        if self.send is None:
            return values
        numbers = keys if isinstance(keys, np.ndarray) else hashes_of(keys).view(np.int64)
        by_home = self._by_home(self.homes_of(numbers))
        asked, given = zip(*self.exchange([(numbers[rows], values[rows]) for rows in by_home]), strict=True)
        pooled = np.concatenate(given)
        same = group([np.concatenate(asked)], len(pooled))
        reduced, later = pooled[same.firsts], np.delete(np.arange(len(pooled)), same.firsts)
        reduce.at(reduced, same.labels[later], pooled[later])
        answers = np.split(reduced[same.labels], np.cumsum([len(each) for each in asked])[:-1])
        found = np.empty_like(values)
        found[np.concatenate(by_home)] = np.concatenate(self.exchange(answers))
        return found

    def is_first(self, texts: pa.Array) -> Mask:
        """Whether no earlier peer has each text."""
        return np.asarray(
            self.totals(texts, np.full(len(texts), self.rank, np.int32), np.minimum) == self.rank
        )

    def homes_of(self, keys: Ints) -> Ints:
        """A peer for each key, evenly."""
        return (scrambled(keys) >> np.uint64(32)).view(np.int64) % self.count

    def owners_of(self, numbers: Ints, held: int) -> Ints:
        """Where each peer in turn holds so many things, the peers that hold those with these numbers."""
        return offsets_of(np.array(self.gather(held)))[1:].searchsorted(numbers, "right")

    def _by_home(self, homes: Ints) -> list[Ints]:
        return np.split(sort_order([homes]), np.bincount(homes, minlength=self.count).cumsum()[:-1])


ALONE = Peers()


def summable(fractions: Floats) -> Floats:
    """Rounded, so that their sums are the same in any order."""
    return np.rint(fractions / _GRAIN) * _GRAIN


def scrambled(keys: Ints) -> NDArray[np.uint64]:
    """One for one, by the last steps of SplitMix64. Only -1 gives 0."""
    words = keys.astype(np.uint64) + np.uint64(1)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words ^= words >> np.uint64(shift)
        words *= np.uint64(factor)
    return words


def taken(values: Array, rows: Ints) -> Any:
    return values[rows] if isinstance(values, np.ndarray) else values.take(arrow.from_numpy(rows))


def _joined(parts: Sequence[Array]) -> Array:
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pa.concat_arrays(parts)
