"""A column of texts, with whatever has been worked out from it."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import pyarrow as pa

from whirl.database import Database
from whirl.support import runtime

_Derived = TypeVar("_Derived")


class Corpus:
    """The models of an evaluation share one as their background, so it is weighed and indexed once."""

    def __init__(self, texts: pa.Array) -> None:
        self.texts = texts
        self._derived: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.texts)

    def derived(self, make: Callable[["Corpus"], _Derived]) -> _Derived:
        """`make(self)`, computed once."""
        if make not in self._derived:
            self._derived[make] = make(self)
        found: _Derived = self._derived[make]
        return found

    @cached_property
    def database(self) -> Database:
        """It holds the texts as `Background(text)`."""
        return extended(Database(), "Background", text=self.texts)


def extended(database: Database, relation: str, **columns: pa.Array) -> Database:
    """A database with one more relation. It shares the indexes of the first, which stays as it was."""
    running = runtime.current()
    copy = Database(threads=running.threads, progress=running.progress)
    copy._catalog = database._catalog
    copy.load(relation, pa.Table.from_arrays(list(columns.values()), list(columns)))
    return copy
