"""The tables that pass between the stages. Each has `to_arrow`, and prints as its first rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask, run_starts
from whirl.errors import counted, printable

_ROWS_PRINTED = 20


class Pairs(NamedTuple):
    """Pairs of records. Between two sources, the probe is the first."""

    ones: Ints
    others: Ints

    @classmethod
    def of(cls, keys: Ints, count: int) -> "Pairs":
        return cls(*np.divmod(keys, max(count, 1)))

    @classmethod
    def stacked(cls, parts: Sequence["Pairs"]) -> "Pairs":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, places: Ints | Mask | slice) -> "Pairs":
        return Pairs(self.ones[places], self.others[places])

    def renumbered(self, places: Ints, count: int) -> "Pairs":
        """Of so many records, those at the `places` are numbered in that order. Any other is -1."""
        numbers = np.full(count, -1)
        numbers[places] = np.arange(len(places))
        return Pairs(numbers[self.ones], numbers[self.others])

    def compact(self, count: int) -> tuple[Ints, "Pairs"]:
        """Those of so many records that are in a pair, and the pairs by their places among them."""
        is_paired = np.zeros(count, np.bool_)
        is_paired[self.ones] = is_paired[self.others] = True
        return (places := np.flatnonzero(is_paired)), self.renumbered(places, count)

    def keys(self, count: int) -> Ints:
        """A number for each pair of so many records, whichever comes first in it."""
        keys: Ints = np.minimum(self.ones, self.others) * count + np.maximum(self.ones, self.others)
        return keys

    def to_arrow(self) -> pa.Table:
        return pa.Table.from_arrays([arrow.from_numpy(side) for side in self], ["a", "b"])

    def __str__(self) -> str:
        return printed(self.to_arrow())


class Matches(NamedTuple):
    """The probability that each pair is one thing. Any other pair is none."""

    pairs: Pairs
    probabilities: Floats

    def take(self, places: Ints | Mask) -> "Matches":
        return Matches(self.pairs.take(places), self.probabilities[places])

    def among(self, places: Ints, count: int) -> "Matches":
        """Those between some of so many records, which are numbered by their `places`."""
        pairs = self.pairs.renumbered(places, count)
        return Matches(pairs, self.probabilities).take(np.minimum(*pairs) >= 0)

    def distinct(self, count: int) -> "Matches":
        """Each pair of so many records once, in either direction, with its best score. Their keys ascend."""
        keys, places = np.unique(self.pairs.keys(count), return_inverse=True)
        best = np.zeros(len(keys))
        np.maximum.at(best, places, self.probabilities)
        return Matches(Pairs.of(keys, count), best)

    def to_arrow(self) -> pa.Table:
        return self.pairs.to_arrow().append_column("probability", arrow.from_numpy(self.probabilities))

    def __str__(self) -> str:
        return printed(self.to_arrow())


def distinct_keys(keys: Ints) -> Ints:
    keys = np.sort(keys)
    return keys[run_starts([keys])]


def printed(table: pa.Table) -> str:
    def shown(cell: object) -> str:
        return "" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else printable(str(cell))

    rows = zip(*(column.to_pylist() for column in table.slice(0, _ROWS_PRINTED).columns), strict=True)
    lines = aligned([table.column_names, *([shown(cell) for cell in row] for row in rows)], table.num_columns)
    return "\n".join([*lines, counted(len(table), "row")])


def aligned(rows: Sequence[Sequence[str]], to_the_left: int) -> list[str]:
    """The first few columns stand to the left, and the others to the right."""
    widths = np.max([list(map(len, row)) for row in rows], 0)
    return [
        "  ".join(
            cell.ljust(width) if at < to_the_left else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
