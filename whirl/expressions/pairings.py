"""Conditions between two atoms, in forms that a join can apply before any pair is formed."""

from dataclasses import dataclass

from whirl.columns.arrays import Ints
from whirl.columns.column import Column
from whirl.expressions.terms import Whole
from whirl.logical.functions import COMPARISONS


@dataclass(frozen=True)
class Pairing:
    """A comparison, as codes."""

    sign: str
    left: Whole[Ints]
    right: Whole[Ints]

    def towards(self, atoms: frozenset[int]) -> "Pairing":
        """Written so that the right side reads one of these atoms."""
        return self if self.right.atom in atoms else Pairing(COMPARISONS[self.sign], self.right, self.left)


@dataclass(frozen=True)
class Containment:
    text: Whole[Column]
    part: Whole[Column]
