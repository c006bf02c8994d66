"""One row for each group, made so that values which belong together come from one row."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask, group, offsets_of, run_starts, sort_order
from whirl.columns.arrow import holds
from whirl.columns.column import Column
from whirl.columns.numbers import read_numbers
from whirl.columns.relation import arrays_of
from whirl.errors import WhirlError, closest, counted, quoted, suggestion
from whirl.jobs.programs import fresh_names
from whirl.linkage.entities.ids import SIDES, join_cells
from whirl.linkage.entities.preferences import Preference, Preferences
from whirl.linkage.kinds.date import day_numbers, read_dates, seconds_of_day
from whirl.linkage.kinds.placeholders import is_placeholder

_ADDED = ("group", "group_size", "ids", "conflicts")
_SAMPLE = 1000
_BY_VALUE = ("commonest", "longest")
_TRUE = r"^(y|yes|true|t|1|x|j|ja|wahr|waar|oui|vrai|s[iíì]|sim|vero|verdadero)$"
_FALSE = r"^(n|no|false|f|0|nein|nee|falsch|onwaar|non|faux|não|falso)$"
# With dots, the day always comes first.
_EITHER_WAY = r"^(\d\d?)([-/])(\d\d?)([-/])"
_TELLING = r"^(1[3-9]|[23]\d)[-/]|^\d\d?[-/](1[3-9]|[23]\d)[-/]"
_NO_DATE = r"^0000-00-00"
_AS_ISO = "write dates as 2024-03-31, or 2024-03-31 17:45"


class Merged(NamedTuple):
    table: pa.Table
    notices: list[str]


def merged(table: pa.Table, groups: Ints, ids: pa.Array, rules: Preferences, names: pa.Array) -> Merged:
    """The table's columns and then those of `_ADDED`, in the order in which groups appear.

    `names` has each row's group id. `conflicts` names the columns in which a group has other values too.
    """
    labels, firsts = group([groups], len(groups))
    survivors, columns, notices = _Survivors(table, labels, ids, rules), list(arrays_of(table)), []
    conflicts = np.zeros((len(firsts), len(columns)), np.bool_)
    for bundle in rules.bundles:
        rule, judged = rules.rule_for(bundle)
        rows = survivors.best_rows(rule, judged)
        for at in bundle:
            values = survivors.values[at]
            columns[at] = columns[at].take(arrow.from_numpy(rows))
            if at not in rules.keys:
                conflicts[labels[(values.codes >= 0) & (values.codes != values.codes[rows][labels])], at] = (
                    True
                )
            is_ruled = at in rules.by_column or (None in rules.by_column and rule.name not in _BY_VALUE)
            if not is_ruled and (is_open := conflicts[:, at] & values.conflicting_flags(rows)).any():
                columns[at] = pc.if_else(
                    arrow.from_numpy(is_open), values.all_flags(), Column(columns[at]).texts
                )
                notices.append(
                    f"the rows of {counted(int(is_open.sum()), 'group')} disagree on "
                    f"{quoted(table.column_names[at])}, which lists all they say; --prefer COL=RULE chooses"
                )
    sizes, header = np.bincount(labels), arrow.from_strings(table.column_names)
    added = [
        names.take(arrow.from_numpy(firsts)),
        arrow.from_numpy(sizes),
        join_cells(ids.take(arrow.from_numpy(sort_order([labels]))), offsets_of(sizes)),
        join_cells(
            header.take(arrow.from_numpy(conflicts.nonzero()[1].copy())), offsets_of(conflicts.sum(axis=1))
        ),
    ]
    header = table.column_names + fresh_names(_ADDED, table.column_names)
    return Merged(pa.Table.from_arrays(columns + added, header), notices)


class _Values:
    """A column in groups. Values that differ only in case or spacing share a code, and no value has -1.

    For each row, `support` counts the rows of its group with its value, and `fullness` that value's letters.
    """

    def __init__(self, column: Column, labels: Ints) -> None:
        # A row that is alone has no rival. The first rows still help to tell a column of yes and no.
        is_read = (np.bincount(labels)[labels] > 1) | (np.arange(len(labels)) < _SAMPLE)
        cells = Column(arrow.keep(column.texts, is_read & column.present))
        self._cells, self._labels = cells, labels
        folded = _folded(cells.distinct)
        is_true, is_false = holds(folded, _TRUE), holds(folded, _FALSE)
        is_value = is_true | is_false | ~is_placeholder(cells.distinct)
        self._is_flag = bool(is_true.any() and (is_true | is_false)[is_value].all())
        codes = is_true.astype(np.int64) if self._is_flag else Column(folded).codes
        self.codes = np.append(np.where(is_value, codes, -1), -1)[cells.codes]
        self.fullness = np.append(arrow.to_numpy(pc.utf8_length(folded)) * is_value, 0)[cells.codes]
        self._equals = group([labels, self.codes], len(labels))
        self.support = np.bincount(self._equals.labels)[self._equals.labels] * (self.codes >= 0)

    def conflicting_flags(self, rows: Ints) -> Mask:
        """For each group: is this a column of yes and no, in which it has both, or a yes that `rows` lack?"""
        has_yes, has_no = (
            np.bincount(self._labels[self.codes == code], minlength=len(rows)) > 0 for code in (1, 0)
        )
        return self._is_flag & has_yes & (has_no | (self.codes[rows] < 0))

    def all_flags(self) -> pa.Array:
        """Each group's different values, in one cell."""
        rows = self._equals.firsts[self.codes[self._equals.firsts] >= 0]
        rows = rows[sort_order([self._labels[rows]])]
        counts = np.bincount(self._labels[rows], minlength=self._labels.max() + 1)
        return join_cells(self._cells.take(rows).array, offsets_of(counts))


class _Survivors:
    """Chooses among the rows of each group."""

    def __init__(self, table: pa.Table, labels: Ints, ids: pa.Array, rules: Preferences) -> None:
        self.columns, self._names = [Column(array) for array in arrays_of(table)], table.column_names
        self._labels, self._ids, self._titles = labels, ids, rules.titles
        self._is_stacked, self._is_sample = rules.is_stacked, rules.is_sample
        self.values = [_Values(column, labels) for column in self.columns]
        self._everything = [at for at in range(len(self.columns)) if at not in rules.keys]
        self._ranks = {
            rule: self._by_source(rule) if rule.name == "source" else self._by_date(rule)
            for rule in rules.by_column.values()
            if rule.column >= 0
        }
        self._by_column = rules.by_column

    def best_rows(self, rule: Preference, judged: list[int]) -> Ints:
        """Of the rows with any value in the `judged` columns, the rule's choice; then the most typical."""
        is_ruled = any(at in self._by_column for at in judged)
        scope = judged if is_ruled else self._everything
        if rule.name in _BY_VALUE:
            keys = [-self._total("fullness", scope)] if rule.name == "longest" else []
            keys += [-self._total("support", scope), -self._total("fullness", scope)]
        elif rule.name in SIDES:
            # A left row's partners stay in the order of their scores.
            keys = [(self._is_right != (rule.name == "right")).astype(np.int64)]
        else:
            keys = [self._ranks[rule], -self._total("support", self._everything)]
        is_void = self._total("support", judged) == 0
        order = sort_order([self._labels, is_void.astype(np.int64), *keys])
        return order[run_starts([self._labels[order]])]

    def _total(self, figure: str, columns: list[int]) -> Ints:
        return sum(
            (getattr(self.values[at], figure) for at in columns), np.zeros(len(self._labels), np.int64)
        )

    @cached_property
    def _is_right(self) -> Mask:
        return (
            holds(self._ids, f"^{SIDES[1]}:") if len(self._titles) > 1 else np.zeros(len(self._ids), np.bool_)
        )

    def _by_date(self, rule: Preference) -> Ints:
        """Each source, or table of a join, may spell its dates in its own way."""

        def place(rows: Ints, at: int) -> str:
            row, name = int(rows[at]), self._names[rule.column]
            if self._is_stacked:
                return f"the row {quoted(self._ids[row].as_py())}: {name}"
            if len(self._titles) == 1:
                return f"{self._titles[0]}, row {row + 1}: {name}"
            title, key = self._titles[int(self._is_right[row])], self._ids[row].as_py().partition(":")[2]
            return f"{title}, the row with the id {quoted(key)}: {name}"

        moments = np.empty(len(self._labels))
        sources = self.columns[0].codes if self._is_stacked else self._is_right
        for rows in (np.flatnonzero(sources == source) for source in np.unique(sources)):
            dates = self.columns[rule.column].take(rows)
            moments[rows] = _moments_of(dates, self._labels[rows], partial(place, rows))
        return _ranks_of(moments)

    def _by_source(self, rule: Preference) -> Ints:
        """A source may be absent one month. One that looks misspelled is a fault, as are all absent."""
        cells, wanted = Column(self.columns[rule.column].texts), _folded(arrow.from_strings(rule.values))
        sources = _folded(cells.distinct)
        places = pc.index_in(sources, wanted)
        is_listed = arrow.validity(places)
        others = cells.distinct.filter(arrow.from_numpy(~is_listed))[:1000].to_pylist()
        for value, occurs in zip(rule.values, pc.is_in(wanted, sources).to_pylist(), strict=True):
            if others and not (occurs or self._is_sample) and (not is_listed.any() or closest(value, others)):
                raise WhirlError(
                    f"no row of {' or '.join(self._titles)} has {quoted(value)} "
                    f"in {quoted(self._names[rule.column])}",
                    hint=suggestion(value, others, "values"),
                )
        last = len(rule.values)
        return np.append(np.where(is_listed, arrow.to_numpy(places), last), last).astype(np.int64)[
            cells.codes
        ]


def _folded(texts: pa.Array) -> pa.Array:
    """Without case or spacing."""
    return pc.binary_join(pc.utf8_split_whitespace(pc.utf8_lower(texts)), arrow.scalar(""))


def _moments_of(column: Column, groups: Ints, place: Callable[[int], str]) -> Floats:
    """Numbers that grow with time; -inf for no date. `place` names a row's cell, for an error."""
    if column.kind == "date":
        return np.where(column.present, column.moments.floats(), -np.inf)
    cells = Column(column.texts)
    texts = pc.utf8_trim_whitespace(cells.distinct)
    is_given = ~is_placeholder(texts) & ~holds(texts, _NO_DATE)

    def by_row(values: Floats) -> Floats:
        return np.append(np.where(is_given, values, -np.inf), -np.inf)[cells.codes]

    def fault(row: int, reason: str) -> WhirlError:
        return WhirlError(f"{place(row)} {quoted(cells.array[row].as_py())} {reason}", hint=_AS_ISO)

    # Years, versions, seconds since 1970 and a spreadsheet's day numbers are in order as they are.
    if not holds(texts, r"\d[-/:]\d").any() and (numbers := read_numbers(texts)).valid[is_given].all():
        return by_row(numbers.floats())
    moments = by_row(_seconds(texts))
    if np.isnan(moments).any():
        raise fault(int(np.isnan(moments).argmax()), "is not a date")
    if (is_open := holds(texts, _EITHER_WAY)).any() and not holds(texts, _TELLING).any():
        swapped = by_row(_seconds(pc.replace_substring_regex(texts, _EITHER_WAY, r"\3\2\1\4")))
        one, other = (sort_order([groups, _ranks_of(each)]) for each in (moments, swapped))
        if (differs := one != other).any():
            rows = np.flatnonzero(
                np.append(is_open, False)[cells.codes] & (groups == groups[one[differs][0]])
            )
            raise fault(
                int(rows[0]), "could have the day or the month first, and which is newer depends on it"
            )
    return moments


def _ranks_of(moments: Floats) -> Ints:
    """0 for the newest."""
    return np.unique(-moments, return_inverse=True)[1]


def _seconds(texts: pa.Array) -> Floats:
    """NaN for a text that is no date."""
    texts = pc.replace_substring(texts, ", ", " ")
    # Without their times, the texts are few.
    days = Column(pc.replace_substring_regex(texts, r"[ T]\d\d?:\d\d.*", ""))
    return np.asarray(day_numbers(read_dates(days.distinct))[days.codes] * 86_400 + seconds_of_day(texts))
