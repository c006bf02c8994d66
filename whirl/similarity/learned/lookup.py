"""Scores one new record against a fitted matcher's table.

The record and its candidates make a miniature table, which is assessed as any other is, but by the word
weights, the rarities and the rates of the whole.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array as Matrix

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, offsets_of, ranges, sort_order
from whirl.columns.column import Column
from whirl.kernels.scores import round_scores
from whirl.similarity.learned.assessment import Assessment, believe
from whirl.similarity.learned.candidates import Pairs, one_each
from whirl.similarity.learned.cleaning import clean
from whirl.similarity.learned.comparing import UNKNOWN, Comparer
from whirl.similarity.learned.dates import read_dates
from whirl.similarity.learned.matcher import Matcher
from whirl.similarity.learned.miniature import Miniatures, Value
from whirl.similarity.learned.records import Field, Records
from whirl.similarity.learned.retrieval import Directory, Retriever
from whirl.similarity.tfidf.probe import weigh_one
from whirl.similarity.tfidf.space import cosines
from whirl.similarity.tfidf.weights import WeightedTexts

# One date cannot show which comes first, the day or the month, so it is read beside one that does.
_MONTH_FIRST, _AMBIGUOUS = "12/31/2000", "01/02/2000"
_MAIN_TERM_WEIGHT = 0.5


class Lookup:
    """It searches the right table, or the only one. New records are written as the `left` columns are.

    `keys` are the searched table's columns that must be equal.
    """

    def __init__(self, matcher: Matcher, left: Sequence[Column], keys: Sequence[Column]) -> None:
        self._matcher, self._records, self._keys = matcher, matcher.records, keys
        records, of_rows = self._records, matcher.records.of_rows[1]
        self._rows, self._starts = (
            sort_order([of_rows]),
            offsets_of(np.bincount(of_rows + 1, minlength=records.count + 1))[1:],
        )
        self._searched = np.flatnonzero(np.diff(self._starts))
        self._values, self._miniatures = (
            [Directory(field.values) for field in records.fields],
            Miniatures(records),
        )
        self._key_values = [Directory(Column(key.texts).distinct) for key in keys]
        self._key_codes = [Column(key.texts).codes[self._rows[self._starts[self._searched]]] for key in keys]
        self._examples = [
            _examples(field, column) for field, column in zip(records.fields, left, strict=False)
        ]
        self._vectors = None
        if matcher.setting.shape != "fields" and matcher.comparer.main is not None:
            self._vectors = matcher.comparer.main_vectors
        self._retriever = Retriever(
            [
                *(part[self._searched] for part in self._terms()),
                *(one_each(codes, 1) for codes in self._key_codes),
            ]
        )

    def best(
        self, texts: Sequence[str], keys: Sequence[str | None], top: int, least: float
    ) -> tuple[Ints, Floats]:
        """The best rows, and their probabilities."""
        values = [self._value(place, text) for place, text in enumerate(texts)]
        numbers = self._miniatures.numbers_of(values)
        wanted = [known.place_of(key) for known, key in zip(self._key_values, keys, strict=True)]
        main = self._matcher.model.main
        vector = None
        if self._vectors is not None and main is not None:
            vector = weigh_one(values[main].text, self._vectors.vocabulary)
        places = self._retriever.nearest(
            [*self._terms_of(values, numbers, vector), *np.array(wanted)[:, None]]
        )
        for codes, code in zip(self._key_codes, wanted, strict=True):
            places = places[codes[places] == code]
        if not len(places):
            return np.empty(0, np.int64), np.empty(0)
        found, scores = self._scored(values, numbers, vector, self._searched[places])
        order = np.lexsort([found, -scores])
        order = order[(scores[order] >= least) & (scores[order] > 0)][:top]
        sizes = np.minimum(self._starts[found[order] + 1] - self._starts[found[order]], top)
        return self._rows[ranges(self._starts[found[order]], sizes)][:top], scores[order].repeat(sizes)[:top]

    def _terms(self) -> list[Matrix]:
        """Each record's words, its whole values and, where one text matters most, that text's 3-grams."""
        records = self._records
        offsets, words = records.bags
        parts = [
            Matrix(
                (np.ones(len(words), np.float32), words.astype(np.int32), offsets),
                (records.count, len(records.words)),
            )
        ]
        parts += [one_each(field.codes, 1 if field.words is None else 0.5) for field in records.fields]
        if self._vectors is not None and (main := self._matcher.comparer.main) is not None:
            vectors = self._vectors.vectors
            weights = np.full(len(vectors.terms), _MAIN_TERM_WEIGHT, np.float32)
            lists = weights, vectors.terms.astype(np.int32), np.append(vectors.offsets, len(weights))
            parts.append(Matrix(lists, (len(vectors.offsets), len(vectors.idf)))[main.codes])
        return parts

    def _terms_of(
        self, values: Sequence[Value], numbers: dict[str, int], vector: WeightedTexts | None
    ) -> list[Ints]:
        words = np.array(
            [number for number in numbers.values() if number < len(self._records.words)], np.int64
        )
        terms = [words, *(np.array([value.code]) for value in values)]
        return terms if vector is None else [*terms, vector.vectors.terms.astype(np.int64)]

    def _value(self, place: int, text: str) -> Value:
        cleaned = clean(
            arrow.from_strings([text.strip(), *self._examples[place]]), self._records.fields[place].kind
        )
        own = cleaned.texts[0].as_py()
        words = own.split() if own and self._records.fields[place].words is not None else []
        return Value(cleaned, own, self._values[place].place_of(own), words)

    def _scored(
        self, values: Sequence[Value], numbers: dict[str, int], vector: WeightedTexts | None, found: Ints
    ) -> tuple[Ints, Floats]:
        """Those of the records that may match, and their probabilities."""
        matcher, whole, setting = self._matcher, self._records, self._matcher.setting
        # The probes come first, so the new record is the last where the right table is the probing one.
        new = len(found) * (whole.probing == 1)
        origins = np.insert(found, new, -1)
        records, words = self._miniatures.of(values, numbers, found, new)
        comparer = _Miniature(records, matcher.comparer, origins, vector)
        shares, fields = np.where(origins < 0, 0, matcher.weights.shares[origins]), []
        for each, field, value in zip(matcher.weights.fields, records.fields, values, strict=True):
            codes = np.where(origins < 0, value.code, each.field.codes[origins])
            fields.append(each.within(field, np.where(codes < 0, 0, each.holders[codes])))
        weights = replace(matcher.weights, fields=fields, shares=shares)
        ones, others = np.triu_indices(len(origins), 1)
        # A judge of one table reads what the candidates are to each other.
        is_wanted = (ones == new) | (others == new) | (whole.is_one_table and setting.judge is not None)
        compared = comparer.compare(
            Pairs(ones[is_wanted], others[is_wanted]), None, setting.judge is not None
        )
        odds, omissions = weights.log_odds(compared), setting.omissions
        if omissions is not None and comparer.main_words is not None:
            omissions = omissions.within(comparer.main_words, np.where(words < len(whole.words), words, -1))
        crowding = np.where(origins < 0, setting.crowding[found].mean(), setting.crowding[origins])
        own = replace(setting, comparer=comparer, weights=weights, crowding=crowding, omissions=omissions)
        verdicts = Assessment(own, odds, believe(setting.shape, comparer, compared, odds)).verdicts(
            setting.judge
        )
        pairs, probabilities = verdicts.corrected(matcher.model.correction)
        is_own = (pairs.ones == new) | (pairs.others == new)
        return origins[(pairs.ones + pairs.others - new)[is_own]], round_scores(probabilities[is_own])


class _Miniature(Comparer):
    """Its records have these `origins` in the `whole`. The new one has -1, and this `vector`."""

    def __init__(
        self, records: Records, whole: Comparer, origins: Ints, vector: WeightedTexts | None
    ) -> None:
        super().__init__(records, None if whole.main is None else whole.records.fields.index(whole.main))
        self._whole, self._origins, self._vector = whole, origins, vector

    def cosines(self, pairs: Pairs) -> Floats:
        whole, (first, second) = self._whole, np.sort([self._origins[side] for side in pairs], 0)
        found = np.full(len(first), UNKNOWN)
        found[first >= 0] = whole.cosines(Pairs(first[first >= 0], second[first >= 0]))
        if self._vector is not None and self._vector.present[0] and whole.main is not None:
            own = np.flatnonzero((first < 0) & (whole.main.codes[second] >= 0))
            rows = np.zeros(len(own), np.int64), whole.main.codes[second[own]]
            found[own] = cosines(self._vector, rows[0], whole.main_vectors, rows[1])
        return found


def _examples(field: Field, column: Column) -> list[str]:
    if field.kind.comparison != "date":
        return []
    texts = pa.concat_arrays([Column(column.texts).distinct, arrow.from_strings([_AMBIGUOUS])])
    return [_MONTH_FIRST] * bool(read_dates(texts)[-1] == 2000_01_02)
