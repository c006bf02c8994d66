"""One peer's part in a `dedupe` that a cluster shares. The stages are the matcher's own; this moves the data.

Rows go to the peer whose range holds their hash, and become its records. It borrows their candidates for
the first pass. Then each connected set of likely pairs moves to one peer, which scores and groups it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from whirl.columns.arrays import Floats, Ints, Mask, find, group, offsets_of, run_starts, sort_order
from whirl.columns.column import Column
from whirl.columns.relation import in_one_piece
from whirl.expressions.strings import trim
from whirl.kernels.relational.graphs import label_components
from whirl.linkage.blocking.candidates import Blocker
from whirl.linkage.clustering.dendrogram import LEAST_MERGE
from whirl.linkage.comparison import Comparer, free_texts
from whirl.linkage.explanation import summary_of
from whirl.linkage.matcher import Matcher, later_passes
from whirl.linkage.peers import Array, Peers, taken
from whirl.linkage.records import (
    HASH_BITS,
    IMAGINED_RECORDS,
    Cells,
    Convention,
    Field,
    Records,
    blocks_of,
    by_content,
    distinct_records,
    read_fields,
)
from whirl.linkage.review.evaluation import ThresholdCurve
from whirl.linkage.schema.fields import Schema
from whirl.linkage.scoring.features import Features
from whirl.linkage.scoring.model import Model
from whirl.linkage.scoring.network import Scorer, networks
from whirl.linkage.scoring.scorer import Passes, Screen
from whirl.linkage.scoring.scores import Scores
from whirl.linkage.scoring.statistics import Survey, samples_of, survey_of
from whirl.linkage.tables import Pairs, distinct_keys
from whirl.logical.plan import ALLOWANCE
from whirl.similarity.protocols import Exchange
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.terms import tokenise
from whirl.similarity.tfidf.weights import Vocabulary, WeightedTexts, document_frequencies, weigh


class Findings(NamedTuple):
    model: Model
    summary: str
    notices: list[str]


class Grouped(NamedTuple):
    """For each row of a batch: its group from 0, that group's size, and its representative's name."""

    groups: Ints
    sizes: Ints
    names: pa.Array
    scores: Floats
    is_duplicate: Mask


class _Rows(NamedTuple):
    """Rows by their numbers in the table. Each has a name, and the number of its record or -1."""

    numbers: Ints
    names: pa.Array
    records: Ints


@dataclass(frozen=True)
class SpreadDedupe:
    """A `Collective` over batches of the table. The `schema` has no rows; `naming` is a column's place."""

    schema: Schema
    conventions: Sequence[dict[int, Convention]]
    naming: int
    threshold: float
    model: Model | None

    def __call__(
        self, rank: int, count: int, exchange: Exchange, batches: Iterable[pa.Table]
    ) -> list[tuple[Grouped, Findings]]:
        peers = Peers(rank, count, exchange)
        records, rows, sizes = self._records(peers, list(batches))
        matcher, rows = self._matcher(records, rows)
        notices = ThresholdCurve.of_groups(matcher).warnings(matcher, self.threshold)
        findings = Findings(matcher.model, summary_of(matcher, self.schema), notices)
        grouped = _grouped(matcher, rows, self.threshold, int(sizes.sum()))
        # A slice of an Arrow array would be sent with all the rest.
        parts = map(np.arange, offsets_of(sizes), offsets_of(sizes)[1:])
        return [(Grouped(*(taken(each, part) for each in grouped)), findings) for part in parts]

    def _records(self, peers: Peers, batches: list[pa.Table]) -> tuple[Records, _Rows, Ints]:
        """With the batches' sizes. They are used up."""
        sizes = np.array([len(batch) for batch in batches])
        table = replace(self.schema.left, table=in_one_piece(pa.concat_tables(batches)))
        batches.clear()
        fields, _ = read_fields(replace(self.schema, left=table, right=table).stack(), self.conventions)
        exact = [table.column(at) for at, _ in self.schema.exact]
        blocks = blocks_of(
            [Column(own.numbers.to_arrow()) if own.kind == "number" else trim(own) for own in exact]
        )
        order, hashes = by_content(fields, np.arange(table.count))
        homes = (hashes + 2 ** (HASH_BITS - 1)) * peers.count >> HASH_BITS
        given = [peers.before(table.count) + order, table.column(self.naming).take(order).array]
        del table, exact
        numbers, names = peers.shuffle(homes, given)
        fields, blocks = _sent(peers, fields, blocks, order, homes)
        records = distinct_records(fields, blocks, np.zeros(len(numbers), np.int64))
        records.peers, records.numbers = peers, peers.before(len(records)) + np.arange(len(records))
        records.size = peers.sum(len(records)) + IMAGINED_RECORDS
        return records, _Rows(numbers, names, np.append(records.numbers, -1)[records.of_rows[0]]), sizes

    def _matcher(self, own: Records, rows: _Rows) -> tuple[Matcher, _Rows]:
        """Of other rows than those given: all that could be in one group with any of them."""
        peers, (first, *later), given = own.peers, networks(), self.model or Model(None, None, [])
        survey, decoys, homes, pairs = _first_pass(own, first, given)
        of_rows = np.where(rows.records < 0, -1, rows.records - peers.before(len(own)))
        rows = _Rows(*peers.shuffle(np.append(homes, peers.rank)[of_rows], rows))
        order = sort_order([rows.numbers])
        rows, table = _Rows(*(taken(each, order) for each in rows)), _moved(own, np.arange(len(own)), homes)
        own.fields.clear()
        of_rows = find(table.in_whole(np.arange(len(table))), rows.records)
        table.of_rows = of_rows, of_rows
        screen = Screen(_comparer(table), Features.first(table, survey), first)
        passes = Passes(screen, screen(_places(table, pairs)), np.zeros(len(table), np.float32), decoys)
        return later_passes(passes, later, given, None, self.model is None), rows


def _first_pass(own: Records, network: Scorer, given: Model) -> tuple[Survey, Floats, Ints, Pairs]:
    """Its survey and decoys; each record's next home; and the pairs among the records that will come here."""
    peers = own.peers
    for candidates in Blocker(own).ever_more():
        samples, left_out = samples_of(own, candidates.pairs), candidates.left_out
        table = _with_others(
            own, np.concatenate([candidates.pairs.others, *Pairs.stacked([*samples, left_out])])
        )
        comparer = _comparer(table)
        survey = given.survey or survey_of(comparer, [_places(table, pairs) for pairs in samples])
        screen = Screen(comparer, Features.first(table, survey), network)
        if not screen.finds_too_many(_places(table, left_out)):
            break
    screened = screen.while_it_pays(candidates._replace(pairs=_places(table, candidates.pairs)))
    passes = Passes.first(screen, screened, Pairs.of(np.empty(0, np.int64), 1))
    # What answers have taught may revive a pair that was rejected.
    possible, probabilities = Scores.of(passes).matches(given.correction)
    labels = _components(
        table, Pairs.stacked([screened.kept.pairs, possible.take(probabilities >= LEAST_MERGE)])
    )
    (pairs, _), homes = screened.all_pairs(), peers.homes_of(labels)
    pairs = pairs.take(labels[pairs.ones] == labels[pairs.others])
    coming = Pairs(*peers.shuffle(homes[pairs.ones], [*map(table.in_whole, pairs)]))
    return survey, passes.decoys, homes[table.own], coming


def _sent(
    peers: Peers, fields: Sequence[Field], blocks: Ints | None, places: Ints, homes: Ints
) -> tuple[list[Field], Ints | None]:
    """Sends the cells at these places to their homes, and returns those that have come."""

    def field_of(field: Field, peers: Peers) -> Field:
        cells = field.cells.take(places)
        texts, tags = peers.shuffle(homes, [cells.texts, cells.tags])
        return Field.of(field.name, field.kind, Cells(texts, np.arange(len(tags)), tags))

    come = list(peers.map(field_of, fields))
    return come, None if blocks is None else peers.shuffle(homes, [blocks[places]])[0]


def _moved(own: Records, places: Ints, homes: Ints) -> Records:
    [numbers] = own.peers.shuffle(homes, [own.in_whole(places)])
    fields, blocks = _sent(own.peers, own.fields, own.blocks, places, homes)
    return Records(fields, len(numbers), None, own.size, blocks=blocks, peers=own.peers, numbers=numbers)


def _with_others(own: Records, numbers: Ints) -> Records:
    peers, first = own.peers, own.peers.before(len(own))
    wanted = distinct_keys(np.append(own.in_whole(np.arange(len(own))), numbers))
    owners = peers.owners_of(wanted, len(own))
    asked, askers = peers.shuffle(owners, [wanted, np.full(len(wanted), peers.rank)])
    table, start = _moved(own, asked - first, askers), int(wanted.searchsorted(first))
    table.own = slice(start, start + len(own))
    return table


def _places(table: Records, pairs: Pairs) -> Pairs:
    assert table.numbers is not None
    return Pairs(*map(table.numbers.searchsorted, pairs))


def _comparer(table: Records) -> Comparer:
    def vectors_of(texts: pa.Array) -> WeightedTexts:
        """Each distinct text of the whole table counts once."""
        peers, options = table.peers, TermOptions(mixed=True)
        tokens, is_first = tokenise(texts, options), peers.is_first(texts)
        counts = peers.totals(tokens.terms, document_frequencies(tokens, is_first))
        return weigh(texts, Vocabulary(options, tokens.terms, counts, peers.sum(int(is_first.sum()))), tokens)

    return Comparer(
        table, vectors={at: vectors_of(table.fields[at].values.texts) for at in free_texts(table)}
    )


def _components(table: Records, edges: Pairs) -> Ints:
    """For each record, the least number that any peers' edges lead to."""
    peers, labels = table.peers, table.in_whole(np.arange(len(table)))
    places, edges = edges.compact(len(table))
    numbers, roots = labels[places], np.arange(len(places))
    label_components(*edges, roots)
    least = numbers[roots]
    while peers.sum(int(((heard := peers.totals(numbers, least, np.minimum)) < least).sum())):
        np.minimum.at(least, roots, heard)
        least = least[roots]
    labels[places] = least
    return peers.totals(table.in_whole(np.arange(len(table))), labels, np.minimum)


def _grouped(matcher: Matcher, rows: _Rows, threshold: float, held: int) -> Grouped:
    """What the program of `dedupe` gives, for the rows that this peer was first given. It `held` so many."""
    peers, count, names = matcher.records.peers, len(rows.numbers), Column(rows.names)
    labels, firsts = group([matcher.groups(threshold - ALLOWANCE)], count)
    spellings = group([labels, names.codes], count)
    uses = np.bincount(spellings.labels) * names.present[spellings.firsts]
    ranked = spellings.firsts[sort_order([labels[spellings.firsts], -uses])]
    chosen, everyone = ranked[run_starts([labels[ranked]])][labels], np.arange(count)
    scores = np.where(rows.records < 0, np.nan, matcher.score(everyone, chosen))
    found: list[Array] = [rows.numbers[firsts][labels], np.bincount(labels)[labels], names.take(chosen).array]
    homes = peers.owners_of(rows.numbers, held)
    numbers, *found = peers.shuffle(homes, [rows.numbers, *found, scores, chosen != everyone])
    order = sort_order([numbers])
    leaders, *rest = (taken(each, order) for each in found)
    # Groups are numbered as they appear.
    opens = leaders == numbers[order]
    groups = peers.totals(leaders, opens * (peers.before(int(opens.sum())) + opens.cumsum() - 1))
    return Grouped(groups, *rest)
