"""The physical plan. Atoms, similarities and conditions are numbered as in the clause."""

from __future__ import annotations

from dataclasses import dataclass

ROOT = -1


@dataclass(frozen=True, slots=True)
class Checks:
    """What is tested on formed derivations: `early` conditions, similarities, `late` conditions.

    Last come the `factors`, the conditions that are `score(e)`.
    """

    early: tuple[int, ...] = ()
    similarities: tuple[int, ...] = ()
    late: tuple[int, ...] = ()
    factors: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.early or self.similarities or self.late or self.factors)


@dataclass(frozen=True, slots=True, eq=False)
class Scan:
    """An atom's distinct rows that pass its own checks. With no atom, one empty derivation."""

    atom: int | None
    checks: Checks
    estimate: float

    @property
    def atoms(self) -> frozenset[int]:
        return frozenset(() if self.atom is None else (self.atom,))


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """Extends each derivation by the rows of `source` that agree on `keys` and pass the `order` test.

    `similarity` drives the search, if there is one, and `second` is scored inside it. `parent` is an
    earlier step, or the ROOT, whose source is all that this step reads of a derivation. With one, the step
    is searched ahead, and its best scores guide the steps before it.

    With no similarity, an index of the `indexed` filters may find the rows. Those that it cannot decide are
    among the `checks` too. A last step `is_ranked` if it lists only the first in the order of `by`.
    """

    source: Scan | Join
    keys: tuple[int, ...]
    checks: Checks
    estimate: float
    similarity: int | None = None
    strategy: str = ""
    second: int | None = None
    order: int | None = None
    parent: int | None = None
    indexed: tuple[int, ...] = ()
    is_ranked: bool = False
    # The similarity and others, if one search bounds them all at once. There is then no `second`.
    together: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Join:
    """With a `width`, only that many of the best derivations of each row of the root are needed.

    With `is_lookup`, all are needed, and every step here and in the root gives a row one partner at most.
    """

    root: Scan | Join
    steps: tuple[Step, ...]
    width: int | None = None
    is_lookup: bool = False

    @property
    def atoms(self) -> frozenset[int]:
        return self.root.atoms.union(*(step.source.atoms for step in self.steps))

    @property
    def estimate(self) -> float:
        return self.steps[-1].estimate if self.steps else self.root.estimate
