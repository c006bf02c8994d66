"""Cuts a whole column into terms, working only on its distinct chunks and words."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer
from numpy.lib.stride_tricks import sliding_window_view

from whirl.columns import arrow
from whirl.columns.arrays import Ints, offsets_of, ranges
from whirl.kernels.search.vectors import Lists, flattened
from whirl.kernels.strings.tokens import number_pieces, split_pieces
from whirl.similarity.folding import code_points, fold, words_of
from whirl.similarity.tfidf import mixed
from whirl.similarity.tfidf.numbers import fold_keeping_numbers
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.synonyms import Keys, Thesaurus
from whirl.support import runtime

Numbered = tuple[np.typing.NDArray[np.uint32], pa.Array]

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
    numbers, stems = _numbered(_whole_terms_in(words, options))
    return Tokens(rows, Lists(np.arange(len(words) + 1), numbers), stems)


def split_words(
    texts: pa.Array, folding: Callable[[str], str] = fold, tie_codes: bool = False
) -> tuple[Lists, pa.Array]:
    """Each text's folded words, in order, as positions in an array of the distinct words."""
    rows, chunks = split_at_spaces(texts)
    # ASCII folds many times faster, so the two kinds of chunk are folded apart.
    is_ascii = arrow.to_numpy(pc.string_is_ascii(chunks))
    parts = [np.flatnonzero(is_ascii), np.flatnonzero(~is_ascii)]
    kinds = [chunks.take(arrow.from_numpy(part)) for part in parts]
    folded = pa.concat_arrays([_fold_all(kind, folding) for kind in kinds])
    if tie_codes:
        folded = mixed.tie_codes(pa.concat_arrays(kinds), folded)
    chunk_words, words = split_at_spaces(folded)
    places = np.empty(len(chunks), np.uint32)
    places[np.concatenate(parts)] = np.arange(len(chunks))
    return flattened(Lists(rows.offsets, places[rows.values]), chunk_words), words


def split_at_spaces(texts: pa.Array) -> tuple[Lists, pa.Array]:
    """Each text's pieces, as positions among the distinct ones. Threads number a share each, then agree."""
    _numbered_pieces(texts[:0])  # loads the kernels on this thread
    # Arrow's allocator takes megabytes for each thread that calls it.
    is_small = texts.nbytes < runtime.current().tuning.batch_rows
    shares = [slice(None)] if is_small else runtime.shares(len(texts))
    parts = list(runtime.current().map(lambda part: _numbered_pieces(texts[part]), shares))
    if len(parts) == 1:
        return parts[0]
    values, distinct = _agreed([(lists.values, pieces) for lists, pieces in parts])
    return Lists(offsets_of(np.concatenate([np.diff(lists.offsets) for lists, _ in parts])), values), distinct


def _agreed(parts: Sequence[Numbered]) -> Numbered:
    """One numbering for shares that were each numbered alone."""
    if len(parts) == 1:
        return parts[0]
    numbers, distinct = _numbered(pa.concat_arrays([values for _, values in parts]))
    starts = offsets_of(np.array([len(values) for _, values in parts]))
    return np.concatenate(
        [numbers[start:][own] for start, (own, _) in zip(starts, parts, strict=False)]
    ), distinct


def _numbered_pieces(texts: pa.Array) -> tuple[Lists, pa.Array]:
    starts, letters, offsets = split_pieces(*arrow.bytes_of(texts), arrow.validity(texts))
    numbers, distinct = _numbered(arrow.from_bytes(letters, offsets), repeats=2)
    return Lists(starts, numbers), distinct


def _numbered(values: pa.Array, repeats: int = 1) -> Numbered:
    """Each value's number, and the distinct values, in order of first appearance.

    `repeats` guesses how often a value occurs. A wrong guess costs only time.
    """
    numbers, firsts = number_pieces(*arrow.bytes_of(values), len(values) // repeats)
    return numbers, values.take(arrow.from_numpy(firsts))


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
    asked = pc.match_substring_regex(words, _ENDS_A_SUFFIX)
    stems = arrow.from_strings(_stems(words.filter(asked).to_pylist(), options))
    return pc.replace_with_mask(words, asked, stems)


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


def _grams_and_heads(units: pa.Array) -> tuple[Lists, pa.Array]:
    grams, gram_spellings = _grams(mixed.solids(units), mixed.GRAM)
    head_offsets, heads = mixed.heads(units)
    numbers, head_spellings = _numbered(heads)
    ends = grams.offsets[1:].repeat(np.diff(head_offsets))
    values = np.insert(grams.values, ends, numbers + np.uint32(len(gram_spellings)))
    return Lists(grams.offsets + head_offsets, values), pa.concat_arrays([gram_spellings, head_spellings])


def _grams(words: pa.Array, size: int) -> tuple[Lists, pa.Array]:
    """The n-grams of each padded word. A word too short for one is a term as it stands."""
    lengths: Ints = arrow.to_numpy(pc.utf8_length(words))
    counts = np.maximum(lengths + 3 - size, 1)
    # NULs after each padded word fill the window of a short one, and end a NumPy string.
    filler = "\0" * max(size - 3, 0)
    codes = code_points(f" {_joined(words, f' {filler} ')} {filler} ".ljust(size))
    starts = offsets_of(lengths + 2 + len(filler))[:-1]

    def number(part: slice) -> Numbered:
        windows = sliding_window_view(codes, size)[ranges(starts[part], counts[part])]
        buffers = [None, pa.py_buffer(windows.ravel())]
        return _numbered(pa.Array.from_buffers(pa.binary(4 * size), len(windows), buffers), repeats=16)

    numbers, distinct = _agreed(list(runtime.current().map(number, runtime.shares(len(words)))))
    spellings = np.frombuffer(distinct.buffers()[1] or b"", f"<U{size}", len(distinct)).tolist()
    return Lists(offsets_of(counts), numbers), arrow.from_strings(spellings)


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
