"""Runs the matcher's stages on a store: on all of its records, or on those near the changed ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask, group, run_starts, sort_order
from whirl.columns.memo import Maker
from whirl.columns.relation import Relation, arrays_of, in_one_piece
from whirl.disk.files import checksum
from whirl.errors import WhirlError, quoted
from whirl.formats.options import ReadOptions
from whirl.jobs.inputs import Input
from whirl.linkage.clustering.constraints import Labels
from whirl.linkage.entities.ids import BothIds, ids_of
from whirl.linkage.entities.preferences import Preference, Preferences
from whirl.linkage.kinds.identifier import Identifier
from whirl.linkage.kinds.registry import EXACT, kind_named
from whirl.linkage.kinds.website import Website
from whirl.linkage.matcher import Matcher, fit
from whirl.linkage.prediction import Fitted, Index
from whirl.linkage.records import Stack, exclusive_bits
from whirl.linkage.schema.arguments import Pairing
from whirl.linkage.schema.fields import FieldMapping, Schema
from whirl.linkage.schema.profile import Profile
from whirl.linkage.schema.sources import Stacked, cells_of
from whirl.linkage.scoring.model import Saved, saved_in, text_of
from whirl.linkage.scoring.network import WEIGHTS_FILE
from whirl.linkage.settings import MatchSettings
from whirl.linkage.store.settings import MATCHING_OPTIONS, StoreSettings
from whirl.linkage.store.snapshot import KEYS, NO_ENTITY, Layers
from whirl.linkage.tables import Matches, Pairs, distinct_keys
from whirl.support.version import __version__

# Raise it with any change to `Fitted`, or to how a kind normalises.
_INDEX_VERSION = 2
# An entity is regrouped if a changed record has so much of a chance with it, by the first pass.
_WITHIN_REACH = 0.002


@dataclass(frozen=True, eq=False)
class StoreMatcher:
    """The matcher as the `settings` have it."""

    settings: StoreSettings

    @cached_property
    def saved(self) -> Saved:
        assert self.settings.model is not None
        return saved_in(self.settings.model, "the store's model")

    @cached_property
    def schema(self) -> Schema:
        """Its table has the records' columns, and no rows."""
        names = [*KEYS, *self.settings.columns]
        table = _input(pa.Table.from_arrays([arrow.from_strings([])] * len(names), names))
        fields, exact = [], []
        for columns, _, kind in self.saved.fields:
            places = list(map(names.index, columns))
            if kind == EXACT:
                exact.append(Pairing(places[0], places[0]))
            else:
                fields.append(FieldMapping(places, places, kind_named(kind), " + ".join(columns)))
        return Schema(table, table, fields, exact)

    def stack(self, records: pa.Table) -> Stack:
        return _stack(self.schema, self.settings, records)

    def fitted(self, base: Relation, fit_base: Callable[[], Matcher]) -> Fitted:
        """From the database's indexes, if it is there."""
        key = replace(self.saved.model, correction=None)
        return base.memo.stored(
            _maker(), text_of(Saved(self.saved.fields, key)), lambda: Fitted.of(fit_base())
        )

    def index(self, base: Relation, records: Layers) -> Index:
        fitted = self.fitted(base, lambda: fit(self.stack(records.base), self.saved.model))
        recent = self.stack(records.recent)
        return Index(recent.names, recent.kinds, self.saved.model, fitted, recent)

    def near(self, index: Index, records: Layers, entities: Ints, causes: Ints, labels: Labels) -> "Grouping":
        """The `entities` are the records' so far. A record that has none has gone, unless it is a cause."""
        is_live = entities != NO_ENTITY
        is_live[causes] = True

        def with_their_entities(rows: Ints) -> Ints:
            own = entities[rows]
            return np.union1d(rows, np.flatnonzero(np.isin(entities, own[own != NO_ENTITY])))

        def records_of(rows: Ints) -> Ints:
            found = index.records_of(rows)
            return distinct_keys(found[found >= 0])

        def rows_of(records: Ints) -> Ints:
            rows = index.rows_of(distinct_keys(records))[1]
            return rows.compress(is_live[rows])

        first = records_of(region := with_their_entities(causes))
        matches = index.neighbours(first)
        reached = np.concatenate([first, *matches.pairs.take(matches.probabilities > _WITHIN_REACH)])
        region = with_their_entities(np.union1d(region, rows_of(reached)))
        # Their own candidates are the rivals that the later passes read.
        pairs = Pairs.stacked(
            [matches.pairs, index.neighbours(np.setdiff1d(records_of(region), first)).pairs]
        )
        rows = np.union1d(region, rows_of(np.concatenate(pairs)))
        exclusive = exclusive_bits(
            source_numbers(self.settings, records.select(KEYS[:1]).take(rows)), self.settings.unique
        )
        matcher = index.matcher(rows, pairs, exclusive).with_labels(labels.among(rows, len(entities)))
        _, groups, links = Grouping.of(matcher, rows, self.settings.threshold)
        places = rows.searchsorted(region)
        groups = _kept_whole(
            entities[region],
            groups[places],
            np.isin(region, causes),
            exclusive[places],
            labels.among(region, len(entities)),
        )
        return Grouping(region, groups, links.among(places, len(rows)))

    @property
    def preferences(self) -> Preferences:
        rules, bundles = self.settings.merging["rules"], self.settings.merging["bundles"]
        by_column = {at: Preference(name, column, tuple(values)) for at, name, column, values in rules}
        return Preferences(
            by_column, ["the store"], bundles, range(len(KEYS)), is_stacked=True, is_sample=True
        )


class Grouping(NamedTuple):
    """The `rows` of some whole entities, with their `groups` now and their scored pairs."""

    rows: Ints
    groups: Ints
    links: Matches

    @classmethod
    def of(cls, matcher: Matcher | None, rows: Ints, threshold: float) -> Self:
        """With no rows there is no matcher."""
        if matcher is None:
            return cls(rows, rows, Matches(Pairs(rows, rows), np.empty(0)))
        return cls(rows, matcher.groups(threshold), matcher.row_matches)


def _kept_whole(entities: Ints, groups: Ints, is_cause: Mask, exclusive: Ints, labels: Labels) -> Ints:
    """Groups in which a new record splits no entity, unless an answer or a unique source demands it.

    A group with a cause joins the entity that it has most rows of, and any other that it has half of.
    """
    from scipy.sparse import coo_array, csgraph

    groups, count = group([groups], len(groups)).labels, len(groups)
    is_intact = (entities != NO_ENTITY) & ~np.isin(entities, entities[is_cause])
    # The nodes are the groups, and after them the intact entities.
    nodes = np.where(is_intact, count + group([entities], count).labels, groups)
    overlaps = group([groups, nodes], count)
    own, sizes = overlaps.firsts, np.bincount(overlaps.labels)
    is_open = is_intact[own] & np.isin(groups[own], groups[~is_intact])
    own, sizes = own[is_open], sizes[is_open]
    order = sort_order([groups[own], -sizes])
    own, sizes = own[order], sizes[order]
    own = own[run_starts([groups[own]]) | (2 * sizes >= np.bincount(nodes)[nodes[own]])]
    edges = coo_array((np.ones(len(own)), (groups[own], nodes[own])), (2 * count, 2 * count))
    joined = csgraph.connected_components(edges, directed=False)[1].astype(np.int64)[nodes]
    alike = group([joined, exclusive], count).labels
    is_defied = (exclusive > 0) & (np.bincount(alike)[alike] > 1)
    is_defied[labels.left[~labels.same & (joined[labels.left] == joined[labels.right])]] = True
    return group([joined, np.where(np.isin(joined, joined[is_defied]), groups, -1)], count).labels


def source_numbers(settings: StoreSettings, records: pa.Table) -> Ints:
    places = pc.index_in(arrays_of(records)[0], arrow.from_strings(list(settings.sources)))
    return arrow.to_numpy(places).astype(np.int64)


def by_source(settings: StoreSettings, records: Layers, is_live: Mask) -> tuple[Ints, Ints]:
    """The live rows in the order of their sources, and the source of each."""
    rows, sources = np.flatnonzero(is_live), source_numbers(settings, records.select(KEYS[:1]).whole)
    rows = rows[sort_order([sources[rows]])]
    return rows, sources[rows]


def stacked(settings: StoreSettings, records: pa.Table) -> Stacked:
    """As `dedupe` would stack the sources' files. The records are in the order of their sources."""
    sources, parts = source_numbers(settings, records), {}
    starts = np.flatnonzero(run_starts([sources])).tolist()
    for start, end in zip(starts, [*starts[1:], len(records)], strict=True):
        source = list(settings.sources)[sources[start]]
        names = [KEYS[1], *settings.sources[source].columns.values()]
        own = Input(source, records.select(names).slice(start, end - start), source, ReadOptions())
        parts[source] = own, list(map(records.column_names.index, names))
    return Stacked("Table", _input(records).table, None, ReadOptions(), parts=parts)


def row_ids(table: Stacked) -> BothIds:
    return ids_of(table, table, KEYS[1], 0)


def learned(
    settings: StoreSettings, records: pa.Table, labels: Labels
) -> tuple[StoreSettings, Schema, Matcher]:
    """The columns are chosen and paired afresh."""
    table = stacked(settings, records)
    options: dict[str, Any] = {
        name: settings.options[name] for name in MATCHING_OPTIONS if name in settings.options
    }
    for name in options.keys() & {"on", "exact"}:
        options[name] = [entry if table.has(entry) else entry.split("=")[0] for entry in options[name]]
    options["unique"] = [name for name in options.get("unique", ()) if name in table.parts]
    options["kinds"] = _identifiers(table, options) | options.get("kinds", {})
    schema = Schema.chosen(table, table, MatchSettings(id=KEYS[1], learn=True, **options))
    _require_shared_fields(schema, table)
    matcher = fit(_stack(schema, settings, records)).with_labels(labels)
    rules = Preferences.of(settings.options.get("prefer"), row_ids(table), schema.fields)
    merging = {"rules": [[at, *rule] for at, rule in rules.by_column.items()], "bundles": rules.bundles}
    model = text_of(Saved(schema.saved, matcher.model), is_compact=True)
    return (
        replace(settings, model=model, merging=merging, learned_from=len(records), changed=0),
        schema,
        matcher,
    )


def _identifiers(table: Stacked, options: Mapping[str, Any]) -> dict[str, str]:
    """With their kinds. A VAT number that never repeats is no use yet, but a later record may have it."""
    named = {table.find(name) for name in (*options.get("ignore", ()), *options.get("kinds", ()))}
    places = (at for at in range(len(KEYS), len(table.names)) if at not in named)
    profiles = (Profile(table.names[at], table.column(at)) for at in places)
    return {
        each.name: each.kind.name
        for each in profiles
        if isinstance(each.kind, Identifier | Website) and each.is_key
    }


def _stack(schema: Schema, settings: StoreSettings, records: pa.Table) -> Stack:
    table, rows = _input(records), np.arange(len(records))
    return Stack(
        [each.name for each in schema.fields],
        [each.kind for each in schema.fields],
        [cells_of(table, each.left, rows) for each in schema.fields],
        source_numbers(settings, records),
        [table.column(at) for at, _ in schema.exact],
        settings.unique,
    )


def _require_shared_fields(schema: Schema, table: Stacked) -> None:
    """A source that shares no field with another could only ever match itself."""
    fields = {
        source: {at for at, field in enumerate(schema.fields) if not set(places).isdisjoint(field.left)}
        for source, (_, places) in table.parts.items()
    }
    for source in reversed(fields) if len(fields) > 1 else ():
        if not any(fields[source] & own for other, own in fields.items() if other != source):
            columns = ", ".join(map(quoted, table.parts[source][0].names[1:]))
            raise WhirlError(
                f"no column of {quoted(source)} fits one that is compared: it has {columns}",
                hint="name its columns as the other sources do, or pair them with --on NAME=OTHER",
            )


def _input(records: pa.Table) -> Input:
    return Input("Table", in_one_piece(records), None, ReadOptions())


@cache
def _maker() -> Maker:
    return Maker("matcher", f"{_INDEX_VERSION} {__version__} {checksum(WEIGHTS_FILE.read_bytes())}")
