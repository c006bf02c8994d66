"""How a text is cut into terms."""

import unicodedata
from dataclasses import dataclass
from functools import cache

import Stemmer

from whirl.columns.memo import Maker
from whirl.errors import counted

# Raise it with any change to how text becomes terms or weights, or to the records of vectors and postings.
VERSION = 4
MAKER = Maker("tfidf", f"{VERSION} {Stemmer.version()} {unicodedata.unidata_version}")


@dataclass(frozen=True, slots=True)
class TermOptions:
    """`gram` is 0 for whole words, else the length of the n-grams. `stop` holds folded words.

    `mixed` and `sound` are other kinds of terms, for which `gram` and `stem` mean nothing. `synonyms` lists
    pairs of variants, a line each.
    """

    gram: int = 0
    stem: str | None = "english"
    stop: frozenset[str] = frozenset()
    mixed: bool = False
    sound: bool = False
    synonyms: str = ""

    @property
    def maker(self) -> Maker:
        return Maker("sound", f"{MAKER.version} {_metaphone_version()}") if self.sound else MAKER

    def __str__(self) -> str:
        kind = "mixed" if self.mixed else "sound" if self.sound else "words"
        parts = [f"chars={self.gram}" if self.gram and kind == "words" else kind]
        if parts == ["words"] and self.stem != "english":
            parts.append(f"stem={self.stem or 'none'}")
        if self.stop:
            parts.append(f'stop="{" ".join(sorted(self.stop))}"')
        if self.synonyms:
            parts.append(counted(len(self.synonyms.splitlines()), "synonym"))
        return ", ".join(parts)


@cache
def _metaphone_version() -> str:
    from importlib.metadata import version

    return version("jellyfish")
