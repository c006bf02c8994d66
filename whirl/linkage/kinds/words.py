"""What all the kinds that are compared word by word have in common."""

import re
import string
from collections.abc import Mapping
from functools import cache
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask
from whirl.kernels.strings.agreement import MARK, WEAK
from whirl.linkage.kinds import wordlists
from whirl.linkage.kinds.base import NAMED, Kind, Level, Sample
from whirl.linkage.kinds.patterns import (
    LETTER,
    UNSPACED,
    as_few,
    compiled,
    joined,
    replaced,
    replaced_in_turn,
)
from whirl.linkage.kinds.scripts import in_syllables, romanized, without_lookalikes
from whirl.linkage.kinds.values import Alignment, Normalized, ValuePairs, Values, keys_of
from whirl.similarity.folding import normalise, separate
from whirl.similarity.tfidf.terms import split_words

# Numbers lose their ordinal endings, stand apart from letters, and lose their leading zeros.
_NUMBER_STEPS = [
    (r"^(\d+)(st|nd|rd|th)$", r"\1"),
    (rf"({LETTER})(\d)", r"\1 \2"),
    (rf"(\d)({LETTER})", r"\1 \2"),
    (r"(^| )0+(\d)", r"\1\2"),
]
_GRADES = {"nearly_equal": 0.87, "very_alike": 0.75, "alike": 0.6, "partly_alike": 0.45, "barely_alike": 0.25}
_SHORT_MASS = 20
_SOME = 0.1
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class WordKind(Kind):
    splits, different = "words", 0.12
    levels = (
        Level("barely_alike", "barely alike", 0.3, 0.06, 100),
        Level("partly_alike", "partly alike", 0.5, 0.1, 20),
        Level("alike", "alike", 0.65, 0.15, 4),
        Level("very_alike", "very alike", 0.8, 0.22, 1),
        Level("nearly_equal", "nearly equal", 0.92, 0.2, 0.5),
        Level("contained", "one within the other", 0.75, 0.1, 3),
        Level("moved", "in another column", 0.85, 0.03, 0.3),
        Level("conflict", "alike, but for a number or a name", 0.15, 0.02, 0, conflict=True),
    )
    # The short form of each word or phrase that has one.
    short_forms: ClassVar[Mapping[str, str]] = {}
    has_nicknames = False
    # Whether words that sound alike are spellings of one, and whether even Han is romanised.
    by_sound = romanizes_all = False

    def detect(self, header: str, sample: Sample) -> float:
        return NAMED if self.is_named(header) and sample.is_words and sample.mean_words < 12 else 0

    def adapted(self, column: Sample, field: Sample) -> Self:
        """Where some values are in Latin letters and some are not, both are romanisations."""
        is_foreign = r"(^|[^A-Za-z])[\x{370}-\x{1dff}\x{3040}-\x{d7af}]{2}"
        if min(foreign := field.share(is_foreign), 1 - foreign) < _SOME:
            return self
        return self.having(by_sound=True, romanizes_all=_SOME < field.share(UNSPACED) < 1 - 2 * _SOME)

    def word_flags(self) -> Mapping[str, int]:
        """The words that say little, and those that tell a thing from its neighbour."""
        return dict.fromkeys(wordlists.GENERATIONS.values(), MARK) | dict.fromkeys(wordlists.STOP_WORDS, WEAK)

    def folded(self, text: str) -> str:
        """The words of a text that has a line for each run of characters without a space."""
        text = self.protected(normalise(without_lookalikes(text)))
        text = separate(in_syllables(text) if self.romanizes_all else text)
        return plain_letters(romanized(self.restored(text)))

    def protected(self, text: str) -> str:
        """Normalised text, with the signs that count written as capitals, which pass for letters."""
        return text

    def restored(self, words: str) -> str:
        return words

    def canonical(self, text: str) -> str:
        """`normalize` gives the same for each text of a column."""
        lines = "\n".join(text.translate(_LOWER).split())
        return _short_forms_of(type(self)).of_text(self.folded(lines).translate(_LOWER).split())  # type: ignore[arg-type]

    def normalize(self, texts: pa.Array) -> Normalized:
        if (few := as_few(texts)) is not None:
            return Normalized(arrow.from_strings([self.canonical(text or "") for text in few]))
        (rows, words), forms = split_words(texts, folding=self.folded), _short_forms_of(type(self))  # type: ignore[arg-type]
        short = forms.of_words(words)
        for step in _NUMBER_STEPS:
            short = replaced(short, *step)
        texts = joined(short.take(arrow.from_numpy(rows.values.astype(np.int64))), rows.offsets)
        return Normalized(pc.ascii_trim_whitespace(replaced_in_turn(texts, forms.phrase_steps)))

    def blocking_keys(self, values: Values, is_broad: bool) -> list[Ints]:
        """The first word, and the first two."""
        assert values.words is not None and values.vocabulary is not None
        (offsets, words), keys = values.words, keys_of(values.vocabulary)
        firsts = keys[words[offsets[:-1]]]
        if not is_broad:
            return [firsts]
        return [firsts, firsts ^ keys[words[np.minimum(offsets[:-1] + 1, offsets[1:] - 1)]] >> 1]

    def compare(self, pairs: ValuePairs) -> Mapping[str, Mask]:
        aligned = pairs.alignment
        assert aligned is not None
        mass, edit = np.maximum(aligned.mass, 1e-6), aligned.edit_similarity
        shared, anywhere = (
            np.add(*own) / np.add(*mass) for own in (aligned.found, aligned.found_in_any_field)
        )
        likeness, is_short = np.maximum(shared, 2 * edit - 1.05), are_short(aligned)
        is_close, is_within = likeness >= _GRADES["partly_alike"], np.maximum(*aligned.found / mass) > 0.95
        is_contradicted = self.contradicts(pairs) & (is_close | is_within)
        is_equal = pairs.same_text | (shared > 0.999) | ((edit == 1) & (shared > 0.89) & is_short)
        return {
            "equal": is_equal & ~is_contradicted,
            "conflict": is_contradicted | (self.both_differ(aligned) & is_close & is_short),
            "moved": (likeness < _GRADES["alike"]) & (anywhere > 0.9),
            "contained": (likeness < _GRADES["very_alike"]) & is_within,
            **{id: likeness >= least for id, least in _GRADES.items()},
        }

    def both_differ(self, aligned: Alignment) -> Mask:
        """Whether each text has a telling word that the other lacks."""
        return np.asarray(np.minimum(*aligned.marks_lost) > 0)

    def contradicts(self, pairs: ValuePairs) -> Mask:
        """Whether they differ in something that their words do not show."""
        return pairs.both_tagged & pairs.tags_differ


def are_short(aligned: Alignment) -> Mask:
    """In longer texts, one word does not tell things apart."""
    return np.asarray(np.add(*aligned.mass) < _SHORT_MASS)


def plain_letters(text: str) -> str:
    """Folding has made `Müller` into `muller`. This makes `mueller` the same."""
    return re.sub("e(?<=[aou]e)e*", "", text)


class _ShortForms:
    """A kind's table of them, folded as its values are."""

    def __init__(self, kind: WordKind) -> None:
        self._forms = {" ".join(kind.folded(long).split()): short for long, short in kind.short_forms.items()}
        phrases = sorted((long.split() for long in self._forms if " " in long), key=len, reverse=True)
        # Each as it stands once its words have been shortened.
        written = [" ".join(self._forms.get(word, word) for word in phrase) for phrase in phrases]
        self.phrase_steps = [
            (f"(^| ){own}( |$)", rf"\1{self._forms[' '.join(phrase)]}\2")
            for phrase, own in zip(phrases, written, strict=True)
        ]
        self._written = written
        self._longs, self._shorts = map(arrow.from_strings, (list(self._forms), list(self._forms.values())))

    def of_words(self, words: pa.Array) -> pa.Array:
        return pc.coalesce(self._shorts.take(pc.index_in(words, self._longs)), words)

    def of_text(self, words: list[str]) -> str:
        short = [self._forms.get(word, word) for word in words]
        for pattern, replacement in _NUMBER_STEPS:
            short = [word if word.isalpha() else compiled(pattern).sub(replacement, word) for word in short]
        text = " ".join(short)
        for written, (pattern, replacement) in zip(self._written, self.phrase_steps, strict=True):
            text = compiled(pattern).sub(replacement, text) if written in text else text
        return text.strip(" ")


@cache
def _short_forms_of(kind: type[WordKind]) -> _ShortForms:
    return _ShortForms(kind())
