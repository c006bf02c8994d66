"""Remembers what was derived from an immutable column or relation."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

Value = TypeVar("Value")

_CAPACITY = 16


class Maker(NamedTuple):
    """What derives a stored value. A value that another `version` of it stored is never read."""

    name: str
    version: str


# Of codes, sizes and distinct rows. Raise it with any change to those, or to how a cell reads as text.
COLUMNS = Maker("columns", "1")


class Disk(Protocol):
    """Keeps what was derived from one relation for later processes."""

    def get(
        self, maker: Maker, key: object, compute: Callable[[], Value], given: Sequence[object]
    ) -> Value: ...


class Memo:
    """The most recently used values. Threads that want the same one wait for each other."""

    def __init__(self, disk: Disk | None = None, place: tuple[Hashable, ...] = ()) -> None:
        self._values: dict[Hashable, Any] = {}
        self._lock = threading.RLock()
        self._disk, self._place = disk, place

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            value: Value = self._values.pop(key) if key in self._values else compute()
            self._values[key] = value
            if len(self._values) > _CAPACITY:
                del self._values[next(iter(self._values))]
            return value

    def stored(self, maker: Maker, key: object, compute: Callable[[], Value], *given: object) -> Value:
        """The value that any process has computed before, if there is a disk. It is not remembered here.

        The key must mean the same in every process, and with the relation's rows decide the value. Both are
        made of numbers, texts, arrays, tuples and dataclasses. Parts that are `given` stay shared.
        """
        return compute() if self._disk is None else self._disk.get(maker, (*self._place, key), compute, given)

    def within(self, key: Hashable) -> "Memo":
        """A new memo, with a place of its own on the same disk."""
        return Memo(self._disk, (*self._place, key))

    def name_of(self, key: Hashable) -> Hashable | None:
        """What other keys on this disk can call a stored value; None without a disk."""
        return None if self._disk is None else (*self._place, key)
