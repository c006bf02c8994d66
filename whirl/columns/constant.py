"""A constant as a column of one row."""

from functools import cached_property

import pyarrow as pa

from whirl.columns.column import Column, column_of
from whirl.columns.numbers import Number


class ConstantColumn(Column):
    """Its array is made only if it is read: a search for a text needs none."""

    def __init__(self, value: str | Number | None) -> None:
        super().__init__(None)
        self.value = value
        del self.array

    def __len__(self) -> int:
        return 1

    @cached_property
    def array(self) -> pa.Array:
        return column_of([self.value]).array

    @property
    def text(self) -> str | None:
        return self.value if isinstance(self.value, str | None) else self.texts[0].as_py()

    @classmethod
    def holding(cls, column: Column) -> "ConstantColumn":
        """Of a computed constant, which may be a date."""
        constant = cls(column.texts[0].as_py())
        constant.array = column.array
        return constant
