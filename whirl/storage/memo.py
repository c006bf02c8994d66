"""Remembers what was derived from an immutable column or relation."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Value = TypeVar("Value")

_CAPACITY = 16


class Memo:
    """The most recently used values. Threads that want the same one wait for each other."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            value: Value = self._values.pop(key) if key in self._values else compute()
            self._values[key] = value
            if len(self._values) > _CAPACITY:
                del self._values[next(iter(self._values))]
            return value
