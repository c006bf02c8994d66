"""Puts the records of a run beside the store's, and notes which are new, have changed or have gone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask
from whirl.columns.relation import arrays_of
from whirl.errors import WhirlError, quoted, suggestion
from whirl.jobs.inputs import Input
from whirl.linkage.store.files import records_in
from whirl.linkage.store.removal import rows_to_remove
from whirl.linkage.store.settings import StoreSettings
from whirl.linkage.store.snapshot import KEYS, NO_ENTITY, Layers, Snapshot, rows_named

# So many records that are nothing like those which they replace show that the keys have been given anew.
_FEWEST_STRANGERS = 3


@dataclass(frozen=True)
class RunRequest:
    """The `files` are by their sources. `source` and `key` are what `--source-name` and `--id` take."""

    files: Mapping[str, Input]
    remove: Input | None = None
    source: str | None = None
    key: str | None = None
    answers: Sequence[object] = ()
    relearn: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Intake:
    """The `records` end with the `batch` of new and changed ones. Each was in an entity `before`, or none.

    `gone` has the keys of the removed records, which were in the entities `gone_from`.
    """

    settings: StoreSettings
    records: Layers
    before: Ints
    batch: pa.Table
    gone: pa.Table
    gone_from: Ints
    notices: Sequence[str]

    @classmethod
    def of(cls, stored: Snapshot, request: RunRequest) -> Self:
        settings, notices, tables, rows = stored.settings.with_options(request.options), [], [], []
        for source, file in request.files.items():
            settings, table = records_in(file, source, settings, request.key)
            if source in settings.sources and source not in stored.settings.sources:
                notices.append(
                    f"the new source {quoted(source)} is keyed by {quoted(settings.sources[source].key)}"
                )
            changed, replaced = _changed(stored, table, file.title, is_key_named=request.key is not None)
            tables.append(changed)
            rows.append(replaced)
        for name in settings.options.get("unique", ()):
            if name not in settings.sources:
                raise WhirlError(
                    f"there is no source {quoted(name)}", hint=suggestion(name, settings.sources, "sources")
                )
        replaces, gone = np.concatenate([np.empty(0, np.int64), *rows]), np.empty(0, np.int64)
        if request.remove is not None:
            gone, more = rows_to_remove(stored, request.remove, request.source, request.key)
            notices += more
        if len(both := np.intersect1d(gone, replaces)):
            name = ":".join(stored.records.select(KEYS).take(both[:1]).to_pylist()[0].values())
            raise WhirlError(f"the record {quoted(name)} is both given and to be removed")

        base, recent, *tables = (
            widened(part, [*KEYS, *settings.columns]) for part in (*stored.records, *tables)
        )
        batch, entities = pa.concat_tables([recent.slice(0, 0), *tables]), stored.entities.copy()
        entities[gone] = entities[replaces[replaces >= 0]] = NO_ENTITY
        # The base keeps its dead rows until it is written again.
        is_kept = entities[len(base) :] != NO_ENTITY
        before = [
            entities[: len(base)],
            entities[len(base) :][is_kept],
            np.append(stored.entities, NO_ENTITY)[replaces],
        ]
        return cls(
            replace(settings, changed=settings.changed + len(batch)),
            Layers(base, pa.concat_tables([recent.filter(arrow.from_numpy(is_kept)), batch])),
            np.concatenate(before),
            batch,
            stored.records.select(KEYS).take(gone),
            stored.entities[gone],
            notices,
        )

    @property
    def is_in_batch(self) -> Mask:
        return np.arange(len(self.before)) >= len(self.before) - len(self.batch)

    @property
    def is_updated(self) -> Mask:
        return np.asarray(self.is_in_batch & (self.before != NO_ENTITY))

    @property
    def is_live(self) -> Mask:
        return np.asarray(self.is_in_batch | (self.before != NO_ENTITY))

    @property
    def counts(self) -> dict[str, int]:
        updated = int(self.is_updated.sum())
        return {"added": len(self.batch) - updated, "updated": updated, "removed": len(self.gone)}


def widened(table: pa.Table, names: Sequence[str]) -> pa.Table:
    """The columns that it lacks are blank."""
    blank = pa.nulls(len(table), arrow.TEXT)
    return pa.table({name: table[name] if name in table.column_names else blank for name in names})


def _changed(stored: Snapshot, table: pa.Table, title: str, is_key_named: bool) -> tuple[pa.Table, Ints]:
    """The records of one file that are new or differ, each with the row that it replaces, or -1."""
    rows = rows_named(stored.records, stored.is_live, *arrays_of(table.select(KEYS)))
    known = np.flatnonzero(rows >= 0)
    _refuse_other_zeros(stored, table.filter(arrow.from_numpy(rows < 0)), title)
    old = stored.records.take(rows[known])
    names = list(dict.fromkeys([*old.column_names, *table.column_names]))[len(KEYS) :]
    filled, equal = np.zeros((2, len(known)), np.int64)
    both = (arrays_of(widened(own, names)) for own in (old, table.take(arrow.from_numpy(known))))
    for name, was, now in zip(names, *both, strict=True):
        if name not in table.column_names and was.null_count < len(was):
            raise WhirlError(
                f"{title} has no column {quoted(name)}, which the records that it replaces have",
                hint="a record is replaced whole, so give every column; leave it blank to clear it",
            )
        filled += arrow.validity(was) | arrow.validity(now)
        equal += arrow.to_numpy(pc.equal(was, now))
    strangers = np.count_nonzero(2 * equal < filled)
    if not is_key_named and strangers >= _FEWEST_STRANGERS and 2 * strangers > len(known):
        raise WhirlError(
            f"most records of {title} are quite unlike those that have their keys in the store",
            hint="if the keys were given anew, name a column that lasts; "
            "if they do replace those, confirm it with --id",
        )
    changed = np.setdiff1d(np.arange(len(table)), known[equal == filled], assume_unique=True)
    return table.take(arrow.from_numpy(changed)), rows[changed]


def _refuse_other_zeros(stored: Snapshot, new: pa.Table, title: str) -> None:
    """A spreadsheet or a frame reads 007 as 7, and the records would all be there twice."""
    if not len(new) or not stored.exists:
        return
    sources, ids = arrays_of(new.select(KEYS))
    keys = stored.records.select(KEYS)
    bare = Layers(*(part.set_column(1, KEYS[1], pc.ascii_ltrim(part[KEYS[1]], "0")) for part in keys))
    rows = rows_named(bare, stored.is_live, sources, pc.ascii_ltrim(ids, "0"))
    if 2 * np.count_nonzero(rows >= 0) > len(new):
        at = int((rows >= 0).argmax())
        old = keys.take(rows[[at]])[KEYS[1]][0].as_py()
        raise WhirlError(
            f"{title} has the key {quoted(ids[at].as_py())} where the store has {quoted(old)}",
            hint="leading zeros count, so read that column as text",
        )
