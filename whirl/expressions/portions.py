"""Computes on a batch in portions, where the texts of all its derivations would be too much at once.

A batch has a bounded number of derivations, but one long cell can stand in all of them.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask
from whirl.columns.column import Column, concatenate
from whirl.columns.numbers import Numbers, concatenated
from whirl.expressions.derivations import Derivations
from whirl.support import runtime
from whirl.support.memory import require_room_for_text

Values = TypeVar("Values", Column, Numbers, Mask, Ints)

# A portion holds this many bytes for each derivation that a batch may have.
_BYTES_PER_ROW = 8


def in_portions(
    compute: Callable[[Derivations], Values], batch: Derivations, copied: Sequence[tuple[Column, Ints]]
) -> Values:
    """`copied` holds the columns of text that `compute` copies, each with the batch's rows of it."""
    run = runtime.current()
    portions = _portions(len(batch), copied, _BYTES_PER_ROW * run.tuning.batch_rows)
    if len(portions) == 1:
        return compute(batch)
    parts, kept = [], 0
    for portion in portions:
        run.check_time()
        parts.append(part := compute(batch.take(portion)))
        if isinstance(part, Column) and part.kind == "text":
            kept += len(arrow.bytes_of(part.array)[0])
            require_room_for_text(0, kept)
    joined: Values = _joined(parts)
    return joined


def _portions(count: int, copied: Sequence[tuple[Column, Ints]], room: int) -> list[slice]:
    """Each is within the room, or a single derivation. So the operands of a term never split it again."""
    if count * sum(column.base.longest_in_bytes for column, _ in copied) <= room:
        return [slice(0, count)]
    ends = np.sum([column.bytes_at(rows) for column, rows in copied], axis=0).cumsum()
    cuts = [0]
    while (start := cuts[-1]) < count:
        before = ends[start - 1] if start else 0
        cuts.append(max(int(np.searchsorted(ends, before + room, "right")), start + 1))
    return [slice(*pair) for pair in pairwise(cuts)]


def _joined(parts: list[Any]) -> Any:
    if isinstance(parts[0], Column):
        return concatenate(parts)
    if isinstance(parts[0], Numbers):
        return concatenated(*parts)
    return np.concatenate(parts)
