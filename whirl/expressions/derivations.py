"""A batch of derivations, whole or partial."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints, all_ones, end_to_end, gathered


@dataclass(slots=True)
class Derivations:
    """`rows[a]` is the row that each gives atom a. `similarities` holds the scores that `as` names.

    While a search runs, `tags` carries its own numbers for each derivation.
    """

    scores: Floats
    rows: dict[int, Ints] = field(default_factory=dict)
    similarities: dict[int, Floats] = field(default_factory=dict)
    tags: dict[int, Ints] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.scores)

    def take(self, places: Ints | slice) -> "Derivations":
        return Derivations(
            gathered(self.scores, places),
            {atom: gathered(rows, places) for atom, rows in self.rows.items()},
            {index: gathered(scores, places) for index, scores in self.similarities.items()},
            {tag: gathered(values, places) for tag, values in self.tags.items()},
        )

    def beside(self, items: "Derivations", places: Ints, similarities: Floats | None = None) -> "Derivations":
        """Each joined with the item at its place."""
        factors = None if similarities is None or all_ones(similarities) else similarities
        if len(items) > len(places) or not all_ones(items.scores):
            own = gathered(items.scores, places)
            factors = own if factors is None else factors * own
        return Derivations(
            self.scores if factors is None else self.scores * factors,
            self.rows | {atom: gathered(rows, places) for atom, rows in items.rows.items()},
            self.similarities | {index: gathered(each, places) for index, each in items.similarities.items()},
            self.tags,
        )

    def reordered(self, order: Ints) -> "Derivations":
        """`take`, but the batch is used up, a column at a time, so that memory does not double."""
        scores, self.scores = gathered(self.scores, order), np.empty(0)
        rows = {atom: gathered(self.rows.pop(atom), order) for atom in list(self.rows)}
        named = {index: gathered(self.similarities.pop(index), order) for index in list(self.similarities)}
        return Derivations(scores, rows, named)

    def where(self, kept: NDArray[np.bool_]) -> "Derivations":
        return self if kept.all() else self.take(np.flatnonzero(kept))

    @property
    def row_order(self) -> list[Ints]:
        """The sort keys that break ties: each atom's row, left to right."""
        return [self.rows[atom] for atom in sorted(self.rows)]

    @classmethod
    def concatenate(cls, parts: Sequence["Derivations"]) -> "Derivations":
        """The batches are used up, a column at a time, so that memory does not double."""
        if len(parts) == 1:
            return parts[0]

        def joined(columns: list[dict[int, NDArray[Any]]]) -> dict[int, NDArray[Any]]:
            return {key: end_to_end([part.pop(key) for part in columns]) for key in list(columns[0])}

        return cls(
            end_to_end([part.scores for part in parts]),
            joined([part.rows for part in parts]),
            joined([part.similarities for part in parts]),
        )
