"""Find the texts and the labels in users' tables."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask
from whirl.columns.column import Column, RecordColumn
from whirl.errors import WhirlError, counted, quoted
from whirl.formats.options import ReadOptions
from whirl.jobs.inputs import Input
from whirl.jobs.programs import call, fresh_names, labelled
from whirl.jobs.sheets import FORMULA

TEXT, LABEL = "text", "label"
# The relations that several tables may make up: the background, and examples beyond the first table's.
BACKGROUND, MORE = "Background", "More"
# The columns of a file of lines, and of a folder.
_UNNAMED = ([TEXT], ["file", TEXT])
_LISTS_HINT = "give each row one label, or ask `classify` for several with `--multi-label comma`"
_ITEM = r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|-?[0-9.]+)"""
_LIST = re.compile(rf"\[\s*{_ITEM}(?:[,\s]+{_ITEM})*\s*\]")
_INTERVAL = re.compile(r"\[-?[0-9.]+, ?-?[0-9.]+\]")
_SEPARATORS = {"comma": ",", "semicolon": ";", "pipe": "|", "tab": "\t", "space": " "}
_ROW_EACH_HINT = "give each row one label; a text that has several can have a row for each"


@dataclass(frozen=True, eq=False)
class Texts:
    """One column of a table."""

    source: Input
    column: int

    @staticmethod
    def of(source: Input, chosen: Mapping[str, Sequence[str]]) -> "Texts":
        """`chosen` has the columns for each relation; under "", those for the others."""
        names = chosen.get(source.relation, chosen.get("", [TEXT]))
        if source.relation not in chosen:
            if source.relation.startswith(BACKGROUND) or source.names in _UNNAMED:
                names = list(filter(source.has, names)) or ([TEXT] if source.has(TEXT) else names)
            elif source.relation.startswith(MORE) and not all(map(source.has, _headings(source, names))):
                names = chosen.get("Test", names)  # The answers to `ask` have the columns of that table.
        first, *others = dict.fromkeys(map(source.find, _headings(source, names)))
        return JoinedTexts(source, first, others) if others else Texts(source, first)

    def among(self, rows: pa.Table) -> Self:
        """The same, of one batch of the table's rows."""
        return replace(self, source=replace(self.source, table=rows, spool=None))

    @property
    def columns(self) -> list[int]:
        return [self.column]

    @property
    def names(self) -> list[str]:
        return [self.source.names[column] for column in self.columns]

    @property
    def name(self) -> str:
        return self.source.names[self.column]

    @property
    def title(self) -> str:
        return self.source.title

    @property
    def path(self) -> str:
        """As the user gave it, or else the title."""
        return self.source.path or self.title

    @cached_property
    def cells(self) -> pa.Array:
        return self.source.table.column(self.column).chunk(0)

    @cached_property
    def texts(self) -> pa.Array:
        return Column(self.cells).texts

    def statement(self, rules: str) -> str:
        return self.source.statement(rules)


@dataclass(frozen=True, eq=False)
class JoinedTexts(Texts):
    """Several columns of a table, read as one text."""

    others: Sequence[int]

    @property
    def columns(self) -> list[int]:
        return [self.column, *self.others]

    @cached_property
    def texts(self) -> pa.Array:
        return RecordColumn(self.names, list(map(self.source.column, self.columns))).array


@dataclass(frozen=True, eq=False)
class PooledTexts(Texts):
    """The texts of several tables, one after another."""

    parts: Sequence[Texts]

    @classmethod
    def out_of(cls, relation: str, parts: Sequence[Texts], label: str | None = None) -> "PooledTexts":
        """With each table's column `label`, if one is named."""
        names, columns = [TEXT], [[part.texts for part in parts]]
        if label is not None:
            first = _labels_beside(parts[0], label)
            labels = [first, *(_labels_beside(part, label, first.texts) for part in parts[1:])]
            is_one_type = len({each.cells.type for each in labels}) == 1
            columns.append([each.cells if is_one_type else each.texts for each in labels])
            names = [*fresh_names(names, [label]), label]
        table = pa.Table.from_arrays(list(map(pa.concat_arrays, columns)), names)
        return cls(Input(relation, table, None, ReadOptions()), 0, parts)

    @property
    def names(self) -> list[str]:
        return self.parts[0].names

    @property
    def title(self) -> str:
        return " + ".join(part.title for part in self.parts)

    @property
    def path(self) -> str:
        return " + ".join(part.path for part in self.parts)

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
    With a `separator`, a cell holds any number of labels, and `sets` and `labels` are as in `Training`.
    """

    def __init__(self, column: Texts, label: str, separator: str | None = None) -> None:
        self.column, self.label, self.separator = column, _labels_beside(column, label), separator
        title, cells = column.title, self.label.cells
        # A stray space does not make another class.
        trimmed = pc.utf8_trim_whitespace(cells) if cells.type == arrow.TEXT else cells
        self.was_trimmed = not trimmed.equals(cells)
        self.texts = column.texts.filter(trimmed.is_valid())
        if separator is not None:
            owners, trimmed = split_labels(Column(trimmed.drop_null()).texts, separator)
        encoded = pc.dictionary_encode(trimmed.drop_null())
        # Nor does an accent that is stored apart from its letter. The first spelling stands for the others.
        spellings = Column(encoded.dictionary).texts.to_pylist()
        refuse_written_lists(spellings, f"the column `{self.label.name}` of {title}", _LISTS_HINT)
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
        self.sets: Mask | None = None
        if separator is not None:
            # A text that has a row for each of its labels is one example.
            distinct = pc.dictionary_encode(self.texts, null_encoding="encode")
            self.sets = np.zeros((len(distinct.dictionary), len(self.classes)), np.bool_)
            self.sets[arrow.to_numpy(distinct.indices)[owners], self.labels] = True
            self.texts, self.labels = distinct.dictionary, np.zeros(len(self.sets), np.int64)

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


def examples_in(texts: Mapping[str, Texts], relation: str, label: str, multi_label: str | None) -> Labeled:
    """Those of this relation, and of any that hold more."""
    more = [each for name, each in texts.items() if name.startswith(MORE)]
    column = PooledTexts.out_of("Train", [texts[relation], *more], label) if more else texts[relation]
    return Labeled(column, label, None if multi_label is None else as_separator(multi_label))


def _headings(source: Input, names: Sequence[str]) -> list[str]:
    """In the questions of `ask`, an apostrophe guards a name that looks like a formula."""
    return [f"'{name}" if f"'{name}" in source.names and not source.has(name) else name for name in names]


def labels_of(source: Input, label: str, known: pa.Array | None = None) -> Texts:
    """An answer to `ask` may have been copied from `predicted`, guard and all."""
    labels = Texts(source, source.find(*_headings(source, [label])))
    if not (source.relation.startswith(MORE) or source.has("predicted")):
        return labels
    return labels.among(source.table.set_column(labels.column, labels.name, unguarded(labels.cells, known)))


def _labels_beside(texts: Texts, label: str, known: pa.Array | None = None) -> Texts:
    labels = labels_of(texts.source, label, known)
    if labels.column in texts.columns:
        raise WhirlError(f"the column `{labels.name}` of {texts.title} cannot be both the text and the label")
    return labels


def background_notices(background: Texts | None, is_used: bool) -> list[str]:
    if background is None:
        return []
    if not is_used:
        return [f"{background.title} is not used: only auto, bg, dis and em take a background"]
    if background.texts.null_count == len(background.texts):
        return [f"the background is empty: {background.title} has no text in its column `{background.name}`"]
    return []


def refuse_collections(labels: Iterable[object], holder: str, hint: str = _ROW_EACH_HINT) -> None:
    """Else each list would become a class."""
    for kind in set(map(type, labels)):
        if issubclass(kind, Iterable) and not issubclass(kind, str | bytes):
            raise WhirlError(f"{holder} holds lists, not single labels", hint=hint)


def refuse_written_lists(names: Iterable[str], holder: str, hint: str = _ROW_EACH_HINT) -> None:
    """Readers give a list as JSON text, and pandas writes one as Python does. `[0, 10]` may name a range."""
    for name in names:
        if _LIST.fullmatch(name) and not _INTERVAL.fullmatch(name):
            raise WhirlError(f"{holder} holds lists, such as {quoted(name)}, not single labels", hint=hint)


def split_labels(cells: pa.Array, separator: str) -> tuple[Ints, pa.Array]:
    """Every label of every cell, with that cell's position. A cell may also be written as a list."""
    encoded = pc.dictionary_encode(cells)
    distinct = [_labels_in(cell, separator) for cell in encoded.dictionary.to_pylist()]
    offsets = arrow.from_numpy(np.cumsum([0, *map(len, distinct)]))
    labels = arrow.from_strings([label for each in distinct for label in each])
    lists = pa.LargeListArray.from_arrays(offsets, labels).take(encoded.indices)
    return arrow.to_numpy(pc.list_parent_indices(lists)), lists.flatten()


def _labels_in(cell: str, separator: str) -> list[str]:
    if cell == "[]" or _LIST.fullmatch(cell):
        labels = [_unquoted(item) for item in re.findall(_ITEM, cell)]
    else:
        labels = cell.split(None if separator == " " else separator)
    return list(filter(None, map(str.strip, labels)))


def _unquoted(item: str) -> str:
    try:
        return str(json.loads(item)) if item[0] == '"' else item.strip("'")
    except ValueError:
        return item[1:-1]


def unguarded(cells: pa.Array, known: pa.Array | None = None) -> pa.Array:
    """Without the apostrophe that `ask` puts before a formula. Those that are `known` have it by right."""
    if cells.type != arrow.TEXT:
        return cells
    bare = pc.utf8_slice_codeunits(cells, 1)
    is_guarded = arrow.holds(cells, "^'") & arrow.holds(bare, FORMULA)
    if known is not None:
        is_guarded &= ~arrow.to_numpy(pc.is_in(cells, known))
    return pc.if_else(arrow.from_numpy(is_guarded), bare, cells)


def as_separator(given: object) -> str:
    """What parts the labels of a cell: a character, or its name."""
    if not isinstance(given, str) or len(separator := _SEPARATORS.get(given.lower(), given)) != 1:
        raise WhirlError(
            f"labels are parted by one character, or by {', '.join(_SEPARATORS)}, not by {given!r}"
        )
    return separator
