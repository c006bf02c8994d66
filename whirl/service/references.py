"""What a service looks records up in: the rows of a table, or the entities of a store."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints
from whirl.columns.relation import Relation, find_column, loose_name
from whirl.errors import WhirlError, quoted
from whirl.jobs.inputs import Input
from whirl.linkage.kinds.values import Directory
from whirl.linkage.lookup import RecordLookup
from whirl.linkage.programs.learned import LearnedScorer
from whirl.linkage.schema.fields import Schema
from whirl.linkage.schema.profile import Profile
from whirl.linkage.settings import MatchSettings, listed
from whirl.linkage.store.matching import StoreMatcher
from whirl.linkage.store.reading import EntityReader, Row, RowReader
from whirl.linkage.store.snapshot import KEYS, Layers, Snapshot
from whirl.support.runtime import Progress

# So many of the names that begin alike can be suggested.
_MOST_PREFIXED = 1000


class Reference(ABC):
    """Each of the `records` has one of the `entities`, which are numbers from 1, or else 0.

    A name is in one of the `namings`, each a list of columns: a store's sources may have different ones.
    A record that is looked up may have `keys` beside the `columns`. With no records, there is no `lookup`.
    """

    title: str
    columns: Sequence[str]
    keys: Sequence[str] = ()
    records: Layers
    entities: Ints
    namings: Sequence[Sequence[str]] = ()
    lookup: RecordLookup | None = None
    threshold: float

    @abstractmethod
    def find(self, id: str) -> int | None:
        """The entity that an id leads to. It is 0 if its records are gone, and None if it never was."""

    @abstractmethod
    def id_of(self, entity: int) -> str: ...

    @abstractmethod
    def values(self, entity: int) -> Row:
        """Its cells in the `columns`."""

    @abstractmethod
    def details(self, entity: int) -> Row:
        """Its records and its history."""

    def column(self, name: str) -> str:
        known = list(dict.fromkeys([*self.columns, *self.keys]))
        return known[find_column(self.title, known, name)]

    @cached_property
    def rows(self) -> RowReader:
        return RowReader(self.records)

    def named(self, entity: int) -> Row:
        """Its id, and its name, which is never blank."""
        id, values = self.id_of(entity), self.values(entity)
        names = (" ".join(filter(None, map(values.get, naming))).strip() for naming in self.namings)
        return {"id": id, "name": next(filter(None, names), id)}

    def beginning_with(self, prefix: str) -> Ints:
        """The entities with a record whose name does, in the order of the names."""
        (names, order), prefix = self._sorted_names, pc.utf8_lower(arrow.scalar(prefix)).as_py()

        def beginning(row: int) -> str:
            return str(names[row].as_py()[: len(prefix)])

        start, end = (bisect(order, prefix, key=beginning) for bisect in (bisect_left, bisect_right))
        return self.entities[order[start:end][:_MOST_PREFIXED]]

    @cached_property
    def _sorted_names(self) -> tuple[pa.Array, Ints]:
        if not self.namings:
            return arrow.from_strings([]), np.empty(0, np.int64)
        records, blank = self.records.whole, arrow.scalar("")
        cells = (records[name].fill_null(blank) for naming in self.namings for name in naming)
        names = pc.utf8_trim_whitespace(pc.binary_join_element_wise(*cells, arrow.scalar(" ")))
        names = pc.utf8_lower(names).combine_chunks()
        order = arrow.to_numpy(pc.sort_indices(names)).astype(np.int64)
        return names, order[self.entities[order] > 0]


class TableReference(Reference):
    """Each row is an entity. `named` are the columns of its name, if the user gave them."""

    def __init__(
        self,
        title: str,
        table: Input,
        settings: MatchSettings,
        named: Sequence[str] = (),
        progress: Progress | None = None,
    ) -> None:
        self.title, self.columns, self.threshold = title, table.names, settings.threshold
        settings = replace(settings, kinds={**_identifiers(table), **(settings.kinds or {})})
        if settings.id is None and table.has("id"):
            # Clients keep the ids, so any such key is better than row numbers.
            key = table.column(table.find("id"))
            settings = replace(settings, id="id" if key.is_key and key.present.all() else None)
        scorer = LearnedScorer(Schema.chosen(table, table, settings), settings, progress, None)
        self.namings, self.ids = [_naming(scorer, named)], scorer.ids[0]
        self.ids.refuse_flawed_key(listed(settings.ignore))
        self._directory, self.entities = Directory.of(self.ids.texts), np.arange(1, table.count + 1)
        texts = pa.Table.from_arrays([table.column(at).texts for at in range(len(table.names))], table.names)
        self.records = Layers(texts, texts.slice(0, 0))
        if table.count:
            self.lookup = RecordLookup.of(scorer.schema, scorer.fitted().matcher)

    def find(self, id: str) -> int | None:
        return int(self._directory.find(arrow.from_strings([id]))[0]) + 1 or None

    def id_of(self, entity: int) -> str:
        return str(self.ids.texts[entity - 1].as_py())

    def values(self, entity: int) -> Row:
        return self.rows[entity - 1]

    def details(self, entity: int) -> Row:
        return {"records": [self.values(entity)], "history": []}


class StoreReference(Reference):
    """An entity's values are its merged row."""

    def __init__(
        self, title: str, snapshot: Snapshot, named: Sequence[str] = (), least: float | None = None
    ) -> None:
        if not snapshot.exists:
            hint = "`whirl resolve FILE --db DIR` adds some; or name a relation to serve"
            raise WhirlError(f"the database {quoted(title)} has no entities", hint=hint)
        settings, self._reader = snapshot.settings, EntityReader(snapshot)
        self.title, self.columns = title, settings.columns
        self.records, self.entities = snapshot.records, snapshot.entities
        self.keys = [*KEYS, *(layout.key for layout in settings.sources.values())]
        self.threshold = settings.threshold if least is None else least
        if settings.model is None:
            return
        matcher, base = StoreMatcher(settings), snapshot.catalog.definitions["RecordBase"]
        assert isinstance(base, Relation)
        scorer = LearnedScorer(matcher.schema, MatchSettings(on=settings.options.get("on")), None, None)
        naming = _naming(scorer, named)
        namings = (
            tuple(name for name in naming if name in own.columns.values())
            for own in settings.sources.values()
        )
        self.namings = list(dict.fromkeys(filter(None, namings)))
        self.lookup = RecordLookup(matcher.schema, partial(matcher.index, base, snapshot.records))

    def find(self, id: str) -> int | None:
        return self._reader.current(int(id)) if re.fullmatch("[1-9][0-9]{0,17}", id) else None

    def id_of(self, entity: int) -> str:
        return str(entity)

    def values(self, entity: int) -> Row:
        return self._reader.merged(entity)

    def details(self, entity: int) -> Row:
        history = [
            change | {name: change[name] and str(change[name]) for name in ("entity", "other")}
            for change in self._reader.history(entity)
        ]
        return {"records": self._reader.records(entity), "history": history}


def _identifiers(table: Input) -> dict[str, str]:
    """With their kinds. A code that never repeats is no use to `dedupe`, but a new record may have it."""
    profiles = (Profile(name, table.column(at)) for at, name in enumerate(table.names))
    return {each.name: each.kind.name for each in profiles if each.is_key and not each.is_row_key}


def _naming(scorer: LearnedScorer, named: Sequence[str]) -> list[str]:
    """The columns that a name is in."""
    table, fields = scorer.schema.left, scorer.schema.fields
    compared = [table.names[at] for field in fields for at in field.left]
    if named:
        names = [table.names[table.find(name)] for name in named]
        if unused := [name for name in names if name not in compared]:
            raise WhirlError(
                f"{quoted(unused[0])} is not compared, so no name can be searched in it",
                hint=f"choose among {', '.join(map(quoted, compared))}; or have it compared, with --on",
            )
        return names
    called = (field for field in fields if any(loose_name(table.names[at]) == "name" for at in field.left))
    chosen = [next(called, scorer.naming)]
    first_of_kind = {field.kind.name: field for field in reversed(fields)}
    person = [first_of_kind[kind] for kind in ("given_name", "surname") if kind in first_of_kind]
    return [table.names[at] for field in (person if chosen[0] in person else chosen) for at in field.left]
