"""A table that a task works on, and the statement that would load it."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Self, TypeVar

import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Ints
from whirl.columns.column import Column
from whirl.columns.relation import Relation, find_column, in_one_piece
from whirl.errors import WhirlError, without_passwords
from whirl.formats.notices import Notice, with_notices
from whirl.formats.options import ReadOptions
from whirl.formats.paths import absolute, shown
from whirl.formats.reading import read_table, spool_table
from whirl.formats.spool import BATCH_ROWS, Spool
from whirl.result import Result
from whirl.syntax.quoting import quote

Noted = TypeVar("Noted", bound=Result)


@dataclass(frozen=True, eq=False)
class Input:
    """`relation` is its name in the program. `path` is None for a table that was given in memory.

    With a `spool`, the rows are there, and `table` has only their columns.
    `notices` tell how its file was read.
    """

    relation: str
    table: pa.Table
    path: str | None
    options: ReadOptions
    stored: Relation | None = None
    spool: Spool | None = None
    notices: Sequence[Notice] = ()

    @classmethod
    def of(cls, relation: str, stored: Relation) -> Self:
        """A relation of a database on disk."""
        table = pa.Table.from_arrays([column.array for column in stored.columns], list(stored.names))
        return cls(relation, table, None, ReadOptions(), stored)

    @classmethod
    def read(
        cls,
        relation: str,
        source: object,
        options: Mapping[str, object] | None = None,
        spooled: bool = False,
        earlier: Iterable[Self] = (),
    ) -> Self:
        """A file that one of the `earlier` inputs holds, read in the same way, is not read again."""
        if options and "score" in options:
            raise WhirlError("the option `score` does not apply here: every row counts in full")
        checked = ReadOptions.of(options or {})
        path = without_passwords(os.fsdecode(source)) if isinstance(source, str | os.PathLike) else None
        for same in earlier:
            if (
                path
                and same.path
                and same.spool is None
                and (absolute(same.path), same.options) == (absolute(path), checked)
            ):
                return replace(same, relation=relation, path=path)
        notices: list[Notice] = []
        spool = spool_table(source, checked, notices) if spooled else None
        table = read_table(source, checked, notices) if spool is None else next(spool.tables(1)).slice(0, 0)
        return cls(relation, in_one_piece(table), path, checked, spool=spool, notices=notices)

    @property
    def count(self) -> int:
        return len(self.table if self.spool is None else self.spool)

    def batches(self, size: int) -> Iterator[pa.Table]:
        """The rows in order, `size` at a time. With no rows, there is one empty batch."""
        if self.spool is not None:
            return map(in_one_piece, self.spool.tables(size))
        return (self.table.slice(start, size) for start in range(0, max(self.count, 1), size))

    def take(self, rows: Ints) -> Self:
        """Some rows in memory. They ascend."""
        parts, start = [], 0
        for batch in self.batches(BATCH_ROWS):
            first, last = rows.searchsorted([start, start + len(batch)])
            parts.append(batch.take(arrow.from_numpy(rows[first:last] - start)))
            start += len(batch)
        return replace(self, table=in_one_piece(pa.concat_tables(parts)), spool=None, notices=())

    @property
    def names(self) -> list[str]:
        return list(self.table.column_names)

    @property
    def source(self) -> object:
        """What to load. A stored relation brings its indexes and its scores."""
        return self.table if self.stored is None else self.stored

    @property
    def title(self) -> str:
        if self.stored is not None:
            return self.stored.name
        if self.path is not None:
            return shown(self.path)
        return "the table" if self.relation == "Table" else f"the {self.relation.lower()} table"

    def column(self, place: int) -> Column:
        return Column(self.table.column(place).chunk(0))

    def find(self, column: str) -> int:
        """A column's position, by the language's rule for names."""
        try:
            return find_column(self.title, self.names, column)
        except WhirlError as error:
            raise with_notices(error, self.notices) from None

    def has(self, column: str) -> bool:
        try:
            self.find(column)
        except WhirlError:
            return False
        return True

    def statement(self, rules: str) -> str:
        """What brings it in for these rules. A path is absolute, so the program runs wherever it is saved."""
        if self.stored is not None:
            return self._copy_of(self.stored.name, rules)
        if self.path is None:
            return f"# Load your table as {self.relation}."
        path = absolute(self.path)
        options = ", ".join(
            f"{field.name}={quote(value) if isinstance(value, str) else str(value).lower()}"
            for field in fields(self.options)
            if (value := getattr(self.options, field.name)) != field.default
        )
        return f"load {self.relation} from {quote(path)}{f' [{options}]' if options else ''}."

    def _copy_of(self, name: str, rules: str) -> str:
        """The row number keeps equal rows apart."""
        if name != self.relation and re.search(rf"\b{name}\(", rules):
            return f"# These rules use the name {name} too. Load that relation's rows as {self.relation}."
        advice = f"# {name} is in the database: run this with --db DIR --no-keep."
        cells = ", ".join(f"{quote(column)}: c{number}" for number, column in enumerate(self.names, 1))
        row = quote(f"row of {' '.join(self.names)}" if "row" in self.names else "row")
        copy = f"{self.relation}({cells}, {row}: i) ?- {name}(@row: i, {cells})."
        return advice if name == self.relation else f"{advice}\n{copy}"


def noting(result: Noted, *inputs: Input) -> Noted:
    """The result, with the notices of its files before its own."""
    read = (str(notice) for source in inputs for notice in source.notices)
    result.notices = list(dict.fromkeys([*read, *result.notices]))
    return result


def warning_of(source: Input) -> Input:
    """An estimator has no result to carry notices, and scikit-learn's custom is to warn."""
    for notice in source.notices:
        warnings.warn(str(notice), stacklevel=4)
    return source


def as_count(value: object, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise WhirlError(f"`{name}` is a whole number from 1 up, not {value!r}")
    return int(value)


def as_share(value: object, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise WhirlError(f"{what} is a number from 0 to 1, not {value!r}")
    return abs(float(value))
