"""Checks the files of a run, and turns them into the store's terms: records, and rows to remove."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask
from whirl.columns.column import Column
from whirl.columns.relation import arrays_of, loose_name
from whirl.errors import WhirlError, counted, quoted, suggestion
from whirl.jobs.inputs import Input
from whirl.jobs.programs import fresh_names
from whirl.jobs.sheets import place_of
from whirl.linkage.entities.ids import RowIds, places_of
from whirl.linkage.schema.profile import Profile
from whirl.linkage.store.settings import SourceLayout, StoreSettings
from whirl.linkage.store.snapshot import KEYS, Snapshot, keys_of, rows_named, rows_with

_NAME_A_KEY = "name a column that stays the same for each record, with --id COLUMN"
_SHOWN = 5


class Batch(NamedTuple):
    """The records that are new or have changed. Each `replaces` a row of the store, or -1."""

    settings: StoreSettings
    records: pa.Table
    replaces: Ints


def batch_of(stored: Snapshot, settings: StoreSettings, files: Mapping[str, Input], key: str | None) -> Batch:
    """The files are by their sources. `key` is what `--id` takes."""
    tables, titles = [], {source: file.title for source, file in files.items()}
    for source, file in files.items():
        place = _key_in(file, source, settings, key)
        settings, table = _aligned(file, source, place, settings)
        tables.append(table)
    names = [*KEYS, *settings.columns]
    parts = [stored.records.recent.slice(0, 0), *tables]
    records = pa.concat_tables([widened(table, names) for table in parts])
    sources, ids, *cells = arrays_of(records)
    rows = rows_named(stored.records, stored.is_live, sources, ids)
    is_changed, known = rows < 0, np.flatnonzero(rows >= 0)
    before = arrays_of(widened(stored.records.take(rows[known]), names))[len(KEYS) :]
    of_file = np.arange(len(tables)).repeat([len(table) for table in tables])[known]
    for name, new, old in zip(settings.columns, cells, before, strict=True):
        new = new.take(arrow.from_numpy(known))
        is_changed[known] |= (arrow.validity(new) != arrow.validity(old)) | arrow.to_numpy(
            pc.not_equal(new, old)
        )
        for at, (table, title) in enumerate(zip(tables, titles.values(), strict=True)):
            if name not in table.column_names and arrow.validity(old)[of_file == at].any():
                raise WhirlError(
                    f"{title} has no column {quoted(name)}, which the records that it replaces have",
                    hint="a record is replaced whole, so give every column; leave it blank to clear it",
                )
    changed = np.flatnonzero(is_changed)
    return Batch(settings, records.take(arrow.from_numpy(changed)), rows[changed])


def widened(table: pa.Table, names: Sequence[str]) -> pa.Table:
    """The columns that it lacks are blank."""
    blank = pa.nulls(len(table), arrow.TEXT)
    return pa.table({name: table[name] if name in table.column_names else blank for name in names})


def _key_in(file: Input, source: str, settings: StoreSettings, given: str | None) -> int:
    """A source keeps its key. A guess is only a column that is called a key, or that numbers the rows."""
    named = [] if given is None else [name for name in (given, *given.split("=")) if file.has(name)]
    if (layout := settings.sources.get(source)) is not None:
        if named or not file.has(layout.key):
            if given is None:
                raise WhirlError(
                    f"{file.title} has no column {quoted(layout.key)}, which is the key of {quoted(source)}",
                    hint="if it has been renamed, give --id COLUMN",
                )
            if file.has(layout.key) and file.find(layout.key) != file.find(named[0]):
                raise WhirlError(
                    f"the key of {quoted(source)} is {quoted(layout.key)}, not {quoted(named[0])}",
                    hint="under another key its records would all be there twice; leave out --id",
                )
            return file.find(named[0] if named else given)
        return file.find(layout.key)
    if given is not None:
        return file.find(named[0] if named else given)
    if (place := next(_likely_keys(file, settings), None)) is None:
        raise WhirlError(f"{file.title} has no key", hint=_NAME_A_KEY)
    return place


def _likely_keys(file: Input, settings: StoreSettings) -> Iterator[int]:
    """The likeliest first. One that is nearly a key counts, so that its flaw is reported."""
    yield from (
        file.find(name) for name in ("id", *(own.key for own in settings.sources.values())) if file.has(name)
    )
    profiles = {at: Profile(name, file.column(at)) for at, name in enumerate(file.names)}
    profiles = {at: own for at, own in profiles.items() if not own.is_named_as_position}
    named = {at: len(own.column.distinct) for at, own in profiles.items() if own.is_named_as_key}
    yield from (at for at in sorted(named, key=lambda at: -named[at]) if 2 * named[at] >= file.count)
    yield from (at for at, own in profiles.items() if own.is_row_key)


def _aligned(file: Input, source: str, key: int, settings: StoreSettings) -> tuple[StoreSettings, pa.Table]:
    """Its keys and cells as text, under the store's names for its columns."""
    ids, profile = _ids(file, key), Profile(file.names[key], file.column(key))
    RowIds.of(replace(file, table=file.table.set_column(key, file.names[key], ids)), key)
    layout, columns = settings.sources.get(source), list(settings.columns)
    # A key such as an e-mail address is also evidence.
    is_bare = profile.is_row_key or profile.is_named_as_key
    if layout is not None:
        is_bare = loose_name(layout.key) not in map(loose_name, layout.columns)
    cells: dict[str, pa.Array] = {}
    for at in (at for at in range(len(file.names)) if at != key or not is_bare):
        name = _paired_name(file.names[at], file, settings)
        rivals = [own for own in file.names if own != name]
        alike = [
            own for own in columns if loose_name(own) == loose_name(name) and own not in (*rivals, *cells)
        ]
        if not alike:
            columns += (alike := fresh_names([name], [*KEYS, "entity", *columns]))
        cells[name if name in alike else alike[0]] = file.column(at).texts
    if not cells:
        raise WhirlError(f"{file.title} has no column beside its key")
    if (
        layout is not None
        and (lost := set(layout.columns) - cells.keys())
        and (new := cells.keys() - layout.columns)
    ):
        raise WhirlError(
            f"{file.title} has {quoted(min(new))} and lacks {quoted(min(lost))}, "
            f"unlike earlier files of {quoted(source)}",
            hint="if a column has been renamed, give it its old name; or else add the missing one, blank",
        )
    layout = layout or SourceLayout(file.names[key], profile.is_row_key, [])
    layout = replace(layout, key=file.names[key], columns=list(dict.fromkeys([*layout.columns, *cells])))
    keys = dict(zip(KEYS, (pa.repeat(arrow.scalar(source), file.count), ids), strict=True))
    return replace(settings, sources=settings.sources | {source: layout}, columns=columns), pa.table(
        keys | cells
    )


def _ids(file: Input, key: int) -> pa.Array:
    return pc.utf8_trim_whitespace(file.column(key).texts)


def _paired_name(name: str, file: Input, settings: StoreSettings) -> str:
    """With `--on name=firm`, a column `firm` is stored as `name`."""
    for entry in (*settings.options.get("on", ()), *settings.options.get("exact", ())):
        first, *others = entry.split("=")
        if loose_name(name) in map(loose_name, others) and not file.has(first) and not file.has(entry):
            return str(first.strip())
    return name


def rows_to_remove(stored: Snapshot, file: Input, source: str | None) -> tuple[Ints, list[str]]:
    """And a notice of the keys that are not there. Keys are taken as written: 7 is not 007."""
    layouts = stored.settings.sources
    sources = _sources_in(file, source, list(layouts))
    meant = list(layouts) if sources is None else Column(sources).distinct.to_pylist()
    keys = list(dict.fromkeys([*(layouts[name].key for name in meant), "id"]))
    if not (present := [name for name in keys if file.has(name)]):
        raise WhirlError(
            f"{file.title} has no column {' or '.join(map(quoted, keys))}, to name the records to remove"
        )
    key = file.find("id" if file.has("source") and "id" in present else present[0])
    ids = _ids(file, key)
    if not (is_given := arrow.validity(ids)).all():
        raise WhirlError(
            f"{place_of(file, int(is_given.argmin()))}: the id {quoted(file.names[key])} is blank"
        )
    if sources is None:
        owners = [name for name in meant if present[0] in ("id", layouts[name].key)]
        rows = _in_any_source(stored, file, ids, owners)
    else:
        rows = rows_named(stored.records, stored.is_live, sources, ids)
    notices = []
    if unknown := ids.filter(arrow.from_numpy(rows < 0)):
        shown = ", ".join(map(quoted, unknown[:_SHOWN].to_pylist())) + (", …" if unknown[_SHOWN:] else "")
        notices.append(f"{file.title} names {counted(len(unknown), 'record')} that the store lacks: {shown}")
    return np.unique(rows[rows >= 0]), notices


def _sources_in(file: Input, given: str | None, known: Sequence[str]) -> pa.Array | None:
    """Each row's: as `given`, by a column `source`, or by the file's stem."""
    stem = PurePath(file.path or "").stem
    if given is None and file.has("source") and stem not in known:
        sources = file.column(file.find("source")).texts
    elif given is not None or stem in known:
        sources = pa.repeat(arrow.scalar(stem if given is None else given), file.count)
    else:
        return None
    for name in pc.unique(sources).to_pylist():
        if name not in known:
            raise WhirlError(
                f"there is no source {quoted(name or '')}", hint=suggestion(name or "", known, "sources")
            )
    return sources


def _in_any_source(stored: Snapshot, file: Input, ids: pa.Array, sources: Sequence[str]) -> Ints:
    """An id may also be written with its source, as `crm:7`."""
    bare = pc.replace_substring_regex(ids, "^[^:]*:", "", max_replacements=1)
    rows = rows_with(stored.records, stored.is_live, pa.concat_arrays([ids, bare]))
    own, keys = arrays_of(stored.records.select(KEYS).take(rows))
    is_meant: Mask = arrow.to_numpy(pc.is_in(own, arrow.from_strings(sources)))
    forms = Column(
        pa.concat_arrays([arrow.keep(keys, is_meant), pc.replace_substring(keys_of(own, keys), "\0", ":")])
    )
    found, counts = np.full(len(forms.distinct) + 1, -1), np.bincount(forms.codes + 1, minlength=1)[1:]
    found[forms.codes[forms.codes >= 0]] = np.tile(rows, 2)[forms.codes >= 0]
    places = places_of(ids, forms.distinct)
    if (is_ambiguous := np.append(counts, 0)[places] > 1).any():
        at = int(is_ambiguous.argmax())
        raise WhirlError(
            f"{place_of(file, at)}: {quoted(ids[at].as_py())} is a key in several sources",
            hint="add a column `source`, or give --source-name",
        )
    return found[places]
