"""Terms: expressions that are ready to be evaluated.

What reads a single atom is computed once, for its whole relation. So a fault in the data shows
whatever the plan is, and a computed value can serve as a join key.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Generic, TypeVar

import numpy as np

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask
from whirl.columns.column import Column, concatenate
from whirl.columns.numbers import Numbers, concatenated
from whirl.expressions.derivations import Derivations
from whirl.support import runtime
from whirl.support.memory import require_room_for_text

Values = TypeVar("Values", Column, Numbers, Mask, Ints)

# A portion holds this many bytes for each derivation that a batch may have.
_BYTES_PER_ROW = 8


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


def in_portions(
    compute: Callable[[Derivations], Values], batch: Derivations, copied: Sequence[tuple[Column, Ints]]
) -> Values:
    """A batch has a bounded number of derivations, but one long cell can stand in all of them.

    `copied` holds the columns of text that `compute` copies, each with the batch's rows of it.
    """
    run = runtime.current()
    portions = _portions(len(batch), copied, _BYTES_PER_ROW * run.tuning.batch_rows)
    if len(portions) == 1:
        return compute(batch)
    parts, kept = [], 0
    for portion in portions:
        run.check_time()
        parts.append(part := compute(batch.take(portion)))
        if isinstance(part, Column) and part.kind == "text":
            kept += len(arrow.bytes_of(part.array)[0])
            require_room_for_text(0, kept)
    joined: Values = _joined(parts)
    return joined


def _portions(count: int, copied: Sequence[tuple[Column, Ints]], room: int) -> list[slice]:
    """Each is within the room, or a single derivation. So the operands of a term never split it again."""
    if count * sum(column.base.longest_in_bytes for column, _ in copied) <= room:
        return [slice(0, count)]
    ends = np.sum([column.bytes_at(rows) for column, rows in copied], axis=0).cumsum()
    cuts = [0]
    while (start := cuts[-1]) < count:
        before = ends[start - 1] if start else 0
        cuts.append(max(int(np.searchsorted(ends, before + room, "right")), start + 1))
    return [slice(*pair) for pair in pairwise(cuts)]


def _joined(parts: list[Any]) -> Any:
    if isinstance(parts[0], Column):
        return concatenate(parts)
    if isinstance(parts[0], Numbers):
        return concatenated(*parts)
    return np.concatenate(parts)
