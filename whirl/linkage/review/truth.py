"""How good a result is, by a file that says what is really the same."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, find, group, run_starts
from whirl.columns.column import Column
from whirl.errors import WhirlError, counted, quoted
from whirl.jobs.inputs import Input
from whirl.jobs.sheets import place_of, read_sheet
from whirl.linkage.entities.ids import BothIds, RowIds


@dataclass(frozen=True)
class Quality:
    """Shares from 0 to 1: of pairs of rows, and of groups. A share of nothing is 1.

    A group, even of one row, is right if it is exactly an entity. In a join, a group is a left row that
    has partners. `best_f1` is that of pairs at `best_threshold`. `left_out` counts rows with no truth.
    """

    precision: float
    recall: float
    f1: float
    group_precision: float
    group_recall: float
    group_f1: float
    best_threshold: float | None = None
    best_f1: float | None = None
    left_out: int = 0

    def __str__(self) -> str:
        lines = [
            f"{'':6}{'precision':>11}{'recall':>8}{'F1':>8}",
            f"{'pairs':6}{self.precision:11.1%}{self.recall:8.1%}{self.f1:8.1%}",
            f"{'groups':6}{self.group_precision:11.1%}{self.group_recall:8.1%}{self.group_f1:8.1%}",
        ]
        if self.best_threshold is not None and self.best_f1 is not None:
            lines.append(
                f"best threshold: {self.best_threshold:g}, where the F1 of pairs is {self.best_f1:.1%}"
            )
        if self.left_out:
            lines.append(f"left out: {counted(self.left_out, 'row')} with no entity in the truth")
        return "\n".join(lines)


class _Shares(NamedTuple):
    precision: float
    recall: float
    f1: float


def _shares(right: int, found: int, true: int) -> _Shares:
    parts = (right, found), (right, true), (2 * right, found + true)
    return _Shares(*(float(part / whole) if whole else 1.0 for part, whole in parts))


@dataclass(frozen=True, eq=False)
class TrueEntities:
    """The rows that the truth lists, and the entity of each, numbered from 0."""

    rows: Ints
    entities: Ints
    left_out: int

    @cached_property
    def _sizes(self) -> Ints:
        return np.bincount(self.entities)

    def quality(self, groups: Ints) -> Quality:
        """`groups` has a label for every row of the table: any numbers from 0 to about their count."""
        labels = groups[self.rows]
        sizes = np.bincount(labels)
        # A cell is the rows that a group and an entity share.
        width = max(len(self._sizes), 1)
        cells = np.sort(labels.astype(np.int64) * width + self.entities)
        starts = np.flatnonzero(run_starts([cells]))
        shared, (label, entity) = np.diff(starts, append=len(cells)), np.divmod(cells[starts], width)
        exact = np.count_nonzero((shared == sizes[label]) & (shared == self._sizes[entity]))
        return Quality(
            *_shares(*(int(counts @ (counts - 1)) // 2 for counts in (shared, sizes, self._sizes))),
            *_shares(int(exact), int(np.count_nonzero(sizes)), int(np.count_nonzero(self._sizes))),
            left_out=self.left_out,
        )


@dataclass(frozen=True, eq=False)
class TruePairs:
    """Every true pair, as `left * width + right`, in order; and how many partners each left row has."""

    keys: Ints
    width: int
    partners: Ints

    def quality(self, left: Ints, right: Ints) -> Quality:
        """The rows of the pairs that were found. A right row of -1 is no pair."""
        keys = np.sort((left.astype(np.int64) * self.width + right)[right >= 0])
        keys = keys[run_starts([keys])]
        rows, is_true = keys // self.width, find(self.keys, keys) >= 0
        found, hits = (np.bincount(some, minlength=len(self.partners)) for some in (rows, rows[is_true]))
        exact = (hits > 0) & (hits == found) & (hits == self.partners)
        return Quality(
            *_shares(int(hits.sum()), len(keys), len(self.keys)),
            *_shares(*(int(np.count_nonzero(flags)) for flags in (exact, found, self.partners))),
        )


def read_entities(source: object, ids: RowIds) -> TrueEntities:
    """The columns `id` and `entity`. The first may have the name that it has in the table."""
    table = read_sheet("Truth", source)
    key = table.find(ids.name if ids.name and table.has(ids.name) and not table.has("id") else "id")
    names = table.column(table.find("entity"))
    listed = np.flatnonzero(names.present)
    if not len(listed):
        raise WhirlError(f"{table.title} gives no row an entity")
    rows = ids.require(table, key, listed, ids.in_columns(table, key).take(arrow.from_numpy(listed)))
    entities = Column(pc.utf8_trim_whitespace(names.take(listed).texts))
    labels, firsts = group([rows], len(rows))
    if (differs := entities.codes != entities.codes[firsts][labels]).any():
        at = int(differs.argmax())
        first = int(firsts[labels[at]])
        raise WhirlError(
            f"{place_of(table, listed[at])}: the id {ids.shown(rows[at])} is repeated, with the entity "
            f"{quoted(entities.array[at].as_py())}; row {listed[first] + 1} has "
            f"{quoted(entities.array[first].as_py())}"
        )
    return TrueEntities(rows[firsts], entities.codes[firsts], len(ids) - len(firsts))


def read_pairs(source: object, ids: BothIds) -> TruePairs:
    """The columns `left_id` and `right_id`. A row that is in no pair there has no partner."""
    table = read_sheet("Truth", source)
    one, other = table.find("left_id"), table.find("right_id")
    _refuse_answers(table)
    listed = np.flatnonzero(table.column(one).present & table.column(other).present)
    if not len(listed):
        raise WhirlError(f"{table.title} lists no pair")
    left, right = ids[0].require(table, one, listed), ids[1].require(table, other, listed)
    width = len(ids[1])
    keys = np.sort(left * width + right)
    keys = keys[run_starts([keys])]
    return TruePairs(keys, width, np.bincount(keys // width, minlength=len(ids[0])))


def _refuse_answers(table: Input) -> None:
    if table.has("same"):
        raise WhirlError(
            f"{table.title} has a column `same`, but the truth lists only the pairs that match",
            hint="give answers with --answers; or keep the matches, and delete that column",
        )
