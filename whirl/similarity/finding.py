"""What a measure may offer for lookups: an index that takes plain texts, and is kept ready between calls."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from whirl.similarity.requests import Items


class Wish(NamedTuple):
    """The `k` best items that pass `threshold` and are worth `floor`."""

    k: int
    threshold: float
    floor: float


class Found(NamedTuple):
    """Rows of the column and their worths: best first, and equal worths by row."""

    rows: list[int]
    worths: list[float]


class Finder(Protocol):
    """Threads may share one. It may decline a text, with None: an ordinary search then answers."""

    def find(self, text: str, wish: Wish) -> Found | None: ...

    def find_all(self, texts: Sequence[str], wish: Wish) -> Sequence[Found | None]: ...

    def grown(self, texts: Sequence[str | None]) -> "Finder | None":
        """For the column with these rows appended, each with a prior of 1; or None, to index it anew.

        Appended rows may repeat others, so it may find more than `k`, of which the caller drops those.
        """


@runtime_checkable
class Findable(Protocol):
    """A space with a constant on one side."""

    def finder(self, items: Items) -> Finder: ...
