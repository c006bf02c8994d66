"""Scores a batch of new records against a fitted table.

The batch and its candidates make a small table. It goes through the same comparison and scoring as any
other, but with the word weights and the value counts of the whole.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whirl.columns.arrays import Ints, offsets_of, ranges, sort_order
from whirl.columns.column import Column
from whirl.kernels.scores import round_scores
from whirl.linkage.blocking.index import Directory, TermIndex, Terms, terms_of
from whirl.linkage.comparison import Comparer
from whirl.linkage.lexicon import frequencies_of, lexicon_of
from whirl.linkage.matcher import Matcher
from whirl.linkage.records import Cells, Field, Records
from whirl.linkage.scoring.scorer import Scorer
from whirl.linkage.tables import Matches, Pairs, distinct_keys
from whirl.similarity.tfidf.weights import WeightedTexts, weigh

_MAIN_TERM_WEIGHT = 0.5


class Index:
    """Of the right source, or of the whole table. `exact` are its columns that must be equal."""

    def __init__(self, matcher: Matcher, exact: Sequence[Column] = ()) -> None:
        self._matcher, self._scorer = matcher, matcher.scorer
        self._records = records = matcher.records
        of_rows = records.of_rows[1]
        self._rows = sort_order([of_rows])
        self._starts = offsets_of(np.bincount(of_rows + 1, minlength=len(records) + 1))[1:]
        self._words, self._frequencies = Directory(records.words), np.append(frequencies_of(records), 0)
        self._values = [Directory(field.values.texts) for field in records.fields]
        firsts = np.append(self._rows, 0)[self._starts[:-1]].clip(max=max(len(of_rows) - 1, 0))
        self._keys = [Column(column.take(firsts).texts) for column in exact if len(column)]
        self._key_values = [Directory(key.distinct) for key in self._keys]
        self._main = None if self._scorer.shape == "fields" else matcher.model.main
        searched = range(records.probes) if records.probing == 1 else records.targets
        vectors = None if self._main is None else self._scorer.comparer.main_vectors
        self._index = TermIndex(self._terms(records, vectors, self._keys), len(records), searched)

    def predict(self, columns: Sequence[Column], exact: Sequence[Column] = ()) -> Matches:
        """Pairs of a new row and a row of the index. The new rows are written as the first source's are."""
        cells = [read(column) for read, column in zip(self._records.normalizers, columns, strict=True)]
        batch = self._table_of(cells, len(columns[0]))
        pairs = self._index.candidates(self._terms(batch, self._vectors(batch), exact), len(batch))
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
        scorer = self._scorer_for(self._table_of(stacked, first_new or first_found), origins)
        places = first_found + found.searchsorted(candidates.others)
        pairs = Pairs(*(first_new + candidates.ones, places)[::way])
        if not whole.link_only and scorer.shape != "fields":
            pairs = Pairs.stacked([pairs, _among_rivals(candidates.ones, places, len(origins))])
        scores = scorer.score(scorer.comparer.compare(pairs, scorer.shape != "fields"))
        (one, other), probabilities = scores.matches(self._matcher.model.correction)
        new, old = np.where(origins[one] < 0, (one, other), (other, one))
        return Matches(Pairs(new - first_new, origins[old]), probabilities).take(origins[new] < 0)

    def _table_of(self, cells: Sequence[Cells], probes: int) -> Records:
        whole = self._records
        fields = [
            Field.of(field.name, field.kind, own) for field, own in zip(whole.fields, cells, strict=True)
        ]
        return Records(fields, probes, whole.probing, whole.size)

    def _scorer_for(self, records: Records, origins: Ints) -> Scorer:
        """For records that are these of the whole table; a new one has -1."""
        whole, words = self._scorer, self._words.find(records.words)[:-1]
        lexicon = lexicon_of(records, self._frequencies[words], len(self._records))
        comparer = Comparer(records, self._matcher.model.main, lexicon)
        values = [
            known.find(field.values.texts) for known, field in zip(self._values, records.fields, strict=True)
        ]
        omissions, vectors = whole.omissions, self._vectors(records)
        if omissions is not None and comparer.main is not None and vectors is not None:
            comparer.main_vectors = vectors
            omissions = omissions.for_others(comparer.main.word_matrix(), words)
        crowding = np.where(
            origins < 0, whole.crowding[origins[origins >= 0]].mean(), whole.crowding[origins]
        )
        weights = whole.weights.for_others(records, origins, values)
        return replace(whole, comparer=comparer, weights=weights, crowding=crowding, omissions=omissions)

    def _vectors(self, records: Records) -> WeightedTexts | None:
        if self._main is None:
            return None
        return weigh(records.fields[self._main].values.texts, self._scorer.comparer.main_vectors.vocabulary)

    def _terms(self, records: Records, main: WeightedTexts | None, exact: Sequence[Column]) -> list[Terms]:
        """Where one text matters most, its 3-grams count too."""
        terms = list(terms_of(records))
        if self._main is not None and main is not None:
            codes, offsets = records.fields[self._main].codes, main.vectors.offsets
            counts = np.where(codes < 0, 0, offsets[codes + 1] - offsets[codes])
            grams = main.vectors.terms[ranges(offsets[codes], counts)].astype(np.int64)
            owners = np.arange(len(records)).repeat(counts)
            terms.append(Terms(main.vocabulary.terms, owners, grams, _MAIN_TERM_WEIGHT))
        return [*terms, *map(Terms.of, exact)]


def _among_rivals(probes: Ints, places: Ints, count: int) -> Pairs:
    """The pairs of each probe's candidates. Within one table, the trees read what those are to each other."""
    sizes = np.bincount(probes)[probes]
    starts = probes.searchsorted(probes)
    pairs = Pairs(places.repeat(sizes), places[ranges(starts, sizes)])
    return Pairs.of(distinct_keys(pairs.take(pairs.ones < pairs.others).keys(count)), count)
