"""Cuts a whole column into terms, working only on its distinct chunks and words."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer

from whirl.columns import arrow
from whirl.columns.arrays import Ints, offsets_of
from whirl.kernels.search.vectors import Lists, flattened
from whirl.kernels.strings.tokens import cut_grams, number_pieces, split_pieces
from whirl.similarity.folding import fold, words_of
from whirl.similarity.tfidf import mixed
from whirl.similarity.tfidf.numbers import fold_keeping_numbers
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.synonyms import Keys, Thesaurus
from whirl.support import runtime

# Each text's pieces, as positions among the distinct ones.
Pieces = tuple[Lists, pa.Array]

# Every suffix that the English stemmer rewrites ends so.
_ENDS_A_SUFFIX = "(?:[esy]|[cglt]i|ed|ing|[alu]l|[eo]r|ic|nt|ist|ism|ion)$"


class Tokens(NamedTuple):
    """Each row's words, each word's terms, and the terms' spellings."""

    rows: Lists
    words: Lists
    terms: pa.Array


def terms_of(text: str, options: TermOptions) -> list[str]:
    """The terms of one text, with repeats. `tokenise` gives the same for each cell of a column."""
    words = mixed.units_of(text) if options.mixed else words_of(text)
    if options.synonyms:
        words = _thesaurus(options).replaced(words)
    words = [word for word in words if word not in options.stop] or words
    if options.mixed:
        return [
            term
            for unit in words
            for term in _grams_of(mixed.solid_of(unit), mixed.GRAM) + mixed.heads_of(unit)
        ]
    if options.gram:
        return [gram for word in words for gram in _grams_of(word, options.gram)]
    return _whole_terms(words, options)


def tokenise(texts: pa.Array, options: TermOptions) -> Tokens:
    rows, words = split_words(texts, fold_keeping_numbers if options.mixed else fold, options.mixed)
    if options.synonyms:
        rows, words = _thesaurus(options).replaced_in_column(rows, words)
    if options.stop:
        rows = _without_stop_words(rows, words, options.stop)
    if options.mixed:
        return Tokens(rows, *_grams_and_heads(words))
    if options.gram:
        return Tokens(rows, *_grams(words, options.gram))
    return Tokens(rows, *_listed(np.arange(len(words) + 1), _whole_terms_in(words, options)))


def split_words(texts: pa.Array, folding: Callable[[str], str] = fold, tie_codes: bool = False) -> Pieces:
    """Each text's folded words, in order, as positions in an array of the distinct words."""
    rows, chunks = split_at_spaces(texts)
    # ASCII folds many times faster, so the two kinds of chunk are folded apart.
    is_ascii = arrow.to_numpy(pc.string_is_ascii(chunks))
    parts = [np.flatnonzero(is_ascii), np.flatnonzero(~is_ascii)]
    kinds = [chunks.take(arrow.from_numpy(part)) for part in parts]

    def words_in(share: pa.Array) -> Pieces:
        folded = _fold_all(share, folding)
        return _numbered_pieces(mixed.tie_codes(share, folded) if tie_codes else folded)

    chunk_words, words = _in_parts(words_in, [share for kind in kinds for share in _shares_of(kind)])
    places = np.empty(len(chunks), np.uint32)
    places[np.concatenate(parts)] = np.arange(len(chunks))
    return flattened(Lists(rows.offsets, places.take(rows.values)), chunk_words), words


def split_at_spaces(texts: pa.Array) -> Pieces:
    return _in_parts(_numbered_pieces, _shares_of(texts))


def _shares_of(texts: pa.Array) -> list[pa.Array]:
    # Arrow's allocator takes megabytes for each thread that calls it.
    is_small = texts.nbytes < runtime.current().tuning.batch_rows
    return [texts] if is_small else [texts[share] for share in runtime.shares(len(texts))]


def _in_parts(cut: Callable[[pa.Array], Pieces], parts: Sequence[pa.Array]) -> Pieces:
    """Threads cut and number a part each, then agree on the numbers that the whole would have had."""
    if sum(part.nbytes for part in parts) < runtime.current().tuning.batch_rows:
        found = list(map(cut, parts))
    else:
        cut(parts[0][:1])  # loads the kernels on this thread
        found = list(runtime.current().map(cut, parts))
    if len(found) == 1:
        return found[0]
    numbers, distinct = numbered(pa.concat_arrays([pieces for _, pieces in found]))
    starts = offsets_of(np.array([len(pieces) for _, pieces in found]))
    values = [numbers[start:].take(own.values) for start, (own, _) in zip(starts, found, strict=False)]
    offsets = offsets_of(np.concatenate([np.diff(own.offsets) for own, _ in found]))
    return Lists(offsets, np.concatenate(values)), distinct


def _numbered_pieces(texts: pa.Array) -> Pieces:
    starts, letters, offsets = split_pieces(*arrow.bytes_of(texts), arrow.validity(texts))
    return _listed(starts, arrow.from_bytes(letters, offsets), repeats=2)


def _listed(starts: Ints, pieces: pa.Array, repeats: int = 1) -> Pieces:
    numbers, distinct = numbered(pieces, repeats)
    return Lists(starts, numbers), distinct


def numbered(values: pa.Array, repeats: int = 1) -> tuple[np.typing.NDArray[np.uint32], pa.Array]:
    """Each value's number, and the distinct values, in order of first appearance.

    `repeats` guesses how often a value occurs. A wrong guess costs only time.
    """
    numbers, firsts = number_pieces(*arrow.bytes_of(values), len(values) // repeats)
    return numbers, values if len(firsts) == len(values) else values.take(arrow.from_numpy(firsts))


def _joined(texts: pa.Array, separator: str) -> str:
    whole = pa.LargeListArray.from_arrays(arrow.from_numpy(np.array([0, len(texts)])), texts)
    return str(pc.binary_join(whole, arrow.scalar(separator))[0].as_py())


def _fold_all(chunks: pa.Array, folding: Callable[[str], str]) -> pa.Array:
    if not len(chunks):
        return chunks
    return pc.split_pattern(arrow.from_strings([folding(_joined(chunks, "\n"))]), "\n").values


@lru_cache(maxsize=8)
def _thesaurus(options: TermOptions) -> Thesaurus:
    is_words = not (options.mixed or options.gram or options.sound)
    keys_of: Keys = partial(_stems, options=options) if is_words else list
    return Thesaurus(options.synonyms, keys_of, options.stop, ties=is_words)


def _whole_terms_in(words: pa.Array, options: TermOptions) -> pa.Array:
    """The stemmer holds the GIL, so it is given only the words that it might change."""
    if options.sound or options.stem not in ("english", None):
        return arrow.from_strings(_whole_terms(words.to_pylist(), options))
    if options.stem is None or not len(words):
        return words

    def stemmed(part: slice) -> pa.Array:
        asked = pc.match_substring_regex(words[part], _ENDS_A_SUFFIX)
        stems = arrow.from_strings(_stems(words[part].filter(asked).to_pylist(), options))
        return pc.replace_with_mask(words[part], asked, stems)

    return pa.concat_arrays(runtime.in_parts(stemmed, len(words)))


def _whole_terms(words: list[str], options: TermOptions) -> list[str]:
    return sounds_of(words) if options.sound else _stems(words, options)


def _stems(words: list[str], options: TermOptions) -> list[str]:
    return words if options.stem is None else list(Stemmer.Stemmer(options.stem, 0).stemWords(words))


def _without_stop_words(rows: Lists, words: pa.Array, stop: frozenset[str]) -> Lists:
    kept = ~arrow.to_numpy(pc.is_in(words, arrow.from_strings(sorted(stop))))[rows.values]
    has_no_others = np.diff(offsets_of(kept)[rows.offsets]) == 0
    kept |= has_no_others.repeat(np.diff(rows.offsets))
    return Lists(offsets_of(kept)[rows.offsets], rows.values[kept])


def _grams_of(word: str, size: int) -> list[str]:
    return [f" {word} "[at : at + size] for at in range(max(len(word) + 3 - size, 1))]


def _grams_and_heads(units: pa.Array) -> Pieces:
    grams, gram_spellings = _grams(mixed.solids(units), mixed.GRAM)
    heads, head_spellings = _in_parts(lambda share: _listed(*mixed.heads(share)), _shares_of(units))
    ends = grams.offsets[1:].repeat(np.diff(heads.offsets))
    values = np.insert(grams.values, ends, heads.values + np.uint32(len(gram_spellings)))
    return Lists(grams.offsets + heads.offsets, values), pa.concat_arrays([gram_spellings, head_spellings])


def _grams(words: pa.Array, size: int) -> Pieces:
    def cut(share: pa.Array) -> Pieces:
        starts, letters, offsets = cut_grams(*arrow.bytes_of(share), size)
        return _listed(starts, arrow.from_bytes(letters, offsets), repeats=16)

    return _in_parts(cut, _shares_of(words))


def sounds_of(words: list[str]) -> list[str]:
    """Each word's Metaphone code. One with no code, or with more than the letters a to z, stays as it is.

    >>> sounds_of(["smyth", "b52", "банк"])
    ['SMΘ', 'b52', 'банк']
    """
    from jellyfish import metaphone

    # Metaphone writes `th` as a zero, and `the` must not match the number.
    return [
        (word.isascii() and word.isalpha() and metaphone(word).replace("0", "Θ")) or word for word in words
    ]
