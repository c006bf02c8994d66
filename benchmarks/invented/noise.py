"""The ways in which two records of one thing come to differ."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from random import Random

KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
NEAR = {key: row[max(i - 1, 0) : i] + row[i + 1 : i + 2] for row in KEYBOARD for i, key in enumerate(row)}
MISHEARD = [
    pair.split(">")
    for pair in "ph>f ck>k c>k ie>ei y>i i>y ll>l tt>t nn>n ss>s s>z ee>ea son>sen ai>ay th>t v>w".split()
]
MISREAD = [pair.split(">") for pair in "m>rn rn>m l>1 o>0 e>c i>l h>b u>v cl>d s>5 g>q".split()]
WRITTEN_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue", "å": "aa"})
MONTHS = "January February March April May June July August September October November December".split()
DATES = (
    *["{y}-{m:02}-{d:02}"] * 5, "{y}{m:02}{d:02}", "{y}/{m:02}/{d:02}", "{d} {month} {y}", "{mon} {d}, {y}",
    "{d:02}-{mon}-{y}", "{y}-{m:02}-{d:02} 00:00:00",
)  # fmt: skip
DAY_FIRST = ("{d:02}/{m:02}/{y}", "{d:02}/{m:02}/{y}", "{d:02}.{m:02}.{y}", "{d}/{m}/{y}")
MONTH_FIRST = ("{m:02}/{d:02}/{y}", "{m:02}/{d:02}/{y}", "{m:02}-{d:02}-{y}", "{m}/{d}/{y}")
PHONES = (
    "{a}{b}{c}",
    "({a}) {b}-{c}",
    "{a}-{b}-{c}",
    "{a}.{b}.{c}",
    "{a}/{b}-{c}",
    "+{n} {a} {b} {c}",
    "+{n}{a}{b}{c}",
)
TRUNK_PHONES = ("0{a}{b}{c}", "0{a} {b} {c}", "(0{a}) {b}{c}", "0{a}-{b}{c}", "0{a}/{b}{c}", *PHONES[-2:])
COUNTRY_CODES = {
    "US": 1,
    "GB": 44,
    "DE": 49,
    "IE": 353,
    "FR": 33,
    "ES": 34,
    "IT": 39,
    "NL": 31,
    "SE": 46,
    "BR": 55,
    "IN": 91,
}


def plain(text: str) -> str:
    if text.isascii():
        return text
    return "".join(
        c for c in unicodedata.normalize("NFKD", text.replace("ß", "ss")) if not unicodedata.combining(c)
    )


def squash(text: str) -> str:
    return re.sub(r"[\W_]", "", plain(text).lower())


def join(*parts: str, by: str = " ") -> str:
    return by.join(part for part in parts if part)


def typo(rng: Random, text: str, shortest: int = 5) -> str:
    """One slip in one word. Short words and numbers are spared: a slip there makes another thing."""
    words = list(re.finditer(rf"[^\W\d_]{{{shortest},}}", text))
    if not words:
        return text
    found = rng.choice(words)
    word, kind = found[0], rng.random()
    i = rng.randrange(rng.random() > 0.05, len(word) - 1)
    swaps = [pair for pair in (MISHEARD if kind < 0.2 else MISREAD) if pair[0] in word]
    if kind < 0.28 and swaps:
        word = word.replace(*rng.choice(swaps), 1)
    elif kind < 0.5:
        word = word[:i] + rng.choice(NEAR.get(word[i].lower(), "e")) + word[i + 1 :]
    elif kind < 0.7:
        word = word[:i] + word[i + 1 :]
    elif kind < 0.85:
        word = word[:i] + word[i + 1] + word[i] + word[i + 2 :]
    else:
        word = word[:i] + rng.choice(word[i] * 4 + NEAR.get(word[i].lower(), "") + " ") + word[i:]
    return text[: found.start()] + word + text[found.end() :]


def slip(rng: Random, text: str) -> str:
    """One digit mistyped, or two exchanged."""
    places = [i for i, c in enumerate(text) if c.isdigit()]
    if not places:
        return text
    i = rng.choice(places)
    if i + 1 in places and rng.random() < 0.4:
        return text[:i] + text[i + 1] + text[i] + text[i + 2 :]
    return text[:i] + str((int(text[i]) + rng.randrange(1, 10)) % 10) + text[i + 1 :]


def slip_date(rng: Random, day: date) -> date:
    changes = [
        {"day": rng.randint(1, 28)},
        {"month": rng.randint(1, 12)},
        {"year": day.year + rng.choice((-1, 1))},
    ]
    try:
        return day.replace(**rng.choice([*changes, {"day": day.month, "month": day.day}]))
    except ValueError:
        return day.replace(day=1)


@lru_cache(maxsize=4096)
def _habit(source: float, topic: str) -> float:
    return Random(f"{source} {topic}").random()


class Pen:
    """Writes the rows of one source, in that source's habitual formats and with its share of errors.

    `level` is how often information is damaged (0 is never), and `drift` how often a habit is broken.
    """

    def __init__(self, rng: Random, locale: str, level: float, drift: float, gentle: bool):
        self.rng, self.country, self.level, self.drift, self.gentle = rng, locale[-2:], level, drift, gentle
        self.source = rng.random()
        self.start(0, set())

    def start(self, spare: float, keep: set[str]) -> None:
        """Begin a row that can lose `spare` of its evidence, though none from the columns in `keep`."""
        self.spare, self.keep = spare, keep

    def _draw(self, topic: str, steady: bool = False) -> float:
        return (
            self.rng.random() if not steady and self.rng.random() < self.drift else _habit(self.source, topic)
        )

    def pick(self, topic: str, choices: Sequence, steady: bool = False):
        return choices[int(self._draw(topic, steady) * len(choices))]

    def tends(self, topic: str, share: float) -> bool:
        return self._draw(topic) < share

    def errs(self, topic: str, rate: float) -> bool:
        # Each source has errors it makes all the time, and others that it hardly ever makes.
        return self.rng.random() < rate * self.level * 3 * _habit(self.source, "error " + topic) ** 2

    def loses(self, topic: str, rate: float, cost: float, *columns: str) -> bool:
        """Whether to damage evidence worth `cost`; never so much that the row can't be recognised."""
        if cost > self.spare or not self.keep.isdisjoint(columns) or not self.errs(topic, rate):
            return False
        self.spare -= cost
        return True

    def date(self, day: date) -> str:
        form = self.pick("date", DATES + 2 * (MONTH_FIRST if self.country == "US" else DAY_FIRST))
        month = MONTHS[day.month - 1]
        return form.format(y=day.year, m=day.month, d=day.day, month=month, mon=month[:3])

    def phone(self, number: str) -> str:
        form = self.pick("phone", PHONES if self.country == "US" else TRUNK_PHONES)
        return form.format(n=COUNTRY_CODES[self.country], a=number[:3], b=number[3:6], c=number[6:])

    def amount(self, cents: int) -> str:
        value = cents / 100
        sign = {"US": "$", "GB": "£"}.get(self.country, "€")
        forms = [
            f"{value:.2f}",
            f"{value:.2f}",
            str(value).removesuffix(".0"),
            f"{value:,.2f}",
            f"{sign}{value:,.2f}",
        ]
        if self.country == "DE":
            forms.append(f"{value:,.2f}".translate(str.maketrans(",.", ".,")))
        return self.pick("amount", forms)

    def words(self, topic: str, text: str, rate: float = 0.15) -> str:
        """Drop a word, exchange two or cut the end off, in a text long enough to bear it."""
        words = text.split()
        if len(words) < 4 or not self.loses("words " + topic, rate, 0.5, topic):
            return text
        i, kind = self.rng.randrange(1, len(words) - 1), self.rng.random()
        if kind < 0.3:
            return text[: int(len(text) * self.rng.uniform(0.65, 0.9))].rstrip()
        words[i : i + 2] = [words[i + 1]] if kind < 0.75 else [words[i + 1], words[i]]
        return " ".join(words)

    def text(self, column: str, text: str) -> str:
        for _ in range(1 if self.gentle else 2):
            if self.loses("typo " + column, 0.22, 0.3):
                safe = column in ("first", "last", "city") and self.spare > 1 and not self.keep
                text = typo(self.rng, text, 3 if safe else 5)
        if not text.isascii() and self.tends("accents", 0.4):
            text = plain(text.translate(WRITTEN_OUT) if self.tends("umlauts", 0.5) else text)
        if self.tends("punctuation", 0.15):
            text = " ".join(re.sub(r"[.']", "", re.sub(r"[,:;()]", " ", text)).split())
        if self.errs("spaces", 0.03):
            text = text.replace(" ", "  ", 1)
        return self.pick("case", [str] * 7 + [str.upper, str.upper, str.lower])(text)

    def missing(self, column: str) -> str:
        if not self.tends("placeholders", 0.3):
            return ""
        special = {
            "phone": ["0000000000", "000-000-0000"],
            "dob": ["1900-01-01"] * 2,
            "email": ["none@none.com"],
        }
        return self.pick(
            "placeholder", ["N/A", "Unknown", "-", "NULL", "n/a", "none", *special.get(column, []) * 2]
        )
