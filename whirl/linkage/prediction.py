"""Scores a batch of new records against a fitted table.

The batch and its candidates make a small table. It goes through the same comparison and scoring as any
other, but with the word weights and the value counts of the whole.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from whirl.columns.arrays import Ints, offsets_of, ranges, sort_order
from whirl.columns.column import Column
from whirl.kernels.search.scores import round_scores
from whirl.linkage.blocking.index import Directory, TermIndex, Terms, terms_of
from whirl.linkage.comparison import Comparer
from whirl.linkage.lexicon import frequencies_of, lexicon_of
from whirl.linkage.matcher import Matcher
from whirl.linkage.records import Cells, Field, Records
from whirl.linkage.scoring.features import Estimates, Frequencies
from whirl.linkage.scoring.network import networks
from whirl.linkage.scoring.scorer import Passes, Screen
from whirl.linkage.scoring.scores import Scores
from whirl.linkage.tables import Matches, Pairs, distinct_keys
from whirl.similarity.tfidf.weights import WeightedTexts, weigh

_GRAM_WEIGHT, _FEW_FIELDS = 0.5, 3


class Index:
    """Of the right source, or of the whole table. `exact` are its columns that must be equal."""

    def __init__(self, matcher: Matcher, exact: Sequence[Column] = ()) -> None:
        self._matcher, self._whole = matcher, matcher.passes.screen
        self._records = records = matcher.records
        of_rows = records.of_rows[1]
        self._rows = sort_order([of_rows])
        self._starts = offsets_of(np.bincount(of_rows + 1, minlength=len(records) + 1))[1:]
        self._words, self._frequencies = Directory(records.words), np.append(frequencies_of(records), 0)
        self._values = [Directory(field.values.texts) for field in records.fields]
        firsts = np.append(self._rows, 0)[self._starts[:-1]].clip(max=max(len(of_rows) - 1, 0))
        self._keys = [Column(column.take(firsts).texts) for column in exact if len(column)]
        self._key_values = [Directory(key.distinct) for key in self._keys]
        searched = range(records.probes) if records.probing == 1 else records.targets
        # Among few fields, one misspelled word may be all there is to go by.
        self._with_grams = list(self._whole.comparer.vectors) if len(records.fields) <= _FEW_FIELDS else []
        vectors = self._whole.comparer.vectors
        self._index = TermIndex(self._terms(records, vectors, self._keys), len(records), searched)

    def predict(self, columns: Sequence[Column], exact: Sequence[Column] = ()) -> Matches:
        """Pairs of a new row and a row of the index. The new rows are written as the first source's are."""
        cells = [read(column) for read, column in zip(self._records.normalizers, columns, strict=True)]
        batch = self._table_of(cells, len(columns[0]))
        pairs = self._index.candidates(
            self._terms(batch, self._vectors(batch, self._with_grams), exact), len(batch)
        )
        for own, key, values in zip(exact, self._keys, self._key_values, strict=False):
            pairs = pairs.take(values.find(own.distinct)[own.codes[pairs.ones]] == key.codes[pairs.others])
        (new, records), probabilities = self._scored(cells, pairs)
        sizes = self._starts[records + 1] - self._starts[records]
        rows = self._rows[ranges(self._starts[records], sizes)]
        return Matches(Pairs(new.repeat(sizes), rows), round_scores(probabilities).repeat(sizes))

    def _scored(self, cells: Sequence[Cells], candidates: Pairs) -> Matches:
        """Pairs of a new row and a record."""
        whole, found, count = self._records, distinct_keys(candidates.others), len(cells[0].places)
        if not len(found):
            return Matches(candidates, np.empty(0))
        # The probes come first, so the batch comes last where the indexed source is the probing one.
        way, first_new, first_found = (-1, len(found), 0) if whole.probing == 1 else (1, 0, count)
        stacked = [
            Cells.stacked([own, field.cells_at(found)][::way])
            for own, field in zip(cells, whole.fields, strict=True)
        ]
        origins = np.concatenate([np.full(count, -1), found][::way])
        places = first_found + found.searchsorted(candidates.others)
        pairs = Pairs(*(first_new + candidates.ones, places)[::way])
        if not whole.link_only:
            pairs = Pairs.stacked([pairs, _among_rivals(candidates.ones, places, len(origins))])
        scores = self._scores(self._table_of(stacked, first_new or first_found), origins, pairs)
        (one, other), probabilities = scores.matches(self._matcher.model.correction)
        new, old = np.where(origins[one] < 0, (one, other), (other, one))
        return Matches(Pairs(new - first_new, origins[old]), probabilities).take(origins[new] < 0)

    def _table_of(self, cells: Sequence[Cells], probes: int) -> Records:
        whole = self._records
        fields = [
            Field.of(field.name, field.kind, own) for field, own in zip(whole.fields, cells, strict=True)
        ]
        return Records(fields, probes, whole.probing, whole.size)

    def _scores(self, records: Records, origins: Ints, pairs: Pairs) -> Scores:
        """Among records that are these of the whole table; a new one has -1."""
        whole, words, is_new = self._whole, self._words.find(records.words)[:-1], origins < 0
        lexicon = lexicon_of(records, self._frequencies[words], len(self._records))
        comparer = Comparer(records, lexicon, self._vectors(records, whole.comparer.vectors))
        values = [
            known.find(field.values.texts) for known, field in zip(self._values, records.fields, strict=True)
        ]
        new = Frequencies.of(records, is_new.astype(np.float64))
        features = whole.features.for_others(records, whole.features.frequencies.with_new(new, values))
        screen, fitted = Screen(comparer, features, whole.network), self._matcher.passes
        crowding = np.where(is_new, fitted.crowding[origins[~is_new]].mean(), fitted.crowding[origins])
        passes = Passes(screen, screen(pairs), crowding, fitted.decoys)
        if records.link_only:
            passes.add_long_shots()
        for network, learned in zip(networks()[1:], fitted.learned, strict=True):
            if not len(passes.screened.kept):
                break
            omissions = {
                at: own.for_others(records.fields[at].word_matrix(), words)
                for at, own in learned.omissions.items()
            }
            shares = np.where(is_new, 1, learned.shares[origins])
            entities = learned.entities.with_new(new, values)
            passes.score(network, Estimates(learned.round, learned.context, shares, entities, omissions))
        return Scores.of(passes)

    def _vectors(self, records: Records, fields: Iterable[int]) -> dict[int, WeightedTexts]:
        return {
            at: weigh(records.fields[at].values.texts, self._whole.comparer.vectors[at].vocabulary)
            for at in fields
        }

    def _terms(
        self, records: Records, vectors: dict[int, WeightedTexts], exact: Sequence[Column]
    ) -> list[Terms]:
        terms = list(terms_of(records))
        for place in self._with_grams:
            codes, (offsets, grams, *_) = records.fields[place].codes, vectors[place].vectors
            counts = np.where(codes < 0, 0, offsets[codes + 1] - offsets[codes])
            owners, own = np.arange(len(records)).repeat(counts), grams[ranges(offsets[codes], counts)]
            terms.append(Terms(vectors[place].vocabulary.terms, owners, own.astype(np.int64), _GRAM_WEIGHT))
        return [*terms, *map(Terms.of, exact)]


def _among_rivals(probes: Ints, places: Ints, count: int) -> Pairs:
    """The pairs of each probe's candidates. In one table, the scorer reads what those are to each other."""
    sizes = np.bincount(probes)[probes]
    starts = probes.searchsorted(probes)
    pairs = Pairs(places.repeat(sizes), places[ranges(starts, sizes)])
    return Pairs.of(distinct_keys(pairs.take(pairs.ones < pairs.others).keys(count)), count)
