"""One run of `resolve`: from a snapshot and the files to the relations of the next commit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints
from whirl.columns.relation import Relation, arrays_of
from whirl.errors import WhirlError, counted
from whirl.jobs.programs import fresh_names
from whirl.linkage.entities.survivorship import merged
from whirl.linkage.explanation import summary_of
from whirl.linkage.matcher import Matcher, fit
from whirl.linkage.store import log
from whirl.linkage.store.answers import StoredAnswers
from whirl.linkage.store.changes import NO_EVENTS, Regrouping, renamed
from whirl.linkage.store.intake import Intake, RunRequest
from whirl.linkage.store.matching import Grouping, StoreMatcher, by_source, learned
from whirl.linkage.store.removal import without_keys
from whirl.linkage.store.settings import MATCHING_OPTIONS
from whirl.linkage.store.snapshot import KEYS, NO_ENTITY, Snapshot, numbers_in
from whirl.support import runtime

# The store learns again when so many of its records have come or changed. A batch of that size takes about
# as long either way.
_GROWTH = 0.1


class Run:
    """Making one does the work. It leaves the `tables` to write, if any, with their `settings`.

    `changes` is its part of the log. If all the records were fitted, `fitted` is their matcher.
    """

    def __init__(self, stored: Snapshot, request: RunRequest) -> None:
        if not stored.exists and not request.files:
            raise WhirlError("the database has no entities yet", hint="give a file of records")
        self.stored, self.intake = stored, (intake := Intake.of(stored, request))
        self.answers = StoredAnswers.of(stored, intake, request.answers)
        self.settings, self.tables = intake.settings, dict[str, pa.Table]()
        self.notices, self.summary = [*intake.notices, *self.answers.notices], ""
        self.changes = log.changes_of(stored, NO_EVENTS, intake.gone)
        self.fitted: Matcher | None = None
        self._is_cause = intake.is_in_batch
        self._is_cause[self.answers.overturned] = True
        regroups_all = request.relearn or self._has_other(MATCHING_OPTIONS)
        learns = regroups_all or self._has_other(["prefer"]) or self._has_outgrown_model()
        if learns or len(intake.gone) or not stored.exists:
            self._rewrite(learns, regroups_all)
        elif self._is_cause.any():
            self._extend()
        if self.tables or self.answers.have_changed or self.settings != stored.settings:
            self.tables |= {"Answer": self.answers.table, "Run": log.runs(stored, intake.counts, learns)}

    @property
    def headline(self) -> str:
        if not self.tables:
            return "nothing has changed"
        counts, held = log.headline_of(self.intake.counts, self.changes), int(self.intake.is_live.sum())
        return f"run {log.next_run(self.stored)}: {counts}; the store has {counted(held, 'record')}"

    def _has_other(self, options: Sequence[str]) -> bool:
        """That a new source is unique changes nothing for the others."""
        old, new = self.stored.settings, dict(self.settings.options)
        new["unique"] = [name for name in new.get("unique", ()) if name in old.sources] or None
        return any(old.options.get(name) != new.get(name) for name in options)

    def _has_outgrown_model(self) -> bool:
        """It has grown; or a column has its first values; or a source has none that the model compares."""
        old, base, batch = self.stored.settings, self.intake.records.base, self.intake.batch
        if old.model is None or not len(batch):
            return bool(len(batch))
        compared = {name for field in StoreMatcher(old).saved.fields for name in field.left}
        layouts = (layout for name, layout in self.settings.sources.items() if name not in old.sources)
        return (
            self.settings.changed >= _GROWTH * old.learned_from
            or self.settings.columns != old.columns
            or any(
                base[name].null_count == len(base) and batch[name].null_count < len(batch)
                for name in old.columns
            )
            or any(compared.isdisjoint(layout.columns.values()) for layout in layouts)
        )

    def _rewrite(self, learns: bool, regroups_all: bool) -> None:
        """All the records are fitted and written again, so that nothing is left of one that was removed."""
        intake = self.intake
        rows, sources = by_source(self.settings, intake.records, intake.is_live)
        records, labels = intake.records.take(rows), self.answers.labels.among(rows, len(intake.before))
        self.settings = self.settings.with_sources_first(np.unique(sources).tolist())
        if not len(rows):
            self.settings = replace(self.settings, model=None)
        elif learns:
            self.settings, schema, self.fitted = learned(self.settings, records, labels)
            self.summary = summary_of(self.fitted, schema)
        else:
            known = StoreMatcher(self.settings)
            self.fitted = fit(known.stack(records), known.saved.model).with_labels(labels)
        grouping = Grouping.of(self.fitted, rows, self.settings.threshold)
        entities = self._regrouped(grouping, regroups_all)[rows]
        earlier = self.stored.layers("Change") if self.stored.exists else ()
        changes = without_keys(pa.concat_tables([*earlier, self.changes]), intake.gone)
        bases = {
            "Record": _with_entities(records, entities),
            "Merged": self._merged(records, entities),
            "Change": changes,
        }
        for name, table in bases.items():
            self.tables |= {f"{name}Base": table, f"{name}Recent": table.slice(0, 0)}
        self.tables["RecordMoved"] = _moved(entities, entities)

    def _extend(self) -> None:
        """Only the entities near the causes are looked at, and only the recent layers are written."""
        stored, records, known = self.stored, self.intake.records, StoreMatcher(self.settings)
        base = stored.catalog.definitions["RecordBase"]
        assert isinstance(base, Relation)
        index, causes = known.index(base, records), np.flatnonzero(self._is_cause)
        runtime.current().report("matching")
        entities = self._regrouped(
            known.near(index, records, self.intake.before, causes, self.answers.labels)
        )
        touched = np.setdiff1d([numbers_in(self.changes, name) for name in ("entity", "other")], NO_ENTITY)
        members = np.flatnonzero(np.isin(entities, touched))
        earlier = stored.table("MergedRecent")
        parts = [
            earlier.filter(arrow.from_numpy(~np.isin(numbers_in(earlier, "entity"), touched))),
            self._merged(records.take(members), entities[members]),
            # A retired entity has a blank row, which hides its row in the base.
            pa.table({"entity": arrow.from_numpy(np.setdiff1d(touched, entities[members]))}),
        ]
        self.tables |= {
            "RecordRecent": _with_entities(records.recent, entities[len(base) :]),
            "RecordMoved": _moved(numbers_in(stored.table("RecordBase"), "entity"), entities[: len(base)]),
            "MergedRecent": pa.concat_tables(parts, promote_options="default"),
            "ChangeRecent": pa.concat_tables([stored.table("ChangeRecent"), self.changes]),
        }

    def _regrouped(self, grouping: Grouping, regroups_all: bool = False) -> Ints:
        """The entity of every record. It logs what has become of them."""
        intake, (rows, groups, links) = self.intake, grouping
        whole = Regrouping(intake.before[rows], groups, self._is_cause[rows], intake.is_updated[rows], links)
        places = np.arange(len(rows)) if regroups_all else whole.affected(intake.gone_from)
        after, events = renamed(whole.take(places).with_removed(intake.gone_from), self.settings.next_entity)
        self.settings = replace(
            self.settings, next_entity=int(after.max(initial=self.settings.next_entity - 1)) + 1
        )
        keys = pa.concat_tables([intake.records.select(KEYS).take(rows[places]), intake.gone])
        self.changes = log.changes_of(self.stored, events, keys)
        self.tables["Successor"] = log.successors(self.stored, events)
        entities = intake.before.copy()
        entities[rows[places]] = after[: len(places)]
        return entities

    def _merged(self, records: pa.Table, entities: Ints) -> pa.Table:
        runtime.current().report("merging")
        columns, numbers = self.settings.columns, arrow.from_numpy(entities)
        names = [
            "entity",
            *fresh_names(["size"], columns),
            *columns,
            *fresh_names(["ids", "conflicts"], columns),
        ]
        if not len(records):
            return pa.Table.from_arrays([numbers] * 2 + [arrow.from_strings([])] * (len(names) - 2), names)
        ids = pc.binary_join_element_wise(*arrays_of(records.select(KEYS)), arrow.scalar(":"))
        table, notices = merged(records, entities, ids, StoreMatcher(self.settings).preferences, numbers)
        self.notices += notices
        *cells, entity, size, ids, conflicts = arrays_of(table)[len(KEYS) :]
        return pa.Table.from_arrays([entity, size, *cells, ids, conflicts], names)


def _with_entities(records: pa.Table, entities: Ints) -> pa.Table:
    return records.add_column(len(KEYS), "entity", arrow.from_numpy(entities))


def _moved(written: Ints, now: Ints) -> pa.Table:
    rows = np.flatnonzero(written != now)
    return pa.table({"row": arrow.from_numpy(rows + 1), "entity": arrow.from_numpy(now[rows])})
