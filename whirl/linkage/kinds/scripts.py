"""Brings text in other scripts, or in a wrong encoding, to the Latin letters that it stands for."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.linkage.kinds.patterns import UNSPACED, holds_among

# The first two bytes of a character in UTF-8, as Latin-1 or Windows-1252 shows them.
_DECODED_TWICE = "[\xc2-\xef][\x80-\xbf\u0152-\u0192\u02c6\u02dc\u2013-\u2122]"
# Cyrillic and Greek letters, and the Latin ones that they look like. anyascii goes by sound, not by looks.
_CYRILLIC, _AS_LATIN = "АВСЕНІЈКМОРЅТХУасеіјорѕху", "ABCEHIJKMOPSTXYaceijopsxy"
_TO_LATIN = str.maketrans(_CYRILLIC + "ΑΒΕΗΙΚΜΝΟΡΤΧΥΖον", _AS_LATIN + "ABEHIKMNOPTXYZov")
_TO_CYRILLIC = str.maketrans(_AS_LATIN, _CYRILLIC)
_OTHER = "[\u0370-\u052f]"
_MIXED_WORD = re.compile(rf"\b(?=\w*[A-Za-z])(?=\w*{_OTHER})\w+")
_SPACED_SCRIPT = re.compile(rf"[^\x00-\x7f{UNSPACED[1:]}+")
# What romanisations disagree on. A last a or o stays, since it often tells a woman's name from a man's.
_SOUND_STEPS = (
    (r"([a-z])(?=\1)", ""),
    ("ph", "f"),
    ("w", "v"),
    ("x", "ks"),
    ("d[zj]h?|zh", "j"),
    ("s?ch|tch|shch|sh", "S"),
    ("[kg]h", "h"),
    ("ck|[cq]", "k"),
    ("t[sz]|z", "s"),
    ("e(?<=[^aeiouy]e)(?=r?$)", ""),
    ("a$", "A"),
    ("o$", "O"),
    ("j(?<=[aeiouy]j)$", ""),
)
_VOWELS = str.maketrans("aeiouy", "VVVVVV")


def repaired(texts: pa.Array) -> pa.Array:
    """`CrÃªperie` was `Crêperie`."""
    if not (
        is_suspect := holds_among(texts, ~arrow.to_numpy(pc.string_is_ascii(texts)), _DECODED_TWICE)
    ).any():
        return texts
    from ftfy import fix_encoding

    mask = arrow.from_numpy(is_suspect)
    fixed = [fix_encoding(text) for text in texts.filter(mask).to_pylist()]
    return pc.replace_with_mask(texts, mask, arrow.from_strings(fixed))


def without_lookalikes(text: str) -> str:
    """A word of two scripts is put into the one that has all its letters."""

    def unmixed(found: re.Match[str]) -> str:
        latin = found[0].translate(_TO_LATIN)
        return found[0].translate(_TO_CYRILLIC) if re.search(_OTHER, latin) else latin

    return _MIXED_WORD.sub(unmixed, text) if not text.isascii() and re.search(_OTHER, text) else text


def in_syllables(text: str) -> str:
    """Han has many words of one sound, so it is romanised only where it must meet Latin letters."""
    from anyascii import anyascii

    def spaced(found: re.Match[str]) -> str:
        return f" {re.sub('(?=[A-Z])', ' ', anyascii(found[0])).lower()} "

    return re.sub(f"{UNSPACED}+", spaced, text)


def romanized(words: str) -> str:
    """In all the scripts that have spaces."""
    if words.isascii():
        return words
    from anyascii import anyascii

    return _SPACED_SCRIPT.sub(
        lambda found: re.sub("[^a-z0-9]", "", anyascii(found[0]).lower()) or found[0], words
    )


def sounds_of(words: list[str]) -> list[str]:
    """A key that is the same for `hussein` and `husayn`, and for `qaddouri` and `kadduri`."""
    text = "\n".join(words)
    for pattern, replacement in _SOUND_STEPS:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    text = re.sub("V(?=[VAO])", "", text.translate(_VOWELS))
    return text.split("\n") if words else []
