"""Sends whole objects to the workers: an index that cannot be divided, or what a measure's tasks share."""

import io
import pickle
import warnings
from collections.abc import Callable, Hashable
from functools import cached_property, partial
from typing import Any

import cloudpickle
import numpy as np
from distributed import Client, Future

from whirl.columns.arrays import Floats
from whirl.columns.memo import Memo
from whirl.similarity.protocols import Built, Hits, Request, SearchIndex, Shard


class NotPortable(Exception):
    """A user's measure holds what cannot be pickled, or needs a module that a worker lacks."""


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        """What other queries derived from a column stays behind, with its locks and its disk."""
        return (Memo, ()) if isinstance(value, Memo) else super().reducer_override(value)


def packed(value: object) -> bytes:
    """Protocol 5 keeps arrays writable or not as they are, so a worker needs no other kernels."""
    _Pickler(written := io.BytesIO(), protocol=5).dump(value)
    return written.getvalue()


def submitted(client: Client, task: Callable[..., object], *arguments: object, **options: Any) -> Future[Any]:
    """Data goes inside its task, since scattered data would be lost with the worker that held it."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(task, *arguments, pure=False, **options)


class Parcel:
    """A packed function or index. Only a task opens it, since Dask retries a failed transfer for ever."""

    # A shard's priors are known to the client.
    least_prior, greatest_prior = 0.0, 1.0

    def __init__(self, content: bytes) -> None:
        self._content = content

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self._content,)

    def __sizeof__(self) -> int:
        return len(self._content)

    def call(self, task: object) -> Any:
        return self._opened(task)

    def search(self, request: Request) -> Hits:
        index: SearchIndex = self._opened
        return index.search(request)

    @cached_property
    def _opened(self) -> Any:
        try:
            return pickle.loads(self._content)
        except (ImportError, AttributeError) as error:
            raise NotPortable from error


class Copied:
    """Any index as a `Divisible` of one shard. It knows both sides, so a request needs only row numbers."""

    def __init__(self, index: SearchIndex) -> None:
        self._index = index

    @cached_property
    def _content(self) -> bytes:
        try:
            return packed(self._index)
        except (pickle.PicklingError, TypeError, ValueError, RuntimeError) as error:
            raise NotPortable from error

    def size(self) -> int:
        return len(self._content)

    def findable_priors(self) -> Floats:
        """Only the extremes are known."""
        extremes = np.array([self._index.least_prior, self._index.greatest_prior])
        return extremes if self._index.greatest_prior else extremes[:0]

    def shards(self, count: int) -> list[Shard]:
        return [Shard(0, np.empty(0), self.size(), partial(Parcel, self._content))]

    def pack(self, request: Request) -> Request:
        return request

    def keep(self, owner: Hashable, build: Callable[[], Built]) -> Built:
        return build()
