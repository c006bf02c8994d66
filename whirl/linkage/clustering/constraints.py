"""Labels as must-link and cannot-link constraints, which hold whatever the evidence says."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow.compute as pc
import scipy.sparse
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask, group
from whirl.columns.column import Column
from whirl.columns.relation import Relation
from whirl.errors import WhirlError, counted, quoted
from whirl.linkage.records import Records
from whirl.linkage.tables import Matches, Pairs


class Labels(NamedTuple):
    """Pairs of rows, counted from 0, and whether each is the same thing."""

    left: Ints
    right: Ints
    same: Mask

    def among(self, rows: Ints, count: int) -> "Labels":
        """Those about some of one table's so many rows, by their places among these."""
        left, right = Pairs(self.left, self.right).renumbered(rows, count)
        here = (left >= 0) & (right >= 0)
        return Labels(left[here], right[here], self.same[here])


NO_LABELS = Labels(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.bool_))
_SAME = {"yes": True, "y": True, "1": True, "true": True, "no": False, "n": False, "0": False, "false": False}


def evidence_in(relation: Relation, sizes: tuple[int, int]) -> Matches:
    """From the relation of `evidence=`. The tables have these `sizes`."""
    usage = "each row has two row numbers, as `@row` gives them"
    if len(relation.columns) != 2:
        raise WhirlError(f"{relation.name} has {counted(len(relation.columns), 'column')}, not 2", hint=usage)
    given = np.flatnonzero(relation.columns[0].present & relation.columns[1].present)
    return Matches(_row_numbers(relation, given, sizes, usage), relation.scores[given])


def _row_numbers(relation: Relation, given: Ints, sizes: tuple[int, int], usage: str) -> Pairs:
    """From 0, for the first two columns of the `given` rows."""
    found, usage = [], f"{usage}; the left of `~` has {counted(sizes[0], 'row')}, and the right {sizes[1]:,}"
    for column, size in zip((column.take(given) for column in relation.columns), sizes, strict=False):
        rows = np.where(column.numbers.valid, column.numbers.floats(), 0)
        _require_sound(relation, given, column, (rows >= 1) & (rows <= size) & (rows % 1 == 0), usage)
        found.append(rows.astype(np.int64) - 1)
    return Pairs(*found)


def _require_sound(relation: Relation, given: Ints, column: Column, is_sound: Mask, usage: str) -> None:
    if not is_sound.all():
        cell = quoted(column.texts[at := int(is_sound.argmin())].as_py() or "")
        raise WhirlError(f"row {given[at] + 1} of {relation.name} cannot have {cell}", hint=usage)


def labels_in(answers: Relation, sizes: tuple[int, int], link_only: bool) -> Labels:
    """From the relation of `answers=`. The tables have these `sizes`."""
    usage = 'each row has two row numbers, as `@row` gives them, and "yes" or "no"'
    if len(answers.columns) != 3:
        raise WhirlError(f"{answers.name} has {counted(len(answers.columns), 'column')}, not 3", hint=usage)
    given = np.flatnonzero(answers.columns[2].present)
    left, right = _row_numbers(answers, given, sizes, usage)
    said = answers.columns[2].take(given)
    words = pc.index_in(pc.utf8_lower(said.texts), arrow.from_strings(list(_SAME)))
    _require_sound(answers, given, said, arrow.validity(words), usage)
    labels = Labels(left, right, np.array(list(_SAME.values()))[arrow.to_numpy(words)])
    pairs = Pairs(left, right + sizes[0] if link_only else right)
    is_defied = ~labels.same & (Constraints(pairs, labels.same, sum(sizes), link_only).about(pairs) == 0)
    if is_defied.any():
        at = int(is_defied.argmax())
        raise WhirlError(f"{answers.name} both joins and parts the rows {left[at] + 1} and {right[at] + 1}")
    return Labels(*(part[pairs.ones != pairs.others] for part in labels))


@dataclass(frozen=True, eq=False)
class Nodes:
    """What has scores: the records, and after them each answered row that is a copy, or is blank.

    An answer is about two rows, and not about their copies. Row r of side s is the node `of_rows[s][r]`, or
    -1. Node n has the values of the record `records[n]`, or none if that is -1.
    """

    of_rows: tuple[Ints, Ints]
    records: Ints

    @classmethod
    def of(cls, records: Records, labels: Labels) -> Self:
        origins = [np.arange(len(records))]

        def parted(of_rows: Ints, answered: Ints) -> Ints:
            rows = np.unique(answered)
            own, nodes = of_rows[rows], of_rows.copy()
            others = np.bincount(np.delete(of_rows, rows) + 1, minlength=len(records) + 1)[own + 1]
            stays = np.isin(np.arange(len(rows)), group([own], len(rows)).firsts) & (others == 0) & (own >= 0)
            nodes[rows[~stays]] = sum(map(len, origins)) + np.arange((~stays).sum())
            origins.append(own[~stays])
            return nodes

        if not len(labels.same):
            return cls(records.of_rows, origins[0])
        if records.link_only:
            left, right = parted(records.of_rows[0], labels.left), parted(records.of_rows[1], labels.right)
        else:
            left = right = parted(records.of_rows[0], np.append(labels.left, labels.right))
        return cls((left, right), np.concatenate(origins))

    def __len__(self) -> int:
        return len(self.records)

    def pairs(self, left: Ints, right: Ints) -> Pairs:
        return Pairs(self.of_rows[0][left], self.of_rows[1][right])

    def keys(self, left: Ints, right: Ints) -> Ints:
        return self.pairs(left, right).keys(len(self))

    @cached_property
    def first_rows(self) -> Ints:
        """For either side, each node's first row there, or -1."""
        firsts = np.full((2, len(self) + 1), -1)
        for own, of_rows in zip(firsts, self.of_rows, strict=True):
            rows = group([of_rows], len(of_rows)).firsts
            own[of_rows[rows]] = rows
        return firsts

    def by_side(self, pairs: Pairs) -> Pairs:
        """Each pair with its left node first; in one table, with that of the earlier row."""
        ones, others = (self.first_rows[0][side] for side in pairs)
        return Pairs(*np.where((ones < 0) | ((others >= 0) & (others < ones)), pairs[::-1], pairs))

    def rows_of(self, pairs: Pairs) -> tuple[Ints, Ints]:
        left, right = self.by_side(pairs)
        return self.first_rows[0][left], self.first_rows[1][right]

    def spread(self, matches: Matches, copies: Floats) -> Matches:
        """Pairs of records as pairs of nodes. Two nodes of record r have the probability `copies[r]`."""
        count = len(copies)
        if len(self) == count:
            return matches
        matrix = scipy.sparse.csr_array((matches.probabilities, matches.pairs), (count + 1, count + 1))
        matrix = (matrix + matrix.T + scipy.sparse.diags_array(np.append(copies, 0))).tocsr()
        found = scipy.sparse.triu(matrix[self.records][:, self.records], 1)
        return Matches(Pairs(found.row.astype(np.int64), found.col.astype(np.int64)), found.data)


class Constraints:
    """What follows from the answers. In one table, "yes" is transitive, and carries a "no" along."""

    def __init__(self, pairs: Pairs, same: Mask, count: int, link_only: bool) -> None:
        self.pairs, self.same, self._count = pairs, same, count
        self._components = _united(pairs, same & (not link_only), count)
        self._keys = self._keys_of(self.pairs)

    def about(self, pairs: Pairs) -> NDArray[np.int8]:
        """1 for yes, -1 for no, and 0 if neither follows, or both."""
        keys = self._keys_of(pairs)
        is_same = (self._components[pairs.ones] == self._components[pairs.others]) | np.isin(
            keys, self._keys[self.same]
        )
        found: NDArray[np.int8] = is_same.astype(np.int8) - np.isin(keys, self._keys[~self.same])
        return found

    def _keys_of(self, pairs: Pairs) -> Ints:
        return Pairs(self._components[pairs.ones], self._components[pairs.others]).keys(self._count)


def _united(pairs: Pairs, same: Mask, count: int) -> Ints:
    """Numbers that are equal for those which a chain of "yes" joins."""
    if not same.any():
        return np.arange(count)
    from scipy.sparse.csgraph import connected_components

    links = scipy.sparse.coo_array((np.ones(same.sum()), pairs.take(np.flatnonzero(same))), (count, count))
    components: Ints = connected_components(links, directed=False)[1].astype(np.int64)
    return components
