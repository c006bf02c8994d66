"""The language of a table: its words, and the script that they are written in."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from random import Random

from training.generator.noise import plain
from training.generator.words import ADJECTIVES, JARGON, NOUNS, VERBS, Zipf, coin, listed, weighted

# Faker has some hundreds of words of each.
LANGUAGES = listed("cs_CZ, da_DK, de_DE, el_GR, es_ES, fil_PH, fr_FR, it_IT, nl_NL, pl_PL, ru_RU, ar_AA")
SLOT = re.compile(r"\{(\w)\}|[^\W\d_]+")
LATIN = "abcdefghijklmnopqrstuvwxyz"


class Lexicon:
    """Words with Zipfian frequencies and a long tail, of English, another language or an invented one."""

    def __init__(self, rng: Random, size: int):
        self.rng = rng
        language = weighted(rng, {"en": 65, "real": 20, "invented": 15})
        self.english = language == "en"
        # A narrow vocabulary is a table about one subject, where different things share many words.
        count = rng.choice((60, 200, 200, 600, 600)) + size // rng.choice((2, 5, 20))
        pools: Sequence[Sequence[str]] = (NOUNS, VERBS, ADJECTIVES, JARGON)
        if language == "real":
            pools = [_words_of(rng.choice(LANGUAGES))] * 4
        elif language == "invented":
            pools = [self._invented(count)] * 4
        self.nouns, self.verbs, self.adjectives = (
            Zipf(rng.sample(pool, min(count, len(pool))), 20) for pool in pools[:3]
        )
        terms = rng.sample(pools[3], min(count, len(pools[3])))
        self.terms = Zipf(terms + [coin(rng).lower() for _ in range(count // 3)], rng.choice((2, 8, 30)))
        self.translations: dict[str, str] = {}

    def _invented(self, count: int) -> list[str]:
        rng = self.rng
        onsets = rng.sample(listed("b,c,d,f,g,h,j,k,l,m,n,p,r,s,t,v,w,y,z,ng,sz,kh,ts,ny,š,ç,ł"), 14)
        vowels = [*"aeiou", *rng.sample(listed("a,a,i,aa,ä,ö,ü,é,ı,å,ou,ei"), 3)]
        codas = ["", *rng.sample(["", "", "", *"nrslkmt"], 4)]
        syllables = [onset + vowel + rng.choice(codas) for onset in onsets for vowel in vowels]
        lengths = rng.choice(((1, 2, 2), (2, 2, 3), (2, 3, 4)))
        return ["".join(rng.choices(syllables, k=rng.choice(lengths))) for _ in range(count)]

    def translate(self, word: str) -> str:
        """What stands for an English word, always the same, and short where that is."""
        if self.english:
            return word
        if word not in self.translations:
            found = self.nouns(self.rng)[: 3 if len(word) < 4 else 20]
            self.translations[word] = found.title() if word[0].isupper() else found
        return self.translations[word]

    def phrase(self, pattern: str) -> str:
        """Fill in {n}ouns, {v}erbs, {a}djectives, {t}erms and {c}oined names."""
        draws: dict[str, Callable[[Random], str]]
        draws = {"n": self.nouns, "v": self.verbs, "a": self.adjectives, "t": self.terms, "c": coin}
        text = SLOT.sub(lambda at: draws[at[1]](self.rng) if at[1] else self.translate(at[0]), pattern)
        return text[0].upper() + text[1:]

    def name(self, pattern: str) -> str:
        return " ".join(word[0].upper() + word[1:] for word in self.phrase(pattern).split())

    def prose(self, count: int) -> str:
        pools = self.rng.choices((self.nouns, self.nouns, self.terms, self.adjectives, self.verbs), k=count)
        return " ".join(pool(self.rng) for pool in pools)


@cache
def _words_of(locale: str) -> list[str]:
    words = import_module(f"faker.providers.lorem.{locale}").Provider.word_list
    return sorted({word.lower() for word in words if len(word) > 2 and word.isalpha()})


def _alphabet(letters: str, **pairs: str) -> Callable[[str], str]:
    table = str.maketrans(LATIN + LATIN.upper(), letters + letters.upper())

    def spell(text: str) -> str:
        text = plain(text)
        for pair, letter in pairs.items():
            text = text.replace(pair, letter).replace(pair.title(), letter.upper())
        return text.translate(table)

    return spell


cyrillic = _alphabet("абкдефгхийклмнопкрстуввхыз", sh="ш", ch="ч", ya="я", yu="ю", ts="ц", th="т", ph="ф")
greek = _alphabet("αβκδεφγχιζκλμνοπκρστυβωξυζ", th="θ", ph="φ", ch="χ", ps="ψ")


def ideographs(text: str) -> str:
    """A character for every three letters, and no spaces."""
    return re.sub(r"[^\W\d_]{1,3}", lambda at: _ideograph(at[0]), text.lower()).replace(" ", "")


@cache
def _ideograph(letters: str) -> str:
    return chr(0x4E00 + Random(letters).randrange(6000))


def cipher(rng: Random) -> Callable[[str], str]:
    """Keeps every slip and abbreviation, but leaves no word that a list of names or legal forms knows."""
    vowels, consonants = "aeiou", "bcdfghjklmnpqrstvwxz"
    old, new = vowels + consonants, "".join(rng.sample(vowels, 5) + rng.sample(consonants, 20))
    table = str.maketrans(old + old.upper(), new + new.upper())
    return lambda text: text.translate(table)
