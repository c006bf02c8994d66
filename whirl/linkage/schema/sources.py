"""Several tables as one, with a column that names each row's source."""

import os
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask, run_starts, sort_order
from whirl.columns.column import Column, concatenate
from whirl.errors import WhirlError, quoted, suggestion
from whirl.formats.options import ReadOptions
from whirl.jobs.inputs import Input
from whirl.jobs.programs import Side, call, fresh_names
from whirl.linkage.schema.profile import Profile
from whirl.linkage.settings import Columns, is_record
from whirl.syntax.quoting import quote

_GLANCE = 2000
_LEAST_BLOCK = 10


@dataclass(frozen=True, eq=False)
class Stacked(Input):
    """Its first column names the source. Each of the `parts` has its columns at these places here."""

    parts: Mapping[str, tuple[Input, list[int]]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return " and ".join(table.title for table, _ in self.parts.values())

    def find(self, column: str) -> int:
        """A column also answers to its name in any source."""
        for table, places in self.parts.values():
            if table.has(column) and _plain(column) not in map(_plain, self.names):
                return places[table.find(column)]
        return super().find(column)

    def names_of(self, place: int) -> list[str]:
        """Several, if the user has paired columns."""
        own = (table.names[at.index(place)] for table, at in self.parts.values() if place in at)
        return [self.names[place], *{name: 0 for name in own if _plain(name) != _plain(self.names[place])}]

    def is_filled_by_source(self, place: int) -> Mask:
        """For each row, whether its source has any value in this column."""
        sources = self.column(0).codes
        return (np.bincount(sources, self.column(place).present) > 0)[sources]

    def folded(self, fields: Sequence[Sequence[int]]) -> "Stacked":
        """Each field as one column. Its parts, such as `first` and `last`, stay beside it."""
        columns, moved = dict(enumerate(self.table.columns)), dict[int, int]()
        for members in (members for members in fields if len(members) > 1):
            owned = ([at for at in members if at in places] for _, places in self.parts.values())
            lead, *others = sorted({own[0] for own in owned if len(own) == 1}) or members[:1]
            columns[lead] = cells_of(self, members, np.arange(self.count)).array
            moved |= dict.fromkeys(others, lead)
        kept = [at for at in columns if at not in moved]
        table = pa.Table.from_arrays([columns[at] for at in kept], [self.names[at] for at in kept])
        parts = {
            source: (own, [kept.index(moved.get(at, at)) for at in places])
            for source, (own, places) in self.parts.items()
        }
        return replace(self, table=table, parts=parts)

    def statement(self, rules: str) -> str:
        """The row number keeps equal rows apart."""
        loads, unions = [], []
        for number, (source, (own, places)) in enumerate(self.parts.items(), 1):
            table = replace(own, relation=f"Source{number}")
            side = Side(table.names, "i", "c")
            cells = {0: quote(source)} | {place: side.variable(at) for at, place in enumerate(places)}
            head = [f"{quote(name)}: {cells.get(place, 'null')}" for place, name in enumerate(self.names)]
            row = quote(fresh_names(["row in source"], self.names)[0])
            loads.append(table.statement(rules))
            unions.append(f"{call(self.relation, [*head, f'{row}: i'])} ?- {side.literal(table.relation)}.")
        return "\n".join([*loads, "", *unions])


def tables_in(given: object) -> dict[str, object] | None:
    """By the name of each source, if it is a list or a dict of tables and not one table."""
    if isinstance(given, Mapping) and given and all(map(_is_table, given.values())):
        return {str(name): table for name, table in given.items()}
    if isinstance(given, list | tuple) and given and all(map(_is_table, given)) and not _are_rows(given):
        return dict(zip(source_names(given), given, strict=True))
    return None


def _is_table(item: object) -> bool:
    """And neither a row nor a column."""
    if isinstance(item, list | tuple):
        return bool(item) and is_record(item[0])
    if isinstance(item, Mapping):
        return not is_record(item)
    is_frame = any(hasattr(type(item), name) for name in ("collect_schema", "schema"))
    return is_frame or hasattr(item, "columns") or isinstance(item, str | os.PathLike)


def _are_rows(items: Sequence[object]) -> bool:
    """A row may have a list in one cell, but a table has one in every column."""
    cells = (cell for item in items[:_GLANCE] if isinstance(item, Mapping) for cell in item.values())
    return any(is_record({"": cell}) for cell in cells)


def options_of(source: str, sources: Container[str], given: Mapping[str, Any] | None) -> dict[str, object]:
    """The reading options for all sources, and those under this one's name."""
    own = {
        name: value for name, value in (given or {}).items() if name in sources and isinstance(value, Mapping)
    }
    return {name: value for name, value in (given or {}).items() if name not in own} | dict(
        own.get(source, {})
    )


def source_names(tables: Sequence[object]) -> list[str]:
    """A file's stem; or its name or its path, where stems are alike."""
    paths = [
        PurePath(table if isinstance(table, str | os.PathLike) else f"table{number}")
        for number, table in enumerate(tables, 1)
    ]
    names = [PurePath(path.name.removesuffix(".gz")).stem for path in paths]
    for longer in ([path.name for path in paths], [path.as_posix() for path in paths]):
        uses = Counter(names)
        names = [long if uses[name] > 1 else name for name, long in zip(names, longer, strict=True)]
    if len(set(names)) < len(names):
        raise WhirlError("a file is named twice", hint="give each source once")
    return names


def stack(tables: Mapping[str, Input], *paired: Columns | None) -> Stacked:
    """Columns of one name become one column, as do those that are `paired` as `name=company`."""
    renamed = _renamed(list(tables.values()), paired)
    names: dict[str, str] = {}
    parts = {}
    for number, (source, table) in enumerate(tables.items(), 1):
        aliases, keys = renamed[number - 1], list[str]()
        for at, name in enumerate(aliases.get(at, name) for at, name in enumerate(table.names)):
            # Two columns of one table stay two, and a paired one has the first claim to its name.
            claimed = [alias for place, alias in aliases.items() if place != at]
            is_taken = _plain(name) in (*keys, *map(_plain, claimed))
            keys.append(key := f"{number} {name}" if is_taken else _plain(name))
            names.setdefault(key, fresh_names([name], [*names.values(), *claimed])[0])
        parts[source] = table, [1 + list(names).index(key) for key in keys]
    sizes = [table.count for table in tables.values()]
    columns = [arrow.from_strings(list(tables)).take(arrow.from_numpy(np.arange(len(sizes)).repeat(sizes)))]
    for place in range(1, len(names) + 1):
        pieces = [
            table.column(places.index(place))
            if place in places
            else Column(pa.nulls(table.count, arrow.TEXT))
            for table, places in parts.values()
        ]
        columns.append(concatenate(pieces).array)
    whole = pa.Table.from_arrays(columns, [*fresh_names(["source"], names.values()), *names.values()])
    return Stacked("Table", whole, None, ReadOptions(), parts=parts)


def _renamed(tables: Sequence[Input], paired: Sequence[Columns | None]) -> list[dict[int, str]]:
    """The new names of each table's columns. One table keeps the first name, and the others give theirs."""
    renamed: list[dict[int, str]] = [{} for _ in tables]
    for names in (names for columns in paired for names in _paired_names(columns, tables)):
        for name in names:
            if not any(table.has(name) for table in tables):
                known = list({each: 0 for table in tables for each in table.names})
                raise WhirlError(f"no source has a column `{name}`", hint=suggestion(name, known, "columns"))
        owners = [table for table in tables if table.has(names[0])]
        first = min(owners, key=lambda table: any(map(table.has, names[1:])))
        for table, aliases in zip(tables, renamed, strict=True):
            for name in list(filter(table.has, names[:1] if table is first else [*names[1:], names[0]]))[:1]:
                aliases[table.find(name)] = first.names[first.find(names[0])]
    return renamed


def _paired_names(columns: Columns | None, tables: Sequence[Input]) -> Iterator[list[str]]:
    entries = columns.items() if isinstance(columns, Mapping) else columns
    for entry in entries if isinstance(entries, Iterable) and not isinstance(entries, str) else [entries]:
        if isinstance(entry, tuple | list):
            yield list(map(str, entry))
        elif isinstance(entry, str) and "=" in entry and not any(table.has(entry) for table in tables):
            yield entry.split("=")


def source_column(table: Input, name: str | None) -> int | None:
    """The one that is named; or else one of few values, which its header, the ids or the blanks give away."""
    if isinstance(table, Stacked):
        if name is not None:
            raise WhirlError("several tables are their own sources", hint="`source` is for one stacked table")
        return 0
    if name is None:
        return next((place for place in range(len(table.names)) if _names_sources(table, place)), None)
    if not (present := table.column(place := table.find(name)).present).all():
        raise WhirlError(f"{table.title}, row {present.argmin() + 1}: the source {quoted(name)} is blank")
    return place


def rows_by_source(column: Column) -> dict[str, Ints]:
    names = Column(column.texts)
    rows = np.split(sort_order([names.codes]), np.bincount(names.codes).cumsum()[:-1])
    return dict(zip(names.distinct.to_pylist(), rows, strict=False))


def cells_of(table: Input, places: Sequence[int], rows: Ints) -> Column:
    """Of some columns that are one field, with spaces between."""
    parts = [table.column(at).take(rows) for at in places]
    if len(parts) == 1:
        return parts[0]
    whole = pa.nulls(len(rows), arrow.TEXT)
    for part in parts:
        whole = pc.coalesce(
            pc.binary_join_element_wise(whole, part.texts, arrow.scalar(" ")), whole, part.texts
        )
    return Column(whole)


def _names_sources(table: Input, place: int) -> bool:
    rows = np.arange(0, table.count, table.count // _GLANCE + 1)
    names = Column(table.column(place).take(rows).texts)
    if not table.column(place).present.all() or not (profile := Profile(table.names[place], names)).is_coarse:
        return False
    if profile.is_named_as_source:
        return True
    sizes, gaps = np.bincount(names.codes), set()
    for other in (Column(table.column(at).take(rows).texts) for at in range(len(table.names)) if at != place):
        filled = np.bincount(names.codes, other.present) / sizes
        if filled.min() == 0 and filled.max() > 0.5:
            gaps.add(tuple(filled == 0))
        if other.present.all() and other.is_key:
            prefixes = pc.replace_substring_regex(pc.utf8_lower(other.array), r"[^\pL\pN]*\d+$", "")
            if prefixes.equals(pc.utf8_lower(names.array)) and not arrow.holds(other.array, r"\s").any():
                return True
    # One gap shows nothing: a list that is sorted by country has `state` in only one block.
    return bool(
        len(gaps) > 1 and run_starts([names.codes]).sum() == len(sizes) and sizes.min() >= _LEAST_BLOCK
    )


def _plain(name: str) -> str:
    return re.sub(r"[\s_]", "", name).casefold()
