"""Looks new records up among the rows that a matcher was fitted to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.column import Column
from whirl.errors import WhirlError
from whirl.jobs.inputs import as_count, as_share
from whirl.jobs.programs import fresh_names
from whirl.linkage.matcher import Matcher
from whirl.linkage.prediction import Index, Prediction
from whirl.linkage.schema.fields import Schema
from whirl.logical.plan import ALLOWANCE
from whirl.result import Result


@dataclass(eq=False)
class RecordLookup:
    """The records have the columns of the schema's left table. The index is made on first use."""

    schema: Schema
    make_index: Callable[[], Index]

    @classmethod
    def of(cls, schema: Schema, matcher: Matcher) -> Self:
        def make_index() -> Index:
            if matcher.scores.meanings is not None:
                hint = "`join` the new records, with the saved model"
                raise WhirlError("a matcher that weighs meaning cannot look up single records", hint=hint)
            return Index.of(matcher)

        return cls(schema, make_index)

    @cached_property
    def index(self) -> Index:
        return self.make_index()

    def __call__(self, records: Sequence[Mapping[str, object]]) -> Prediction:
        """A column that a record lacks is blank."""
        find = self.schema.left.find
        rows = [{find(str(name)): _text_of(value) for name, value in each.items()} for each in records]

        def column(places: Sequence[int]) -> Column:
            texts = (" ".join(filter(None, map(cells.get, places))).strip() for cells in rows)
            return Column(arrow.from_strings([text or None for text in texts]))

        exact = [column([pairing.left]) for pairing in self.schema.exact]
        for at, (left, right) in enumerate(self.schema.exact):
            if "number" in (self.schema.left.column(left).kind, self.schema.right.column(right).kind):
                exact[at] = Column(exact[at].numbers.to_arrow())
        return self.index.predict([column(field.left) for field in self.schema.fields], exact)


def best_rows(
    lookup: RecordLookup,
    threshold: float,
    groups: pa.Array | None,
    record: object,
    top: int,
    least: float | None,
) -> Result:
    """A batch of one. After a dedupe, each row has the id of its group in `groups`."""
    if not hasattr(record, "items"):
        raise WhirlError(f"a record is a dict from columns to values, not a {type(record).__name__}")
    top, least = as_count(top, "top"), threshold if least is None else as_share(least, "`min`")
    (_, rows), scores = lookup([dict(record.items())]).matches
    order = np.lexsort([rows, -scores])
    order = order[(scores[order] >= least - ALLOWANCE) & (scores[order] > 0)][:top]
    table = lookup.schema.right.table
    if groups is not None:
        table = table.append_column(*fresh_names(["group"], table.column_names), groups)
    return Result.of(table.take(arrow.from_numpy(rows[order])), scores[order])


def _text_of(value: object) -> str | None:
    """As a table would have it."""
    if value is None or isinstance(value, str):
        return value
    if str(value) in ("nan", "NaT", "<NA>"):
        return None
    return str(int(value)) if isinstance(value, float | np.floating) and value % 1 == 0 else str(value)
