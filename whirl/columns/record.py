"""Several columns as one side of a similarity."""

from collections.abc import Sequence
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.column import Column, Label


class RecordColumn(Column):
    """A measure may read its `parts`. To one that does not, it is their texts, with spaces between."""

    def __init__(self, names: Sequence[str], parts: Sequence[Column], label: Label | None = None) -> None:
        super().__init__(None, label=label)
        self.names, self.parts = list(names), list(parts)
        del self.array

    def __len__(self) -> int:
        return len(self.parts[0])

    @cached_property
    def array(self) -> pa.Array:
        texts = (pc.fill_null(part.texts, arrow.scalar("")) for part in self.parts)
        joined = pc.utf8_trim_whitespace(pc.binary_join_element_wise(*texts, arrow.scalar(" ")))
        return arrow.keep(joined, arrow.to_numpy(pc.binary_length(joined)) > 0)
