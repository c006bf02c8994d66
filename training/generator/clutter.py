"""Columns that say nothing about the thing. Each maker draws some habits, and gives a source of cells."""

from collections.abc import Callable
from datetime import date, timedelta
from random import Random

from training.generator.language import Lexicon
from training.generator.noise import DATES, DAY_FIRST, MONTH_FIRST, spell_date
from training.generator.words import NOUNS, Zipf, coin, letters, listed, names

Cells = Callable[[], str]
LABELS = (
    "active, inactive, pending",
    "lead, qualified, proposal, won, lost",
    "yes, no",
    "small business, enterprise, public sector, consumer",
    "1, 2, 3, 4, 5",
)
REMARKS = listed(
    "called twice, left a message, no answer, follow up next week, asked for a quote, met at the trade fair,"
    "prefers email, do not call, details confirmed, waiting for documents, renewal due, spoke to reception"
)


def _among(rng: Random, values: list[str]) -> Cells:
    draw, blank = Zipf(values, rng.choice((1, 100, 100))), rng.choice((0, 0, 0, 0.1, 0.5))
    return lambda: "" if rng.random() < blank else draw(rng)


def category(rng: Random) -> Cells:
    count = rng.choice((2, 3, 5, 5, 8, 20))
    codes = [letters(rng, 2) for _ in range(count)]
    return _among(rng, rng.choice((listed(rng.choice(LABELS)), rng.sample(NOUNS, count), codes)))


def owner(rng: Random) -> Cells:
    form = rng.choice(("{} {}", "{} {}", "{}.{}@example.com", "{1}, {0}", "{0}"))
    given, last = (
        names("en_US", rng.choice(("first_names_male", "first_names_female"))),
        names("en_GB", "last_names"),
    )
    count = rng.choice((3, 6, 12, 40))
    return _among(rng, [form.format(rng.choice(given), rng.choice(last)) for _ in range(count)])


def created(rng: Random) -> Cells:
    start, days = date(rng.randint(2005, 2024), 1, 1), rng.choice((30, 365, 2500))
    form, timed = rng.choice(DATES[:-1] + DAY_FIRST + MONTH_FIRST), rng.random() < 0.3
    # Many rows arrive on the day of one import.
    imported = rng.choice((0, 0, 0.3))

    def cell() -> str:
        day = spell_date(start + timedelta(0 if rng.random() < imported else rng.randrange(days)), form)
        return (
            f"{day} {rng.randint(7, 19):02}:{rng.randrange(60):02}:{rng.randrange(60):02}" if timed else day
        )

    return cell


def notes(rng: Random) -> Cells:
    lexicon, blank = Lexicon(rng, 100), rng.choice((0, 0, 0.3, 0.8))
    stock, longest = rng.choice((0, 0.5, 1)), rng.choice((6, 15, 40))

    def cell() -> str:
        if rng.random() < blank:
            return ""
        if rng.random() < stock:
            return "; ".join(rng.sample(REMARKS, rng.randint(1, 3)))
        return lexicon.prose(rng.randint(3, longest)).capitalize()

    return cell


def source(rng: Random) -> Cells:
    systems = [*listed("web, import, manual, crm, billing, erp, shop"), coin(rng), f"{coin(rng).lower()}.csv"]
    return _among(rng, rng.sample(systems, rng.randint(2, 6)))


def number(rng: Random) -> Cells:
    """Never an amount: a name beside an amount that differs is another payment."""
    mean = rng.choice((2, 10, 500, 50_000))
    return lambda: f"{rng.expovariate(1 / mean):.0f}"


def ticket(rng: Random) -> Cells:
    prefix, bits = rng.choice(("", "T-", "https://example.com/items/")), rng.choice((16, 32, 64))
    form = rng.choice(("{}{}", "{}{:x}"))
    return lambda: form.format(prefix, rng.getrandbits(bits))


def constant(rng: Random) -> Cells:
    return _among(rng, [rng.choice(NOUNS)])


CLUTTER: dict[str, Callable[[Random], Cells]] = {
    maker.__name__: maker for maker in (category, owner, created, notes, source, number, ticket, constant)
}
OFFICE_COLUMNS = ("category", "owner", "created", "notes", "source")
