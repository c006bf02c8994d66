"""The answers that a store keeps, for as long as it has both of their records."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Ints
from whirl.columns.relation import arrays_of
from whirl.linkage.clustering.constraints import NO_LABELS, Labels
from whirl.linkage.entities.ids import SIDES
from whirl.linkage.review.answers import WORDS, Answers, AnswerSheet, read_answer_sheet
from whirl.linkage.store.intake import Intake
from whirl.linkage.store.matching import by_source, row_ids, stacked
from whirl.linkage.store.snapshot import KEYS, Layers, Snapshot, rows_named
from whirl.linkage.tables import Pairs


@dataclass(frozen=True, eq=False)
class StoredAnswers:
    """`labels` are about rows of the `records`. The entities of the `overturned` rows do not fit them yet."""

    records: Layers
    labels: Labels
    overturned: Ints
    have_changed: bool = False
    notices: Sequence[str] = ()

    @classmethod
    def of(cls, stored: Snapshot, intake: Intake, files: Sequence[object]) -> Self:
        """An answer in the `files` replaces an earlier one about that pair, and `unsure` takes it back."""
        settings, records, entities, is_live = intake.settings, intake.records, intake.before, intake.is_live
        old, count = NO_LABELS, len(entities)
        if stored.exists and len(table := stored.table("Answer")):
            cells = arrays_of(table)
            left, right = (rows_named(records, is_live, *keys) for keys in (cells[:2], cells[2:4]))
            is_kept, same = (left >= 0) & (right >= 0), arrow.holds(cells[4], "yes")
            old = Labels(left[is_kept], right[is_kept], same[is_kept])
        if not files or not is_live.any():
            return cls(records, old, NO_LABELS.left)
        rows = by_source(settings, records, is_live)[0]
        ids = row_ids(stacked(settings, records.take(rows)))
        sheets = [read_answer_sheet(file, ids) for file in files]
        given = np.concatenate([Pairs(rows[each.left], rows[each.right]).keys(count) for each in sheets])
        stays = ~np.isin(Pairs(old.left, old.right).keys(count), given)
        left, right, same = Labels(old.left[stays], old.right[stays], old.same[stays]).among(rows, count)
        earlier = AnswerSheet(left, right, same.astype(np.int64), ["an earlier run"] * len(same))
        answers = Answers.of([earlier, *sheets], ids)
        new = Labels(rows[answers.left], rows[answers.right], answers.same)
        old_keys, new_keys = (2 * Pairs(own.left, own.right).keys(count) + own.same for own in (old, new))
        is_dropped = ~np.isin(old_keys, new_keys)
        is_defied = (entities[new.left] == entities[new.right]) != new.same
        overturned = np.concatenate(
            [*Pairs(old.left, old.right).take(is_dropped), *Pairs(new.left, new.right).take(is_defied)]
        )
        return cls(
            records,
            new,
            overturned,
            bool(is_dropped.any() or len(new_keys) != len(old_keys)),
            answers.notices,
        )

    @property
    def table(self) -> pa.Table:
        columns = {
            f"{side}_{name}": cells
            for side, rows in zip(SIDES, (self.labels.left, self.labels.right), strict=True)
            for name, cells in zip(KEYS, arrays_of(self.records.select(KEYS).take(rows)), strict=True)
        }
        same = arrow.from_strings(WORDS).take(arrow.from_numpy(self.labels.same.astype(np.int64)))
        return pa.table(columns | {"same": same})
