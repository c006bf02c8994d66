"""Reads what people have sheets of pairs of rows, and refuses answers that cannot all be true."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask, group
from whirl.errors import WhirlError, counted, quoted
from whirl.jobs.inputs import Input
from whirl.jobs.sheets import place_of, read_sheet
from whirl.linkage.clustering.constraints import NO_LABELS, Labels
from whirl.linkage.entities.ids import SIDES, BothIds, RowIds
from whirl.linkage.entities.renumbering import follow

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


class AnswerSheet(NamedTuple):
    """Answers as they were given, unchecked. `places` say where each stands, for an error."""

    left: Ints
    right: Ints
    verdicts: Ints
    places: Sequence[str]
    notices: Sequence[str] = ()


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
    def of(cls, sources: Sequence[AnswerSheet], ids: BothIds, one_to_one: bool = False) -> Self:
        left, right, verdicts = (
            np.concatenate([np.empty(0, np.int64), *(source[part] for source in sources)])
            for part in range(3)
        )
        if is_one_table := ids[0] is ids[1]:
            left, right = np.minimum(left, right), np.maximum(left, right)
        given = AnswerSheet(left, right, verdicts, [place for source in sources for place in source.places])
        _require_agreement(given, ids)
        if one_to_one:
            _require_one_partner(given, ids)
        # Whatever decides a pair comes before a doubt about it.
        order = np.argsort(verdicts == UNSURE, kind="stable")
        if is_one_table:
            order = order[left[order] != right[order]]
        firsts = order[group([left[order], right[order]], len(order)).firsts]
        sure, unsure = firsts[verdicts[firsts] != UNSURE], firsts[verdicts[firsts] == UNSURE]
        notices = [notice for source in sources for notice in source.notices]
        return cls(left[sure], right[sure], verdicts[sure] == YES, (left[unsure], right[unsure]), notices)


NO_ANSWERS = Answers(*NO_LABELS, unsure=(NO_LABELS.left, NO_LABELS.right))


def read_answers(sources: Sequence[object], ids: BothIds, one_to_one: bool = False) -> Answers:
    """From paths, or tables in memory."""
    return Answers.of([read_answer_sheet(source, ids) for source in sources], ids, one_to_one)


def read_answer_sheet(source: object, ids: BothIds) -> AnswerSheet:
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
    may_move = any(own.may_be_positions for own in ids)
    if len(gone := rows[~is_here] + 1):
        listed = ", ".join(map(str, gone[:_ROWS_SHOWN])) + (", …" if len(gone) > _ROWS_SHOWN else "")
        notice = f"{table.title}: skipped {counted(len(gone), 'answer')} (row {listed}) whose rows have gone"
        advice = " or changed; if a column names each row for good, give it to --id"
        notices.append(notice + advice if may_move else notice)
    if may_move and table.path and len(rows) and not any("." in name for name in table.names):
        notices.append(f"{table.title} names rows by number alone, so it holds only while no row moves")
    places = [place_of(table, row) for row in rows[is_here].tolist()]
    return AnswerSheet(left[is_here], right[is_here], verdicts[is_here], places, notices)


def _rows_meant(sheet: Input, lines: Ints, ids: RowIds, sides: Sequence[str]) -> list[Ints]:
    """For each of the `sides`, today's rows for these lines of the sheet; -1 for one that has gone."""
    keys = [sheet.find(f"{side}_id") for side in sides]
    named = np.concatenate(
        [
            ids.require(sheet, key, lines, _with_sources(sheet, side, key, lines, ids), may_be_gone=True)
            for side, key in zip(sides, keys, strict=True)
        ]
    )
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


def _with_sources(sheet: Input, side: str, key: int, lines: Ints, ids: RowIds) -> pa.Array | None:
    """A store's own answers have each source in a column beside the key."""
    if ids.source is None or not sheet.has(f"{side}_source"):
        return None
    sources, keys = (sheet.column(at).take(lines).texts for at in (sheet.find(f"{side}_source"), key))
    return pc.coalesce(pc.binary_join_element_wise(sources, keys, arrow.scalar(":")), keys)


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


def _require_agreement(given: AnswerSheet, ids: BothIds) -> None:
    left, right, verdicts, places, _ = given
    yes, no = np.flatnonzero(verdicts == YES), np.flatnonzero(verdicts == NO)
    if ids[0] is ids[1] and len(alone := no[left[no] == right[no]]):
        row = ids[0].shown(left[alone[0]])
        raise WhirlError(f"{places[alone[0]]}: {row} is paired with itself, and the answer is no")
    pairs = left * len(ids[1]) + right
    clashes = no[np.isin(pairs[no], pairs[yes])]
    if len(clashes):
        reason = f"the same ({places[yes[pairs[yes] == pairs[clashes[0]]][0]]})"
    elif ids[0] is ids[1] and len(yes) and len(no):
        clashes, reason = _joined_by_chains(given, yes, no, ids[0])
    if len(clashes):
        pair = f"{ids[0].shown(left[clashes[0]])} and {ids[1].shown(right[clashes[0]])}"
        more = (
            f"; {counted(len(clashes) - 1, 'more answer')} of no cannot hold either"
            if clashes[1:].size
            else ""
        )
        raise WhirlError(
            f"answers contradict each other: {pair} are different ({places[clashes[0]]}), but {reason}{more}",
            hint="correct one of these answers, or make it unsure",
        )


def _joined_by_chains(given: AnswerSheet, yes: Ints, no: Ints, ids: RowIds) -> tuple[Ints, str]:
    """The answers of no whose rows a chain of yes joins, and the chain of the first."""
    from scipy.sparse import csgraph, csr_array

    rows, ends = np.unique(np.concatenate([given.left, given.right]), return_inverse=True)
    one, other = ends.astype(np.int32).reshape(2, -1)
    graph = csr_array((np.ones(len(yes)), (one[yes], other[yes])), (len(rows), len(rows)))
    labels = csgraph.connected_components(graph, directed=False)[1]
    if not len(clashes := no[labels[one[no]] == labels[other[no]]]):
        return clashes, ""
    chain, end = [one[clashes[0]]], other[clashes[0]]
    towards_end = csgraph.breadth_first_order(graph, end, directed=False)[1]
    while chain[-1] != end:
        chain.append(towards_end[chain[-1]])
    links = []
    for near, far in pairwise(chain[: _LINKS_SHOWN + 1]):
        at = yes[(one[yes] == min(near, far)) & (other[yes] == max(near, far))][0]
        links.append(f"{' = '.join(map(ids.shown, rows[[near, far]]))} ({given.places[at]})")
    if (rest := len(chain) - 1 - _LINKS_SHOWN) > 0:
        links.append(f"and {counted(rest, 'more link')}")
    return clashes, f"a chain of yes joins them: {', '.join(links)}"


def _require_one_partner(given: AnswerSheet, ids: BothIds) -> None:
    yes, sides = np.flatnonzero(given.verdicts == YES), (given.left, given.right)
    yes = yes[group([given.left[yes], given.right[yes]], len(yes)).firsts]
    for side, rows in enumerate(sides):
        if len(twice := np.flatnonzero(np.bincount(rows[yes]) > 1)):
            partners = " and ".join(
                f"{ids[1 - side].shown(sides[1 - side][at])} ({given.places[at]})"
                for at in yes[rows[yes] == twice[0]][:2]
            )
            raise WhirlError(
                f"answers contradict one-to-one: {ids[side].shown(twice[0])} of {ids[side].table.title} "
                f"is the same as both {partners}",
                hint="correct one of these answers, or leave out --one-to-one",
            )
