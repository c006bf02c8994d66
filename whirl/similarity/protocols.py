"""All that the planner, the executor and the back ends know of a similarity. Nothing of a clause is in it."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import (
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Protocol,
    Self,
    TypeVar,
    runtime_checkable,
)

import numpy as np

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.columns.column import Column
from whirl.columns.memo import Memo, Value
from whirl.errors import WhirlError
from whirl.kernels.search.scores import round_scores

Advance = Callable[[float], None] | None
Built = TypeVar("Built")

# The operands of `~`, as they were written.
Side = Literal[0, 1]
LEFT: Side = 0
RIGHT: Side = 1

OperandKind = Literal["number", "date"]


class BatchTooLarge(Exception):
    """The probes have more hits than the caller allowed; it should send fewer at a time."""


@dataclass(frozen=True, slots=True)
class Weight:
    """`weight=`: a similarity decides only this `share` of the score, and so cannot rule a row out.

    It is monotone and has an inverse, so that a floor can pass through it to an index.
    """

    share: float

    @property
    def unrelated(self) -> float:
        """The score where the similarity is 0."""
        return 1 - self.share

    @property
    def missing(self) -> float:
        return 1 - self.share / 2

    def apply(self, similarities: Floats, present: Mask) -> Floats:
        return round_scores(np.where(present, self.unrelated + self.share * similarities, self.missing))

    def invert(self, floors: Floats) -> Floats:
        """The least similarity at which two present values reach each floor."""
        return np.maximum(floors - self.unrelated, 0) / max(self.share, 1e-9)

    def formula(self, similarity: str | None) -> str:
        """In words, given a name for the similarity, or None if a value is missing."""
        if similarity is None:
            return f"1 − {self.share:g} / 2, as a text is missing"
        return f"1 − {self.share:g} + {self.share:g} × {similarity}"


@dataclass(frozen=True, eq=False)
class Second:
    """A similarity that is multiplied in during a search. Item i is the row `rows[i]` of its `side`."""

    space: "Space"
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

    def latest(
        self, name: Hashable, given: Any, are_same: Callable[[Any, Any], bool], build: Callable[[], Value]
    ) -> Value:
        """What was last built under this name, if of the same `given`. A memo's key cannot hold arrays."""
        if self.memo is None:
            return build()
        slot: list[tuple[Any, Value]] = self.memo.get(("latest", name), list)
        kept = [built for held, built in slot[:] if are_same(held, given)]
        if not kept:
            slot.clear()
            kept = [build()]
            slot[:] = [(given, kept[0])]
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

    def take(self, places: Ints | slice) -> "Request":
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


def opposite(side: Side) -> Side:
    return RIGHT if side == LEFT else LEFT


class Options(Protocol):
    """What stands between the brackets of `~[...]`. Each getter refuses a value of the wrong kind.

    `widths` tells how many fields each side has: 1 unless it is a record, and 0 for a constant.
    """

    widths: tuple[int, int]

    def __contains__(self, name: str) -> bool: ...

    def value(self, name: str) -> str | int | float | None:
        """A bare word is its own text. None if the option is absent, or has no value."""

    def text(self, name: str) -> str: ...

    def count(self, name: str, most: int | None = None) -> int: ...

    def require_bare(self, name: str) -> None:
        """Refuse a value."""

    def pass_column(self, name: str) -> None:
        """The option, if given, names a variable. `Measure.space` gets its column under that keyword."""

    def pass_relation(self, name: str, columns: int = 1) -> None:
        """Likewise, for the name of a relation that has at least so many `columns`."""

    def error(self, name: str, message: str, hint: str | None = None, at_value: bool = True) -> WhirlError:
        """An error that points at the option."""


class Measure(Protocol):
    """A way to compare, with its options parsed. It is hashable, and prints as it would be written.

    `name` selects it in `~[...]`, where it also takes `options`. `version` keys what it stores on disk.
    """

    name: ClassVar[str]
    version: ClassVar[int]
    options: ClassVar[tuple[str, ...]]

    @classmethod
    def of(cls, options: Options) -> Self: ...

    def space(self, left: Column, right: Column, **passed: Any) -> "Space":
        """A constant comes as a column of one row, a `ConstantColumn`."""


@runtime_checkable
class Typed(Protocol):
    """A measure of numbers or dates. Before it sees a column, the engine refuses any cell that is none."""

    @property
    def operand_kind(self) -> OperandKind: ...


@dataclass(frozen=True, slots=True)
class Cost:
    """What the planner weighs, for a random pair of rows."""

    overlap: float  # the chance that it scores above 0; more than 1 if it is found in several ways
    closeness: float  # its score, roughly
    is_indexed: bool  # if not, a search scores every pair
    repeats: float = 1.0  # how many rows of its column have the value of one of the two


@dataclass(frozen=True, slots=True)
class Evidence:
    """Why a pair has its score: `terms` that add up to it, or a `summary` in words, with any `details`.

    An `obstacle` keeps the score at 0, however alike the two are.
    """

    summary: str = ""
    terms: Sequence[tuple[str, float]] = ()
    details: Sequence[str] = ()
    obstacle: Literal["never a candidate", "answered no"] | None = None


class Space(Protocol):
    """A measure fitted to two columns. Rows are those columns' row numbers, from 0."""

    def score(self, left: Ints, right: Ints) -> Floats:
        """The one definition of each pair's score: from 0 to 1, rounded, and 0 if a value is missing."""

    def present(self, side: Side, rows: Ints) -> Mask: ...

    def identities(self, side: Side, rows: Ints) -> Ints:
        """Equal only for rows that score alike against every other."""

    def estimate(self) -> Cost: ...

    def strategy(self, threshold: float, rows: float) -> str:
        """How about `rows` items would be searched, in words for a printed plan. It comes back in `Items`."""

    def carries(self, second: "Space") -> bool:
        """Whether its index can multiply in that similarity, between the same rows, as it searches."""

    def index(self, items: Items) -> "SearchIndex": ...

    def explain(self, left: int, right: int) -> Evidence: ...

    def describe(self) -> str:
        """The measure, and what it was fitted to, for a printed plan."""


class SearchIndex(Protocol):
    """Items, ready to be searched. The priors are bounds on those of the items that can be found.

    A back end may search a pickled copy, unless the index is `Divisible` or a `Precomputed`.
    """

    @property
    def least_prior(self) -> float: ...
    @property
    def greatest_prior(self) -> float: ...

    def search(self, request: Request) -> Hits:
        """Each probe's best items, so the last of a full list bounds all that were not returned."""


@dataclass(frozen=True, eq=False)
class Shard:
    """The items from `first` on, with their `priors`. It can be pickled, and `build` makes its index."""

    first: int
    priors: Floats
    size: int
    build: Callable[[], SearchIndex]


@runtime_checkable
class Divisible(Protocol):
    """An index that builds nothing until it is searched, and that can be built elsewhere, in parts."""

    def size(self) -> int:
        """About how many bytes it takes."""

    def findable_priors(self) -> Floats: ...

    def shards(self, count: int) -> list[Shard]:
        """At most so many, in item order. There is always one."""

    def pack(self, request: Request) -> Request:
        """The request with all that a shard needs of its probes."""

    def keep(self, owner: Hashable, build: Callable[[], Built]) -> Built:
        """What was last built for this owner, if that was for the same items; or else `build()`."""


@runtime_checkable
class Precomputed(Protocol):
    """An index that holds its hits already, so that sending it anywhere would cost more than its searches."""

    is_precomputed: ClassVar[Literal[True]]


# Given a name for the occasion and a part for each peer, it returns each peer's part for this one.
Exchange = Callable[[Hashable, Sequence[Any]], list[Any]]
# Given a peer's rank, their number, their exchange and its inputs, it returns an outcome for each input.
Collective = Callable[[int, int, Exchange, Iterable[Any]], Sequence[Any]]


class Backend(Protocol):
    """The type of `Runtime.backend`. Without one, indexes are searched on this process's threads."""

    def __call__(self, index: SearchIndex, is_join: bool) -> SearchIndex:
        """An index that gives the same hits."""

    def map_together(self, work: Collective, parts: Callable[[], Iterator[Any]], count: int) -> Iterator[Any]:
        """An outcome for each of so many parts, in order. It asks for them again if a peer is lost."""


class TopK(NamedTuple):
    """The `k` best items that pass `threshold` and are worth `floor`."""

    k: int
    threshold: float
    floor: float


class Found(NamedTuple):
    """Rows of the column and their worths: best first, and equal worths by row."""

    rows: list[int]
    worths: list[float]


class Finder(Protocol):
    """An index for lookups: it takes plain texts, and is kept ready between calls.

    Threads may share one. It may decline a text, with None: an ordinary search then answers.
    """

    def find(self, text: str, wanted: TopK) -> Found | None: ...

    def find_all(self, texts: Sequence[str], wanted: TopK) -> Sequence[Found | None]: ...

    def grown(self, texts: Sequence[str | None]) -> "Finder | None":
        """For the column with these rows appended, each with a prior of 1; or None, to index it anew.

        Appended rows may repeat others, so it may find more than `k`, of which the caller drops those.
        """


@runtime_checkable
class Findable(Protocol):
    """A space with a constant on one side."""

    def finder(self, items: Items) -> Finder: ...
