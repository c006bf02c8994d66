"""Compares two spellings letter by letter, and two texts word by word, for the learned matcher."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Ints
from whirl.kernels.jit.compiler import kernel, routine, slicer
from whirl.kernels.jit.simd import prefetch
from whirl.kernels.search.scores import first_at_least
from whirl.kernels.search.vectors import Lists

# What a word is. A mark tells one thing from its neighbour: a number, or a single letter.
NUMBER, MARK, WEAK, NICKNAMED = 1, 2, 4, 8

# The rows of `align_words`' output. Those up to EDIT come in twos: the first text's, then the second's.
MASS, FOUND, FOUND_ANYWHERE, RAREST_LOST, MARKS_LOST, WORDS_LOST, FIRST_FOUND = range(0, 14, 2)
EDIT, IN_ORDER, ALIGNED_ROWS = 14, 15, 16
# The rows of `compare_spellings`' output.
DISTANCE, PREFIX, SUFFIX, SHORTER, SPELLED_ROWS = range(5)

MOST_WORDS, MOST_LETTERS = 256, 256
_PATTERN_BITS = 64
# Beyond so many pairs of unmatched words, the texts are long, and only equal words count.
_MOST_FUZZY_PAIRS = 300
_NICKNAME, _INSIDE, _ACRONYM, _SHORTENED, _INITIAL, _LEAST_TYPO = 0.85, 0.9, 0.8, 0.7, 0.55, 0.6
_SAME_SOUND = 0.9
# In a large table nearly every read misses the cache, so each is asked for so many pairs before the next.
_AHEAD = 4


class Spellings(NamedTuple):
    """Text i is `letters[starts[i]:starts[i + 1]]`, a byte for each character."""

    starts: Ints
    letters: NDArray[np.uint8]


class Lexicon(NamedTuple):
    """The words of all fields. `nicknames` is sorted, and holds `word * len(weights) + nickname`.

    Words with one number in `sounds`, other than -1, are spellings of one name.
    """

    spellings: Spellings
    weights: NDArray[np.float32]
    flags: NDArray[np.uint8]
    nicknames: Ints
    sounds: Ints


class Scratch(NamedTuple):
    """Each but `masks`, which stays zero between uses, has a row for either text."""

    masks: NDArray[np.uint64]
    credits: NDArray[np.float32]
    solids: NDArray[np.uint8]

    @classmethod
    def new(cls) -> "Scratch":
        return cls(
            np.zeros(256, np.uint64),
            np.empty((2, MOST_WORDS), np.float32),
            np.empty((2, MOST_LETTERS), np.uint8),
        )


@slicer
def _spelling(spellings: Spellings, number: int) -> NDArray[np.uint8]:
    return spellings.letters[spellings.starts[number] : spellings.starts[number + 1]]


@routine
def _distance(one: NDArray[np.uint8], other: NDArray[np.uint8], masks: NDArray[np.uint64]) -> int:
    """Edits between the first 64 letters, a swap counting as one: Hyyrö's bit-parallel method."""
    one, other = one[:_PATTERN_BITS], other[:_PATTERN_BITS]
    if not len(one):
        return len(other)
    bit = np.uint64(1)
    for place in range(len(one)):
        masks[one[place]] |= bit << np.uint64(place)
    last, distance = bit << np.uint64(len(one) - 1), len(one)
    rises, falls, diagonal, previous = ~np.uint64(0), np.uint64(0), np.uint64(0), np.uint64(0)
    for letter in other:
        equal = masks[letter]
        swapped = ((~diagonal & equal) << bit) & previous
        diagonal = (((equal & rises) + rises) ^ rises) | equal | falls | swapped
        up, down = falls | ~(diagonal | rises), diagonal & rises
        distance += int((up & last) != 0) - int((down & last) != 0)
        up = (up << bit) | bit
        rises, falls, previous = (down << bit) | ~(diagonal | up), up & diagonal, equal
    for letter in one:
        masks[letter] = 0
    return distance


@routine
def _shared_prefix(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> int:
    length = 0
    while length < min(len(one), len(other)) and one[length] == other[length]:
        length += 1
    return length


@kernel
def compare_spellings(
    spellings: Spellings, ones: Ints, others: Ints, masks: NDArray[np.uint64], found: NDArray[np.int16]
) -> None:
    """A number of -1 is a blank, whose results mean nothing."""
    for pair in range(len(ones)):
        if pair + 2 * _AHEAD < len(ones):
            for side in (ones, others):
                prefetch(spellings.starts, side[pair + 2 * _AHEAD])
                prefetch(spellings.letters, spellings.starts[max(side[pair + _AHEAD], 0)])
        one, other = _spelling(spellings, max(ones[pair], 0)), _spelling(spellings, max(others[pair], 0))
        shorter, suffix = min(len(one), len(other), MOST_LETTERS), 0
        while suffix < shorter and one[len(one) - 1 - suffix] == other[len(other) - 1 - suffix]:
            suffix += 1
        found[DISTANCE, pair] = _distance(one, other, masks)
        found[PREFIX, pair] = min(_shared_prefix(one, other), shorter)
        found[SUFFIX, pair], found[SHORTER, pair] = suffix, shorter


@routine
def _likeness(lexicon: Lexicon, word: int, other: int, masks: NDArray[np.uint64]) -> float:
    """Of two different words: a nickname, a sound, an initial, a shortening or a typo. Numbers have none."""
    flags, other_flags = lexicon.flags[word], lexicon.flags[other]
    if (flags | other_flags) & NUMBER:
        return 0.0
    if flags & other_flags & NICKNAMED and _holds(lexicon.nicknames, word * len(lexicon.weights) + other):
        return _NICKNAME
    if lexicon.sounds[word] == lexicon.sounds[other] >= 0:
        return _SAME_SOUND
    short, long = _spelling(lexicon.spellings, word), _spelling(lexicon.spellings, other)
    if len(short) > len(long):
        short, long = long, short
    best = 0.0
    if short[0] == long[0]:
        kept = 0
        for letter in long:
            kept += int(kept < len(short) and letter == short[kept])
        if kept == len(short):
            is_prefix = _shared_prefix(short, long) == len(short)
            best = _INITIAL if len(short) < 3 else _SHORTENED + 0.1 * is_prefix
    if len(long) > 2 and len(short) >= _LEAST_TYPO * len(long):
        typo = 1 - _distance(short, long, masks) / len(long)
        best = max(best, typo if typo >= _LEAST_TYPO else 0.0)
    return best


@routine
def _holds(ascending: NDArray[np.integer], wanted: int) -> bool:
    start = first_at_least(ascending, 0, len(ascending), wanted)
    return bool(start < len(ascending) and ascending[start] == wanted)


@routine
def _solid(lexicon: Lexicon, words: NDArray[np.uint32], room: NDArray[np.uint8]) -> int:
    """Write the words end to end, and return their length."""
    length = 0
    for word in words:
        for letter in _spelling(lexicon.spellings, word)[: len(room) - length]:
            room[length] = letter
            length += 1
    return length


@routine
def _credit_equal(one: NDArray[np.uint32], other: NDArray[np.uint32], credits: NDArray[np.float32]) -> float:
    """It returns the share of the equal words that keep their order."""
    for place in range(len(other)):
        credits[1, place] = 0
    equal, ordered, previous = 0, 0, -1
    for place in range(len(one)):
        credits[0, place] = 0
        for partner in range(len(other)):
            if one[place] == other[partner]:
                if credits[0, place] == 0:
                    equal, ordered, previous = equal + 1, ordered + int(partner > previous), partner
                credits[0, place] = credits[1, partner] = 1
    return ordered / equal if equal else 1.0


@routine
def _credit_similar(
    lexicon: Lexicon, one: NDArray[np.uint32], other: NDArray[np.uint32], scratch: Scratch
) -> None:
    credits = scratch.credits
    for place in range(len(one)):
        for partner in range(len(other) if credits[0, place] < 1 else 0):
            if credits[1, partner] < 1:
                likeness = _likeness(lexicon, one[place], other[partner], scratch.masks)
                credits[0, place] = max(credits[0, place], likeness)
                credits[1, partner] = max(credits[1, partner], likeness)


@routine
def _credit_runs(
    lexicon: Lexicon,
    words: NDArray[np.uint32],
    credits: NDArray[np.float32],
    run: NDArray[np.uint32],
    run_credits: NDArray[np.float32],
) -> None:
    """A word may be several of the other text's, written solid or as their initials."""
    for place in range(len(words)):
        whole = _spelling(lexicon.spellings, words[place])
        if credits[place] >= _INSIDE or len(whole) < 2:
            continue
        for first in range(len(run) - 1):
            if _spelling(lexicon.spellings, run[first])[0] != whole[0]:
                continue
            last, credit = _end_of_solid(lexicon, whole, run, first), _INSIDE
            if not last and not lexicon.flags[words[place]] & NUMBER:
                last, credit = _end_of_acronym(lexicon, whole, run, first), _ACRONYM
            if last > first + 1:
                credit = _INITIAL if lexicon.flags[words[place]] & NUMBER else credit
                credits[place] = max(credits[place], credit)
                for part in range(first, last):
                    run_credits[part] = max(run_credits[part], credit)
                break


@routine
def _end_of_solid(lexicon: Lexicon, whole: NDArray[np.uint8], run: NDArray[np.uint32], first: int) -> int:
    used = 0
    for part in range(first, len(run)):
        piece = _spelling(lexicon.spellings, run[part])
        if _shared_prefix(piece, whole[used:]) < len(piece):
            return 0
        used += len(piece)
        if used == len(whole):
            return part + 1
    return 0


@routine
def _end_of_acronym(lexicon: Lexicon, whole: NDArray[np.uint8], run: NDArray[np.uint32], first: int) -> int:
    used = 0
    for part in range(first, len(run)):
        if _spelling(lexicon.spellings, run[part])[0] == whole[used]:
            used += 1
            if used == len(whole):
                return part + 1
        elif not lexicon.flags[run[part]] & WEAK:
            return 0
    return 0


@routine
def _sum_up(
    lexicon: Lexicon,
    words: NDArray[np.uint32],
    credits: NDArray[np.float32],
    elsewhere: NDArray[np.uint32],
    found: NDArray[np.float32],
) -> None:
    """`elsewhere` has all the words of the other record. `found` starts at this text's first output."""
    for row in range(0, EDIT, 2):
        found[row] = 0
    for place in range(len(words)):
        weight, flags, credit = lexicon.weights[words[place]], lexicon.flags[words[place]], credits[place]
        anywhere = 1.0 if credit == 1 or (not flags & MARK and _holds(elsewhere, words[place])) else credit
        found[MASS] += weight
        found[FOUND] += weight * credit
        found[FOUND_ANYWHERE] += weight * anywhere
        if anywhere == 0:
            found[RAREST_LOST] = max(found[RAREST_LOST], weight)
            found[MARKS_LOST] += bool(flags & MARK and not flags & WEAK)
            found[WORDS_LOST] += not flags & WEAK
        if place == 0:
            found[FIRST_FOUND] = anywhere


@slicer
def _list_at(lists: Lists, number: int) -> NDArray[np.uint32]:
    """The list -1 is empty."""
    return lists.values[lists.offsets[max(number, 0)] : lists.offsets[number + 1]]


@routine
def _fetch_ahead(lexicon: Lexicon, values: Lists, codes: Ints, records: Lists, side: Ints, pair: int) -> None:
    """The steps from a record to its words' letters, each for an earlier pair than the step before."""
    prefetch(codes, side[pair + 5 * _AHEAD])
    prefetch(records.offsets, side[pair + 5 * _AHEAD])
    prefetch(values.offsets, codes[side[pair + 4 * _AHEAD]])
    prefetch(records.values, records.offsets[side[pair + 4 * _AHEAD]])
    prefetch(values.values, values.offsets[max(codes[side[pair + 3 * _AHEAD]], 0)])
    for word in _list_at(values, codes[side[pair + 2 * _AHEAD]])[:_AHEAD]:
        prefetch(lexicon.spellings.starts, word)
        prefetch(lexicon.weights, word)
        prefetch(lexicon.sounds, word)
    for word in _list_at(values, codes[side[pair + _AHEAD]])[:_AHEAD]:
        prefetch(lexicon.spellings.letters, lexicon.spellings.starts[word])


@kernel
def align_words(
    lexicon: Lexicon,
    values: Lists,
    codes: Ints,
    records: Lists,
    ones: Ints,
    others: Ints,
    scratch: Scratch,
    found: NDArray[np.float32],
) -> None:
    """For each pair of records, how much of each one's text in a field the other explains.

    Record r has the words `values[codes[r]]` in this field, or none if that is -1, and `records[r]` in all.
    """
    credits = scratch.credits
    for pair in range(len(ones)):
        if pair + 5 * _AHEAD < len(ones):
            _fetch_ahead(lexicon, values, codes, records, ones, pair)
            _fetch_ahead(lexicon, values, codes, records, others, pair)
        one = _list_at(values, codes[ones[pair]])[:MOST_WORDS]
        other = _list_at(values, codes[others[pair]])[:MOST_WORDS]
        found[pair, IN_ORDER], found[pair, EDIT] = _credit_equal(one, other, credits), 1.0
        if codes[ones[pair]] != codes[others[pair]]:
            if len(one) * len(other) <= _MOST_FUZZY_PAIRS:
                _credit_similar(lexicon, one, other, scratch)
                _credit_runs(lexicon, one, credits[0], other, credits[1])
                _credit_runs(lexicon, other, credits[1], one, credits[0])
            solid = scratch.solids[0, : _solid(lexicon, one, scratch.solids[0])]
            other_solid = scratch.solids[1, : _solid(lexicon, other, scratch.solids[1])]
            longest = min(max(len(solid), len(other_solid), 1), _PATTERN_BITS)
            found[pair, EDIT] = 1 - _distance(solid, other_solid, scratch.masks) / longest
        _sum_up(lexicon, one, credits[0], _list_at(records, others[pair]), found[pair])
        _sum_up(lexicon, other, credits[1], _list_at(records, ones[pair]), found[pair, 1:])
