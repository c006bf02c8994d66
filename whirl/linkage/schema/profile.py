"""A column's profile: what it holds, whether it merely names the rows, and what it resembles."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.column import Column
from whirl.jobs.inputs import Input
from whirl.linkage.kinds.base import Kind, Sample
from whirl.linkage.kinds.code import Code
from whirl.linkage.kinds.identifier import Identifier
from whirl.linkage.kinds.placeholders import fillers_of
from whirl.linkage.kinds.registry import detect_kind, header_words
from whirl.linkage.kinds.scripts import repaired
from whirl.linkage.kinds.text import Text
from whirl.linkage.kinds.values import hashes_of
from whirl.linkage.kinds.website import Website
from whirl.linkage.records import Normalizer

_SAMPLE = 3000
_KEY_NAME = r"(^| )(id|key|pk|uid|uuid|guid|index|idx|row|rownum|rowid|recid)( ?\d*| no| number)?$"
_ONLY_A_KEY = (
    rf"^((rec|record|row|unique|source|left|right|[lrab]) )?{_KEY_NAME[5:]}|^(unnamed|column) ?\d+$|^$"
)
_SOURCE_NAME = (
    r"^((data|record|src|source|origin\w*) ?)?(source|src|system|data ?set|database|db|file|feed"
    r"|quelle|fuente|fonte|bron|herkunft|sistema|systeme|источник)( ?(name|id|code))?$"
)
# What pandas, R and spreadsheets call the numbers that they put before the rows.
ROW_NUMBERS = r"(?i)index|idx|row|row_?num(ber)?|column1|unnamed: 0|__index_level_0__"
_ROWS_TO_TELL, _MOST_SOURCES = 30, 50


@dataclass(frozen=True, eq=False)
class Profile:
    """The `column` may be a sample of that in the `whole` table."""

    name: str
    column: Column
    whole: Input | None = None

    @cached_property
    def sample(self) -> Sample:
        texts = Sample(self.column.texts).texts
        return Sample(repaired(texts.filter(pc.invert(pc.is_in(texts, fillers_of(Column(texts)))))))

    @cached_property
    def kind(self) -> Kind:
        return detect_kind(self.name, self.sample)

    @cached_property
    def header(self) -> str:
        return header_words(self.name)

    @cached_property
    def is_empty(self) -> bool:
        if len(self.sample) or self.whole is None or self.column.present.any():
            return not len(self.sample)
        return all(
            batch[self.name].null_count == len(batch) for batch in self.whole.batches(len(self.column))
        )

    @property
    def is_constant(self) -> bool:
        return len(pc.unique(self.sample.texts)) == 1 < len(self.sample)

    @property
    def is_bookkeeping(self) -> bool:
        return self.kind.name == "date" and bool(re.search("updated|modified|imported|loaded", self.header))

    @property
    def is_coarse(self) -> bool:
        """It has a few values, which repeat."""
        return 1 < len(self.column.distinct) <= min(_MOST_SOURCES, 0.75 * int(self.column.present.sum()))

    @property
    def is_named_as_source(self) -> bool:
        return bool(re.search(_SOURCE_NAME, self.header))

    @cached_property
    def is_unique(self) -> bool:
        """Every row has a value of one word, and no two are the same however they are spelled."""
        column = self.column
        if not column.present.all() or not column.is_key or self.sample.share(r"\s"):
            return False
        if isinstance(self.kind, Identifier | Website):
            return Column(self.kind.normalize(column.texts).texts).is_key and self._never_repeats(self.kind)
        return (
            len(column) > _SAMPLE or Column(Code().normalize(column.texts).texts).is_key
        ) and self._never_repeats()

    def _never_repeats(self, kind: Kind | None = None) -> bool:
        """A sample can miss the few repeats that make a code the best evidence there is."""
        if self.whole is None:
            return True
        hashes, size = np.empty(self.whole.count, np.uint64), len(self.column)
        for start, batch in zip(count(0, size), self.whole.batches(size)):
            if (texts := Column(batch[self.name].chunk(0)).texts).null_count:
                return False
            hashes[start : start + size] = hashes_of(texts if kind is None else kind.normalize(texts).texts)
        hashes.sort()
        return bool((hashes[1:] != hashes[:-1]).all())

    @cached_property
    def is_row_key(self) -> bool:
        """It numbers the rows. Such a key is no evidence, even where another table has the same ones."""
        if not (self._is_code or self.kind.name in ("text", "amount")) or self.is_empty or not self.is_unique:
            return False
        if re.search(_ONLY_A_KEY, self.header):
            return self.kind.name != "text" or bool(re.search(_KEY_NAME, self.header))
        serial = pc.extract_regex(self.column.texts, r"^\D*(?P<n>\d{1,18})$")
        if serial.null_count:
            return False
        numbers = arrow.to_numpy(serial.flatten()[0].cast(pa.int64()))
        is_dense = np.ptp(numbers) < 2 * (self.whole.count if self.whole else len(numbers))
        return bool(
            is_dense and (len(numbers) >= _ROWS_TO_TELL or self.is_named_as_key or numbers.min() <= 1)
        )

    @property
    def is_named_as_key(self) -> bool:
        return bool(re.search(_KEY_NAME, self.header))

    @property
    def is_named_as_position(self) -> bool:
        return bool(re.fullmatch(ROW_NUMBERS, self.name))

    @property
    def is_key(self) -> bool:
        """Within its own table. A code that never repeats there can only tell rows apart."""
        is_telling = self.is_named_as_key or len(self.column) >= _ROWS_TO_TELL
        return self.is_row_key or (self._is_code and is_telling and self.is_unique)

    @property
    def _is_code(self) -> bool:
        return self.kind.name in ("number", "code") or isinstance(self.kind, Identifier | Website)

    @cached_property
    def words(self) -> Counter[str]:
        return _counted(self._normalized(Text()))

    @cached_property
    def values(self) -> Counter[str]:
        """What they are like. Dates and amounts count by their size, since few are equal."""
        if self.kind.splits == "words":
            return self.words
        if (numbers := self.kind.numbers(texts := self._normalized(self.kind))) is None:
            return _counted(texts)
        sizes = np.log1p(np.abs(numbers)) if self.kind.name == "amount" else numbers.real
        return Counter(map(str, (sizes // (10_000 if self.kind.role == "when" else 1)).tolist()))

    def _normalized(self, kind: Kind) -> pa.Array:
        read = Normalizer(kind.adapted(self.sample, self.sample), self.sample.texts[:0])
        texts, places, _ = read(Sample(self.column.texts, _SAMPLE).texts)
        return texts.take(arrow.from_numpy(places[places >= 0])).drop_null()


def kind_of(columns: Sequence[Profile]) -> Kind:
    """Of columns that each hold a whole field. Where they disagree, the more telling kind is taken."""
    if len({profile.kind.name for profile in columns}) == 1:
        return columns[0].kind
    pooled = Sample(
        pa.concat_arrays([arrow.from_strings([]), *(profile.sample.texts for profile in columns)])
    )
    kinds = [detect_kind(profile.name, pooled) for profile in columns] or [Text()]
    return next((kind for kind in kinds if kind.name not in ("text", "code", "number")), kinds[0])


def _counted(texts: pa.Array) -> Counter[str]:
    return Counter(pc.ascii_split_whitespace(pc.utf8_slice_codeunits(texts, 0, 200)).flatten().to_pylist())
