"""`words`, `chars`, `mixed` and `sound`: the cosine of TF-IDF vectors, over four kinds of term."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import Stemmer

from whirl.columns.column import Column
from whirl.errors import suggestion
from whirl.similarity.folding import words_of
from whirl.similarity.protocols import Options
from whirl.similarity.tfidf.mixed import units_of
from whirl.similarity.tfidf.options import VERSION, TermOptions
from whirl.similarity.tfidf.space import TermSpace, space_of
from whirl.similarity.tfidf.synonyms import listing_of

_LONGEST_GRAM = 16


@dataclass(frozen=True)
class Cosine:
    terms: TermOptions

    name: ClassVar[str]
    version: ClassVar[int] = VERSION
    options: ClassVar[tuple[str, ...]] = ("stem", "stop", "idf", "synonyms")

    @classmethod
    def of(cls, options: Options) -> Self:
        options.pass_column("idf")
        options.pass_relation("synonyms", 2)
        stop = frozenset(words_of(options.text("stop")) if "stop" in options else ())
        if cls.name != "chars":
            options.require_bare(cls.name)
        if cls.name != "words" and "stem" in options:
            message = f"`{cls.name}` cuts unstemmed words, so `stem` does not apply"
            raise options.error("stem", message, at_value=False)
        return cls(cls._terms(options, stop))

    @staticmethod
    def _terms(options: Options, stop: frozenset[str]) -> TermOptions:
        raise NotImplementedError

    def space(self, left: Column, right: Column, **passed: Any) -> TermSpace:
        terms = self.terms
        if (table := passed.get("synonyms")) is not None:
            terms = replace(terms, synonyms=listing_of(table, units_of if terms.mixed else words_of))
        return space_of(terms, left, right, passed.get("idf"))

    def __str__(self) -> str:
        return str(self.terms)


class Words(Cosine):
    name = "words"

    @staticmethod
    def _terms(options: Options, stop: frozenset[str]) -> TermOptions:
        if "stem" not in options:
            return TermOptions(stop=stop)
        name, known = options.text("stem").lower(), ["none", *Stemmer.algorithms()]
        if name not in known:
            raise options.error("stem", f"there is no stemmer `{name}`", suggestion(name, known, "stemmers"))
        return TermOptions(stem=None if name == "none" else name, stop=stop)


class Chars(Cosine):
    name = "chars"

    @staticmethod
    def _terms(options: Options, stop: frozenset[str]) -> TermOptions:
        gram = 3 if options.value("chars") is None else options.count("chars", _LONGEST_GRAM)
        return TermOptions(gram=gram, stem=None, stop=stop)


class Mixed(Cosine):
    name = "mixed"

    @staticmethod
    def _terms(options: Options, stop: frozenset[str]) -> TermOptions:
        return TermOptions(stop=stop, mixed=True)


class Sound(Cosine):
    name = "sound"

    @staticmethod
    def _terms(options: Options, stop: frozenset[str]) -> TermOptions:
        return TermOptions(stem=None, stop=stop, sound=True)
