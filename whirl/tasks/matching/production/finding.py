"""Looks a new record up among the rows that a matcher was fitted to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Ints
from whirl.columns.column import Column
from whirl.errors import WhirlError
from whirl.logical.plan import ALLOWANCE
from whirl.result import Result
from whirl.similarity.learned.lookup import Lookup
from whirl.similarity.learned.measure import fields_of
from whirl.similarity.learned.space import LearnedSpace
from whirl.tasks.inputs import as_count
from whirl.tasks.matching.criteria import share
from whirl.tasks.matching.learned_criteria import LearnedCriteria
from whirl.tasks.programs import fresh_names


@dataclass(eq=False)
class Finder:
    """After a dedupe, each row has a label in `groups`. `names` are their ids, if not the labels from 1."""

    space: LearnedSpace
    criteria: LearnedCriteria
    least: float
    groups: Ints | None
    names: pa.Array | None

    def find(self, record: object, top: int, least: float | None) -> Result:
        if self.space.matcher.setting.meanings is not None:
            hint = "`join` the new records, with the saved model"
            raise WhirlError("a matcher that weighs meaning cannot look up single records", hint=hint)
        top, least = as_count(top, "top"), self.least if least is None else share(least, "`min`")
        cells = self._cells(record)
        texts = [
            " ".join(filter(None, (cells.get(at) for at in choice.left)))
            for choice in self.criteria.schema.choices
        ]
        keys = [
            self._key(cells.get(pairing.left), place) for place, pairing in enumerate(self.criteria.exact)
        ]
        rows, scores = self._lookup.best(texts, keys, top, least - ALLOWANCE)
        return Result.of(self._table.take(arrow.from_numpy(rows)), scores)

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.space.matcher, fields_of(self.space.left)[1], self._keys)

    @cached_property
    def _keys(self) -> Sequence[Column]:
        """The searched rows' exact columns, as the measure has them."""
        return fields_of(self.space.right)[1][len(self.criteria.schema.choices) :]

    def _key(self, text: str | None, place: int) -> str | None:
        """As the function around an exact column would give it."""
        column, kind = Column(arrow.from_strings([text and text.strip()])), self._keys[place].kind
        if kind == "number":
            column = Column(column.numbers.to_arrow())
        cell: str | None = column.texts[0].as_py()
        return cell

    @cached_property
    def _table(self) -> pa.Table:
        table = self.criteria.right.table
        if self.groups is None:
            return table
        names = arrow.from_numpy(self.groups + 1) if self.names is None else self.names
        return table.append_column(*fresh_names(["group"], table.column_names), names)

    def _cells(self, record: object) -> dict[int, str | None]:
        """By their columns' positions. A column that the record lacks is blank."""
        left = self.criteria.left
        if not hasattr(record, "items"):
            raise WhirlError(f"a record is a dict from columns to values, not a {type(record).__name__}")
        cells = {}
        for name, value in record.items():
            if (place := self._places.get(name)) is None:
                place = left.find(str(name))
            cells[place] = _text_of(value)
        return cells

    @cached_property
    def _places(self) -> Mapping[object, int]:
        return {name: place for place, name in enumerate(self.criteria.left.names)}


def _text_of(value: object) -> str | None:
    """As a table would have it."""
    if value is None or isinstance(value, str):
        return value
    if str(value) in ("nan", "NaT", "<NA>"):
        return None
    return str(int(value)) if isinstance(value, float | np.floating) and value % 1 == 0 else str(value)
