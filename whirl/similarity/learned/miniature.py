"""A new record and its candidates as a table of their own, with the word weights of the whole table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Ints, find, offsets_of, ranges
from whirl.kernels.agreement import NICKNAMED, Lexicon, Spellings
from whirl.kernels.vectors import Lists
from whirl.similarity.learned.cleaning import Cleaned
from whirl.similarity.learned.lexicon import (
    lexicon_of,
    listed_words,
    spellings_of,
    unlisted_flags,
    weights_of,
)
from whirl.similarity.learned.records import Field, Records
from whirl.similarity.learned.retrieval import Directory


class Value(NamedTuple):
    """A field of the new record: its `code` in the table, or -1, and its `words`."""

    cleaned: Cleaned
    text: str | None
    code: int
    words: list[str]


class Miniatures:
    """Its words are the table's, then those of our word lists, and last those of one new record."""

    def __init__(self, whole: Records) -> None:
        self._whole, listed = whole, listed_words()
        words = pa.concat_arrays([whole.words, listed.filter(pc.invert(pc.is_in(listed, whole.words)))])
        frequencies = np.bincount(whole.bags.values, minlength=len(words))
        self._lexicon = lexicon_of(
            words, frequencies, whole.count, {field.kind.name for field in whole.fields}
        )
        self._directory, self._known = Directory(words), len(words)

    def numbers_of(self, values: Sequence[Value]) -> dict[str, int]:
        numbers = {word: self._directory.place_of(word) for value in values for word in value.words}
        unknown = (word for word, number in numbers.items() if number < 0)
        return numbers | {word: self._known + place for place, word in enumerate(unknown)}

    def of(
        self, values: Sequence[Value], numbers: dict[str, int], found: Ints, new: int
    ) -> tuple[Records, Ints]:
        """The new record stands at `new` among those `found`. Also gives each word's number here.

        Each record has a value of its own in every field. Equal ones share the first one's code.
        """
        whole, count = self._whole, len(found) + 1
        fields = [self._field(*each, numbers, found, new) for each in zip(whole.fields, values, strict=True)]
        wordy = [field for field in fields if field.words is not None]
        lists = [field.words for field in wordy if field.words is not None]
        used = np.unique(np.concatenate([np.empty(0, np.int64), *(words.values for words in lists)]))
        has = np.zeros((count, len(used)), np.bool_)
        for field, (offsets, words) in zip(wordy, lists, strict=True):
            field.words = Lists(offsets, used.searchsorted(words).astype(np.uint32))
            has[np.arange(count).repeat(offsets[1:] - offsets[:-1]), field.words.values] = True
        records = replace(
            whole,
            fields=fields,
            count=count,
            probes=count if whole.is_one_table else max(new, 1),
            words=pa.nulls(len(used)),
            lexicon=self._lexicon_of(
                used, [word for word, number in numbers.items() if number >= self._known]
            ),
            bags=Lists(offsets_of(has.sum(1)), has.nonzero()[1].astype(np.uint32)),
        )
        return records, used

    def _field(self, whole: Field, value: Value, numbers: dict[str, int], found: Ints, new: int) -> Field:
        old = whole.codes[found]
        codes = _inserted(old, new, [len(whole.values) if value.code < 0 and value.text else value.code])
        firsts = np.where(codes < 0, -1, (codes[:, None] == codes).argmax(1))
        field = Field(whole.name, whole.kind, firsts, pa.nulls(len(codes)), None)
        if whole.numbers is not None and value.cleaned.numbers is not None:
            field.numbers = np.append(_inserted(whole.numbers[old], new, value.cleaned.numbers[:1]), np.nan)
        if whole.words is not None:
            field.words = Lists(
                *_gathered(
                    *whole.words, old, new, np.array([numbers[word] for word in value.words], np.int64)
                )
            )
        elif whole.kind.comparison in ("spelling", "date"):
            starts, letters = spellings_of(value.cleaned.texts[:1])
            starts, letters = _gathered(*whole.spellings, old, new, letters[: starts[1]])
            field.spellings = Spellings(starts, letters)
        if whole.kind.comparison == "date":
            field.dates = np.append(_inserted(whole.dates[old], new, [int(value.text or 0)]), 0)
        return field

    def _lexicon_of(self, used: Ints, unknown: list[str]) -> Lexicon:
        whole, known = self._lexicon, used[: len(used) - len(unknown)]
        texts = arrow.from_strings(unknown)
        (starts, letters), flags = spellings_of(texts), unlisted_flags(texts)
        offsets, spelled = _gathered(*whole.spellings, known, len(known), letters)
        named = np.flatnonzero(whole.flags[known] & NICKNAMED)
        is_pair = find(whole.nicknames, (known[named, None] * self._known + known[named]).ravel()) >= 0
        return Lexicon(
            Spellings(np.append(offsets[:-2], offsets[-2] + starts), spelled),
            np.append(
                whole.weights[known], weights_of(flags, np.zeros(len(flags), np.int64), self._whole.count)
            ),
            np.append(whole.flags[known], flags),
            (named[:, None] * len(used) + named).ravel()[is_pair],
        )


def _inserted(values: NDArray[Any], place: int, new: Any) -> NDArray[Any]:
    return np.concatenate([values[:place], new, values[place:]])


def _gathered(
    offsets: Ints, items: NDArray[Any], chosen: Ints, place: int, new: NDArray[Any]
) -> tuple[Ints, NDArray[Any]]:
    """Some of the lists, with a `new` one at this place. The list -1 is empty."""
    sizes = (offsets[chosen + 1] - offsets[chosen]) * (chosen >= 0)
    starts = offsets_of(_inserted(sizes, place, [len(new)]))
    return starts, _inserted(items[ranges(offsets[chosen], sizes)], starts[place], new)
