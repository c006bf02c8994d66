"""A store as one commit left it, and the relations that hold it.

A run writes only what is recent: the rows since the store was last rewritten, and which of the others have
moved. Views put the two layers together.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.catalog.catalog import Catalog, Definition
from whirl.catalog.store import Store
from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask
from whirl.columns.relation import Relation, arrays_of, in_one_piece, relation_from
from whirl.disk.tables import FiledRelation
from whirl.errors import Source, WhirlError
from whirl.jobs.inputs import Input
from whirl.jobs.programs import call, labelled
from whirl.linkage.entities.ids import places_of
from whirl.linkage.store.settings import StoreSettings
from whirl.logical.constants import Constants
from whirl.logical.views import View
from whirl.syntax import nodes
from whirl.syntax.parser import parse

SETTINGS = "StoreSettings"
KEYS = ("source", "id")
VIEWS = ("Record", "Entity", "Merged", "Change")
LAYERS = tuple(f"{name}{layer}" for name in ("Record", "Merged", "Change") for layer in ("Base", "Recent"))
RELATIONS = (*LAYERS, "RecordMoved", "Answer", "Successor", "Run")
# The entity of a record that has none yet, or has been replaced.
NO_ENTITY = 0


class Layers(NamedTuple):
    """One table in two parts. Its rows are numbered through both."""

    base: pa.Table
    recent: pa.Table

    @property
    def whole(self) -> pa.Table:
        return pa.concat_tables(self)

    def select(self, names: Sequence[str]) -> "Layers":
        return Layers(*(part.select(names) for part in self))

    def take(self, rows: Ints) -> pa.Table:
        """Arrow's own would first copy both parts into one."""
        is_recent = rows >= len(self.base)
        found = self.base.take(arrow.from_numpy(rows[~is_recent]))
        if is_recent.any():
            recent = self.recent.take(arrow.from_numpy(rows[is_recent] - len(self.base)))
            order = np.argsort(np.argsort(is_recent, kind="stable"))
            found = pa.concat_tables([found, recent]).take(arrow.from_numpy(order))
        return in_one_piece(found)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`records` have their keys and their cells, and each has one of the `entities`."""

    catalog: Catalog
    settings: StoreSettings
    records: Layers
    entities: Ints

    @classmethod
    def of(cls, catalog: Catalog) -> Self:
        """A database that has no store gives an empty one."""
        settings = settings_in(catalog)
        if not settings.checksums:
            none = pa.Table.from_arrays([arrow.from_strings([])] * len(KEYS), KEYS)
            return cls(catalog, settings, Layers(none, none), np.empty(0, np.int64))
        records = Layers(_table(catalog, "RecordBase"), _table(catalog, "RecordRecent"))
        entities = np.concatenate([numbers_in(part, "entity") for part in records])
        moved = _table(catalog, "RecordMoved")
        entities[numbers_in(moved, "row") - 1] = numbers_in(moved, "entity")
        return cls(catalog, settings, records.select([*KEYS, *settings.columns]), entities)

    @property
    def exists(self) -> bool:
        return bool(self.settings.checksums)

    def table(self, name: str) -> pa.Table:
        return _table(self.catalog, name)

    def layers(self, name: str) -> Layers:
        return Layers(self.table(f"{name}Base"), self.table(f"{name}Recent"))

    @cached_property
    def is_live(self) -> Mask:
        return np.asarray(self.entities != NO_ENTITY)


def rows_with(records: Layers, is_live: Mask, ids: pa.Array) -> Ints:
    """In any source."""
    has_id = [arrow.to_numpy(pc.is_in(*arrays_of(part), ids)) for part in records.select(KEYS[1:])]
    return np.flatnonzero(np.concatenate(has_id) & is_live)


def rows_named(records: Layers, is_live: Mask, sources: pa.Array, ids: pa.Array) -> Ints:
    """-1 for a record that is not there."""
    rows = rows_with(records, is_live, ids)
    known = keys_of(*arrays_of(records.select(KEYS).take(rows)))
    return np.append(rows, -1)[places_of(keys_of(sources, ids), known)]


def keys_of(sources: pa.Array, ids: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(sources, ids, arrow.scalar("\0"))


def numbers_in(table: pa.Table, column: str) -> Ints:
    """A missing one is 0."""
    return arrow.to_numpy(arrays_of(table.select([column]))[0])


def definitions_of(
    store: Store, settings: StoreSettings, tables: Mapping[str, pa.Table]
) -> dict[str, Definition]:
    """All that a commit of these relations defines. With the base layers come the views."""
    found = {name: store.stage(relation_from(name, table)) for name, table in tables.items()}
    checksums = {
        name: relation.digest for name, relation in found.items() if isinstance(relation, FiledRelation)
    }
    text = replace(settings, checksums=settings.checksums | checksums).text
    found[SETTINGS] = store.stage(relation_from(SETTINGS, pa.table({"json": arrow.from_strings([text])})))
    return found | (_views(tables) if "RecordBase" in tables else {})


def _views(tables: Mapping[str, pa.Table]) -> dict[str, View]:
    records = (
        "RecordBase(@row: row, entity: entity, *) ∧ not RecordMoved(row: row)",
        f"RecordBase(@row: row, *) ∧ RecordMoved(row: row, entity: entity) ∧ entity != {NO_ENTITY}",
        "RecordRecent(entity: entity, *)",
    )
    merged = (
        "MergedBase(entity: entity, *) ∧ not MergedRecent(entity: entity)",
        "MergedRecent(entity: entity, *) ∧ c1 > 0",  # The size.
    )
    changes = ("ChangeBase(entity: entity, *)", "ChangeRecent(entity: entity, *)")
    return {
        "Record": _view("Record", tables["RecordBase"].column_names, records),
        "Entity": _view("Entity", [*KEYS, "entity"], records),
        "Merged": _view("Merged", tables["MergedBase"].column_names, merged),
        "Change": _view("Change", tables["ChangeBase"].column_names, changes),
    }


def _view(name: str, columns: Sequence[str], bodies: Sequence[str]) -> View:
    """In a body, `*` stands for the columns but `entity`. Their variables are c0, c1 and so on."""
    variables = {column: f"c{at}" for at, column in enumerate(columns) if column != "entity"}
    head = call(name, labelled({column: variables.get(column, column) for column in columns}))
    text = "\n".join(f"{head} ?- {body.replace('*', ', '.join(labelled(variables)))}." for body in bodies)
    rules = tuple(rule for rule in parse(Source(text)) if isinstance(rule, nodes.Rule))
    return View(name, tuple(columns), rules, None, Constants({}))


def _table(catalog: Catalog, name: str) -> pa.Table:
    relation = catalog.definitions[name]
    assert isinstance(relation, Relation)
    return Input.of(name, relation).table


def settings_in(catalog: Catalog) -> StoreSettings:
    definitions, own = catalog.definitions, catalog.definitions.get(SETTINGS)
    if not isinstance(own, Relation) or own.names != ("json",):
        if taken := [name for name in (*VIEWS, *RELATIONS, SETTINGS) if name in definitions]:
            raise WhirlError(
                f"the database has its own `{taken[0]}`, and entities are kept under that name",
                hint="give --db another folder",
            )
        return StoreSettings()
    settings = StoreSettings.parsed(own.columns[0].array[0].as_py())
    for name in (*RELATIONS, *VIEWS):
        found = definitions.get(name)
        digest = found.digest if isinstance(found, FiledRelation) else None
        if digest != settings.checksums.get(name):
            hint = (
                "restore the folder from a copy"
                if name in RELATIONS
                else f"drop `{name}`, and give --relearn"
            )
            raise WhirlError(f"`{name}` belongs to the stored entities, but has been replaced", hint=hint)
    return settings
