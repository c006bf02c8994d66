"""The plain spelling of characters that people interchange, though Unicode's normal forms do not."""

import re
import unicodedata
from functools import lru_cache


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
    """For a character of decomposed text in lower case.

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
