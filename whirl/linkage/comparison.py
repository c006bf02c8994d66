"""Compares pairs of records: for each field a level of agreement, and measures that suit any field."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask, Singles, offsets_of
from whirl.errors import WhirlError, suggestion
from whirl.kernels.strings import agreement
from whirl.linkage.kinds.base import BLANK, DIFFERENT, EQUAL
from whirl.linkage.kinds.values import Alignment, ValuePairs
from whirl.linkage.lexicon import frequencies_of, lexicon_of
from whirl.linkage.records import Field, Records
from whirl.linkage.tables import Pairs, printed
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.space import cosines
from whirl.similarity.tfidf.weights import WeightedTexts, learn
from whirl.support import runtime

Levels = NDArray[np.int8]
Measures = dict[str, NDArray[Any]]

PAIRS_PER_TASK, _CACHE_LINE = 2**13, 16
_NUMBER = r"^-?\d+(\.\d+)?$"
# Those that come in twos are of the shorter value, and then of the longer.
_OF_BOTH = (
    "letters",
    "mass",
    "found",
    "found_elsewhere",
    "lost",
    "rarest_lost",
    "marks_lost",
    "words_lost",
    "first",
)
MEASURES = (
    *(
        "similarity",
        "edit",
        "cosine",
        "same_text",
        "prefix",
        "gap",
        "in_order",
        "shared_mass",
        "shorter_is_left",
    ),
    *(f"{name}_{side}" for name in _OF_BOTH for side in ("short", "long")),
)
_PLACES = {name: place for place, name in enumerate(MEASURES)}
SIMILARITY, COSINE, FOUND_ELSEWHERE = (
    _PLACES[name] for name in ("similarity", "cosine", "found_elsewhere_long")
)
# No measure reaches 8, so in such steps it fits 16 bits.
_STEP = np.float32(2**-12)


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Comparison vectors. For each field and pair there is a level, and each of the MEASURES or none.

    The measures are most of a large table's memory, so they stay in the `blocks` in which they were made.
    """

    fields: list[Field]
    pairs: Pairs
    levels: Levels
    blocks: Sequence[NDArray[np.float32 | np.int16]] = ()

    @classmethod
    def stacked(cls, parts: list["Comparisons"]) -> "Comparisons":
        return cls(
            parts[0].fields,
            Pairs.stacked([part.pairs for part in parts]),
            np.concatenate([part.levels for part in parts], -1),
            [block for part in parts for block in part.blocks],
        )

    def __len__(self) -> int:
        return len(self.pairs.ones)

    def take(self, places: Ints | Mask | slice) -> "Comparisons":
        """Of pairs that have measures, the places ascend strictly."""
        if isinstance(places, slice):
            places = np.arange(*places.indices(len(self)))
        rows, blocks = np.flatnonzero(places) if places.dtype == np.bool_ else places, self.blocks
        if blocks:
            assert (rows[1:] > rows[:-1]).all()
            starts = offsets_of(np.array([block.shape[-1] for block in blocks]))
            parts = np.split(rows, rows.searchsorted(starts[1:-1]))
            own = zip(blocks, parts, starts, strict=False)
            blocks = [_taken(block, part - start) for block, part, start in own if len(part)]
        return Comparisons(self.fields, self.pairs.take(rows), self.levels.take(rows, 1), blocks)

    def compact(self) -> "Comparisons":
        """For keeping many."""
        return replace(self, blocks=[np.rint(block / _STEP).astype(np.int16) for block in self.blocks])

    def measures(self, which: int | slice = slice(None), out: Singles | None = None) -> Singles:
        """By field, by measure unless one is named, and by pair."""
        shape = np.empty((len(self.fields), len(MEASURES)))[:, which].shape
        found, start = np.empty((*shape, len(self)), np.float32) if out is None else out, 0
        for block in self.blocks:
            step, end = _STEP if block.dtype == np.int16 else np.float32(1), start + block.shape[-1]
            np.multiply(block[:, which], step, found[..., start:end])
            start = end
        assert start == len(self)
        return found

    def without_measures(self) -> "Comparisons":
        return replace(self, blocks=())

    def to_arrow(self) -> pa.Table:
        table = self.pairs.to_arrow()
        for field, levels in zip(self.fields, self.levels, strict=True):
            ids = arrow.from_strings([level.id for level in field.kind.all_levels])
            table = table.append_column(field.name, ids.take(arrow.from_numpy(levels)))
        return table

    def __str__(self) -> str:
        return printed(self.to_arrow())


class Comparer:
    """Words weigh by the `lexicon`, and 3-grams by the `vectors`; or else by these records."""

    def __init__(
        self,
        records: Records,
        lexicon: agreement.Lexicon | None = None,
        vectors: dict[int, WeightedTexts] | None = None,
    ) -> None:
        self.records = records
        self.lexicon = lexicon or lexicon_of(records, frequencies_of(records), records.total)
        self.vectors = vectors or {
            at: learn(records.fields[at].values.texts, TermOptions(mixed=True)) for at in free_texts(records)
        }
        self._lengths = records.map_fields(lambda at, _: _lengths_of(records.fields[at]))
        self._numbers = records.map_fields(lambda at, _: _numbers_of(records.fields[at]))

    def compare(self, pairs: Pairs, with_measures: bool = False) -> Comparisons:
        work = partial(self._compared, with_measures=with_measures)
        if len(parts := runtime.slices(len(pairs.ones), PAIRS_PER_TASK)) <= 1:
            return work(pairs)
        # The first loads the kernels on this thread.
        return Comparisons.stacked(
            [work(pairs.take(slice(0))), *runtime.current().map(work, [*map(pairs.take, parts)])]
        )

    def _compared(self, pairs: Pairs, with_measures: bool) -> Comparisons:
        fields, count = self.records.fields, len(pairs.ones)
        levels = np.empty((len(fields), count), np.int8)
        measures = np.zeros((len(fields), len(MEASURES) * with_measures, count), np.float32)
        for place, field in enumerate(fields):
            one, other = field.codes.take(pairs.ones), field.codes.take(pairs.others)
            aligned = self._aligned(field, pairs) if field.has_words else None
            levels[place] = np.where((one < 0) | (other < 0), BLANK, EQUAL)
            if aligned is None and not levels[place].any():
                continue
            # A kind is asked only about the pairs that are neither blank nor alike in every way.
            tags = field.tags[pairs.ones], field.tags[pairs.others]
            asked = np.flatnonzero((levels[place] == EQUAL) & ((one != other) | (tags[0] != tags[1])))
            alignment = None if aligned is None else Alignment.of(aligned[:, asked])
            tags = tags[0][asked], tags[1][asked]
            values = ValuePairs(
                field.values, one[asked], other[asked], tags, self.records.link_only, alignment
            )
            if len(asked):
                levels[place, asked] = _levels(field, values)
            if with_measures:
                lengths = self._lengths[place].take(one), self._lengths[place].take(other)
                longer = np.sign(lengths[1] - lengths[0])
                found = (
                    self._of_letters(place, values, asked, one == other, np.maximum(*lengths))
                    if aligned is None
                    else _of_words(aligned, longer)
                )
                found = self._of_values(place, one, other, levels[place], lengths) | found
                found["shorter_is_left"] = longer * {None: 0, 0: 1, 1: -1}[self.records.probing]
                found.setdefault("cosine", found["similarity"])
                for name, row in found.items():
                    measures[place, _PLACES[name]] = row
        return Comparisons(fields, pairs, levels, [measures] if with_measures else ())

    def _of_values(
        self, place: int, one: Ints, other: Ints, levels: Levels, lengths: tuple[Singles, Singles]
    ) -> Measures:
        is_given = levels != BLANK
        found = {
            "similarity": self.records.fields[place].kind.likenesses.take(levels) * is_given,
            "same_text": (one == other) & is_given,
            "letters_short": log1p(np.minimum(*lengths)) / 4,
            "letters_long": log1p(np.maximum(*lengths)) / 4,
        }
        if (vectors := self.vectors.get(place)) is not None:
            found["cosine"] = np.zeros(len(one))
            found["cosine"][is_given] = cosines(vectors, one[is_given], vectors, other[is_given])
        return found

    def _of_letters(
        self, place: int, values: ValuePairs, asked: Ints, is_same: Mask, lengths: Singles
    ) -> Measures:
        edit, prefix, gap = is_same.astype(np.float32), is_same.astype(np.float32), np.zeros(len(is_same))
        longer = np.minimum(lengths[asked], 64)
        edit[asked] = 1 - values.edits.distance / longer
        prefix[asked] = np.minimum(values.edits.prefix, 64) / longer
        apart = np.abs(self._numbers[place][values.ones] - self._numbers[place][values.others])
        gap[asked] = np.where(np.isnan(apart), -0.5, np.minimum(log1p(apart.clip(max=1e9)), 16) / 8)
        return {"edit": edit, "prefix": prefix, "gap": gap}

    def _aligned(self, field: Field, pairs: Pairs) -> NDArray[np.float32]:
        assert field.values.words is not None
        # Rows that are a power of two apart would evict each other from the cache.
        found = np.empty((agreement.ALIGNED_ROWS, len(pairs.ones) + _CACHE_LINE), np.float32)
        ones, others = map(np.ascontiguousarray, pairs)
        words, scratch = field.values.words, agreement.Scratch.new()
        agreement.align_words(
            self.lexicon, words, field.codes, self.records.bags, ones, others, scratch, found.T
        )
        return found[:, :-_CACHE_LINE]


def _taken(block: NDArray[Any], places: Ints) -> NDArray[Any]:
    is_run = places[-1] - places[0] == len(places) - 1
    return block[..., places[0] : places[-1] + 1] if is_run else block.take(places, -1)


def log1p(values: NDArray[Any]) -> Singles:
    """NumPy's own is more exact near 0, and on most processors six times as slow."""
    return np.asarray(np.log(np.add(values, 1, dtype=np.float32)))


def free_texts(records: Records) -> list[int]:
    """The fields that are also compared by their 3-grams."""
    return [at for at, field in enumerate(records.fields) if field.has_words and field.kind.role == "what"]


def _levels(field: Field, values: ValuePairs) -> Levels:
    places, qualified = field.kind.level_places, field.kind.compare(values)
    if unknown := qualified.keys() - places.keys():
        id = min(unknown)
        raise WhirlError(
            f"the kind `{field.kind.name}` has no level `{id}`", hint=suggestion(id, places, "levels")
        )
    levels = np.full(len(values.ones), DIFFERENT, np.int8)
    for id, holds in reversed(list(qualified.items())):
        levels[np.asarray(holds, np.bool_)] = places[id]
    return levels


def _of_words(rows: NDArray[np.float32], longer: NDArray[np.float32]) -> Measures:
    """`longer` is 1 where the second value has more letters, and -1 where the first has."""
    aligned = Alignment.of(rows)
    is_turned = (longer < 0) | ((longer == 0) & (aligned.mass[0] > aligned.mass[1]))
    mass, found = np.maximum(aligned.mass, 1e-6), aligned.found[0] + aligned.found[1]
    of_both = {
        "mass": log1p(aligned.mass) / 2,
        "found": aligned.found / mass,
        "found_elsewhere": (aligned.found_in_any_field - aligned.found) / mass,
        "lost": log1p(np.maximum(aligned.mass - aligned.found_in_any_field, 0)) / 2,
        "rarest_lost": aligned.rarest_lost,
        "marks_lost": np.minimum(aligned.marks_lost, 3) / 2,
        "words_lost": log1p(aligned.words_lost) / 2,
        "first": aligned.first_found,
    }
    both = np.array(list(of_both.values()))
    both = np.where(is_turned, both[:, ::-1], both).reshape(2 * len(both), len(longer))
    return {
        "similarity": found / (mass[0] + mass[1]),
        "edit": aligned.edit_similarity,
        "in_order": aligned.in_order,
        "shared_mass": log1p(found / 2) / 2,
        **dict(zip(MEASURES[-len(both) :], both, strict=True)),
    }


def _lengths_of(field: Field) -> Singles:
    return np.diff(field.values.spellings.starts).astype(np.float32)


def _numbers_of(field: Field) -> NDArray[np.inexact]:
    """NaN for a value that is no number."""
    if field.values.numbers is not None or field.has_words:
        return np.empty(0) if field.values.numbers is None else field.values.numbers
    # A number with a fraction or a minus is tagged.
    texts, has_signs = field.values.texts, field.tags.any()
    is_number = arrow.holds(texts, _NUMBER) if has_signs else arrow.to_numpy(pc.ascii_is_decimal(texts))
    if not is_number.any():
        return np.full(len(texts), np.nan)
    return np.where(is_number, arrow.to_numpy(arrow.keep(texts, is_number).cast(pa.float64())), np.nan)
