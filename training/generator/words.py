"""Vocabularies: Faker's where it has them, and coined words for the long tail that real tables have."""

from bisect import bisect
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module
from itertools import accumulate
from random import Random
from typing import Generic, TypeVar

from faker.providers.company.en_US import Provider as Company
from faker.providers.lorem.en_US import Provider as Lorem

T = TypeVar("T")


def listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


# Where a table is from, which decides its addresses, phones and legal forms, and mostly its names.
LOCALES = {
    "en_US": 30,
    "en_GB": 20,
    "de_DE": 14,
    "en_IE": 6,
    "fr_FR": 6,
    "es_ES": 6,
    "it_IT": 4,
    "nl_NL": 5,
    "sv_SE": 3,
    "pt_BR": 3,
    "en_IN": 3,
}
# Other places that its names may be from.
CULTURES = listed(
    "ar_AA, cs_CZ, da_DK, el_GR, en_KE, es_MX, fi_FI, he_IL, hr_HR, hu_HU, id_ID, ja_JP, ko_KR, ro_RO, ru_RU,"
    "sw, tr_TR, uk_UA, vi_VN, yo_NG, zh_CN"
)
NOUNS, VERBS, ADJECTIVES = (sorted(Lorem.parts_of_speech[part]) for part in ("noun", "verb", "adjective"))
JARGON = sorted(
    {word.lower() for words in (*Company.catch_phrase_words[1:], *Company.bsWords[1:]) for word in words}
)
ONSETS = listed("b,br,c,ch,cl,d,dr,f,fr,g,gr,h,j,k,kr,l,l,m,m,n,p,pr,r,r,s,sh,st,t,tr,v,w,z")
VOWELS = listed("a,a,a,e,e,e,i,i,o,o,u,ai,ea,ou")
CODAS = listed(",,,,l,n,n,r,r,s,m,nd,rt,ck,ll,st")
ROMAN = listed("I, II, III, IV, V, VI, VII, VIII, IX")
LETTERS = "ABCDEFGHJKLMNPRSTUVWXYZ"


def options(text: str) -> list[list[str]]:
    """Read "a|b, c|d" as two things, each with two spellings."""
    return [item.split("|") for item in listed(text)]


def weighted(rng: Random, weights: Mapping[T, float]) -> T:
    return rng.choices(list(weights), list(weights.values()))[0]


def digits(rng: Random, count: int) -> str:
    return str(rng.randrange(10 ** (count - 1), 10**count))


def letters(rng: Random, count: int) -> str:
    return "".join(rng.choices(LETTERS, k=count))


def coin(rng: Random, syllables: int = 0) -> str:
    """A pronounceable word that is in no dictionary."""
    parts = [rng.choice(ONSETS) + rng.choice(VOWELS) for _ in range(syllables or rng.choice((2, 2, 3)))]
    parts[0] += rng.choice(CODAS)
    return ("".join(parts) + rng.choice(CODAS)).capitalize()


class Zipf(Generic[T]):
    """Draws early items far more often than late ones; a larger `flat` evens out the head."""

    def __init__(self, items: Iterable[T], flat: float = 8):
        self.items = list(items)
        self.totals = list(accumulate(1 / (rank + flat) for rank in range(len(self.items))))

    def __call__(self, rng: Random) -> T:
        return self.items[bisect(self.totals, rng.random() * self.totals[-1])]


def shuffled(rng: Random, items: Iterable[T]) -> list[T]:
    copy = list(items)
    rng.shuffle(copy)
    return copy


@cache
def names(locale: str, kind: str) -> list[str]:
    """Faker's `first_names_male`, `first_names_female` or `last_names`, commonest first where it knows."""
    found = getattr(import_module(f"faker.providers.person.{locale}").Provider, kind)
    if isinstance(found, dict):
        return sorted(found, key=lambda name: -found[name])
    return shuffled(Random(locale), sorted(set(found)))


def surnames(rng: Random, locale: str, size: int) -> Zipf[str]:
    foreign = [rng.choice(names(weighted(rng, LOCALES), "last_names")) for _ in range(size // 4)]
    coined = [coin(rng) for _ in range(size // 2)]
    return Zipf(dict.fromkeys([*names(locale, "last_names"), *foreign, *coined]), 15)


def given_names(rng: Random, locale: str, size: int) -> dict[str, Zipf[str]]:
    pools = {}
    for sex, kind in (("M", "first_names_male"), ("F", "first_names_female")):
        foreign = [rng.choice(names(weighted(rng, LOCALES), kind)) for _ in range(size // 20)]
        pools[sex] = Zipf(dict.fromkeys([*names(locale, kind), *foreign]), 12)
    return pools


def with_check_digit(body: str) -> str:
    """As an EAN or an ISBN-13 ends."""
    return body + str(-sum(int(digit) * (3, 1)[i % 2] for i, digit in enumerate(reversed(body))) % 10)
