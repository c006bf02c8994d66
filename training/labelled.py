"""A table, or two, with the truth about its rows; and how a matcher's answer is scored against it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Numbers = NDArray[np.integer[Any]]


@dataclass(frozen=True, eq=False)
class Labelled:
    """One table to dedupe (`right` is None) or two to join. Cells are strings, and rows count from 0."""

    name: str
    family: str
    left: pd.DataFrame
    right: pd.DataFrame | None
    # For each table, a number for each row. Rows with equal numbers are the same thing.
    entities: list[Numbers]
    # Whether rows that are labelled as different really are.
    complete: bool = True
    # The columns that name the thing, and the one that only numbers the rows.
    naming: tuple[str, ...] = ()
    key: str | None = None
    # A public join lists its matches, as (left row, right row). They need not be transitive.
    matches: Numbers | None = None
    # If given, nothing is known about any pair but these.
    pairs: Numbers | None = None
    # The columns that were drawn at random.
    unrelated: tuple[str, ...] = ()

    @property
    def tables(self) -> list[pd.DataFrame]:
        return [self.left] if self.right is None else [self.left, self.right]

    def same(self, ones: Numbers, others: Numbers) -> NDArray[np.bool_]:
        """Whether each pair is a match. In a join, `ones` are left rows and `others` are right rows."""
        if self.matches is not None:
            return _among(ones, others, self.matches)
        return np.asarray(self.entities[0][ones] == self.entities[-1][others])

    def known(self, ones: Numbers, others: Numbers) -> NDArray[np.bool_]:
        """Whether each pair was labelled, and so may be learned from and scored."""
        return np.ones(len(ones), bool) if self.pairs is None else _among(ones, others, self.pairs)

    def edited(self, edit: Callable[[pd.DataFrame], pd.DataFrame]) -> "Labelled":
        """The same rows, after an edit to the columns of each table."""
        return replace(self, left=edit(self.left), right=None if self.right is None else edit(self.right))

    def columns(self, names: Collection[str]) -> "Labelled":
        """Those of the columns that each table has, and the key."""
        kept = self.edited(lambda table: table[[name for name in table if name in names or name == self.key]])
        return replace(kept, naming=tuple(name for name in self.naming if name in names))

    def rows(self, *kept: Numbers) -> "Labelled":
        """These rows of each table, in this order. A row may be given several times."""
        tables = [table.iloc[rows] for table, rows in zip(self.tables, kept, strict=True)]
        tables = [keyed(table, self.key) for table in tables]
        return replace(
            self,
            left=tables[0],
            right=None if self.right is None else tables[1],
            entities=[own[rows] for own, rows in zip(self.entities, kept, strict=True)],
            matches=_renumbered(self.matches, kept),
            pairs=_renumbered(self.pairs, kept),
        )


def keyed(table: pd.DataFrame, key: str | None) -> pd.DataFrame:
    """With its rows counted from 0, and new ids if any repeat."""
    table = table.reset_index(drop=True)
    if key is None or table[key].is_unique:
        return table
    return table.assign(**{key: (table.index + 1).astype(str)})


def _among(ones: Numbers, others: Numbers, pairs: Numbers) -> NDArray[np.bool_]:
    return np.isin((ones.astype(np.int64) << 32) + others, (pairs[:, 0].astype(np.int64) << 32) + pairs[:, 1])


def _renumbered(pairs: Numbers | None, kept: tuple[Numbers, ...]) -> Numbers | None:
    if pairs is None:
        return None
    found = pd.DataFrame(pairs, columns=["old left", "old right"])
    for side, rows in zip(("left", "right"), kept, strict=True):
        found = found.merge(pd.DataFrame({f"old {side}": rows, side: np.arange(len(rows))}))
    return np.asarray(found[["left", "right"]])


class Counts(NamedTuple):
    """Numbers of pairs."""

    right: int
    found: int
    true: int


def _pairs_within(*labels: Numbers) -> int:
    sizes = pd.DataFrame(dict(enumerate(labels))).value_counts().to_numpy()
    return int((sizes * (sizes - 1) // 2).sum())


def group_counts(groups: Numbers, entities: Numbers) -> Counts:
    return Counts(_pairs_within(groups, entities), _pairs_within(groups), _pairs_within(entities))


def pair_counts(ones: Numbers, others: Numbers, table: Labelled) -> Counts:
    """For a join. Where matches are not listed, one partner is wanted for each left row that has any."""
    left, right = table.entities
    true = int(np.isin(left, right).sum()) if table.matches is None else len(table.matches)
    return Counts(int(table.same(ones, others).sum()), int(table.known(ones, others).sum()), true)


def f1(right: int, found: int, true: int) -> float:
    return 200 * right / (found + true) if found + true else 100.0
