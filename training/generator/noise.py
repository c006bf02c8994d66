"""The ways in which two records of one thing come to differ."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from random import Random

from training.generator.words import T, listed

KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
NEAR = {key: row[max(i - 1, 0) : i] + row[i + 1 : i + 2] for row in KEYBOARD for i, key in enumerate(row)}
MISHEARD = [
    pair.split(">")
    for pair in listed("ph>f,ck>k,c>k,ie>ei,y>i,i>y,ll>l,tt>t,nn>n,ss>s,s>z,ee>ea,son>sen,ai>ay,th>t,v>w")
]
MISREAD = [pair.split(">") for pair in listed("m>rn,rn>m,l>1,o>0,e>c,i>l,h>b,u>v,cl>d,s>5,g>q")]
ROMANISED = [
    pair.split(">")
    for pair in listed(
        "o>u,ou>u,u>ou,e>a,i>ee,y>i,i>y,k>q,c>k,s>ss,m>mm,d>dd,v>w,h>kh,ch>tch,sh>sch,j>dj,er>ar"
    )
]
UNPUNCTUATED = str.maketrans(",:;()", "     ", ".'")
LOOKALIKE_LETTERS = str.maketrans("ACEOPaceop", "АСЕОРасеор")
CASES = [str] * 7 + [str.upper, str.upper, str.lower]
WRITTEN_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue", "å": "aa"})
MONTHS = listed(
    "January, February, March, April, May, June, July, August, September, October, November, December"
)
DATES = (
    *["{y}-{m:02}-{d:02}"] * 5,
    "{y}{m:02}{d:02}",
    "{y}/{m:02}/{d:02}",
    "{d} {month} {y}",
    "{mon} {d}, {y}",
    "{d:02}-{mon}-{y}",
    "{y}-{m:02}-{d:02} 00:00:00",
)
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
    return by.join(filter(None, parts))


def acronym(text: str) -> str:
    return "".join(word[0] for word in text.split() if word[0].isupper())


def spell_date(day: date, form: str) -> str:
    month = MONTHS[day.month - 1]
    return form.format(y=day.year, m=day.month, d=day.day, month=month, mon=month[:3])


def respell(rng: Random, text: str) -> str:
    """As another system of romanisation has it."""
    swaps = [pair for pair in ROMANISED if pair[0] in text]
    for old, new in rng.sample(swaps, min(2, len(swaps))):
        text = text.replace(old, new, 1)
    return text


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
        old, new = rng.choice(swaps)
        word = word.replace(old, new, 1)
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


class Pen:
    """Writes the rows of one source, in that source's habitual formats and with its share of errors.

    `level` is how often information is damaged (0 is never), and `drift` how often a habit is broken.
    """

    def __init__(self, rng: Random, locale: str, level: float, drift: float, gentle: bool):
        self.rng, self.country, self.level, self.drift, self.gentle = rng, locale[-2:], level, drift, gentle
        # A number from 0 to 1 for each topic, drawn when the topic first comes up.
        self.habits: dict[str, float] = defaultdict(rng.random)
        self.failings: dict[str, float] = defaultdict(lambda: 3 * rng.random() ** 2)
        # Most sources differ in their formats far more often than they mistype.
        self.typos = rng.choice((0, 0.02, 0.06, 0.15) if gentle else (0, 0.02, 0.06, 0.15, 0.3, 0.3))
        # Few sources do any of these, but those that do, do it often.
        quirks = (self._abbreviate, self._truncate, self._sort, self._garble, self._disguise)
        self.quirks = [quirk for quirk in quirks if rng.random() < 0.04]
        self.start(0, set())

    def start(self, spare: float, keep: set[str]) -> None:
        """Begin a row that can lose `spare` of its evidence, though none from the columns in `keep`."""
        self.spare, self.keep = spare, keep

    def pick(self, topic: str, choices: Sequence[T], steady: bool = False) -> T:
        draw = self.rng.random()
        return choices[
            int(
                (draw / self.drift if draw < self.drift and not steady else self.habits[topic]) * len(choices)
            )
        ]

    def tends(self, topic: str, share: float) -> bool:
        draw = self.rng.random()
        return (draw / self.drift if draw < self.drift else self.habits[topic]) < share

    def errs(self, topic: str, rate: float) -> bool:
        # Each source has errors it makes all the time, and others that it hardly ever makes.
        return self.rng.random() < rate * self.level * self.failings[topic]

    def loses(self, topic: str, rate: float, cost: float, *columns: str) -> bool:
        """Whether to damage evidence worth `cost`; never so much that the row can't be recognised."""
        if not self.errs(topic, rate) or cost > self.spare or not self.keep.isdisjoint(columns):
            return False
        self.spare -= cost
        return True

    def date(self, day: date) -> str:
        return spell_date(
            day, self.pick("date", DATES + 2 * (MONTH_FIRST if self.country == "US" else DAY_FIRST))
        )

    def phone(self, number: str) -> str:
        form = self.pick("phone", PHONES if self.country == "US" else TRUNK_PHONES)
        return form.format(n=COUNTRY_CODES[self.country], a=number[:3], b=number[3:6], c=number[6:])

    def amount(self, cents: int) -> str:
        sign = {"US": "$", "GB": "£"}.get(self.country, "€")
        form = self.pick("amount", ("{:.2f}", "{:.2f}", "{}", "{:,.2f}", sign + "{:,.2f}"))
        text = form.format(abs(cents) / 100).removesuffix(".0")
        if self.country == "DE" and self.tends("decimal comma", 0.3):
            text = text.translate(str.maketrans(",.", ".,"))
        return self.pick("negative", ("-{}", "-{}", "-{}", "({})", "{}-")).format(text) if cents < 0 else text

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
        topic = "typo " + column
        for _ in range(1 if self.gentle else 3):
            if not self.loses(topic, self.typos, 0.3):
                break
            safe = column in ("first", "last", "city") and self.spare > 1 and not self.keep
            text = typo(self.rng, text, 3 if safe else 5)
        for quirk in self.quirks:
            if self.tends(f"{quirk.__name__} {column}", 0.6):
                text = quirk(text, not self.gentle and column not in self.keep)
        if not text.isascii() and self.tends("accents", 0.4):
            text = plain(text.translate(WRITTEN_OUT) if self.tends("umlauts", 0.5) else text)
        if self.tends("punctuation", 0.15):
            text = " ".join(text.translate(UNPUNCTUATED).split())
        if self.errs("spaces", 0.03):
            text = text.replace(" ", "  ", 1)
        return self.pick("case", CASES)(text)

    def _abbreviate(self, text: str, may_lose: bool) -> str:
        keep, stop = self.pick("abbreviation", ((3, "."), (4, ""), (4, "."), (5, "")))
        first, *rest = text.split(" ")
        short = [word[:keep] + stop if len(word) > keep + 2 and word.isalpha() else word for word in rest]
        return join(first, *short) if may_lose else text

    def _truncate(self, text: str, may_lose: bool) -> str:
        return text[: self.pick("field width", (16, 20, 25, 30, 40), steady=True)] if may_lose else text

    def _sort(self, text: str, may_lose: bool) -> str:
        return " ".join(sorted(text.split())) if may_lose else text

    def _garble(self, text: str, may_lose: bool) -> str:
        return text.encode().decode("latin-1")

    def _disguise(self, text: str, may_lose: bool) -> str:
        return text.translate(LOOKALIKE_LETTERS) if self.rng.random() < 0.05 else text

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
