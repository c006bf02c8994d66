"""Lists of floats, such as embeddings, as the text that `json.dumps` gives them, but many at a time."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import offsets_of

_LISTS = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
_ROWS_AT_ONCE = 2**10


def is_float_list(kind: pa.DataType) -> bool:
    return any(is_list(kind) for is_list in _LISTS) and kind.value_type in (pa.float32(), pa.float64())


def float_list_texts(lists: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    chunks = lists.chunks if isinstance(lists, pa.ChunkedArray) else [lists]
    parts = (chunk[at : at + _ROWS_AT_ONCE] for chunk in chunks for at in range(0, len(chunk), _ROWS_AT_ONCE))
    return pa.chunked_array(map(_texts, parts), arrow.TEXT)


def _texts(lists: pa.Array) -> pa.Array:
    floats = lists.flatten().cast(pa.float64())
    sizes = np.abs(np.nan_to_num(arrow.to_numpy(floats)))
    # Arrow spells whole numbers, and very small or large ones, in another way.
    is_odd = arrow.from_numpy((sizes < 1e-4) | (sizes >= 1e9) | (sizes == np.trunc(sizes)))
    odd = json.dumps(floats.filter(is_odd).to_pylist())[1:-1].split(", ")
    numbers = pc.replace_with_mask(floats.cast(arrow.TEXT), is_odd, arrow.from_strings(odd))
    offsets = offsets_of(arrow.to_numpy(pc.list_value_length(lists)).astype(np.int64))
    joined = pc.binary_join(
        pa.LargeListArray.from_arrays(arrow.from_numpy(offsets), numbers), arrow.scalar(", ")
    )
    whole = pc.binary_join_element_wise(arrow.scalar("["), joined, arrow.scalar("]"), arrow.scalar(""))
    return arrow.keep(whole, arrow.validity(lists))
