"""A field's distinct values, and pairs of them, as a kind sees them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask, ranges
from whirl.kernels.search.vectors import Lists
from whirl.kernels.strings import agreement
from whirl.kernels.strings.tokens import hash_pieces
from whirl.similarity.tfidf.terms import numbered


class Normalized(NamedTuple):
    """A text for each that was given, or null. A tag is a fact beside the text, such as a sex; 0 is none."""

    texts: pa.Array
    tags: Ints | None = None


@dataclass(eq=False)
class Values:
    """Distinct normalised texts. If they are split, each has some `words`, as places in a `vocabulary`."""

    texts: pa.Array
    numbers: NDArray[Any] | None = None
    words: Lists | None = None
    vocabulary: pa.Array | None = None

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def spellings(self) -> agreement.Spellings:
        return spellings_of(self.texts)

    def words_of(self, codes: Ints) -> tuple[Ints, NDArray[np.uint32]]:
        """The words of these values, each with its value's place in `codes`. The code -1 has none."""
        assert self.words is not None
        offsets, words = self.words
        starts = offsets.take(codes)
        counts = np.where(codes < 0, 0, offsets.take(codes + 1) - starts)
        return np.arange(len(codes)).repeat(counts), words.take(ranges(starts, counts))


class Alignment(NamedTuple):
    """How far the words of two texts explain each other. All but the last two have a row for either text.

    Words weigh by their rarity. A mark is a word that tells a thing from its neighbour, such as a number.
    """

    mass: NDArray[np.float32]
    found: NDArray[np.float32]
    found_in_any_field: NDArray[np.float32]
    rarest_lost: NDArray[np.float32]
    marks_lost: NDArray[np.float32]
    words_lost: NDArray[np.float32]
    first_found: NDArray[np.float32]
    edit_similarity: NDArray[np.float32]
    in_order: NDArray[np.float32]

    @classmethod
    def of(cls, rows: NDArray[np.float32]) -> "Alignment":
        """From the output of `align_words`."""
        return cls(
            *rows[: agreement.EDIT].reshape(agreement.EDIT // 2, 2, rows.shape[1]), *rows[agreement.EDIT :]
        )


class Edits(NamedTuple):
    """For each pair: its edit distance, and the lengths of its shared prefix, suffix and shorter text."""

    distance: NDArray[np.int16]
    prefix: NDArray[np.int16]
    suffix: NDArray[np.int16]
    shorter: NDArray[np.int16]


@dataclass(eq=False)
class ValuePairs:
    """Pairs of places among the `values`. None is blank. With `is_ordered`, each side is one source."""

    values: Values
    ones: Ints
    others: Ints
    tags: tuple[Ints, Ints]
    is_ordered: bool = False
    alignment: Alignment | None = None

    @property
    def texts(self) -> tuple[pa.Array, pa.Array]:
        take = self.values.texts.take
        return take(arrow.from_numpy(self.ones)), take(arrow.from_numpy(self.others))

    @property
    def numbers(self) -> tuple[NDArray[Any], NDArray[Any]]:
        assert self.values.numbers is not None
        return self.values.numbers[self.ones], self.values.numbers[self.others]

    @property
    def same_text(self) -> Mask:
        return np.asarray(self.ones == self.others)

    @property
    def both_tagged(self) -> Mask:
        return np.asarray(np.logical_and(*self.tags))

    @property
    def tags_differ(self) -> Mask:
        return np.asarray(self.tags[0] != self.tags[1])

    @property
    def share_a_word(self) -> Mask:
        keys = [pairs << 32 | words for pairs, words in map(self.values.words_of, (self.ones, self.others))]
        return np.bincount(keys[0][np.isin(keys[0], keys[1])] >> 32, minlength=len(self.ones)) > 0

    @cached_property
    def edits(self) -> Edits:
        found = np.empty((agreement.SPELLED_ROWS, len(self.ones)), np.int16)
        masks = np.zeros(256, np.uint64)
        agreement.compare_spellings(self.values.spellings, self.ones, self.others, masks, found)
        return Edits(*found)


class Directory(NamedTuple):
    """The places of distinct texts, by their hashes. A dict of millions would take ten times the memory."""

    hashes: NDArray[np.uint64]
    places: NDArray[np.int32]

    @classmethod
    def of(cls, texts: pa.Array) -> Self:
        hashes = hashes_of(texts)
        order = np.argsort(hashes)
        return cls(np.append(hashes[order], np.uint64(0)), np.append(order, -1).astype(np.int32))

    def find(self, texts: pa.Array) -> Ints:
        """-1 for one that is not there."""
        hashes = hashes_of(texts)
        ranks = self.hashes[:-1].searchsorted(hashes)
        return np.where(self.hashes[ranks] == hashes, self.places[ranks], np.int64(-1))


def spellings_of(texts: pa.Array) -> agreement.Spellings:
    """A character outside ASCII is its last byte, with a bit of the one before. There is a spare text."""
    letters, starts = arrow.bytes_of(texts)
    letters, starts = letters[starts[0] : starts[-1]].copy(), np.append(starts, starts[-1]) - starts[0]
    if (letters < 128).all():
        return agreement.Spellings(starts, letters)
    further = np.flatnonzero(letters & 0xC0 == 0x80)
    letters[further] |= (letters[further - 1] & 1) << 6
    return agreement.Spellings(starts - further.searchsorted(starts), np.delete(letters, further - 1))


def encoded(texts: pa.Array) -> tuple[pa.Array, Ints]:
    """The distinct texts, in order of appearance; and each text's place among them, or -1."""
    codes = np.full(len(texts), -1)
    codes[arrow.validity(texts)], distinct = numbered(texts.drop_null() if texts.null_count else texts)
    return distinct, codes


def hashes_of(texts: pa.Array) -> NDArray[np.uint64]:
    hashes = np.empty(len(texts), np.uint64)
    hash_pieces(*arrow.bytes_of(texts), hashes)
    return hashes


def keys_of(texts: pa.Array) -> Ints:
    """Numbers from 0, which are the same in any table."""
    return (hashes_of(texts) >> np.uint64(1)).view(np.int64)
