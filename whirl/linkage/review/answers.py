"""Reads what people have said of pairs of rows, and refuses answers that cannot all be true."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask, find, group
from whirl.errors import WhirlError, counted, quoted
from whirl.jobs.inputs import Input
from whirl.jobs.sheets import place_of, read_sheet
from whirl.linkage.clustering.constraints import Labels
from whirl.linkage.entities.following import follow
from whirl.linkage.entities.ids import SIDES, BothIds, RowIds

# These names are the format's version. Columns `left.NAME` and `right.NAME` may follow, with the rows' cells.
COLUMNS = ("left_id", "right_id", "same")
NO, YES, UNSURE = range(3)
WORDS = ("no", "yes", "unsure")
# A spreadsheet saves true and false in its own language.
_SPELLINGS = {
    **dict.fromkeys(("no", "n", "0", "false", "f", "falsch", "faux", "falso", "onwaar"), NO),
    **dict.fromkeys(("yes", "y", "1", "true", "t", "wahr", "vrai", "verdadero", "vero", "waar"), YES),
    **dict.fromkeys(("unsure", "u", "?"), UNSURE),
}
_LINKS_SHOWN = _ROWS_SHOWN = 12
# Files that are copied together get slightly different times.
_SAME_TIME = 2


class Said(NamedTuple):
    """One source's answers as they stand, and the `rows` of it that hold them, if it has rows."""

    left: Ints
    right: Ints
    verdicts: Ints
    title: str
    rows: Ints | None = None
    notices: Sequence[str] = ()

    def place(self, at: int) -> str:
        return self.title if self.rows is None else f"{self.title}, row {self.rows[at] + 1}"


@dataclass(frozen=True, eq=False)
class Answers:
    """Distinct pairs of row positions, in the order given. In one table, `left` is less than `right`.

    `unsure` has the left and right rows of the pairs that were looked at and never decided.
    """

    left: Ints
    right: Ints
    same: Mask
    unsure: tuple[Ints, Ints]
    notices: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.same)

    @property
    def labels(self) -> Labels:
        return Labels(self.left, self.right, self.same)

    @classmethod
    def of(cls, sources: Sequence[Said], ids: BothIds, one_to_one: bool = False) -> Self:
        pooled = _Pooled(sources, ids)
        pooled.require_agreement()
        if one_to_one:
            pooled.require_one_partner()
        left, right, verdicts = pooled.left, pooled.right, pooled.verdicts
        # Whatever decides a pair comes before a doubt about it.
        order = np.argsort(verdicts == UNSURE, kind="stable")
        if pooled.is_one_table:
            order = order[left[order] != right[order]]
        firsts = order[group([left[order], right[order]], len(order)).firsts]
        sure, unsure = firsts[verdicts[firsts] != UNSURE], firsts[verdicts[firsts] == UNSURE]
        notices = [notice for source in sources for notice in source.notices]
        return cls(left[sure], right[sure], verdicts[sure] == YES, (left[unsure], right[unsure]), notices)


def read_answers(sources: Sequence[object], ids: BothIds, one_to_one: bool = False) -> Answers:
    """From paths, or tables in memory."""
    return Answers.of([said_in(source, ids) for source in sources], ids, one_to_one)


def said_in(source: object, ids: BothIds) -> Said:
    table = read_sheet("Answers", source)
    same = [table.find(name) for name in COLUMNS][-1]
    rows = np.flatnonzero(table.column(same).present)
    texts = table.column(same).take(rows).texts
    words = pc.replace_substring_regex(pc.utf8_lower(pc.utf8_trim_whitespace(texts)), r"^'|[.,]0+$", "")
    known = pc.index_in(words, arrow.from_strings(list(_SPELLINGS)))
    if known.null_count:
        at = int(arrow.validity(known).argmin())
        raise WhirlError(
            f"{place_of(table, rows[at])}: {quoted(texts[at].as_py())} in `same` is not an answer",
            hint="write yes, no or unsure, or leave it blank",
        )
    verdicts = np.array(list(_SPELLINGS.values()))[arrow.to_numpy(known)]
    if ids[0] is ids[1]:
        left, right = _rows_meant(table, rows, ids[0], SIDES)
    else:
        [left], [right] = (
            _rows_meant(table, rows, own, [side]) for own, side in zip(ids, SIDES, strict=True)
        )
    if len(rows) and max(left.max(), right.max()) < 0:
        raise WhirlError(
            f"no answer in {table.title} is about a row of {ids[0].table.title}", hint=ids[0].hint
        )
    is_here, notices = (left >= 0) & (right >= 0), []
    if len(gone := rows[~is_here] + 1):
        listed = ", ".join(map(str, gone[:_ROWS_SHOWN])) + (", …" if len(gone) > _ROWS_SHOWN else "")
        notice = f"{table.title}: skipped {counted(len(gone), 'answer')} (row {listed}) whose rows have gone"
        if any(own.may_be_positions for own in ids):
            notice += " or changed; if a column names each row for good, give it to --id"
        notices.append(notice)
    if (
        table.path
        and len(rows)
        and any(own.may_be_positions for own in ids)
        and not any("." in name for name in table.names)
    ):
        notices.append(f"{table.title} names rows by number alone, so it holds only while no row moves")
    return Said(left[is_here], right[is_here], verdicts[is_here], table.title, rows[is_here], notices)


def _rows_meant(sheet: Input, lines: Ints, ids: RowIds, sides: Sequence[str]) -> list[Ints]:
    """For each of the `sides`, today's rows for these lines of the sheet; -1 for one that has gone."""
    keys = [sheet.find(f"{side}_id") for side in sides]
    named = np.concatenate([ids.require(sheet, key, lines, may_be_gone=True) for key in keys])
    cells = {
        at: pa.concat_arrays([sheet.column(sheet.find(f"{side}.{name}")).take(lines).texts for side in sides])
        for name, at in ids.other_columns.items()
        if all(sheet.has(f"{side}.{name}") for side in sides)
    }
    is_shown = np.any([np.zeros(len(named), np.bool_), *map(arrow.validity, cells.values())], axis=0)
    if ids.may_be_positions and not is_shown.all():
        _require_unchanged(sheet, ids)
    rows = named.copy()
    if is_shown.any():
        cells = {at: texts.filter(arrow.from_numpy(is_shown)) for at, texts in cells.items()}
        followed = follow(ids, named[is_shown], cells, np.flatnonzero(is_shown))
        if followed.is_renumbered and not is_shown.all():
            raise _unchecked(sheet, ids, "has been renumbered")
        if followed.is_renumbered or ids.may_be_positions:
            rows[is_shown] = followed.rows
    first, *others = np.split(rows, len(sides))
    # Two rows with equal cells are both found at the first of them.
    return [
        first,
        *(np.where((other == first) & np.not_equal(*np.split(named, 2)), -1, other) for other in others),
    ]


def _require_unchanged(sheet: Input, ids: RowIds) -> None:
    """A row number with no cells holds for the file that was there when it was written."""
    paths = [os.path.expanduser(table.path or "") for table in (ids.table, sheet)]
    if (
        all(map(os.path.isfile, paths))
        and os.path.getmtime(paths[0]) > os.path.getmtime(paths[1]) + _SAME_TIME
    ):
        raise _unchecked(sheet, ids, "was saved later")


def _unchecked(sheet: Input, ids: RowIds, reason: str) -> WhirlError:
    remedy = "if its rows are in the same places, save the answers again"
    if ids.name is not None:
        remedy = f"if {quoted(ids.name)} names each row for good, give it to --id"
    return WhirlError(
        f"{sheet.title} names rows by number alone, and {ids.table.title} {reason}",
        hint=f"{remedy}; or run on the table as it was with --report, whose download adds the rows' cells",
    )


class _Pooled:
    """The answers of all sources, one after another."""

    def __init__(self, sources: Sequence[Said], ids: BothIds) -> None:
        self._sources, self._ids, self.is_one_table = sources, ids, ids[0] is ids[1]
        self.left, self.right, self.verdicts = (
            np.concatenate([np.empty(0, np.int64), *(getattr(source, part) for source in sources)])
            for part in ("left", "right", "verdicts")
        )
        if self.is_one_table:
            self.left, self.right = np.minimum(self.left, self.right), np.maximum(self.left, self.right)

    def require_agreement(self) -> None:
        yes, no = (np.flatnonzero(self.verdicts == verdict) for verdict in (YES, NO))
        if self.is_one_table and len(alone := no[self.left[no] == self.right[no]]):
            row = self._ids[0].shown(self.left[alone[0]])
            raise WhirlError(f"{self._place(alone[0])}: {row} is paired with itself, and the answer is no")
        pairs = self.left * len(self._ids[1]) + self.right
        affirmed, firsts = np.unique(pairs[yes], return_index=True)
        opposed = find(affirmed, pairs[no])
        if len(clashes := np.flatnonzero(opposed >= 0)):
            denial, assent = no[clashes[0]], yes[firsts[opposed[clashes[0]]]]
            raise self._contradiction(denial, f"the same ({self._place(assent)})", len(clashes))
        if self.is_one_table and len(yes) and len(no):
            self._require_no_chain(yes, no)

    def require_one_partner(self) -> None:
        yes, sides = np.flatnonzero(self.verdicts == YES), (self.left, self.right)
        yes = yes[group([self.left[yes], self.right[yes]], len(yes)).firsts]
        for side, rows in enumerate(sides):
            if len(twice := np.flatnonzero(np.bincount(rows[yes]) > 1)):
                own, others = self._ids[side], self._ids[1 - side]
                partners = " and ".join(
                    f"{others.shown(sides[1 - side][at])} ({self._place(at)})"
                    for at in yes[rows[yes] == twice[0]][:2]
                )
                raise WhirlError(
                    f"answers contradict one-to-one: {own.shown(twice[0])} of {own.table.title} "
                    f"is the same as both {partners}",
                    hint="correct one of these answers, or leave out --one-to-one",
                )

    def _require_no_chain(self, yes: Ints, no: Ints) -> None:
        from scipy.sparse import csgraph, csr_array

        rows, ends = np.unique(np.concatenate([self.left, self.right]), return_inverse=True)
        one, other = ends.astype(np.int32).reshape(2, -1)
        graph = csr_array((np.ones(len(yes)), (one[yes], other[yes])), (len(rows), len(rows)))
        labels = csgraph.connected_components(graph, directed=False)[1]
        if not len(clashes := no[labels[one[no]] == labels[other[no]]]):
            return
        start, end = one[clashes[0]], other[clashes[0]]
        towards_end = csgraph.breadth_first_order(graph, end, directed=False)[1]
        chain = [start]
        while chain[-1] != end:
            chain.append(towards_end[chain[-1]])
        links = []
        for near, far in pairwise(chain[: _LINKS_SHOWN + 1]):
            at = yes[(one[yes] == min(near, far)) & (other[yes] == max(near, far))][0]
            links.append(f"{' = '.join(map(self._ids[0].shown, rows[[near, far]]))} ({self._place(at)})")
        if (rest := len(chain) - 1 - _LINKS_SHOWN) > 0:
            links.append(f"and {counted(rest, 'more link')}")
        raise self._contradiction(clashes[0], f"a chain of yes joins them: {', '.join(links)}", len(clashes))

    def _contradiction(self, denial: int, reason: str, count: int) -> WhirlError:
        pair = f"{self._ids[0].shown(self.left[denial])} and {self._ids[1].shown(self.right[denial])}"
        more = f"; {counted(count - 1, 'more answer')} of no cannot hold either" if count > 1 else ""
        return WhirlError(
            f"answers contradict each other: {pair} are different ({self._place(denial)}), "
            f"but {reason}{more}",
            hint="correct one of these answers, or make it unsure",
        )

    def _place(self, at: int) -> str:
        for source in self._sources:
            if at < len(source.left):
                break
            at -= len(source.left)
        return source.place(at)
