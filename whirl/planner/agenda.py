"""Hands out a clause's conditions and similarities, each as early as it can be tested."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from whirl.planner.plan import Checks

ORDERS = ("<", "<=", ">", ">=")


@dataclass(frozen=True, slots=True)
class Needs:
    """What a condition reads. `sign` is set for a plain comparison between two atoms.

    A band is arithmetic on two atoms that implies order tests. `container` is the atom in whose text a
    `contains` looks for that of another.
    """

    atoms: frozenset[int]
    reads_score: bool
    sign: str | None
    is_factor: bool = False
    is_band: bool = False
    container: int | None = None
    # Whether an index that serves it leaves nothing to test.
    is_decided: bool = False


class Agenda:
    def __init__(self, conditions: Sequence[Needs], similarities: Sequence[frozenset[int]]) -> None:
        self.conditions = dict(enumerate(conditions))
        self.similarities = dict(enumerate(similarities))

    def copy(self) -> "Agenda":
        copy = Agenda((), ())
        copy.conditions, copy.similarities = dict(self.conditions), dict(self.similarities)
        return copy

    def take(self, atoms: frozenset[int]) -> Checks:
        """All that reads only these atoms."""
        ready = {index: needs for index, needs in self.conditions.items() if needs.atoms <= atoms}
        similarities = tuple(index for index, read in self.similarities.items() if read <= atoms)
        self.strike(ready, similarities)
        factors = tuple(index for index, needs in ready.items() if needs.is_factor)
        tests = [index for index in ready if index not in factors]
        late = tuple(index for index in tests if ready[index].reads_score)
        return Checks(tuple(index for index in tests if index not in late), similarities, late, factors)

    def strike(self, conditions: Iterable[int | None], similarities: Iterable[int | None] = ()) -> None:
        for index in conditions:
            if index is not None:
                del self.conditions[index]
        for index in similarities:
            if index is not None:
                del self.similarities[index]

    def comparisons(self, left: frozenset[int], right: frozenset[int], *signs: str) -> tuple[int, ...]:
        """The plain comparisons between two sets of atoms."""
        return tuple(index for index, needs in self._between(left, right) if needs.sign in signs)

    def indexable(self, left: frozenset[int], right: frozenset[int]) -> list[tuple[int, ...]]:
        """The sets of filters between two sets of atoms that one index can serve."""
        containments = [(i,) for i, needs in self._between(left, right) if needs.container is not None]
        return [*containments, orders] if (orders := self.orders(left, right)) else [*containments]

    def orders(self, left: frozenset[int], right: frozenset[int]) -> tuple[int, ...]:
        """The order tests and bands between two sets of atoms."""
        return tuple(i for i, needs in self._between(left, right) if needs.is_band or needs.sign in ORDERS)

    def _between(self, left: frozenset[int], right: frozenset[int]) -> list[tuple[int, Needs]]:
        return [
            (i, needs) for i, needs in self.conditions.items() if needs.atoms & left and needs.atoms & right
        ]

    def similar(self, left: frozenset[int], right: frozenset[int]) -> list[int]:
        return [index for index, atoms in self.similarities.items() if atoms & left and atoms & right]
