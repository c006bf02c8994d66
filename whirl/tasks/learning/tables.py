"""Find the texts and the labels in users' tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints
from whirl.columns.column import Column
from whirl.errors import WhirlError, counted, quoted
from whirl.formats.options import ReadOptions
from whirl.tasks.inputs import Input
from whirl.tasks.learning.corpus import Corpus
from whirl.tasks.learning.labels import refuse_written_lists
from whirl.tasks.learning.model import Training
from whirl.tasks.programs import call, labelled

TEXT, LABEL = "text", "label"
NO_TEXTS = pa.nulls(0, arrow.TEXT)
# The columns of a file of lines, and of a folder.
_UNNAMED = ([TEXT], ["file", TEXT])


@dataclass(frozen=True, eq=False)
class Texts:
    """One column of a table."""

    source: Input
    column: int

    @classmethod
    def of(cls, source: Input, names: Mapping[str, str]) -> "Texts":
        """`names` has the column for each relation; under "", that for the others."""
        name = names.get(source.relation, names.get("", TEXT))
        may_differ = source.relation.startswith("Background") or source.names in _UNNAMED
        if may_differ and source.relation not in names and not source.has(name) and source.has(TEXT):
            name = TEXT
        return cls(source, source.find(name))

    @property
    def name(self) -> str:
        return self.source.names[self.column]

    @property
    def title(self) -> str:
        return self.source.title

    @cached_property
    def cells(self) -> pa.Array:
        return self.source.table.column(self.column).chunk(0)

    @cached_property
    def texts(self) -> pa.Array:
        return Column(self.cells).texts

    def statement(self, rules: str) -> str:
        return self.source.statement(rules)


@dataclass(frozen=True, eq=False)
class Pooled(Texts):
    """The texts of several tables, one after another."""

    parts: Sequence[Texts]

    @classmethod
    def out_of(cls, relation: str, parts: Sequence[Texts]) -> "Pooled":
        table = pa.Table.from_arrays([pa.concat_arrays([part.texts for part in parts])], [TEXT])
        return cls(Input(relation, table, None, ReadOptions()), 0, parts)

    @property
    def title(self) -> str:
        return " + ".join(part.title for part in self.parts)

    def statement(self, rules: str) -> str:
        """The numbers of the table and the row keep equal texts apart."""
        lines = [part.statement(rules) for part in self.parts]
        for number, part in enumerate(self.parts, 1):
            head = call(self.source.relation, [f"{TEXT}: text(b)", f"part: {number}", "row: n"])
            lines.append(f"{head} ?- {call(part.source.relation, ['@row: n', *labelled({part.name: 'b'})])}.")
        return "\n".join(lines)


class Labeled:
    """The rows of a table that have a label. `labels` point at `classes`, the distinct labels.

    `names` are the classes as text, by which the labels of two tables are compared.
    """

    def __init__(self, column: Texts, label: str) -> None:
        self.column, self.label = column, Texts(column.source, column.source.find(label))
        title, cells = column.title, self.label.cells
        if self.label.column == column.column:
            raise WhirlError(f"the column `{column.name}` of {title} cannot be both the text and the label")
        # A stray space does not make another class.
        trimmed = pc.utf8_trim_whitespace(cells) if cells.type == arrow.TEXT else cells
        self.was_trimmed = not trimmed.equals(cells)
        self.texts = column.texts.filter(trimmed.is_valid())
        encoded = pc.dictionary_encode(trimmed.drop_null())
        # Nor does an accent that is stored apart from its letter. The first spelling stands for the others.
        spellings = Column(encoded.dictionary).texts.to_pylist()
        refuse_written_lists(spellings, f"the column `{self.label.name}` of {title}")
        numbers: dict[str, int] = {}
        merged = np.array(
            [numbers.setdefault(normalize("NFC", each), len(numbers)) for each in spellings], np.int64
        )
        firsts = np.unique(merged, return_index=True)[1]
        self.respelled = {
            spellings[place]: spellings[first] for place, first in enumerate(firsts[merged]) if place != first
        }
        self.names = arrow.from_strings(list(numbers))
        self.classes: pa.Array = encoded.dictionary.take(arrow.from_numpy(firsts))
        self.labels: Ints = merged[arrow.to_numpy(encoded.indices)]
        if not len(self.labels):
            cause = f"no label in its column `{self.label.name}`" if len(cells) else "no rows"
            raise WhirlError(f"{title} has {cause}")
        if self.texts.null_count == len(self.texts):
            raise WhirlError(f"no labeled row of {title} has a text in the column `{column.name}`")

    def training(self, background: Texts | None, k: int) -> Training:
        texts = NO_TEXTS if background is None else background.texts.drop_null()
        return Training(self.texts, self.labels, Corpus(texts), k)

    @property
    def notices(self) -> list[str]:
        title, notices = self.column.title, []
        if unlabeled := self.label.cells.null_count:
            notices.append(f"left out {counted(unlabeled, 'row')} of {title} with no label")
        if blank := self.texts.null_count:
            notices.append(f"{title} has {counted(blank, 'labeled row')} with no text")
        names = self.names.to_pylist()
        if len(names) == 1:
            notices.append(f"every row of {title} has the same label, {quoted(names[0])}")
        spellings: dict[str, str] = {}
        for name in names:
            if (other := spellings.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)) != name:
                notices.append(f"{quoted(other)} and {quoted(name)} in {title} count as two labels")
                break
        return notices


def background_notices(background: Texts | None, is_used: bool) -> list[str]:
    if background is None:
        return []
    if not is_used:
        return [f"{background.title} is not used: only auto, bg, dis and em take a background"]
    if background.texts.null_count == len(background.texts):
        return [f"the background is empty: {background.title} has no text in its column `{background.name}`"]
    return []
