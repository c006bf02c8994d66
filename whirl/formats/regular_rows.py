"""Arrow's CSV parser is several times as fast as Python's, but passes over faults and keeps leading spaces.

So it reads only the blocks of a file on which the two must agree.
"""

from codecs import BOM_UTF8

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from whirl.columns.arrow import TEXT
from whirl.columns.relation import arrays_of

_LONGEST_BLOCK = 1 << 24


def regular_columns(block: bytes, separator: str, width: int) -> list[pa.Array] | None:
    """The columns of some lines of UTF-8, if they are whole rows of this width, and rightly quoted."""
    is_plain = separator == "\t" or "!" <= separator <= "~"
    # Arrow would drop a byte-order mark.
    if not is_plain or len(block) > _LONGEST_BLOCK or block.startswith(BOM_UTF8):
        return None
    data, ends = pa.py_buffer(block), rf"\x{ord(separator):02x}\r\n"
    cell = rf'(?:"(?:[^"\x00]|"")*"|[^" \x00{ends}][^\x00{ends}]*)?'
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, pa.py_buffer(np.array([0, len(data)])), data])
    if not pc.match_substring_regex(whole, f"^(?:{cell}[{ends}])*{cell}$")[0].as_py():
        return None
    names = list(map(str, range(width)))
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    return arrays_of(table)
