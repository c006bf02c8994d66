"""The matched rows of a join as one table with groups, so that they can be merged as duplicates are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, group
from whirl.columns.column import Column, concatenate
from whirl.tasks.matching.production.answers import SIDES
from whirl.tasks.matching.production.ids import BothIds, RowIds
from whirl.tasks.matching.schema import Choice
from whirl.tasks.programs import fresh_names


class StackedColumn(NamedTuple):
    """Its positions in either table. Several right columns are one left column in parts."""

    name: str
    left: list[int]
    right: list[int]


def stacked_columns(ids: BothIds, choices: Sequence[Choice]) -> list[StackedColumn]:
    """Paired columns and namesakes share the left name. The two tables' ids stay apart."""
    left, right = (side.table.names for side in ids)
    partners = {choice.left[0]: choice.right for choice in choices if len(choice.left) == 1}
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
    ids: BothIds, choices: Sequence[Choice], pairs: tuple[Ints, Ints]
) -> tuple[pa.Table, Ints, pa.Array]:
    """The left rows, then the right row of each pair; their groups, from 0; and ids such as `left:7`.

    A group is one left row and its partners. A right row of -1 is no pair.
    """
    labels, firsts = group([pairs[0]], len(pairs[0]))
    is_pair = pairs[1] >= 0
    left, right = pairs[0][firsts], pairs[1][is_pair]
    columns = {
        column.name: concatenate(
            [_cells(ids[0], column.left, left), _cells(ids[1], column.right, right)]
        ).array
        for column in stacked_columns(ids, choices)
    }
    names = [
        pc.binary_join_element_wise(
            arrow.scalar(title), side.listed.take(arrow.from_numpy(rows)), arrow.scalar(":")
        )
        for title, side, rows in zip(SIDES, ids, (left, right), strict=True)
    ]
    groups = np.concatenate([labels[firsts], labels[is_pair]])
    return pa.Table.from_arrays(list(columns.values()), list(columns)), groups, pa.concat_arrays(names)


def _cells(ids: RowIds, places: list[int], rows: Ints) -> Column:
    parts = [ids.table.column(at).take(rows) for at in places]
    if len(parts) == 1:
        return parts[0]
    whole = pa.nulls(len(rows), arrow.TEXT)
    for part in parts:
        whole = pc.coalesce(
            pc.binary_join_element_wise(whole, part.texts, arrow.scalar(" ")), whole, part.texts
        )
    return Column(whole)
