"""What every kind of table must supply."""

from collections.abc import Hashable, Iterable
from random import Random
from typing import NamedTuple

from .noise import Pen


class Column(NamedTuple):
    headers: str  # usual names, separated by "|"
    worth: float  # how far it identifies a thing; about ENOUGH in all makes a reader sure
    text: bool = False  # takes typos and changes of case
    needed: bool = False  # never blank


ENOUGH = 4


class Domain:
    """One table's world: its columns, and the things in it. A thing is a dict of true facts."""

    name: str
    known: dict[str, Column]
    largest_group = 20

    def __init__(self, rng: Random, locale: str, size: int):
        self.rng, self.locale, self.size = rng, locale, size
        self.columns = self.prepare()

    def prepare(self) -> list[str]:
        """Build the vocabularies, and choose the columns."""
        raise NotImplementedError

    def new(self) -> dict:
        raise NotImplementedError

    def lookalike(self, thing: dict) -> tuple[dict, set[str]] | None:
        """Another thing that resembles this one, and the columns that tell them apart; None if none would."""
        raise NotImplementedError

    def keys(self, thing: dict) -> Iterable[Hashable]:
        """Two things that share any key could be taken for one, so the second is left out."""
        raise NotImplementedError

    def write(self, thing: dict, pen: Pen) -> dict[str, str]:
        raise NotImplementedError

    def has(self, *columns: str) -> bool:
        return any(column in self.columns for column in columns)

    def some(self, **chances: float) -> list[str]:
        """Optional columns. Scaling the chances together gives both narrow and wide tables."""
        scale = self.rng.choice((0.4, 0.8, 1, 1.4))
        return [column for column, chance in chances.items() if self.rng.random() < chance * scale]

    def worth(self, *columns: str) -> float:
        return sum(self.known[column].worth for column in columns if column in self.columns)
