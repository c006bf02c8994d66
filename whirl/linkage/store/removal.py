"""Finds the records that a file asks to remove, and takes their keys out of the log."""

from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints
from whirl.columns.column import Column
from whirl.columns.relation import arrays_of, loose_name
from whirl.errors import WhirlError, counted, quoted, suggestion
from whirl.jobs.inputs import Input
from whirl.jobs.sheets import place_of
from whirl.linkage.entities.ids import places_of
from whirl.linkage.store.files import ids_in, named_column
from whirl.linkage.store.settings import StoreSettings
from whirl.linkage.store.snapshot import KEYS, Snapshot, keys_of, rows_named, rows_with

_SHOWN = 5
# Keys only number their records if they have one prefix, and use so much of their range.
_DENSE = 0.1


def rows_to_remove(
    stored: Snapshot, file: Input, source: str | None, key: str | None
) -> tuple[Ints, list[str]]:
    """And a notice of the keys that are not there. Keys are taken as written: 7 is not 007."""
    layouts, sources = stored.settings.sources, _sources_in(file, source, stored.settings)
    meant = list(layouts) if sources is None else pc.unique(sources).to_pylist()
    headers = list(dict.fromkeys([*(layouts[name].key for name in meant), KEYS[1]]))
    # A file that has the store's own `source` has its `id` too.
    header = next(filter(file.has, headers[:: -1 if file.has(KEYS[0]) else 1]), None)
    if (place := named_column(file, header or key)) is None:
        raise WhirlError(
            f"{file.title} has no column {' or '.join(map(quoted, headers))}, to name the records to remove",
            hint="put that header above the keys, or name their column with --id",
        )
    ids = ids_in(file, place)
    if not (is_given := arrow.validity(ids)).all():
        raise WhirlError(
            f"{place_of(file, int(is_given.argmin()))}: the id {quoted(file.names[place])} is blank"
        )
    if sources is None:
        rows = _in_any_source(
            stored, file, ids, [name for name in meant if header in (None, KEYS[1], layouts[name].key)]
        )
    else:
        rows = rows_named(stored.records, stored.is_live, sources, ids)
        rows = np.where(rows < 0, _in_any_source(stored, file, ids, []), rows)
    notices = []
    if unknown := ids.filter(arrow.from_numpy(rows < 0)):
        shown = ", ".join(map(quoted, unknown[:_SHOWN].to_pylist())) + (", …" if unknown[_SHOWN:] else "")
        notices.append(f"{file.title} names {counted(len(unknown), 'record')} that the store lacks: {shown}")
    return np.unique(rows[rows >= 0]), notices


def _sources_in(file: Input, given: str | None, settings: StoreSettings) -> pa.Array | None:
    """Each row's: by a column `source`, unless that is its records' own; as `given`; or by the stem."""
    layouts, stem = settings.sources, PurePath(file.path or "").stem
    name = given or (stem if stem in layouts else None)
    sources = None if name is None else pa.repeat(arrow.scalar(name), file.count)
    if file.has(KEYS[0]):
        cells = pc.utf8_trim_whitespace(file.column(file.find(KEYS[0])).texts)
        owners = [own for own, layout in layouts.items() if KEYS[0] in map(loose_name, layout.columns)]
        names_sources = not layouts.keys().isdisjoint(pc.unique(cells).to_pylist())
        if name not in owners and (names_sources or not owners):
            sources = cells
    for own in () if sources is None else pc.unique(sources).to_pylist():
        if own not in layouts:
            raise WhirlError(
                f"there is no source {quoted(own or '')}", hint=suggestion(own or "", layouts, "sources")
            )
    return sources


def _in_any_source(stored: Snapshot, file: Input, ids: pa.Array, sources: list[str]) -> Ints:
    """The row that has each id in one of the `sources`; or that it names with its source, as `crm:7` does."""
    bare = pc.replace_substring_regex(ids, "^[^:]*:", "", max_replacements=1)
    rows = rows_with(stored.records, stored.is_live, pa.concat_arrays([ids, bare]))
    own, keys = arrays_of(stored.records.select(KEYS).take(rows))
    meant = np.flatnonzero(arrow.to_numpy(pc.is_in(own, arrow.from_strings(sources))))
    whole = pc.binary_join_element_wise(own, keys, arrow.scalar(":"))
    names = Column(pa.concat_arrays([keys.take(arrow.from_numpy(meant)), whole]))
    places, found = places_of(ids, names.distinct), np.full(len(names.distinct) + 1, -1)
    found[names.codes] = np.append(rows[meant], rows)
    if (is_ambiguous := np.bincount(names.codes, minlength=len(found))[places] > 1).any():
        at = int(is_ambiguous.argmax())
        raise WhirlError(
            f"{place_of(file, at)}: {quoted(ids[at].as_py())} is a key in several sources",
            hint="add a column `source`, or give --source-name",
        )
    return found[places]


def without_keys(log: pa.Table, gone: pa.Table) -> pa.Table:
    """A removed record's key may be a name or a national id. It stays only if the keys merely count."""
    sources, ids = arrays_of(log.select(KEYS))
    names = pc.unique(gone[KEYS[0]]).to_pylist()
    telling = [name for name in names if not _are_serial(ids.filter(pc.equal(sources, arrow.scalar(name))))]
    gone = gone.filter(pc.is_in(gone[KEYS[0]], arrow.from_strings(telling)))
    if not len(gone):
        return log
    is_gone = arrow.to_numpy(pc.is_in(keys_of(sources, ids), keys_of(*arrays_of(gone))))
    return log.set_column(log.column_names.index(KEYS[1]), KEYS[1], arrow.keep(ids, ~is_gone))


def _are_serial(ids: pa.Array) -> bool:
    parts = pc.extract_regex(pc.unique(ids).drop_null(), r"^(?P<prefix>\D*)(?P<number>\d{1,18})$")
    if parts.null_count or len(parts) < 2:
        return False
    prefixes, numbers = parts.flatten()
    return len(pc.unique(prefixes)) == 1 and _DENSE * np.ptp(arrow.to_numpy(numbers.cast(pa.int64()))) < len(
        parts
    )
