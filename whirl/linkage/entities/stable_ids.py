"""Gives this month's groups the ids that last month's had, and tells what has changed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask, find, group, offsets_of, sort_order
from whirl.columns.arrow import holds
from whirl.columns.column import Column
from whirl.errors import WhirlError, counted, printable, quoted
from whirl.jobs.inputs import Input
from whirl.jobs.sheets import place_of, read_sheet
from whirl.linkage.entities.ids import RowIds, join_cells, prefixed, split_cells
from whirl.linkage.entities.renumbering import follow

GroupId = int | str

_PREVIOUS, _NEXT = "previous_group", "next_group"
_THOUSANDS = r"^[1-9]\d{0,2}([,\x{a0}\x{202f}]\d{3})+$"
_SHOWN = 5
_NAME_AN_ID = "with --previous, name a column that stays the same for each row: --id COLUMN"


class GroupMerge(NamedTuple):
    old: list[GroupId]
    new: GroupId


class GroupSplit(NamedTuple):
    old: GroupId
    new: list[GroupId]


@dataclass(frozen=True, eq=False)
class Changes:
    """Of this month's groups, `kept` have an old id and `new` have not. `gone` old ids are in use no more.

    `previous_groups` has each row's old id, and `merged_groups` each group's old ids in one cell, in the
    order in which groups appear. `next_group` is the first id that has never been given.
    """

    kept: int
    new: int
    gone: int
    merges: Sequence[GroupMerge]
    splits: Sequence[GroupSplit]
    previous_groups: pa.Array
    merged_groups: pa.Array
    next_group: pa.Scalar

    def columns(self, is_merged: bool = False) -> dict[str, pa.Array]:
        """For the end of the output. Only `next_group` tells next month of ids that no group has any more."""
        previous = self.merged_groups if is_merged else self.previous_groups
        return {_PREVIOUS: previous, _NEXT: pa.repeat(self.next_group, len(previous))}

    def __str__(self) -> str:
        lines = [
            f"group ids: {self.kept:,} kept, {self.new:,} new, {self.gone:,} gone; "
            f"{counted(len(self.merges), 'merge')}, {counted(len(self.splits), 'split')}",
            *(f"  merged: {_listed(old)} into {new}" for old, new in self.merges[:_SHOWN]),
            *(f"  split: {old} into {_listed(new)}" for old, new in self.splits[:_SHOWN]),
        ]
        if max(len(self.merges), len(self.splits)) > _SHOWN:
            lines.append(f"  and more: see the column {_PREVIOUS}")
        return "\n".join(map(printable, lines))


@dataclass(frozen=True, eq=False)
class Previous:
    """Last month's groups, numbered from 0 in the order of their ids.

    `rows` are those of today's table that were there, in the old file's order, and `groups` are theirs.
    New ids are `prefix` and a number of at least `width` digits, from `unused` on.
    """

    rows: Ints
    groups: Ints
    names: pa.Array
    prefix: str
    width: int
    unused: int
    notices: Sequence[str] = ()

    def carry_over(self, groups: Ints, shown: Ints | None = None) -> tuple[pa.Array, Changes]:
        """The group id of each row that is `shown`, by default all.

        Great overlaps go first; in a tie, the lowest id, then its first row.
        """
        from whirl.kernels.relational.graphs import match_greedily

        rows = self.rows if shown is None else find(shown, self.rows)
        rows, old_groups = rows[rows >= 0], self.groups[rows >= 0]
        labels, firsts = group([groups], len(groups))
        count, known = len(firsts), len(self.names)
        overlaps = group([old_groups, labels[rows]], len(rows))
        old, new = old_groups[overlaps.firsts], labels[rows][overlaps.firsts]
        order = sort_order([-np.bincount(overlaps.labels), old])
        old, new, inherits = old[order], new[order], np.zeros(len(order), np.bool_)
        match_greedily(old, new, np.zeros(known, np.bool_), np.zeros(count, np.bool_), inherits)

        kept = int(inherits.sum())
        places = np.full(count, -1)
        places[new[inherits]] = old[inherits]
        places[places < 0] = known + np.arange(count - kept)
        names = pa.concat_arrays([self.names, self._fresh(count - kept + 1)])
        before = np.full(len(groups), -1)
        before[rows] = old_groups
        sources = names.take(arrow.from_numpy(old[sort_order([new, old])])).cast(arrow.TEXT)
        changes = Changes(
            kept,
            count - kept,
            known - kept,
            [GroupMerge(many, one) for one, many in _shared(places[new], old, names)],
            [GroupSplit(one, many) for one, many in _shared(old, places[new], names)],
            names.take(arrow.from_numpy(before, before >= 0)),
            join_cells(sources, offsets_of(np.bincount(new, minlength=count))),
            names[-1],
        )
        return names.take(arrow.from_numpy(places[labels])), changes

    def _fresh(self, count: int) -> pa.Array:
        numbers = arrow.from_numpy(self.unused + np.arange(count))
        if self.names.type != arrow.TEXT:
            return numbers
        return prefixed(self.prefix, pc.utf8_lpad(numbers.cast(arrow.TEXT), self.width, "0"))


def read_previous(
    source: object, ids: RowIds, is_join: bool = False, merged: RowIds | None = None
) -> Previous:
    """From what `dedupe` wrote, merged or not, or any table of the id column and `group`.

    Or from what `join --merge` wrote, where a group follows its left row.
    `merged` has the same rows, with the columns that `--merge` gives them.
    """
    if ids.keyless:
        raise WhirlError(
            f"{ids.keyless[0].title} has only row numbers for ids, and those change from one run to the next",
            hint=_NAME_AN_ID,
        )
    table = read_sheet("Previous", source)
    column = _group_column(table, ids)
    if merged is not None and _added(table, "ids", column) is not None:
        ids = merged
    cells = table.column(column)
    if not cells.present.all():
        raise WhirlError(f"{place_of(table, int(cells.present.argmin()))}: {table.names[column]} is blank")
    old = Column(_tidy(cells.texts))
    mark = _added(table, _NEXT, column if ids.table.has(_NEXT) else -1)
    marks = old.distinct[:0] if mark is None else _tidy(pc.unique(table.column(mark).texts).drop_null())
    prefix, width, numbers = _numbering(pa.concat_arrays([old.distinct, marks]))
    numbers, promised = np.split(numbers, [len(old.distinct)])
    is_numeric = holds(old.distinct, r"^(0|[1-9]\d{0,17})$").all()
    names = arrow.from_numpy(numbers) if is_numeric else old.distinct
    order = sort_order([numbers])
    key, texts, lines = _old_ids(table, column, ids, is_join)
    rows = ids.require(table, key, lines, texts, may_be_gone=True)
    is_reassigned = _reassigned(table, column, lines, rows, ids, is_join)
    notices = []
    if count := int((is_reassigned & (np.bincount(lines)[lines] == 1)).sum()):
        notices.append(
            f"took {counted(count, 'row')} for new, since {table.title} has other cells under the same "
            f"{quoted(str(ids.name))}; if that column names each row for good, give it to --id"
        )
    rows, lines = _members(table, texts, lines, np.where(is_reassigned, -1, rows), ids, old.codes)
    unused = max(numbers.max(initial=0) + 1, promised.max(initial=0))
    groups = np.argsort(order)[old.codes[lines]]
    return Previous(rows, groups, names.take(arrow.from_numpy(order)), prefix, width, int(unused), notices)


def _added(table: Input, name: str, after: int = -1) -> int | None:
    """A task's columns come last, with underscores before any name that the input had."""
    plain = [each.strip().lstrip("_").lower().replace(" ", "_") for each in table.names]
    places = [at for at, each in enumerate(plain) if at > after and each == name]
    return places[-1] if places else None


def _group_column(table: Input, ids: RowIds) -> int:
    column = _added(table, "group")
    if column is None:
        return table.find("group")
    is_copy = all(map(table.has, ids.table.names)) and table.names[column] in ids.table.names
    if is_copy:
        raise WhirlError(
            f"{table.title} has no groups: its column {quoted(table.names[column])} is also in the input",
            hint="--previous takes last time's output",
        )
    return column


def _old_ids(table: Input, column: int, ids: RowIds, is_join: bool) -> tuple[int, pa.Array, Ints]:
    """Their column, the ids, and the line that has each."""
    key = _added(table, "ids", column if ids.table.has("ids") else -1)
    hint = "--previous takes what `join --merge` wrote last time"
    if key is None:
        if is_join:
            raise WhirlError(f"{table.title} has no column `ids`", hint=hint)
        key = table.find(str(ids.name))
        return key, ids.in_columns(table, key), np.arange(table.count)
    texts, lines = split_cells(table.column(key).texts)
    if not is_join:
        return key, texts, lines
    if not (is_marked := holds(texts, "^(left|right):")).all():
        at = int(is_marked.argmin())
        place = f"{place_of(table, lines[at])}: {table.names[key]}"
        raise WhirlError(f"{place} {quoted(texts[at].as_py())} names neither left nor right", hint=hint)
    is_left = holds(texts, "^left:")
    return key, pc.utf8_slice_codeunits(texts.filter(arrow.from_numpy(is_left)), len("left:")), lines[is_left]


def _reassigned(table: Input, column: int, lines: Ints, rows: Ints, ids: RowIds, is_join: bool) -> Mask:
    """Where an old id now stands on quite another row. Ids that have been renumbered are refused."""
    names = table.names[:column]
    cells = {
        at: table.column(names.index(name)).take(lines).texts
        for name, at in ids.other_columns.items()
        if name in names
    }
    none = np.zeros(len(rows), np.bool_)
    if not len(rows) or not (ids.is_guessed or ids.is_serial):
        return none
    if not cells:
        if ids.may_be_positions:
            message = (
                f"{quoted(str(ids.name))} may be row numbers, and {table.title} has no cells to check them by"
            )
            raise WhirlError(message, hint=_NAME_AN_ID)
        return none
    followed = follow(ids, rows, cells, lines)
    if followed.is_renumbered:
        raise WhirlError(
            f"the rows of {ids.table.title} have other ids in {quoted(str(ids.name))} than in {table.title}",
            hint=_NAME_AN_ID,
        )
    # A join's cells may all be from its right rows. Each row of a merged line has only its share of them.
    if is_join or not ids.may_be_positions:
        return none
    return (rows >= 0) & (2 * followed.agreement * np.bincount(lines)[lines] <= 1)


def _members(
    table: Input, texts: pa.Array, lines: Ints, rows: Ints, ids: RowIds, groups: Ints
) -> tuple[Ints, Ints]:
    """Today's rows that the old file has, each once, and the line that has it. `texts` are the old ids."""
    found = np.flatnonzero(rows >= 0)
    if (is_repeated := np.bincount(rows[found])[rows[found]] > 1).any():
        # Where 7 is still here, 007 is an id that has gone, and not another spelling of it.
        written = Column(texts).take(found).texts
        is_exact = arrow.to_numpy(pc.equal(written, ids.texts.take(arrow.from_numpy(rows[found]))))
        found = found[is_exact | ~is_repeated | ~np.isin(rows[found], rows[found[is_exact]])]
    rows, lines = rows[found], lines[found]
    labels, firsts = group([rows], len(rows))
    if (differs := groups[lines] != groups[lines[firsts]][labels]).any():
        at = int(differs.argmax())
        raise WhirlError(
            f"{place_of(table, lines[at])}: the id {ids.shown(rows[at])} is repeated from row "
            f"{lines[firsts[labels[at]]] + 1}, in another group"
        )
    return rows[firsts], lines[firsts]


def _tidy(names: pa.Array) -> pa.Array:
    names = pc.utf8_trim_whitespace(names)
    if holds(names, _THOUSANDS).any() and holds(names, rf"{_THOUSANDS}|^\d+$").all():
        names = pc.replace_substring_regex(names, r"\D", "")
    is_decimal = holds(names, r"[.,]00?$").any()
    return pc.replace_substring_regex(names, r"^(\d+)[.,]00?$", r"\1") if is_decimal else names


def _numbering(names: pa.Array) -> tuple[str, int, Ints]:
    """The prefix and width that ids such as `C-0012` share, and their numbers. Other ids count as 0."""
    prefix = re.sub(r"\d+$", "", names[0].as_py()) if len(names) else ""
    digits = pc.utf8_slice_codeunits(names, len(prefix))
    if not (arrow.to_numpy(pc.starts_with(names, prefix)) & holds(digits, r"^\d{1,18}$")).all():
        prefix, digits = "", arrow.keep(names, holds(names, r"^\d{1,18}$"))
    return prefix, pc.min(pc.binary_length(digits)).as_py() or 1, arrow.to_numpy(digits.cast(pa.int64()))


def _shared(ones: Ints, others: Ints, names: pa.Array) -> list[tuple[GroupId, list[GroupId]]]:
    """Of distinct pairs of places in `names`, each one that has several others, and those."""
    counts = np.bincount(ones)
    edges = np.flatnonzero(counts[ones] > 1)
    members = names.take(arrow.from_numpy(others[edges[sort_order([ones[edges], others[edges]])]]))
    lists = pa.LargeListArray.from_arrays(arrow.from_numpy(offsets_of(counts[counts > 1])), members)
    heads = names.take(arrow.from_numpy(np.flatnonzero(counts > 1)))
    return list(zip(heads.to_pylist(), lists.to_pylist(), strict=True))


def _listed(names: Sequence[GroupId]) -> str:
    return ", ".join(map(str, names[:_SHOWN])) + (", …" if len(names) > _SHOWN else "")
