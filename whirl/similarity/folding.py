"""Normalises text and finds its words.

No rule looks across white space. So a column's distinct space-separated chunks can be joined into one
string and folded by a few calls, with the same result as folding each text.
"""

import re
import unicodedata
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

# Raise it with any change to the words of a text: what was learned from the earlier ones is then not reused.
REVISION = 2

# The next three run before decomposition, which would make letters of `™`, and 11/2 of `1½`.
_APOSTROPHE = re.compile("[’‘‛ʼʻʽʹʾʿ`´\u05f3]")
_LEGAL_SIGN = re.compile("[™℠\U0001f12b\U0001f12c\U0001f16a-\U0001f16c]")
_SMALL_NUMBER = re.compile(r"[¼-¾⅐-⅟²³¹⁰⁴-⁹₀-₉](?<=\d.)")
_MARKS = "\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\ufe20-\ufe2f"
_LATIN_AND_GREEK = "a-z\u00c0-\u02af\u0370-\u03ff\u1e00-\u1fff"
_ACCENTS = re.compile(f"[{_MARKS}](?<=[{_LATIN_AND_GREEK}].)[{_MARKS}]*")
# Stress, and the dots of yo. Other marks make Cyrillic letters of their own.
_CYRILLIC_ACCENTS = re.compile(
    "[\u0300\u0301\u0308](?:(?<=\u0435.)|(?<=[аиоуыэюяіє][\u0300\u0301]))[\u0300\u0301]*"
)
_CATALAN_DOT = re.compile("·(?<=l·)(?=l)")

# The next two run when only word characters, spaces, line breaks, dots and apostrophes are left.
_INNER_APOSTROPHE = re.compile(r"'(?<=[^ \n.']')(?=[^ \n.'])")
_INITIALISM_DOT = re.compile(r"\.(?<=[^\W\d]\.)(?<![^ \n.']..)(?=[^\W\d](?![^ \n.']))")
_ASCII = {code: chr(code) if chr(code).isalnum() else " " for code in range(128)}
_ASCII.update({ord(kept): kept for kept in "\n.'"})

# Thai, Lao, Myanmar, Khmer, kana and Han: scripts that put no space between words.
_UNSPACED_EDGES = np.array(
    [
        *(0x0E00, 0x0F00, 0x1000, 0x10A0, 0x1780, 0x1800, 0x3005, 0x3008, 0x3040, 0x3100, 0x31F0, 0x3200),
        *(0x3400, 0xA000, 0xF900, 0xFB00, 0x20000, 0x40000),
    ],
    np.uint32,
)
_SPACE = ord(" ")
# For a search's text, a set is quicker than a table of all code points.
_SHORT = 256


def _each(characters: str, plain: str) -> dict[str, str]:
    return dict.fromkeys(characters, plain)


_LATIN = {"æ": "ae", "œ": "oe", "þ": "th", "ð": "d", "ı": "i", "ȷ": "j", "ŋ": "n", "ɛ": "e", "ɔ": "o"}
# Arabic, Persian and Urdu keyboards give different characters for one letter.
_ARABIC = {
    **_each("\u0671\u0672\u0673", "\u0627"),  # alef
    **_each("\u0649\u06cc\u06cd\u06d0\u06d2", "\u064a"),  # yeh
    **_each("\u06a9\u06aa", "\u0643"),  # kaf
    **_each("\u0629\u06be\u06c1\u06c3\u06d5", "\u0647"),  # heh, and teh marbuta
    "\u06ba": "\u0646",  # noon
    "\u0640": "",  # tatweel, which only stretches a word
    "\u066b": ".",
    "\u066c": ",",
}
_YIDDISH = {"\u05f0": "\u05d5\u05d5", "\u05f1": "\u05d5\u05d9", "\u05f2": "\u05d9\u05d9"}
# Of the invisible characters, only these two part words.
_ZERO_WIDTH = _each("\u200b\u200c", " ")
_LISTED = _LATIN | _ARABIC | _YIDDISH | _ZERO_WIDTH | {"\u2044": "/", "\u2215": "/"}

_ADORNED = re.compile("LATIN SMALL LETTER ([A-Z]) (?:WITH|BAR)")
_OPTIONAL_MARK = re.compile("HEBREW|ARABIC|SYRIAC|VARIATION SELECTOR")


@lru_cache(maxsize=4096)
def plain(character: str) -> str:
    """The plain spelling of characters that people interchange, though Unicode's normal forms do not.

    It is for decomposed text in lower case.

    >>> [plain(character) for character in "æł٣\u00adж"]
    ['ae', 'l', '3', '', 'ж']
    """
    if character in _LISTED:
        return _LISTED[character]
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if category == "Nd":
        return str(unicodedata.decimal(character))
    if category == "Cf" or (category == "Mn" and _OPTIONAL_MARK.match(name)):
        return ""
    adorned = _ADORNED.match(name)
    return adorned[1].lower() if adorned else character


def words_of(text: str) -> list[str]:
    """The folded words of one text.

    >>> words_of("O'Brien & Søn, L.L.C.")
    ['obrien', 'son', 'llc']
    """
    return fold(text).split()


def fold(text: str) -> str:
    """The text's words, separated by spaces. Line breaks stay as they are."""
    return separate(normalise(text))


def normalise(text: str) -> str:
    """The text in lower case and plain letters, with its punctuation."""
    if text.isascii():
        return text.lower().replace("`", "'")
    text = _SMALL_NUMBER.sub(r"-\g<0>", _LEGAL_SIGN.sub(" ", _APOSTROPHE.sub("'", text)))
    text = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    for character in _alphabet(text):
        if (spelling := plain(character)) != character:
            text = text.replace(character, spelling)
    for optional in (_ACCENTS, _CYRILLIC_ACCENTS, _CATALAN_DOT):
        text = optional.sub("", text)
    # Most lines pass its quick check, which one mark would fail for the whole.
    return "\n".join(map(partial(unicodedata.normalize, "NFC"), text.split("\n")))


def separate(text: str) -> str:
    """The words of a normalised text."""
    is_ascii = text.isascii()
    text = text.translate(_ASCII) if is_ascii else _blank_non_word_characters(text)
    text = _INITIALISM_DOT.sub("", _INNER_APOSTROPHE.sub("", text)).replace(".", " ").replace("'", " ")
    return text if is_ascii else _pair_unspaced(text)


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def _text_of(codes: NDArray[np.uint32]) -> str:
    return codes.tobytes().decode("utf-32-le")


def _alphabet(text: str) -> list[str]:
    """Its distinct characters outside ASCII."""
    if len(text) < _SHORT:
        return sorted(character for character in set(text) if not character.isascii())
    codes = code_points(text)
    return [chr(code) for code in np.flatnonzero(np.bincount(codes[codes > 127])).tolist()]


def _blank_non_word_characters(text: str) -> str:
    if len(text) < _SHORT:
        return text.translate({ord(character): " " for character in set(text) if not _stays(character)})
    codes = code_points(text)
    table = np.zeros(int(codes.max()) + 1, np.uint32)
    table[codes] = 1
    alphabet = np.flatnonzero(table)
    table[alphabet] = [code if _stays(chr(code)) else _SPACE for code in alphabet.tolist()]
    return _text_of(table[codes])


def _stays(character: str) -> bool:
    return character in "\n.'" or unicodedata.category(character)[0] in "LMN"


def _pair_unspaced(text: str) -> str:
    """Set each run of an unspaced script apart, and rewrite `abcd` there as `ab bc cd`."""
    codes = code_points(text)
    unspaced = (np.searchsorted(_UNSPACED_EDGES, codes, "right") & 1).astype(np.bool_)
    if not unspaced.any():
        return text
    padded = np.concatenate([[False], unspaced, [False]])
    before, after = padded[:-2], padded[2:]
    inner = unspaced & before & after
    # Each character may become: a space, itself, a space, itself again.
    slots = np.full((len(codes), 4), _SPACE, np.uint32)
    slots[:, 1] = slots[:, 3] = codes
    used = np.column_stack([unspaced != before, np.ones_like(inner), inner, inner])
    return _text_of(slots[used])
