"""What the planner asks about the data. The executor answers, from the columns themselves."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Affinity:
    """How two compared columns relate, for a random pair of their rows."""

    overlap: float  # the terms they share
    closeness: float  # their cosine, roughly


class Statistics(Protocol):
    def agreement(self, equalities: tuple[int, ...]) -> float:
        """The share of pairs of rows that pass these equalities, which are between the same two atoms."""

    def affinity(self, similarity: int) -> Affinity: ...

    def terms_per_text(self, similarity: int) -> float: ...

    def longest_shared(self, similarity: int) -> int:
        """The most terms that two compared texts can have in common."""
