"""What an index is built from, what it is asked, and what it answers. Nothing of a clause is in them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from whirl.columns.arrays import Floats, Ints
from whirl.columns.memo import Memo, Value
from whirl.similarity.transforms import Weight

if TYPE_CHECKING:
    from whirl.similarity.protocols import Side, Space

Advance = Callable[[float], None] | None


class BatchTooLarge(Exception):
    """The probes have more hits than the caller allowed; it should send fewer at a time."""


@dataclass(frozen=True, eq=False)
class Second:
    """A similarity that is multiplied in during a search. Item i is the row `rows[i]` of its `side`."""

    space: Space
    side: Side
    rows: Ints
    weight: Weight | None
    threshold: float


@dataclass(frozen=True, eq=False)
class Items:
    """Item i is the row `rows[i]` of one `side`, and is worth its similarity times `priors[i]`.

    One with a prior of 0 or a key of -1 is never found; without `keys`, all have the key 0. No request
    needs a similarity under `threshold`. `memo` is given where the rows and priors are a whole relation's,
    and keeps what is built of them for later queries. With `together`, an item's similarity is the product
    of all those, the first of which is the space's own.
    """

    side: Side
    rows: Ints
    priors: Floats
    keys: Ints | None = None
    marks: Ints | None = None
    threshold: float = 0.0
    strategy: str = ""
    second: Second | None = None
    memo: Memo | None = None
    together: tuple[Second, ...] = ()

    def kept(self, name: Hashable, build: Callable[[], Value]) -> Value:
        """What `build` makes of them. Keys and marks are one query's, so with those it is made anew."""
        if self.memo is None or self.keys is not None or self.marks is not None:
            return build()
        return self.memo.get(name, build)

    def kept_for_keys(self, name: Hashable, build: Callable[[], Value]) -> Value:
        """`kept`, for what reads no marks. It stays until a query comes with other keys."""
        if self.memo is None or self.keys is None:
            return build() if self.memo is None else self.memo.get(name, build)
        slot: list[tuple[Ints, Value]] = self.memo.get(("latest", name), list)
        kept = [built for keys, built in slot[:] if np.array_equal(keys, self.keys)]
        if not kept:
            slot.clear()
            kept = [build()]
            slot[:] = [(self.keys, kept[0])]
        return kept[0]


@dataclass(frozen=True, eq=False)
class Request:
    """Probe p is the row `rows[p]` of the other side, and `second_rows[p]` for the second similarity.
    For `Items.together`, that has a row for each of them.

    It wants its `k` best items that have its key, pass `threshold`, are worth its floor, and have marks
    outside `lows[p]..highs[p]`. Over `limit` hits for several probes may raise BatchTooLarge. `advance`
    hears of the share that is done, and `work` adds up the postings read and the pairs scored.
    """

    rows: Ints
    keys: Ints
    floors: Floats
    lows: Ints
    highs: Ints
    threshold: float
    k: int
    limit: int
    second_rows: Ints | None = None
    advance: Advance = None
    work: Ints = field(default_factory=lambda: np.zeros(2, np.int64))
    packed: Any = None  # what `Divisible.pack` adds

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, places: Ints | slice) -> Request:
        return replace(
            self,
            rows=self.rows[places],
            keys=self.keys[places],
            floors=self.floors[places],
            lows=self.lows[places],
            highs=self.highs[places],
            second_rows=None if self.second_rows is None else self.second_rows[places],
        )


class Hits(NamedTuple):
    """Probe p's items are the `counts[p]` from `starts[p]` on: best first, and equal worths by item.

    With a second similarity, `similarities` holds the product of the two.
    """

    starts: Ints
    counts: Ints
    items: Ints
    similarities: Floats
