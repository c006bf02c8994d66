"""Looks a new record up among the rows that a matcher was fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.column import Column
from whirl.errors import WhirlError
from whirl.jobs.inputs import as_count, as_share
from whirl.jobs.programs import fresh_names
from whirl.linkage.measure import fields_of
from whirl.linkage.prediction import Index
from whirl.linkage.schema.fields import Schema
from whirl.linkage.space import LearnedSpace
from whirl.logical.plan import ALLOWANCE
from whirl.result import Result


@dataclass(eq=False)
class RecordLookup:
    """A batch of one. After a dedupe, each row has the id of its group in `groups`."""

    space: LearnedSpace
    schema: Schema
    threshold: float
    groups: pa.Array | None

    def __call__(self, record: object, top: int, least: float | None) -> Result:
        if self.space.matcher.scores.meanings is not None:
            hint = "`join` the new records, with the saved model"
            raise WhirlError("a matcher that weighs meaning cannot look up single records", hint=hint)
        if not hasattr(record, "items"):
            raise WhirlError(f"a record is a dict from columns to values, not a {type(record).__name__}")
        top, least = as_count(top, "top"), self.threshold if least is None else as_share(least, "`min`")
        cells = {self.schema.left.find(str(name)): _text_of(value) for name, value in record.items()}

        def column(places: Sequence[int]) -> Column:
            return Column(
                arrow.from_strings([" ".join(filter(None, map(cells.get, places))).strip() or None])
            )

        exact = [column([pairing.left]) for pairing in self.schema.exact]
        for at, key in enumerate(self._exact):
            if key.kind == "number":
                exact[at] = Column(Column(exact[at].numbers.to_arrow()).texts)
        (_, rows), scores = self._index.predict([column(field.left) for field in self.schema.fields], exact)
        order = np.lexsort([rows, -scores])
        order = order[(scores[order] >= least - ALLOWANCE) & (scores[order] > 0)][:top]
        return Result.of(self._table.take(arrow.from_numpy(rows[order])), scores[order])

    @cached_property
    def _index(self) -> Index:
        return Index(self.space.matcher, self._exact)

    @property
    def _exact(self) -> Sequence[Column]:
        """The searched rows' exact columns, as the measure has them."""
        return fields_of(self.space.right)[1][len(self.schema.fields) :][: len(self.schema.exact)]

    @cached_property
    def _table(self) -> pa.Table:
        table = self.schema.right.table
        return (
            table
            if self.groups is None
            else table.append_column(*fresh_names(["group"], table.column_names), self.groups)
        )


def _text_of(value: object) -> str | None:
    """As a table would have it."""
    if value is None or isinstance(value, str):
        return value
    if str(value) in ("nan", "NaT", "<NA>"):
        return None
    return str(int(value)) if isinstance(value, float | np.floating) and value % 1 == 0 else str(value)
