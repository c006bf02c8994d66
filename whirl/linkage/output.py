"""Turns the matches into what `--merge` and `--previous` ask for."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Ints, group
from whirl.errors import WhirlError
from whirl.explanations.structure import Derivation
from whirl.jobs.programs import fresh_names
from whirl.linkage.entities.ids import BothIds, ids_of
from whirl.linkage.entities.joined_rows import stacked
from whirl.linkage.entities.preferences import Preferences
from whirl.linkage.entities.stable_ids import Changes, read_previous
from whirl.linkage.entities.survivorship import merged
from whirl.linkage.programs.dedupe import DedupeProgram
from whirl.linkage.programs.join import JoinProgram
from whirl.linkage.result import Matched
from whirl.linkage.schema.fields import FieldMapping
from whirl.linkage.schema.sources import Stacked
from whirl.linkage.settings import MatchSettings


class Output:
    """Making one checks the rules, and reads the previous file. A dedupe leaves its group ids in `names`."""

    names: pa.Array | None = None
    changes: Changes | None = None

    def __init__(self, settings: MatchSettings, ids: BothIds, fields: Sequence[FieldMapping]) -> None:
        self._ids, self._fields, table = ids, fields, ids[0].table
        if isinstance(table, Stacked) and (settings.is_merging or settings.previous is not None):
            table = table.folded([field.left for field in fields])
            ids = ids_of(table, table, settings.id, 0)
        self._merged = ids[0]
        self._rules = Preferences.of(settings.prefer, ids, fields) if settings.is_merging else None
        self._previous, self.notices = None, list[str]()
        if settings.previous is not None:
            is_join = ids[0] is not ids[1]
            if is_join and not settings.is_merging:
                raise WhirlError(
                    "`previous` keeps the ids of groups, which a join has only when it is merged",
                    hint="add --merge (in Python, `merge=True`)",
                )
            self._previous = read_previous(settings.previous, self._ids[0], is_join, self._merged)
            self.notices += self._previous.notices

    def of(self, result: Matched, task: DedupeProgram | JoinProgram) -> Matched:
        return (
            self._of_pairs(result, task.rows)
            if isinstance(task, JoinProgram)
            else self._of_groups(result, task.groups)
        )

    def _of_groups(self, result: Matched, groups: Ints) -> Matched:
        """`groups` count from 0."""
        rows, self.names = self._ids[0], arrow.from_numpy(groups + 1)
        if self._previous is not None:
            self.names, self.changes = self._previous.carry_over(groups)
        if self._rules is not None:
            table, notices = merged(self._merged.table.table, groups, rows.listed, self._rules, self.names)
            self.notices += notices
            return _as_merged(result, self._with_changes(table), groups)
        if self.changes is None:
            return result
        table, place = result._table, rows.table.table.num_columns
        table = self._with_changes(table.set_column(place, table.column_names[place], self.names))
        return Matched(table, result._scores, result.notices, result.query, result._sides, result._reasons)

    def _of_pairs(self, result: Matched, pairs: tuple[Ints, Ints]) -> Matched:
        if self._rules is None:
            return result
        left = pairs[0]
        table, groups, ids = stacked(self._ids, self._fields, pairs)
        owners, firsts = group([left], len(left))
        names = arrow.from_numpy(np.arange(len(firsts)) + 1)
        if self._previous is not None:
            names, self.changes = self._previous.carry_over(np.arange(len(firsts)), left[firsts])
        table, notices = merged(table, groups, ids, self._rules, names.take(arrow.from_numpy(groups)))
        self.notices += notices
        return _as_merged(result, self._with_changes(table), owners)

    def _with_changes(self, table: pa.Table) -> pa.Table:
        added = {} if self.changes is None else self.changes.columns(self._rules is not None)
        names = table.column_names + fresh_names(added, table.column_names)
        return pa.Table.from_arrays([*table.columns, *added.values()], names)


def _as_merged(result: Matched, table: pa.Table, owners: Ints) -> Matched:
    """A merged row has the score, and the reasons, of the weakest line that it came from."""
    scores = result._scores
    order = np.argsort(scores, kind="stable")
    firsts = order[group([owners[order]], len(order)).firsts]
    weakest = np.empty(len(table), np.int64)
    weakest[owners[firsts]] = firsts

    def reasons(row: int) -> list[Derivation]:
        return result._reasons(int(weakest[row]))

    return Matched(table, scores[weakest], result.notices, result.query, [], reasons)
