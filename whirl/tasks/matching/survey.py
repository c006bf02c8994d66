"""Looks at a column: what it holds, whether it merely names the rows, and what it resembles."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrow import holds
from whirl.columns.column import Column
from whirl.similarity.learned.cleaning import clean
from whirl.similarity.learned.guessing import guess_kind, sample_of, words_of_name
from whirl.similarity.learned.kinds import KINDS, Kind

_SAMPLE = 3000
_KEY_NAME = r"(^| )(id|key|pk|uid|uuid|guid|index|idx|row|rownum|rowid|recid)( ?\d*| no| number)?$"
_ONLY_A_KEY = (
    rf"^((rec|record|row|unique|source|left|right|[lrab]) )?{_KEY_NAME[5:]}|^(unnamed|column) ?\d+$|^$"
)
_ROWS_TO_TELL = 30


@dataclass(frozen=True, eq=False)
class Survey:
    name: str
    column: Column

    @cached_property
    def sample(self) -> pa.Array:
        return sample_of(self.column.texts)

    @cached_property
    def kind(self) -> Kind:
        return guess_kind(self.name, self.sample)

    @cached_property
    def header(self) -> str:
        return words_of_name(self.name)

    @property
    def is_empty(self) -> bool:
        return not len(self.sample)

    @property
    def is_bookkeeping(self) -> bool:
        return self.kind.name == "date" and bool(re.search("updated|modified|imported|loaded", self.header))

    @cached_property
    def is_unique(self) -> bool:
        """Every row has a value of one word, and no two are the same however they are spelled."""
        column = self.column
        if not column.present.all() or not column.is_key or holds(self.sample, r"\s").any():
            return False
        return len(column) > _SAMPLE or Column(clean(column.texts, KINDS["code"]).texts).is_key

    @cached_property
    def is_row_key(self) -> bool:
        """It numbers the rows. Such a key is no evidence, even where another table has the same ones."""
        if self.kind.name not in ("number", "code", "text", "amount") or self.is_empty or not self.is_unique:
            return False
        if re.search(_ONLY_A_KEY, self.header):
            return self.kind.name != "text" or bool(re.search(_KEY_NAME, self.header))
        serial = pc.extract_regex(self.column.texts, r"^\D*(?P<n>\d{1,18})$")
        if serial.null_count:
            return False
        numbers = arrow.to_numpy(serial.flatten()[0].cast(pa.int64()))
        is_dense = np.ptp(numbers) < 2 * len(numbers)
        return bool(
            is_dense and (len(numbers) >= _ROWS_TO_TELL or self.is_named_as_key or numbers.min() <= 1)
        )

    @property
    def is_named_as_key(self) -> bool:
        return bool(re.search(_KEY_NAME, self.header))

    @property
    def is_key(self) -> bool:
        """Within its own table. A code that never repeats there can only tell rows apart."""
        is_code = self.kind.name in ("number", "code") and self.is_unique
        return self.is_row_key or (is_code and (self.is_named_as_key or len(self.column) >= _ROWS_TO_TELL))

    @cached_property
    def words(self) -> Counter[str]:
        return _counted(clean(sample_of(self.column.texts, _SAMPLE), KINDS["text"]).texts)

    @cached_property
    def profile(self) -> Counter[str]:
        """What its values are like. Dates and amounts count by their size, since few are equal."""
        if self.kind.comparison == "words":
            return self.words
        cleaned = clean(sample_of(self.column.texts, _SAMPLE), self.kind)
        if cleaned.numbers is None:
            return _counted(cleaned.texts)
        sizes = cleaned.numbers.real[arrow.validity(cleaned.texts)]
        scaled = {"date": sizes / 365, "amount": np.log(np.abs(sizes) + 1)}.get(self.kind.comparison, sizes)
        return Counter(map(str, np.floor(scaled[np.isfinite(scaled)]).tolist()))


def _counted(texts: pa.Array) -> Counter[str]:
    return Counter(pc.ascii_split_whitespace(pc.utf8_slice_codeunits(texts, 0, 200)).flatten().to_pylist())
