"""What the matcher knows of each word: its spelling, its weight, and what sort of word it is."""

from collections.abc import Sequence, Set

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask, offsets_of
from whirl.columns.column import Column
from whirl.kernels.agreement import MARK, NICKNAMED, NUMBER, WEAK, Lexicon, Spellings
from whirl.similarity.learned import wordlists
from whirl.similarity.learned.cleaning import FLAT, plain_letters
from whirl.similarity.learned.patterns import holds

# A table is taken to be part of one with so many more records, of which only the usual is known.
IMAGINED_RECORDS = 200
_USUAL_SHARES = {WEAK: 0.3, MARK: 0.01}


def lexicon_of(words: pa.Array, frequencies: Ints, records: int, kinds: Set[str]) -> Lexicon:
    """For a table of so many `records`, with fields of these `kinds`."""

    def among(listed: Sequence[str]) -> Mask:
        return arrow.to_numpy(pc.is_in(words, plain_letters(arrow.from_strings(listed))))

    flags = unlisted_flags(words)
    flags[among(list(wordlists.GENERATIONS.values()))] |= MARK
    flags[among(_weak_words(kinds))] |= WEAK
    pairs = np.empty((2, 0), np.int64)
    if not kinds.isdisjoint(("given_name", "surname", "name", "text")):
        names = (plain_letters(arrow.from_strings(side)) for side in zip(*wordlists.nicknames(), strict=True))
        listed = Column(pa.concat_arrays(list(names)))
        pairs = arrow.places_in(listed.distinct, words)[listed.codes].reshape(2, -1)
        pairs = pairs[:, (pairs >= 0).all(0)]
        flags[pairs.ravel()] |= NICKNAMED
    nicknames = np.unique(pairs * len(words) + pairs[::-1])
    return Lexicon(spellings_of(words), weights_of(flags, frequencies, records), flags, nicknames)


def listed_words() -> pa.Array:
    """All that `lexicon_of` knows by name."""
    listed = [*_weak_words({"text", "company", "address"}), *wordlists.GENERATIONS.values()]
    listed += [name for pair in wordlists.nicknames() for name in pair]
    return pc.unique(plain_letters(arrow.from_strings(listed)))


def unlisted_flags(words: pa.Array) -> NDArray[np.uint8]:
    is_number = holds(words, rf"^[0-9{FLAT}]")
    return np.asarray(NUMBER * is_number + MARK * (is_number | holds(words, "^[a-z]$")), np.uint8)


def weights_of(flags: NDArray[np.uint8], frequencies: Ints, records: int) -> NDArray[np.float32]:
    """A word weighs from 0 to 1, by its rarity."""
    usual, size = (
        sum(share * (flags & flag > 0) for flag, share in _USUAL_SHARES.items()),
        records + IMAGINED_RECORDS,
    )
    counts = np.minimum(frequencies + np.asarray(usual) * size, 0.9 * size).clip(1)
    return np.asarray(np.log(size / counts) / np.log(size), np.float32)


def _weak_words(kinds: Set[str]) -> list[str]:
    weak = [*wordlists.STOP_WORDS, *(wordlists.LEGAL_FORMS.values() if "text" in kinds else ())]
    weak += [*wordlists.legal_forms()] if "company" in kinds else []
    return weak + [word for word in wordlists.STREET_WORDS.values() if len(word) > 1 and "address" in kinds]


def spellings_of(texts: pa.Array) -> Spellings:
    """A character outside ASCII is its last byte, with a bit of the one before. There is a spare text."""
    letters, starts = arrow.bytes_of(texts)
    letters, starts = letters[starts[0] : starts[-1]].copy(), np.append(starts, starts[-1]) - starts[0]
    if (letters < 128).all():
        return Spellings(starts, letters)
    is_last = np.append(letters[1:] & 0xC0 != 0x80, True)
    mixed = np.where(letters < 128, letters, letters | (np.roll(letters, 1) & 1) << 6)
    return Spellings(offsets_of(is_last)[starts], mixed[is_last])
