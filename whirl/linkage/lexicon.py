"""What is known of each word: its spelling, its weight, and what sort of word it is."""

import string
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from whirl.columns import arrow
from whirl.columns.arrays import Ints, ranges
from whirl.columns.column import Column
from whirl.kernels.strings.agreement import MARK, NICKNAMED, NUMBER, WEAK, Lexicon, Spellings
from whirl.linkage.kinds import wordlists
from whirl.linkage.kinds.scripts import sounds_of
from whirl.linkage.kinds.values import Directory, keys_of, spellings_of
from whirl.linkage.kinds.words import WordKind, plain_letters
from whirl.linkage.records import IMAGINED_RECORDS, Field, Records

_USUAL_SHARES = {WEAK: 0.3, MARK: 0.01}
# By byte.
_BEGINS_A_NUMBER, _IS_LETTER = (
    np.isin(np.arange(256), list(bytes(own, "ascii")))
    for own in (string.digits + "#-", string.ascii_lowercase)
)
_FEWEST_SOUNDED = 5


def frequencies_of(records: Records) -> Ints:
    """How many records have each word."""
    (offsets, words), own = records.bags, range(len(records))[records.own]
    counts = np.bincount(words[offsets[own.start] : offsets[own.stop]], minlength=len(records.words))
    return records.peers.totals(records.words, counts)


def lexicon_of(records: Records, frequencies: Ints, count: int) -> Lexicon:
    """The words of these records weigh by their `frequencies` among so many."""
    words, kinds = records.words, [field.kind for field in records.fields if isinstance(field.kind, WordKind)]
    listed, listed_flags = _listed_words(frozenset(map(type, kinds)))
    spellings = spellings_of(words)
    first, lengths = spellings.letters[spellings.starts[:-2]], np.diff(spellings.starts[:-1])
    is_number, is_initial = _BEGINS_A_NUMBER[first], (lengths == 1) & _IS_LETTER[first]
    flags = np.asarray(NUMBER * is_number + MARK * (is_number | is_initial), np.uint8)
    flags |= listed_flags[listed.find(words)]
    flags[flags & NUMBER > 0] &= ~np.uint8(WEAK)
    nicknames = _nicknames(words) if any(kind.has_nicknames for kind in kinds) else np.empty(0, np.int64)
    flags[nicknames // max(len(words), 1)] |= NICKNAMED
    sounded = [field for field in records.fields if isinstance(field.kind, WordKind) and field.kind.by_sound]
    weights = _weights(flags, frequencies, count + IMAGINED_RECORDS)
    return Lexicon(spellings, weights, flags, nicknames, _sounds(records, spellings, sounded))


def _weights(flags: NDArray[np.uint8], frequencies: Ints, size: int) -> NDArray[np.float32]:
    """A word weighs from 0 to 1, by its rarity."""
    usual = sum(share * (flags & flag > 0) for flag, share in _USUAL_SHARES.items())
    counts = np.minimum(frequencies + np.asarray(usual) * size, 0.9 * size).clip(1)
    return np.asarray(np.log(size / counts) / np.log(size), np.float32)


def _nicknames(words: pa.Array) -> Ints:
    """In order, `word * len(words) + nickname`."""
    names, links = _nickname_graph()
    listed = names.find(words)
    named, own = np.flatnonzero(listed >= 0), np.full(links.shape[0], -1)
    own[listed[named]] = named
    starts = links.indptr[listed[named]]
    counts = links.indptr[listed[named] + 1] - starts
    others = own[links.indices[ranges(starts, counts)]]
    return np.sort((named.repeat(counts) * len(words) + others)[others >= 0])


def _sounds(records: Records, spellings: Spellings, fields: Sequence[Field]) -> Ints:
    """Too many short words sound alike."""
    words = records.words
    sounds, is_used = np.full(len(words), -1), np.zeros(len(words), np.bool_)
    for field in fields:
        assert field.values.words is not None
        is_used[field.values.words.values] = True
    is_used = records.peers.totals(words, is_used, np.logical_or)
    used = np.flatnonzero(is_used & (np.diff(spellings.starts[:-1]) >= _FEWEST_SOUNDED))
    used = used[
        _IS_LETTER[spellings.letters[spellings.starts[used, None] + np.arange(_FEWEST_SOUNDED)]].all(1)
    ]
    if len(used):
        sounds[used] = keys_of(arrow.from_strings(sounds_of(words.take(arrow.from_numpy(used)).to_pylist())))
    return sounds


@cache
def _listed_words(kinds: frozenset[type[WordKind]]) -> tuple[Directory, NDArray[np.uint8]]:
    """And their flags, with one more for any other word."""
    flags: dict[str, int] = {}
    for kind in kinds:
        for word, flag in kind().word_flags().items():
            flags[plain_letters(word)] = flags.get(plain_letters(word), 0) | flag
    return Directory.of(arrow.from_strings(list(flags))), np.array([*flags.values(), 0], np.uint8)


@cache
def _nickname_graph() -> tuple[Directory, csr_array]:
    names = Column(
        arrow.from_strings([plain_letters(name) for pair in wordlists.nicknames() for name in pair])
    )
    ends, count = names.codes.reshape(-1, 2).T, len(names.distinct)
    links = csr_array((np.ones(ends.shape[1]), tuple(ends)), (count, count))
    return Directory.of(names.distinct), (links + links.T).tocsr()
