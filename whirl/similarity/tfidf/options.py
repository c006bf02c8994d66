"""How a text is cut into terms."""

import unicodedata
from dataclasses import dataclass

import Stemmer

from whirl.columns.memo import Maker

# Raise it with any change to how text becomes terms or weights, or to the records of vectors and postings.
VERSION = 2
MAKER = Maker("tfidf", f"{VERSION} {Stemmer.version()} {unicodedata.unidata_version}")


@dataclass(frozen=True, slots=True)
class TermOptions:
    """`gram` is 0 for whole words, else the length of the n-grams. `stop` holds folded words.

    `mixed` is the third kind of terms, for which `gram` and `stem` mean nothing.
    """

    gram: int = 0
    stem: str | None = "english"
    stop: frozenset[str] = frozenset()
    mixed: bool = False

    def __str__(self) -> str:
        parts = ["mixed" if self.mixed else f"chars={self.gram}" if self.gram else "words"]
        if not (self.mixed or self.gram) and self.stem != "english":
            parts.append(f"stem={self.stem or 'none'}")
        if self.stop:
            parts.append(f'stop="{" ".join(sorted(self.stop))}"')
        return ", ".join(parts)
