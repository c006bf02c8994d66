"""One row for each group, with the best value of each column."""

from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask, group, offsets_of, run_starts, sort_order
from whirl.columns.arrow import holds
from whirl.columns.column import Column
from whirl.columns.relation import arrays_of
from whirl.errors import WhirlError, closest, quoted, suggestion
from whirl.similarity.learned.cleaning import is_placeholder
from whirl.similarity.learned.wordlists import PLACEHOLDER_EMAIL
from whirl.tasks.matching.production.id_lists import joined
from whirl.tasks.matching.production.preferences import Rule, Rules
from whirl.tasks.matching.production.recency import moments_of, ranks_of
from whirl.tasks.matching.production.stacking import SIDES
from whirl.tasks.programs import fresh_names

_ADDED = ("group", "group_size", "ids")


def merged(
    table: pa.Table, groups: Ints, ids: pa.Array, rules: Rules | None = None, names: pa.Array | None = None
) -> pa.Table:
    """The table's columns, then `group`, `group_size` and `ids`, in the order in which groups appear.

    `group` is as in `groups`, or in `names` if that gives each row's group another id.
    """
    rules = rules or Rules()
    labels, firsts = group([groups], len(groups))
    judge = _Judge(table, labels, ids, rules)
    columns = []
    for at, cells in enumerate(judge.columns):
        rows, rule = firsts.copy(), rules.rule_for(at)
        # No id is fuller than another.
        if at in rules.by_column or not cells.texts.equals(ids):
            best = judge.best_rows(cells, rule)
            rows[labels[best]] = best
        columns.append(cells.take(rows).array)
    sizes = np.bincount(labels)
    added = [
        (arrow.from_numpy(groups) if names is None else names).take(arrow.from_numpy(firsts)),
        arrow.from_numpy(sizes),
        joined(ids.take(arrow.from_numpy(sort_order([labels]))), offsets_of(sizes)),
    ]
    return pa.Table.from_arrays(columns + added, table.column_names + fresh_names(_ADDED, table.column_names))


class _Judge:
    """Chooses among the rows of each group that has several."""

    def __init__(self, table: pa.Table, labels: Ints, ids: pa.Array, rules: Rules) -> None:
        self.columns, self._names = [Column(array) for array in arrays_of(table)], table.column_names
        self._labels, self._ids, self._titles = labels, ids, rules.titles
        self._rivals = np.flatnonzero(np.bincount(labels)[labels] > 1)
        self._ranks = {rule: self._rank_rows(rule) for rule in dict.fromkeys(rules.by_column.values())}

    def best_rows(self, column: Column, rule: Rule) -> Ints:
        """One row from each group that has a choice, and any value."""
        rows = self._rivals[column.present[self._rivals]]
        if not len(rows):
            return rows
        labels, cells = self._labels[rows], Column(column.take(rows).texts)
        folded = Column(_folded(cells.distinct))
        is_void = is_placeholder(cells.distinct) | holds(folded.array, PLACEHOLDER_EMAIL)
        fullness = arrow.to_numpy(pc.utf8_length(folded.array))[cells.codes]
        values = group([labels, folded.codes[cells.codes]], len(rows)).labels
        spellings = group([labels, cells.codes], len(rows)).labels
        ranks = self._ranks.get(rule)
        order = sort_order(
            [
                labels,
                is_void[cells.codes].astype(np.int64),
                *([-fullness] if rule.name == "longest" else [] if ranks is None else [ranks[rows]]),
                -np.bincount(values)[values],
                -fullness,
                # Values are numbered as they appear. The last keys choose among one value's spellings.
                values,
                -np.bincount(spellings)[spellings],
                holds(cells.distinct, r"^\s|\s\s|\s$")[cells.codes].astype(np.int64),
            ]
        )
        return rows[order[run_starts([labels[order]])]]

    def _rank_rows(self, rule: Rule) -> Ints | None:
        """The least is preferred. A rule that looks only at values has no ranks."""
        if rule.name in SIDES:
            return np.where(self._is_right == (rule.name == "right"), 0, 1)
        if rule.name == "source":
            return self._by_source(rule)
        return self._by_date(rule) if rule.name == "newest" else None

    @cached_property
    def _is_right(self) -> Mask:
        return (
            holds(self._ids, f"^{SIDES[1]}:") if len(self._titles) > 1 else np.zeros(len(self._ids), np.bool_)
        )

    def _by_date(self, rule: Rule) -> Ints:
        """Each table of a join may spell its dates in its own way."""

        def place(rows: Ints, at: int) -> str:
            row, name = int(rows[at]), self._names[rule.column]
            if len(self._titles) == 1:
                return f"{self._titles[0]}, row {row + 1}: {name}"
            title, key = self._titles[int(self._is_right[row])], self._ids[row].as_py().partition(":")[2]
            return f"{title}, the row with the id {quoted(key)}: {name}"

        moments = np.empty(len(self._labels))
        for rows in map(np.flatnonzero, (~self._is_right, self._is_right)):
            dates = self.columns[rule.column].take(rows)
            moments[rows] = moments_of(dates, self._labels[rows], partial(place, rows))
        return ranks_of(moments)

    def _by_source(self, rule: Rule) -> Ints:
        """A source may be absent one month. One that looks misspelled is a fault, as are all absent."""
        cells, wanted = Column(self.columns[rule.column].texts), _folded(arrow.from_strings(rule.values))
        sources = _folded(cells.distinct)
        places = pc.index_in(sources, wanted)
        is_listed = arrow.validity(places)
        others = cells.distinct.filter(arrow.from_numpy(~is_listed))[:1000].to_pylist()
        for value, occurs in zip(rule.values, pc.is_in(wanted, sources).to_pylist(), strict=True):
            if others and not occurs and (not is_listed.any() or closest(value, others)):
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
