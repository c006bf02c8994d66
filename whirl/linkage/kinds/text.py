"""Free text, such as a title or a product; and the few values of a category."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa

from whirl.columns.arrays import Mask
from whirl.kernels.strings.agreement import MARK, NUMBER, WEAK
from whirl.linkage.kinds import wordlists
from whirl.linkage.kinds.base import POSSIBLE, Sample
from whirl.linkage.kinds.patterns import bits_of
from whirl.linkage.kinds.quantities import MINUS_LETTER, UNITS, with_quantities, with_units_attached
from whirl.linkage.kinds.values import Normalized, ValuePairs
from whirl.linkage.kinds.words import Words, are_short
from whirl.similarity.tfidf.numbers import POINT_LETTER

_ERRATUM = r"(errat(um|a)|corrigend(um|a)|(author |publisher )?correction|retraction)"
# What makes a thing another version of the one that it names. A text's tag has a bit for each.
_VERSIONS = (
    rf"^\W*{_ERRATUM}( not(e|ice))?( to| for|\s*[:\[(–—-])|[\[(]{_ERRATUM}[\])]",
    r"^\W*((authors?\W{0,2} )?(reply|response) to|comments? on) ",
    *(
        rf"([\[(]| [-–—] ){word}\b[^()]*[\])]?\s*$"
        for word in ("(live|en vivo|ao vivo)", "(acoustic|unplugged)", "(instrumental|karaoke)", "demo")
    ),
    r"([\[(]| [-–—] )[^()]*\bremix[\])]?\s*$",
)
# These may stand anywhere, so they count only in short texts.
_SIGNS = (
    r"(\d|\b[a-z])(\+( |$)| plus\b)",
    r"\b[a-z]\+\+",
    r"\b[a-z]#( |$)",
)
# Two to five words with capitals, perhaps with particles between: what a person's name looks like.
_CAPITALISED = r"\p{Lu}[\pL.'’-]*"
_PROPER_NAME = rf"^{_CAPITALISED},?(( \p{{Ll}}{{1,3}})* {_CAPITALISED}){{1,4}}$"


class Text(Words):
    name, role = "text", "what"
    chance, constancy = 0.0002, 0.45
    short_forms: ClassVar[Mapping[str, str]] = wordlists.NUMBER_WORDS | wordlists.LEGAL_FORMS
    has_nicknames = True

    def detect(self, header: str, sample: Sample) -> float:
        return POSSIBLE if sample.is_words else 0

    def adapted(self, column: Sample, field: Sample) -> Self:
        """Names that no list knows are taken for text, yet have many romanisations."""
        kind = super().adapted(column, field)
        is_names = type(self) is Text and field.share(_PROPER_NAME) > 0.9
        return kind.having(by_sound=True) if is_names else kind

    def word_flags(self) -> Mapping[str, int]:
        units = dict.fromkeys((unit for unit in UNITS if len(unit) > 1), NUMBER | MARK)
        return {**super().word_flags(), **dict.fromkeys(wordlists.LEGAL_FORMS.values(), WEAK), **units}

    def protected(self, text: str) -> str:
        return with_quantities(text)

    def restored(self, words: str) -> str:
        return words.replace(POINT_LETTER, ".").replace(MINUS_LETTER, "-")

    def normalize(self, texts: pa.Array) -> Normalized:
        return Normalized(
            super().normalize(with_units_attached(texts)).texts, bits_of(texts, _VERSIONS + _SIGNS)
        )

    def contradicts(self, pairs: ValuePairs) -> Mask:
        """A title that names no version is the original."""
        assert pairs.alignment is not None
        is_other_version = (pairs.tags[0] ^ pairs.tags[1]) % 2 ** len(_VERSIONS) > 0
        return np.asarray(is_other_version | (pairs.tags_differ & are_short(pairs.alignment)))


class Category(Text):
    name, identifies = "category", False
    header = (
        r"gender|\bsex[eo]?\b|status|\b(typ|type|tipo)\b|[ck]ategor|genre|language|currency|colou?r"
        r"|geschlecht|geslacht|sprache|wahrung|\bпол\b|性別|性别"
    )
    chance, constancy = 0.3, 0.8
    has_nicknames = False

    def detect(self, header: str, sample: Sample) -> float:
        is_few = len(set(map(tuple, sample.words))) * 12 < len(sample) and sample.mean_words < 4
        return max(Words.detect(self, header, sample), 2.5 * POSSIBLE * (is_few and sample.is_words))

    def word_flags(self) -> Mapping[str, int]:
        return Words.word_flags(self)
