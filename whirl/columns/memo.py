"""Remembers what was derived from an immutable column or relation."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol, TypeVar

Value = TypeVar("Value")

_CAPACITY = 16


class Shelf(Protocol):
    """Keeps what was derived from one relation for later processes."""

    def get(self, key: object, compute: Callable[[], Value], given: Sequence[object]) -> Value: ...


class Memo:
    """The most recently used values. Threads that want the same one wait for each other."""

    def __init__(self, shelf: Shelf | None = None, place: tuple[Hashable, ...] = ()) -> None:
        self._values: dict[Hashable, Any] = {}
        self._lock = threading.RLock()
        self._shelf, self._place = shelf, place

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            value: Value = self._values.pop(key) if key in self._values else compute()
            self._values[key] = value
            if len(self._values) > _CAPACITY:
                del self._values[next(iter(self._values))]
            return value

    def shelved(self, key: object, compute: Callable[[], Value], *given: object) -> Value:
        """The value that any process has computed before, if there is a shelf. It is not remembered here.

        The key must mean the same in every process, and with the relation's rows decide the value. Both are
        made of numbers, texts, arrays, tuples and dataclasses. Parts that are `given` stay shared.
        """
        return compute() if self._shelf is None else self._shelf.get((*self._place, key), compute, given)

    def within(self, key: Hashable) -> "Memo":
        """A new memo, with a place of its own on the same shelf."""
        return Memo(self._shelf, (*self._place, key))

    def name_of(self, key: Hashable) -> Hashable | None:
        """What other keys on this shelf can call a shelved value; None without a shelf."""
        return None if self._shelf is None else (*self._place, key)
