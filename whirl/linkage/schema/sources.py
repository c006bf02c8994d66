"""Several tables as one, with a column that names each row's source."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, run_starts, sort_order
from whirl.columns.column import Column, concatenate
from whirl.errors import WhirlError, quoted
from whirl.formats.options import ReadOptions
from whirl.linkage.kinds.registry import header_words
from whirl.linkage.settings import Columns, is_record
from whirl.syntax.quoting import quote
from whirl.tasks.inputs import Input
from whirl.tasks.programs import Side, call, fresh_names

_HEADER = (
    r"^((data|record|src|source|origin\w*) ?)?(source|src|system|data ?set|database|db|file|feed"
    r"|quelle|fuente"
    r"|fonte|bron|herkunft|sistema|systeme|источник)( ?(name|id|code))?$"
)
_MOST_SOURCES, _GLANCE = 50, 2000


@dataclass(frozen=True, eq=False)
class Stacked(Input):
    """Its first column names the source. Each of the `parts` has its columns at these places here."""

    parts: Mapping[str, tuple[Input, list[int]]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return " and ".join(table.title for table, _ in self.parts.values())

    def statement(self, rules: str) -> str:
        """The row number keeps equal rows apart."""
        loads, unions = [], []
        for source, (table, places) in self.parts.items():
            side = Side(table.names, "i", "c")
            cells = {0: quote(source)} | {place: side.variable(at) for at, place in enumerate(places)}
            head = [f"{quote(name)}: {cells.get(place, 'null')}" for place, name in enumerate(self.names)]
            row = quote(fresh_names(["row in source"], self.names)[0])
            loads.append(table.statement(rules))
            unions.append(f"{call(self.relation, [*head, f'{row}: i'])} ?- {side.literal(table.relation)}.")
        return "\n".join([*loads, "", *unions])


def tables_in(given: object) -> dict[str, object] | None:
    """By the name of each source, if it is a list or a dict of tables and not one table."""

    def is_table(item: object) -> bool:
        if isinstance(item, list | tuple):
            return bool(item) and is_record(item[0])
        is_frame = hasattr(item, "columns") or hasattr(item, "collect_schema")
        return (
            is_frame
            or isinstance(item, str | os.PathLike)
            or (isinstance(item, Mapping) and not is_record(item))
        )

    if isinstance(given, Mapping) and given and all(map(is_table, given.values())):
        return {str(name): table for name, table in given.items()}
    if isinstance(given, list | tuple) and given and all(map(is_table, given)) and not _are_rows(given):
        return dict(zip(source_names(given), given, strict=True))
    return None


def _are_rows(items: Sequence[object]) -> bool:
    """A row may have a list in one cell, but a table has one in every column."""
    cells = (cell for item in items[:_GLANCE] if isinstance(item, Mapping) for cell in item.values())
    return any(is_record({"": cell}) for cell in cells)


def source_names(tables: Sequence[object]) -> list[str]:
    """A file's stem; or its name or its path, where stems are alike."""
    paths = [
        PurePath(table if isinstance(table, str | os.PathLike) else f"table{number}")
        for number, table in enumerate(tables, 1)
    ]
    stems = [PurePath(path.name.removesuffix(".gz")).stem for path in paths]
    for names in (stems, [path.name for path in paths], [str(path) for path in paths]):
        if len(set(names)) == len(names):
            return names
    raise WhirlError("a file is named twice", hint="give each source once")


def stack(tables: Mapping[str, Input], on: Columns | None = None) -> Stacked:
    """Columns of one name become one column, as do those that `on` pairs as `name=company`."""
    named = on.items() if isinstance(on, Mapping) else on if isinstance(on, list | tuple) else [on]
    paired = [entry.split("=") if isinstance(entry, str) else entry for entry in named if entry is not None]
    aliases = {
        _plain(str(name)): str(names[0])
        for names in paired
        if isinstance(names, Sequence)
        for name in names[1:]
    }
    names: dict[str, str] = {}
    parts = {}
    for number, (source, table) in enumerate(tables.items(), 1):
        keys: list[str] = []
        for name in table.names:
            alias = aliases.get(_plain(name), name)
            # Two columns of one table stay two.
            keys.append(key := _plain(alias) if _plain(alias) not in keys else f"{number} {name}")
            names.setdefault(key, fresh_names([alias], names.values())[0])
        parts[source] = (
            replace(table, relation=f"Source{number}"),
            [1 + list(names).index(key) for key in keys],
        )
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
    if not table.column(place).present.all() or not 1 < len(names.distinct) <= min(
        _MOST_SOURCES, 0.75 * len(rows)
    ):
        return False
    if re.search(_HEADER, header_words(table.names[place])):
        return True
    is_stacked = run_starts([names.codes]).sum() == len(names.distinct)
    for other in (Column(table.column(at).take(rows).texts) for at in range(len(table.names)) if at != place):
        filled = np.bincount(names.codes, other.present) / np.bincount(names.codes)
        if is_stacked and filled.min() == 0 and filled.max() > 0.5 and np.bincount(names.codes).min() >= 10:
            return True
        if other.present.all() and other.is_key:
            prefixes = pc.replace_substring_regex(pc.utf8_lower(other.array), r"[^\pL\pN]*\d+$", "")
            if prefixes.equals(pc.utf8_lower(names.array)) and not arrow.holds(other.array, r"\s").any():
                return True
    return False


def _plain(name: str) -> str:
    return re.sub(r"[\s_]", "", name).casefold()
