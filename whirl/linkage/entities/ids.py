"""What names a table's rows in the files that people keep, and how such a name is found again."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask
from whirl.columns.arrow import holds
from whirl.columns.column import Column
from whirl.errors import WhirlError, quoted
from whirl.jobs.inputs import Input
from whirl.jobs.sheets import FORMULA, guarded, place_of
from whirl.linkage.schema.fields import id_columns
from whirl.linkage.schema.profile import ROW_NUMBERS, Profile
from whirl.linkage.schema.sources import Stacked, rows_by_source

SIDES = ("left", "right")
_UNKNOWN, _AMBIGUOUS = -1, -2
_ROUNDED = r"^\s*\d([.,]\d+)?[eE]\+\d+\s*$"
# A spreadsheet saves these as a rounded number, a date or a time, from which no id can be told.
_FRAGILE = r"^\d{12,}$|^\d+[eE]\d+$|^\d+\.\d*0$|^\d{1,4}[-/:]\d\d?([-/:]\d{1,4})?$"
_LOOKS_GUARDED = r"^'+[\s=+@-]"
_AS_TEXT = "import that column into the spreadsheet as text, or work in an .xlsx file"
# In a list of ids, such as `7; 12; 31`, an id is escaped as in a URL.
_BETWEEN, _ESCAPES = "; ", (("%", "%25"), (";", "%3B"))


@dataclass(frozen=True, eq=False)
class RowIds:
    """`texts` has each row's id: none is blank or repeated. With no `column`, they are row numbers from 1.

    Where there are several sources, the column `source` names them, and `parts` has each one's rows and
    their own ids. A row's id is then its source and its id there, as `crm:7`.
    """

    table: Input
    column: int | None
    texts: pa.Array
    is_guessed: bool
    source: int | None = None
    parts: Mapping[str, tuple[Ints, "RowIds"]] = field(default_factory=dict)
    _cells: dict[int, Column] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Input, given: int | None = None) -> Self:
        column = _key_of(table) if given is None else given
        if column is None:
            return cls(table, None, arrow.from_numpy(np.arange(1, table.count + 1)).cast(arrow.TEXT), True)
        _require_key(table, column, "--id names a column with a different value in every row")
        return cls(table, column, table.column(column).texts, given is None)

    @classmethod
    def by_source(cls, table: Input, source: int, given: Sequence[int]) -> Self:
        parts = {}
        for name, rows in rows_by_source(table.column(source)).items():
            own = Input(name, table.table.take(arrow.from_numpy(rows)), name, table.options)
            key = next((at for at in given if own.column(at).present.any()), None)
            parts[name] = rows, RowIds.of(own, key)
        column = next((ids.column for _, ids in parts.values() if ids.column is not None), None)
        return cls(table, column, _with_sources(parts, "texts"), not given, source, parts)

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def name(self) -> str | None:
        return None if self.column is None else self.table.names[self.column]

    @property
    def each_source(self) -> list["RowIds"]:
        return [self] if self.source is None else [ids for _, ids in self.parts.values()]

    @property
    def columns(self) -> list[int]:
        """Those that make up the ids."""
        return [at for at in (self.source, *(ids.column for ids in self.each_source)) if at is not None]

    @property
    def other_columns(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.table.names) if at not in self.columns}

    @property
    def keyless(self) -> list[Input]:
        """The tables that have only row numbers."""
        return [
            ids.table
            for ids in self.each_source
            if ids.name is None or (ids.is_guessed and re.fullmatch(ROW_NUMBERS, ids.name))
        ]

    @cached_property
    def is_serial(self) -> bool:
        """They count the rows, as 1, 2, 3 or R01, R02, R03 do. An export may count afresh each time."""
        return bool(self.keyless) or any(_are_consecutive(ids.texts) for ids in self.each_source)

    @cached_property
    def may_be_positions(self) -> bool:
        """Nothing tells them from row numbers, and nobody has named them with --id."""
        return bool(self.keyless) or any(
            ids.is_guessed and ids.is_serial and holds(ids.texts, r"^0*1\.?$").any()
            for ids in self.each_source
        )

    def in_columns(self, sheet: Input, key: int) -> pa.Array:
        """The ids in a table that has this one's own columns for them."""
        if self.source is None or not sheet.has(self.table.names[self.source]):
            return sheet.column(key).array
        sources, keys = sheet.column(sheet.find(self.table.names[self.source])).texts, sheet.column(key).texts
        for name, (_, ids) in self.parts.items():
            if ids.name is not None and sheet.has(ids.name):
                own = sheet.column(sheet.find(ids.name)).texts
                keys = pc.if_else(pc.equal(sources, arrow.scalar(name)), own, keys)
        return pc.binary_join_element_wise(sources, keys, arrow.scalar(":"))

    def cells(self, column: int) -> Column:
        """In their `comparable` form."""
        if column not in self._cells:
            self._cells[column] = Column(comparable(self.table.column(column).texts))
        return self._cells[column]

    @property
    def listed(self) -> pa.Array:
        """For a merged row. Bare row numbers could be taken for the values of some column."""
        if self.source is not None:
            return _with_sources(self.parts, "listed")
        return prefixed("row ", self.texts) if self.column is None else self.texts

    def refuse_flawed_key(self, ignored: Collection[str]) -> None:
        """One blank or repeat in a column `id` must not turn the ids that a file has into row numbers."""
        hint = "correct it, or name another column with --id; with --ignore id, rows go by their numbers"
        for table in (table for table in self.keyless if table.has("id")):
            column = table.find("id")
            is_ignored = any(table.has(name) and table.find(name) == column for name in ignored)
            if not is_ignored and 2 * len(table.column(column).distinct) > table.count:
                _require_key(table, column, hint)

    def shown(self, row: int) -> str:
        return quoted(self.texts[int(row)].as_py())

    def written(self, rows: Ints) -> pa.Array:
        """These rows' ids for a CSV file. An apostrophe guards those that a spreadsheet would ruin."""
        texts = self.texts.take(arrow.from_numpy(rows))
        is_fragile = holds(texts, f"{FORMULA}|{_LOOKS_GUARDED}|{_FRAGILE}")
        if (is_altered := arrow.to_numpy(pc.not_equal(texts, _plain(texts)))).any():
            is_fragile = is_fragile | (is_altered & self._has_lookalike[rows])
        return guarded(texts, is_fragile)

    def find(self, ids: pa.Array) -> Ints:
        """The row of each id, however a spreadsheet has spelled it; -1 unless just one row can be meant."""
        return np.maximum(self._rows(Column(ids)), _UNKNOWN)

    def require(
        self, source: Input, column: int, rows: Ints, ids: pa.Array | None = None, may_be_gone: bool = False
    ) -> Ints:
        """`find`, for some `rows` of a file's column, or for the `ids` that came from them.

        With `may_be_gone`, an id that is sound but unknown gives -1 and no error.
        """
        cells = source.column(column).take(rows) if ids is None else Column(ids)
        found = self._rows(cells)
        is_faulty = found < 0
        if may_be_gone and is_faulty.any():
            is_faulty &= (found == _AMBIGUOUS) | ~cells.present | holds(cells.texts, _ROUNDED)
        if is_faulty.any():
            at = int(is_faulty.argmax())
            place = f"{place_of(source, rows[at])}: {source.names[column]}"
            raise self._fault(place, cells.texts[at].as_py(), found[at] == _AMBIGUOUS)
        return found

    def _rows(self, cells: Column) -> Ints:
        texts = cells.texts
        rows = places_of(texts, self.texts)
        is_text = self.column is not None and self.table.column(self.column).kind == "text"
        if is_text and cells.kind == "number" and self.source is None:
            # The number 7 is no more the text 7 than it is 007.
            rows[:] = _UNKNOWN
        # Where =1 and '=1 are both ids, each was written with one more apostrophe.
        if len(lost := np.flatnonzero(((rows < 0) & cells.present) | holds(texts, _LOOKS_GUARDED))):
            texts = texts.take(arrow.from_numpy(lost))
            is_guarded = arrow.to_numpy(pc.starts_with(texts, "'"))
            bare = places_of(arrow.keep(pc.utf8_slice_codeunits(texts, 1), is_guarded), self.texts)
            rows[lost] = np.select(
                [bare >= 0, rows[lost] >= 0], [bare, rows[lost]], self._by_plain_form(texts)
            )
        if self.source is not None and (rows < 0).any():
            rows = np.where(rows == _UNKNOWN, self._by_bare_key(cells), rows)
        return rows

    def _by_bare_key(self, cells: Column) -> Ints:
        """A key that no other source has will do without its source."""
        found = [
            np.append(rows, _UNKNOWN)[ids.find(cells.array)] for rows, ids in self.parts.values() if ids.name
        ]
        rows = np.array([np.full(len(cells), _UNKNOWN), *found])
        return np.where((rows >= 0).sum(0) > 1, _AMBIGUOUS, rows.max(0))

    def _by_plain_form(self, texts: pa.Array) -> Ints:
        forms = self._plain_forms
        # The last place serves the texts that have no form here.
        rows = np.full(len(forms.distinct) + 1, _UNKNOWN)
        rows[forms.codes] = np.where(self._has_lookalike, _AMBIGUOUS, np.arange(len(self)))
        return rows[places_of(_plain(texts), forms.distinct)]

    @cached_property
    def _plain_forms(self) -> Column:
        return Column(_plain(self.texts))

    @cached_property
    def _has_lookalike(self) -> Mask:
        codes = self._plain_forms.codes
        return np.bincount(codes)[codes] > 1

    @property
    def hint(self) -> str:
        """For somebody who gave an unknown id."""
        if self.parts:
            return f"an id is a source and a key there, such as {self.shown(0)}"
        if self.name is None:
            return f"its ids are the row numbers, 1 to {len(self)}; to use a column, name it with --id"
        example = f", such as {self.shown(0)}" if len(self) else ""
        advice = "; to use another, name it with --id" if self.is_guessed else ""
        return f"its ids are in the column {quoted(self.name)}{example}{advice}"

    def _fault(self, place: str, text: str | None, is_ambiguous: bool) -> WhirlError:
        if text is None:
            return WhirlError(f"{place} is blank")
        place, title = f"{place} {quoted(text)}", self.table.title
        if is_ambiguous and self.parts and ":" not in text:
            return WhirlError(f"{place} is a key in several sources", hint=self.hint)
        if is_ambiguous:
            form = _plain(arrow.from_strings([text]))[0]
            rows = np.flatnonzero(arrow.to_numpy(pc.equal(self._plain_forms.array, form)))
            return WhirlError(
                f"{place} could be {' or '.join(map(self.shown, rows[:3]))} of {title}",
                hint=f"a spreadsheet drops leading zeros and spaces: {_AS_TEXT}",
            )
        is_rounded = re.search(rf"{_ROUNDED}|^\d{{15,}}0$", text)
        hint = f"a spreadsheet has rounded this long number: {_AS_TEXT}" if is_rounded else self.hint
        return WhirlError(f"{place} is not an id in {title}", hint=hint)


# The left table's and the right's. For one table, they are the same object.
BothIds = tuple[RowIds, RowIds]


def _with_sources(parts: Mapping[str, tuple[Ints, RowIds]], form: str) -> pa.Array:
    texts = [prefixed(f"{name}:", getattr(ids, form)) for name, (_, ids) in parts.items()]
    order = np.argsort(np.concatenate([np.empty(0, np.int64), *(rows for rows, _ in parts.values())]))
    return pa.concat_arrays([arrow.from_strings([]), *texts]).take(arrow.from_numpy(order))


def ids_of(left: Input, right: Input, name: str | None = None, source: int | None = None) -> BothIds:
    """`name` is what `--id` takes. One table's own key serves even where a column names the `source`."""
    tables = [left] if left is right else [left, right]
    given = [] if name is None else id_columns(tables, name)
    if source is not None:
        has_key = left.column(given[0][1]).is_key and len(given) == 1 if given else _key_of(left) is not None
        if isinstance(left, Stacked) or not has_key:
            ids = RowIds.by_source(left, source, [at for _, at in given])
            if isinstance(left, Stacked) or ids.column is not None:
                return ids, ids
    found = [RowIds.of(table, dict(given).get(side)) for side, table in enumerate(tables)]
    return found[0], found[-1]


def _key_of(table: Input) -> int | None:
    profiles = [Profile(name, table.column(at)) for at, name in enumerate(table.names)]
    if not table.count:
        return next((at for at, one in enumerate(profiles) if one.is_named_as_key), None)
    for is_named in (True, False):
        keys = [at for at, one in enumerate(profiles) if one.is_named_as_key == is_named and one.is_key]
        if keys:
            return min(keys, key=lambda at: not profiles[at].is_row_key)
    return None


def _are_consecutive(texts: pa.Array) -> bool:
    digits = pc.extract_regex(texts, r"^\D*(?P<n>\d{1,18})\.?$")
    if digits.null_count or not len(texts):
        return False
    return bool(np.ptp(arrow.to_numpy(digits.flatten()[0].cast(pa.int64()))) == len(texts) - 1)


def _require_key(table: Input, column: int, hint: str) -> None:
    name, cells = quoted(table.names[column]), table.column(column)
    if not cells.present.all():
        raise WhirlError(f"{place_of(table, int(cells.present.argmin()))}: the id {name} is blank", hint=hint)
    if not cells.is_key:
        # Codes are numbered as they appear, so each is its row's number until one repeats.
        row = int((cells.codes != np.arange(len(cells))).argmax())
        raise WhirlError(
            f"{place_of(table, row)}: the id {quoted(cells.texts[row].as_py())} in {name} is repeated "
            f"from row {cells.codes[row] + 1}",
            hint=hint,
        )


def places_of(texts: pa.Array, known: pa.Array) -> Ints:
    wanted = Column(texts)
    return np.append(arrow.places_in(wanted.distinct, known), _UNKNOWN)[wanted.codes]


def _plain(texts: pa.Array) -> pa.Array:
    """What is left of an id after a spreadsheet has had it."""
    texts = pc.utf8_trim_whitespace(pc.utf8_ltrim(pc.utf8_trim_whitespace(texts), "'"))
    if not holds(texts, r"^[+0]|[.,]00?$").any():
        return texts
    return pc.replace_substring_regex(texts, r"^\+?0*(\d+)(?:[.,]00?)?$", r"\1")


def comparable(texts: pa.Array) -> pa.Array:
    """The same for a cell before and after a spreadsheet has had it. A blank is an empty text."""
    cells = Column(pc.utf8_normalize(texts.fill_null(arrow.scalar("")), "NFKD"))
    plain = pc.binary_join(pc.utf8_split_whitespace(pc.utf8_lower(_plain(cells.distinct))), arrow.scalar(" "))
    plain = pc.replace_substring_regex(plain, r"^(-?\d+)[.,](\d*[1-9])0*$", r"\1.\2")
    return plain.take(arrow.from_numpy(cells.codes))


def prefixed(prefix: str, texts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(arrow.scalar(prefix), texts, arrow.scalar(""))


def join_cells(ids: pa.Array, offsets: Ints) -> pa.Array:
    """A cell for each range of the ids. An empty range gives a blank."""
    for mark, escape in _ESCAPES:
        ids = pc.replace_substring(ids, mark, escape)
    cells = pc.binary_join(
        pa.LargeListArray.from_arrays(arrow.from_numpy(offsets), ids), arrow.scalar(_BETWEEN)
    )
    return arrow.keep(cells, offsets[1:] > offsets[:-1])


def split_cells(cells: pa.Array) -> tuple[pa.Array, Ints]:
    """The ids, and the cell that each came from."""
    lists = pc.split_pattern(cells, _BETWEEN)
    ids = lists.flatten()
    for mark, escape in reversed(_ESCAPES):
        ids = pc.replace_substring(ids, escape, mark)
    return ids, arrow.to_numpy(pc.list_parent_indices(lists))
