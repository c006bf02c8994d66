"""Terms: expressions that are ready to be evaluated.

What reads a single atom is computed once, for its whole relation. So a fault in the data shows
whatever the plan is, and a computed value can serve as a join key.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Generic

import numpy as np

from whirl.columns.column import Column
from whirl.expressions.derivations import Derivations
from whirl.expressions.portions import Values, in_portions


@dataclass(frozen=True, eq=False)
class Whole(Generic[Values]):
    """A value for each row of an atom's relation, or a single constant if `atom` is None."""

    values: Values
    atom: int | None = None
    similarities: frozenset[int] = frozenset()

    @property
    def atoms(self) -> frozenset[int]:
        return frozenset(() if self.atom is None else (self.atom,))

    def over(self, batch: Derivations) -> Values:
        rows = np.zeros(len(batch), np.int64) if self.atom is None else batch.rows[self.atom]
        return self.values.take(rows)


@dataclass(eq=False)
class PerBatch(Generic[Values]):
    """`values` is the outcome for no derivations. It shows the term's type.

    `copied` are the columns of text whose cells are copied for each derivation, here or by an operand.
    A term that only chooses among the values of others has those in `picks_from`.
    """

    compute: Callable[[Derivations], Values]
    atoms: frozenset[int]
    similarities: frozenset[int]
    copied: tuple[Whole[Column], ...] = ()
    picks_from: tuple["Term[Column]", ...] = ()
    values: Values = field(init=False)
    _last: tuple[Derivations, Values] | None = None

    def __post_init__(self) -> None:
        rows = dict.fromkeys(self.atoms, np.empty(0, np.int64))
        self.values = self.compute(
            Derivations(np.empty(0), rows, dict.fromkeys(self.similarities, np.empty(0)))
        )

    def over(self, batch: Derivations) -> Values:
        if not len(batch):
            return self.values
        # A definition that is used twice, by another that is used twice, must not cost four times.
        if self._last is None or self._last[0] is not batch:
            copied = [(term.values, batch.rows[min(term.atoms)]) for term in self.copied]
            self._last = (batch, in_portions(self.compute, batch, copied))
        return self._last[1]


Term = Whole[Values] | PerBatch[Values]


def origins(term: Term[Column]) -> tuple[Term[Column], ...]:
    """The terms that hold every value that this one can have."""
    return term.picks_from if isinstance(term, PerBatch) and term.picks_from else (term,)


def lift(
    function: Callable[..., Values], operands: Iterable[Term[Any]], copies_text: bool = True
) -> Term[Values]:
    """Apply a function row by row. It gets each constant as a single value, and must broadcast that."""
    terms = list(operands)
    atoms = frozenset[int]().union(*(term.atoms for term in terms))
    if len(atoms) <= 1 and all(isinstance(term, Whole) for term in terms):
        return Whole(function(*(term.values for term in terms)), next(iter(atoms), None))
    similarities = frozenset[int]().union(*(term.similarities for term in terms))
    copied = [column for term in terms if isinstance(term, PerBatch) for column in term.copied]
    copied += [term for term in terms if copies_text and isinstance(term, Whole) and _is_text_column(term)]
    return PerBatch(
        lambda batch: function(*(term.over(batch) if term.atoms else term.values for term in terms)),
        atoms,
        similarities,
        tuple(dict.fromkeys(copied)),
    )


def _is_text_column(term: Whole[Any]) -> bool:
    return term.atom is not None and isinstance(term.values, Column) and term.values.kind == "text"
