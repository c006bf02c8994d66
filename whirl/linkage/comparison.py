"""Compares pairs of records: each field's level of agreement, and what their words leave unexplained."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints
from whirl.errors import WhirlError, suggestion
from whirl.kernels import agreement
from whirl.linkage.kinds.base import BLANK, DIFFERENT, EQUAL
from whirl.linkage.kinds.values import Alignment, ValuePairs
from whirl.linkage.lexicon import frequencies_of, lexicon_of
from whirl.linkage.records import Field, Records
from whirl.linkage.tables import Pairs, printed
from whirl.similarity.anywhere import map_anywhere
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.space import cosines
from whirl.similarity.tfidf.weights import WeightedTexts, learn
from whirl.support import runtime

Levels = NDArray[np.int8]

_PAIRS_PER_TASK = 2**14
_USUAL_MASS = 6

# Of all the words of two records; then of the main field. "One" is the probe, or else the shorter record.
TOKEN_FEATURES = (
    *("shared", "shared_of_one", "shared_of_other", "shared_mass", "lost_mass_of_one", "lost_mass_of_other"),
    *("cosine", "edit", "in_order", "mass_of_one", "mass_of_other", "found_of_one", "found_of_other"),
    *("rarest_lost_of_one", "rarest_lost_of_other", "marks_lost_of_one", "marks_lost_of_other"),
    *("words_lost_of_one", "words_lost_of_other", "first_found_of_one", "first_found_of_other"),
)
UNKNOWN = -1.0


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Comparison vectors. `levels` has a row for each field, and `tokens`, if any, for each token feature."""

    fields: list[Field]
    pairs: Pairs
    levels: Levels
    tokens: NDArray[np.float16]

    def __len__(self) -> int:
        return len(self.pairs.ones)

    def take(self, places: Ints | slice) -> "Comparisons":
        return Comparisons(
            self.fields, self.pairs.take(places), self.levels[:, places], self.tokens[:, places]
        )

    def token_feature(self, name: str) -> NDArray[np.float32]:
        found: NDArray[np.float32] = self.tokens[TOKEN_FEATURES.index(name)].astype(np.float32)
        return found

    def without_tokens(self) -> "Comparisons":
        return replace(self, tokens=self.tokens[:0].copy())

    def followed_by(self, more: "Comparisons") -> "Comparisons":
        levels, tokens = np.hstack([self.levels, more.levels]), np.hstack([self.tokens, more.tokens])
        return Comparisons(self.fields, Pairs.stacked([self.pairs, more.pairs]), levels, tokens)

    def to_arrow(self) -> pa.Table:
        table = self.pairs.to_arrow()
        for field, levels in zip(self.fields, self.levels, strict=True):
            ids = arrow.from_strings([level.id for level in field.kind.all_levels])
            table = table.append_column(field.name, ids.take(arrow.from_numpy(levels)))
        return table

    def __str__(self) -> str:
        return printed(self.to_arrow())


class Comparer:
    """`main` is the place of the field that names the thing. A `lexicon` overrides the word weights."""

    def __init__(
        self, records: Records, main: int | None = None, lexicon: agreement.Lexicon | None = None
    ) -> None:
        self.records = records
        self.lexicon = lexicon or lexicon_of(records, frequencies_of(records), len(records))
        self._wordy = [field for field in records.fields if field.has_words]
        self.main = (
            max(self._wordy, key=self._prominence, default=None) if main is None else records.fields[main]
        )

    def compare(self, pairs: Pairs, with_tokens: bool = False, stage: str | None = None) -> Comparisons:
        """Progress is reported as `stage`."""
        run, count = runtime.current(), len(pairs.ones)
        if with_tokens and not self.records.link_only:
            pairs = Pairs(*np.where(self._mass[pairs.ones] > self._mass[pairs.others], pairs[::-1], pairs))
        found, work = self._unfilled(pairs, with_tokens), partial(self._filled, with_tokens=with_tokens)
        if len(parts := runtime.slices(count, _PAIRS_PER_TASK)) > 1:
            work(pairs.take(slice(0, 0)))  # loads the kernels on this thread
        for part, filled in zip(parts, map_anywhere(work, [pairs.take(part) for part in parts]), strict=True):
            found.levels[:, part], found.tokens[:, part] = filled
            if stage:
                run.report(stage, part.stop, count)
        if with_tokens:
            found.tokens[TOKEN_FEATURES.index("cosine")] = self.cosines(pairs)
        return found

    @cached_property
    def main_vectors(self) -> WeightedTexts:
        assert self.main is not None
        return learn(self.main.values.texts, TermOptions(mixed=True))

    def cosines(self, pairs: Pairs) -> Floats:
        """Of the main field, under `mixed`."""
        found = np.full(len(pairs.ones), UNKNOWN)
        if self.main is not None and len(found):
            one, other = (self.main.codes[side] for side in pairs)
            both, vectors = np.flatnonzero((one >= 0) & (other >= 0)), self.main_vectors
            found[both] = cosines(vectors, one[both], vectors, other[both])
        return found

    @cached_property
    def _mass(self) -> NDArray[np.float32]:
        return sum(map(self._mass_in, self._wordy), np.zeros(len(self.records), np.float32))

    def _mass_in(self, field: Field) -> NDArray[np.float32]:
        """The weight of each record's words."""
        assert field.values.words is not None
        offsets, words = field.values.words
        sums = np.append(0, self.lexicon.weights[words].cumsum(dtype=np.float64))
        return np.append(np.diff(sums[offsets]), 0).astype(np.float32)[field.codes]

    def _prominence(self, field: Field) -> float:
        """The main field is mostly filled, varied and early, and is neither a place nor a description."""
        is_filled = field.codes >= 0
        usual = float(self._mass_in(field)[is_filled].mean()) if is_filled.any() else 0.0
        variety = min(len(field.values) / max(is_filled.sum(), 1), 0.3)
        length = min(usual, 2) * min(_USUAL_MASS / max(usual, 1e-9), 1)
        share = 0.2 if field.kind.role == "where" else 0.1 if field.kind.name == "category" else 1
        return float(length * variety * is_filled.sum() * share * 0.85 ** self.records.fields.index(field))

    def _unfilled(self, pairs: Pairs, with_tokens: bool) -> Comparisons:
        fields, count = self.records.fields, len(pairs.ones)
        tokens = np.full((len(TOKEN_FEATURES) * with_tokens, count), UNKNOWN, np.float16)
        return Comparisons(fields, pairs, np.empty((len(fields), count), np.int8), tokens)

    def _filled(self, pairs: Pairs, with_tokens: bool) -> tuple[Levels, NDArray[np.float16]]:
        found = self._unfilled(pairs, with_tokens)
        alignments = {field: self._aligned(field, pairs) for field in self._wordy}
        for place, field in enumerate(self.records.fields):
            found.levels[place] = _levels(field, pairs, alignments.get(field), self.records.link_only)
        if with_tokens:
            self._fill_tokens(found, {field: Alignment.of(rows) for field, rows in alignments.items()})
        return found.levels, found.tokens

    def _fill_tokens(self, found: Comparisons, alignments: dict[Field, Alignment]) -> None:
        mass, shared = np.zeros((2, 2, len(found)), np.float32)
        for field, aligned in alignments.items():
            is_blank = found.levels[self.records.fields.index(field)] == BLANK
            # Beside a blank, only the words that turn up in another field count.
            scale = _USUAL_MASS / aligned.mass.max(0).clip(_USUAL_MASS)
            mass += scale * np.where(is_blank, aligned.found_in_any_field, aligned.mass)
            shared += scale * aligned.found_in_any_field
            if field is self.main:
                found.tokens[TOKEN_FEATURES.index("edit") :] = np.where(is_blank, UNKNOWN, _details(aligned))
        total = mass.sum(0)
        whole = [
            shared.sum(0) / total.clip(1e-6),
            *(shared / mass.clip(1e-6)),
            shared.mean(0),
            *(mass - shared),
        ]
        found.tokens[: len(whole)] = np.where(total > 0, whole, UNKNOWN)

    def _aligned(self, field: Field, pairs: Pairs) -> NDArray[np.float32]:
        assert field.values.words is not None
        found = np.empty((len(pairs.ones), agreement.ALIGNED_ROWS), np.float32)
        ones, others = map(np.ascontiguousarray, pairs)
        words, scratch = field.values.words, agreement.Scratch.new()
        agreement.align_words(
            self.lexicon, words, field.codes, self.records.bags, ones, others, scratch, found
        )
        return found.T


def _levels(field: Field, pairs: Pairs, aligned: NDArray[np.float32] | None, is_ordered: bool) -> Levels:
    """The kind is asked only about the pairs that are neither blank nor alike in every way."""
    one, other = (field.codes[side] for side in pairs)
    levels: Levels = np.where((one < 0) | (other < 0), BLANK, EQUAL).astype(np.int8)
    is_open = (levels == EQUAL) & ((one != other) | (field.tags[pairs.ones] != field.tags[pairs.others]))
    asked = np.flatnonzero(is_open)
    tags = field.tags[pairs.ones[asked]], field.tags[pairs.others[asked]]
    alignment = None if aligned is None else Alignment.of(np.ascontiguousarray(aligned[:, asked]))
    tests = field.kind.compare(
        ValuePairs(field.values, one[asked], other[asked], tags, is_ordered, alignment)
    )
    ids = [level.id for level in field.kind.all_levels]
    levels[asked] = DIFFERENT
    for id, holds in reversed(list(tests.items())):
        if id not in ids:
            raise WhirlError(
                f"the kind `{field.kind.name}` has no level `{id}`", hint=suggestion(id, ids, "levels")
            )
        levels[asked[np.asarray(holds, np.bool_)]] = ids.index(id)
    return levels


def _details(aligned: Alignment) -> NDArray[np.float32]:
    shares = aligned.found_in_any_field / aligned.mass.clip(1e-6)
    lost = aligned.rarest_lost, aligned.marks_lost, aligned.words_lost
    return np.vstack(
        [aligned.edit_similarity, aligned.in_order, aligned.mass, shares, *lost, aligned.first_found]
    )
