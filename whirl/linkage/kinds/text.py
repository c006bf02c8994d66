"""Free text, such as a title or a product; and the few values of a category."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa

from whirl.columns.arrays import Mask
from whirl.kernels.strings.agreement import MARK, NUMBER, WEAK
from whirl.linkage.kinds import wordlists
from whirl.linkage.kinds.base import POSSIBLE, Sample
from whirl.linkage.kinds.patterns import bits_of, replaced
from whirl.linkage.kinds.values import Normalized, ValuePairs
from whirl.linkage.kinds.words import WordKind, are_short
from whirl.similarity.tfidf.numbers import POINT_LETTER, with_decimal_points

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
# The above takes milliseconds to compile, and most columns fail this already.
_ROUGHLY_A_NAME = r"^[^a-z\d]\D* [^a-z\d]\D*$"
# Normalised text has no capitals, so they carry signs through `separate`, as letters.
_MINUS_LETTER = "M"
# The units of a scale are a thousand times each other.
_SCALES = (("mcg", "mg", "g", "kg"), ("ml", "l"), ("mm", "m", "km"), ("kb", "mb", "gb", "tb"))
# Other spellings: so many of a unit.
_ALIASES = {
    **dict.fromkeys(("ug", "μg", "µg"), (1, "mcg")),
    **dict.fromkeys(("gr", "gram", "grams", "gramm"), (1, "g")),
    **dict.fromkeys(("kilo", "kgs"), (1, "kg")),
    **dict.fromkeys(("ltr", "litre", "litres", "liter", "liters"), (1, "l")),
    "cl": (10, "ml"),
    "dl": (100, "ml"),
    "cm": (10, "mm"),
}
_UNITS = [unit for scale in _SCALES for unit in scale]
_ANY_UNIT = "|".join([*_UNITS, *_ALIASES])
# These patterns start with a character and look behind it, since Python then skips to that character.
# After a letter it is part of a model's number, unless that is the x of `6x330ml`.
_QUANTITY = re.compile(
    rf"([0-9](?<![0-9a-wyz{POINT_LETTER}].)(?<![a-z]-.)[0-9]{{0,14}}(?:{POINT_LETTER}[0-9]{{1,15}})?)"
    rf"({_ANY_UNIT})\b"
)
_THOUSANDS = re.compile(r"[,.](?<=[0-9].)(?:(?<=,)(?=[0-9]{3}(?![0-9]))|(?=000(?![0-9])))")
_IDLE_ZEROS = re.compile(rf"{POINT_LETTER}([0-9]*[1-9])?0+(?![0-9])")
# A dash before a longer number is seldom a minus.
_MINUS = re.compile(r"\n\(?[-−](?=[0-9]{1,2}(?![0-9-]))")
_PLUSES = re.compile(r"[+#](?:(?<=[a-z0-9]\+)\+*|(?<=\b[a-z]#))(?![a-z0-9+])")


class Text(WordKind):
    name, role = "text", "what"
    chance, constancy = 0.0002, 0.45
    short_forms: ClassVar[Mapping[str, str]] = wordlists.NUMBER_WORDS | wordlists.LEGAL_FORMS
    has_nicknames = True

    def detect(self, header: str, sample: Sample) -> float:
        return POSSIBLE if sample.is_words else 0

    def adapted(self, column: Sample, field: Sample) -> Self:
        """Names that no list knows are taken for text, yet have many romanisations."""
        kind = super().adapted(column, field)
        is_names = type(self) is Text and all(
            field.share(own) > 0.9 for own in (_ROUGHLY_A_NAME, _PROPER_NAME)
        )
        return kind.having(by_sound=True) if is_names else kind

    def word_flags(self) -> Mapping[str, int]:
        units = dict.fromkeys((unit for unit in _UNITS if len(unit) > 1), NUMBER | MARK)
        return {**super().word_flags(), **dict.fromkeys(wordlists.LEGAL_FORMS.values(), WEAK), **units}

    def protected(self, text: str) -> str:
        return _with_quantities(text)

    def restored(self, words: str) -> str:
        return words.replace(POINT_LETTER, ".").replace(_MINUS_LETTER, "-")

    def normalize(self, texts: pa.Array) -> Normalized:
        # Folding sees nothing beyond a space, so a unit is joined to its number first.
        attached = replaced(texts, rf"(?i)(\d) ({_ANY_UNIT})\b", r"\1\2")
        return Normalized(super().normalize(attached).texts, bits_of(texts, _VERSIONS + _SIGNS))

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
        return max(WordKind.detect(self, header, sample), 2.5 * POSSIBLE * (is_few and sample.is_words))

    def word_flags(self) -> Mapping[str, int]:
        return WordKind.word_flags(self)


def _with_quantities(text: str) -> str:
    """`0.5 kg` and `500g` become the same words, and `1.5` is not `15`.

    The text is normalised, and has a line for each run of characters without a space.
    """
    text = _PLUSES.sub(lambda found: " sharp" if found[0] == "#" else " " + "plus" * len(found[0]), text)
    text = _THOUSANDS.sub("", with_decimal_points(text))
    text = _IDLE_ZEROS.sub(lambda found: POINT_LETTER + found[1] if found[1] else "", text)
    return _QUANTITY.sub(_in_best_unit, _MINUS.sub(f"\n{_MINUS_LETTER}", f"\n{text}")[1:])


def _in_best_unit(found: re.Match[str]) -> str:
    """That in which it is from 1 to 999, as most quantities are written anyway."""
    times, unit = _ALIASES.get(found[2], (1, found[2]))
    number = Decimal(found[1].replace(POINT_LETTER, ".")) * times
    scale = next(scale for scale in _SCALES if unit in scale)
    steps = min(max(number.adjusted() // 3, -scale.index(unit)), len(scale) - 1 - scale.index(unit))
    number = number.scaleb(-3 * steps).normalize()
    return f"{number:f}".replace(".", POINT_LETTER) + scale[scale.index(unit) + steps]
