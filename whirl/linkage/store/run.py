"""One run of `resolve`: from a snapshot and the files to the relations of the next commit."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask, find, sort_order
from whirl.columns.relation import Relation, arrays_of
from whirl.errors import WhirlError, counted, quoted, suggestion
from whirl.jobs.inputs import Input
from whirl.jobs.programs import fresh_names
from whirl.linkage.entities.survivorship import merged
from whirl.linkage.explanation import summary_of
from whirl.linkage.matcher import Matcher, fit
from whirl.linkage.store import changes
from whirl.linkage.store.answers import StoredAnswers
from whirl.linkage.store.changes import EVENTS, Events, Regrouping
from whirl.linkage.store.intake import batch_of, rows_to_remove, widened
from whirl.linkage.store.matching import StoreMatcher, fits_nothing, learned, source_numbers
from whirl.linkage.store.settings import MATCHING_OPTIONS
from whirl.linkage.store.snapshot import KEYS, NO_ENTITY, Layers, Snapshot, keys_of, numbers_in
from whirl.linkage.tables import Matches, Pairs
from whirl.support import runtime

# The store learns again when so many of its records have come or changed. A batch of that size takes about
# as long either way.
_GROWTH = 0.1


@dataclass(frozen=True)
class RunRequest:
    """The `files` are by their sources. `source` is that of the records to `remove`, if it was named."""

    files: Mapping[str, Input]
    remove: Input | None = None
    source: str | None = None
    key: str | None = None
    answers: Sequence[object] = ()
    relearn: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)


class Run:
    """Making one does the work. `tables` are the relations to write: none if nothing has changed.

    `records` are the store's and then the batch's. Each had one of the entities `before`, or none.
    """

    def __init__(self, stored: Snapshot, request: RunRequest) -> None:
        self.stored, self.tables, self.summary = stored, dict[str, pa.Table](), ""
        self.fitted: Matcher | None = None
        if not stored.exists and not request.files:
            raise WhirlError("the database has no entities yet", hint="give a file of records")
        self._take_in(request)
        self.answers = StoredAnswers.of(
            stored, self.settings, self.records, self.before, self.is_live, request.answers
        )
        self.notices += self.answers.notices
        self.is_cause[self.answers.overturned] = True
        regroups_all = request.relearn or self._has_other(MATCHING_OPTIONS)
        self.learns = regroups_all or self._has_other(["prefer"]) or self._has_outgrown_model()
        self.log = _log_table(0, Events(*np.empty((4, 0), np.int64)), self._gone)
        if self.learns or len(self._gone):
            self._rewrite(regroups_all)
        elif self.is_cause.any():
            self._extend()
        if self.tables or self.answers.have_changed or self.settings != stored.settings:
            self.tables |= {"Answer": self.answers.table, "Run": self._runs()}

    def _take_in(self, request: RunRequest) -> None:
        stored, self.notices = self.stored, list[str]()
        settings, batch, replaces = batch_of(
            stored, stored.settings.with_options(request.options), request.files, request.key
        )
        for name in settings.options.get("unique", ()):
            if name not in settings.sources:
                raise WhirlError(
                    f"there is no source {quoted(name)}", hint=suggestion(name, settings.sources, "sources")
                )
        gone = np.empty(0, np.int64)
        if request.remove is not None:
            gone, self.notices = rows_to_remove(stored, request.remove, request.source)
        self._gone, self._gone_from = stored.records.select(KEYS).take(gone), stored.entities[gone]
        if len(both := np.intersect1d(gone, replaces)):
            name = ":".join(stored.records.select(KEYS).take(both[:1]).to_pylist()[0].values())
            raise WhirlError(f"the record {quoted(name)} is both given and to be removed")

        entities = stored.entities.copy()
        entities[gone] = entities[replaces[replaces >= 0]] = NO_ENTITY
        base, recent = (widened(part, batch.column_names) for part in stored.records)
        is_kept = entities[len(base) :] != NO_ENTITY
        self.records = Layers(base, pa.concat_tables([recent.filter(arrow.from_numpy(is_kept)), batch]))
        kept = np.append(entities[: len(base)], entities[len(base) :][is_kept])
        self.before = np.append(kept, np.append(stored.entities, NO_ENTITY)[replaces])
        self.is_cause: Mask = np.arange(len(self.before)) >= len(kept)
        self.is_updated = self.is_cause & (self.before != NO_ENTITY)
        self.is_live = self.is_cause | (self.before != NO_ENTITY)
        self.counts = {
            "added": int((replaces < 0).sum()),
            "updated": int((replaces >= 0).sum()),
            "removed": len(gone),
        }
        self.settings = replace(settings, changed=settings.changed + len(batch))

    def _has_other(self, options: Sequence[str]) -> bool:
        """That a new source is unique changes nothing for the others."""
        old, new = self.stored.settings, dict(self.settings.options)
        new["unique"] = [name for name in new.get("unique", ()) if name in old.sources] or None
        return any(old.options.get(name) != new.get(name) for name in options)

    def _has_outgrown_model(self) -> bool:
        old, new = self.stored.settings, self.settings
        if old.model is None or not len(self.records.base) or new.columns != old.columns:
            return bool(self.is_live.any() or new.columns != old.columns)
        compared = {name for field in StoreMatcher(old).saved.fields for name in field.left}
        for source, layout in new.sources.items():
            if source not in old.sources and compared.isdisjoint(layout.columns):
                raise fits_nothing(source, layout.columns)
        return new.changed > 0 and new.changed >= _GROWTH * old.learned_from

    def _rewrite(self, regroups_all: bool) -> None:
        """All the records are fitted and written again, so that nothing is left of one that was removed."""
        rows, sources = (
            np.flatnonzero(self.is_live),
            source_numbers(self.settings, self.records.select(KEYS[:1]).whole),
        )
        rows = rows[sort_order([sources[rows]])]
        records, labels = self.records.take(rows), self.answers.among(rows)
        # The matcher numbers only the sources that have rows.
        counts, layouts = (
            np.bincount(sources[rows], minlength=len(self.settings.sources)),
            [*self.settings.sources.items()],
        )
        self.settings = replace(
            self.settings, sources=dict(layouts[at] for at in np.argsort(counts == 0, kind="stable"))
        )
        if not len(rows):
            self.settings = replace(self.settings, model=None)
        elif self.learns:
            self.settings, schema, self.fitted = learned(self.settings, records, labels)
            self.summary = summary_of(self.fitted, schema)
        else:
            known = StoreMatcher(self.settings)
            self.fitted = fit(known.stack(records), known.saved.model).with_labels(labels)
        entities = self._regrouped(self.fitted, rows, rows, regroups_all)[rows]
        base, merged = _with_entities(records, entities), self._merged(records, entities)
        log = self._erased(
            pa.concat_tables([*self.stored.layers("Change"), self.log]) if self.stored.exists else self.log
        )
        self.log = log.slice(len(log) - len(self.log))
        for name, table in (("Record", base), ("Merged", merged), ("Change", log)):
            self.tables |= {f"{name}Base": table, f"{name}Recent": table.slice(0, 0)}
        self.tables["RecordMoved"] = _moved(entities, entities)

    def _extend(self) -> None:
        """Only the entities near the causes are looked at, and only the recent layers are written."""
        stored, known = self.stored, StoreMatcher(self.settings)
        base = stored.catalog.definitions["RecordBase"]
        assert isinstance(base, Relation)
        index, causes = known.index(base, self.records), np.flatnonzero(self.is_cause)
        runtime.current().report("matching")
        matcher, rows, region = known.near(index, self.records, self.before, causes, self.answers.labels)
        entities = self._regrouped(matcher, rows, region)
        touched = np.unique([numbers_in(self.log, name) for name in ("entity", "other")])
        touched = touched[touched != NO_ENTITY]
        members = np.flatnonzero(np.isin(entities, touched))
        now, earlier = (
            self._merged(self.records.take(members), entities[members]),
            stored.table("MergedRecent"),
        )
        # A retired entity has a blank row, which hides its row in the base.
        retired = arrow.from_numpy(np.setdiff1d(touched, entities[members]))
        is_current = arrow.from_numpy(~np.isin(numbers_in(earlier, "entity"), touched))
        parts = [earlier.filter(is_current), now, pa.table({"entity": retired})]
        self.tables |= {
            "RecordRecent": _with_entities(self.records.recent, entities[len(base) :]),
            "RecordMoved": _moved(numbers_in(stored.table("RecordBase"), "entity"), entities[: len(base)]),
            "MergedRecent": pa.concat_tables(parts, promote_options="default"),
            "ChangeRecent": pa.concat_tables([stored.table("ChangeRecent"), self.log]),
        }

    def _regrouped(
        self, matcher: Matcher | None, rows: Ints, region: Ints, regroups_all: bool = False
    ) -> Ints:
        """The entity of every record. The `matcher` has these `rows`, and those of the `region` may move."""
        groups = rows if matcher is None else matcher.groups(self.settings.threshold)
        places, gone = np.flatnonzero(np.isin(rows, region)), len(self._gone)

        def with_gone(values: Ints | Mask, theirs: object) -> Any:
            return np.append(values, np.broadcast_to(np.asarray(theirs), gone))

        before, is_cause = (
            with_gone(self.before[rows[places]], self._gone_from),
            with_gone(self.is_cause[rows[places]], True),
        )
        if not regroups_all:
            places = places[changes.affected(before, with_gone(groups[places], -1), is_cause)[: len(places)]]
        moved = rows[places]
        regrouping = Regrouping(
            with_gone(self.before[moved], self._gone_from),
            with_gone(groups[places], -1),
            with_gone(self.is_cause[moved], True),
            with_gone(self.is_updated[moved], False),
            _links(matcher, places, len(rows)),
        )
        after, events = changes.renamed(regrouping, self.settings.next_entity)
        self.settings = replace(
            self.settings, next_entity=max(self.settings.next_entity, int(after.max(initial=0)) + 1)
        )
        keys = pa.concat_tables([self.records.select(KEYS).take(moved), self._gone])
        self.log = _log_table(self._number, events, keys)
        self.tables["Successor"] = self._successors(events)
        entities = self.before.copy()
        entities[moved] = after[: len(moved)]
        return entities

    def _merged(self, records: pa.Table, entities: Ints) -> pa.Table:
        runtime.current().report("merging")
        columns = self.settings.columns
        names = [
            "entity",
            *fresh_names(["size"], columns),
            *columns,
            *fresh_names(["ids", "conflicts"], columns),
        ]
        if not len(records):
            numbers, texts = arrow.from_numpy(entities), arrow.from_strings([])
            return pa.Table.from_arrays([numbers] * 2 + [texts] * (len(names) - 2), names)
        ids = pc.binary_join_element_wise(*arrays_of(records.select(KEYS)), arrow.scalar(":"))
        table, notices = merged(
            records, entities, ids, StoreMatcher(self.settings).preferences, arrow.from_numpy(entities)
        )
        self.notices += notices
        *cells, entity, size, ids, conflicts = arrays_of(table)[len(KEYS) :]
        return pa.Table.from_arrays([entity, size, *cells, ids, conflicts], names)

    def _erased(self, log: pa.Table) -> pa.Table:
        """The log without the keys of the removed records, unless those only numbered them."""
        telling = [name for name, layout in self.settings.sources.items() if not layout.is_serial]
        gone = self._gone.filter(pc.is_in(self._gone[KEYS[0]], arrow.from_strings(telling)))
        if not len(gone):
            return log
        sources, ids = arrays_of(log.select(KEYS))
        is_gone = arrow.to_numpy(pc.is_in(keys_of(sources, ids), keys_of(*arrays_of(gone))))
        return log.set_column(log.column_names.index(KEYS[1]), KEYS[1], arrow.keep(ids, ~is_gone))

    def _successors(self, events: Events) -> pa.Table:
        """Each retired id with the entity that has its records now, or none."""
        is_retired = events.kinds == changes.RETIRED
        entities, successors = events.entities[is_retired], events.others[is_retired]
        if self.stored.exists:
            old, next = (numbers_in(self.stored.table("Successor"), name) for name in ("entity", "successor"))
            places = find(entities, next)
            next = np.where(places < 0, next, np.append(successors, NO_ENTITY)[places])
            entities, successors = np.append(old, entities), np.append(next, successors)
        return pa.table({"entity": arrow.from_numpy(entities), "successor": _entities(successors)})

    @property
    def _number(self) -> int:
        return len(self.stored.table("Run")) + 1 if self.stored.exists else 1

    def _runs(self) -> pa.Table:
        now = datetime.datetime.now(datetime.UTC).timestamp()
        cells = {"run": self._number, "time": int(now), **self.counts, "learned": self.learns}
        run = {name: arrow.from_numpy(np.array([value])) for name, value in cells.items()}
        table = pa.table(run | {"time": run["time"].cast(pa.timestamp("s", "UTC"))})
        return pa.concat_tables([self.stored.table("Run"), table]) if self.stored.exists else table

    @property
    def headline(self) -> str:
        if not self.tables:
            return "nothing has changed"
        records = ", ".join(f"{count:,} {name}" for name, count in self.counts.items())
        kinds = pc.value_counts(self.log["change"]).to_pylist()
        counts = {each["values"]: each["counts"] for each in kinds}
        entities = ", ".join(
            f"{counts.get(name, 0):,} {name}" for name in ("created", "merged", "split", "retired")
        )
        held = counted(int(self.is_live.sum()), "record")
        return f"run {self._number}: records {records}; entities {entities}; the store has {held}"


def _links(matcher: Matcher | None, places: Ints, count: int) -> Matches:
    """The scored pairs among those of the matcher's rows that are at these places, by their places."""
    if matcher is None:
        return Matches(Pairs(places, places), np.empty(0))
    numbers = np.full(count, -1)
    numbers[places] = np.arange(len(places))
    pairs, probabilities = matcher.matches
    pairs = Pairs(*(numbers[side] for side in matcher.nodes.rows_of(pairs)))
    return Matches(pairs, probabilities).take(np.minimum(*pairs) >= 0)


def _log_table(run: int, events: Events, keys: pa.Table) -> pa.Table:
    sources, ids = arrays_of(keys.take(arrow.from_numpy(events.records, events.records >= 0)))
    return pa.table(
        {
            "run": arrow.from_numpy(np.full(len(events.kinds), run)),
            "change": arrow.from_strings(EVENTS).take(arrow.from_numpy(events.kinds)),
            "entity": arrow.from_numpy(events.entities),
            "other": _entities(events.others),
            "source": sources,
            "id": ids,
        }
    )


def _entities(numbers: Ints) -> pa.Array:
    return arrow.from_numpy(numbers, numbers != NO_ENTITY)


def _with_entities(records: pa.Table, entities: Ints) -> pa.Table:
    return records.add_column(len(KEYS), "entity", arrow.from_numpy(entities))


def _moved(written: Ints, now: Ints) -> pa.Table:
    rows = np.flatnonzero(written != now)
    return pa.table({"row": arrow.from_numpy(rows + 1), "entity": arrow.from_numpy(now[rows])})
