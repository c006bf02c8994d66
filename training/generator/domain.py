"""What every kind of table must supply."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from functools import cached_property
from random import Random
from typing import Any, ClassVar, NamedTuple

from training.generator.language import Lexicon
from training.generator.noise import Pen
from training.generator.words import CULTURES, Zipf, given_names, surnames

# The true facts about one thing. Under "keep" are the columns that must not be damaged in its rows.
Thing = dict[str, Any]
Row = dict[str, str]
# A thing that resembles another, and the columns that tell them apart; None if none would.
Lookalike = tuple[Thing, set[str]] | None

# About so much worth in all makes a reader sure.
ENOUGH = 4
# A table of at most so many rows has no statistics, so its truth must be plain from the rows alone.
TINY = 12


class Column(NamedTuple):
    headers: str  # usual names, separated by "|"
    worth: float  # how far it identifies a thing
    text: bool = False  # takes typos and changes of case
    needed: bool = False  # never blank


class Domain(ABC):
    """One table's world: its columns, and the things in it."""

    name: ClassVar[str]
    family: ClassVar[str]
    known: ClassVar[dict[str, Column]]
    naming: ClassVar[tuple[str, ...]] = ("name",)
    largest_group: ClassVar[int] = 60
    # How often the rows are mentions of the thing on some occasion, and how often things come in batches.
    occasions: ClassVar[float] = 0
    batches: ClassVar[float] = 0.08
    # How often any cell of a table may be mistyped, and how often its things go by several names.
    mistyping: ClassVar[float] = 0.1
    rewording: ClassVar[float] = 0.3
    # Scales how often a thing resembles an earlier one.
    likeness: ClassVar[float] = 1

    def __init__(self, rng: Random, locale: str, size: int):
        self.rng, self.locale, self.size, self.tiny = rng, locale, size, size <= TINY
        self.culture = rng.choice(CULTURES) if rng.random() < 0.2 else locale
        self.columns = self.prepare()
        self.present = set(self.columns)
        self.is_mistyped = not self.tiny and len(self.columns) > 1 and rng.random() < self.mistyping

    @abstractmethod
    def prepare(self) -> list[str]:
        """Build the vocabularies, and choose the columns."""

    @abstractmethod
    def new(self) -> Thing: ...

    @abstractmethod
    def lookalike(self, thing: Thing) -> Lookalike:
        """Another thing that is easily taken for this one."""

    def sibling(self, thing: Thing) -> Lookalike:
        """Another thing from the same context: the same household, book or album."""
        return self.lookalike(thing)

    @abstractmethod
    def keys(self, thing: Thing) -> Iterable[Hashable]:
        """Two things that share any key could be taken for one, so the second is left out."""

    @abstractmethod
    def write(self, thing: Thing, pen: Pen) -> Row: ...

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.rng, self.size)

    @cached_property
    def surnames(self) -> Zipf[str]:
        return surnames(self.rng, self.culture, self.size // self.rng.choice((1, 4, 20)))

    @cached_property
    def given(self) -> dict[str, Zipf[str]]:
        return given_names(self.rng, self.culture, self.size)

    def person(self) -> tuple[str, str]:
        return self.given[self.rng.choice("MF")](self.rng), self.surnames(self.rng)

    def has(self, *columns: str) -> bool:
        return not self.present.isdisjoint(columns)

    def some(self, **chances: float) -> list[str]:
        """Optional columns. Scaling the chances together gives both narrow and wide tables."""
        scale = self.rng.choice((0.4, 0.8, 1, 1.4, 2))
        return [column for column, chance in chances.items() if self.rng.random() < chance * scale]

    def worth(self, *columns: str) -> float:
        return sum(self.known[column].worth for column in columns if column in self.present)


def taken(thing: Thing, *facts: str) -> Thing:
    return {fact: thing[fact] for fact in facts}
