"""The matched rows of a join as one table with groups, so that they can be merged as duplicates are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Ints, group
from whirl.columns.column import concatenate
from whirl.jobs.programs import fresh_names
from whirl.linkage.entities.ids import SIDES, BothIds, prefixed
from whirl.linkage.schema.fields import FieldMapping
from whirl.linkage.schema.sources import cells_of


class StackedColumn(NamedTuple):
    """Its positions in either table. Several right columns are one left column in parts."""

    name: str
    left: list[int]
    right: list[int]


def stacked_columns(ids: BothIds, fields: Sequence[FieldMapping]) -> list[StackedColumn]:
    """Paired columns and namesakes share the left name. The two tables' ids stay apart."""
    left, right = (side.table.names for side in ids)
    partners = {field.left[0]: field.right for field in fields if len(field.left) == 1}
    taken = {at for places in partners.values() for at in places}
    for at, name in enumerate(left):
        if at not in partners and at != ids[0].column and ids[1].table.has(name):
            namesake = ids[1].table.find(name)
            if namesake not in taken and namesake != ids[1].column:
                partners[at] = [namesake]
                taken.add(namesake)
    rest = [at for at in range(len(right)) if at not in taken]
    names = fresh_names([f"right.{right[at]}" if right[at] in left else right[at] for at in rest], left)
    return [
        *(StackedColumn(name, [at], partners.get(at, [])) for at, name in enumerate(left)),
        *(StackedColumn(name, [], [at]) for name, at in zip(names, rest, strict=True)),
    ]


def stacked(
    ids: BothIds, fields: Sequence[FieldMapping], pairs: tuple[Ints, Ints]
) -> tuple[pa.Table, Ints, pa.Array]:
    """The left rows, then the right row of each pair; their groups, from 0; and ids such as `left:7`.

    A group is one left row and its partners. A right row of -1 is no pair.
    """
    labels, firsts = group([pairs[0]], len(pairs[0]))
    is_pair = pairs[1] >= 0
    left, right = pairs[0][firsts], pairs[1][is_pair]
    columns = {
        column.name: concatenate(
            [cells_of(ids[0].table, column.left, left), cells_of(ids[1].table, column.right, right)]
        ).array
        for column in stacked_columns(ids, fields)
    }
    names = [
        prefixed(f"{title}:", side.listed.take(arrow.from_numpy(rows)))
        for title, side, rows in zip(SIDES, ids, (left, right), strict=True)
    ]
    groups = np.concatenate([labels[firsts], labels[is_pair]])
    return pa.Table.from_arrays(list(columns.values()), list(columns)), groups, pa.concat_arrays(names)
