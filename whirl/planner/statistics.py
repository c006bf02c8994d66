"""What the planner asks about the data. The executor answers, from the columns themselves."""

from typing import Protocol

from whirl.similarity.protocols import Space


class Statistics(Protocol):
    def agreement(self, equalities: tuple[int, ...]) -> float:
        """The share of pairs of rows that pass these equalities, which are between the same two atoms."""

    def is_unique(self, equalities: tuple[int, ...], atom: int) -> bool:
        """Whether no two of the atom's rows agree on their sides of these equalities."""

    def passing(self, conditions: tuple[int, ...]) -> float:
        """About the share of random derivations that pass these filters."""

    def sign_towards(self, condition: int, atoms: frozenset[int]) -> str:
        """A comparison's sign, with these atoms on its right."""

    def space(self, similarity: int) -> Space: ...
