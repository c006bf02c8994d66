"""Compares pairs of records: each field's level, and what their words leave unexplained."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints
from whirl.kernels import agreement as aligned
from whirl.similarity.anywhere import map_anywhere
from whirl.similarity.learned import levels as graded
from whirl.similarity.learned.candidates import Pairs
from whirl.similarity.learned.records import Field, Records, word_matrix
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.space import cosines
from whirl.similarity.tfidf.weights import WeightedTexts, learn
from whirl.support import runtime

_PAIRS_PER_TASK = 2**14
_USUAL_MASS = 6

# Of all the words of two records; then of the main field. "One" is the probe, or else the shorter record.
WORDING = (
    *("shared", "shared_of_one", "shared_of_other", "shared_mass", "lost_mass_of_one", "lost_mass_of_other"),
    *("cosine", "edit", "in_order", "mass_of_one", "mass_of_other", "found_of_one", "found_of_other"),
    *("rarest_lost_of_one", "rarest_lost_of_other", "marks_lost_of_one", "marks_lost_of_other"),
    *("words_lost_of_one", "words_lost_of_other", "first_found_of_one", "first_found_of_other"),
)
UNKNOWN = -1.0


@dataclass(frozen=True, eq=False)
class Compared:
    """`levels` has a row for each field, and `wording` one for each name in WORDING."""

    pairs: Pairs
    levels: graded.Levels
    wording: NDArray[np.float16]

    def __len__(self) -> int:
        return len(self.pairs.ones)

    def take(self, places: Ints | slice) -> "Compared":
        return Compared(self.pairs.take(places), self.levels[:, places], self.wording[:, places])

    def words(self, name: str) -> NDArray[np.float32]:
        found: NDArray[np.float32] = self.wording[WORDING.index(name)].astype(np.float32)
        return found

    def followed_by(self, more: "Compared") -> "Compared":
        pairs = Pairs(*map(np.concatenate, zip(self.pairs, more.pairs, strict=True)))
        return Compared(pairs, np.hstack([self.levels, more.levels]), np.hstack([self.wording, more.wording]))


class Comparer:
    def __init__(self, records: Records, main: int | None = None) -> None:
        """`main` is the place of the field that names the thing, if that is known."""
        self.records = records
        self._masses = {field: self._mass_of(field) for field in records.fields if field.words is not None}
        self.main = (
            max(self._masses, key=self._prominence, default=None) if main is None else records.fields[main]
        )

    def _mass_of(self, field: Field) -> NDArray[np.float32]:
        """The weight of each record's words."""
        assert field.words is not None
        sums = np.append(0, self.records.lexicon.weights[field.words.values].cumsum(dtype=np.float64))
        return np.append(np.diff(sums[field.words.offsets]), 0).astype(np.float32)[field.codes]

    def _prominence(self, field: Field) -> float:
        """The main field names the thing: it is mostly filled, and is neither a place nor a description."""
        mass, is_filled = self._masses[field], field.codes >= 0
        usual = float(mass[is_filled].mean()) if is_filled.any() else 0.0
        variety = min(len(field.values) / max(is_filled.sum(), 1), 0.3)
        worth = min(usual, 2) * min(_USUAL_MASS / max(usual, 1e-9), 1) * variety * is_filled.sum()
        worth *= {"where": 0.2}.get(field.kind.role, 1) * (0.1 if field.kind.name == "category" else 1)
        return float(worth * 0.85 ** self.records.fields.index(field))

    @cached_property
    def main_vectors(self) -> WeightedTexts:
        assert self.main is not None
        return learn(self.main.values, TermOptions(mixed=True))

    def compare(self, pairs: Pairs, stage: str | None = None, with_wording: bool = False) -> Compared:
        """Progress is reported as `stage`. Only a judge needs the wording."""
        records, run, count = self.records, runtime.current(), len(pairs.ones)
        if with_wording and records.is_one_table and self._masses:
            mass = sum(self._masses.values())
            is_longer = np.asarray(mass)[pairs.ones] > np.asarray(mass)[pairs.others]
            pairs = Pairs(*np.where(is_longer, pairs[::-1], pairs))
        compared, work = self._unfilled(pairs, with_wording), partial(self._filled, with_wording=with_wording)
        if len(parts := runtime.slices(count, _PAIRS_PER_TASK)) > 1:
            work(pairs.take(slice(0, 0)))  # loads the kernels on this thread
        for part, found in zip(parts, map_anywhere(work, [pairs.take(part) for part in parts]), strict=True):
            compared.levels[:, part], compared.wording[:, part] = found
            if stage:
                run.report(stage, part.stop, count)
        if with_wording:
            compared.wording[WORDING.index("cosine")] = self.cosines(pairs)
        return compared

    def cosines(self, pairs: Pairs) -> Floats:
        """Of the main field, under `mixed`."""
        found = np.full(len(pairs.ones), UNKNOWN)
        if self.main is not None and len(found):
            one, other = (self.main.codes[side] for side in pairs)
            both, vectors = np.flatnonzero((one >= 0) & (other >= 0)), self.main_vectors
            found[both] = cosines(vectors, one[both], vectors, other[both])
        return found

    @cached_property
    def main_words(self) -> scipy.sparse.csr_array | None:
        return None if self.main is None else word_matrix(self.main, len(self.records.words))

    def crowding(self, neighbours: Pairs) -> NDArray[np.float32]:
        """Each record's greatest cosine with one of its neighbours."""
        nearest = np.full(self.records.count, 0 if len(neighbours.ones) else UNKNOWN, np.float32)
        np.maximum.at(nearest, neighbours.ones, self.cosines(neighbours).astype(np.float32))
        return nearest

    def _unfilled(self, pairs: Pairs, with_wording: bool) -> Compared:
        count = len(pairs.ones)
        levels = np.empty((len(self.records.fields), count), np.int8)
        return Compared(pairs, levels, np.full((len(WORDING) * with_wording, count), UNKNOWN, np.float16))

    def _filled(self, pairs: Pairs, with_wording: bool) -> tuple[graded.Levels, NDArray[np.float16]]:
        records, compared = self.records, self._unfilled(pairs, with_wording)
        alignments = {field: self._aligned(field, pairs) for field in self._masses}
        for place, field in enumerate(records.fields):
            one, other = (field.codes[side] for side in pairs)
            if field in alignments:
                levels = graded.word_levels(field, alignments[field])
            elif field.kind.comparison == "spelling":
                levels = graded.spelling_levels(field, one, other)
            elif field.kind.comparison == "date":
                levels = graded.date_levels(field, one, other, not records.is_one_table)
            else:
                levels = graded.number_levels(field, one, other)
            levels[one == other] = graded.EQUAL
            levels[(one < 0) | (other < 0)] = graded.BLANK
            compared.levels[place] = levels
        if with_wording:
            self._fill_wording(compared, alignments)
        return compared.levels, compared.wording

    def _fill_wording(self, compared: Compared, alignments: dict[Field, NDArray[np.float32]]) -> None:
        mass, shared = np.zeros((2, 2, len(compared)), np.float32)
        for field, found in alignments.items():
            is_blank = compared.levels[self.records.fields.index(field)] == graded.BLANK
            own, anywhere = (found[row : row + 2] for row in (aligned.MASS, aligned.FOUND_ANYWHERE))
            # Beside a blank, only the words that turn up in another field count.
            scale = _USUAL_MASS / own.max(0).clip(_USUAL_MASS)
            mass += scale * np.where(is_blank, anywhere, own)
            shared += scale * anywhere
            if field is self.main:
                compared.wording[WORDING.index("edit") :] = np.where(is_blank, UNKNOWN, _details(found))
        total = mass.sum(0)
        whole = [
            shared.sum(0) / total.clip(1e-6),
            *(shared / mass.clip(1e-6)),
            shared.mean(0),
            *(mass - shared),
        ]
        compared.wording[: len(whole)] = np.where(total > 0, whole, UNKNOWN)

    def _aligned(self, field: Field, pairs: Pairs) -> NDArray[np.float32]:
        assert field.words is not None
        records, found = self.records, np.empty((len(pairs.ones), aligned.ALIGNED_ROWS), np.float32)
        ones, others = map(np.ascontiguousarray, pairs)
        scratch = aligned.Scratch.new()
        aligned.align_words(
            records.lexicon, field.words, field.codes, records.bags, ones, others, scratch, found
        )
        return np.ascontiguousarray(found.T)


def _details(found: NDArray[np.float32]) -> NDArray[np.float32]:
    mass = found[aligned.MASS : aligned.MASS + 2]
    shares = found[aligned.FOUND_ANYWHERE : aligned.FOUND_ANYWHERE + 2] / mass.clip(1e-6)
    return np.vstack([found[aligned.EDIT :], mass, shares, found[aligned.RAREST_LOST : aligned.EDIT]])
