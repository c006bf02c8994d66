"""Scores new records against a fitted table, in a time that follows their number.

They and their candidates make a small table. It goes through the same comparison and scoring as any other,
but with the word weights and the value counts of the whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from whirl.columns.arrays import Ints, offsets_of, ranges, sort_order
from whirl.columns.column import Column
from whirl.kernels.search.scores import round_scores
from whirl.linkage.blocking.index import TermIndex, terms_of
from whirl.linkage.kinds.base import Kind
from whirl.linkage.matcher import Matcher
from whirl.linkage.records import (
    Cells,
    Convention,
    Field,
    Records,
    Stack,
    blocks_of,
    distinct_records,
    normalize,
)
from whirl.linkage.scoring.background import Background, Sampled
from whirl.linkage.scoring.model import Model
from whirl.linkage.scoring.scores import Scores
from whirl.linkage.tables import Matches, Pairs, distinct_keys

# Among few fields, one misspelled word may be all there is to go by. A small table can afford 3-grams anyway.
_FEW_FIELDS, _FEW_WORDS = 3, 5e5


class Segment(NamedTuple):
    """Searchable records. Row r is the record `of_rows[r]`; record n has the `rows` from `starts[n]`."""

    cells: list[Cells]
    blocks: Ints | None
    terms: TermIndex
    of_rows: Ints
    rows: Ints
    starts: Ints

    @classmethod
    def of(cls, records: Records, has_grams: bool) -> Self:
        """Of the right source, or of the whole table."""
        cells, kinds = [field.cells for field in records.fields], [field.kind for field in records.fields]
        searched = range(records.probes) if records.probing == 1 else records.targets
        terms = TermIndex.of(terms_of(cells, kinds, records.blocks, has_grams), searched)
        of_rows = records.of_rows[1]
        starts = offsets_of(np.bincount(of_rows + 1, minlength=len(records) + 1))[1:]
        return cls(cells, records.blocks, terms, of_rows, sort_order([of_rows]), starts)


@dataclass(frozen=True, eq=False)
class Fitted:
    """All that an `Index` needs beside the model. It is made of arrays, so a database can keep it."""

    segment: Segment
    background: Background
    conventions: Sequence[dict[int, Convention]]
    has_grams: bool
    size: int

    @classmethod
    def of(cls, matcher: Matcher) -> Self:
        records = matcher.records
        has_grams = len(records.fields) <= _FEW_FIELDS or len(records.bags.values) <= _FEW_WORDS
        segment, background = Segment.of(records, has_grams), Background.of(matcher.passes)
        return cls(segment, background, records.conventions, has_grams, records.size)


class Prediction(NamedTuple):
    """Pairs of a new row and a row of the index. Each stands at one of the `places` among the `scores`."""

    matches: Matches
    scores: Scores | None
    places: Ints


class Index:
    """The fitted table's rows, and after them any `later` ones, whose sources are numbered as its own are."""

    def __init__(
        self,
        names: Sequence[str],
        kinds: Sequence[Kind],
        model: Model,
        fitted: Fitted,
        later: Stack | None = None,
    ) -> None:
        self._names, self._model, self._fitted = names, model, fitted
        self._normalizers = [
            own[0].normalizer(kind) for own, kind in zip(fitted.conventions, kinds, strict=True)
        ]
        self._kinds, self._segments = [each.kind for each in self._normalizers], [fitted.segment]
        if later is not None and len(later.sources):
            self._segments.append(Segment.of(normalize(later, known=fitted.conventions), fitted.has_grams))
        self._first_records = offsets_of(np.array([segment.terms.size for segment in self._segments]))
        self._first_rows = offsets_of(np.array([len(segment.rows) for segment in self._segments]))

    @classmethod
    def of(cls, matcher: Matcher) -> Self:
        fields = matcher.records.fields
        return cls(
            [each.name for each in fields], [each.kind for each in fields], matcher.model, Fitted.of(matcher)
        )

    def predict(self, columns: Sequence[Column], exact: Sequence[Column] = ()) -> Prediction:
        """The new rows are written as the first source's are.

        The later passes expect as many matches as the fit had. That holds for more of a join's left rows.
        But one table's duplicates say nothing of what is looked up in it, so there the first pass decides.
        """
        cells = [read(column.texts) for read, column in zip(self._normalizers, columns, strict=True)]
        candidates, count = self._candidates(cells, blocks_of(exact)), len(columns[0])
        if not len(found := distinct_keys(candidates.others)):
            return Prediction(Matches(candidates, np.empty(0)), None, found)
        # The probes come first, so the batch comes last where the indexed source is the probing one.
        probing = self._model.probing
        way, first_new, first_found = (-1, len(found), 0) if probing == 1 else (1, 0, count)
        stacked = [Cells.stacked(both[::way]) for both in zip(cells, self._cells_at(found), strict=True)]
        records = Records(self._fields(stacked), first_new or first_found, probing or 0, self._fitted.size)
        origins = np.concatenate([np.full(count, -1), self._origins(found)][::way])
        sample = Sampled(self._fitted.background, records, origins)
        pairs = Pairs(
            *(first_new + candidates.ones, first_found + found.searchsorted(candidates.others))[::way]
        )
        scores = Scores.of(
            sample.first_pass(pairs, keeps_all=True) if probing is None else sample.all_passes(pairs)
        )
        places, probabilities = scores.possible(self._model.correction)
        new, old = scores.comparisons.pairs.take(places)[::way]
        owners, rows = self.rows_of(found[old - first_found])
        matches = Matches(Pairs(new[owners] - first_new, rows), round_scores(probabilities)[owners])
        return Prediction(matches, scores, places[owners])

    def neighbours(self, records: Ints) -> Matches:
        """Some of the index's own records with their candidates, by the first pass."""
        candidates = self._candidates(self._cells_at(records), self._blocks_at(records))
        pairs = Pairs(records[candidates.ones], candidates.others)
        count = int(self._first_records[-1])
        pairs = Pairs.of(distinct_keys(pairs.take(pairs.ones != pairs.others).keys(count)), count)
        if not len(found := distinct_keys(np.concatenate(pairs))):
            return Matches(pairs, np.empty(0))
        table = Records(self._fields(self._cells_at(found)), len(found), None, self._fitted.size)
        passes = Sampled(self._fitted.background, table, self._origins(found)).first_pass(
            Pairs(*map(found.searchsorted, pairs))
        )
        (ones, others), probabilities = Scores.of(passes).matches(self._model.correction)
        return Matches(Pairs(found[ones], found[others]), probabilities)

    def matcher(self, rows: Ints, candidates: Pairs, exclusive: Ints) -> Matcher:
        """Of some rows, as one table. Their records have these `candidates`, and their sources these bits."""
        of_rows = self.records_of(rows)
        found = distinct_keys(of_rows[of_rows >= 0])
        places = np.where(of_rows < 0, -1, found.searchsorted(of_rows))
        fields, blocks = self._fields(self._cells_at(found)), self._blocks_at(found)
        for field in fields:
            field.codes, field.tags = np.append(field.codes, -1)[places], np.append(field.tags, 0)[places]
        blocks = None if blocks is None else np.append(blocks, -1)[places]
        records = distinct_records(fields, blocks, exclusive, size=self._fitted.size)
        # Copies may be one record here and two in the index, or the other way round.
        origins, own = np.full(len(records) + 1, -1), records.of_rows[0]
        np.maximum.at(origins, own, self._origins(of_rows))
        pairs = _between_copies(candidates, of_rows, own)
        pairs = pairs.take((pairs.ones != pairs.others) & records.may_match(pairs))
        passes = Sampled(self._fitted.background, records, origins[:-1]).all_passes(pairs)
        return Matcher(self._model, passes, Scores.of(passes), is_learning=False)

    def records_of(self, rows: Ints) -> Ints:
        """Of ascending rows. A blank one has -1."""
        parts = zip(self._segments, self._first_records, _split(rows, self._first_rows), strict=False)
        return np.concatenate(
            [np.where((own := each.of_rows[at]) < 0, -1, own + first) for each, first, at in parts]
        )

    def rows_of(self, records: Ints) -> tuple[Ints, Ints]:
        """The rows of these records, each with its record's place."""
        owners, rows = [], []
        for segment, first, first_row in zip(
            self._segments, self._first_records, self._first_rows, strict=False
        ):
            places = np.flatnonzero((records >= first) & (records < first + segment.terms.size))
            starts = segment.starts[records[places] - first]
            sizes = segment.starts[records[places] - first + 1] - starts
            owners.append(places.repeat(sizes))
            rows.append(first_row + segment.rows[ranges(starts, sizes)])
        return np.concatenate(owners), np.concatenate(rows)

    def _candidates(self, cells: Sequence[Cells], blocks: Ints | None) -> Pairs:
        terms, found = terms_of(cells, self._kinds, blocks, self._fitted.has_grams), []
        for segment, first in zip(self._segments, self._first_records, strict=False):
            pairs = segment.terms.candidates(terms)
            if blocks is not None and segment.blocks is not None:
                pairs = pairs.take(blocks[pairs.ones] == segment.blocks[pairs.others])
            found.append(Pairs(pairs.ones, first + pairs.others))
        return Pairs.stacked(found)

    def _cells_at(self, records: Ints) -> list[Cells]:
        """Of ascending records."""
        parts = list(zip(self._segments, _split(records, self._first_records), strict=True))
        parts = [(segment, at) for segment, at in parts if len(at)] or parts[:1]
        return [
            Cells.stacked([each.cells[place].take(at) for each, at in parts])
            for place in range(len(self._kinds))
        ]

    def _blocks_at(self, records: Ints) -> Ints | None:
        parts = zip(self._segments, _split(records, self._first_records), strict=True)
        blocks = [segment.blocks[at] for segment, at in parts if segment.blocks is not None]
        return np.concatenate(blocks) if blocks else None

    def _fields(self, cells: Sequence[Cells]) -> list[Field]:
        return list(map(Field.of, self._names, self._kinds, cells))

    def _origins(self, records: Ints) -> Ints:
        """The statistics do not count the later rows."""
        return np.where(records < self._first_records[1], records, -1)


def _split(numbers: Ints, firsts: Ints) -> list[Ints]:
    """Ascending numbers by the range that each is in, and counted from its start."""
    bounds = numbers.searchsorted(firsts)
    return [numbers[bounds[at] : bounds[at + 1]] - firsts[at] for at in range(len(firsts) - 1)]


def _between_copies(pairs: Pairs, old: Ints, new: Ints) -> Pairs:
    """Pairs of `old` numbers as distinct pairs of `new` ones. Each row has one of either, or -1."""
    known, renumbered = np.divmod(distinct_keys((old << 32 | new)[new >= 0]), 2**32)
    sides = list(pairs)
    for side in (0, 1):
        starts = known.searchsorted(sides[side])
        counts = known.searchsorted(sides[side], "right") - starts
        sides[side], sides[1 - side] = renumbered[ranges(starts, counts)], sides[1 - side].repeat(counts)
    return Pairs.of(distinct_keys(Pairs(*sides).keys(len(new))), len(new))
