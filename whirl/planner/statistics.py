"""What the planner asks about the data. The executor answers, from the columns themselves."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Affinity:
    """How two compared columns relate, for a random pair of their rows."""

    overlap: float  # the terms they share
    closeness: float  # their cosine, roughly


@dataclass(frozen=True, slots=True)
class Shape:
    """What two compared columns' texts are like."""

    terms_per_text: float
    longest_shared: int  # the most terms that two of them can have in common
    ties: int  # the most that differ, but weigh the same


class Statistics(Protocol):
    def agreement(self, equalities: tuple[int, ...]) -> float:
        """The share of pairs of rows that pass these equalities, which are between the same two atoms."""

    def affinity(self, similarity: int) -> Affinity: ...

    def shape(self, similarity: int) -> Shape: ...
