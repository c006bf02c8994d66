"""Remembers what was derived from an immutable column or relation."""

import functools
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar
from weakref import WeakValueDictionary

Value = TypeVar("Value")

_CAPACITY = 16
_ABSENT: Any = object()

if TYPE_CHECKING:
    from functools import cached_property as lazy
else:

    class lazy(functools.cached_property):
        """Python 3.11 locks a `cached_property` for all instances at once, so one slow one stalls the rest.

        Here threads may compute a value side by side, and all then get the one that was finished first.
        """

        def __get__(self, instance, owner=None):
            return self if instance is None else vars(instance).setdefault(self.attrname, self.func(instance))


__all__ = ["COLUMNS", "Disk", "Maker", "Memo", "Value", "lazy"]


class Maker(NamedTuple):
    """What derives a stored value. A value that another `version` of it stored is never read."""

    name: str
    version: str


# Of codes, sizes and distinct rows. Raise it with any change to those, or to how a cell reads as text.
COLUMNS = Maker("columns", "2")


class Disk(Protocol):
    """Keeps what was derived from one relation for later processes."""

    def get(
        self, maker: Maker, key: object, compute: Callable[[], Value], given: Sequence[object]
    ) -> Value: ...


class Memo:
    """The most recently used values. Only threads that want the same one wait for each other."""

    def __init__(self, disk: Disk | None = None, place: tuple[Hashable, ...] = ()) -> None:
        self._values: dict[Hashable, Any] = {}
        # `_lock` guards the two dicts, and is never held while a value is computed.
        self._lock = threading.Lock()
        self._turns: WeakValueDictionary[Hashable, threading.RLock] = WeakValueDictionary()
        self._disk, self._place = disk, place
        # What stays of use when rows are appended. The dict is replaced, never changed, so it needs no lock.
        self.kept_on_append: dict[Hashable, Any] = {}

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        value: Value
        with self._lock:
            if key in self._values:
                value = self._values[key] = self._values.pop(key)
                return value
            turn = self._turns.setdefault(key, threading.RLock())
        with turn:
            with self._lock:
                value = self._values.get(key, _ABSENT)
            if value is _ABSENT:
                value = compute()
            with self._lock:
                self._values[key] = value
                if len(self._values) > _CAPACITY:
                    del self._values[next(iter(self._values))]
            return value

    def keep_on_append(self, key: Hashable, value: object) -> None:
        with self._lock:
            self.kept_on_append = dict([*self.kept_on_append.items(), (key, value)][-_CAPACITY:])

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
