"""Several ids in one cell, as `7; 12; 31`. In an id, `%` is written `%25` and `;` is `%3B`, as in a URL."""

import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints

_BETWEEN = "; "
_ESCAPES = (("%", "%25"), (";", "%3B"))


def joined(ids: pa.Array, offsets: Ints) -> pa.Array:
    """A cell for each range of the ids. An empty range gives a blank."""
    for mark, escape in _ESCAPES:
        ids = pc.replace_substring(ids, mark, escape)
    cells = pc.binary_join(
        pa.LargeListArray.from_arrays(arrow.from_numpy(offsets), ids), arrow.scalar(_BETWEEN)
    )
    return arrow.keep(cells, offsets[1:] > offsets[:-1])


def parted(cells: pa.Array) -> tuple[pa.Array, Ints]:
    """The ids, and the cell that each came from."""
    lists = pc.split_pattern(cells, _BETWEEN)
    ids = lists.flatten()
    for mark, escape in reversed(_ESCAPES):
        ids = pc.replace_substring(ids, escape, mark)
    return ids, arrow.to_numpy(pc.list_parent_indices(lists))
