"""All that the planner, the executor and the back ends know of a similarity."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol, Self, TypeVar, runtime_checkable

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.columns.column import Column
from whirl.errors import WhirlError
from whirl.similarity.requests import Hits, Items, Request

Built = TypeVar("Built")

# The operands of `~`, as they were written.
Side = Literal[0, 1]
LEFT: Side = 0
RIGHT: Side = 1

OperandKind = Literal["number", "date"]


def opposite(side: Side) -> Side:
    return RIGHT if side == LEFT else LEFT


class Options(Protocol):
    """What stands between the brackets of `~[...]`. Each getter refuses a value of the wrong kind."""

    def __contains__(self, name: str) -> bool: ...

    def value(self, name: str) -> str | int | float | None:
        """A bare word is its own text. None if the option is absent, or has no value."""

    def text(self, name: str) -> str: ...

    def count(self, name: str, most: int | None = None) -> int: ...

    def require_bare(self, name: str) -> None:
        """Refuse a value."""

    def pass_column(self, name: str) -> None:
        """The option, if given, names a variable. `Measure.space` gets its column under that keyword."""

    def pass_relation(self, name: str) -> None:
        """Likewise, for the name of a relation."""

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
    """Why a pair has its score: `terms` that add up to it, or a `summary` in words, with any `details`."""

    summary: str = ""
    terms: Sequence[tuple[str, float]] = ()
    details: Sequence[str] = ()


class Space(Protocol):
    """A measure fitted to two columns. Rows are those columns' row numbers, from 0."""

    def score(self, left: Ints, right: Ints) -> Floats:
        """The one definition of each pair's score: from 0 to 1, rounded, and 0 if a value is missing."""

    def present(self, side: Side, rows: Ints) -> Mask: ...

    def identities(self, side: Side, rows: Ints) -> Ints:
        """Equal only for rows that score alike against every other."""

    def estimate(self) -> Cost: ...

    def strategy(self, threshold: float) -> str:
        """How it would be searched, in words for a printed plan. It comes back in `Items`."""

    def carries(self, second: "Space") -> bool:
        """Whether its index can multiply in that similarity, between the same rows, as it searches."""

    def index(self, items: Items) -> "Index": ...

    def explain(self, left: int, right: int) -> Evidence: ...

    def describe(self) -> str:
        """The measure, and what it was fitted to, for a printed plan."""


class Index(Protocol):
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
    build: Callable[[], Index]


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


class Backend(Protocol):
    """The type of `Runtime.backend`. Without one, indexes are searched on this process's threads."""

    def __call__(self, index: Index, is_join: bool) -> Index:
        """An index that gives the same hits."""
